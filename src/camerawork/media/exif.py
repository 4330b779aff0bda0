"""A photo's own settings, from EXIF."""

import math
from numbers import Real

from PIL import ExifTags, Image

from camerawork.camera import units
from camerawork.camera.camera import SENSOR_WIDTH_MM
from camerawork.media.picture import Capture

_Tag = ExifTags.Base
_MM_PER_RESOLUTION_UNIT = {2: 25.4, 3: 10.0, 4: 1.0}


def read_capture(exif: Image.Exif, long_side_px: int) -> Capture:
    """Cameras write 0 for what they don't know, so anything implausible counts as absent."""
    tags = dict(exif) | exif.get_ifd(ExifTags.IFD.Exif)

    def number(tag: int) -> float:
        value = tags.get(tag)
        value = value[0] if isinstance(value, tuple) and value else value
        return float(value) if isinstance(value, Real) and value else math.nan

    def plausible(value: float, quantity: units.Quantity) -> float | None:
        return value if quantity.low <= value <= quantity.high else None

    # A bare focal length says nothing of the view: 6 mm is wide or long, depending on the sensor.
    recorded_px = max(number(_Tag.ExifImageWidth), number(_Tag.ExifImageHeight))
    unit_mm = _MM_PER_RESOLUTION_UNIT.get(tags.get(_Tag.FocalPlaneResolutionUnit, 2), math.nan)
    sensor_mm = (
        (recorded_px if recorded_px > 0 else long_side_px)
        * unit_mm
        / number(_Tag.FocalPlaneXResolution)
    )
    scaled_mm = (
        number(_Tag.FocalLength) * SENSOR_WIDTH_MM / sensor_mm if 3 < sensor_mm < 60 else math.nan
    )
    return Capture(
        plausible(number(_Tag.FocalLengthIn35mmFilm), units.FOCAL_LENGTH)
        or plausible(scaled_mm, units.FOCAL_LENGTH),
        plausible(number(_Tag.ExposureTime), units.SHUTTER),
        plausible(number(_Tag.ISOSpeedRatings), units.ISO),
        int(number(_Tag.Orientation)) if 1 <= number(_Tag.Orientation) <= 8 else 1,
    )
