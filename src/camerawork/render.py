"""A photo or a clip, through a new camera."""

from collections.abc import Iterator
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from camerawork.camera import units
from camerawork.camera.camera import Size
from camerawork.camera.shot import Shot
from camerawork.errors import UserError
from camerawork.limits import check_frames, check_seed, check_size
from camerawork.models.catalog import DEPTH_MODEL
from camerawork.stage.depth_options import DepthOptions
from camerawork.stage.request import DEFAULT_FPS, DEFAULT_SECONDS, check_renderable

if TYPE_CHECKING:
    from PIL import Image

    from camerawork.stage.filming import Frame


@dataclass(frozen=True)
class Rendering:
    """Iterate over it, once, for frames at full precision. Each is made when it is asked for."""

    frames: Iterator["Frame"]
    count: int
    fps: float
    sound: Path | None

    def __iter__(self) -> Iterator["Frame"]:
        return self.frames

    def __len__(self) -> int:
        return self.count


def render(
    source: Any, shot: Shot | None = None, depth: Any = None, **options: Any
) -> list["Image.Image"]:
    """The frames of `render_stream`, as 8-bit sRGB images."""
    return [frame.picture.image() for frame in render_stream(source, shot, depth, **options)]


def render_stream(
    source: Any,
    shot: Shot | None = None,
    depth: Any = None,
    *,
    depth_kind: str | None = None,
    depth_scale: float | str | None = None,
    depth_range: tuple[float, float] | str | None = None,
    depth_model: str | PathLike[str] = DEPTH_MODEL,
    frames: int | None = None,
    fps: float | str | None = None,
    size: Size | None = None,
    fit: bool = False,
    holes: bool = False,
    as_clip: bool = False,
    linear: bool | None = None,
    seed: int = 0,
    device: str | None = None,
) -> Rendering:
    """Film `source`: a path, a PIL image, an array, or a list of them.

    A clip keeps its length. A photo gives one frame if nothing changes, one for each value of
    a list of settings, and three seconds of a move, unless `frames` says otherwise.
    With `as_clip` it gives three seconds in every case.
    """
    shot = shot or Shot()
    check_renderable(shot)
    check_frames(1 if frames is None else frames)
    check_size(size or (1, 1), "--size")
    check_seed(seed)
    rate = None if fps is None else units.FPS.read(fps, "--fps")
    depth_options = DepthOptions.read(depth, depth_kind, depth_scale, depth_range, str(depth_model))

    # Imported only now, so that a mistake is refused without the seconds that these take.
    from camerawork.media.clips import open_clip

    clip = open_clip(source, linear)
    if clip.count > 1 and frames not in (None, clip.count):
        raise UserError(
            f"{clip.name} has {clip.count} frames, and each is rendered once. Write to a clip "
            "or a folder/, without --frames."
        )
    rate = rate or clip.fps or DEFAULT_FPS
    if clip.count > 1:
        frames = clip.count
    elif frames is None:
        listed = 1 if shot.is_constant() else shot.sweep_length()
        frames = listed if listed and not as_clip else max(round(DEFAULT_SECONDS * rate), 2)

    from camerawork.hardware import choose_device, optics_device
    from camerawork.stage.filming import film

    made = film(
        clip,
        shot,
        depth_options,
        frames=frames,
        fps=rate,
        size=size,
        fit=fit,
        holes=holes,
        seed=seed,
        device=choose_device(device) if device else optics_device(choose_device()),
    )
    return Rendering(made, frames, rate, clip.sound if rate == clip.fps else None)
