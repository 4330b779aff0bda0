import numpy as np
import pytest
from scenes import card_over_wall, centroid, light, psnr, texture
from scipy import ndimage

import camerawork as cw

LENS = {"source_focal_length": 45}  # 200 px on a frame 160 wide


def card_mask(frame):
    frame = np.asarray(frame, int)
    return frame[..., 0] > frame[..., 2]


def filmed(frames=1, options=None, **shot):
    image, depth = card_over_wall(1, 10)
    stream = cw.render_stream(
        image, cw.Shot(**shot, **LENS), depth, frames=frames, holes=True, **options or {}
    )
    return image, [(f.picture.codes(), f.holes.values[..., 0] > 0) for f in stream]


def test_no_move_changes_nothing():
    assert np.array_equal(cw.render(texture())[0], texture())
    image, ((first, holes), _) = filmed(2, truck=0.1)
    assert psnr(first, image) > 50
    assert not holes.any()


def test_a_pan_of_whole_pixels_copies_them():
    image, ((frame, holes),) = filmed(pan_x=0.25)
    assert np.array_equal(frame[:, :120], image[:, 40:])
    assert holes[:, 120:].all()
    assert not holes[:, :120].any()


@pytest.mark.parametrize(
    ("shot", "centre", "side"),
    [
        ({"truck": 0.1}, (60, 60), 40),
        ({"pedestal": 0.1}, (80, 80), 40),
        ({"dolly": 0.2}, (80, 60), 50),
        ({"dolly": -0.25}, (80, 60), 32),
        ({"dolly_zoom": 0.3}, (80, 60), 40),
        ({"orbit": 8, "focus": 1}, (80, 60), 40),
        ({"focal_length": 90}, (80, 60), 80),
        ({"focal_length": 22.5}, (80, 60), 20),
    ],
)
def test_the_card_goes_where_geometry_says(shot, centre, side):
    _, ((frame, holes),) = filmed(**shot)
    card = card_mask(frame) & ~holes
    assert centroid(card) == pytest.approx(centre, abs=0.7)
    assert np.sqrt(card.sum()) == pytest.approx(side, abs=1.2)


def test_hidden_ground_is_textured_background_that_stays_put():
    image, (_, (middle, _), (last, holes)) = filmed(3, truck=0.1)
    assert psnr(last[:30, :150], image[:30, 2:152]) > 50
    uncovered = np.s_[42:78, 82:96]
    assert holes[uncovered].all()
    assert holes[:, :150].sum() == pytest.approx(40 * 18, rel=0.15)
    assert not card_mask(last[uncovered]).any()
    for axis in (0, 1):
        detail = [
            np.abs(np.diff(x[..., 2].astype(float), axis=axis)).mean()
            for x in (last[uncovered], image[:30])
        ]
        assert detail[0] > 0.5 * detail[1]
    assert psnr(middle[42:78, 93:98], last[42:78, 92:97]) > 45


@pytest.mark.parametrize(
    ("shot", "scale"),
    [
        ({"pan_x": 0.25}, 1.25),
        ({"zoom": -0.2}, 1.25),
        ({"zoom": 0.3}, 1),
        ({"roll": 90}, 4 / 3 * 1.25),
        ({"yaw": 5, "truck": 0.1}, None),
    ],
)
def test_fit_crops_just_enough(shot, scale):
    _, frames = filmed(9, {"fit": True}, **shot)
    assert not any(holes[:, [0, -1]].any() or holes[[0, -1]].any() for _, holes in frames)
    if scale:
        assert np.sqrt(card_mask(frames[0][0]).sum()) == pytest.approx(40 * scale, rel=0.03)


def test_another_shape_of_output_is_cropped_not_stretched():
    _, ((frame, holes),) = filmed(options={"size": (60, 60)})
    assert card_mask(frame)[20:40, 20:40].mean() > 0.95
    assert card_mask(frame).sum() == pytest.approx(400, rel=0.1)
    assert not holes.any()


def test_a_moving_camera_blurs_over_the_open_shutter():
    image = np.full((120, 160, 3), 0.01, np.float32)
    image[:, 120] = 0.9
    # 60 px in 3 s, open for 1 s: a streak of 20 px.
    row = light(image, cw.Shot(pan_x=60 / 160, shutter=1, source_shutter=1))[..., 0].mean(0) - 0.01
    assert (row[:90] > row.max() / 2).sum() == pytest.approx(20, abs=1.5)
    assert centroid(row[None, :90])[0] == pytest.approx(60.5, abs=0.5)


@pytest.mark.parametrize(
    ("shot", "cause"),
    [({"yaw": 100}, "too far"), ({"dolly": 2}, "forward"), ({"focus": 2}, "--f-number")],
)
def test_impossible_shots_are_refused(shot, cause):
    with pytest.raises(cw.UserError, match=cause):
        filmed(**shot)


@pytest.mark.parametrize("shot", [cw.Shot(truck=0.1), cw.Shot(bokeh=(2, 60), shutter=0.1)])
def test_more_cores_give_the_same_frames(shot):
    import torch
    from scenes import card_over_wall

    photo, depth_m = (np.repeat(np.repeat(plane, 3, 0), 3, 1) for plane in card_over_wall())
    before, clips = torch.get_num_threads(), []
    for threads in (1, 3):
        torch.set_num_threads(threads)
        clips.append(np.array(cw.render(photo, shot, depth_m, frames=3, device="cpu"), int))
        assert torch.get_num_threads() == threads
    torch.set_num_threads(before)
    assert np.abs(clips[0] - clips[1]).max() <= 1


@pytest.mark.parametrize("softness_px", [0.5, 1.5])
def test_a_soft_edged_subject_leaves_no_ring_on_the_sky(softness_px):
    y, x = np.mgrid[:120, :160]
    disc, sky = np.hypot(x - 110, y - 60) < 20, np.array([0.2, 0.4, 0.8])
    alpha = ndimage.gaussian_filter(disc * 1.0, softness_px)[..., None]
    photo = (sky + alpha * ([0.8, 0.05, 0.05] - sky)).astype(np.float32)
    # 107 px of lens: the disc goes 64 px left, and the sky stays.
    moved = light(photo, cw.Shot(truck=1.2), np.where(disc, 2, 1e4))
    assert moved[60, 46, 0] == pytest.approx(0.8, abs=0.01)
    assert np.abs(moved[:, 80:] - sky).max() < 0.02
