"""A picture as it was stored, with what is known about it."""

from dataclasses import dataclass

import numpy as np
from PIL import Image

from camerawork.camera.camera import Size
from camerawork.media.colour_space import SRGB, ColourSpace, Pixels


@dataclass(frozen=True)
class Capture:
    """What the camera recorded of its own settings."""

    focal_length_mm: float | None = None
    """The 35 mm equivalent."""
    shutter_s: float | None = None
    iso: float | None = None
    orientation: int = 1


@dataclass(frozen=True, eq=False)
class Picture:
    values: Pixels
    """(H, W, 3), upright: uint8 or uint16 codes of `space`, or float32 linear light."""
    alpha: Pixels | None = None
    """(H, W) float32. `values` are not multiplied by it."""
    space: ColourSpace = SRGB
    bits: int = 8
    """The precision worth keeping when it is saved."""
    scene_linear: bool = False
    """True if no camera's tone curve has been applied: raw files, EXR and renders."""
    capture: Capture = Capture()
    depth_m: Pixels | None = None

    @property
    def size(self) -> Size:
        return self.values.shape[1], self.values.shape[0]

    def linear(self) -> Pixels:
        return self.values if self.values.dtype.kind == "f" else self.space.decode(self.values)

    def codes(self, bits: int = 8, keep_space: bool = False, keep_alpha: bool = False) -> Pixels:
        """Integers, in sRGB unless the space is kept, and over white unless alpha is kept."""
        space = self.space if keep_space else SRGB
        flatten = self.alpha is not None and not keep_alpha
        if space is self.space and not flatten and self.values.dtype == f"uint{bits}":
            codes = self.values
        else:
            linear = self.linear() if keep_space else self.space.to_srgb(self.linear())
            if flatten and self.alpha is not None:
                linear = 1 + (linear - 1) * self.alpha[..., None]
            codes = space.encode(linear, bits)
        if self.alpha is None or flatten:
            return codes
        return np.dstack([codes, (self.alpha * (2**bits - 1)).round().astype(codes.dtype)])

    def image(self) -> Image.Image:
        """As 8-bit sRGB."""
        return Image.fromarray(self.codes(keep_alpha=True))


def upright(values: Pixels, orientation: int) -> Pixels:
    """Apply an EXIF orientation."""
    if orientation in (5, 6, 7, 8):
        values = values.swapaxes(0, 1)
    axes = {2: (1,), 3: (0, 1), 4: (0,), 6: (1,), 7: (0, 1), 8: (0,)}.get(orientation, ())
    return np.ascontiguousarray(np.flip(values, axes))
