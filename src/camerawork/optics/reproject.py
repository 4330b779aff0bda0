"""Layers as another camera sees them."""

import math
from functools import cached_property

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from camerawork.camera.camera import Array, Camera, Size
from camerawork.optics.layers import Layer, put_behind
from camerawork.optics.warp import grow, pixel_centres, sample, size_of

_PEELS = 4
_NOTHING = -1.0


class Relief:
    """A photo's layers, with the intrinsics of the camera at the origin that saw them."""

    def __init__(self, layers: list[Layer], intrinsics: Array, step: float) -> None:
        self.layers, self.intrinsics, self.step = layers, intrinsics, step
        self.size, self.device = size_of(layers[0].disparity), layers[0].values.device
        self.is_bright = any(layer.values.amax() > 1.5 for layer in layers)

    @cached_property
    def roots(self) -> list[Tensor]:
        """What is interpolated: the root of the light, times coverage. A cubic rings less in it."""
        return [(layer.values * layer.values[-1]).clamp_(min=0).sqrt_() for layer in self.layers]

    @cached_property
    def points(self) -> Tensor:
        """(4, N): the x, y, 1 and disparity of every covered pixel of every layer."""
        x, y = pixel_centres(self.size, self.device).unbind(-1)
        # The front's clear pixels count too: they bound the soft edges.
        covered = [
            layer.values[-1] > (0 if index else -1) for index, layer in enumerate(self.layers)
        ]
        planes = [torch.stack([x, y, torch.ones_like(x), layer.disparity]) for layer in self.layers]
        return torch.cat([plane[:, where] for plane, where in zip(planes, covered, strict=True)], 1)

    def view(self, camera: Camera, size: Size, with_hidden: bool) -> list[Layer]:
        """Front to back. What the front hides is left out unless it is asked for."""
        source_from_view = (
            self.intrinsics @ camera.world_from_camera @ np.linalg.inv(camera.intrinsics(size))
        )
        rays = (
            F.pad(pixel_centres(size, self.device), (0, 1), value=1).flatten(0, 1)
            @ self._tensor(source_from_view).T
        )
        forward = rays[:, 2].clamp(min=1e-6)
        at_infinity = rays[:, :2] / forward[:, None]
        epipole = self.intrinsics @ camera.position_m
        shift = self._tensor(epipole[:2]) - at_infinity * float(epipole[2])

        if len(self.layers) == 1 and not camera.position_m.any():
            seen = sample(self.layers[0].disparity[None], at_infinity, "nearest")[0] * forward
            values = self._sample(0, at_infinity)
            return [Layer(values.view(-1, size[1], size[0]), seen.view(size[::-1]))]
        layers: list[Layer] = []
        stack = torch.zeros(len(self.layers[0].values), size[0] * size[1], device=self.device)
        for disparity in self._peel(camera, size):
            wanted = disparity > _NOTHING
            if not with_hidden or len(layers) > 1:
                wanted &= stack[-1] < 0.995
            where = wanted.nonzero()[:, 0]
            points = torch.addcmul(at_infinity[where], shift[where], disparity[where, None])
            values = torch.zeros_like(stack).index_copy_(
                1, where, self._surface(points, disparity[where])
            )
            put_behind(stack, values)
            seen = (
                disparity.clamp(min=0)
                * forward
                / (1 - float(epipole[2]) * disparity).clamp(min=1e-3)
            )
            layers.append(Layer(values.view(-1, size[1], size[0]), seen.view(size[::-1])))
        return layers

    def _tensor(self, array: Array) -> Tensor:
        return torch.from_numpy(array).float().to(self.device)

    def _peel(self, camera: Camera, size: Size) -> list[Tensor]:
        """The source disparity of the first few surfaces along each pixel's ray."""
        view_from_world = camera.intrinsics(size) @ camera.world_from_camera.T
        matrix = np.column_stack(
            [view_from_world @ np.linalg.inv(self.intrinsics), -view_from_world @ camera.position_m]
        )
        x, y, z = self._tensor(matrix) @ self.points
        x, y, disparity = x / z, y / z, self.points[3]
        inside = (z > 1e-3) & (x > -4) & (y > -4) & (x < size[0] + 4) & (y < size[1] + 4)
        # Points must land closer together than two cells, or the surface would have cracks.
        least_z = torch.where(inside, z, math.inf).amin().item()
        cell_px = max(
            camera.focal_length_px(size) / self.intrinsics[0, 0] / max(least_z, 0.05) / 1.5, 1
        )
        width, height = (math.ceil(side / cell_px) for side in size)
        cells = (y * (height / size[1])).clamp_(0, height - 1).long() * width + (
            x * (width / size[0])
        ).clamp_(0, width - 1).long()
        disparity = torch.where(inside, disparity, _NOTHING)
        cells = torch.where(inside, cells, 0)

        peels, before = [], torch.full((1, height, width), math.inf, device=self.device)
        for _ in range(_PEELS):
            nearest = torch.full_like(before, _NOTHING)
            nearest.view(-1).scatter_reduce_(0, cells, disparity, "amax")
            closed = grow(nearest)
            # Closing spills a cell past each outline. The layers' own coverage trims that off.
            before = torch.where(
                closed < before - self.step,
                torch.where(closed - nearest < self.step, nearest, closed),
                _NOTHING,
            )
            peels.append(F.interpolate(before[None], size[::-1], mode="nearest-exact").view(-1))
            behind = (disparity < closed.view(-1)[cells] - self.step) & (disparity > _NOTHING)
            cells, disparity = cells[behind], disparity[behind]
            if not len(cells):
                break
        return peels

    def _surface(self, points: Tensor, disparity: Tensor) -> Tensor:
        """Whatever the layers hold at these points of the source, at about this disparity."""
        x, y = (points[:, axis].clamp(0, side - 1).long() for axis, side in enumerate(self.size))
        pixel = y * self.size[0] + x
        total = torch.zeros(len(self.layers[0].values), len(points), device=self.device)
        for index, layer in enumerate(self.layers):
            here = (layer.disparity.view(-1)[pixel] - disparity).abs() < 1.5 * self.step
            where = (here & (total[-1] < 0.999) if index else here).nonzero()[:, 0]
            total.index_add_(1, where, self._sample(index, points[where]))
        return total / total[-1].clamp(min=1)

    def _sample(self, index: int, points: Tensor) -> Tensor:
        values = sample(self.roots[index], points)
        if self.is_bright:
            # A cubic's undershoot beside a light many times white would be a black ring.
            smooth = sample(self.roots[index], points, "bilinear")
            values = torch.where((smooth - values).amax(0) > 0.12, smooth, values)
        values.clamp_(min=0)
        values[:-1].div_(values[-1].clamp(min=0.05)).square_().mul_(values[-1].clamp_(max=1))
        return values
