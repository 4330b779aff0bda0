import numpy as np
import pytest
from ray_traced import scores
from real_photos import stereo_db
from scenes import shared


@pytest.fixture(scope="module")
def db():
    return {name: scores(shared(f"optics/{name}")) for name in ("horse", "fence", "lamps")}


def test_depth_of_field_by_day(db):
    assert min(db["horse"]["dof"], db["fence"]["dof"]) >= 39


def test_depth_of_field_by_night(db):
    assert db["lamps"]["dof"] >= 27.5


def test_linear_light_beats_the_layered_baseline_by_night():
    assert scores(shared("optics/lamps"), "sharp_linear.npy")["dof"] > 32.7


def test_moves(db):
    assert (
        np.mean([row[k] for row in db.values() for k in ("zoom", "yaw", "truck", "dolly")]) >= 29.5
    )


def test_a_truck_turns_a_real_left_view_into_the_right_one():
    assert stereo_db() > 23.5
