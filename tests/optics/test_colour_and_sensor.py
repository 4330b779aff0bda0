from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scenes import light, shared, texture

import camerawork as cw
from camerawork.optics.colour import paper_rgb, planckian_xy

BLACKBODY = np.genfromtxt(
    Path(__file__).parents[1] / "fixtures/blackbody.csv", delimiter=",", names=True
)
KELVINS, XY = BLACKBODY[BLACKBODY.dtype.names[0]], np.stack([BLACKBODY["x"], BLACKBODY["y"]], 1)
XYZ_FROM_SRGB = [[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]]


def grey(level=0.18, side=64):
    return np.full((side, side, 3), level, np.float32)


def test_the_locus_is_within_0_002_of_the_table():
    assert np.abs([planckian_xy(kelvin) for kelvin in KELVINS] - XY).max() < 0.002


@pytest.mark.parametrize("row", [0, 10, 40, -1])
def test_grey_takes_the_colour_of_the_light_at_equal_luminance(row):
    xyz = XYZ_FROM_SRGB @ light(grey(), cw.Shot(kelvin=KELVINS[row]))[0, 0]
    assert xyz[:2] / xyz.sum() == pytest.approx(XY[row], abs=0.002)
    assert xyz[1] == pytest.approx(0.18, rel=0.01)


def test_a_low_white_balance_is_blue_and_cancels_a_warm_light():
    red, _, blue = light(grey(), cw.Shot(white_balance=3200))[0, 0]
    assert blue > 2 * red
    assert np.array_equal(
        cw.render(texture(), cw.Shot(kelvin=3200, white_balance=3200))[0], texture()
    )


def test_the_papers_formula_keeps_its_jumps():
    assert [round(paper_rgb(k)[0]) for k in (6600, 6601, 8800, 8801)] == [255, 244, 214, 173]
    assert paper_rgb(1000)[2] == 0


@pytest.mark.parametrize(
    "shot",
    [
        {"shutter": 0.4},
        {"iso": 200},
        {"shutter": 0.05, "iso": 800},
        {"shutter": "1/50", "source_shutter": "1/100"},
    ],
)
def test_a_stop_doubles_linear_light(shot):
    assert light(grey(), cw.Shot(**shot)).mean() == pytest.approx(0.36, rel=0.005)


@pytest.mark.parametrize("iso", [400, 102_400])
def test_noise_is_photon_noise_plus_read_noise(iso):
    white_e = 40_000 * 100 / iso
    result = light(grey(0.4), cw.Shot(iso=iso, shutter=0.2 * 100 / iso))
    assert result.mean() == pytest.approx(0.4, rel=0.01)
    assert result.std() == pytest.approx(np.sqrt(0.4 * white_e + 2.5**2) / white_e, rel=0.03)


def test_the_well_fills_and_the_converter_has_steps():
    assert (light(grey(), cw.Shot(shutter=20)) == 1).all()
    codes = light(grey(), cw.Shot(shutter=0.1)) * (2**14 - 1)
    assert np.abs(codes - codes.round()).max() < 0.01


def test_dark_current_adds_noise_to_long_exposures():
    short, long = (
        light(grey(0.5), cw.Shot(iso=25_600, source_iso=25_600, shutter=s, source_shutter=s)).std()
        for s in (0.1, 600)
    )
    assert long**2 - short**2 == pytest.approx(600 * 0.2 / 156.25**2, rel=0.15)


def test_noise_follows_the_seed():
    first, again, other = (light(grey(), cw.Shot(iso=200), seed=seed) for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_the_sources_own_exposure_leaves_a_photo_as_it_was():
    assert (
        np.abs(np.asarray(cw.render(texture(), cw.Shot(shutter=0.2))[0], float) - texture()).mean()
        < 1.5
    )


@pytest.mark.parametrize(("source", "target"), [(1, 8), (1, 0.125), (8, 1), (0.125, 1)])
def test_three_stops_on_a_real_bracket(source, target):
    folder = shared("samples/series/exposure_room")
    result = cw.render(folder / f"t{source}.jpg", cw.Shot(shutter=target))[0]
    assert np.mean(result) == pytest.approx(
        np.mean(Image.open(folder / f"t{target}.jpg")), rel=0.12
    )
