"""Which surfaces of a photo's layers another camera sees, one behind another."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from camerawork.camera.camera import Array, Camera, Size
from camerawork.hardware import positive
from camerawork.optics.layers import Layer
from camerawork.optics.warp import grow, size_of

NOTHING = -1.0
_MOST_PEELS = 4
_RINGS = 2
"""Of cells around the view. The outer one takes all that is out of sight."""
_MOST_PEELED_PIXELS = 1_000_000
"""Past this, surfaces are found for 2x2 blocks. Their colours and outlines stay at full size."""


@dataclass(frozen=True)
class Peel:
    """The source disparity of one surface, on a grid of cells that spans the view."""

    nearest: Tensor
    closed: Tensor
    """With its cracks closed, which spills a cell past each outline. Coverage trims that off."""
    step: float

    def everywhere(self) -> Tensor:
        inner = np.s_[_RINGS:-_RINGS, _RINGS:-_RINGS]
        return self._chosen(self.nearest[inner], self.closed[inner])

    def cells(self, columns: Tensor, rows: Tensor, size: Size) -> Tensor:
        """Flat indices for these pixels of the view."""
        width, height = (side - 2 * _RINGS for side in size_of(self.closed))
        x, y = (columns + 0.5).mul_(width / size[0]), (rows + 0.5).mul_(height / size[1])
        return y.int().add_(_RINGS).mul_(width + 2 * _RINGS).add_(x.int()).add_(_RINGS)

    def at(self, cells: Tensor) -> Tensor:
        grids = self.nearest, self.closed
        return self._chosen(*(grid.view(-1).index_select(0, cells) for grid in grids))

    def _chosen(self, nearest: Tensor, closed: Tensor) -> Tensor:
        return F.threshold(closed - nearest, self.step, 0).add_(nearest)


class Cloud:
    """The x, y, 1 and disparity of every covered block of every layer."""

    def __init__(self, layers: list[Layer], intrinsics: Array, step: float) -> None:
        self.intrinsics, self.step = intrinsics, step
        self.block_px = block = 2 if layers[0].disparity.numel() > _MOST_PEELED_PIXELS else 1
        found = []
        for index, layer in enumerate(layers):
            # The front's clear pixels count too: they bound the soft edges.
            empty = (layer.values[-1] <= 0) * 1e9 if index else 0
            near = _block_maxima(layer.disparity - empty, block)
            far = _block_maxima(-layer.disparity - empty, block).neg_()
            is_edge = near - far > step
            # A block on an edge stands for both of its surfaces, so no wire is lost.
            middle = torch.where(is_edge, near, (near + far) / 2)
            for disparity, where in ((middle, near > -1e8), (far, is_edge)):
                rows, columns = where.nonzero().T
                x, y = block * (columns + 0.5), block * (rows + 0.5)
                found.append(torch.stack([x, y, torch.ones_like(x), disparity[rows, columns]]))
        self.points = torch.cat(found, 1)

    def peels(self, camera: Camera, size: Size) -> Iterator[Peel]:
        """Near to far. Each is worked out only when it is asked for."""
        cells, disparity, (width, height) = self._landed(camera, size)
        for _ in range(_MOST_PEELS):
            nearest = disparity.new_full((height, width), NOTHING)
            nearest.view(-1).scatter_reduce_(0, cells, disparity, "amax")
            nearest[[0, -1]] = nearest[:, [0, -1]] = NOTHING
            closed = grow(nearest)
            yield Peel(nearest, closed, self.step)
            closed[[0, -1]] = closed[:, [0, -1]] = NOTHING
            behind = closed.view(-1).index_select(0, cells).sub_(disparity).sub_(self.step)
            if not len(kept := positive(behind)):
                return
            cells, disparity = cells.index_select(0, kept), disparity.index_select(0, kept)

    def _landed(self, camera: Camera, size: Size) -> tuple[Tensor, Tensor, Size]:
        """Each point's cell and disparity, and the grid's size, rings included."""
        view_from_world = camera.intrinsics(size) @ camera.world_from_camera.T
        matrix = np.column_stack(
            [view_from_world @ np.linalg.inv(self.intrinsics), -view_from_world @ camera.position_m]
        )
        x, y, z = torch.from_numpy(matrix).to(self.points) @ self.points
        disparity = self.points[3]
        x, y = x.div_(z), y.div_(z)
        # Points must land closer together than two cells, or the surface would have cracks.
        crack_z = camera.focal_length_px(size) / self.intrinsics[0, 0] / 1.5
        if (least_z := z.amin().item()) < max(crack_z, 0.05):
            inside = (z > 1e-3) & (x > -4) & (y > -4) & (x < size[0] + 4) & (y < size[1] + 4)
            least_z = torch.where(inside, z, math.inf).amin().item()
            x, y, disparity = x[inside], y[inside], disparity[inside]
        cell_px = self.block_px * max(crack_z / max(least_z, 0.05), 1)
        grid = [math.ceil(side / cell_px) for side in size]
        columns, rows = (
            axis.mul_(cells / side).add_(_RINGS).clamp_(0, cells + 2 * _RINGS - 1).int()
            for axis, cells, side in zip((x, y), grid, size, strict=True)
        )
        width, height = (cells + 2 * _RINGS for cells in grid)
        return columns.add_(rows, alpha=width).long(), disparity, (width, height)


def _block_maxima(plane: Tensor, block: int) -> Tensor:
    """Several times as fast as pooling."""
    result = plane[::block, ::block].clone()
    for top, left in list(np.ndindex(block, block))[1:]:
        part = plane[top::block, left::block]
        result[: part.shape[0], : part.shape[1]].clamp_(min=part)
    return result
