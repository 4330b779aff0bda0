"""One scene under any number of values, from an encoder that takes only so many at once."""

from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from camerawork.encoder.injection import Adapter, steering
from camerawork.encoder.settings import Values, frames_of
from camerawork.models.sampling import Sampler


def sweep(sampler: Sampler, adapter: Adapter, values: Values) -> list[Image.Image]:
    """Too few values are repeated. Too many are made in groups that share some anchor frames."""
    (least, most), count = adapter.frames, frames_of(values)

    def clip(chosen: Any, **options: Any) -> list[Image.Image]:
        group = {name: series[chosen] for name, series in values.items()}
        with steering(sampler.pipe, adapter, lambda _: group):
            return sampler.frames(len(chosen), **options)

    if count <= most:
        return clip(np.resize(np.arange(count), max(count, least)))[:count]

    # The first group spans the whole sweep. Its anchors' latents are replayed, step by step, in
    # each later group, whose own frames then attend to the scene that is already settled.
    first = np.linspace(0, count - 1, most).round().astype(int)
    anchors = np.linspace(0, most - 1, max(most // 2, 1)).round().astype(int)
    noise = sampler.noise(count)
    history: list[Tensor] = []

    def remember(_: int, latents: Tensor) -> Tensor:
        history.append(latents[:, :, anchors])
        return latents

    made = dict(zip(first, clip(first, latents=noise[:, :, first], edit=remember), strict=True))
    rest = np.setdiff1d(np.arange(count), first)
    groups = -(-len(rest) // (most - len(anchors)))
    for start in range(groups):
        new = rest[start::groups]
        chosen = np.resize(np.sort([*first[anchors], *new]), max(len(anchors) + len(new), least))
        places = torch.tensor([list(chosen).index(frame) for frame in first[anchors]])

        def replay(step: int, latents: Tensor, places: Tensor = places) -> Tensor:
            return latents.index_copy(2, places.to(latents.device), history[step])

        frames = clip(chosen, latents=noise[:, :, chosen], edit=replay)
        made = dict(zip(chosen, frames, strict=True)) | made
    return [made[index] for index in range(count)]
