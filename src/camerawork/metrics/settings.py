"""How a clip's settings change, from its pixels.

Only changes can be seen, so frame 1 is the datum.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice, pairwise
from typing import Any

import cv2
import numpy as np
import torch

from camerawork.camera.camera import Array, for_opencv, rescaled
from camerawork.camera.path import frame_times, values_at
from camerawork.camera.shot import Shot
from camerawork.media.picture import Picture
from camerawork.metrics.blur import widest_blur_px
from camerawork.metrics.unmeasurable import Unmeasurable
from camerawork.optics.colour import relighting
from camerawork.optics.planes import Plane, at_most, resized, size_of_plane
from camerawork.optics.sensor import ToneCurve

_SIDE_PX = 384
_LUMINANCE = np.array([0.2126, 0.7152, 0.0722], np.float32)
_MIREDS = np.linspace(1e6 / 15_000, 1e6 / 1500, 61)
_EXPOSURE, _COLOUR, _APERTURE = (
    ("shutter", "iso"),
    ("kelvin", "white_balance"),
    ("f_number", "bokeh"),
)


@dataclass(frozen=True)
class _Step:
    """From one frame to the next, on the ground that both show unclipped."""

    stops: float
    colours: tuple[Array, Array]
    """The mean before and after, in linear sRGB."""
    blurring: float
    """How many times the energy of the Laplacian halves."""


def setting_accuracy(
    pictures: Iterable[Picture],
    shot: Shot,
    views: Array,
    magnifications: Array | None,
    related: bool,
) -> dict[str, dict[str, Any]]:
    """For each setting of the shot: its measured values, their correlation, and their error."""
    names, times = list(shot.given("setting")), frame_times(len(views))
    asked = {name: values_at(shot, name, times) for name in (*names, "zoom") if name != "focus_at"}
    steps = _steps(pictures, views) if set(names) & {*_EXPOSURE, *_COLOUR, *_APERTURE} else []
    report: dict[str, dict[str, Any]] = {}
    for name in names:
        try:
            if name.startswith("focus"):
                raise Unmeasurable("a focus distance can't be told without depth")
            if np.ptp(asked[name]) == 0:
                raise Unmeasurable("it never changes, and only changes can be seen")
            if not related:
                raise Unmeasurable("the frames don't show the same scene")
            measured, wanted, unit = _series(name, asked, steps, magnifications)
            if name in _APERTURE:
                radii_px = _radii_px(pictures, views, int(measured.argmin()))
                if name == "bokeh" and np.isfinite(radii_px).all():
                    # Blurs add roughly as their squares do.
                    measured = np.hypot(radii_px, asked[name][measured.argmin()])
                    wanted, unit = asked[name], "px"
            if not np.isfinite(measured).all():
                raise Unmeasurable("some frames are too dark, too bright or too flat")
        except Unmeasurable as why:
            report[name] = {"corrcoef": None, "error": None, "reason": str(why)}
            continue
        report[name] = {
            "corrcoef": float(np.corrcoef(measured, wanted)[0, 1])
            if np.ptp(measured) > 1e-6
            else None,
            "error": float(np.abs(measured - wanted)[1:].mean()) if unit else None,
            "unit": unit,
            "measured": measured.tolist(),
            "asked": wanted.tolist(),
        }
        if name in _APERTURE and np.isfinite(radii_px).all():
            report[name]["added_blur_px"] = radii_px.tolist()
        if report[name]["corrcoef"] is None:
            report[name]["reason"] = "the frames don't change"
        elif not unit:
            report[name]["reason"] = "the blur that it should give depends on depth"
    return report


def _series(
    name: str, asked: dict[str, Array], steps: list[_Step], magnifications: Array | None
) -> tuple[Array, Array, str | None]:
    """Measured and wanted values, and their unit. Other settings are taken to be as asked."""
    if name == "focal_length":
        if magnifications is None:
            raise Unmeasurable("the frames can't be tracked")
        return (
            asked[name][0] * magnifications * (1 + asked["zoom"][0]) / (1 + asked["zoom"]),
            asked[name],
            "mm",
        )
    if name in _APERTURE:
        opening = -np.log2(asked[name]) if name == "f_number" else np.log2(asked[name] + 1)
        return np.cumsum([0, *(step.blurring for step in steps)]), opening, None
    if name in _EXPOSURE:
        stops = {
            other: np.log2(asked[other] / asked[other][0]) for other in _EXPOSURE if other in asked
        }
        total = np.cumsum([0, *(step.stops for step in steps)])
        return total - sum(v for other, v in stops.items() if other != name), stops[name], "stops"

    def light(frame: int, mired: float) -> Array:
        dials = {other: asked[other][frame] if other in asked else None for other in _COLOUR}
        return relighting(*(dials | {name: 1e6 / mired}).values())

    mireds = [1e6 / asked[name][0]]
    for frame, step in enumerate(steps, 1):
        before, after = step.colours
        neutral = np.linalg.solve(light(frame - 1, mireds[-1]), before)
        # The temperature that turns the last frame's mean colour into this one's.
        warmths = np.array([_warmth(light(frame, mired) @ neutral) for mired in _MIREDS])
        sign = 1 if name == "kelvin" else -1
        mireds.append(float(np.interp(sign * _warmth(after), sign * warmths, _MIREDS)))
    return np.array(mireds), 1e6 / asked[name], "mired"


def _warmth(rgb: Array) -> float:
    return float((rgb[0] - rgb[2]) / np.abs(rgb).sum())


def _small(picture: Picture, view: Array) -> tuple[Plane, Array]:
    linear = picture.space.to_srgb(resized(picture.linear(), at_most(picture.size, _SIDE_PX)))
    return linear, rescaled(view, picture.size, size_of_plane(linear))


def _radii_px(pictures: Iterable[Picture], views: Array, sharpest: int) -> Array:
    """How much more blurred than the sharpest frame each frame's background is."""
    picture = next(islice(pictures, sharpest, None))
    sharp, sharp_view = _small(picture, views[sharpest])
    radii_px = [
        widest_blur_px(
            sharp @ _LUMINANCE, _moved(frame, sharp_view @ np.linalg.inv(view)) @ _LUMINANCE
        )
        for frame, view in map(_small, pictures, views)
    ]
    return np.array(radii_px) * picture.size[0] / sharp.shape[1]


def _steps(pictures: Iterable[Picture], views: Array) -> list[_Step]:
    steps = []
    for (before, first), (after, second) in pairwise(map(_small, pictures, views)):
        # Both are resampled, by half the move each, so that neither is the softer for it.
        move = second @ np.linalg.inv(first)
        half = (np.eye(3) + move / move[2, 2]) / 2
        pair = np.stack([_moved(before, half), _moved(after, half @ np.linalg.inv(move))])
        steps.append(_compare(pair))
    return steps


def _moved(image: Plane, homography: Array) -> Plane:
    return cv2.warpPerspective(
        image,
        for_opencv(homography),
        size_of_plane(image),
        flags=cv2.INTER_CUBIC,
        borderValue=(np.nan,) * 3,
    )


def _compare(pair: Plane) -> _Step:
    """`pair` is (2, H, W, 3), aligned, and NaN where a frame shows nothing."""
    usable = ((pair.min(-1) > 0.002) & (pair.max(-1) < 0.9)).all(0)
    if usable.mean() < 0.02:
        return _Step(np.nan, (np.full(3, np.nan), np.full(3, np.nan)), np.nan)
    luminance = pair @ _LUMINANCE
    readings = ToneCurve().undo(torch.from_numpy(luminance[:, usable])).numpy()
    detail = [
        np.nanmean(cv2.Laplacian(np.log(plane.clip(0.002)), -1)[usable] ** 2) + 1e-12
        for plane in luminance
    ]
    before, after = pair[:, usable].mean(1, dtype=float)
    return _Step(
        float(np.median(np.log2(readings[1] / readings[0]))),
        (before, after),
        float(np.log2(detail[0] / detail[1])),
    )
