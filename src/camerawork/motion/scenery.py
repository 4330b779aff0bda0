"""A first guess at exposed ground, for the model to repaint.

A model takes a smooth fill at its word, and paints nothing there. So the guess carries the
frame's colours outwards, and scatters the background's own shapes over them.
"""

from itertools import product

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from camerawork.camera.camera import Array
from camerawork.optics.spread import spread
from camerawork.optics.warp import carry, size_of

_TILES_ACROSS = 3
_TRIES = 4


class Scenery:
    def __init__(self, frame: Tensor, subject: Tensor) -> None:
        self.subject = subject
        self.shapes = (frame - _washes(frame, ~subject)) * ~subject

    def around(
        self, frame: Tensor, background: Tensor, view: Array, generator: torch.Generator
    ) -> Tensor:
        """A whole picture, to use wherever `frame` shows nothing. `view` is from the source."""
        width, height = size_of(frame)
        side = max(min(width, height) // _TILES_ACROSS, 1)
        fade = torch.hann_window(side + 2, False, device=frame.device)[1:-1].mul(5).clamp(max=1)
        result = _washes(frame, background)
        for top, left in product(range(0, height, side), range(0, width, side)):
            # From the same height in the scene, or the nearest: clouds stay in the sky.
            centre = carry(torch.tensor([left + side / 2, top + side / 2]), np.linalg.inv(view))
            row = int(np.clip(centre[1].item() - side / 2, 0, height - side))
            columns = torch.randint(width - side + 1, (_TRIES,), generator=generator).tolist()
            window = min(
                (np.s_[..., row : row + side, column : column + side] for column in columns),
                key=lambda candidate: int(self.subject[candidate].sum()),
            )
            tile = result[:, top : top + side, left : left + side]
            tile += (self.shapes[window] * fade * fade[:, None])[
                :, : tile.shape[1], : tile.shape[2]
            ]
        return result


def _washes(frame: Tensor, known: Tensor) -> Tensor:
    """The broad colours of the known pixels, everywhere.

    Scenes change fastest from top to bottom.
    """
    coarse = F.adaptive_avg_pool2d(torch.cat([frame * known, known[None]]), (8, 2))
    colours = spread(coarse[:3] / coarse[3].clamp(min=1e-6), (4 * coarse[3]).clamp(max=1))
    return F.interpolate(colours[None], frame.shape[1:], mode="bilinear")[0]
