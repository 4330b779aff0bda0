"""Values over the time of a clip, which runs from 0 at the first frame to 1 at the last."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from camerawork.camera.camera import Array
from camerawork.camera.units import SHARE, Quantity, Scale
from camerawork.errors import UserError, suggestion
from camerawork.limits import MAX_KEYFRAMES

EASES: dict[str, Callable[[Array], Array]] = {
    "linear": lambda t: t,
    "in": lambda t: t**2,
    "out": lambda t: t * (2 - t),
    "in-out": lambda t: t**2 * (3 - 2 * t),
    "step": lambda t: np.floor(t + 1e-9),
}
_SCALES: dict[Scale, tuple[Callable[[Array], Array], Callable[[Array], Array]]] = {
    "linear": (np.positive, np.positive),
    "stops": (np.log2, np.exp2),
    "reciprocal": (np.reciprocal, np.reciprocal),
}


@dataclass(frozen=True)
class Key:
    at: float
    value: float
    ease: str | None = None
    """How this key is approached; the shot's `ease` if None."""


Curve = float | tuple[float, ...] | tuple[Key, ...]
"""One number, evenly spaced values, or keys at chosen times."""


def read_ease(name: object) -> str:
    spelt = str(name).strip().lower().replace("_", "-").replace(" ", "-").removeprefix("ease-")
    if spelt not in EASES:
        raise UserError(f"--ease: {name!r} is not an easing. {suggestion(spelt, EASES)}")
    return spelt


def read_curve(typed: object, quantity: Quantity, label: str) -> Curve:
    """Any way of writing a curve, in its one normal form."""
    if isinstance(typed, str):
        items: list[Any] = typed.split(":")
    elif isinstance(typed, Mapping) and "value" not in typed:
        items = [Key(at, value) for at, value in typed.items()]
    elif isinstance(typed, Iterable) and not isinstance(typed, Mapping):
        items = list(typed)
    else:
        items = [typed]
    if not 1 <= len(items) <= MAX_KEYFRAMES:
        raise UserError(f"{label} has {len(items)} keyframes. Give 1 to {MAX_KEYFRAMES}.")
    if not any(isinstance(item, Key | Mapping | list | tuple) for item in items):
        values = tuple(quantity.read(item, label) for item in items)
        return values if len(values) > 1 else values[0]
    keys = sorted((_read_span(item, quantity, label) for item in items), key=lambda k: k[0].at)
    for (_, earlier), (later, _) in pairwise(keys):
        if later.at <= earlier.at:
            raise UserError(
                f"{label}: the keyframe at {later.at:g} overlaps the one before. Move one of them."
            )
    return tuple(key for pair in keys for key in dict.fromkeys(pair))


def _read_span(item: Any, quantity: Quantity, label: str) -> tuple[Key, Key]:
    """A keyframe's start and end, which differ if it holds."""
    if isinstance(item, Key):
        item = vars(item)
    elif isinstance(item, list | tuple) and len(item) == 2:
        item = {"at": item[0], "value": item[1]}
    fields = {str(k).lower(): v for k, v in item.items()} if isinstance(item, Mapping) else {}
    known = ("at", "value", "ease", "hold")
    for name in fields.keys() - known:
        raise UserError(f"{label}: a keyframe has no {name!r}. {suggestion(name, known)}")
    if not fields.keys() >= {"at", "value"}:
        raise UserError(f"{label}: write each timed keyframe like {{ at = 0.5, value = ... }}.")
    at = SHARE.read(fields["at"], f"{label}, a keyframe's time")
    ease = read_ease(fields["ease"]) if fields.get("ease") else None
    start = Key(at, quantity.read(fields["value"], label), ease)
    hold = SHARE.read(fields.get("hold", 0), f"{label}, a hold")
    end = SHARE.read(round(at + hold, 12), f"{label}, a hold's end") if hold else at
    return start, (Key(end, start.value) if hold else start)


def evenly_spaced(values: Sequence[float]) -> list[Key]:
    return [Key(i / max(len(values) - 1, 1), value) for i, value in enumerate(values)]


def sample(keys: Sequence[Key], times: Array, ease: str, scale: Scale = "linear") -> Array:
    """The value at each time. The first and last keys hold outside their span."""
    values = np.array([key.value for key in keys])
    if len(keys) == 1:
        return np.full(len(times), values[0])
    place = np.interp(times, [key.at for key in keys], np.arange(len(keys)))
    before = np.minimum(place.astype(int), len(keys) - 2)
    share = place - before
    eases = np.array([key.ease or ease for key in keys])[before + 1]
    for name in np.unique(eases):
        share[eases == name] = EASES[name](share[eases == name])
    forward, back = _SCALES[scale]
    with np.errstate(divide="ignore"):
        start, end = forward(values[before]), forward(values[before + 1])
        blended = back(start + share * (end - start))
    # Keyframes come out as they were typed, untouched by the round trip through the scale.
    exact = values[before + np.round(share).astype(int)]
    return np.where((np.abs(share - np.round(share)) < 1e-9) | (start == end), exact, blended)
