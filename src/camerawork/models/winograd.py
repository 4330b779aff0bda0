"""A 3x3 convolution with a quarter of the products: Lavin and Gray's F(4x4, 3x3).

Each 6x6 tile is evaluated as a polynomial, multiplied by the kernel's, and interpolated back.
It magnifies rounding, so it is for float32 only.
"""

from functools import cache
from itertools import product

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

_POINTS = (0, 0.625, -0.625, 1.5, -1.5)
"""With infinity. They round less than the usual 0, 1, -1, 2 and -2."""
_FEWEST_TILES, _FEWEST_CHANNELS, _FEWEST_PRODUCTS = 30, 128, 2**24
"""With fewer, the transforms cost more than they save."""
_TILES_AT_ONCE, _KERNELS_AT_ONCE = 256, 2**17
"""So that the transforms of both stay in the cache."""


def suits(conv: nn.Conv2d) -> bool:
    shape = conv.kernel_size, conv.stride, conv.padding, conv.dilation, conv.groups
    return (
        shape == ((3, 3), (1, 1), (1, 1), (1, 1), 1)
        and conv.padding_mode == "zeros"
        and min(conv.in_channels, conv.out_channels) >= _FEWEST_CHANNELS
    )


def convolve(conv: nn.Conv2d, images: Tensor) -> Tensor:
    """What `conv` gives, with channels last."""
    batch, channels, height, width = images.shape
    down, across = -(-height // 4), -(-width // 4)
    is_exact = images.dtype == torch.float32 and not torch.is_autocast_enabled("cpu")
    fewest = max(_FEWEST_TILES, _FEWEST_PRODUCTS / (channels * conv.out_channels))
    if not is_exact or torch.is_grad_enabled() or batch * down * across < fewest:
        return nn.Conv2d.forward(conv, images)
    of_kernel, of_tile, back = _transforms()
    weights = conv.weight.movedim(1, -1).flatten(1, 2)
    padded = F.pad(
        images.movedim(1, -1), (0, 0, 1, 4 * across - width + 1, 1, 4 * down - height + 1)
    )
    tiles = padded.unfold(1, 6, 4).unfold(2, 6, 4).movedim(3, -1)
    result = images.new_empty(batch, down, 4, across, 4, conv.out_channels)
    bias = images.new_zeros(conv.out_channels) if conv.bias is None else conv.bias
    rows = max(_TILES_AT_ONCE // across, 1)
    count = max(rows // down, 1)
    outputs = max(_KERNELS_AT_ONCE // channels // 32, 1) * 32
    for first, top in product(range(0, batch, count), range(0, down, rows)):
        some = np.s_[first : first + count, top : top + rows]
        values = _times(of_tile, tiles[some].reshape(-1, 36, channels)).transpose(0, 1)
        for start in range(0, conv.out_channels, outputs):
            few = np.s_[start : start + outputs]
            # Made afresh each time: kept, they would be four times the size of the weights.
            kernels = _times(of_kernel, weights[few]).permute(1, 2, 0)
            target = result[some][..., few].permute(2, 4, 0, 1, 3, 5)
            pixels = back @ torch.bmm(values, kernels).flatten(1)
            torch.add(pixels.view(target.shape), bias[few], out=target)
    return result.view(batch, 4 * down, 4 * across, -1)[:, :height, :width].movedim(-1, 1)


def _times(matrix: Tensor, stack: Tensor) -> Tensor:
    return torch.bmm(matrix.expand(len(stack), -1, -1), stack)


@cache
def _transforms() -> tuple[Tensor, ...]:
    """Of a kernel, of a tile, and back to pixels; each for both axes at once."""

    def powers(terms: int) -> np.ndarray:
        return np.vstack([np.vander(_POINTS, terms, increasing=True), np.eye(terms)[-1]])

    each = powers(3), np.linalg.inv(powers(6)).T, powers(4).T
    return tuple(torch.from_numpy(np.kron(matrix, matrix)).float() for matrix in each)
