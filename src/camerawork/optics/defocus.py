"""Depth of field through a thin lens.

Layers are cut into slices of nearly equal blur. Each slice is convolved with the aperture, and
the slices are stacked front to back, so a blurred background stays behind a sharp subject and
a blurred foreground turns see-through. Wide blurs are done on smaller copies.
"""

import math
from collections.abc import Callable
from itertools import product

import numpy as np
from torch import Tensor
from torch.nn import functional as F

from camerawork.camera.camera import Camera, Size
from camerawork.hardware import zeros
from camerawork.optics.aperture import convolved
from camerawork.optics.slicing import Sheet, share_beyond, slices
from camerawork.parallel import in_parallel

Front = tuple[Tensor, float]
"""The coverage of what is nearer, and the blur radius of its farthest part."""

_WIDEST_PX = 5
"""The widest blur that is done at full size."""
_CPU_TILE_PX, _ACCELERATOR_TILE_PX = 288, 2304
"""The largest. A CPU's must fit its cache; an accelerator pays for each call."""
_STRIP_ROWS = 128
"""Whole-picture steps go strip by strip, so that a large photo needs no further copies."""


def blur_px_per_disparity(camera: Camera, size: Size) -> float:
    """Radius of the blur for a difference of 1/m from the focus."""
    if camera.f_number is None:
        return 0
    return camera.focal_length_px(size) * camera.focal_length_mm / 1000 / (2 * camera.f_number)


def sparing_subject(gap: Tensor, thickness: float) -> Tensor:
    """Disparity from the focus, zeroed within the subject. Twice as far off, it is unchanged."""
    return gap.abs().div_(thickness).sub_(1).clamp_(0, 1).mul_(gap) if thickness > 0 else gap


def defocus(sheets: list[Sheet], blades: int | None = None, has_lights: bool = False) -> Tensor:
    """(channels, H, W)"""
    # Only the disc of a light has a rim crisp enough to miss the pixels that halving takes.
    widest_px = float(np.clip(has_lights * 8e6 / sheets[0][1].numel(), _WIDEST_PX, 32))
    stack = _blur(sheets, blades, widest_px)
    return stack[:-1].div_(stack[-1].clamp_(min=1e-6)).clamp_(min=0)


def _blur(
    sheets: list[Sheet], blades: int | None, widest_px: float, front: Front | None = None
) -> Tensor:
    """Blurs up to `widest_px` at this size; what is nearer or farther goes on at half the size.

    With a `front`, the result is what shows through it, as if it weren't there.
    """
    stack = zeros(sheets[0][0].shape, sheets[0][0].device)
    # The smaller the copy, the wider the blur that it can afford.
    wider_px = min(widest_px * (3 if stack[0].numel() < 1e6 else 1.6), 24)
    front_px, seam_px = math.inf, 0.9 * widest_px
    if front:
        stack[-1], front_px = front
    elif near := _beyond(sheets, widest_px):
        _put_doubled_under(stack, _blur(near, blades, wider_px))
        front_px = seam_px
    _blur_tiles(stack, front_px, sheets, blades, widest_px)
    if far := _beyond(sheets, -widest_px):
        # A surface that is cut at the seam must still hide what is behind it.
        coverage = _halved(stack[-1]).clamp_(max=0.95)
        _put_doubled_under(stack, _blur(far, blades, wider_px, (coverage, -seam_px / 2)))
    if front:
        stack[-1] -= front[0]
        stack /= 1 - front[0]
    return stack


def _by_strips(work: Callable[[int, int], None], planes: Tensor) -> None:
    rows = _STRIP_ROWS if planes.is_cpu else _ACCELERATOR_TILE_PX
    tops = range(0, planes.shape[-2], rows)
    list(in_parallel(lambda top: work(top, top + rows), tops, planes.device))


def _put_doubled_under(stack: Tensor, half: Tensor) -> None:
    def join(top: int, bottom: int) -> None:
        strip, above = stack[:, top:bottom], min(top // 2, 1)
        rows = half[None, :, top // 2 - above : bottom // 2 + 1]
        doubled = F.interpolate(rows, scale_factor=2, mode="bilinear")[0, :, 2 * above :]
        strip.addcmul_(doubled[:, : strip.shape[1], : strip.shape[2]], 1 - strip[-1])

    _by_strips(join, stack)


def _halved(planes: Tensor) -> Tensor:
    """Several times as fast as pooling."""
    height, width = planes.shape[-2:]
    if height % 2 or width % 2:
        even = F.pad(planes.reshape(-1, height, width), (0, width % 2, 0, height % 2), "replicate")
        planes = even.view(*planes.shape[:-2], *even.shape[1:])
    rows = planes[..., ::2, :] + planes[..., 1::2, :]
    return (rows[..., ::2] + rows[..., 1::2]).mul_(0.25)


def _beyond(sheets: list[Sheet], widest_px: float) -> list[Sheet]:
    """What is blurred by more than `widest_px`, on that side of the focus, at half the size."""

    def halved(values: Tensor, radius_px: Tensor) -> Sheet:
        halves = zeros((len(values) + 1, *((n + 1) // 2 for n in radius_px.shape)), values.device)

        def halve(top: int, bottom: int) -> None:
            strip, radii = values[:, top:bottom], radius_px[top:bottom]
            share = share_beyond(radii, widest_px)
            if (covered := share * strip[-1]).amax() > 0:
                half = halves[:, top // 2 : bottom // 2]
                half[:-1] = _halved(strip * share)
                mean_px = _halved(covered.mul_(radii)).div_(half[-2].clamp(min=1e-6))
                # Halving and doubling spread light as far as a disc of one small pixel does.
                half[-1] = mean_px.square_().sub_(4).clamp_(min=0).sqrt_()
                half[-1] *= math.copysign(0.5, widest_px)

        _by_strips(halve, values)
        return halves[:-1], halves[-1]

    return [
        half
        for values, radius_px in sheets
        if (radius_px.amax() if widest_px > 0 else radius_px.amin()) / widest_px > 0.8
        and (half := halved(values, radius_px))[0][-1].amax() > 2.5e-5
    ]


def _blur_tiles(
    stack: Tensor, front_px: float, sheets: list[Sheet], blades: int | None, widest_px: float
) -> None:
    """Behind what `stack` holds, whose last slice had a radius of `front_px`.

    Tile by tile, as each has only a few slices in it and then fits in the cache.
    """
    reach_px = min(widest_px, max(max(r.amax().item(), -r.amin().item()) for _, r in sheets))
    halo = math.ceil(1.3 * reach_px if blades else reach_px) + 1
    largest_px = _CPU_TILE_PX if stack.is_cpu else _ACCELERATOR_TILE_PX
    shape = [_tile_side(side, halo, largest_px) for side in stack.shape[1:]]
    height, width = (side - 2 * halo for side in shape)

    def blur_tile(place: tuple[int, int]) -> None:
        top, left = place
        target = stack[:, top : top + height, left : left + width]
        nearer = [(front_px, 1 - target[-1])]
        for radius_px, values in slices(sheets, (top - halo, left - halo), shape, widest_px):
            values = convolved(values, radius_px, blades)
            values = values[:, halo : halo + target.shape[1], halo : halo + target.shape[2]]
            # Slices close in depth abut; one that is well in front is a veil, dimming all alike.
            apart_px = radius_px + max(1.5, 0.2 * abs(radius_px))
            clear = next((room for other_px, room in reversed(nearer) if other_px > apart_px), 1)
            taken = (nearer[-1][1] / values[-1].clamp(min=1e-6)).clamp_(min=0)
            target.addcmul_(values, taken.clamp_(max=clear))
            nearer.append((radius_px, 1 - target[-1]))

    places = product(range(0, stack.shape[1], height), range(0, stack.shape[2], width))
    list(in_parallel(blur_tile, places, stack.device))


def _tile_side(side: int, halo: int, largest_px: int) -> int:
    """The least that covers `side` in as few tiles as the largest would."""
    tiles = math.ceil(side / (largest_px - 2 * halo))
    # Wide blurs go through the FFT, which is fastest on round lengths.
    unit = 32 if halo > _WIDEST_PX + 1 else 8
    return unit * math.ceil((side / tiles + 2 * halo) / unit)
