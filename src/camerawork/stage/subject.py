"""What the lens focuses on."""

from dataclasses import dataclass

import cv2
import numpy as np

from camerawork.camera.camera import Array, Camera, Size
from camerawork.optics.disparity import step_of
from camerawork.optics.planes import Plane, at_most, resized, size_of_plane

_DEEPEST_SUBJECT = 0.16
"""At most this share of the scene's range of disparity, either side of the focus, is kept sharp."""


@dataclass(frozen=True)
class Subject:
    point: tuple[float, float]
    """As shares of the photo."""
    disparity: float
    thickness: float
    """How far its own disparity strays from that; all of this stays sharp."""

    def place_m(self, source: Camera, size: Size) -> Array:
        ray = np.linalg.inv(source.intrinsics(size)) @ [*np.multiply(self.point, size), 1]
        return ray / max(self.disparity, 1e-6)


def subject_at(disparity: Plane, point: tuple[float, float]) -> Subject:
    height, width = disparity.shape
    row, column = min(int(point[1] * height), height - 1), min(int(point[0] * width), width - 1)
    reach = max(height, width) // 400
    around = disparity[
        max(row - reach, 0) : row + reach + 1, max(column - reach, 0) : column + reach + 1
    ]
    step = step_of(disparity)
    level = float(np.median(around[np.abs(around - disparity[row, column]) <= step]))

    # The subject is what joins the point without a break, not too far in front or behind.
    small = resized(disparity, at_most((width, height), 256), blend=False).copy()
    seed = column * small.shape[1] // width, row * small.shape[0] // height
    small[seed[::-1]] = level
    limit = _DEEPEST_SUBJECT * float(np.ptp(np.percentile(small, (1, 99))))
    mask = np.pad(np.abs(small - level) > 2 * limit + 1e-6, 1).astype(np.uint8)
    cv2.floodFill(small, mask, seed, (0,), (step,), (step,), 4 | cv2.FLOODFILL_MASK_ONLY | 2 << 8)
    joined = mask[1:-1, 1:-1] == 2
    # A floor or a slanting wall runs on and on, and is no subject: it gets the lens's own depth of
    # field.
    standing = joined & (_standing_out(small) > 2 * step)
    if standing.sum() < 0.25 * joined.sum():
        return Subject(point, level, 0)
    return Subject(
        point, level, min(float(np.percentile(np.abs(small[standing] - level), 90)), limit)
    )


def foreground(disparity: Plane) -> Subject:
    """The nearest sizeable thing that stands out of the scene, with a liking for the middle."""
    small = resized(disparity, at_most(size_of_plane(disparity), 256), blend=False)
    y, x = np.meshgrid(*((np.arange(side) + 0.5) / side for side in small.shape), indexing="ij")
    span = float(np.ptp(small)) + 1e-9
    central = np.exp(-((x - 0.5) ** 2 + (y - 0.5) ** 2) / (2 * 0.28**2))
    nearness = (small - small.min()) / span
    worth = central * (_standing_out(small) / span + 0.01) * (nearness + 0.05)
    bins = (nearness * 31).round().astype(int)
    best = np.convolve(np.bincount(bins.ravel(), worth.ravel(), 32), [1, 2, 1], "same").argmax()
    candidates = (worth * (np.abs(bins - best) <= 1)).astype(np.float32)
    heart = (cv2.GaussianBlur(candidates, (0, 0), 10) * (candidates > 0)).argmax()
    return subject_at(disparity, (float(x.flat[heart]), float(y.flat[heart])))


def _standing_out(disparity: Plane) -> Plane:
    """How much nearer a pixel is than the far part of its row.

    A floor is near, but scores nothing.
    """
    return (disparity - np.percentile(disparity, 10, axis=1, keepdims=True)).clip(0)
