"""Unmixing the pixels on a depth edge, whose colour is part near surface and part far."""

from dataclasses import dataclass
from itertools import combinations_with_replacement

import cv2
import numpy as np

from camerawork.optics.planes import Plane, chunks, local_max, local_min, size_of_plane, taps
from camerawork.parallel import by_strips, in_parallel

_OUTLINE_DOUBT = 0.2
"""Scales the variance of the alpha that the depth map alone suggests."""


@dataclass(frozen=True)
class Matte:
    """Apart from `zone`, each array has one row for each of its true pixels."""

    zone: Plane
    alpha: Plane
    near_colour: Plane
    far_colour: Plane
    near_disparity: Plane
    far_disparity: Plane


def edge_matte(image: Plane, disparity: Plane, step: float, width_px: int) -> Matte:
    """Over one another, the two colours give back the photo's pixel."""

    def edges(rows: slice, own: slice) -> tuple[Plane, ...]:
        part = disparity[rows]
        near, far = local_max(part, 1), local_min(part, 1)
        zone = local_max((near - part > step) | (part - far > step), width_px - 1)[own]
        smooth = cv2.GaussianBlur(part, (0, 0), 0.85 * width_px)
        found = local_max(near, width_px - 1), local_min(far, width_px - 1), smooth
        return zone, *(plane[own][zone] for plane in found)

    zone, near, far, smooth = by_strips(edges, disparity.shape, 4 * width_px + 1)
    gap = near - far + 1e-9
    # Smoothing the depth map's staircase, then steepening it, puts the outline between pixels.
    smooth = (smooth - far) / gap
    prior = np.clip(0.5 + 1.6 * (smooth - 0.5), 0, 1)
    prior = np.where(disparity[zone] - far > gap / 2, prior.clip(0.55), prior.clip(0, 0.45))

    # Pixels on the outline count for much only where there are no others, as on a wire.
    purity = np.full(zone.shape, 255, np.uint8)
    purity[zone] = 26 + 229 * (1 - np.minimum(smooth, 1 - smooth) / 0.3).clip(0, 1) ** 2
    colours, pixels = image.reshape(-1, image.shape[2]), np.flatnonzero(zone)
    closeness = (1 / (1 + np.hypot(*np.mgrid[-2:3, -2:3]).reshape(-1, 1) ** 4)).astype(np.float32)

    def unmixed(some: slice) -> tuple[Plane, Plane, Plane]:
        def neighbours(stride_px: int) -> tuple[Plane, Plane, Plane]:
            """Their indices, colours and sides: from -1 on the far surface to 1 on the near."""
            around = taps(pixels[some], size_of_plane(zone), stride_px)
            side = (disparity.take(around) - far[some]) * (2 / gap[some]) - 1
            return around, np.moveaxis(colours.take(around, 0), -1, 0).copy(), side

        around, close, side = neighbours(width_px)
        weights = closeness * (1 - np.abs(np.stack([side - 1, side + 1]))).clip(0)
        wide, ground, side = neighbours(2 * width_px)
        roughness = _roughness(ground, (side < 0) & ~zone.take(wide), _mean(close, weights[0]))
        weights *= purity.take(around) * np.float32(1 / 255)
        # On plain ground, a pixel that the subject has tinted would leave a ring behind it.
        weights[1] *= 1 - zone.take(around) * (0.998 - roughness**2)
        return _unmix(close, weights, prior[some])

    parts = list(in_parallel(unmixed, chunks(len(pixels))))
    alpha, near_colour, far_colour = (np.hstack(part).T for part in zip(*parts, strict=True))
    return Matte(zone, alpha[:, None], near_colour, far_colour, near, far)


def _mean(colours: Plane, weights: Plane) -> Plane:
    return np.einsum("cnp,np->cp", colours, weights) / weights.sum(0).clip(1e-9)


def _roughness(colours: Plane, is_ground: Plane, subject: Plane) -> Plane:
    """From 0 to 1: how much the ground varies, beside its contrast with the subject."""
    weights = is_ground + np.float32(1e-6)
    mean = _mean(colours, weights)
    variance = _mean(np.square(colours - mean[:, None]), weights).sum(0)
    return variance / (variance + 0.03 * np.square(subject - mean).sum(0) + 1e-9)


def _unmix(colours: Plane, weights: Plane, prior: Plane) -> tuple[Plane, Plane, Plane]:
    """The likeliest alpha and colours, with each side's colour a Gaussian fitted to its neighbours.

    `colours` is (channels, neighbours, pixels), with the pixel itself the middle neighbour, and
    `weights` is (2, neighbours, pixels): near, then far. With pixels last, loops run along rows.
    """
    mixed, channels = colours[:, colours.shape[1] // 2], range(len(colours))
    weighted = (weights / (weights.sum(1, keepdims=True) + 1e-12))[:, None] * colours
    means = weighted.sum(2)
    spreads = np.empty((2, len(colours), *mixed.shape), np.float32)
    for a, b in combinations_with_replacement(channels, 2):
        spreads[:, a, b] = spreads[:, b, a] = np.einsum("snp,np->sp", weighted[:, a], colours[b])
    # Where both sides are plain, a stray colour is more likely the near one's shaded rim.
    floor = (1e-4 + 1e-3 * np.einsum("sccp->sp", spreads)) * np.array([[1], [0.1]], np.float32)
    spreads[:, channels, channels] += floor[:, None]
    spreads -= means[:, :, None] * means[:, None]
    contrast = means[0] - means[1]

    def weighed(alpha: Plane, vectors: Plane) -> Plane:
        return _solved(alpha**2 * spreads[0] + (1 - alpha) ** 2 * spreads[1], vectors)

    direction, doubt = weighed(prior, contrast), _OUTLINE_DOUBT * (prior * (1 - prior) + 0.02)
    surprise = (direction * (mixed - means[1] - prior * contrast)).sum(0)
    change = doubt * surprise / (1 + doubt * (direction * contrast).sum(0))
    alpha = (prior + change.clip(-0.5, 0.5)).clip(0, 1)
    # What is still unexplained goes to the side that fills the pixel, or varies more.
    blame = (spreads * weighed(alpha, mixed - means[1] - alpha * contrast)).sum(2)
    return alpha, means[0] + alpha * blame[0], means[1] + (1 - alpha) * blame[1]


def _solved(matrices: Plane, vectors: Plane) -> Plane:
    """Positive definite (n, n, pixels) into (n, pixels). LAPACK would take a call for each."""
    rows = np.concatenate([matrices, vectors[:, None]], 1)
    for index in range(len(rows)):
        pivot = rows[index] / rows[index, index]
        rows -= rows[:, index, None] * pivot
        rows[index] = pivot
    return rows[:, -1]
