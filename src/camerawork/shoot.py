"""Carrying out an order on a pipeline, by whichever route it takes."""

from typing import Any

from PIL import Image

from camerawork.camera.shot import Shot
from camerawork.encoder.loading import load_adapter
from camerawork.encoder.settings import learned_values
from camerawork.encoder.sweep import sweep
from camerawork.hardware import choose_device, optics_device
from camerawork.models.backbones import backbone_of
from camerawork.models.sampling import Sampler
from camerawork.models.windows import windowed
from camerawork.motion.control import control
from camerawork.motion.opening import first_frame, starts_at_source
from camerawork.motion.pacing import paced
from camerawork.order import Order
from camerawork.physical import divided
from camerawork.render import render
from camerawork.stage.depth import require_depth
from camerawork.stage.request import DEFAULT_FPS, SENSOR_SETTINGS

Images = list[Image.Image]


class Shoot:
    def __init__(self, order: Order) -> None:
        """Whatever is wrong with the picture or the depth fails here, before the model loads."""
        self.order, self.sampling = order, order.sampling
        if order.spec.steerable:
            for_lightmotion = order.method == "lightmotion" and order.model_moves
            self.sampling = order.sampling.with_defaults(order.spec, for_lightmotion)
        self.opening = None
        # A clip of one frame would be nothing but the picture.
        self.count = order.spec.frames if order.picture and order.count == 1 else order.count
        if order.picture and self.sampling.size:
            self.opening = first_frame(
                order.picture, order.through_lens, order.depths, self.count, self.sampling.size
            )
        elif order.uses_depth():
            require_depth(order.depths, self.sampling.size)

    def on(self, pipe: Any) -> tuple[Images, float]:
        """The frames and their rate."""
        order, sampler = self.order, Sampler(pipe, self.sampling)
        fps = order.fps or (order.spec.fps if sampler.is_video else DEFAULT_FPS)
        if order.picture:
            return self._from_picture(sampler, fps), fps
        if order.is_rendered:
            return self._rendered(sampler, fps), fps
        if order.is_sweep:
            adapter = load_adapter(pipe, order.spec, order.shot, order.encoder)
            with paced(backbone_of(pipe), order.spec.pace(order.quality)):
                return sweep(sampler, adapter, learned_values(order.shot, self.count)), fps
        return self._filmed(sampler, order.shot, self.count), fps

    def _filmed(self, sampler: Sampler, shot: Shot, count: int) -> Images:
        order = self.order
        with (
            windowed(sampler.pipe, order.spec, count),
            control(
                sampler.pipe,
                shot,
                method=order.method,
                quality=order.quality,
                subject=order.subject,
                model=order.spec,
                encoder=order.encoder,
                image=order.picture,
                **order.depths.arguments(),
            ),
        ):
            return sampler.frames(count, image=self.opening)

    def _from_picture(self, sampler: Sampler, fps: float) -> Images:
        order, shot = self.order, self.order.shot
        assert order.picture
        clip: list[Any] = self._filmed(sampler, order.through_lens, self.count)
        if starts_at_source(shot):
            clip[0] = self.opening
        clip = clip[-order.count :]
        sensor = {name: getattr(shot, name) for name in (*SENSOR_SETTINGS, "ease")}
        if not Shot(**sensor).given("setting"):
            return clip
        # The clip was exposed as the picture was.
        capture = order.picture.capture
        sensor["source_shutter"] = shot.source_shutter or capture.shutter_s
        sensor["source_iso"] = shot.source_iso or capture.iso
        return self._render(clip, Shot(**sensor), order.count, fps)

    def _rendered(self, sampler: Sampler, fps: float) -> Images:
        """`--optics physical`: one sharp generation, passed through `render`."""
        order, shot = self.order, self.order.shot
        if not order.spec.steerable:
            is_long = sampler.is_video and not order.is_one_scene
            pictures = sampler.frames(order.frames if is_long else None)
        elif order.model_moves:
            geometry, shot = divided(shot, self.count)
            pictures = self._filmed(sampler, geometry, self.count)
        else:
            # A video model draws badly when asked for fewer frames than it was trained on.
            count = order.spec.frames if order.is_one_scene else self.count
            pictures = self._filmed(sampler, Shot(), count)
        if order.is_one_scene:
            pictures = [pictures[len(pictures) // 2]]
        # Some pipelines round the length that they are asked for.
        frames = order.frames if len(pictures) == 1 else None
        return self._render(pictures, shot, frames, fps, **order.depths.arguments())

    def _render(
        self, clip: Images, shot: Shot, frames: int | None, fps: float, **depth: Any
    ) -> Images:
        return render(
            clip,
            shot,
            frames=frames,
            fps=fps,
            as_clip=not shot.is_constant(),
            seed=self.sampling.seed,
            device=str(optics_device(choose_device(self.order.device))),
            **depth,
        )
