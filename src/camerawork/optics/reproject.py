"""Layers as another camera sees them.

Away from depth edges, a view is only the photo resampled. The few pixels near an edge are traced
through the layers, one surface after another.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from camerawork.camera.camera import Array, Camera, Size
from camerawork.hardware import positive, zeros
from camerawork.optics.layers import Layer, put_behind, solid, stacked
from camerawork.optics.peeling import NOTHING, Cloud, Peel
from camerawork.optics.rays import Rays
from camerawork.optics.spread import spread
from camerawork.optics.texture import Texture
from camerawork.optics.warp import grow, sample, size_of

_STRIP_PIXELS = 130_000
"""On a CPU, a view is drawn in strips that stay in the cache."""

Patch = tuple[Tensor, Tensor, Tensor]
"""Some pixels of a view: flat indices, values as in a layer, and the source's disparity."""


@dataclass(eq=False)
class Relief:
    """A photo's layers, with the intrinsics of the camera at the origin that saw them."""

    layers: list[Layer]
    intrinsics: Array
    step: float
    marks_invented: bool
    """Whether the last channel before the coverage says what is made up."""
    has_lights: bool
    """Whether anything in the photo is well above white."""

    @property
    def size(self) -> Size:
        return size_of(self.layers[0].disparity)

    def picture(self, camera: Camera, size: Size) -> Tensor:
        """(channels, H, W), sharp throughout."""
        rays, peels = Rays(self.intrinsics, camera, size), self._peels(camera, size)
        first = next(peels, None)
        colours, pixels = self._plain(rays, size, first)
        if first:
            stack, _ = self._edges(rays, size, first, peels, colours, pixels)
            colours.index_copy_(0, pixels, solid(stack).T)
        return colours.T.unflatten(1, size[::-1])

    def view(self, camera: Camera, size: Size) -> list[Layer]:
        """Front to back, for a blur."""
        rays, peels = Rays(self.intrinsics, camera, size), list(self._peels(camera, size))
        colours, pixels = self._plain(rays, size, peels[0] if peels else None)

        front = zeros((colours.shape[1] + 1, len(colours)), colours.device)
        front[:-1], front[-1] = colours.T, 1
        if not peels:
            columns, rows = (torch.arange(side, device=front.device) for side in size)
            found = self._depths.at(*rays.traced(columns, rows[:, None], None), mode="nearest")
            return [rays.layer(front, found.view(size[::-1]))]
        _, patches = self._edges(rays, size, peels[0], peels[1:], colours, pixels)
        cells = peels[0].everywhere()
        layers = [rays.layer(front.index_copy_(1, *patches[0][:2]), _stretched(cells, size))]
        # A blur can see behind what is solid, but only one surface deep.
        if len(peels) > 1:
            behind = peels[1].everywhere()
            disparity = _stretched(behind.masked_fill_(behind >= cells - self.step, NOTHING), size)
            wanted = disparity.view(-1)[indices := positive(disparity - NOTHING)]
            values = self._surface(rays.traced(*_places(indices, size), wanted), wanted)
            values = zeros(front.shape, front.device).index_copy_(1, indices, values)
            layers.append(rays.layer(values, disparity))
        if rest := patches[len(layers) :]:
            total, disparity = zeros(front.shape, front.device), _stretched(cells, size)
            for indices, values, wanted in rest:
                before = total.index_select(1, indices)
                leads = positive(values[-1] - before[-1])
                disparity.view(-1)[indices[leads]] = wanted[leads]
                total.index_copy_(1, indices, put_behind(before, values))
            layers.append(rays.layer(total, disparity))
        return layers

    def _peels(self, camera: Camera, size: Size) -> Iterator[Peel]:
        """There are none where depth moves nothing."""
        if len(self.layers) > 1 or camera.position_m.any():
            yield from self._cloud.peels(camera, size)

    def _plain(self, rays: Rays, size: Size, peel: Peel | None) -> tuple[Tensor, Tensor]:
        """The photo resampled, (pixels, channels), and the pixels where that won't do."""
        (width, height), front = size, self.layers[0].values
        colours = zeros((height * width, len(front) - 1), front.device)
        columns, rows = (torch.arange(side, device=front.device).float() for side in size)
        if peel:
            cells = peel.everywhere()
            cells = _stretched(cells, (width, len(cells)))
            cell_rows = (rows + 0.5).mul_(len(cells) / height).int()
        count, edges = max(_STRIP_PIXELS // width, 1) if front.is_cpu else height, []
        for top in range(0, height, count):
            some = np.s_[top : top + count]
            disparity = cells.index_select(0, cell_rows[some]) if peel else None
            points = rays.traced(columns, rows[some, None], disparity)
            self._roots(self._photo, points, colours[top * width : (top + count) * width]).square_()
            if disparity is not None:
                found = self._plain_depth.at(*points, mode="nearest")
                edges.append(
                    positive(self._misfit(found.view_as(disparity), disparity)) + top * width
                )
        return colours, torch.cat(edges) if edges else rows[:0].long()

    def _edges(
        self,
        rays: Rays,
        size: Size,
        first: Peel,
        deeper: Iterable[Peel],
        colours: Tensor,
        pixels: Tensor,
    ) -> tuple[Tensor, list[Patch]]:
        """What these pixels show: all together, and surface by surface."""
        columns, rows = _places(pixels, size)
        cells = first.cells(columns, rows, size)
        disparity = first.at(cells)
        values = self._surface(rays.traced(columns, rows, disparity), disparity)
        stack, patches = values.clone(), [(pixels, values, disparity)]
        waiting, behind = torch.arange(len(pixels), device=pixels.device), stack
        for peel in deeper:
            before, disparity = disparity - self.step, peel.at(cells.index_select(0, waiting))
            nearest = before.sub_(disparity).clamp_(max=disparity - NOTHING)
            kept = positive(nearest.clamp_(max=0.995 - behind[-1]))
            waiting, disparity = waiting.index_select(0, kept), disparity.index_select(0, kept)
            x, y, indices = (part.index_select(0, waiting) for part in (columns, rows, pixels))
            values = self._surface(rays.traced(x, y, disparity), disparity)
            behind = put_behind(behind.index_select(1, kept), values)
            stack.index_copy_(1, waiting, behind)
            patches.append((indices, values, disparity))
            if not len(waiting):
                break
        if len(gaps := positive(0.7 - stack[-1])):
            values, disparity = self._gap_filling(colours, pixels, gaps, first, size)
            stack.index_copy_(1, gaps, put_behind(stack.index_select(1, gaps), values))
            patches.append((pixels[gaps], values, disparity))
        return stack, patches

    def _gap_filling(
        self, colours: Tensor, edges: Tensor, gaps: Tensor, peel: Peel, size: Size
    ) -> tuple[Tensor, Tensor]:
        """Slivers that no layer reaches take the colour of the farthest plain things around."""
        stride = max(max(size) // 300, 1)
        is_plain = torch.ones(size[::-1], dtype=torch.bool, device=edges.device)
        is_plain.view(-1).index_fill_(0, edges, False)
        small = colours.unflatten(0, size[::-1])[::stride, ::stride].permute(2, 0, 1)
        disparity = _stretched(peel.everywhere(), size_of(small)).relu_()
        farness = (1 - disparity / (disparity.amax() + 1e-9)).square() * 0.99 + 0.01
        weights = (is_plain[::stride, ::stride] * farness).clamp_(min=1e-6)
        points = torch.stack(_places(edges[gaps], size), 1) / stride + 0.5
        filled = sample(spread(torch.cat([small, disparity[None]]), weights), points, "bilinear")
        values = F.pad(filled[:-1], (0, 0, 0, 1), value=1)
        if self.marks_invented:
            values[-2] = 1
        return values, filled[-1]

    def _surface(self, points: list[Tensor], disparity: Tensor) -> Tensor:
        """Whatever the layers hold at these points of the source, at about this disparity."""
        total = disparity.new_zeros(len(self.layers[0].values), len(disparity))
        depths = self._depths.at(*points, mode="nearest").unbind(1)
        for index, texture in enumerate(self._textures):
            where = positive(
                self._misfit(depths[index], disparity).neg_().clamp_(max=0.999 - total[-1])
            )
            values = self._roots(texture, [axis.index_select(0, where) for axis in points])
            values = values.T.contiguous()
            values[:-1].div_(values[-1].clamp(min=0.05)).square_().mul_(values[-1].clamp_(max=1))
            if index:
                values += total.index_select(1, where)
                values /= values[-1].clamp(min=1)
            total.index_copy_(1, where, values)
        return total

    def _misfit(self, found: Tensor, wanted: Tensor) -> Tensor:
        """Negative where two disparities are of one surface."""
        return (found - wanted).abs_().sub_(1.5 * self.step)

    def _roots(self, texture: Texture, points: list[Tensor], out: Tensor | None = None) -> Tensor:
        roots = texture.at(*points, mode="bicubic", out=out)
        if self.has_lights:
            # A cubic's undershoot beside a light many times white would be a black ring.
            loss = texture.at(*points, mode="bilinear").sub_(roots)
            ringing = positive(loss - 0.12).div(roots.shape[1], rounding_mode="trunc")
            roots[ringing] += loss[ringing]
        return roots.relu_()

    # What is interpolated is the root of the light, in which a cubic rings less.

    @cached_property
    def _photo(self) -> Texture:
        return Texture(solid(stacked(self.layers)).relu_().sqrt_())

    @cached_property
    def _textures(self) -> list[Texture]:
        """Multiplied by the coverage."""
        return [
            Texture(torch.mul(v, v[-1], out=zeros(v.shape, v.device)).relu_().sqrt_())
            for v in (layer.values for layer in self.layers)
        ]

    @cached_property
    def _depths(self) -> Texture:
        return Texture([layer.disparity for layer in self.layers])

    @cached_property
    def _plain_depth(self) -> Texture:
        """The front's, where it and its neighbours are solid; elsewhere, one that nothing has."""
        front = self.layers[0]
        return Texture(
            (grow(0.999 - front.values[-1]).relu_().sign_() * 1e9 + front.disparity)[None]
        )

    @cached_property
    def _cloud(self) -> Cloud:
        return Cloud(self.layers, self.intrinsics, self.step)


def _places(pixels: Tensor, size: Size) -> tuple[Tensor, Tensor]:
    """The columns and rows of flat indices."""
    rows = pixels.double().add_(0.5).div_(size[0]).long()
    return (pixels - rows * size[0]).float(), rows.float()


def _stretched(cells: Tensor, size: Size) -> Tensor:
    return F.interpolate(cells[None, None], size[::-1], mode="nearest-exact")[0, 0]
