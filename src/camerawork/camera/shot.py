"""`Shot`: a camera over time. Every camera option of every job is declared here, once."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, Literal

from camerawork.camera import units
from camerawork.camera.keyframes import Key, evenly_spaced, read_curve, read_ease
from camerawork.errors import UserError

Value = float | str | Sequence[Any] | Mapping[Any, Any] | None
Kind = Literal["move", "travel", "setting", "fixed"]

DEFAULT_SHUTTER_S = 0.2
_RIVALS = (("f_number", "bokeh"), ("focus", "focus_at"))


@dataclass(frozen=True)
class Control:
    kind: Kind
    """A "travel" is a move that needs depth. What is "fixed" takes no keyframes."""
    quantity: units.Quantity | None
    help: str
    camera_field: str | None = None


def _control(
    kind: Kind, quantity: units.Quantity | None, help: str, camera_field: str | None = None
) -> Any:
    return field(default=None, metadata={"control": Control(kind, quantity, help, camera_field)})


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


@dataclass(frozen=True, kw_only=True, repr=False)
class Shot:
    """Camera moves and settings.

    Each takes a number or text such as "f/2.8"; evenly spaced keyframes, as a sequence or as
    "a:b:c"; or timed ones, as {time: value} with times from 0 to 1. One number is a move's
    total over the clip, or a setting that holds throughout.
    """

    pan_x: Value = _control("move", units.PAN, "The view travels right by this share of the frame.")
    pan_y: Value = _control("move", units.PAN, "The view travels down by this share of the frame.")
    zoom: Value = _control("move", units.ZOOM, "The last frame is magnified 1 + zoom times.")
    yaw: Value = _control("move", units.ANGLE, "Turn right, in degrees.")
    pitch: Value = _control("move", units.ANGLE, "Turn up, in degrees.")
    roll: Value = _control("move", units.ANGLE, "Turn clockwise, in degrees.")
    rotate: Value = _control(
        "move",
        units.ANGLE,
        "LightMotion's sweep left through +/- this angle, on a 130 degree lens.",
    )
    truck: Value = _control("travel", units.TRAVEL, "Move right, in metres.")
    pedestal: Value = _control("travel", units.TRAVEL, "Move up, in metres.")
    dolly: Value = _control("travel", units.TRAVEL, "Move forward, in metres.")
    dolly_zoom: Value = _control(
        "travel", units.TRAVEL, "Move forward, in metres, zooming to keep the subject's size."
    )
    orbit: Value = _control(
        "travel", units.ANGLE, "Circle the focus point to the right, in degrees."
    )

    focal_length: Value = _control("setting", units.FOCAL_LENGTH, "Lens, in mm on a 36 mm sensor.")
    f_number: Value = _control(
        "setting", units.F_NUMBER, "Aperture. Changes blur, not exposure.", "f_number"
    )
    bokeh: Value = _control(
        "setting", units.BLUR, "Generative Photography's blur parameter K.", "bokeh"
    )
    focus: Value = _control(
        "setting", units.DISTANCE, "Focus distance in metres. Default: the foreground.", "focus_m"
    )
    focus_at: Value = _control("setting", None, "Focus on the point X,Y, as shares of the frame.")
    shutter: Value = _control("setting", units.SHUTTER, "Exposure time in seconds.", "shutter_s")
    iso: Value = _control("setting", units.ISO, "Sensor gain.", "iso")
    kelvin: Value = _control("setting", units.KELVIN, "Colour of the light: low is warm.", "kelvin")
    white_balance: Value = _control(
        "setting", units.KELVIN, "The camera's dial: low is blue.", "white_balance_k"
    )

    blades: Value = _control("fixed", units.BLADES, "Number of aperture blades. Default: round.")
    ease: Value = _control(
        "fixed", None, "Timing between keyframes: linear, in, out, in-out or step."
    )
    source_focal_length: Value = _control(
        "fixed", units.FOCAL_LENGTH, "The input's lens. Default: EXIF, then 24 mm."
    )
    source_shutter: Value = _control(
        "fixed", units.SHUTTER, "The input's exposure time. Default: EXIF, then 0.2 s."
    )
    source_iso: Value = _control("fixed", units.ISO, "The input's ISO. Default: EXIF, then 100.")

    def __post_init__(self) -> None:
        for name, typed in self.given().items():
            object.__setattr__(self, name, _normal_form(name, typed))
        for first, second in _RIVALS:
            if {first, second} <= self.given().keys():
                raise UserError(f"{flag(first)} and {flag(second)} set the same thing. Give one.")
        if self.circles() and self.focus and math.isinf(self.keys("focus")[0].value):
            raise UserError("An orbit or a dolly zoom needs a finite --focus to work around.")

    def __repr__(self) -> str:
        return f"Shot({', '.join(f'{name}={value!r}' for name, value in self.given().items())})"

    def given(self, *kinds: Kind) -> dict[str, Any]:
        """The controls that are set, of these kinds or of all."""
        return {
            name: getattr(self, name)
            for name, control in CONTROLS.items()
            if getattr(self, name) is not None and (not kinds or control.kind in kinds)
        }

    def moving(self, *kinds: Kind) -> list[str]:
        """The names of the moves that are not zero throughout."""
        names = self.given(*(kinds or ("move", "travel")))
        return [name for name in names if any(key.value for key in self.keys(name))]

    def updated(self, **changes: Any) -> "Shot":
        """A copy with some controls changed. Setting one of two rivals clears the other."""
        cleared = {a: None for pair in _RIVALS for a, b in (pair, pair[::-1]) if b in changes}
        return replace(self, **(cleared | changes))

    def keys(self, name: str) -> list[Key]:
        """A move or a setting as timed keyframes."""
        curve, is_move = getattr(self, name), CONTROLS[name].kind != "setting"
        if isinstance(curve, float):
            start = -curve if name == "rotate" else 0.0
            return evenly_spaced([start, curve] if is_move else [curve])
        if not isinstance(curve[0], Key):
            return evenly_spaced(curve)
        return [Key(0, 0), *curve] if is_move and curve[0].at > 0 else list(curve)

    def circles(self) -> bool:
        """Whether a move is defined by where the subject is."""
        return bool({"orbit", "dolly_zoom"} & set(self.moving()))

    def is_constant(self) -> bool:
        curves = self.given("setting").values()
        return not self.moving() and all(isinstance(c, float) or len(c) == 1 for c in curves)

    def sweep_length(self) -> int | None:
        """How many values the shot lists, if it is only a list of settings."""
        lists = [v for v in self.given("setting").values() if isinstance(v, tuple) and len(v) > 1]
        if self.moving() or not lists or any(isinstance(values[0], Key) for values in lists):
            return None
        return max(map(len, lists))


CONTROLS: dict[str, Control] = {f.name: f.metadata["control"] for f in fields(Shot)}


def _normal_form(name: str, typed: Any) -> Any:
    control = CONTROLS[name]
    if control.quantity is None:
        return read_ease(typed) if name == "ease" else _read_points(typed)
    if control.kind != "fixed":
        return read_curve(typed, control.quantity, flag(name))
    number = control.quantity.read(typed, flag(name))
    if name == "blades" and not number.is_integer():
        raise UserError(f"--blades: {typed} is not a whole number. Write it like 6.")
    return int(number) if name == "blades" else number


def _read_points(typed: Any) -> tuple[tuple[float, float], ...]:
    """One point, or evenly spaced ones for a rack focus."""
    points = typed.split(":") if isinstance(typed, str) else typed
    if isinstance(points, Sequence) and points and not isinstance(points[0], Sequence):
        points = [points]
    if not isinstance(points, Sequence) or not points:
        points = [()]
    pairs = [p.strip("() ").split(",") if isinstance(p, str) else p for p in points]
    if any(not isinstance(pair, Sequence) or len(pair) != 2 for pair in pairs):
        raise UserError(f"--focus-at: can't read {typed!r}. Write X,Y as shares, like 0.4,0.6.")
    return tuple(
        (units.SHARE.read(x, "--focus-at"), units.SHARE.read(y, "--focus-at")) for x, y in pairs
    )
