"""The colour of light, and white balance."""

import math

import numpy as np

from camerawork.camera.camera import Array

XYZ_FROM_SRGB = np.array(
    [
        [0.4123908, 0.3575843, 0.1804808],
        [0.2126390, 0.7151687, 0.0721923],
        [0.0193308, 0.1191948, 0.9505322],
    ]
)
_BRADFORD = np.array(
    [[0.8951, 0.2664, -0.1614], [-0.7502, 1.7135, 0.0367], [0.0389, -0.0685, 1.0296]]
)


def planckian_xy(kelvin: float) -> tuple[float, float]:
    """CIE 1931 chromaticity of a black body, by Krystek's (1985) fit for 1000 to 15000 K."""
    t = kelvin
    u = (0.860117757 + 1.54118254e-4 * t + 1.28641212e-7 * t**2) / (
        1 + 8.42420235e-4 * t + 7.08145163e-7 * t**2
    )
    v = (0.317398726 + 4.22806245e-5 * t + 4.20481691e-8 * t**2) / (
        1 - 2.89741816e-5 * t + 1.61456053e-7 * t**2
    )
    return 3 * u / (2 * u - 8 * v + 4), 2 * v / (2 * u - 8 * v + 4)


def relighting(kelvin: float | None, white_balance_k: float | None) -> Array:
    """The matrix, on linear sRGB, for light of one temperature seen with the dial at another.

    The source is taken to be neutral. Its white becomes the light's colour, at equal luminance,
    by Bradford adaptation; the dial undoes just that, so equal values cancel.
    """
    cones_from_rgb = _BRADFORD @ XYZ_FROM_SRGB

    def cones(temperature: float | None) -> Array:
        if temperature is None:
            return cones_from_rgb.sum(1)
        x, y = planckian_xy(temperature)
        # Below about 1500 K the blue cone's response nears zero, and can't be divided by.
        return np.maximum(_BRADFORD @ [x / y, 1, (1 - x - y) / y], 0.02)

    matrix = (
        np.linalg.inv(cones_from_rgb)
        @ np.diag(cones(kelvin) / cones(white_balance_k))
        @ cones_from_rgb
    )
    return matrix / (XYZ_FROM_SRGB[1] @ matrix).sum()


def paper_rgb(kelvin: float) -> Array:
    """Generative Photography's equations 5 to 7, unclipped, from 0 to about 255.

    Its released weights were trained on these, jumps at 6600 K and 8800 K included.
    """
    t = kelvin / 100
    warm = np.array(
        [
            255,
            99.4708025861 * math.log(t) - 161.1195681661,
            138.5177312231 * math.log(t - 10) - 305.0447927307 if t > 19 else 0,
        ]
    )
    if t <= 66:
        return warm
    cool = np.array(
        [
            329.698727446 * (t - 60) ** -0.19332047592,
            288.1221695283 * (t - 60) ** -0.1155148492,
            255,
        ]
    )
    return cool if t > 88 else (warm + cool) / 2
