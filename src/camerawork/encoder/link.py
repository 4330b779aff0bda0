"""Letting frames of different focal lengths see the same piece of the scene.

A motion module attends along one cell's position, where a zoom puts different things in each frame.
A link pools all frames on a canvas of the widest view, and hands each frame its own part back.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

_CANVAS_CELLS_PER_CELL = 2


class SceneLink(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.modulation = nn.Linear(width, 2 * width)
        self.hidden, self.out = nn.Linear(3 * width, 2 * width), nn.Linear(2 * width, width)
        for parameter in (*self.out.parameters(), *self.modulation.parameters()):
            nn.init.zeros_(parameter)

    def forward(self, clips: Tensor, camera: Tensor, magnifications: Tensor) -> Tensor:
        """What to add to `clips`. Both they and `camera` are (batch, frames, h, w, C)."""
        gain, shift = self.modulation(camera).chunk(2, -1)
        own = F.layer_norm(clips, clips.shape[-1:]) * (1 + gain) + shift
        seen = torch.cat([own, pooled(own, magnifications), camera], -1)
        return self.out(F.silu(self.hidden(seen)))


def pooled(clips: Tensor, magnifications: Tensor) -> Tensor:
    """Each cell's piece of the scene, averaged over the frames that show it."""
    relative = magnifications / magnifications.amin(1, keepdim=True)
    rows, columns = (_overlaps(relative, side).to(clips.dtype) for side in clips.shape[2:4])
    # A longer lens has more cells on a piece of ground, and counts for as many.
    totals = torch.einsum(
        "bfyv,bfyuc->bvuc", rows, torch.einsum("bfxu,bfyxc->bfyuc", columns, clips)
    )
    weights = torch.einsum("bfv,bfu->bvu", rows.sum(2), columns.sum(2))
    canvas = totals / weights[..., None]
    return torch.einsum(
        "bfxu,bfyuc->bfyxc", columns, torch.einsum("bfyv,bvuc->bfyuc", rows, canvas)
    )


def _overlaps(magnifications: Tensor, cells: int) -> Tensor:
    """(batch, frames, cells, canvas cells): the share of each cell on each canvas cell."""
    count, device = cells * _CANVAS_CELLS_PER_CELL, magnifications.device
    edges = torch.linspace(-1, 1, cells + 1, device=device) / magnifications[..., None]
    canvas = torch.linspace(-1, 1, count + 1, device=device)
    shared = torch.minimum(edges[..., 1:, None], canvas[1:]) - torch.maximum(
        edges[..., :-1, None], canvas[:-1]
    )
    return F.normalize(shared.clamp(min=0), p=1, dim=-1)
