"""The shape that a point of light is blurred into."""

import functools
import math

import numpy as np
import torch
from torch import Tensor

from camerawork.camera.camera import Array

_RIM_PX = 0.7


@functools.lru_cache(2048)
def aperture(radius_px: float, blades: int | None = None) -> Array:
    """A square kernel that sums to 1: a disc, or a polygon of the same area.

    In front of the focus, where the radius is positive, the polygon is upside down.
    """
    reach = math.ceil(1.3 * abs(radius_px)) + 1
    y, x = np.mgrid[-reach : reach + 1, -reach : reach + 1]
    distance = np.hypot(x, y)
    if blades:
        wedge = 2 * math.pi / blades
        angle = (np.arctan2(x, y * math.copysign(1, radius_px)) + wedge / 2) % wedge - wedge / 2
        distance = distance * np.cos(angle) * math.sqrt(math.tan(wedge / 2) / (wedge / 2))
    # The rim is placed so that the kernel spreads light as far as the true shape does, less a
    # little for the photo's own pixels. That keeps blurs of under a pixel right too.
    spread_px2 = radius_px**2 / 2 * (radius_px**2 + 0.3) / (radius_px**2 + 0.6)
    low, high = 0.0, abs(radius_px) + 1
    for _ in range(16):
        rim = (low + high) / 2
        kernel = ((rim - distance) / _RIM_PX + 0.5).clip(0, 1)
        kernel /= kernel.sum()
        low, high = (rim, high) if (kernel * distance**2).sum() < spread_px2 else (low, rim)
    return kernel


@functools.lru_cache(256)
def aperture_spectrum(
    radius_px: float, blades: int | None, height: int, width: int, device: torch.device
) -> Tensor:
    kernel = aperture(radius_px, blades)
    offsets = np.arange(len(kernel)) - len(kernel) // 2
    wrapped = np.zeros((height, width), np.float32)
    np.add.at(wrapped, np.ix_(offsets % height, offsets % width), kernel)
    return torch.fft.rfft2(torch.from_numpy(wrapped)).to(device)
