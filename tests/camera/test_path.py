import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from camerawork import Shot
from camerawork.camera.camera import project
from camerawork.camera.path import cameras_at, source_camera, views_from_source
from camerawork.metrics.moves import describe_move

SIZE = (360, 240)  # at 24 mm, the focal length is 240 px


def moved(point, frame=-1, **shot):
    return project(views_from_source(Shot(**shot), 2, SIZE)[frame], np.array([point], float))[0]


def last_camera(**options):
    shot = Shot(**options)
    return cameras_at(shot, np.ones(1), source_camera(shot), SIZE, np.array([0, 0, 2.0]))[0]


@pytest.mark.parametrize(
    ("shot", "before", "after"),
    [
        ({"pan_x": 0.5}, (360, 120), (180, 120)),
        ({"pan_y": 0.25}, (180, 180), (180, 120)),
        ({"zoom": 1}, (190, 125), (200, 130)),
        ({"pan_x": 0.25, "zoom": 1}, (280, 120), (200, 120)),
        ({"yaw": 45}, (420, 120), (180, 120)),
        ({"pitch": 45}, (180, -120), (180, 120)),
        ({"roll": 90}, (190, 120), (180, 110)),
        ({"focal_length": 48}, (190, 120), (200, 120)),
    ],
)
def test_signs_and_sizes_worked_by_hand(shot, before, after):
    assert moved(before, **shot) == pytest.approx(after)


def test_rotate_sweeps_left_through_both_angles_on_the_papers_lens():
    shift_px = 360 * 15 / 64 * math.tan(math.radians(16))
    assert moved((180, 120), 0, rotate=16) == pytest.approx((180 - shift_px, 120))
    assert moved((180, 120), -1, rotate=16) == pytest.approx((180 + shift_px, 120))


def test_travel_is_in_opencv_axes():
    assert last_camera(truck=1, pedestal=2, dolly=0.5).position_m.tolist() == [1, -2, 0.5]


def test_an_orbit_goes_right_and_keeps_facing_the_subject():
    camera = last_camera(orbit=90)
    assert camera.position_m == pytest.approx([2, 0, 2])
    assert camera.world_from_camera[:, 2] == pytest.approx([-1, 0, 0])


def test_a_dolly_zoom_halves_the_lens_at_half_the_distance():
    assert last_camera(dolly_zoom=1).focal_length_mm == pytest.approx(12)


@given(st.floats(-1, 1), st.floats(-1, 1), st.floats(-0.8, 3), st.floats(-170, 170))
def test_combined_moves_each_keep_their_meaning(pan_x, pan_y, zoom, roll):
    asked = {"pan_x": pan_x, "pan_y": pan_y, "zoom": zoom, "roll": roll}
    view = views_from_source(Shot(**asked), 5, SIZE)[-1]
    assert describe_move(view, SIZE) == pytest.approx(asked, abs=1e-6)
