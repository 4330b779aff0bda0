"""`tiny`, started from a frame of its world, against that world's geometry."""

import numpy as np
import pytest
from tiny_targets import layer_ratios

import camerawork as cw
from camerawork.camera.camera import Camera
from camerawork.training.world.captions import Attributes
from camerawork.training.world.scene import Flight, Scene


@pytest.mark.parametrize("shot", [cw.Shot(truck=-1.3), cw.Shot(orbit=-12, focus=12)])
def test_near_and_far_layers_move_as_geometry_says(tiny, shot):
    world = Scene(Attributes("meadow", "noon", "balloon", "blue"), np.random.default_rng(21))
    camera, flight = Camera(24), Flight(np.array([[-0.1, -0.1]]), 1)
    image = world.film([camera], camera, flight).frames[0]
    depth_m = world.depth_m(camera, camera, flight.places[0], 1)
    clip = np.array(cw.generate("a blue balloon", shot, tiny, image=image, depth=depth_m))
    assert np.array_equal(clip[0], image)
    ratios = layer_ratios(clip, depth_m, shot)
    assert len(ratios) >= 2
    assert list(ratios.values()) == pytest.approx([1] * len(ratios), abs=0.15)


def test_exposure_and_colour_are_applied_after_the_model(tiny):
    image = np.random.default_rng(0).integers(40, 200, (32, 32, 3), np.uint8)
    options = {"image": image, "frames": 3, "steps": 2, "size": (32, 32)}
    plain = cw.generate("a kite", cw.Shot(zoom=0.2), tiny, **options)
    warm = cw.generate("a kite", cw.Shot(zoom=0.2, kelvin=3000), tiny, **options)
    assert np.array_equal(warm, cw.render(plain, cw.Shot(kelvin=3000)))


def test_a_depth_map_of_another_shape_is_refused_before_any_step(tiny, monkeypatch):
    monkeypatch.setattr(tiny.unet, "forward", None)
    with pytest.raises(cw.UserError, match="different shape"):
        cw.generate("a kite", cw.Shot(dolly=0.2), tiny, depth=np.full((20, 60), 3.0))
