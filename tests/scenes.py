"""Pictures whose answers are known, made without the package's own code."""

import os
from pathlib import Path

import numpy as np
import pytest
from scipy import ndimage

import camerawork as cw

SHARED = Path(os.environ.get("CAMERAWORK_DATA", Path(__file__).parents[2] / "shared"))


def shared(name):
    if not (SHARED / name).exists():
        pytest.skip(f"{name} is not in the folder of test data")
    return SHARED / name


def texture(height=120, width=160, seed=0, grain=1.5):
    """8-bit sRGB with detail everywhere and nothing clipped."""
    noise = np.random.default_rng(seed).standard_normal((height, width, 4))
    smooth = ndimage.gaussian_filter(noise, (grain, grain, 0))
    smooth /= smooth.std()
    return (120 + 28 * smooth[..., :1] + 8 * smooth[..., 1:]).clip(20, 230).astype(np.uint8)


def card_over_wall(card_m=1.0, wall_m=8.0):
    """A reddish card, rows 40 to 80 and columns 60 to 100, before a bluish wall."""
    image, depth = (texture() * [0.2, 0.5, 1]).astype(np.uint8), np.full((120, 160), wall_m, float)
    image[40:80, 60:100] = (texture(40, 40, seed=1) * [1, 0.3, 0.1]).astype(np.uint8)
    depth[40:80, 60:100] = card_m
    return image, depth


def decoded(codes):
    values = np.asarray(codes) / 255
    return np.where(values < 0.04045, values / 12.92, ((values + 0.055) / 1.055) ** 2.4)


def psnr(first, second):
    return 10 * np.log10(255**2 / np.mean((np.asarray(first, float) - np.asarray(second)) ** 2))


def light(source, shot, depth=None, **options):
    """One rendered frame as linear floats."""
    options |= {"frames": 1, "linear": True, "depth_kind": None if depth is None else "metres"}
    return next(iter(cw.render_stream(source, shot, depth, **options))).picture.values


def centroid(weights):
    """As x and y, with pixel centres at halves."""
    return np.array(ndimage.center_of_mass(weights))[::-1] + 0.5
