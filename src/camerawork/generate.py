"""Text to a clip that follows a shot."""

from os import PathLike
from typing import Any

from PIL import Image

from camerawork.camera import units
from camerawork.camera.camera import Size
from camerawork.camera.shot import Shot
from camerawork.encoder.settings import check_encoder, learned_values
from camerawork.models.catalog import DEFAULT_MODEL, DEPTH_MODEL, find_model, spec_of_pipeline
from camerawork.models.request import (
    Sampling,
    check_length,
    check_method,
    check_shot,
    check_subject,
    choose_optics,
)
from camerawork.stage.depth_options import DepthOptions
from camerawork.stage.request import check_renderable, needs_depth


class Frames(list[Image.Image]):
    """A list of images, with the rate that they are meant to play at."""

    def __init__(self, images: list[Image.Image], fps: float) -> None:
        super().__init__(images)
        self.fps = fps


def generate(
    prompt: str,
    shot: Shot | None = None,
    model: Any = DEFAULT_MODEL,
    *,
    method: str = "guided",
    subject: str | None = None,
    optics: str | None = None,
    encoder: str | PathLike[str] | None = None,
    negative_prompt: str = "",
    frames: int | None = None,
    as_clip: bool = False,
    fps: float | str | None = None,
    size: Size | None = None,
    steps: int | None = None,
    guidance: float | None = None,
    seed: int = 0,
    depth: Any = None,
    depth_kind: str | None = None,
    depth_scale: float | str | None = None,
    depth_range: tuple[float, float] | str | None = None,
    depth_model: str | PathLike[str] = DEPTH_MODEL,
    device: str | None = None,
    dtype: str | None = None,
    progress: bool = True,
) -> Frames:
    """The frames of a clip. Whatever is left as None is the model's own default.

    `model` is a name from `camerawork models`, a folder, a hub id, or a loaded pipeline.
    A list of settings with no move gives one frame for each value, unless `as_clip` is set.
    """
    shot = shot or Shot()
    is_name = isinstance(model, str | PathLike)
    spec = find_model(str(model)) if is_name else spec_of_pipeline(model)
    check_method(method)
    depths = DepthOptions.read(depth, depth_kind, depth_scale, depth_range, str(depth_model))
    optics = choose_optics(optics, shot, spec, encoder, depths.is_given())
    rate = None if fps is None else units.FPS.read(fps, "--fps")
    asked = Sampling.read(spec, prompt, negative_prompt, size, steps, guidance, seed, progress)
    sampling = asked.with_defaults(spec, method == "lightmotion" and bool(shot.moving()))
    check_subject(subject, asked.prompt)
    if frames is None and not as_clip:
        frames = shot.sweep_length()
    count = spec.frames if frames is None else frames
    is_sweep = optics == "learned" and bool(shot.given("setting")) and not shot.moving()
    check_length(spec, count, at_once=optics != "physical" and not is_sweep)
    if optics == "physical":
        check_renderable(shot)
    else:
        check_shot(shot)
        check_encoder(shot, spec, encoder)

    # Imported only now, so that a mistake is refused without the seconds that these take.
    from camerawork.encoder.loading import load_adapter
    from camerawork.encoder.sweep import sweep
    from camerawork.models.backbone import is_animatediff, require_animatediff
    from camerawork.models.pipelines import load_pipeline
    from camerawork.models.sampling import Sampler
    from camerawork.motion.control import control
    from camerawork.physical import photograph, require_depth

    if optics == "physical" and needs_depth(shot):
        require_depth(depths)
    pipe = load_pipeline(str(model), device, dtype, optics == "physical") if is_name else model
    sampler = Sampler(pipe, sampling if is_animatediff(pipe) else asked)

    def filmed(part: Shot, count: int) -> list[Image.Image]:
        check_length(spec, count)
        with control(pipe, part, method=method, subject=subject, model=spec, encoder=encoder):
            return sampler.frames(count)

    if optics == "physical":
        return Frames(*photograph(sampler, filmed, spec, shot, frames, rate, depths, device))
    require_animatediff(pipe)
    if is_sweep:
        adapter = load_adapter(pipe, spec, shot, encoder)
        return Frames(sweep(sampler, adapter, learned_values(shot, count)), rate or spec.fps)
    return Frames(filmed(shot, count), rate or spec.fps)
