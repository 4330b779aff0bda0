"""How a file's numbers relate to linear light."""

import functools
from dataclasses import dataclass
from typing import Any

import cv2
import imagecodecs
import numpy as np
from numpy.typing import NDArray

from camerawork.camera.camera import Array
from camerawork.errors import UserError

Pixels = NDArray[Any]

D65 = (0.3127, 0.3290)
PRIMARIES = {
    "sRGB": (0.64, 0.33, 0.30, 0.60, 0.15, 0.06),
    "Display P3": (0.68, 0.32, 0.265, 0.69, 0.15, 0.06),
    "BT.2020": (0.708, 0.292, 0.17, 0.797, 0.131, 0.046),
}
_CODES = np.linspace(0, 1, 2**16)
_SRGB_CURVE = np.where(_CODES < 0.04045, _CODES / 12.92, ((_CODES + 0.055) / 1.055) ** 2.4)
_RELATIVE_COLORIMETRIC = 1


@dataclass(frozen=True, eq=False)
class ColourSpace:
    """An RGB space.

    Optics work in a picture's own primaries, so no colour is clipped on the way.
    """

    curve: Array
    """The linear value of each 16-bit code."""
    srgb_from_rgb: Array
    icc: bytes

    def decode(self, codes: Pixels) -> Pixels:
        """uint8 or uint16 to linear float32."""
        if codes.dtype == np.uint8:
            return cv2.LUT(codes, self.curve[::257].astype(np.float32))
        return self.curve.astype(np.float32)[codes]

    def encode(self, linear: Pixels, bits: int) -> Pixels:
        codes = np.empty(linear.shape, f"uint{bits}")
        # Codes lie closest together near black. Unless they are coarse there, the root parts them.
        power = 1 if self.curve[2 ** (16 - bits)] > 2**-12 else 2
        table = self._code_table(bits, power)
        # In strips that stay in the cache.
        for top in range(0, len(linear), 32):
            strip = linear[top : top + 32]
            rows = np.clip(strip, 0, 1, order="C").reshape(len(strip), -1)
            if power == 2:
                np.sqrt(rows, out=rows)
            if bits == 8:
                index = cv2.addWeighted(rows, len(table) - 1, rows, 0, 0, dtype=cv2.CV_16U)
                found = cv2.LUT(index, table)
            else:
                found = table.take((rows * (len(table) - 1) + 0.5).astype(np.intp))
            codes[top : top + 32] = found.reshape(strip.shape)
        return codes

    @functools.cache  # noqa: B019 - a process meets few spaces
    def _code_table(self, bits: int, power: int) -> Pixels:
        linear = np.linspace(0, 1, 2**16 if bits == 8 else 2**21) ** power
        codes = np.interp(linear, self.curve, _CODES) * (2**bits - 1)
        return codes.round().astype(f"uint{bits}")

    def to_srgb(self, linear: Pixels) -> Pixels:
        return linear if self is SRGB else cv2.transform(linear, self.srgb_from_rgb)


def _undated(icc: bytes) -> bytes:
    """A new profile's header has the time in it, and equal pictures should be equal files."""
    return icc[:24] + np.array([2000, 1, 1, 0, 0, 0], ">u2").tobytes() + icc[36:]


def _profile(primaries: tuple[float, ...], white: tuple[float, ...] = D65, **curve: Any) -> bytes:
    return _undated(imagecodecs.cms_profile("rgb", whitepoint=white, primaries=primaries, **curve))


SRGB = ColourSpace(_SRGB_CURVE, np.eye(3), _undated(imagecodecs.cms_profile("srgb")))
_LINEAR_SRGB_ICC = _profile(PRIMARIES["sRGB"], gamma=1)


def to_linear_srgb(values: Pixels, icc: bytes, mode: str = "rgb") -> Pixels:
    """Through any ICC profile, to (H, W, 3) float32."""
    return imagecodecs.cms_transform(
        values,
        icc,
        _LINEAR_SRGB_ICC,
        colorspace=mode,
        outcolorspace="rgb",
        outdtype=np.float32,
        intent=_RELATIVE_COLORIMETRIC,
    )


def space_of_profile(icc: bytes) -> ColourSpace | None:
    """The space of an RGB profile that is one curve and a matrix, as nearly all are; else None."""
    ramp = np.linspace(0, 1, 4096, dtype=np.float32)
    probes = np.array([[1, 0, 0], [0, 1, 0], [0, 0, 1], [0.8, 0.5, 0.2]], np.float32)
    linear = to_linear_srgb(np.concatenate([probes, ramp[:, None].repeat(3, 1)])[None], icc)[0]
    matrix, curve = (
        linear[:3].T.astype(float),
        np.interp(_CODES, ramp, linear[4:, 1] / linear[-1, 1]),
    )
    if np.abs(matrix @ np.interp(probes[3], _CODES, curve) - linear[3]).max() > 2e-3:
        return None
    if np.abs(matrix - np.eye(3)).max() < 2e-3 and np.abs(curve - _SRGB_CURVE).max() < 1e-3:
        return SRGB
    return ColourSpace(np.maximum.accumulate(curve), matrix, icc)


@functools.cache
def space_of(
    primaries: tuple[float, ...], gamma: float | None = None, white: tuple[float, ...] = D65
) -> ColourSpace:
    """The space with these primaries and a power curve or, by default, sRGB's curve."""
    table = _SRGB_CURVE[::257].astype(np.float32)
    icc = _profile(primaries, white, **({"gamma": gamma} if gamma else {"transferfunction": table}))
    return space_of_profile(icc) or SRGB


def space_of_tags(primaries: int, transfer: int) -> ColourSpace:
    """For the code points of ITU-T H.273, which video, HEIC and AVIF carry."""
    if transfer in (16, 18):
        raise UserError("it is HDR (PQ or HLG). Export it as SDR, or as EXR")
    name = {9: "BT.2020", 12: "Display P3"}.get(primaries)
    return space_of(PRIMARIES[name]) if name else SRGB
