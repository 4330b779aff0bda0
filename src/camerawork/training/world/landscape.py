"""Layered landscapes: a sky and six ridges, each a flat sheet at its own depth."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from camerawork.camera.camera import Array
from camerawork.training.world.paint import Sheet

SIDE_UNITS = 3.2
SKY_DEPTH_M = 500.0
RIDGE_DEPTHS_M = (80.0, 30.0, 16.0, 9.0, 6.0, 4.5)
RIDGE_DROPS = (0.0, 0.15, 0.33, 0.58, 0.88, 1.22)

Rgb = tuple[float, float, float]
Tint = Callable[[Rgb], Array]


@dataclass(frozen=True)
class Sky:
    zenith: Rgb
    horizon: Rgb
    cloud: Rgb
    cloud_shadow: Rgb
    light: Rgb


@dataclass(frozen=True)
class Terrain:
    lit: Rgb
    shadow: Rgb
    peak: Rgb
    prop: Callable[[Sheet, float, float, float, Tint], None]
    jagged_ridges: int


def _pine(sheet: Sheet, x: float, y: float, size: float, tint: Tint) -> None:
    for shape, rgb in (
        ([(-0.4, 0), (0, -1.3), (0.4, 0)], (38, 92, 84)),
        ([(0, 0), (0, -1.3), (0.4, 0)], (20, 58, 64)),
    ):
        sheet.polygon(np.array(shape) * size + (x, y), tint(rgb))


def _tree(sheet: Sheet, x: float, y: float, size: float, tint: Tint) -> None:
    sheet.oval(x, y - 0.4 * size, 0.5 * size, 0.46 * size, tint((24, 78, 52)))
    sheet.oval(x - 0.1 * size, y - 0.5 * size, 0.34 * size, 0.3 * size, tint((48, 116, 58)))


def _cactus(sheet: Sheet, x: float, y: float, size: float, tint: Tint) -> None:
    sheet.oval(x + 0.2 * size, y, 0.5 * size, 0.12 * size, tint((160, 104, 66)))
    for across, up, height in ((0, 0.55, 0.6), (-0.28, 0.6, 0.27), (0.28, 0.7, 0.27)):
        sheet.oval(x + across * size, y - up * size, 0.16 * size, height * size, tint((52, 98, 62)))


def _boulder(sheet: Sheet, x: float, y: float, size: float, tint: Tint) -> None:
    for shape, rgb in (
        ([(-0.6, 0), (-0.3, -0.65), (0.2, -0.8), (0.6, 0)], (58, 54, 66)),
        ([(-0.6, 0), (-0.3, -0.65), (0.2, -0.8), (-0.05, 0)], (188, 178, 170)),
    ):
        sheet.polygon(np.array(shape) * size + (x, y), tint(rgb))


SKIES = {
    "noon": Sky((66, 140, 220), (186, 224, 246), (255, 255, 255), (200, 216, 238), (1, 1, 1)),
    "sunset": Sky(
        (92, 78, 142), (255, 178, 116), (255, 208, 172), (170, 104, 128), (1, 0.82, 0.76)
    ),
    "night": Sky((10, 16, 48), (44, 66, 116), (112, 128, 172), (58, 72, 116), (0.5, 0.58, 0.76)),
    "storm": Sky((78, 88, 102), (166, 176, 180), (196, 202, 208), (58, 64, 78), (0.74, 0.77, 0.8)),
}
TERRAINS = {
    "snow": Terrain((246, 249, 255), (168, 194, 228), (226, 236, 252), _pine, 1),
    "meadow": Terrain((150, 200, 88), (80, 150, 76), (84, 140, 128), _tree, 0),
    "desert": Terrain((240, 202, 138), (200, 140, 84), (196, 128, 96), _cactus, 0),
    "rock": Terrain((146, 134, 128), (88, 82, 94), (150, 144, 152), _boulder, 6),
}


def draw_landscape(terrain: str, sky: str, rng: Generator) -> list[Sheet]:
    """The sheets of one landscape, far to near."""
    horizon = rng.uniform(-0.02, 0.14)
    sheets = [_draw_sky(sky, horizon, rng)]
    for index in range(len(RIDGE_DEPTHS_M)):
        sheets.append(_draw_ridge(TERRAINS[terrain], SKIES[sky], index, horizon, rng))
    return sheets


def _spread(rng: Generator, gap: float) -> Iterator[float]:
    """Places across the sheet, irregular but never bunched, so that every view has landmarks."""
    x = -SIDE_UNITS / 2 - rng.uniform(0, gap)
    while x < SIDE_UNITS / 2 + 2 * gap:
        yield x
        x += gap * rng.uniform(0.5, 1.5)


def _draw_sky(name: str, horizon: float, rng: Generator) -> Sheet:
    sky, sheet = SKIES[name], Sheet(SIDE_UNITS, SKY_DEPTH_M)
    height = np.clip((horizon - 0.05 - sheet.axis) / 0.65, 0, 1)[:, None] ** 0.8
    sheet.rgba[..., :3] = (height * sky.zenith + (1 - height) * sky.horizon)[:, None]
    sheet.rgba[..., 3] = 255
    if name == "night":
        for x, y in rng.uniform((-1.6, -1.6), (1.6, horizon), (36, 2)):
            sheet.oval(x, y, 0.015, 0.015, (236, 238, 255))
    for y in np.arange(horizon - 0.27, -SIDE_UNITS / 2, -0.23):
        for x in _spread(rng, 0.64):
            size, base = rng.uniform(0.058, 0.095), y + rng.uniform(-0.06, 0.06)
            puffs = [(-1.1, 0.55), (rng.uniform(-0.3, 0.3), rng.uniform(0.75, 1)), (1.1, 0.5)]
            sheet.oval(x, base, 1.9 * size, 0.42 * size, sky.cloud_shadow)
            for across, radius in puffs:
                r = radius * size
                sheet.oval(x + across * size, base - 0.7 * r, 1.15 * r, 0.8 * r, sky.cloud)
    sheet.mottle(rng, (8, 14), 0.02)
    return sheet


def _draw_ridge(terrain: Terrain, sky: Sky, index: int, horizon: float, rng: Generator) -> Sheet:
    sheet = Sheet(SIDE_UNITS, RIDGE_DEPTHS_M[index])
    base, haze = horizon + RIDGE_DROPS[index], (0.35, 0.16, 0.06, 0, 0, 0)[index]

    def tint(rgb: Rgb) -> Array:
        return (1 - haze) * np.multiply(rgb, sky.light) + haze * np.array(sky.horizon)

    jagged = index < terrain.jagged_ridges
    lit = tint(terrain.peak if index == 0 else terrain.lit)
    shadow = 0.74 * lit if index == 0 else tint(terrain.shadow)
    sheet.polygon([(-2, base), (2, base), (2, 2), (-2, 2)], (lit + shadow) / 2)
    across = np.linspace(-1, 1, 21)
    profile = 1 - np.abs(across) if jagged else (1 + np.cos(np.pi * across)) / 2
    for x in rng.permutation(list(_spread(rng, 0.3 if index == 0 else 0.46))):
        rise = rng.uniform(0.08, 0.17) * (1.35 if jagged else 1) * (1.15 if index == 0 else 0.9)
        half_width = rng.uniform(0.24, 0.38) * (0.8 if jagged else 1 if index == 0 else 1.3)
        crest = np.stack([x + half_width * across, base - rise * profile], 1)
        foot = (x + rng.uniform(-0.3, 0.4) * half_width, base + 0.2)
        sheet.polygon([*crest, foot], lit)
        sheet.polygon([*crest[10:], foot, (x + 0.15 * half_width, base - 0.3 * rise)], shadow)
        if jagged and index < 2:
            cap = [*crest[7:14], (x, base - 0.58 * rise)]
            sheet.polygon(cap, tint((250, 250, 255)))
    sheet.mottle(rng, (22, 40), 0.035)
    if index > 0:
        for x in _spread(rng, 0.42):
            size = (0.085 + 0.022 * min(index, 4)) * rng.uniform(0.85, 1.2)
            terrain.prop(sheet, x, base + rng.uniform(-0.03, 0.05 + 0.025 * index), size, tint)
    return sheet
