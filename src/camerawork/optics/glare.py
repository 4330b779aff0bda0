"""Light above white, kept apart while a photo is split into layers.

A sliver of a lamp outshines the rest of its pixel. So it must go whole to the lamp's own
depth, and must not tint the guesses about its neighbours.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from camerawork.optics.planes import (
    Plane,
    brightest_channel,
    exceeds,
    local_max,
    size_of_plane,
    taps,
)

_FEWEST_WHOLE_LIGHTS = 4
_MOST_COMPLETED_LIGHTS = 500


@dataclass(frozen=True)
class Glare:
    rows: Plane
    columns: Plane
    excess: Plane
    """(N, channels)"""
    disparity: Plane


def visible_glare(image: Plane, disparity: Plane, edge_px: int) -> Glare:
    """Each over-white pixel's excess, at the disparity of the brightest pixel beside it."""
    pixels, colours = np.flatnonzero(exceeds(image, 1)), image.reshape(disparity.size, -1)
    around = taps(pixels, size_of_plane(image), edge_px, reach=1)
    peaks = brightest_channel(colours.take(around, 0))
    excess = colours[pixels] * (1 - 1 / peaks[4, :, None])
    excess[:, 3:] = 0
    peaks[4] *= 1.1
    brightest = np.take_along_axis(around, peaks.argmax(0)[None], 0)[0]
    rows, columns = np.divmod(pixels, image.shape[1])
    return Glare(rows, columns, excess.astype(np.float32), disparity.take(brightest))


def hidden_glare(glare: Glare, disparity: Plane, step: float) -> list[Glare]:
    """The rest of each small light that something cuts off, taken to be as strong as most are."""
    lit = np.zeros(disparity.shape, np.uint8)
    lit[glare.rows, glare.columns] = 1
    count, labels, stats, _ = cv2.connectedComponentsWithStats(lit)
    owners, strength = labels[glare.rows, glare.columns], glare.excess.max(1)
    totals = np.bincount(owners, strength, count)
    levels = np.bincount(owners, strength * glare.disparity, count) / (totals + 1e-9)
    covered = local_max(disparity, 1)[glare.rows, glare.columns] > levels[owners] + 4 * step
    is_cut = np.bincount(owners, covered, count) > 0
    whole = ~is_cut & (totals > 0)
    if whole.sum() < _FEWEST_WHOLE_LIGHTS:
        return []
    usual, radius_px = (
        np.median(totals[whole]),
        np.sqrt(np.median(stats[whole, cv2.CC_STAT_AREA]) / np.pi),
    )
    reach, rest = int(2 * radius_px) + 1, []
    for light in np.flatnonzero(is_cut & (totals < usual))[:_MOST_COMPLETED_LIGHTS]:
        own = owners == light
        row, column = (
            np.average(axis[own], weights=strength[own]) for axis in (glare.rows, glare.columns)
        )
        top, left = max(int(row) - reach, 0), max(int(column) - reach, 0)
        window = disparity[top : int(row) + reach + 1, left : int(column) + reach + 1]
        rows, columns = np.nonzero(window > levels[light] + 4 * step)
        rows, columns = rows + top, columns + left
        near = (np.hypot(rows - row, columns - column) < 1.7 * radius_px) & (
            lit[rows, columns] == 0
        )
        if near.any():
            each = glare.excess[own].sum(0) * (usual / totals[light] - 1) / near.sum()
            rest.append(
                Glare(
                    rows[near],
                    columns[near],
                    np.tile(each, (near.sum(), 1)),
                    np.full(near.sum(), levels[light]),
                )
            )
    return rest
