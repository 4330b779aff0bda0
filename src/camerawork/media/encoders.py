"""Pictures into files. Clips are written as they come, never held."""

import io
from collections.abc import Iterable, Iterator
from fractions import Fraction
from itertools import chain
from pathlib import Path
from typing import Any

import imagecodecs
import numpy as np
from PIL import Image

from camerawork.errors import UserError
from camerawork.media.clips import ACCURATE, open_container
from camerawork.media.opening import extra
from camerawork.media.picture import Picture

_LONGEST_SIDE_PX = {".jpg": 65500, ".jpeg": 65500, ".webp": 16383, ".mp4": 8192, ".gif": 65535}
_BT709, _SRGB_TRANSFER, _LIMITED_RANGE = 1, 13, 1


def check_fits(path: Path, picture: Picture) -> None:
    if max(picture.size) > (limit := _LONGEST_SIDE_PX.get(path.suffix.lower(), 2**31)):
        raise UserError(
            f"A {path.suffix} file can be {limit} pixels a side at most. Use a smaller --size."
        )


def write_still(path: Path, picture: Picture) -> None:
    """With a colour profile, and no other metadata."""
    check_fits(path, picture)
    suffix, icc = path.suffix.lower(), picture.space.icc
    if suffix in (".exr", ".npy"):
        _write_linear(path, picture)
    elif suffix in (".tif", ".tiff"):
        codes = picture.codes(picture.bits, keep_space=True, keep_alpha=True)
        unassociated = None if picture.alpha is None else 2
        path.write_bytes(
            imagecodecs.tiff_encode(
                codes,
                photometric="rgb",
                compression="deflate",
                predictor=True,
                extrasample=unassociated,
                iccprofile=icc,
            )
        )
    elif suffix == ".png":
        import cv2

        codes = picture.codes(picture.bits, keep_space=True, keep_alpha=True)
        bgr = codes[..., [2, 1, 0, 3][: codes.shape[2]]]
        metadata: Any = [cv2.IMAGE_METADATA_ICCP], [np.frombuffer(icc, np.uint8)]
        path.write_bytes(cv2.imencodeWithMetadata(".png", bgr, *metadata)[1].tobytes())
    else:
        is_jpeg = suffix in (".jpg", ".jpeg")
        image = Image.fromarray(picture.codes(keep_space=True, keep_alpha=not is_jpeg))
        # Given a file, Pillow takes no notice of a write that a full disk cuts short.
        kind = Image.registered_extensions()[suffix]
        image.save(data := io.BytesIO(), kind, quality=95, icc_profile=icc, subsampling="4:4:4")
        path.write_bytes(data.getbuffer())


def _write_linear(path: Path, picture: Picture) -> None:
    values = picture.space.to_srgb(picture.linear())
    if path.suffix.lower() == ".npy":
        with path.open("wb") as file:
            np.save(file, values if picture.alpha is None else np.dstack([values, picture.alpha]))
        return
    openexr = extra("OpenEXR", "exr")
    if picture.alpha is not None:
        values = np.dstack([values * picture.alpha[..., None], picture.alpha])
    header = {"compression": openexr.ZIP_COMPRESSION, "type": openexr.scanlineimage}
    channels = {"RGBA"[: values.shape[2]]: np.ascontiguousarray(values)}
    openexr.File(header, channels).write(data := io.BytesIO())
    path.write_bytes(data.getbuffer())


def write_clip(
    path: Path, pictures: Iterator[Picture], fps: float, sound: Path | None = None
) -> None:
    """As 8-bit sRGB, which every player shows alike."""
    import av

    first, suffix = next(pictures), path.suffix.lower()
    check_fits(path, first)
    options = {".mp4": {"movflags": "+faststart"}, ".gif": {}, ".webp": {"loop": "0"}}[suffix]
    with av.open(f"file:{path}", "w", format=suffix[1:], options=options) as container:
        codec = {".mp4": "libx264", ".gif": "gif", ".webp": "libwebp_anim"}[suffix]
        stream: Any = container.add_stream(codec, Fraction(fps).limit_denominator(1001))
        encoder = stream.codec_context
        encoder.width, encoder.height = first.size
        if suffix == ".mp4":
            _set_up_h264(encoder)
        else:
            encoder.pix_fmt = "pal8" if suffix == ".gif" else "bgra"
            encoder.options = {} if suffix == ".gif" else {"quality": "92"}
        packets = _sound_packets(container, sound) if sound and suffix == ".mp4" else iter(())
        waiting = next(packets, None)
        for index, picture in enumerate(chain([first], pictures)):
            frame = _video_frame(picture, encoder.pix_fmt)
            frame.pts = index
            container.mux(stream.encode(frame))
            while waiting is not None and waiting.pts * waiting.time_base <= (index + 1) / fps:
                container.mux(waiting)
                waiting = next(packets, None)
        container.mux(stream.encode())


def _set_up_h264(encoder: Any) -> None:
    # Browsers play only 4:2:0, whose sides are even.
    encoder.width += encoder.width % 2
    encoder.height += encoder.height % 2
    # They look alike. The first is for sizes at which encoding is a good part of the wait.
    quick, small = {"crf": "18", "preset": "superfast"}, {"crf": "16", "preset": "veryfast"}
    encoder.options = quick if encoder.width * encoder.height > 1e6 else small
    encoder.pix_fmt = "yuv420p"
    encoder.colorspace, encoder.color_primaries = _BT709, _BT709
    encoder.color_trc, encoder.color_range = _SRGB_TRANSFER, _LIMITED_RANGE


def _video_frame(picture: Picture, pixel_format: str) -> Any:
    from av import VideoFrame

    codes = picture.codes(keep_alpha=pixel_format == "bgra")
    if pixel_format == "pal8":
        indexed = Image.fromarray(codes).quantize(255)
        palette = np.full((256, 4), 255, np.uint8)
        colours = np.reshape(indexed.getpalette() or [], (-1, 3))
        palette[: len(colours), 1:] = colours
        return VideoFrame.from_ndarray((np.asarray(indexed), palette), "pal8")
    if pixel_format == "bgra":
        return VideoFrame.from_ndarray(codes, "rgba" if codes.shape[2] == 4 else "rgb24")
    if codes.shape[0] % 2 or codes.shape[1] % 2:
        codes = np.pad(codes, ((0, codes.shape[0] % 2), (0, codes.shape[1] % 2), (0, 0)), "edge")
    return VideoFrame.from_numpy_buffer(np.ascontiguousarray(codes), "rgb24").reformat(
        format="yuv420p",
        dst_colorspace=_BT709,
        dst_color_range=_LIMITED_RANGE,
        interpolation=ACCURATE,
    )


def _sound_packets(container: Any, source: Path) -> Iterator[Any]:
    """The source's first sound track as AAC, which plays wherever H.264 does."""
    with open_container(source) as original:
        track = original.streams.audio[0]
        stream = container.add_stream(
            "aac", 48000, layout="mono" if track.codec_context.channels == 1 else "stereo"
        )
        stream.codec_context.bit_rate = 192_000
        frames: Iterable[Any] = chain(original.decode(track), [None])
        for frame in frames:
            yield from stream.encode(frame)
