import pytest
import torch
from torch.nn import functional as F

from camerawork.models import winograd


@pytest.mark.parametrize(
    ("batch", "height", "width", "bias"),
    [(9, 32, 32, True), (1, 101, 99, True), (600, 3, 5, False)],
)
def test_it_is_the_convolution_to_rounding(batch, height, width, bias, monkeypatch):
    torch.manual_seed(0)
    conv = torch.nn.Conv2d(640, 200, 3, padding=1, bias=bias)
    images = torch.randn(batch, 640, height, width)
    with torch.no_grad():
        true = conv(images)
        monkeypatch.delattr(F, "conv2d")
        assert torch.allclose(winograd.convolve(conv, images), true, atol=5e-5)


@pytest.mark.parametrize(
    "options", [{"stride": 2}, {"dilation": 2}, {"groups": 2}, {"padding_mode": "circular"}]
)
def test_other_convolutions_are_left_alone(options):
    assert winograd.suits(torch.nn.Conv2d(128, 128, 3, padding=1))
    assert not winograd.suits(torch.nn.Conv2d(128, 128, 3, padding=1, **options))
