"""A sheet of what the encoder does so far: one row for each setting, from low to high."""

from typing import Any

import numpy as np
from PIL import Image

from camerawork.encoder.injection import Adapter
from camerawork.encoder.settings import SETTINGS
from camerawork.encoder.sweep import sweep
from camerawork.models.request import Sampling
from camerawork.models.sampling import Sampler


def validation_sheet(pipe: Any, adapter: Adapter, sampling: Sampling) -> Image.Image:
    rows = []
    for name in adapter.settings:
        values = np.geomspace(SETTINGS[name].low, SETTINGS[name].high, min(5, adapter.frames[1]))
        frames = sweep(Sampler(pipe, sampling), adapter, {name: values})
        rows.append(np.hstack([np.asarray(frame) for frame in frames]))
    return Image.fromarray(np.vstack(rows))
