"""What is left between neighbouring frames once the camera's move is taken out."""

from collections.abc import Iterable
from itertools import pairwise

import cv2
import numpy as np

from camerawork.camera.camera import Array, Size, for_opencv, rescaled
from camerawork.optics.planes import Plane, resized

_SIDE_PX = 256


def aligned_pairs(
    frames: Iterable[Plane], views: Array, size: Size
) -> Iterable[tuple[Plane, Plane, Plane]]:
    """Each grey frame, the next as seen from its camera, and where both show something."""
    scale = _SIDE_PX / max(size)
    small = max(round(size[0] * scale), 32), max(round(size[1] * scale), 32)
    greys = (cv2.cvtColor(resized(codes, small), cv2.COLOR_RGB2GRAY) for codes in frames)
    for (before, first), (after, second) in pairwise(zip(greys, views, strict=True)):
        back = for_opencv(rescaled(first @ np.linalg.inv(second), size, small))
        shared = cv2.warpPerspective(np.ones_like(after), back, small, flags=cv2.INTER_NEAREST)
        moved = cv2.warpPerspective(after, back, small, borderMode=cv2.BORDER_REPLICATE)
        yield before, moved, shared.astype(bool)


def residuals(frames: Iterable[Plane], views: Array, size: Size) -> tuple[Array, Array]:
    """For each pair of neighbours: the likeness of their layouts, and the subject's own motion.

    Likeness is the correlation of coarse detail, which exposure, colour and blur barely change.
    Motion is the optical flow, in pixels, of the twentieth of the picture that moves most.
    Either is NaN where there is nothing to go by.
    """
    flow, rows = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST), []
    for before, after, shared in aligned_pairs(frames, views, size):
        first, second = (_layout(grey)[shared] for grey in (before, after))
        if shared.mean() < 0.05 or min(first.std(), second.std()) < 0.05:
            rows.append((np.nan, np.nan))
            continue
        lengths = np.linalg.norm(flow.calc(before, after, None), axis=-1)[shared]
        fastest = lengths[lengths >= np.percentile(lengths, 95)].mean() * max(size) / _SIDE_PX
        rows.append((np.corrcoef(first, second)[0, 1], fastest))
    likeness, motion_px = np.reshape(rows, (-1, 2)).T
    return likeness, motion_px


def _layout(grey: Plane) -> Plane:
    values = grey.astype(np.float32)
    return cv2.GaussianBlur(values, (0, 0), 3) - cv2.GaussianBlur(values, (0, 0), 9)
