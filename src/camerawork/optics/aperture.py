"""The shape that a point of light is blurred into."""

import functools
import math

import cv2
import numpy as np
import torch
from torch import Tensor

from camerawork.camera.camera import Array

_RIM_PX = 0.7
_WIDEST_DIRECT_PX = 11
"""Up to this width, a plain sum over the kernel beats the FFT on a CPU."""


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
    distance = distance.astype(np.float32)
    # The rim is placed so that the kernel spreads light as far as the true shape does, less a
    # little for the photo's own pixels. That keeps blurs of under a pixel right too.
    spread_px2 = radius_px**2 / 2 * (radius_px**2 + 0.3) / (radius_px**2 + 0.6)
    rims_px = np.linspace(max(abs(radius_px) - 1, -0.3), abs(radius_px) + 1, 41, dtype=np.float32)

    def kernels(rim_px: Array) -> Array:
        cover = ((rim_px[:, None] - distance.ravel()) / _RIM_PX + 0.5).clip(0, 1)
        return cover / cover.sum(1, keepdims=True)

    rim_px = np.interp([spread_px2], kernels(rims_px) @ distance.ravel() ** 2, rims_px)
    kernel = kernels(rim_px).reshape(distance.shape).astype(np.float32)
    reach = np.maximum(abs(x), abs(y))[kernel > 0].max()
    return kernel[np.ix_(*[abs(x[0]) <= reach] * 2)]


def convolved(planes: Tensor, radius_px: float, blades: int | None) -> Tensor:
    """(channels, H, W) through the aperture. Within its reach of a border, the result is wrong."""
    if abs(radius_px) <= 0.15:
        return planes
    radius_px, shape = round(radius_px * 16) / 16, planes.shape[1:]
    kernel = aperture(radius_px, blades)
    if planes.device.type == "cpu" and len(kernel) <= _WIDEST_DIRECT_PX:
        rows = cv2.filter2D(planes.flatten(0, 1).numpy(), -1, cv2.flip(kernel, -1))
        return torch.from_numpy(rows).view(planes.shape)
    spectrum = _spectrum(radius_px, blades, shape[0], shape[1], planes.device)
    return torch.fft.irfft2(torch.fft.rfft2(planes).mul_(spectrum), shape)


@functools.lru_cache(256)
def _spectrum(
    radius_px: float, blades: int | None, height: int, width: int, device: torch.device
) -> Tensor:
    kernel = aperture(radius_px, blades)
    offsets = np.arange(len(kernel)) - len(kernel) // 2
    wrapped = np.zeros((height, width), np.float32)
    np.add.at(wrapped, np.ix_(offsets % height, offsets % width), kernel)
    return torch.fft.rfft2(torch.from_numpy(wrapped)).to(device)
