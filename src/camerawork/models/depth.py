"""Depth Anything V2."""

from typing import Any

import torch
import transformers
from PIL import Image

from camerawork.errors import UserError
from camerawork.models.loading import loading
from camerawork.optics.planes import Plane, resized, size_of_plane

_ADVICE = "Give the depth as --depth FILE, or pass a local copy as --depth-model FOLDER."


class DepthEstimator:
    def __init__(self, name: str, device: torch.device, advice: str = _ADVICE) -> None:
        with loading(name, advice, transformers):
            self.processor = transformers.DPTImageProcessorPil.from_pretrained(name)
            self.model: Any = transformers.DepthAnythingForDepthEstimation.from_pretrained(name)
        self.model.to(device)
        self.kind = "metres" if self.model.config.depth_estimation_type == "metric" else "inverse"

    @torch.no_grad()
    def __call__(self, rgb: Plane) -> Plane:
        """From 8-bit sRGB to a map of the picture's shape, at about the network's resolution."""
        inputs = self.processor(Image.fromarray(rgb), return_tensors="pt").to(self.model.device)
        values = self.model(**inputs).predicted_depth[0].float().cpu()
        if not values.isfinite().all():
            raise UserError("The depth model gave no usable depth. Give the depth as --depth FILE.")
        width, height = size_of_plane(rgb)
        return resized(values.numpy(), (max(round(len(values) * width / height), 1), len(values)))
