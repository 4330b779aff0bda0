"""The differential half of the encoder's input: how the settings' text features change."""

from typing import Any

import torch
from torch import Tensor


@torch.no_grad()
def text_features(pipe: Any, prompts: list[str], tokens: int | None = None) -> Tensor:
    """(prompts, tokens, width). With no attention mask, as Stable Diffusion has it."""
    ids = pipe.tokenizer(
        prompts, padding="max_length", max_length=tokens, truncation=True, return_tensors="pt"
    ).input_ids
    return pipe.text_encoder(ids.to(pipe._execution_device))[0]


def differences(features: Tensor) -> Tensor:
    """Along the first axis: each frame's step to the next, and the last's from the first."""
    return torch.cat([features.diff(dim=0), features[-1:] - features[:1]])
