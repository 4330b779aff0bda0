"""A transparent sheet to draw on, in units of one frame's width with the origin at its centre."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

PIXELS_PER_UNIT = 160
_SUBPIXEL_BITS = 4


class Sheet:
    """Premultiplied 8-bit RGBA, which is what OpenCV's antialiased drawing produces."""

    def __init__(self, side_units: float, depth_m: float) -> None:
        self.side_px = round(side_units * PIXELS_PER_UNIT)
        self.depth_m = depth_m
        self.rgba: NDArray[Any] = np.zeros((self.side_px, self.side_px, 4), np.uint8)
        self.axis = (np.arange(self.side_px) + 0.5 - self.side_px / 2) / PIXELS_PER_UNIT

    def polygon(self, points: ArrayLike, rgb: ArrayLike) -> None:
        points_px = np.asarray(points) * PIXELS_PER_UNIT + self.side_px / 2 - 0.5
        fixed = np.round(points_px * 2**_SUBPIXEL_BITS).astype(np.int32)
        colour = [*np.clip(rgb, 0, 255).tolist(), 255]
        cv2.fillPoly(self.rgba, [fixed], colour, cv2.LINE_AA, _SUBPIXEL_BITS)

    def oval(self, x: float, y: float, radius_x: float, radius_y: float, rgb: ArrayLike) -> None:
        self.polygon(_CIRCLE * (radius_x, radius_y) + (x, y), rgb)

    def mottle(self, rng: np.random.Generator, cells: tuple[int, int], strength: float) -> None:
        """Vary the brightness smoothly, in about `cells` patches across and down."""
        coarse = rng.standard_normal(cells[::-1], dtype=np.float32)
        gain = cv2.resize(1 + strength * coarse, self.rgba.shape[:2], interpolation=cv2.INTER_CUBIC)
        gains = cv2.merge([gain, gain, gain, np.ones_like(gain)])
        self.rgba = cv2.multiply(self.rgba, gains, dtype=cv2.CV_8U)


def over(front: NDArray[Any], back: NDArray[Any]) -> NDArray[Any]:
    clear = cv2.merge([255 - front[..., 3]] * 4)
    return cv2.add(front, cv2.multiply(back, clear, scale=1 / 255))


_ANGLES = np.linspace(0, 2 * np.pi, 24, endpoint=False)
_CIRCLE = np.stack([np.cos(_ANGLES), np.sin(_ANGLES)], 1)
