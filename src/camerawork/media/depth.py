"""Reading depth maps, and working out what their numbers mean."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import Image

from camerawork.errors import UserError
from camerawork.limits import check_size
from camerawork.media.clips import open_clip
from camerawork.media.colour_space import Pixels
from camerawork.media.opening import kind_of, numbered_files, reading
from camerawork.media.stills import exr_channels, stored_values

_NAME_HINTS = {
    "inverse": r"disp(arity)?|inv(erse)?(depth)?",
    "millimetres": r"mm|millimet(re|er)s",
    "metres": r"m|met(re|er)s",
}


@dataclass(frozen=True)
class DepthMaps:
    name: str
    count: int
    maps: Iterator[Pixels]
    """Each (H, W), with the numbers as they were stored."""


def open_depth(source: Any) -> DepthMaps:
    """One map or one for each frame: a file, a folder, a video, an array or a PIL image."""
    name = str(source) if isinstance(source, str | PathLike) else "the depth map"
    with reading(name):
        count, stored = _stored_maps(source)

    def maps() -> Iterator[Pixels]:
        with reading(name):
            yield from map(_one_channel, stored)

    return DepthMaps(name, count, maps())


def _stored_maps(source: Any) -> tuple[int, Iterator[Pixels]]:
    if isinstance(source, Image.Image):
        return 1, iter([stored_values(source, None)[0]])
    if isinstance(source, list | tuple) and source and not isinstance(source[0], list | tuple):
        return len(source), (next(_stored_maps(item)[1]) for item in source)
    if not isinstance(source, str | PathLike):
        values = np.asanyarray(source)
        is_stack = values.ndim == 4 or (values.ndim == 3 and values.shape[2] > 4)
        return (len(values), iter(values)) if is_stack else (1, iter([values]))
    path = Path(source).expanduser()
    if path.is_dir():
        return _stored_maps(numbered_files(path))
    if kind_of(path) == "npy":
        return _stored_maps(np.load(path, mmap_mode="r"))
    if kind_of(path) == "exr":
        channels, _ = exr_channels(path)
        named = [n for n in channels if re.search(r"(?i)depth|(^|\.)z$", n)] or [
            n for n in channels if n != "A"
        ]
        return 1, iter([np.dstack([channels[n] for n in named[:3]]).astype(np.float32)])
    if (clip := open_clip(path)).count > 1:
        return clip.count, (picture.values for picture in clip)
    with Image.open(path) as image:
        return 1, iter([stored_values(image, path)[0]])


def _one_channel(values: Pixels) -> Pixels:
    if values.ndim not in (2, 3) or values.dtype.kind not in "fiu":
        raise UserError(
            f"a depth map is (height, width) numbers, not {values.shape} of {values.dtype}"
        )
    check_size((values.shape[1], values.shape[0]), "it")
    if values.ndim == 3:
        colours = np.nan_to_num(values[::4, ::4, :3].astype(np.float64), posinf=0, neginf=0)
        if np.ptp(colours, axis=2).mean() > 0.03 * np.abs(colours).mean():
            raise UserError("it is in colour, as previews of depth are. Pass the grey map itself")
        values = values[..., 0]
    return np.array(values)


def infer_kind(values: Pixels, name: str) -> str:
    """The kind, if the file's name or its numbers settle it and the scene doesn't object."""
    words = re.findall(r"[a-z]+", Path(name).stem.lower())
    hinted = [
        kind
        for kind, hint in _NAME_HINTS.items()
        if any(re.fullmatch(hint, word) for word in words[-2:])
    ]
    known = values[np.isfinite(values) & (values > 0)]
    if not known.size:
        raise UserError(
            f"{name} holds no depth: every value is zero or not a number. Pass another --depth."
        )
    low, middle, high = known.min(), np.median(known), known.max()
    rising = _rise_towards_bottom(values)
    kind = None
    if len(hinted) == 1 and (values.dtype != np.uint8 or hinted == ["inverse"]):
        kind = hinted[0]
    elif values.dtype == np.uint8:
        kind = "inverse" if rising > 0.4 else None
    elif values.dtype.kind != "f":
        kind = "millimetres" if low >= 100 and high <= 20_000 else None
    elif not name.lower().endswith(".pfm"):
        # Networks' outputs run down to zero, or are scaled to end at 1 or 255.
        scaled = (
            low < 0.05 or np.isclose(high, (1, 255), 0.005).any() or (high < 1 and rising > -0.2)
        )
        kind = None if scaled or middle > 150 else "metres"
    if kind is None or (-rising if kind == "inverse" else rising) > 0.4:
        raise UserError(
            f"Can't tell what the numbers in {name} ({low:.4g} to {high:.4g}) mean. Pass "
            "--depth-kind metres, "
            "millimetres, inverse (near is large) or relative (near is small). "
            "For other units add --depth-scale: TUM's files need millimetres and 0.2."
        )
    return kind


def _rise_towards_bottom(values: Pixels) -> float:
    """Rank correlation of value with row. In most scenes the bottom of the frame is nearest."""
    small = cv2.resize(values.astype(np.float32), (48, 48), interpolation=cv2.INTER_NEAREST)
    rows, columns = np.nonzero(np.isfinite(small) & (small > 0))
    known = small[rows, columns]
    if known.size < 2 or np.ptp(known) == 0 or np.ptp(rows) == 0:
        return 0
    ranks = sum(np.searchsorted(np.sort(known), known, side) for side in ("left", "right"))
    return float(np.corrcoef(ranks, rows)[0, 1])
