"""From the pixels of a view back to the source."""

import numpy as np
import torch
from torch import Tensor

from camerawork.camera.camera import Array, Camera, Size
from camerawork.optics.layers import Layer


class Rays:
    """In both pictures, whole numbers are pixel centres."""

    def __init__(self, intrinsics: Array, camera: Camera, size: Size) -> None:
        centring = np.array([[1, 0, -0.5], [0, 1, -0.5], [0, 0, 1]])
        source, view = centring @ intrinsics, centring @ camera.intrinsics(size)
        self.source_from_view = (source @ camera.world_from_camera @ np.linalg.inv(view)).tolist()
        self.epipole = (source @ camera.position_m).tolist()

    def traced(self, columns: Tensor, rows: Tensor, disparity: Tensor | None) -> list[Tensor]:
        """The source's columns and rows, flat, for surfaces at that disparity or at infinity."""
        # Without a turn most terms are zero, and each sum is then only a row or a column.
        *axes, forward = (
            (a * columns if a else 0) + (b * rows + c if b else torch.tensor(c, device=rows.device))
            for a, b, c in self.source_from_view
        )
        scale, shape = 1 / forward.clamp_(min=1e-6), np.broadcast_shapes(columns.shape, rows.shape)
        if disparity is None:
            return [(axis * scale).expand(shape).flatten().contiguous() for axis in axes]
        if self.epipole[2]:
            scale = torch.addcmul(scale, scale, disparity, value=-self.epipole[2])
        return [
            torch.add(axis * scale, disparity, alpha=pole).view(-1)
            for axis, pole in zip(axes, self.epipole, strict=False)
        ]

    def layer(self, values: Tensor, disparity: Tensor) -> Layer:
        """Flat `values` at the source's disparity, (H, W), with that as the view measures it."""
        (a, b, c), (height, width) = self.source_from_view[2], disparity.shape
        columns, rows = (torch.arange(n, device=values.device) for n in (width, height))
        forward = (a * columns + (b * rows + c)[:, None]).clamp_(min=1e-6)
        ahead = (disparity * -self.epipole[2]).add_(1).clamp_(min=1e-3)
        return Layer(values.view(-1, height, width), forward.mul_(disparity).div_(ahead).relu_())
