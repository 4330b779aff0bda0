import cv2
import numpy as np
import OpenEXR
import pytest
from scenes import card_over_wall, psnr, shared, texture

import camerawork as cw
from camerawork.media.depth import infer_kind, open_depth
from camerawork.optics.disparity import aligned, without_holes
from camerawork.stage.steadying import Steadier

SHOT = cw.Shot(f_number=1.4, focus=1, source_focal_length=90)


def room():
    """The card and the wall, over a floor."""
    image, depth = card_over_wall(1, 5)
    depth[85:] = 1 / np.linspace(0.2, 1, 35)[:, None]
    return image, depth.astype(np.float32)


def test_every_format_gives_the_same_picture(tmp_path):
    image, depth = room()
    np.save(tmp_path / "depth.npy", depth[None])
    cv2.imwrite(tmp_path / "depth.png", (depth * 1000).round().astype(np.uint16))
    cv2.imwrite(tmp_path / "tum.png", (depth * 5000).round().astype(np.uint16))
    cv2.imwrite(tmp_path / "disp.pfm", 40 / depth + 3)
    cv2.imwrite(tmp_path / "bright.png", (255 / depth).round().astype(np.uint8))
    OpenEXR.File({}, {"Z": depth}).write(str(tmp_path / "depth.exr"))
    expected = cw.render(image, SHOT, depth)[0]
    for name, options in {
        "depth.npy": {}, "depth.png": {}, "depth.exr": {},
        "tum.png": {"depth_kind": "mm", "depth_scale": "1/5"},
        "disp.pfm": {"depth_range": (1, 5)}, "bright.png": {"depth_range": "1:5"},
    }.items():  # fmt: skip
        assert (
            psnr(cw.render(image, SHOT, tmp_path / name, **options)[0], np.add(expected, 0.01)) > 45
        ), name


@pytest.mark.parametrize(
    "disguise",
    [
        lambda depth: (depth * 50).astype(np.uint8),
        lambda depth: 10 / depth,
        lambda depth: 1 / depth,
        lambda depth: (depth - 1) / 4,
        lambda depth: depth * 1000,
        lambda depth: (depth * 5000).astype(np.uint16),
        lambda depth: (65535 / depth).astype(np.uint16),
    ],
)
def test_an_ambiguous_map_asks_for_its_kind(disguise):
    image, depth = room()
    with pytest.raises(cw.UserError, match="--depth-kind"):
        cw.render(image, SHOT, disguise(depth))


@pytest.mark.parametrize(
    ("depth", "cause"),
    [
        (np.full((120, 160), np.nan), "no depth"),
        (np.ones((160, 120)) * 2, "different shape"),
        (texture() * np.uint8([1, 0, 1]), "colour"),
        (np.ones((3, 120, 160)), "3 maps"),
    ],
)
def test_unusable_maps_name_their_cause(depth, cause):
    with pytest.raises(cw.UserError, match=cause):
        cw.render(texture(), SHOT, depth)


def test_holes_take_the_depth_of_what_they_look_like():
    image, depth = card_over_wall()
    holed = (1 / depth).astype(np.float32)
    holed[50:70, 57:63] = holed[10:30, 10:30] = np.nan
    assert without_holes(holed, image.astype(np.float32) / 255) == pytest.approx(1 / depth)


def test_a_coarse_map_is_aligned_to_the_photos_edges():
    image, depth = card_over_wall()
    image, disparity = (
        np.roll(image, (2, 3), (0, 1)),
        np.roll(1 / depth, (2, 3), (0, 1)).astype(np.float32),
    )
    coarse = cv2.resize(disparity, (20, 15), interpolation=cv2.INTER_AREA)
    result, _ = aligned(coarse, (image.astype(np.float32) / 255) ** 2.2)
    assert (np.abs(result - disparity) > 0.2).sum() < 0.2 * (
        np.abs(cv2.resize(coarse, (160, 120)) - disparity) > 0.2
    ).sum()


def test_a_clips_depth_follows_the_scene_without_flicker():
    image, depth = room()
    rng, steadier, maps = np.random.default_rng(0), Steadier(), []
    for frame in range(12):
        wobble = cv2.resize(rng.normal(0, 0.04, (3, 4)), (160, 120), interpolation=cv2.INTER_CUBIC)
        values = (np.roll(1 / depth, frame, 1) + wobble) * rng.uniform(1, 9) + rng.uniform(0, 3)
        steadied = steadier.steadied(values.astype(np.float32), np.roll(image, frame, 1))
        maps.append(np.roll(steadied, -frame, 1))
    assert np.abs(np.diff(maps[3:], axis=0)).mean() < 0.015  # a third of the wobble's 0.045
    assert np.corrcoef(maps[-1].ravel(), 1 / depth.ravel())[0, 1] > 0.98


@pytest.mark.parametrize(
    ("name", "kind", "nearest"),
    [
        ("motorcycle_disp.pfm", "inverse", None), ("motorcycle_inverse8.png", "inverse", None),
        ("street_disparity.jpg", "inverse", None), ("motorcycle_depth_mm.png", "millimetres", 2110),
        ("arkit_room_depth.png", "millimetres", 1566), ("arkit_room_depth_m.npy", "metres", 1.566),
    ],
)  # fmt: skip
def test_real_maps(name, kind, nearest):
    values = next(open_depth(shared(f"samples/rgbd/{name}")).maps)
    assert infer_kind(values, name) == kind
    assert nearest is None or values[values > 0].min() == pytest.approx(nearest, rel=1e-3)


def test_kinect_units_are_not_taken_for_millimetres():
    values = next(open_depth(shared("samples/rgbd/tum_desk_depth.png")).maps)
    with pytest.raises(cw.UserError, match="TUM"):
        infer_kind(values, "tum_desk_depth.png")
