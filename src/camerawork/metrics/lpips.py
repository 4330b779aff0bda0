"""LPIPS 0.1 on VGG16 (Zhang et al., 2018). Its linear heads are theirs, under their licence."""

from pathlib import Path

import torch
from huggingface_hub import hf_hub_download
from safetensors import safe_open
from safetensors.torch import load_file
from torch import Tensor
from torch.nn import functional as F

from camerawork.optics.planes import Plane

_HEADS = Path(__file__).with_name("lpips_heads") / "vgg.safetensors"
_STAGES = ((0, 2), (5, 7), (10, 12, 14), (17, 19, 21), (24, 26, 28))
"""The convolutions of each stage, by their places in torchvision's VGG16."""
_SHIFT, _SCALE = (-0.030, -0.088, -0.188), (0.458, 0.448, 0.450)
LEAST_SIDE_PX = 16


class Lpips:
    def __init__(self, trunk: str, device: torch.device) -> None:
        file = Path(trunk, "model.safetensors")
        if not Path(trunk).is_dir():
            file = Path(hf_hub_download(trunk, file.name))
        with safe_open(file, "pt") as stored:
            self.stages = [
                [
                    [
                        stored.get_tensor(f"features.{i}.{part}").to(device)
                        for part in ("weight", "bias")
                    ]
                    for i in stage
                ]
                for stage in _STAGES
            ]
        self.heads, self.device = load_file(_HEADS, str(device)), device

    @torch.no_grad()
    def features(self, codes: Plane) -> Tensor:
        """A vector for one 8-bit picture, such that LPIPS is the squared distance between two."""
        x = torch.tensor(codes, device=self.device) / 127.5 - 1
        x = ((x - x.new_tensor(_SHIFT)) / x.new_tensor(_SCALE))[None].permute(0, 3, 1, 2)
        parts = []
        for number, stage in enumerate(self.stages):
            x = F.max_pool2d(x, 2) if number else x
            for weight, bias in stage:
                x = F.conv2d(x, weight, bias, padding=1).relu_()
            cells = x.movedim(1, -1).flatten(0, 2)
            unit = cells / (cells.norm(dim=1, keepdim=True) + 1e-10)
            parts.append((unit * (self.heads[str(number)] / len(cells)).sqrt()).flatten())
        return torch.cat(parts)

    def distance(self, first: Tensor, second: Tensor) -> float:
        return (first - second).square().sum().item()
