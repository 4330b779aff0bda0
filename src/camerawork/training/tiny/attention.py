"""Attention processors for training: the stock mathematics, arranged for short sequences."""

from typing import Any

import torch
from torch import Tensor


class AcrossFrames:
    """Attention over a handful of frames as products and sums, which the compiler fuses."""

    def __call__(self, attn: Any, hidden_states: Tensor, **_: Any) -> Tensor:
        q, k, v = (
            layer(hidden_states).unflatten(-1, (attn.heads, -1)).float()
            for layer in (attn.to_q, attn.to_k, attn.to_v)
        )
        weights = ((q[:, :, None] * k[:, None]).sum(-1) * attn.scale).softmax(2)
        mixed = (weights[..., None] * v[:, None]).sum(2)
        return attn.to_out[0](mixed.flatten(-2))


class AcrossCells:
    """Plain matrix attention, which trains faster than the fused kernel on so few cells.

    Leaves its head-averaged weights, (frames, cells, keys), in `map` if asked to.
    """

    map: Tensor

    def __init__(self, keep_map: bool) -> None:
        self.keep_map = keep_map

    def __call__(
        self, attn: Any, hidden_states: Tensor, encoder_hidden_states: Tensor | None, **_: Any
    ) -> Tensor:
        context = hidden_states if encoder_hidden_states is None else encoder_hidden_states
        q, k, v = (
            x.unflatten(-1, (attn.heads, -1)).transpose(1, 2)
            for x in (attn.to_q(hidden_states), attn.to_k(context), attn.to_v(context))
        )
        weights = ((q @ k.mT).float() * attn.scale).softmax(-1)
        if self.keep_map:
            self.map = weights.mean(1)
        return attn.to_out[0]((weights @ v).transpose(1, 2).flatten(-2))


def use_training_attention(unet: torch.nn.Module, fused: bool) -> list[AcrossCells]:
    """Install the processors; returns those that keep the finest maps of attention to the text."""
    keepers = []
    for name, module in unet.named_modules():
        attention: Any = module
        if not name.endswith(("attn1", "attn2")):
            continue
        if "motion_modules" not in name:
            processor = AcrossCells(keep_map=name.endswith("attn2") and "mid_block" not in name)
            attention.set_processor(processor)
            keepers += [processor] * processor.keep_map
        elif fused:
            attention.set_processor(AcrossFrames())
    return keepers
