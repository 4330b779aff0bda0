"""Disparity for each frame of the input: from a file, from the photo itself, or estimated."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

import cv2
import numpy as np
import torch

from camerawork.camera.camera import Size
from camerawork.errors import UserError
from camerawork.hardware import choose_device, optics_device
from camerawork.media.depth import infer_kind, open_depth
from camerawork.media.picture import Picture, upright
from camerawork.optics.disparity import without_holes
from camerawork.optics.planes import Plane, at_most, local_max, resized, size_of_plane
from camerawork.stage.depth_options import DEFAULT_RANGE_M, DepthOptions
from camerawork.stage.steadying import Steadier

if TYPE_CHECKING:
    from camerawork.models.depth import DepthEstimator

_METRES_PER_UNIT = {"metres": 1.0, "millimetres": 0.001}
_NEAREST_M = 0.005
_ESTIMATES: WeakKeyDictionary[Picture, dict["DepthEstimator", Plane]] = WeakKeyDictionary()


class DepthSource:
    """Called once for each frame, in order."""

    def __init__(self, options: DepthOptions, frames: int, device: torch.device) -> None:
        self.options, self.device, self.kind = options, device, options.kind
        self.name, self.steadier = "the estimated depth", Steadier()
        self.maps: Iterator[Plane] | None = None
        self.only: Plane | None = None
        self.is_shared = False
        if options.source is not None:
            depth = open_depth(options.source)
            if depth.count not in (1, frames):
                raise UserError(
                    f"{depth.name} holds {depth.count} maps, for {frames} frames. Give "
                    "one, or one for each."
                )
            self.name, self.maps, self.is_shared = depth.name, depth.maps, depth.count == 1

    def disparity(self, picture: Picture) -> Plane:
        """In 1/m, without holes, at the map's own resolution."""
        if self.only is not None:
            return self.only
        if self.maps is not None:
            values = self._fitted(next(self.maps), picture)
            self.kind = self.kind or infer_kind(values, self.name)
        elif picture.depth_m is not None:
            values, self.kind = picture.depth_m, "metres"
        else:
            values, self.kind = _estimated(self._estimator, picture), self._estimator.kind
        disparity = self._converted(values.astype(np.float32), picture) / np.float32(
            self.options.scale
        )
        self.only = disparity if self.is_shared else None
        return disparity

    @cached_property
    def _estimator(self) -> "DepthEstimator":
        return _estimator(self.options.model, self.device)

    def _fitted(self, values: Plane, picture: Picture) -> Plane:
        def has_same_shape(plane: Plane) -> bool:
            width, height = size_of_plane(plane)
            return abs(height * picture.size[0] / picture.size[1] - width) <= 0.03 * width + 1

        # Tools that ignore EXIF leave their map lying on its side.
        for candidate in (values, upright(values, picture.capture.orientation)):
            if has_same_shape(candidate):
                return candidate
        raise UserError(
            f"{self.name} is {values.shape[1]}x{values.shape[0]}, a different shape "
            "from the picture's "
            f"{picture.size[0]}x{picture.size[1]}. Pass a --depth that covers the same view."
        )

    def _converted(self, values: Plane, picture: Picture) -> Plane:
        if self.kind in _METRES_PER_UNIT:
            values = 1 / np.where(values > 0, values * _METRES_PER_UNIT[self.kind], np.nan).clip(
                _NEAREST_M
            )
        else:
            values[~np.isfinite(values) | _zeros_that_are_holes(values)] = np.nan
            values *= -1 if self.kind == "relative" else 1
        if np.isnan(values).all():
            raise UserError(
                f"{self.name} holds no depth: every value is zero or not a number. "
                "Pass another --depth."
            )
        if np.isnan(values).any():
            values = without_holes(values, resized(picture.linear(), size_of_plane(values)))
        if self.kind in _METRES_PER_UNIT and self.options.range_m is None:
            return values
        near_m, far_m = self.options.range_m or DEFAULT_RANGE_M
        share = self.steadier.steadied(values, _preview(picture, 384))
        return (1 / far_m + share * (1 / near_m - 1 / far_m)).clip(0)


def require_depth(options: DepthOptions, size: Size | None = None) -> None:
    """Fail now, and not after minutes of generating pictures of that size."""
    device = optics_device(choose_device())
    if options.source is None:
        _estimator(options.model, device)
        return
    count = open_depth(options.source).count
    if size:
        DepthSource(options, count, device).disparity(Picture(np.zeros((*size[::-1], 3), np.uint8)))


@lru_cache(maxsize=1)
def _estimator(model: str, device: torch.device) -> "DepthEstimator":
    from camerawork.models.depth import DepthEstimator

    return DepthEstimator(model, device)


def _estimated(estimator: "DepthEstimator", picture: Picture) -> Plane:
    """Kept for as long as the picture is: a job may film one more than once."""
    known = _ESTIMATES.setdefault(picture, {})
    if estimator not in known:
        known[estimator] = estimator(_preview(picture, 1024))
    return known[estimator]


def _preview(picture: Picture, side_px: int) -> Plane:
    return replace(
        picture, values=resized(picture.values, at_most(picture.size, side_px)), alpha=None
    ).codes()


def _zeros_that_are_holes(values: Plane) -> Plane:
    """Zero is either the far end of the scale, as for the sky, or a sensor's "don't know".

    The sky is a large patch at the top, or one that the values around it run down to.
    """
    zeros = values == 0
    around = values[local_max(zeros, 1) & ~zeros & np.isfinite(values)]
    if not around.size or np.median(around) < 0.1 * np.percentile(values[np.isfinite(values)], 99):
        return np.zeros_like(zeros)
    _, _, stats, _ = cv2.connectedComponentsWithStats(zeros.view(np.uint8))
    is_sky = (stats[1:, cv2.CC_STAT_TOP] == 0) & (stats[1:, cv2.CC_STAT_AREA] > 0.03 * zeros.size)
    return zeros & ~is_sky.any()
