"""Training footage: random scenes under camera moves and looks that are never labelled."""

from collections.abc import Iterator

import cv2
import numpy as np
from numpy.random import Generator

from camerawork.camera.camera import Camera, rotation
from camerawork.training.world.captions import Attributes, draw_attributes
from camerawork.training.world.scene import Clip, Flight, Scene

FRAMES = 8


def draw_clips(
    rng: Generator, takes: int, still: bool = False
) -> Iterator[tuple[Attributes, Clip]]:
    """Endless clips. Drawing a landscape costs more than filming it, so each gets several takes."""
    while True:
        attributes = draw_attributes(rng)
        scene = Scene(attributes, rng, blur_px=rng.uniform(0.5, 3.5) if rng.random() < 0.12 else 0)
        for _ in range(takes):
            source, cameras = _draw_move(rng, still)
            clip = scene.film(cameras, source, Flight.draw(rng, FRAMES))
            _grade(clip, rng)
            yield attributes, clip


def _draw_move(rng: Generator, still: bool) -> tuple[Camera, list[Camera]]:
    def amount(chance: float, limit: float) -> float:
        return rng.uniform(-limit, limit) * (rng.random() < chance and not still)

    time = np.linspace(0, 1, FRAMES)
    if rng.random() < 0.2:
        time = time ** rng.uniform(0.6, 1.7) if rng.random() < 0.5 else time**2 * (3 - 2 * time)
    # The well-framed moment may be anywhere in the clip, its ends included.
    time = time - np.clip(rng.normal(0.5, 0.3), 0, 1)
    pan = np.array([amount(0.6, 0.65), amount(0.4, 0.58)])
    log_zoom, roll_deg = amount(0.4, 0.7), amount(0.15, 35)
    yaw_deg, pitch_deg = amount(0.15, 34), amount(0.04, 20)
    travel_m = np.array([amount(0.04, 1), amount(0.01, 0.5), amount(0.03, 1.2)])
    source = Camera(rng.uniform(8, 14) if yaw_deg and rng.random() < 0.7 else 24)
    if yaw_deg or pitch_deg:
        pan, log_zoom = 0.3 * pan, 0.3 * log_zoom
    framing = np.exp(
        np.clip(rng.normal(0, 0.07), -0.2, 0.2) + (rng.random() < 0.06) * rng.uniform(0, 0.8)
    )
    cameras = []
    for t in time:
        magnification = framing * np.exp(log_zoom * t)
        shift_x, shift_y = -magnification * pan * t
        turn = rotation(yaw_deg * t, pitch_deg * t, roll_deg * t)
        focal_mm = source.focal_length_mm * magnification
        cameras.append(Camera(focal_mm, (shift_x, shift_y), turn, travel_m * t))
    return source, cameras


def _grade(clip: Clip, rng: Generator) -> None:
    """Vary exposure and warmth in place: slightly as a rule, now and then strongly or over time."""
    look = rng.normal(0, (0.12, 0.04)) * (5 if rng.random() < 0.12 else 1)
    ramp = rng.normal(0, (0.7, 0.25)) * (rng.random() < 0.04)
    for frame, t in zip(clip.frames, np.linspace(-0.5, 0.5, FRAMES), strict=True):
        stops, warmth = look + ramp * t
        gain = 2 ** ((stops + warmth * np.array([1, 0, -1.6])) / 2.2)
        table = np.clip(np.arange(256)[:, None, None] * gain + 0.5, 0, 255).astype(np.uint8)
        frame[:] = cv2.LUT(frame, table)
