import numpy as np
import pytest
import torch
from scenes import texture

from camerawork import Shot
from camerawork.camera.path import views_from_source
from camerawork.motion.canvas import agreed, refilm
from camerawork.motion.noise import travelling_noise


def views(size, frames=5, **shot):
    return views_from_source(Shot(**shot), frames, (size, size))


def draft_with_subject():
    """A still, redless scene, crossed by a red square at 4 px a frame."""
    draft = (torch.from_numpy(texture(64, 64)).permute(2, 0, 1) / 255).repeat(5, 1, 1, 1)
    draft[:, 0] = 0
    subject = torch.zeros(5, 64, 64, dtype=torch.bool)
    for frame in range(5):
        draft[frame, 0, 20:30, 36 + 4 * frame : 46 + 4 * frame] = 1
        subject[frame, 18:32, 34 + 4 * frame : 48 + 4 * frame] = True
    return draft, subject


def test_the_subject_keeps_its_own_motion():
    guide = refilm(*draft_with_subject(), views(64), views(64, pan_x=0.5), torch.Generator())
    lefts = [int((frame[0, 25] > 0.5).nonzero()[0]) for frame in guide.pixels]
    assert lefts == [36, 32, 28, 24, 20]


def test_exposed_ground_is_background_and_stays_put():
    guide = refilm(*draft_with_subject(), views(64), views(64, pan_x=0.5), torch.Generator())
    assert not guide.seen[-1, :, 32:].any()
    assert guide.pixels[-1, 0, :, 32:].abs().max() < 0.01
    assert torch.allclose(guide.pixels[2, ..., 48:], guide.pixels[4, ..., 32:48], atol=1e-3)


def test_ground_that_any_frame_of_the_draft_saw_is_used():
    scene = torch.from_numpy(texture(64, 96)).permute(2, 0, 1) / 255
    draft = torch.stack([scene[..., 8 * frame : 8 * frame + 64] for frame in range(5)])
    guide = refilm(
        draft,
        torch.zeros(5, 64, 64, dtype=torch.bool),
        views(64, pan_x=0.5),
        views(64),
        torch.Generator(),
    )
    assert guide.seen.all()
    assert torch.allclose(guide.pixels, draft[:1], atol=1e-3)


@pytest.mark.parametrize(
    "shot", [{"pan_x": 0.37}, {"zoom": 6}, {"zoom": -0.48}, {"rotate": 16}, {"yaw": 170}]
)
def test_travelling_noise_is_white_with_unit_variance(shot):
    noise = travelling_noise(views(16, **shot), 64, (16, 16), torch.Generator().manual_seed(0))
    assert noise.std((1, 2, 3)).numpy() == pytest.approx(np.ones(5), abs=0.03)
    assert (noise[..., 1:] * noise[..., :-1]).mean((1, 2, 3)).abs().max() < 0.03


def test_travelling_noise_follows_the_scene_by_parts_of_a_cell():
    noise = travelling_noise(views(16, pan_x=0.125), 64, (16, 16), torch.Generator().manual_seed(0))
    assert torch.allclose(noise[4, ..., :-2], noise[0, ..., 2:], atol=1e-5)
    assert (noise[1] * noise[0]).mean().item() == pytest.approx(0.5, abs=0.03)


def test_exposed_ground_has_the_backgrounds_detail_and_is_no_mirror_image():
    guide = refilm(*draft_with_subject(), views(64), views(64, pan_x=0.5), torch.Generator())
    known, exposed = guide.pixels[-1, 1].split(32, dim=1)
    assert exposed.diff().std() > 0.6 * known.diff().std()
    assert np.corrcoef(exposed.flatten(), known.flip(1).flatten())[0, 1] < 0.3


def test_frames_agree_on_the_ground_but_not_on_the_subject():
    draft, subject = draft_with_subject()
    flicker = torch.tensor([0.1, -0.1, 0, 0.2, -0.2]).view(5, 1, 1, 1)
    result = agreed(draft + flicker, subject[:, None].float(), views(64))
    assert torch.allclose(result[..., 40:, :], draft[..., 40:, :], atol=1e-3)
    assert torch.allclose(result[:, 0][subject], (draft + flicker)[:, 0][subject])
