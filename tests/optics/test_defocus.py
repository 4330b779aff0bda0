import numpy as np
import pytest
import torch
from scenes import card_over_wall, decoded, light, texture
from scipy import signal

import camerawork as cw
from camerawork.optics.defocus import defocus

LENS = {"source_focal_length": 90}  # 400 px on a frame 160 wide


def lamp(size=160, strength=100):
    image = np.zeros((size, size, 3), np.float32)
    image[size // 2, size // 2] = strength
    return image


@pytest.mark.parametrize(("size", "f_number"), [(160, 4), (160, 1), (1600, 2)])
def test_a_point_becomes_a_disc_of_the_thin_lens_radius(size, f_number):
    radius_px = size * 90 / 36 * 0.09 / (2 * f_number) * abs(1 / 10 - 1 / 1)
    disc = light(
        lamp(size), cw.Shot(f_number=f_number, focus=1, **LENS), np.full((size, size), 10.0)
    )[..., 0]
    assert disc.sum() == pytest.approx(100, rel=0.01)
    offsets = np.arange(size) - size // 2
    assert np.sqrt(4 * disc.sum(0) @ offsets**2 / 100) == pytest.approx(radius_px, rel=0.02)
    assert disc.max() == pytest.approx(100 / (np.pi * radius_px**2), rel=0.05)


def test_blades_make_a_polygon_of_equal_area_that_flips_in_front_of_the_focus():
    behind, before = (
        light(
            lamp(161),
            cw.Shot(f_number=1, focus=focus, blades=3, **LENS),
            np.full((161, 161), depth),
        )[..., 0]
        for focus, depth in ((1, 10.0), (10, 1.0))
    )
    assert (behind > behind.max() / 2).sum() == pytest.approx(np.pi * 16.3**2, rel=0.05)
    assert np.allclose(behind, before[::-1], atol=2e-3)
    assert not np.allclose(behind, before, atol=0.05)


def test_the_papers_bokeh_is_a_radius_in_pixels_across_the_whole_depth_range():
    depth = np.full((160, 160), 10.0)
    depth[:20] = 1
    disc = light(lamp(), cw.Shot(bokeh=12, focus=1), depth)[..., 0]
    assert np.sqrt((disc > disc.max() / 2).sum() / np.pi) == pytest.approx(12, rel=0.04)


@pytest.mark.parametrize("focus", [{}, {"focus": 1}, {"focus_at": (0.5, 0.5)}])
def test_a_sharp_subject_has_no_halo(focus):
    image, depth = card_over_wall()
    result = np.asarray(cw.render(image, cw.Shot(f_number=1.4, **focus, **LENS), depth)[0])
    assert np.abs(result[41:79, 61:99].astype(int) - image[41:79, 61:99]).max() <= 1
    beside = result[40:80, 52:59]
    assert beside[..., 0].max() < 35
    assert beside[..., 2].std() < 0.3 * image[40:80, 52:59, 2].std()


def test_a_blurred_foreground_is_half_clear_at_its_edge():
    image, depth = np.zeros((120, 160, 3), np.float32), np.full((120, 160), 10.0)
    image[..., 2] = 0.5
    image[:, :80], depth[:, :80] = (0.5, 0, 0), 1
    row = light(image, cw.Shot(f_number=1, focus=10, **LENS), depth)[60]
    # The share of a disc of radius 16.2 px that lies beyond a straight edge.
    offset = np.clip((np.arange(160) + 0.5 - 80) / 16.2, -1, 1)
    cover = (np.arccos(offset) - offset * np.sqrt(1 - offset**2)) / np.pi
    assert row[:, 0] == pytest.approx(0.5 * cover, abs=0.01)
    assert row[:, 2] == pytest.approx(0.5 * (1 - cover), abs=0.01)


def test_a_rack_focus_goes_from_one_point_to_another():
    image, depth = card_over_wall()
    first, last = np.array(
        cw.render(image, cw.Shot(f_number=2, focus_at="0.5,0.5:0.1,0.1", **LENS), depth), int
    )
    assert (
        np.abs(first - image)[45:75, 65:95].max() <= 1 < np.abs(last - image)[45:75, 65:95].mean()
    )
    assert np.abs(last - image)[:25].max() <= 1 < np.abs(first - image)[:25].mean()


def test_a_subject_with_depth_of_its_own_stays_sharp_all_over():
    image, depth = card_over_wall()
    depth[40:80, 60:100] = np.linspace(0.93, 1.07, 40)
    result = np.asarray(cw.render(image, cw.Shot(f_number=0.7, **LENS), depth)[0], int)
    assert np.abs(result - image)[43:77, 63:97].mean() < 0.5


def test_the_aperture_does_not_change_exposure():
    depth = np.linspace(6, 0.7, 120)[:, None].repeat(160, 1)
    result = cw.render(texture(), cw.Shot(f_number=1, focus=2, **LENS), depth)[0]
    assert decoded(result).mean() == pytest.approx(decoded(texture()).mean(), rel=0.01)


@pytest.mark.parametrize(("surround", "is_lamp"), [(15, True), (150, False)])
def test_clipped_spots_become_bright_discs_only_at_night(surround, is_lamp):
    image = np.full((160, 160, 3), surround, np.uint8)
    image[79:82, 79:82] = 255
    result = cw.render(image, cw.Shot(f_number=1.4, focus=1, **LENS), np.full((160, 160), 10.0))[0]
    gain = (decoded(result) - decoded(surround)).sum() / (decoded(image) - decoded(surround)).sum()
    assert gain > 5 if is_lamp else gain == pytest.approx(1, abs=0.2)


@pytest.mark.parametrize("radius_px", [-40, -13.5, -4.5, 2.5, 4.5, 8, 27])
def test_a_wall_is_blurred_by_a_disc_at_every_working_size(radius_px):
    wall = decoded(texture(201, 243, grain=2.5)).transpose(2, 0, 1)
    y, x = np.mgrid[-41:42, -41:42]
    disc = (abs(radius_px) + 0.5 - np.hypot(x, y)).clip(0, 1)
    true = signal.fftconvolve(wall, disc[None] / disc.sum(), "same")
    values = torch.tensor(np.vstack([wall, np.ones((1, 201, 243))])).float()
    error = defocus([(values, torch.full((201, 243), float(radius_px)))]).numpy() - true
    assert np.sqrt(np.mean(error[:, 45:-45, 45:-45] ** 2)) < 0.03 * wall.std()


@pytest.mark.parametrize("side", [-1, 1])
@pytest.mark.parametrize("shape", [(64, 600), (1, 600), (33, 601)])
def test_a_slope_hides_what_is_behind_it_at_every_blur(side, shape):
    radius_px = (side * torch.linspace(0, 30, shape[1])).expand(shape)
    white, black = torch.ones(4, *shape), torch.zeros(4, *shape)
    black[-1] = 1
    assert defocus([(white, radius_px), (black, radius_px - 8)]).min() > 0.9


def test_strips_leave_no_seams(monkeypatch):
    image, depth = card_over_wall()
    job = image, cw.Shot(f_number=2, **LENS), depth[::4, ::4]
    whole = light(*job)
    monkeypatch.setattr("camerawork.parallel._STRIP_PIXELS", 1)
    monkeypatch.setattr("camerawork.optics.defocus._STRIP_ROWS", 6)
    assert np.allclose(light(*job), whole, atol=1e-4)
