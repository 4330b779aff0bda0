"""Metrics that need a network. One whose weights can't load is unavailable; the rest run."""

from collections.abc import Iterable
from itertools import pairwise
from typing import Any

import numpy as np
import torch
import transformers
from PIL import Image
from torch import Tensor
from torch.nn import functional as F

from camerawork.errors import UserError
from camerawork.metrics.lpips import LEAST_SIDE_PX, Lpips
from camerawork.metrics.unmeasurable import Unmeasurable
from camerawork.models.catalog import METRIC_MODELS
from camerawork.models.loading import loading
from camerawork.optics.planes import Plane


class _Embedder:
    def features(self, codes: Plane) -> Tensor:
        raise NotImplementedError

    def distance(self, first: Tensor, second: Tensor) -> float:
        return 1 - F.cosine_similarity(first, second, 0).item()


class Dinov2(_Embedder):
    def __init__(self, name: str, device: torch.device) -> None:
        self.processor = transformers.BitImageProcessorPil.from_pretrained(name)
        self.model: Any = transformers.Dinov2Model.from_pretrained(name).to(device)

    @torch.no_grad()
    def features(self, codes: Plane) -> Tensor:
        inputs = self.processor(Image.fromarray(codes), return_tensors="pt").to(self.model.device)
        return self.model(**inputs).pooler_output[0]


class Clip(_Embedder):
    def __init__(self, name: str, device: torch.device) -> None:
        self.processor = transformers.CLIPImageProcessorPil.from_pretrained(name)
        self.tokenizer = transformers.CLIPTokenizer.from_pretrained(name)
        self.model: Any = transformers.CLIPModel.from_pretrained(name).to(device)

    @torch.no_grad()
    def features(self, codes: Plane) -> Tensor:
        inputs = self.processor(Image.fromarray(codes), return_tensors="pt").to(self.model.device)
        return self.model.visual_projection(self.model.vision_model(**inputs).pooler_output)[0]

    @torch.no_grad()
    def text_features(self, prompt: str) -> Tensor:
        inputs = self.tokenizer(prompt, truncation=True, return_tensors="pt").to(self.model.device)
        return self.model.text_projection(self.model.text_model(**inputs).pooler_output)[0]


class Networks:
    """Each is loaded when first needed, and a failure is remembered."""

    def __init__(self, device: torch.device, models: dict[str, str] | None = None) -> None:
        self.device, self.models = device, METRIC_MODELS | (models or {})
        self.loaded: dict[str, Any] = {}

    def __getitem__(self, metric: str) -> Any:
        if metric not in self.loaded:
            kind = {"lpips": Lpips, "dinov2": Dinov2, "clip": Clip}[metric]
            advice = f"Pass a local copy as --{metric}-model FOLDER"
            try:
                with loading(self.models[metric], advice, transformers):
                    self.loaded[metric] = kind(self.models[metric], self.device)
            except UserError as error:
                self.loaded[metric] = str(error)
        if isinstance(self.loaded[metric], str):
            raise Unmeasurable(f"unavailable. {self.loaded[metric]}")
        return self.loaded[metric]

    def features(self, metric: str, frames: Iterable[Plane]) -> Iterable[Tensor]:
        network = self[metric]
        for codes in frames:
            if min(codes.shape[:2]) < LEAST_SIDE_PX:
                raise Unmeasurable(f"the frames are under {LEAST_SIDE_PX} pixels a side")
            yield network.features(codes)

    def neighbour_distance(self, metric: str, features: Iterable[Tensor]) -> float:
        distances = [self[metric].distance(*pair) for pair in pairwise(features)]
        if not distances:
            raise Unmeasurable("one frame has no neighbour")
        return float(np.mean(distances))

    def prompt_following(self, features: Iterable[Tensor], prompt: str) -> float:
        """The mean CLIP cosine between each frame and the prompt, unscaled."""
        text = self["clip"].text_features(prompt)
        return float(np.mean([1 - self["clip"].distance(frame, text) for frame in features]))


def frechet_distance(first: Plane, second: Plane) -> float:
    """Between Gaussians fitted to two sets of features, each (samples, width)."""
    a, b = (
        (x - x.mean(0)) / np.sqrt(len(x) - 1) for x in (first.astype(float), second.astype(float))
    )
    # The trace of the root of the covariances' product, exact even with fewer samples than width.
    roots: list[Any] = [np.linalg.qr(x, "r") for x in (a, b)]
    shared = np.linalg.norm(roots[0] @ roots[1].T, "nuc")
    shift = np.square(first.mean(0) - second.mean(0)).sum()
    return max(float(shift + np.square(a).sum() + np.square(b).sum() - 2 * shared), 0)
