"""Smooth continuation of a picture into its unknown parts."""

import torch
from torch import Tensor
from torch.nn import functional as F


def spread(values: Tensor, weights: Tensor) -> Tensor:
    """Fill (channels, H, W) where `weights`, (H, W), is zero: push-pull over a pyramid.

    The farther a pixel is from what is known, the wider the area that it averages.
    """
    weights = weights.to(values.dtype)[None]
    return _push_pull(torch.cat([values * weights, weights])[None])[0]


def _push_pull(weighted: Tensor) -> Tensor:
    sums, weights = weighted[:, :-1], weighted[:, -1:]
    if max(weighted.shape[-2:]) == 1:
        return sums / weights.clamp(min=1e-12)
    halved = [(side + 1) // 2 for side in weighted.shape[-2:]]
    coarse = F.interpolate(weighted, halved, mode="bilinear", antialias=True) * 2
    coarse = coarse / coarse[:, -1:].clamp(min=1)
    return sums + (1 - weights) * F.interpolate(
        _push_pull(coarse), weighted.shape[-2:], mode="bilinear"
    )
