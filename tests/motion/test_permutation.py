import pytest
import torch

from camerawork import Shot
from camerawork.camera.path import views_from_source
from camerawork.motion.permutation import permute

FRAMES, CELLS = 9, 16


def moved(aligned=True, **shot):
    """Each cell holds its own frame, row and column, and whether it is on the subject."""
    places = torch.meshgrid(*map(torch.arange, (FRAMES, CELLS, CELLS)), indexing="ij")
    subject = (places[1] - 7).abs().maximum((places[2] - 4 - places[0]).abs()) <= 3
    views = views_from_source(Shot(**shot), FRAMES, (CELLS, CELLS))
    latent = torch.stack([*places, subject], 1).float()
    return latent, permute(latent, views, subject, torch.Generator().manual_seed(0), aligned)


def test_a_pan_moves_whole_cells_of_the_same_frame():
    latent, result = moved(pan_x=0.5)
    for frame in range(FRAMES):
        assert torch.equal(result[frame, ..., : CELLS - frame], latent[frame, ..., frame:])


def test_side_holes_come_from_the_background_of_their_own_row():
    latent, result = moved(pan_x=0.5)
    holes = result[-1, ..., 8:]
    assert not holes[3].any()
    assert torch.equal(holes[1], latent[-1, 1, :, 8:])
    assert len(holes[2].unique()) > 8


def test_top_holes_come_from_the_background_of_their_own_column():
    latent, result = moved(pan_y=-0.5)
    assert not result[-1, 3, :8].any()
    assert torch.equal(result[-1, 2, :8], latent[-1, 2, :8])


@pytest.mark.parametrize("aligned", [True, False])
def test_filled_cells_stay_put_only_with_alignment(aligned):
    _, result = moved(aligned, pan_x=0.5)
    travels = [
        torch.equal(result[i, ..., CELLS - i :], result[-1, ..., 8 : 8 + i]) for i in range(1, 8)
    ]
    assert travels == [aligned] * 7


def test_a_zoom_out_fills_its_ring_and_corners_from_background():
    _, result = moved(zoom=-0.5)
    ring = torch.ones(CELLS, CELLS, dtype=torch.bool)
    ring[4:12, 4:12] = False
    assert not result[-1, 3][ring].any()
    assert result[-1, 2, 8, 4:12].diff().tolist() == [2] * 7


def test_a_row_that_is_all_subject_borrows_from_the_nearest():
    subject = torch.zeros(2, 8, 8, dtype=torch.bool)
    subject[:, :3] = True
    rows = torch.arange(8.0)[:, None].expand(2, 1, 8, 8)
    views = views_from_source(Shot(pan_x=0.5), 2, (8, 8))
    assert (permute(rows, views, subject, torch.Generator())[1, 0, :3, 4:] == 3).all()
