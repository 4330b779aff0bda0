import numpy as np
import pytest
import torch
from scipy import ndimage

from camerawork.optics.texture import Texture


@pytest.mark.parametrize("shape", [(1, 9, 7), (3, 1, 1), (4, 2, 30), (6, 9, 7), (3, 2, 40_000)])
@pytest.mark.parametrize("count", [0, 1, 3, 40_000])
def test_points_are_read_as_scipy_reads_them(shape, count):
    rng = np.random.default_rng(0)
    planes = rng.random(shape, np.float32)
    # Odd sixteenths: never a tie between pixels, and exact for every release of OpenCV.
    rows, columns = (rng.integers(-40, 8 * side + 40, count) / 8 + 1 / 16 for side in shape[1:])
    texture = Texture(torch.from_numpy(planes))
    for order, mode in enumerate(["nearest", "bilinear"]):
        found = texture.at(torch.tensor(columns).float(), torch.tensor(rows).float(), mode=mode)
        true = [
            ndimage.map_coordinates(p, [rows, columns], order=order, mode="nearest") for p in planes
        ]
        assert np.allclose(found.T, true, atol=0.01)


def test_the_cubic_passes_through_the_pixels():
    planes = torch.rand(5, 6, 7, generator=torch.manual_seed(0))
    rows, columns = torch.cartesian_prod(torch.arange(6.0), torch.arange(7.0)).T
    assert torch.allclose(Texture(planes).at(columns, rows, mode="bicubic").T, planes.flatten(1))
