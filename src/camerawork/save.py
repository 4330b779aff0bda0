"""Frames into a file."""

from collections.abc import Iterable
from os import PathLike
from typing import Any

from camerawork.camera import units
from camerawork.media.output import Output
from camerawork.render import Rendering


def save(
    frames: Iterable[Any],
    path: str | PathLike[str],
    fps: float | None = None,
    *,
    force: bool = False,
) -> None:
    """Write PIL images or a `render_stream` to an image, a clip or a "folder/".

    `fps` defaults to that of a stream or of `generate`'s frames, or else to 8.
    """
    from camerawork.media.clips import open_clip

    output = Output.at(path, force)
    if isinstance(frames, Rendering):
        pictures, own_fps, sound = (frame.picture for frame in frames), frames.fps, frames.sound
        output.write(pictures, units.FPS.read(fps or own_fps, "fps"), None if fps else sound)
    else:
        output.write(
            open_clip(list(frames)), units.FPS.read(fps or getattr(frames, "fps", 8), "fps")
        )
