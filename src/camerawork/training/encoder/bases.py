"""Base images, read once: cut to the training shape, given depth, and checked."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch

from camerawork.camera.camera import Size
from camerawork.encoder.settings import SETTINGS
from camerawork.errors import UserError
from camerawork.media.atomic import staged
from camerawork.media.clips import open_clip
from camerawork.media.opening import reading
from camerawork.media.picture import Picture
from camerawork.models.depth import DepthEstimator
from camerawork.optics.planes import Plane, at_most, brightest_channel, resized, size_of_plane
from camerawork.stage.depth import DepthSource
from camerawork.stage.depth_options import DepthOptions
from camerawork.stage.subject import foreground
from camerawork.training.encoder.listing import Entry

LONGEST_ZOOM = SETTINGS["focal_length"].high / SETTINGS["focal_length"].neutral
_RULES = {
    "blurred": "bokeh",
    "flat depth": "bokeh",
    "too small to crop": "focal_length",
    "clipped": "shutter",
}


class NoDepthModel(UserError):
    """No one file's fault, so it ends the run."""


@dataclass(frozen=True)
class Base:
    codes: Plane
    """(H, W, 3), 8-bit sRGB."""
    gap: Plane
    """Disparity, on a scale from 0 to 1, less the foreground's."""
    thickness: float
    """Of the foreground, on that scale."""
    broken_rules: tuple[str, ...]

    @staticmethod
    def read(path: Path, with_gap: bool = True) -> "Base":
        with np.load(path) as stored:
            gap = stored["gap"] if with_gap else np.zeros((1, 1), np.float32)
            rules = tuple(stored["broken_rules"].tolist())
            return Base(stored["codes"], gap, float(stored["thickness"]), rules)


@dataclass
class Preparer:
    cache: Path
    size: Size
    settings: tuple[str, ...]
    depth_kind: str | None
    depth_model: str
    device: torch.device

    def prepared(self, entry: Entry) -> Path:
        """The file of the entry's base, which is made unless the cache has it."""
        if entry.caption is None:
            raise UserError(f"{entry.image} has no caption.")
        settings = sorted(set(self.settings) & set(entry.settings))
        identity: list[Any] = [self.size, settings, self.depth_kind, self.depth_model]
        for file in filter(None, (entry.image, entry.depth)):
            with reading(file):
                identity += [str(file.resolve()), file.stat().st_size, file.stat().st_mtime_ns]
        path = self.cache / f"{hashlib.sha256(repr(identity).encode()).hexdigest()[:24]}.npz"
        if not path.exists():
            base = self._base(entry, settings)
            with staged(path) as scratch:
                arrays: dict[str, Any] = vars(base) | {"gap": base.gap.astype(np.float16)}
                np.savez(scratch, **arrays)
        return path

    def _base(self, entry: Entry, settings: list[str]) -> Base:
        picture = next(iter(open_clip(entry.image)))
        codes = _of_shape(picture.codes(), self.size)
        codes = resized(codes, at_most(size_of_plane(codes), round(max(self.size) * LONGEST_ZOOM)))
        gap: Plane = np.zeros((1, 1), np.float32)
        thickness = 0.0
        if "bokeh" in settings:
            disparity = self._disparity(entry, picture)
            is_flat = np.ptp(np.percentile(disparity, (5, 95))) < 0.25 * disparity.max()
            disparity = resized(_of_shape(disparity, self.size), size_of_plane(codes), blend=False)
            subject, span = foreground(disparity), max(float(np.ptp(disparity)), 1e-9)
            gap, thickness = (disparity - subject.disparity) / span, subject.thickness / span
        faults = {
            "blurred": _is_blurred(resized(codes, self.size)),
            "flat depth": "bokeh" in settings and is_flat,
            "too small to crop": max(codes.shape) < round(max(self.size) * LONGEST_ZOOM),
            "clipped": np.isin(brightest_channel(codes), (0, 1, 2, 254, 255)).mean() > 0.2,
        }
        return Base(
            codes, gap, thickness, tuple(r for r in _RULES if faults[r] and _RULES[r] in settings)
        )

    def _disparity(self, entry: Entry, picture: Picture) -> Plane:
        source, kind = entry.depth, entry.depth_kind or self.depth_kind
        if source is None and picture.depth_m is None:
            codes = resized(picture.codes(), at_most(picture.size, 1024))
            source, kind = self._estimator(codes), self._estimator.kind  # type: ignore[assignment]
        options = DepthOptions.read(source, None if source is None else kind, None, None, "")
        return DepthSource(options, 1, self.device).disparity(picture)

    @cached_property
    def _estimator(self) -> DepthEstimator:
        advice = (
            "Give each image a depth map, pass a local copy as --depth-model FOLDER, or leave "
            "bokeh out of --settings."
        )
        try:
            return DepthEstimator(self.depth_model, self.device, advice)
        except UserError as error:
            raise NoDepthModel(str(error)) from None


def _of_shape(plane: Plane, size: Size) -> Plane:
    """The largest middle part that has the shape of `size`."""
    scale = min(np.divide(size_of_plane(plane), size))
    width, height = (max(round(side * scale), 1) for side in size)
    top, left = (len(plane) - height) // 2, (plane.shape[1] - width) // 2
    return np.ascontiguousarray(plane[top : top + height, left : left + width])


def _is_blurred(codes: Plane) -> bool:
    """Whether a quarter or more of the detailed tiles have no sharp edge.

    Blurring again takes most of a sharp edge's curvature, and little of a soft one's.
    """
    grey = cv2.cvtColor(codes, cv2.COLOR_RGB2GRAY).astype(np.float32)
    fine, coarse = (
        resized(cv2.Laplacian(cv2.GaussianBlur(grey, (0, 0), sigma), -1) ** 2, (4, 4))
        for sigma in (0.6, 1.5)
    )
    detailed = coarse > 0.25
    return not detailed.any() or (fine < 3 * coarse)[detailed].mean() >= 0.25
