"""Resampling pictures through homographies."""

import math

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from camerawork.camera.camera import Array, Size
from camerawork.optics.planes import local_max


def size_of(images: Tensor) -> Size:
    return images.shape[-1], images.shape[-2]


def pixel_centres(size: Size, device: torch.device | None = None) -> Tensor:
    """(height, width, 2), as x and y."""
    xs, ys = (torch.arange(side, device=device) + 0.5 for side in size)
    return torch.stack(torch.meshgrid(xs, ys, indexing="xy"), -1)


def carry(points: Tensor, homography: Array) -> Tensor:
    """Points (..., 2) through one homography.

    Those behind the camera land far outside any frame.
    """
    matrix = torch.from_numpy(np.asarray(homography, np.float32)).to(points.device)
    moved = points @ matrix[:, :2].T + matrix[:, 2]
    return torch.where(moved[..., 2:] > 1e-6, moved[..., :2] / moved[..., 2:], -1e6)


def margin(points: Tensor, size: Size) -> Tensor:
    """How far inside a frame each point is, in its pixels; negative outside."""
    return torch.minimum(points, points.new_tensor(size) - points).amin(-1)


def sample(image: Tensor, points: Tensor, mode: str = "bicubic") -> Tensor:
    """`image`, (channels, H, W), at points (..., 2), giving (channels, ...)."""
    grid = (points * (2 / points.new_tensor(size_of(image)))).sub_(1)
    # On a CPU, only the items of a batch are shared among threads.
    batch = math.gcd(count := points.numel() // 2, torch.get_num_threads())
    images = image.expand(batch, *image.shape)
    values = F.grid_sample(images, grid.reshape(batch, 1, count // batch, 2), mode, "border", False)
    return values.transpose(0, 1).reshape(len(image), *points.shape[:-1])


def grow(planes: Tensor) -> Tensor:
    """The maximum over each 3x3 neighbourhood of (..., H, W); many times faster than pooling."""
    if planes.is_cpu and planes.ndim == 2 and planes.dtype == torch.float32:
        return torch.from_numpy(local_max(planes.numpy(), 1))
    for axis in (-1, -2):
        before, after = (
            planes.narrow(axis, 0, planes.shape[axis] - 1),
            planes.narrow(axis, 1, planes.shape[axis] - 1),
        )
        planes = planes.clone()
        for start, neighbours in ((1, before), (0, after)):
            planes.narrow(axis, start, neighbours.shape[axis]).clamp_(min=neighbours)
    return planes
