"""How much of the photo's plane a shot looks at."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from camerawork.camera.camera import Array, Camera, Size
from camerawork.errors import UserError
from camerawork.optics.planes import Plane

_TIGHTEST_FIT = 20


@dataclass(frozen=True)
class Crop:
    """A magnification that is no change of lens, about a point of the source."""

    scale: float = 1
    centre: tuple[float, float] = (0, 0)
    """In the source's normalised coordinates: x / z and y / z."""

    def applied(self, camera: Camera, size: Size) -> Camera:
        cropped = replace(camera, focal_length_mm=camera.focal_length_mm * self.scale)
        offset_px = camera.world_from_camera[:2, :2].T @ self.centre * cropped.focal_length_px(size)
        shift_x, shift_y = (camera.principal_shift - offset_px / size).tolist()
        return replace(cropped, principal_shift=(shift_x, shift_y))


def covering(photo_size: Size, size: Size) -> Crop:
    """What fills an output of another shape without stretching."""
    return Crop(max(size[0] / photo_size[0], size[1] / photo_size[1]) * max(photo_size) / max(size))


def edge_disparities(disparity: Plane | None) -> Array:
    """The least and the most along the left, top, right and bottom, (4, 2)."""
    if disparity is None:
        return np.zeros((4, 2))
    rows, columns = (side // 12 + 1 for side in disparity.shape)
    strips = disparity[:, :columns], disparity[:rows], disparity[:, -columns:], disparity[-rows:]
    return np.array([(strip.min(), strip.max()) for strip in strips], float)


def extent(cameras: Sequence[Camera], size: Size, edges: Array) -> Array:
    """Left, top, right and bottom of all that the cameras see, in normalised source coordinates."""
    corners = np.array([[0, 0, 1], [size[0], 0, 1], [0, size[1], 1], [*size, 1]])
    rays = np.stack(
        [corners @ (c.world_from_camera @ np.linalg.inv(c.intrinsics(size))).T for c in cameras]
    )
    if (rays[..., 2] < 0.02).any():
        return np.array([-np.inf, -np.inf, np.inf, np.inf])
    directions, places = (
        rays[..., :2] / rays[..., 2:],
        np.stack([c.position_m for c in cameras])[:, None],
    )
    bounds = []
    for side, disparities in enumerate(edges):
        axis = side % 2
        ahead = np.maximum(1 - places[..., 2] * disparities[:, None, None], 0.05)
        seen = places[..., axis] * disparities[:, None, None] + directions[..., axis] * ahead
        bounds.append(seen.min() if side < 2 else seen.max())
    return np.array(bounds)


def fitted(
    cameras: Sequence[Camera], size: Size, edges: Array, half_extent: Array, least: Crop
) -> Crop:
    """The mildest crop, placed as well as it can be, that never looks past the photo's edges."""

    def placed(scale: float) -> tuple[Crop, bool]:
        centre = np.zeros(2)
        for _ in range(6):
            crop = Crop(scale, (centre[0], centre[1]))
            bounds = extent([crop.applied(camera, size) for camera in cameras], size, edges)
            if not np.isfinite(bounds).all():
                break
            past_start, past_end = (
                (-half_extent - bounds[:2]).clip(0),
                (bounds[2:] - half_extent).clip(0),
            )
            if (past_start + past_end < 1e-6).all():
                return crop, True
            centre += past_start - past_end
        return crop, False

    if placed(least.scale)[1]:
        return placed(least.scale)[0]
    low, high = least.scale, least.scale * _TIGHTEST_FIT
    if not placed(high)[1]:
        raise UserError("--fit finds no crop that stays inside the picture. Use a smaller move.")
    while high / low > 1.001:
        middle = (low * high) ** 0.5
        low, high = (low, middle) if placed(middle)[1] else (middle, high)
    return placed(high)[0]
