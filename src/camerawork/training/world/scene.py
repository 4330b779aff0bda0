"""A landscape with its subject, filmed by any camera, with exact depth."""

from dataclasses import dataclass
from functools import reduce
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from camerawork.camera.camera import Array, Camera, for_opencv
from camerawork.training.world.captions import Attributes
from camerawork.training.world.landscape import draw_landscape
from camerawork.training.world.paint import PIXELS_PER_UNIT, Sheet, over
from camerawork.training.world.subjects import SUBJECT_DEPTH_M, draw_subject

SIDE_PX = 128


@dataclass(frozen=True)
class Flight:
    """The subject's places, (frames, 2), in widths of the source view from its centre."""

    places: Array
    scale: float

    @staticmethod
    def draw(rng: np.random.Generator, frames: int) -> "Flight":
        time = np.linspace(-0.5, 0.5, frames)[:, None]
        middle = rng.normal((0, -0.1), (0.07, 0.05))
        travel = np.array([rng.choice([-1, 1]) * rng.uniform(0.14, 0.3), rng.uniform(-0.12, 0.12)])
        return Flight(middle + time * travel, rng.uniform(0.9, 1.12))


@dataclass(frozen=True)
class Clip:
    frames: NDArray[np.uint8]
    """(frames, height, width, 3), sRGB."""
    subject_alpha: NDArray[np.uint8]


class Scene:
    def __init__(self, attributes: Attributes, rng: np.random.Generator, blur_px: float = 0):
        """`blur_px` is the Gaussian blur of the sky for a lens focused on the subject."""
        self.sheets = draw_landscape(attributes.terrain, attributes.sky, rng)
        for sheet in self.sheets if blur_px else []:
            sigma_px = blur_px * (1 - SUBJECT_DEPTH_M / sheet.depth_m) * PIXELS_PER_UNIT / SIDE_PX
            sheet.rgba = cv2.GaussianBlur(sheet.rgba, (0, 0), sigma_px)
        self.flattened = Sheet(self.sheets[0].side_px / PIXELS_PER_UNIT, np.inf)
        self.flattened.rgba = reduce(lambda a, b: over(b, a), (s.rgba for s in self.sheets))
        self.subject = Sheet(0.5, SUBJECT_DEPTH_M)
        if attributes.subject:
            self.subject = draw_subject(attributes.subject, attributes.colour)

    def film(
        self, cameras: list[Camera], source: Camera, flight: Flight, side_px: int = SIDE_PX
    ) -> Clip:
        frames, alphas = [], []
        for camera, place in zip(cameras, flight.places, strict=True):
            sheets = self.sheets if camera.position_m.any() else [self.flattened]
            layers = [_view(sheet, camera, source, side_px) for sheet in sheets]
            layers.append(_view(self.subject, camera, source, side_px, place, flight.scale))
            picture = reduce(lambda a, b: over(b, a), layers)
            frames.append(_halved(picture)[..., :3])
            alphas.append(_halved(layers[-1])[..., 3])
        return Clip(np.stack(frames), np.stack(alphas))

    def depth_m(self, camera: Camera, source: Camera, place: Array, scale: float) -> Array:
        """Depth along `camera`'s axis of the surface that covers most of each pixel."""
        rows, columns = np.mgrid[:SIDE_PX, :SIDE_PX] + 0.5
        pixels = np.stack([columns, rows, np.ones_like(rows)], -1)
        world_from_pixel = camera.world_from_camera @ np.linalg.inv(camera.intrinsics(rows.shape))
        forward = pixels @ world_from_pixel[2]
        views = [(sheet, _view(sheet, camera, source, SIDE_PX)) for sheet in self.sheets]
        views.append((self.subject, _view(self.subject, camera, source, SIDE_PX, place, scale)))
        plane_m = np.zeros(rows.shape)
        for sheet, rgba in views:
            plane_m[_halved(rgba)[..., 3] > 127] = sheet.depth_m
        return (plane_m - camera.position_m[2]) / forward


def _view(
    sheet: Sheet,
    camera: Camera,
    source: Camera,
    side_px: int,
    place: Array | None = None,
    scale: float = 1,
) -> NDArray[Any]:
    """At twice `side_px`, to be halved."""
    unit, doubled = (1, 1), (2 * side_px, 2 * side_px)
    offset = (
        0.5
        - scale * sheet.side_px / PIXELS_PER_UNIT / 2
        + (np.zeros(2) if place is None else place)
    )
    step = scale / PIXELS_PER_UNIT
    source_from_sheet = np.array([[step, 0, offset[0]], [0, step, offset[1]], [0, 0, 1]])
    view_from_source = camera.view_from_source(source, unit, sheet.depth_m)
    pixels_from_view = np.diag([*doubled, 1.0])
    matrix = for_opencv(pixels_from_view @ view_from_source @ source_from_sheet)
    return cv2.warpPerspective(sheet.rgba, matrix, doubled, borderMode=cv2.BORDER_REPLICATE)


def _halved(rgba: NDArray[Any]) -> NDArray[Any]:
    return cv2.resize(rgba, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
