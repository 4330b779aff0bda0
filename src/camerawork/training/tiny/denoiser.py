"""Training `tiny`'s text encoder and UNet together, on cached latents."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from camerawork.training.tiny.attention import use_training_attention
from camerawork.training.tiny.networks import new_scheduler
from camerawork.training.world.captions import SUBJECTS, Attributes, caption

_EMPTY_CAPTIONS = 0.1
_ATTENTION_WEIGHT = 0.3
_STILL_SHARE_BY_TIMESTEP = (0, 520, 680, 800), (0.2, 0.2, 0.9, 1)
"""Like the large models, `tiny` should hold the camera still unless the latent shows a move.
A prior matters only under heavy noise, so still clips are spent there, and moving ones where
a move can be seen."""


@dataclass(frozen=True)
class Footage:
    latents: Tensor
    """(clips, channels, frames, 16, 16)"""
    subject_cover: Tensor
    """(clips, frames, 8, 8): how much of each attention cell the subject covers."""
    attributes: list[Attributes]


class Denoiser(nn.Module):
    """Takes single frames while `unet` is an image UNet, and clips once it has motion modules."""

    def __init__(self, unet: Any, text_encoder: Any, tokenizer: Any, compiled: bool) -> None:
        super().__init__()
        self.unet, self.text_encoder, self.tokenizer = unet, text_encoder, tokenizer
        self.on_clips = "motion_max_seq_length" in unet.config
        self.signal_variance = new_scheduler().alphas_cumprod
        self.keepers = use_training_attention(unet, fused=compiled)
        self.predict = torch.compile(self._predict, dynamic=False) if compiled else self._predict
        nouns = {phrase.split()[-1] for phrases in SUBJECTS.values() for phrase in phrases}
        self.subject_ids = torch.tensor(
            tokenizer.convert_tokens_to_ids([f"{n}</w>" for n in nouns])
        )

    def loss(
        self, moving: Footage, still: Footage | None, batch: int, generator: torch.Generator
    ) -> Tensor:
        rng = np.random.default_rng(generator.initial_seed())
        # One timestep from each stratum, thinned below t = 100, where little is left to learn.
        quantiles = (np.arange(batch) + rng.random()) / batch
        timesteps = np.interp(quantiles, (0, 0.05, 0.7, 1), (0, 100, 650, 1000))
        steps = torch.from_numpy(timesteps).long()

        chances = np.interp(timesteps, *_STILL_SHARE_BY_TIMESTEP)
        sources = [still if still and rng.random() < chance else moving for chance in chances]
        chosen = [(source, rng.integers(len(source.latents))) for source in sources]
        clean = torch.stack([source.latents[i].float() for source, i in chosen])
        cover = torch.stack([source.subject_cover[i].float() for source, i in chosen])
        if not self.on_clips:
            frame = rng.integers(clean.shape[2])
            clean, cover = clean[:, :, frame].contiguous(), cover[:, frame, None]
        elif rng.random() < 0.5:
            clean, cover = clean.flip(2), cover.flip(1)
        captions = [
            caption(source.attributes[i], rng) if rng.random() > _EMPTY_CAPTIONS else ""
            for source, i in chosen
        ]
        ids = self.tokenizer(captions, padding="max_length", return_tensors="pt").input_ids

        variance = self.signal_variance[steps].view(-1, *[1] * (clean.ndim - 1))
        signal, spread = variance.sqrt(), (1 - variance).sqrt()
        noise = torch.randn(clean.shape, generator=generator)
        noisy, velocity = signal * clean + spread * noise, signal * noise - spread * clean

        device, frames = self.unet.device, cover.shape[1]
        text = self.text_encoder(ids.to(device))[0].float().repeat_interleave(frames, 0)
        predicted, maps = self.predict(noisy.to(device), steps.to(device), text)

        # Large models learn by themselves that a noun attends to its object, and the methods
        # rely on it. This one is too small to, so it is taught.
        is_noun = torch.isin(ids, self.subject_ids).repeat_interleave(frames, 0).to(device)
        on_noun = (maps * is_noun[:, None]).sum(-1)
        wanted = 0.6 * cover.flatten(0, 1).flatten(1).to(device) * is_noun.any(1, keepdim=True)
        misplaced = (on_noun - wanted).square().mean()
        return (predicted - velocity.to(device)).square().mean() + _ATTENTION_WEIGHT * misplaced

    def _predict(self, noisy: Tensor, steps: Tensor, text: Tensor) -> tuple[Tensor, Tensor]:
        velocity = self.unet(noisy, steps, text).sample.float()
        return velocity, torch.stack([keeper.map for keeper in self.keepers]).mean(0)
