"""The frames that a clip would have if one of its own frames went through the simulator."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np

from camerawork.camera.path import frame_times, values_at
from camerawork.camera.shot import Shot
from camerawork.media.clips import Clip
from camerawork.metrics.paper import TRENDS
from camerawork.optics.planes import Plane, at_most, resized, size_of_plane
from camerawork.render import render_stream

_LONGEST_SIDE_PX = 1024
_DAYLIGHT_MIRED = 1e6 / 6500


def small_frames(clip: Clip) -> Iterator[Plane]:
    return (resized(p.codes(), at_most(p.size, _LONGEST_SIDE_PX)) for p in clip)


def reference_frames(clip: Clip, shot: Shot, depth: Any, depth_kind: str | None) -> Iterator[Plane]:
    """Without `depth`, an aperture blurs all of the frame as it would the far background."""
    times = frame_times(clip.count)
    asked = {name: values_at(shot, name, times) for name in shot.given("setting") if name in TRENDS}
    asked = {name: values for name, values in asked.items() if np.ptp(values)}
    index = _base_index(asked)
    base = next(islice(small_frames(clip), index, None))
    changes: dict[str, Any] = {name: values.tolist() for name, values in asked.items()}
    for name in asked.keys() & {"focal_length", "shutter", "iso"}:
        changes[f"source_{name}"] = asked[name][index]
    for name, other in (("kelvin", "white_balance"), ("white_balance", "kelvin")):
        if name in asked and other not in asked:
            changes[other] = asked[name][index]
    if "bokeh" in asked:
        # Blurs add roughly as their squares do.
        added = np.sqrt((asked["bokeh"] ** 2 - asked["bokeh"][index] ** 2).clip(0))
        changes["bokeh"] = (added * max(base.shape) / max(next(iter(clip)).size)).tolist()
    if "focal_length" not in asked:
        changes["source_focal_length"] = (
            shot.keys("focal_length")[0].value if shot.focal_length else shot.source_focal_length
        )
    if depth is None and asked.keys() & {"bokeh", "f_number"}:
        depth, depth_kind = np.full(base.shape[:2], 50, np.float32), "metres"
        # Bokeh is scaled to the range of depth, so a speck in the corner gives it one.
        depth[-1 - len(depth) // 64 :, : 1 + len(depth) // 64] = changes["focus"] = 1
    elif asked.keys() & {"bokeh", "f_number"}:
        changes |= {name: getattr(shot, name) for name in ("focus", "focus_at")}
    stream = render_stream(
        base,
        Shot(**changes),
        depth,
        depth_kind=depth_kind,
        frames=clip.count,
        size=size_of_plane(base),
    )
    return (frame.picture.codes() for frame in stream)


def _base_index(asked: dict[str, Plane]) -> int:
    """The frame that has lost the least: the widest, sharpest, unclipped or most neutral."""
    for name, sign in (("focal_length", 1), ("bokeh", 1), ("f_number", -1)):
        if name in asked:
            return int(np.argmin(sign * asked[name]))
    if asked.keys() & {"shutter", "iso"}:
        exposures = asked.get("shutter", 1) * asked.get("iso", 1)
        return int(np.argsort(exposures)[(len(exposures) - 1) // 3])  # type: ignore[arg-type]
    return int(np.argmin(np.abs(1e6 / next(iter(asked.values())) - _DAYLIGHT_MIRED)))
