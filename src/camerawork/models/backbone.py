"""What the methods need to know about a family of pipelines: its latent layout and its VAE."""

from typing import Any

import torch
from torch import Tensor

from camerawork.errors import UserError


class AnimateDiff:
    """Latents are (batch, channels, frames, h, w), and each frame is encoded alone."""

    def __init__(self, pipe: Any) -> None:
        self.pipe = pipe

    def to_clips(self, latents: Tensor) -> Tensor:
        """As (batch, frames, channels, h, w)."""
        return latents.transpose(1, 2)

    def from_clips(self, clips: Tensor) -> Tensor:
        return clips.transpose(1, 2)

    def decode(self, clip: Tensor) -> Tensor:
        """(frames, channels, h, w) to (frames, 3, H, W), from -1 to 1."""
        vae = self.pipe.vae
        latents = (clip / vae.config.scaling_factor).to(self.pipe._execution_device, vae.dtype)
        pixels = torch.cat([vae.decode(few).sample for few in latents.split(4)])
        require_finite(pixels)
        return pixels.float().clamp(-1, 1).to(clip.device)

    def encode(self, pixels: Tensor) -> Tensor:
        vae = self.pipe.vae
        outputs = [
            vae.encode(few) for few in pixels.to(self.pipe._execution_device, vae.dtype).split(4)
        ]
        latents = [o.latents if hasattr(o, "latents") else o.latent_dist.mode() for o in outputs]
        return torch.cat(latents).float().to(pixels.device) * vae.config.scaling_factor


def require_finite(pixels: Tensor) -> None:
    if not pixels.isfinite().all():
        raise UserError(
            "The model's numbers overflowed, as half precision can. Use --dtype float32."
        )


def is_animatediff(pipe: Any) -> bool:
    return any(kind.__name__ == "AnimateDiffPipeline" for kind in type(pipe).__mro__)


def require_animatediff(pipe: Any) -> None:
    if not is_animatediff(pipe):
        raise UserError(
            f"A {type(pipe).__name__} can't be steered. Use an AnimateDiffPipeline, or generate "
            "with --optics physical."
        )


def backbone_of(pipe: Any) -> AnimateDiff:
    require_animatediff(pipe)
    for feature, name in (("free_init", "FreeInit"), ("free_noise", "FreeNoise")):
        if getattr(pipe, f"{feature}_enabled"):
            raise UserError(f"Camera moves don't work with {name}. Call pipe.disable_{feature}().")
    return AnimateDiff(pipe)
