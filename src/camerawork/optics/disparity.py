"""Making a depth map fit its photo. Disparity is 1 / depth, in 1/m, so near is large."""

from itertools import product

import cv2
import numpy as np

from camerawork.optics.planes import (
    Plane,
    at_most,
    chunks,
    local_max,
    local_min,
    nearest,
    resized,
    size_of_plane,
    taps,
)
from camerawork.parallel import by_strips, in_parallel

_ALIGNING_SIDE_PX = 1600


def step_of(disparity: Plane) -> float:
    """The least difference between neighbours that counts as one surface hiding another."""
    stride = max(max(disparity.shape) // 512, 1)
    far, near = np.percentile(disparity[::stride, ::stride], (0.1, 99.9))
    return float(max(0.03 * (near - far), 0.01 * near, 1e-6))


def without_holes(disparity: Plane, image: Plane) -> Plane:
    """Fill NaNs. Between two surfaces, the colours of `image`, which is of the same size, decide.

    Deep in a hole the farther surface wins: a depth sensor's shadows fall on the background.
    """
    holes = np.isnan(disparity)
    distance, filled = nearest(~holes, disparity)
    step, infinity = step_of(filled), np.float32(np.inf)
    for radius in (16, 8, 4):
        near = local_max(np.where(holes, -infinity, disparity), radius)
        far = local_min(np.where(holes, infinity, disparity), radius)
        between = holes & (distance <= radius) & (near - far > 2 * step)
        filled[between] = _vote(disparity, image, between, near[between], far[between], radius // 2)
    return np.where(holes, cv2.medianBlur(filled, 3), disparity)


def aligned(disparity: Plane, image: Plane) -> tuple[Plane, int]:
    """The map at the photo's size, and by how many pixels its edges may still be off.

    A coarse or soft map has its edges moved to the photo's own. An exact one is left alone.
    """
    size, step = size_of_plane(image), step_of(disparity)
    softness_px = _edge_width_px(disparity, step) * size[0] / disparity.shape[1]
    if softness_px < 1.4:
        disparity = resized(_without_strays(disparity, step), size, blend=False)
        return disparity, 2 if _fringe(disparity, image, step) > 0.1 else 1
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


def _without_strays(disparity: Plane, step: float) -> Plane:
    """A pixel midway up a cliff is a blend of two surfaces, and goes to the one it is more like."""
    near, far = local_max(disparity, 1), local_min(disparity, 1)
    is_cliff = near - far > 0.6 * (local_max(near, 1) - local_min(far, 1))
    kin = sum(
        np.abs(np.roll(disparity, by, axis) - disparity) < step for by in (-1, 1) for axis in (0, 1)
    )
    strays = is_cliff & (np.minimum(near - disparity, disparity - far) > step) & (kin < 3)
    return np.where(strays, np.where(2 * disparity > near + far, near, far), disparity)


def _fringe(disparity: Plane, image: Plane, step: float) -> float:
    """How much of the near colour fades away between two and three pixels outside an edge.

    In a crisp photo, none does.
    """
    stride, fading, whole = max(disparity.shape) // 200 + 1, 0.0, 0.0
    lines = [(disparity, image), (disparity.T, image.swapaxes(0, 1))]
    for (depths, colours), way in product(lines, (1, -1)):
        depths, colours = depths[::stride, ::way], colours[::stride, ::way]
        rows, columns = np.nonzero(depths[:, 1:-8] - depths[:, 2:-7] > 2 * step)
        # From two pixels inside the edge to eight outside it.
        runs = rows[:, None], columns[:, None] + np.arange(10)
        run = colours[runs][np.ptp(depths[runs][:, 2:], axis=1) < step].clip(0, 1)
        contrast = run[:, 0] - run[:, 9]
        fading += ((run[:, 3] - run[:, 4]) * contrast).sum()
        whole += ((run[:, 1] - run[:, 7]) * contrast).sum()
    return fading / (abs(whole) + 1)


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

    def ramps(rows: slice, own: slice) -> tuple[Plane, ...]:
        near, far = local_max(disparity[rows], radius), local_min(disparity[rows], radius)
        height, wider = near - far, local_max(near, radius) - local_min(far, radius)
        # On a plain slope, twice the window spans twice the range.
        ramp = local_max((height > 2 * step) & (height > 0.7 * wider), radius // 2)[own]
        return ramp, near[own][ramp], far[own][ramp]

    def medians(rows: slice, own: slice) -> tuple[Plane, ...]:
        return (cv2.medianBlur(result[rows], 5)[own][ramp[rows][own]],)

    (ramp, near, far), result = by_strips(ramps, disparity.shape, 3 * radius), disparity.copy()
    for stride in [radius, max(radius // 3, 1)][-rounds:]:
        result[ramp] = _vote(result, image, ramp, near, far, stride)
    (result[ramp],) = by_strips(medians, result.shape, 2)
    return result


def _vote(
    disparity: Plane, image: Plane, where: Plane, near: Plane, far: Plane, stride: int
) -> Plane:
    """`near` or `far` for each pixel of `where`, as its like-coloured neighbours are.

    NaNs abstain.
    """
    colours, pixels = image.reshape(-1, image.shape[2]), np.flatnonzero(where)
    middle, steepness = (near + far) / 2, 2 / (near - far + 1e-9)

    def ballot(some: slice) -> Plane:
        around = taps(pixels[some], size_of_plane(where), stride)
        side = ((disparity.take(around) - middle[some]) * steepness[some]).clip(-1, 1)
        side[np.isnan(side)] = 0
        roots = np.sqrt(colours.take(around, 0).clip(0, 1))
        squares = np.square(roots - roots[len(roots) // 2])
        unlike = (squares[..., 0] + squares[..., 1] + squares[..., 2]) * 250 + 1
        return (side / np.square(unlike)).sum(0)

    return np.where(np.hstack(list(in_parallel(ballot, chunks(len(pixels))))) > 0, near, far)
