"""Training `tiny`'s autoencoder."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

_CROP_PX = 48
_LATENT_NOISE = 0.15
"""The decoder learns to forgive the denoiser's small errors."""


def autoencoder_loss(vae: Any, frames: Tensor, batch: int, generator: torch.Generator) -> Tensor:
    """Reconstruction of crops of `frames`, (N, H, W, 3) uint8, from white, smooth latents."""
    pixels = _crops(frames, batch, generator).to(vae.device)
    latents = vae.encode(pixels).latents.float()

    cells = latents.movedim(1, -1).flatten(0, 2)
    with torch.autocast(cells.device.type, enabled=False):
        moments = cells.T @ cells / len(cells)
    whiteness = (moments - torch.eye(len(moments), device=cells.device)).square().mean()
    whiteness = whiteness + cells.mean(0).square().mean()

    # Shifting a latent by part of a cell should shift its picture (EQ-VAE), as it makes
    # motion nearly linear for the denoiser.
    moved = batch // 3
    offsets = (torch.rand(moved, 2, 1, generator=generator) - 0.5) * 16 / _CROP_PX
    latents, pixels = (
        torch.cat([_shifted(x[:moved], offsets), x[moved:]]) for x in (latents, pixels)
    )

    noise = torch.randn(latents.shape, generator=generator).to(latents.device)
    error = vae.decode(latents + _LATENT_NOISE * noise).sample.float() - pixels
    edges = error.diff(dim=-1).abs().mean() + error.diff(dim=-2).abs().mean()
    return error.abs().mean() + 2 * error.square().mean() + 0.5 * edges + 0.25 * whiteness


def as_pixels(frames: Tensor) -> Tensor:
    """(N, H, W, 3) uint8 as the autoencoder takes it."""
    return frames.permute(0, 3, 1, 2) / 127.5 - 1


def _crops(frames: Tensor, batch: int, generator: torch.Generator) -> Tensor:
    chosen = torch.randint(len(frames), (batch,), generator=generator).tolist()
    corners = torch.randint(
        frames.shape[1] - _CROP_PX + 1, (batch, 2), generator=generator
    ).tolist()
    crops = [
        frames[i, y : y + _CROP_PX, x : x + _CROP_PX]
        for i, (y, x) in zip(chosen, corners, strict=True)
    ]
    return as_pixels(torch.stack(crops))


def _shifted(images: Tensor, offsets: Tensor) -> Tensor:
    affine = torch.cat([torch.eye(2).expand(len(images), 2, 2), offsets], 2).to(images.device)
    with torch.autocast(images.device.type, enabled=False):
        grid = F.affine_grid(affine, list(images.shape), align_corners=False)
        return F.grid_sample(images, grid, "bicubic", "border", align_corners=False)
