"""A photo or a clip, from a file, a folder or memory, read one frame at a time."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageSequence, UnidentifiedImageError

from camerawork.errors import UserError
from camerawork.limits import MAX_FRAMES, check_size
from camerawork.media.colour_space import space_of_tags
from camerawork.media.opening import kind_of, numbered_files, reading
from camerawork.media.picture import Picture
from camerawork.media.stills import from_array, from_pillow, read_picture

_BT709, _UNSPECIFIED = 1, 2
ACCURATE = 0x4 | 0x2000 | 0x40000
"""swscale flags: bicubic, full chroma, exact rounding. Its defaults darken each pass."""


@dataclass(frozen=True)
class Clip:
    """A photo is a clip of one frame."""

    name: str
    count: int
    read: Callable[[], Iterator[Picture]]
    fps: float | None = None
    sound: Path | None = None

    def __iter__(self) -> Iterator[Picture]:
        with reading(self.name):
            if self.count > MAX_FRAMES:
                raise UserError(
                    f"it has {self.count} frames, and the limit is {MAX_FRAMES}. Cut it"
                )
            size = None
            for number, picture in enumerate(self.read(), 1):
                if picture.size != (size := size or picture.size):
                    raise UserError(
                        f"frame {number} differs in size from the first. Make them all alike"
                    )
                yield picture


def open_clip(source: Any, linear: bool | None = None) -> Clip:
    """`source` is a path, a PIL image, an array, or a sequence of any of them."""
    if isinstance(source, str | PathLike):
        with reading(source):
            return _open_path(Path(source).expanduser())
    is_many = isinstance(source, Sequence) or getattr(source, "ndim", 0) == 4
    items = source if is_many else [source]
    if not len(items):
        raise UserError("The clip has no frames. Pass at least one.")
    return Clip("the input", len(items), lambda: (_picture(item, linear) for item in items))


def _picture(item: Any, linear: bool | None) -> Picture:
    if isinstance(item, Picture):
        return item
    if isinstance(item, str | PathLike):
        return read_picture(Path(item).expanduser())
    return (
        from_pillow(item) if isinstance(item, Image.Image) else from_array(np.asarray(item), linear)
    )


def _open_path(path: Path) -> Clip:
    if path.is_dir():
        return replace(open_clip(numbered_files(path)), name=str(path))
    if kind_of(path) == "pillow":
        try:
            image: Any = Image.open(path)
        except UnidentifiedImageError:
            return _open_video(path)
        with image:
            # The extra images in a JPEG or a TIFF are gain maps and previews, not frames.
            if image.format in ("GIF", "WEBP", "PNG", "AVIF") and image.n_frames > 1:
                check_size(image.size, "it")
                image.load()
                fps = 1000 / (image.info.get("duration") or 100)
                return Clip(str(path), image.n_frames, lambda: _animation_frames(path), fps)
    return Clip(str(path), 1, lambda: iter([read_picture(path)]))


def _animation_frames(path: Path) -> Iterator[Picture]:
    with Image.open(path) as image:
        yield from map(from_pillow, ImageSequence.Iterator(image))


def open_container(path: Path) -> Any:
    """Only self-contained formats: a playlist could name other files, or addresses."""
    import av

    allowed = "mov,matroska,avi,mpegts,mpeg,flv,ogg,mxf,asf,yuv4mpegpipe"
    return av.open(
        f"file:{path}", options={"format_whitelist": allowed, "protocol_whitelist": "file"}
    )


def _open_video(path: Path) -> Clip:
    with open_container(path) as container:
        if not container.streams.video:
            raise UserError("it has no video in it")
        stream = container.streams.video[0]
        check_size((stream.codec_context.width, stream.codec_context.height), "it")
        # A header's frame count is often missing or wrong; counting packets needs no decoding.
        count = sum(
            1 for packet in container.demux(stream) if packet.size and not packet.is_discard
        )
        if not count:
            raise UserError("it has no frames")
        fps = float(stream.average_rate or stream.guessed_rate or 24)
        return Clip(
            str(path),
            count,
            lambda: _video_frames(path),
            fps,
            path if container.streams.audio else None,
        )


def _video_frames(path: Path) -> Iterator[Picture]:
    with open_container(path) as container:
        stream = container.streams.video[0]
        stretch = float(stream.sample_aspect_ratio or 1)
        for frame in container.decode(stream):
            # Players take untagged HD video to be BT.709.
            matrix = _BT709 if frame.colorspace == _UNSPECIFIED and frame.height >= 720 else None
            bits = 16 if frame.format.components[0].bits > 8 else 8
            values = frame.to_ndarray(
                format="rgb24" if bits == 8 else "rgb48le",
                width=round(frame.width * stretch),
                src_colorspace=matrix,
                interpolation=ACCURATE,
            )
            values = np.ascontiguousarray(np.rot90(values, round(frame.rotation / 90)))
            yield Picture(
                values, space=space_of_tags(frame.color_primaries, frame.color_trc), bits=bits
            )
