"""Cutting a tile of layers into slices of nearly equal blur."""

from collections import defaultdict
from collections.abc import Iterator

import torch
from torch import Tensor

Sheet = tuple[Tensor, Tensor]
"""A layer's values, and its blur radius in pixels: positive in front of the focus."""

_FINEST_SPACING_PX, _SPACING_GROWTH = 0.6, 0.01
_ASIDE = 1e4


def share_beyond(radius_px: Tensor, widest_px: float) -> Tensor:
    """From 0 at four fifths of `widest_px`, whose sign says on which side, to 1 at all of it."""
    return (radius_px * (5 / widest_px)).sub_(4).clamp_(0, 1)


def _window(planes: Tensor, corner: tuple[int, int], shape: list[int]) -> Tensor:
    """A crop, mirrored where it overhangs."""
    (top, left), (height, width) = corner, shape
    planes = planes[:, max(top, 0) : top + height, max(left, 0) : left + width]
    for axis, before, length in ((1, max(-top, 0), height), (2, max(-left, 0), width)):
        while (missing := length - (side := planes.shape[axis])) > 0:
            head, tail = min(before, side), min(missing - before, side)
            ends = planes.narrow(axis, 0, head), planes.narrow(axis, side - tail, tail)
            planes = torch.cat([ends[0].flip(axis), planes, ends[1].flip(axis)], axis)
            before -= head
    return planes


def slices(
    sheets: list[Sheet], corner: tuple[int, int], shape: list[int], widest_px: float
) -> Iterator[tuple[float, Tensor]]:
    """A tile, near to far. A pixel is shared between two slices, so no band shows on a slope."""
    parts: dict[int, list[tuple[Tensor, Tensor, Tensor]]] = defaultdict(list)
    ceiling = None
    for values, radius_px in sheets:
        radius_px = _window(radius_px[None], corner, shape)[0].contiguous()
        if (width_px := radius_px.abs()).amin() >= widest_px:
            continue
        values = _window(values, corner, shape) * (1 - share_beyond(width_px, widest_px))
        moments = values.new_empty(2, *shape)
        light = torch.add(values[0], values[1], out=moments[0]).add_(values[2])
        if light.add_(values[-1], alpha=0.1).clamp_(min=0).amax() <= 1e-5:
            continue
        torch.mul(light, radius_px, out=moments[1])
        place = radius_px / width_px.mul_(_SPACING_GROWTH).add_(_FINEST_SPACING_PX)
        # What is hidden must not share a slice with what hides it, however alike their blurs.
        if ceiling is not None:
            place.clamp_(max=ceiling)
        low = place.floor()
        below = values[-1].round().sub_(1).mul_(-_ASIDE).add_(low).sub_(1)
        ceiling = below if ceiling is None else below.clamp_(max=ceiling)
        # Arithmetic sets the empty pixels aside, as masks are many times slower.
        aside = light.sub(1e-5).sign_().clamp_(max=0).mul_(_ASIDE)
        for index in range(int((low - aside).amin()), int(low.add_(aside).amax()) + 2):
            parts[index].append((values, place, moments.flatten(1)))
    for index in sorted(parts, reverse=True):
        total, mass, moment = None, 0.0, 0.0
        for values, place, moments in parts[index]:
            share = (place - index).abs_().neg_().add_(1).clamp_(min=0)
            own_mass, own_moment = (moments @ share.flatten()).tolist()
            if own_mass > 1e-4:
                total = values * share if total is None else total.addcmul_(values, share)
                mass, moment = mass + own_mass, moment + own_moment
        # The mean radius of the light in it, so that a flat wall or a lamp is blurred exactly.
        if total is not None:
            yield moment / mass, total
