"""LightMotion's move of a noisy latent: whole cells, with exposed ones resampled."""

import numpy as np
import torch
from torch import Tensor

from camerawork.camera.camera import Array
from camerawork.optics.warp import carry, margin, pixel_centres, size_of


def permute(
    latent: Tensor, views: Array, subject: Tensor, generator: torch.Generator, aligned: bool = True
) -> Tensor:
    """Move a clip's latent, (frames, channels, h, w), by copying cells; nothing is interpolated.

    `views` are homographies from the source's cells to each frame's, and `subject`,
    (frames, h, w), marks the cells that may not fill a hole.
    """
    cells = latent.permute(0, 2, 3, 1).flatten(0, 2)
    origins = cell_origins(views, subject, generator, aligned).to(latent.device)
    return cells[origins].permute(0, 3, 1, 2)


def cell_origins(
    views: Array, subject: Tensor, generator: torch.Generator, aligned: bool
) -> Tensor:
    """For each cell of the moved clip, the flat index of the cell that it copies."""
    size = width, height = size_of(subject)
    centres = pixel_centres(size)
    origins = torch.empty(subject.shape, dtype=torch.long)
    drawn = torch.zeros(subject.shape, dtype=torch.bool)

    def index(points: Tensor) -> Tensor:
        x, y = points.floor().long().unbind(-1)
        return y.clamp(0, height - 1) * width + x.clamp(0, width - 1)

    for frame, view in enumerate(views):
        source_from_view = np.linalg.inv(view)
        # The nudge settles points that fall exactly between two cells the same way everywhere.
        in_source = carry(centres, source_from_view) + 1e-3
        origins[frame] = frame * width * height + index(in_source)
        holes = margin(in_source, size) <= 0
        # A filled cell is always looked up in the frame that drew it: rounding never adds up.
        for earlier in range(frame) if aligned else ():
            there = carry(centres, views[earlier] @ source_from_view) + 1e-3
            found = holes & (margin(there, size) > 0) & drawn[earlier].flatten()[index(there)]
            origins[frame][found] = origins[earlier].flatten()[index(there)[found]]
            holes &= ~found
        drawn[frame] = holes
        origins[frame][holes] = _draw(in_source[holes], subject, frame, generator)
    return origins


def _draw(holes: Tensor, subject: Tensor, frame: int, generator: torch.Generator) -> Tensor:
    """A random background cell for each hole: from its row at the sides, or else its column."""
    size = width, height = size_of(subject)
    centres = pixel_centres(size).flatten(0, 1)
    beyond = torch.maximum(-holes, holes - holes.new_tensor(size))
    # The coordinate to keep is the one that is still inside the frame, or nearer to it.
    kept = (beyond[:, 0] >= beyond[:, 1]).long()
    line = holes.gather(1, kept[:, None]).floor() + 0.5
    line = line.clamp(min=0.5).minimum(holes.new_tensor(size)[kept, None] - 0.5)
    # Lines are a whole cell apart, so the random part only picks within the nearest usable one.
    cost = (centres.T[kept] - line).abs() + 0.5 * torch.rand(
        len(holes), len(centres), generator=generator
    )
    cost += (width + height) * subject[frame].flatten()
    return frame * width * height + cost.argmin(1)
