"""Reading one picture from any of the formats that cameras and renderers write."""

import io
from dataclasses import replace
from pathlib import Path
from typing import Any

import imagecodecs
import numpy as np
from PIL import Image

from camerawork.errors import UserError
from camerawork.limits import check_size
from camerawork.media.colour_space import (
    PRIMARIES,
    SRGB,
    Pixels,
    space_of,
    space_of_profile,
    space_of_tags,
    to_linear_srgb,
)
from camerawork.media.exif import read_capture
from camerawork.media.opening import extra, kind_of, reading
from camerawork.media.picture import Capture, Picture, upright

_TIFF_BITS_PER_SAMPLE, _TIFF_PLANAR = 258, 284


def read_picture(path: Path) -> Picture:
    with reading(path):
        kind = kind_of(path)
        if kind == "pillow":
            with Image.open(path) as image:
                return from_pillow(image, path)
        if kind == "npy":
            return from_array(np.load(path, mmap_mode="r"), linear=True)
        return {"exr": _read_exr, "heif": _read_heif, "raw": _read_raw}[kind](path)


def from_pillow(image: Image.Image, path: Path | None = None) -> Picture:
    """`path` lets 16-bit colour, which Pillow cuts to 8, be decoded in full."""
    values, capture = stored_values(image, path)
    if values.dtype.kind == "f":
        return replace(from_array(values, linear=True), capture=capture)
    if image.mode == "CMYK" and (icc := image.info.get("icc_profile", b""))[16:20] == b"CMYK":
        return Picture(to_linear_srgb(values, icc, "cmyk"), capture=capture)
    if image.mode == "CMYK":
        values = np.asarray(Image.fromarray(values, "CMYK").convert("RGB"))
    picture = replace(from_array(values), capture=capture)
    # Writers add a gamma of 1/2.2 to mean sRGB.
    gamma = 1 / (image.info.get("gamma") or 0.45455)
    if "srgb" not in image.info and abs(gamma - 2.2) > 0.05:
        picture = replace(picture, space=space_of(PRIMARIES["sRGB"], gamma))
    return _with_profile(picture, image.info.get("icc_profile"))


def stored_values(image: Any, path: Path | None) -> tuple[Pixels, Capture]:
    """An image's numbers, upright and otherwise as they were stored."""
    check_size(image.size, "it")
    deep = path is not None and image.mode in ("RGB", "RGBA")
    deep_png = deep and image.format == "PNG" and ";16" in str(image.tile)
    deep_tiff = deep and image.format == "TIFF" and max(image.tag_v2[_TIFF_BITS_PER_SAMPLE]) > 8
    capture = read_capture(image.getexif(), max(image.size))
    if path is not None and (deep_png or deep_tiff):
        values = imagecodecs.imread(path, codec="png" if deep_png else "tiff")
        if deep_tiff and image.tag_v2.get(_TIFF_PLANAR) == 2:
            values = np.moveaxis(values, 0, -1)
        return upright(values, capture.orientation), capture
    if image.mode.startswith("I"):
        values = np.asarray(image).clip(0, 2**16 - 1).astype(np.uint16)
    elif image.mode in ("F", "CMYK"):
        values = np.asarray(image)
    else:
        values = np.asarray(image.convert("RGBA" if image.has_transparency_data else "RGB"))
    # Pillow turns a TIFF itself as it loads it.
    return upright(values, 1 if image.format == "TIFF" else capture.orientation), capture


def from_array(values: Pixels, linear: bool | None = None) -> Picture:
    """(H, W) or (H, W, 1 to 4). Integers are sRGB; floats are linear light, or sRGB from 0 to 1."""
    values = values[..., None] if values.ndim == 2 else values
    if (
        values.ndim != 3
        or values.shape[2] > 4
        or not (values.dtype.kind == "f" or values.dtype in (np.uint8, np.uint16))
    ):
        raise UserError(
            "a picture is (height, width, 3) of uint8, uint16 or float, not "
            f"{values.shape} of {values.dtype}"
        )
    check_size((values.shape[1], values.shape[0]), "it")
    is_float = values.dtype.kind == "f"
    if is_float:
        values = np.nan_to_num(values.astype(np.float32), posinf=65504, neginf=0)
        if linear is None and values.max() <= 1:
            raise UserError(
                "floats from 0 to 1 may be linear light or sRGB. Pass linear=True or linear=False"
            )
        if linear is False:
            return replace(
                from_array((values.clip(0, 1) * 65535).round().astype(np.uint16)), bits=8
            )
    alpha = None
    if values.shape[2] % 2 == 0:
        values, alpha = (
            values[..., :-1],
            values[..., -1].astype(np.float32) / (1 if is_float else np.iinfo(values.dtype).max),
        )
    colours = np.ascontiguousarray(values if values.shape[2] == 3 else values.repeat(3, 2))
    alpha = alpha.clip(0, 1) if alpha is not None and alpha.min() < 1 else None
    return Picture(
        colours, alpha, bits=8 if values.dtype == np.uint8 else 16, scene_linear=is_float
    )


def _with_profile(picture: Picture, icc: bytes | None) -> Picture:
    mode = (icc or b"")[16:20]
    if icc is None or mode not in (b"RGB ", b"GRAY"):
        return picture
    if mode == b"GRAY":
        grey = np.ascontiguousarray(picture.values[..., 0])
        return replace(picture, values=to_linear_srgb(grey, icc, "gray"), space=SRGB)
    if space := space_of_profile(icc):
        return replace(picture, space=space)
    return replace(picture, values=to_linear_srgb(picture.values, icc), space=SRGB)


def exr_channels(path: Path) -> tuple[dict[str, Pixels], dict[str, Any]]:
    """The channels of an EXR file by name, and its header."""
    openexr = extra("OpenEXR", "exr")
    low, high = openexr.File(str(path), header_only=True).header()["dataWindow"]
    check_size((int(high[0]) - int(low[0]) + 1, int(high[1]) - int(low[1]) + 1), "it")
    file = openexr.File(str(path), separate_channels=True)
    return {name: channel.pixels for name, channel in file.channels().items()}, dict(file.header())


def _read_exr(path: Path) -> Picture:
    channels, header = exr_channels(path)
    layer = next(
        (name[:-1] for name in sorted(channels, key=len) if name.split(".")[-1] == "R"), None
    )
    names = ["Y"] if layer is None else [layer + c for c in "RGBA" if layer + c in channels]
    if not channels.keys() >= set(names) or "RY" in channels:
        raise UserError(f"it has no R, G and B channels, only {', '.join(channels)}")
    picture = from_array(
        np.dstack([channels[name] for name in names]).astype(np.float32), linear=True
    )
    if picture.alpha is not None and not picture.alpha.any():
        picture = replace(picture, alpha=None)  # left empty by a writer that had no use for it
    if picture.alpha is not None:
        picture = replace(
            picture, values=picture.values / np.maximum(picture.alpha, 1e-4)[..., None]
        )
    if (tagged := header.get("chromaticities")) is not None:
        space = space_of(tuple(tagged[:6]), white=tuple(tagged[6:]))
        picture = replace(picture, values=space.to_srgb(picture.values))
    return picture


def _read_heif(path: Path) -> Picture:
    file = extra("pillow_heif", "heic").open_heif(path, convert_hdr_to_8bit=False)
    check_size(file.size, "it")
    exif = Image.Exif()
    exif.load(file.info.get("exif") or b"")
    tags = file.info.get("nclx_profile") or {}
    picture = replace(
        from_array(np.array(file)),
        space=space_of_tags(
            tags.get("color_primaries", 1), tags.get("transfer_characteristics", 13)
        ),
        capture=read_capture(exif, max(file.size)),
        depth_m=next(map(_heif_depth_m, file.info.get("depth_images", [])), None),
    )
    return _with_profile(picture, file.info.get("icc_profile"))


def _heif_depth_m(image: Any) -> Pixels | None:
    codes, about = np.asarray(image), image.info["metadata"]
    share = (codes if codes.ndim == 2 else codes[..., 0]).astype(np.float32) / np.iinfo(
        codes.dtype
    ).max
    # Apple's maps are evenly spaced in disparity, which it gives in 1/m.
    if about.get("representation_type") != 1 or not 0 <= about.get("d_min", 0) < about.get(
        "d_max", 0
    ):
        return None
    return 1 / np.maximum(about["d_min"] + share * (about["d_max"] - about["d_min"]), 1e-4)


def _read_raw(path: Path) -> Picture:
    data = path.read_bytes()
    with extra("rawpy", "raw").imread(io.BytesIO(data)) as raw:
        check_size((raw.sizes.width, raw.sizes.height), "it")
        codes = raw.postprocess(
            gamma=(1, 1), no_auto_bright=True, output_bps=16, use_camera_wb=True
        )
    exif = Image.Exif()
    if data[:4] in (b"II*\0", b"MM\0*"):
        exif.load(data)
    # A raw file has no set brightness. As in dcraw, the top 1% is white, but here it isn't clipped.
    white = max(float(np.percentile(codes[::4, ::4].max(-1), 99)), 2**12)
    capture = replace(read_capture(exif, max(codes.shape)), orientation=1)
    return replace(from_array(codes / np.float32(white), linear=True), capture=capture)
