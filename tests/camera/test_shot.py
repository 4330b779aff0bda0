import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from camerawork import Shot, UserError
from camerawork.camera.path import frame_times, values_at
from camerawork.camera.shot import CONTROLS


def curve(name, frames, **shot):
    return values_at(Shot(**shot), name, frame_times(frames)).tolist()


@pytest.mark.parametrize(
    ("name", "typed", "value"),
    [
        ("shutter", "1/250", 0.004), ("shutter", "1 / 250 s", 0.004), ("shutter", "20ms", 0.02),
        ("shutter", '2"', 2), ("shutter", "\u00bd", 0.5), ("f_number", "f/2.8", 2.8),
        ("f_number", "F2.8", 2.8), ("f_number", "\u0192/8", 8), ("focal_length", "50 mm", 50),
        ("kelvin", "5600K", 5600), ("pan_x", "35%", 0.35), ("pan_x", "\u22120.5", -0.5),
        ("iso", "ISO 400", 400), ("focus", "80cm", 0.8), ("focus", "inf", math.inf),
        ("yaw", "15\u00b0", 15), ("dolly", np.float32(0.5), 0.5),
    ],
)  # fmt: skip
def test_values_read_as_photographers_type_them(name, typed, value):
    assert getattr(Shot(**{name: typed}), name) == pytest.approx(value)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"zoom": -1}, "out of range"), ({"pan_x": math.nan}, "out of range"),
        ({"pan_x": "nan"}, "can't read"), ({"f_number": "2,8"}, "comma"),
        ({"shutter": "1/0"}, "can't read"), ({"kelvin": "50mm"}, "can't read"),
        ({"pan_x": "0:"}, "can't read"), ({"pan_x": []}, "0 keyframes"),
        ({"pan_x": True}, "not a number"), ({"pan_x": 10**400}, "out of range"),
        ({"f_number": 2, "bokeh": 3}, "same thing"), ({"ease": "inout"}, "in-out"),
        ({"focus_at": "0.4"}, "X,Y"), ({"focus_at": (400, 300)}, "out of range"),
        ({"zoom": [(0.5, 1), (0.5, 2)]}, "overlaps"), ({"blades": 5.5}, "whole"),
        ({"zoom": [{"at": 1, "valeu": 1}]}, "value"), ({"orbit": 5, "focus": "inf"}, "finite"),
    ],
)  # fmt: skip
def test_bad_values_name_their_cause(options, cause):
    with pytest.raises(UserError, match=cause):
        Shot(**options)


def test_one_number_is_a_moves_total_but_a_settings_constant():
    assert curve("pan_x", 3, pan_x=0.5) == [0, 0.25, 0.5]
    assert curve("rotate", 3, rotate=8) == [-8, 0, 8]
    assert curve("kelvin", 3, kelvin=3200) == [3200] * 3
    assert curve("pan_x", 1, pan_x=0.5) == [0.5]


def test_a_list_of_settings_is_hit_exactly_whatever_the_easing():
    values = [0.1, 0.7, 0.3, 0.9]
    assert curve("shutter", 4, shutter=values, ease="in-out") == values
    assert Shot(shutter=values).sweep_length() == 4
    assert Shot(shutter=values, zoom=0.1).sweep_length() is None


def test_settings_change_evenly_in_stops_mireds_and_dioptres():
    assert curve("f_number", 3, f_number="2:8")[1] == pytest.approx(4)
    assert curve("kelvin", 3, kelvin="3000:6000")[1] == pytest.approx(4000)
    assert curve("focus", 3, focus="1:inf")[1] == pytest.approx(2)


def test_easing_and_holds():
    assert curve("pan_x", 3, pan_x=1, ease="in") == [0, 0.25, 1]
    assert curve("pan_x", 3, pan_x=1, ease="ease-out") == [0, 0.75, 1]
    keys = [{"at": 0.25, "value": 1, "hold": 0.5}, {"at": 1, "value": 0}]
    assert curve("zoom", 9, zoom=keys) == [0, 0.5, 1, 1, 1, 1, 1, 0.5, 0]
    assert curve("zoom", 5, zoom={0.5: 1, "100%": 2}, ease="step") == [0, 0, 1, 1, 2]


@given(st.floats(-2, 2), st.integers(1, 200), st.sampled_from(["linear", "in", "out", "in-out"]))
def test_a_moves_size_never_depends_on_the_frame_count(total, frames, ease):
    assert curve("pan_x", frames, pan_x=total, ease=ease)[-1] == total


@given(st.sampled_from(list(CONTROLS)), st.text("0123456789.:/-,%efmkinf ", max_size=9))
def test_any_text_is_read_or_refused(name, text):
    try:
        shot = Shot(**{name: text})
    except UserError as error:
        message = str(error)
    else:
        message = None
        assert Shot(**shot.given()) == shot
    assert message is None or message.startswith("--" + name.replace("_", "-"))
