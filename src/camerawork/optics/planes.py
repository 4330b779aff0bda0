"""Small operations on (H, W) arrays that the preparation of a photo shares."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from camerawork.camera.camera import Size

Plane = NDArray[Any]


def size_of_plane(plane: Plane) -> Size:
    return plane.shape[1], plane.shape[0]


def at_most(size: Size, side_px: int) -> Size:
    """`size`, shrunk if need be until its longer side is `side_px`."""
    scale = min(side_px / max(size), 1)
    return max(round(size[0] * scale), 1), max(round(size[1] * scale), 1)


def resized(plane: Plane, size: Size, blend: bool = True) -> Plane:
    """Masks and depth must not be blended: between two surfaces there is nothing."""
    if size_of_plane(plane) == size:
        return plane
    if plane.dtype == bool:
        return resized(plane.view(np.uint8), size, blend=False).view(bool)
    smooth = cv2.INTER_AREA if size[0] < plane.shape[1] else cv2.INTER_LINEAR
    result = cv2.resize(plane, size, interpolation=smooth if blend else cv2.INTER_NEAREST_EXACT)
    return result.reshape(size[1], size[0], *plane.shape[2:])


def brightest_channel(image: Plane) -> Plane:
    return np.maximum(np.maximum(image[..., 0], image[..., 1]), image[..., 2])


def exceeds(image: Plane, level: float) -> Plane:
    """Where red, green or blue is above `level`."""
    return cv2.inRange(image[..., :3], (-np.inf,) * 3, (level,) * 3) == 0


def local_max(plane: Plane, radius: int) -> Plane:
    if plane.dtype == bool:
        return local_max(plane.view(np.uint8), radius).view(bool)
    return cv2.dilate(plane, np.ones((2 * radius + 1,) * 2, np.uint8))


def local_min(plane: Plane, radius: int) -> Plane:
    return cv2.erode(plane, np.ones((2 * radius + 1,) * 2, np.uint8))


def nearest(seeds: Plane, plane: Plane) -> tuple[Plane, Plane]:
    """Each pixel's distance to the nearest seed, and `plane`'s value at that seed."""
    distance, labels = cv2.distanceTransformWithLabels(
        (~seeds).view(np.uint8), cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL
    )
    return distance, plane[seeds][labels - 1]


def paste(target: Plane, source: Plane, where: Plane) -> None:
    """Many times faster than NumPy's masked copy, which is slow with a last axis of three."""
    cv2.copyTo(source, where.view(np.uint8), target)


def taps(pixels: Plane, size: Size, stride: int, reach: int = 2) -> Plane:
    """(neighbours, N): flat indices of a square grid around each of these flat indices."""
    rows, columns = np.divmod(pixels, size[0])
    offsets = np.arange(-reach, reach + 1)[:, None] * stride
    across, down = (columns + offsets).clip(0, size[0] - 1), (rows + offsets).clip(0, size[1] - 1)
    return (down[:, None] * size[0] + across).reshape(len(offsets) ** 2, -1)


def chunks(count: int) -> list[slice]:
    """Of pixels, few enough that their neighbours stay in the cache. There is always one."""
    return [np.s_[start : start + 4000] for start in range(0, max(count, 1), 4000)]
