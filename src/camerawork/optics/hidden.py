"""What lies behind the surfaces of a photo: the background, carried on past each depth edge."""

import threading
from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from camerawork.optics.inpainting import Inpainter
from camerawork.optics.planes import (
    Plane,
    at_most,
    local_max,
    local_min,
    paste,
    resized,
    size_of_plane,
)
from camerawork.optics.spread import continued
from camerawork.parallel import at_once, in_parallel

_WORKING_SIDE_PX = 768
_MOST_CUTS = 8
_SHEETS = 2
_CANDIDATES = 5000
"""Patches to choose among. Only a strip of each fill is ever seen."""


@dataclass(frozen=True)
class Hidden:
    present: Plane
    colour: Plane
    disparity: Plane


def hidden_sheets(
    image: Plane,
    disparity: Plane,
    mixed: Plane,
    step: float,
    reach_px_per_disparity: float,
    textured: bool,
) -> Iterator[Hidden]:
    """The surface just behind the visible one, then the one behind that.

    They extend as far as a move or a blur can uncover. `mixed` pixels are never used as
    background. Under a blur a smooth continuation is the best guess; a move needs texture.
    """
    size = size_of_plane(image)
    # A smooth fill has no detail to lose at half the size.
    wanted_px = max(size) if textured else max(max(size) // 2, 256)
    small_size = at_most(size, min(wanted_px, _WORKING_SIDE_PX))
    small, small_image = resized(disparity, small_size, blend=False), resized(image, small_size)
    pure = resized(mixed * np.uint8(255), small_size) < 13
    near, far = local_max(small, 1), local_min(small, 1)[..., None]
    edges = near - small > step
    scale = small_size[0] / size[0]

    cuts, distances, disparities = [], [], []
    for cut in _cuts(small[edges], near[edges]):
        seeds = edges & (small < cut) & (near >= cut)
        distance = cv2.distanceTransform((~seeds).view(np.uint8), cv2.DIST_L2, 5)
        behind = continued(far, seeds)[..., 0]
        reached = distance < scale * reach_px_per_disparity * (small - behind) + 4
        cuts.append(cut)
        # The cuts come in order of importance, and a near tie goes to the earlier.
        distances.append(np.where(reached & (near >= cut), distance + 2 * len(cuts), np.inf))
        disparities.append(behind)
    if not cuts:
        return

    before, choices, behinds = near, [], []
    for _ in range(_SHEETS):
        choice, least = np.full(small.shape, -1, np.int8), np.full_like(small, np.inf)
        chosen, deep_enough = disparities[0].copy(), before - step
        for index, (distance, behind) in enumerate(zip(distances, disparities, strict=True)):
            better = (behind < deep_enough) & (distance < least)
            choice[better] = index
            paste(least, distance, better)
            paste(chosen, behind, better)
        if (choice < 0).all():
            break
        choices.append(choice)
        behinds.append(chosen)
        before = np.where(choice >= 0, chosen, -np.inf)

    colours = [np.zeros((image if textured else small_image).shape, np.float32) for _ in choices]

    def fill_behind(index: int) -> None:
        holes, background = [choice == index for choice in choices], small < cuts[index]
        if not any(hole.any() for hole in holes):
            return
        background = background & pure if (background & pure).any() else background
        if textured:
            holes = [resized(hole, size) for hole in holes]
            known = (disparity < cuts[index]) & resized(background, size)
            filled = Inpainter(np.any(holes, 0), known, _CANDIDATES).fill(image)
        else:
            filled = continued(small_image, background)
        for colour, hole in zip(colours, holes, strict=True):
            with one_writer:
                paste(colour, filled, hole)

    one_writer = threading.Lock()
    list(
        in_parallel(
            fill_behind, range(len(cuts)), most_at_once=at_once(size if textured else small_size)
        )
    )

    for choice, colour, behind in zip(choices, colours, behinds, strict=True):
        if not textured and small_size != size:
            colour = resized(continued(colour, choice >= 0), size)
        yield Hidden(resized(choice >= 0, size), colour, resized(behind, size, blend=False))


def _cuts(far: Plane, near: Plane) -> list[float]:
    """A few disparities, such that nearly every edge has one between its two sides."""
    if not far.size:
        return []
    stride = max(len(far) // 4000, 1)
    far, near = far[::stride], near[::stride]
    levels = np.linspace(far.min(), near.max(), 98, dtype=np.float32)[1:-1]
    # An edge is best cut midway: both of its surfaces then stay whole.
    place = (levels[:, None] - far) / (near - far)
    worth = np.where(
        (place > 0) & (place < 1), (near - far) * (0.5 + np.minimum(place, 1 - place)), 0
    )
    cuts: list[float] = []
    enough = 0.002 * worth.max(0).sum()
    while len(cuts) < _MOST_CUTS and (gains := worth.sum(1)).max() > enough:
        cuts.append(float(levels[gains.argmax()]))
        worth[:, worth[gains.argmax()] > 0] = 0
    return cuts
