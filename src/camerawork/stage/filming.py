"""Filming a photo or a clip, one frame at a time."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import repeat

import numpy as np
import torch
from torch import Tensor

from camerawork.camera.camera import Array, Size
from camerawork.camera.shot import Shot
from camerawork.errors import UserError
from camerawork.media.clips import Clip
from camerawork.media.picture import Picture
from camerawork.parallel import at_once, in_parallel
from camerawork.stage.backdrop import Backdrop
from camerawork.stage.depth import DepthSource
from camerawork.stage.depth_options import DepthOptions
from camerawork.stage.develop import develop
from camerawork.stage.lens import Lens
from camerawork.stage.plan import Plan
from camerawork.stage.request import SENSOR_SETTINGS, needs_depth


@dataclass(frozen=True)
class Frame:
    picture: Picture
    holes: Picture | None
    """White where the ground is invented."""
    view: Array
    """The homography from the source's view, for the background."""


def _lens_is_still(shot: Shot) -> bool:
    """Whether only the sensor's settings change, so that one pass of the lens serves all."""
    return shot.updated(**dict.fromkeys(SENSOR_SETTINGS)).is_constant()


def film(
    clip: Clip,
    shot: Shot,
    depth: DepthOptions,
    *,
    frames: int,
    fps: float,
    size: Size | None,
    fit: bool,
    holes: bool,
    seed: int,
    device: torch.device,
) -> Iterator[Frame]:
    """A shot that can't be filmed is refused at once. Frames are made as they are asked for."""
    pictures, depths = iter(clip), DepthSource(depth, clip.count, device)
    picture = next(pictures)
    disparity = depths.disparity(picture) if needs_depth(shot) else None
    plan = Plan(shot, picture, disparity, size or picture.size, frames, fps, fit)
    backdrop = Backdrop(plan, clip.count > 1, holes, device)
    generator = torch.Generator(device).manual_seed(seed)

    def through(lens: Lens, time: float) -> Tensor:
        return lens.light(plan.cameras_at(np.array([time]))[0], time)

    def of_photo() -> Iterator[tuple[Picture, Tensor]]:
        lens = Lens(plan, backdrop.relief(picture, disparity))
        if frames == 1 or _lens_is_still(shot):
            return repeat((picture, through(lens, plan.times[0])), frames)
        work, most = partial(through, lens), min(at_once(plan.size), at_once(backdrop.size))
        return ((picture, light) for light in in_parallel(work, plan.times, device, most))

    def of_clip() -> Iterator[tuple[Picture, Tensor]]:
        source, depth_map = picture, disparity
        for index, time in enumerate(plan.times):
            if index:
                source = _next_of(clip, pictures, index)
            if index and depth_map is not None:
                plan.refocus(depth_map := depths.disparity(source))
            yield source, through(Lens(plan, backdrop.relief(source, depth_map)), time)

    def developed() -> Iterator[Frame]:
        lit = of_clip() if clip.count > 1 else of_photo()
        for time, (original, light) in zip(plan.times, lit, strict=True):
            (camera,) = plan.cameras_at(np.array([time]))
            mask = (
                (light[-1, ..., None] > 0.5).byte().mul(255).repeat(1, 1, 3).cpu().numpy()
                if holes
                else None
            )
            yield Frame(
                develop(light, camera, shot, original, generator),
                None if mask is None else Picture(mask),
                camera.view_from_source(plan.source, plan.size, plan.background_m),
            )

    return developed()


def _next_of(clip: Clip, pictures: Iterator[Picture], index: int) -> Picture:
    if (following := next(pictures, None)) is None:
        raise UserError(
            f"{clip.name} breaks off after {index} of its {clip.count} frames. It may be damaged."
        )
    return following
