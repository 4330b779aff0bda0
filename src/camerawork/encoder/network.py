"""The differential camera encoder: a T2I adapter with attention across frames."""

from dataclasses import dataclass

from diffusers.models.attention import FeedForward
from diffusers.models.attention_processor import Attention
from diffusers.models.embeddings import SinusoidalPositionalEmbedding
from torch import Tensor, nn
from torch.nn import functional as F


@dataclass(frozen=True)
class Shape:
    input_channels: int
    widths: tuple[int, ...]
    """Those of the UNet's levels."""
    blocks_per_level: int = 2
    heads: int = 8
    max_frames: int = 16


class CameraEncoder(nn.Module):
    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.conv_in = nn.Conv2d(shape.input_channels, shape.widths[0], 3, padding=1)
        self.levels = nn.ModuleList(
            nn.Sequential(
                *(
                    _Block(width if i else before, width, shape)
                    for i in range(shape.blocks_per_level)
                )
            )
            for before, width in zip(shape.widths[:1] + shape.widths, shape.widths, strict=False)
        )

    def forward(self, embedding: Tensor) -> list[Tensor]:
        """From (batch, frames, channels, h, w) at the latent's size, one feature for each level."""
        clips = embedding.shape[:2]
        x, features = self.conv_in(embedding.flatten(0, 1)), list[Tensor]()
        for level in self.levels:
            # Rounding up, as the UNet's own downsampling does, lets any size through.
            x = F.avg_pool2d(x, 2, ceil_mode=True) if features else x
            features.append(level(x.unflatten(0, clips)))
            x = features[-1].flatten(0, 1)
        return features


class _Block(nn.Module):
    """Convolutions within each frame, then attention across frames at each cell."""

    def __init__(self, before: int, width: int, shape: Shape) -> None:
        super().__init__()
        self.in_conv = nn.Conv2d(before, width, 1) if before != width else nn.Identity()
        self.block1 = nn.Conv2d(width, width, 3, padding=1)
        self.block2 = nn.Conv2d(width, width, 1)
        self.norm1, self.norm3 = nn.LayerNorm(width), nn.LayerNorm(width)
        self.pos_embed = SinusoidalPositionalEmbedding(width, shape.max_frames)
        self.attn1 = Attention(width, heads=shape.heads, dim_head=width // shape.heads)
        self.ff = FeedForward(width)

    def forward(self, clips: Tensor) -> Tensor:
        x = self.in_conv(clips.flatten(0, 1))
        x = (x + self.block2(self.block1(x).relu())).unflatten(0, clips.shape[:2])
        cells = as_sequences(x)
        cells = cells + self.attn1(self.pos_embed(self.norm1(cells)))
        cells = cells + self.ff(self.norm3(cells))
        return cells.unflatten(0, (len(x), *x.shape[3:])).permute(0, 3, 4, 1, 2)


def as_sequences(clips: Tensor) -> Tensor:
    """(batch, frames, C, h, w) as motion modules have it: (batch * h * w, frames, C)."""
    return clips.permute(0, 3, 4, 1, 2).flatten(0, 2)
