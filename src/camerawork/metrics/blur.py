"""How wide a disc turns a sharp frame into a blurred one, with no depth."""

import cv2
import numpy as np

from camerawork.optics.aperture import aperture
from camerawork.optics.planes import Plane, resized

_RADII_PX = np.concatenate([[0], np.geomspace(0.7, 48, 32)])
_TILES = (6, 6)


def widest_blur_px(sharp: Plane, blurred: Plane) -> float:
    """The radius in the most blurred part of the picture that has detail; NaN if none has.

    Both are aligned linear luminance, (H, W), and NaN where they show nothing.
    """
    known = np.isfinite(sharp + blurred)
    if known.mean() < 0.1:
        return np.nan
    sharp, blurred = (
        np.where(known, p / max(p[known].mean(), 1e-6), 1).astype(np.float32)
        for p in (sharp, blurred)
    )
    radii = _RADII_PX[min(sharp.shape) / 3 > _RADII_PX]

    def misfit(radius: float) -> Plane:
        trial = cv2.filter2D(sharp, -1, aperture(radius)) if radius else sharp
        gap = (np.sqrt(trial.clip(0)) - np.sqrt(blurred.clip(0))) * known
        # The spread within a tile, so that a change of brightness counts for nothing.
        return np.sqrt((resized(gap**2, _TILES) - resized(gap, _TILES) ** 2).clip(0))

    misfits = np.array([misfit(float(radius)).ravel() for radius in radii])
    # A tile counts if some radius explains it clearly better than another.
    telling = misfits.max(0) > 1.5 * misfits.min(0) + 1e-3
    if not telling.any():
        return np.nan
    return float(np.percentile(radii[misfits.argmin(0)[telling]], 85))
