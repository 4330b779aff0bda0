"""Making a depth map fit its photo. Disparity is 1 / depth, in 1/m, so near is large."""

import cv2
import numpy as np

from camerawork.optics.planes import (
    Plane,
    at_most,
    local_max,
    local_min,
    nearest,
    resized,
    size_of_plane,
    taps,
)

_ALIGNING_SIDE_PX = 1600


def step_of(disparity: Plane) -> float:
    """The least difference between neighbours that counts as one surface hiding another."""
    stride = max(max(disparity.shape) // 512, 1)
    far, near = np.percentile(disparity[::stride, ::stride], (0.1, 99.9))
    return float(max(0.03 * (near - far), 0.01 * near, 1e-6))


def without_holes(disparity: Plane) -> Plane:
    """Fill NaNs from the farther side: a depth sensor's shadows fall on the background."""
    holes = np.isnan(disparity)
    if not holes.any():
        return disparity
    distance, filled = nearest(~holes, disparity)
    widths = local_max(distance, 3)
    for radius in (2, 4, 8, 16):
        farthest = local_min(np.where(holes, np.float32(np.inf), disparity), radius)
        chosen = holes & (widths > radius / 4) & (widths <= radius) & np.isfinite(farthest)
        filled[chosen] = farthest[chosen]
    return np.where(holes, cv2.medianBlur(filled, 5), disparity)


def aligned(disparity: Plane, image: Plane) -> tuple[Plane, int]:
    """The map at the photo's size, and by how many pixels its edges may still be off.

    A coarse or soft map has its edges moved to the photo's own. An exact one is left alone.
    """
    size, step = size_of_plane(image), step_of(disparity)
    softness_px = _edge_width_px(disparity, step) * size[0] / disparity.shape[1]
    if softness_px < 1.4:
        return resized(disparity, size, blend=False), 1
    coarse_size = at_most(size, _ALIGNING_SIDE_PX)
    disparity = _snapped(
        resized(disparity, coarse_size),
        resized(image, coarse_size),
        step,
        softness_px * coarse_size[0] / size[0],
    )
    if coarse_size != size:
        disparity = _snapped(
            resized(disparity, size), image, step, size[0] / coarse_size[0], rounds=1
        )
    return disparity, max(round(max(size) / 900), 2)


def _edge_width_px(disparity: Plane, step: float) -> float:
    """The height of a typical edge over its steepest step between neighbours."""
    steepest = np.maximum(local_max(disparity, 1) - disparity, disparity - local_min(disparity, 1))
    height = local_max(disparity, 6) - local_min(disparity, 6)
    crests = (steepest > step) & (steepest >= local_max(steepest, 4))
    return float(np.median(height[crests] / steepest[crests])) if crests.any() else 1


def _snapped(
    disparity: Plane, image: Plane, step: float, softness_px: float, rounds: int = 2
) -> Plane:
    """Each pixel on a ramp joins its near or its far end, by a vote of like-coloured neighbours."""
    radius = int(np.ceil(softness_px)) + 1
    near, far = local_max(disparity, radius), local_min(disparity, radius)
    wider = local_max(near, radius) - local_min(far, radius)
    # On a plain slope, twice the window spans twice the range.
    ramp = local_max((near - far > 2 * step) & (near - far > 0.7 * wider), radius // 2)
    near, far = near[ramp], far[ramp]
    colours = image.reshape(-1, image.shape[2])
    own = np.sqrt(colours[ramp.ravel(), :3].clip(0, 1))
    result = disparity.copy()
    for stride in [radius, max(radius // 3, 1)][-rounds:]:
        votes = np.zeros(len(near), np.float32)
        for tap in taps(ramp, stride):
            unlike = np.square(np.sqrt(colours.take(tap, 0)[:, :3].clip(0, 1)) - own) @ np.ones(
                3, np.float32
            )
            side = np.clip(2 * (result.take(tap) - far) / (near - far + 1e-9) - 1, -1, 1)
            votes += side / (1 + unlike / 0.004) ** 2
        result[ramp] = np.where(votes > 0, near, far)
    result[ramp] = cv2.medianBlur(result, 5)[ramp]
    return result
