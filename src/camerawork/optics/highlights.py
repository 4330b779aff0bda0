"""Giving clipped lights back the brightness and colour that make them into discs when blurred."""

import cv2
import numpy as np

from camerawork.optics.planes import (
    Plane,
    at_most,
    exceeds,
    local_max,
    resized,
    size_of_plane,
)

_GAIN = 16
"""Times white. The true figure is lost; this one makes discs of a usual brightness."""
_CLIPPED = 0.97
_DARK_SCENE, _DARK_SURROUND = (0.05, 0.125), (0.12, 0.3)
"""Median luminances between which the gain fades out. By day, white is mostly paint."""
_LARGEST_LIGHT = 0.002
"""As a share of the frame. Anything much larger is sky, a window or a wall."""


def recover_highlights(image: Plane) -> Plane:
    """Raise small clipped spots in a dark scene. Seen sharp, they look as they did."""
    size = size_of_plane(image)
    # Medians, which the lights themselves hardly move. Roots, as the filter takes only bytes.
    roots = (255 * np.sqrt(resized(image, at_most(size, 128)).clip(0, 1))).astype(np.uint8)
    grey = cv2.cvtColor(roots, cv2.COLOR_RGB2GRAY)
    darkness = np.interp((np.median(grey) / 255) ** 2, _DARK_SCENE, (1, 0))
    if not darkness or not (clipped := exceeds(image, _CLIPPED)).any():
        return image
    count, labels, stats, centres = cv2.connectedComponentsWithStats(clipped.view(np.uint8))
    columns, rows = (np.nan_to_num(centres) * np.divide(size_of_plane(roots), size)).astype(int).T
    strength = (
        darkness
        * np.interp((cv2.medianBlur(grey, 31)[rows, columns] / 255) ** 2, _DARK_SURROUND, (1, 0))
        * np.interp(stats[:, cv2.CC_STAT_AREA] / clipped.size / _LARGEST_LIGHT, (0.5, 2), (1, 0))
    )
    if not strength[1:].any():
        return image

    # The core is white whatever the light's colour; the glow around it is not.
    reach = max(max(size) // 700, 1)
    rim = local_max(clipped, reach + 1) & (
        cv2.min(cv2.min(image[..., 0], image[..., 1]), image[..., 2]) <= _CLIPPED
    )
    owners = local_max(labels.astype(np.float32), reach + 1)[rim].astype(int)
    backdrop = (cv2.medianBlur(roots, 5)[rows, columns] / 255) ** 2
    glow = (image[rim] - backdrop[owners]).clip(0)
    glow *= glow.max(1, keepdims=True) * np.where(clipped[rim], 0.5, 1)[:, None]
    hues = np.stack([np.bincount(owners, channel, count) for channel in glow.T], 1) + 0.01
    hues = hues / hues.mean(1, keepdims=True)

    result, light, colours = image.copy(), labels[clipped], image[clipped]
    # A pixel at a light's edge is only partly covered by it.
    cover = cv2.blur(clipped.view(np.uint8) * np.uint8(255), (3, 3))[clipped, None] / 255
    excess = (
        _GAIN * strength[light, None] * hues[light] * cover * colours.mean(1, keepdims=True) ** 2
    )
    result[clipped] = colours + excess * (colours > _CLIPPED)
    return result


def with_whole_lights(disparity: Plane, image: Plane) -> Plane:
    """Put each small light at one depth. It spills past its true outline, and would be torn."""
    clipped = exceeds(image, _CLIPPED)
    if not clipped.any():
        return disparity
    _, labels, stats, centres = cv2.connectedComponentsWithStats(clipped.view(np.uint8))
    columns, rows = np.nan_to_num(centres).round().astype(int).T
    width, height, area = stats[:, 2:].T
    is_light = (area < _LARGEST_LIGHT / 4 * clipped.size) & (
        area > 0.4 * np.maximum(width, height) ** 2
    )
    result, light = disparity.copy(), labels[clipped]
    result[clipped] = np.where(is_light[light], disparity[rows, columns][light], disparity[clipped])
    return result
