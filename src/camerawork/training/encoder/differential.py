"""Differential data: one base image under several settings, drawn and simulated on the fly."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F
from torch.utils.data import Dataset

from camerawork.camera.camera import Camera, Size
from camerawork.camera.shot import Shot
from camerawork.encoder.settings import SETTINGS, Values
from camerawork.media.picture import Picture
from camerawork.optics.defocus import defocus, sparing_subject
from camerawork.optics.planes import Plane
from camerawork.stage.develop import develop
from camerawork.training.encoder.bases import Base
from camerawork.training.encoder.listing import Entry

_EMPTY_CAPTIONS, _ANOTHER_SETTING, _HELD = 0.1, 0.2, 0.15


@dataclass(frozen=True)
class Example:
    frames: Tensor
    """(frames, H, W, 3) uint8"""
    values: Values
    caption: str
    number: int


class DifferentialData(Dataset[Example]):
    """An example follows from its number alone, whichever process makes it, and whenever."""

    def __init__(self, bases: list[tuple[Entry, Path]], settings: tuple[str, ...], size: Size):
        self.size = size
        self.bases = {name: [b for b in bases if name in b[0].settings] for name in settings}

    def __getitem__(self, key: tuple[int, int]) -> Example:
        number, frames = key
        rng = np.random.default_rng([0, number])
        main = str(rng.choice(list(self.bases)))
        entry, path = self.bases[main][rng.integers(len(self.bases[main]))]
        values = {}
        for name in self.bases:
            # Any image can be relit, but only those that were chosen for bokeh have depth.
            if name == main or (
                rng.random() < _ANOTHER_SETTING and name in (*entry.settings, "shutter", "kelvin")
            ):
                low, high = SETTINGS[name].low, SETTINGS[name].high
                drawn = low * (high / low) ** rng.random(frames)
                values[name] = np.full(frames, drawn[0]) if rng.random() < _HELD else drawn
        caption = "" if rng.random() < _EMPTY_CAPTIONS else entry.caption or ""
        base = Base.read(path, with_gap="bokeh" in values)
        pixels = simulate(base, values, self.size, torch.Generator().manual_seed(number))
        return Example(torch.from_numpy(pixels), values, caption, number)


@torch.autocast("cpu", enabled=False)
def simulate(base: Base, values: Values, size: Size, generator: torch.Generator) -> Plane:
    """(frames, H, W, 3) uint8. `render`'s optics, without its costly guess at hidden ground."""
    neutral_mm = SETTINGS["focal_length"].neutral

    @cache
    def framed(zoom: float) -> Plane:
        planes = _zoomed(torch.from_numpy(base.codes).permute(2, 0, 1), zoom, size, blend=True)
        return planes.permute(1, 2, 0).numpy()

    @cache
    def light(zoom: float, bokeh: float) -> Tensor:
        if not bokeh:
            return torch.from_numpy(np.stack(cv2.split(Picture(framed(zoom)).linear())))
        gap = _zoomed(torch.from_numpy(base.gap)[None], zoom, size, blend=False)[0].float()
        layer = F.pad(light(zoom, 0), (0, 0, 0, 0, 0, 1), value=1)
        return defocus([(layer, sparing_subject(gap, base.thickness) * bokeh * zoom)])

    if values.keys() == {"focal_length"}:
        return np.stack([framed(lens_mm / neutral_mm) for lens_mm in values["focal_length"]])
    frames = []
    for row in zip(*values.values(), strict=True):
        at = {name: float(value) for name, value in zip(values, row, strict=True)}
        camera = Camera(
            at.get("focal_length", neutral_mm), shutter_s=at.get("shutter"), kelvin=at.get("kelvin")
        )
        lit = light(camera.focal_length_mm / neutral_mm, at.get("bokeh", 0))
        frames.append(develop(lit, camera, Shot(), Picture(base.codes), generator).codes())
    return np.stack(frames)


def _zoomed(planes: Tensor, zoom: float, size: Size, blend: bool) -> Tensor:
    """The middle of (channels, H, W), to the nearest pixel on each side, at `size`."""
    top, left = (round(side / 2 * (1 - 1 / zoom)) for side in planes.shape[1:])
    middle = planes[None, :, top : planes.shape[1] - top, left : planes.shape[2] - left]
    mode = "bicubic" if blend else "nearest-exact"
    return F.interpolate(middle, size[::-1], mode=mode, antialias=blend)[0]
