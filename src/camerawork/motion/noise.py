"""Noise that travels with the scene, yet is white and of unit variance in every frame."""

import numpy as np
import torch
from torch import Tensor

from camerawork.camera.camera import Array, Size
from camerawork.optics.warp import carry, margin, pixel_centres

_GRAINS_PER_SIDE = 4


def travelling_noise(
    views: Array, channels: int, cells: Size, generator: torch.Generator
) -> Tensor:
    """(frames, channels, h, w), for homographies from the source's cells to each frame's.

    The scene is strewn with independent Gaussian grains, finer than a cell. A cell sums those
    that land in it and divides by the root of their count, so no two cells share a grain
    (Chang et al., "How I Warped Your Noise", 2024). Newly exposed ground gets new grains.
    """
    width, height = cells
    fine = (
        pixel_centres((width * _GRAINS_PER_SIDE, height * _GRAINS_PER_SIDE)).flatten(0, 1)
        / _GRAINS_PER_SIDE
    )
    sums = torch.zeros(len(views), width * height, channels)
    counts = torch.zeros(len(views), width * height, 1)
    for first, view in enumerate(views):
        places = torch.stack([carry(fine, other @ np.linalg.inv(view)) for other in views])
        inside = margin(places, cells) > 0
        inside &= ~inside[:first].any(0)
        grains = torch.randn(len(fine), channels, generator=generator)
        for frame in range(first, len(views)):
            x, y = places[frame, inside[frame]].long().unbind(-1)
            sums[frame].index_add_(0, y * width + x, grains[inside[frame]])
            counts[frame].index_add_(0, y * width + x, torch.ones(len(x), 1))
    # A deep zoom spreads the grains so thinly that some cells get none.
    noise = torch.where(
        counts > 0, sums / counts.sqrt(), torch.randn(sums.shape, generator=generator)
    )
    return noise.mT.unflatten(-1, (height, width))
