"""A picture that is read at many points, again and again."""

import cv2
import numpy as np
import torch
from torch import Tensor

from camerawork.optics.warp import sample

_LONGEST_SIDE = 2**15 - 2
"""Of a picture or a map in OpenCV."""
_MODES = {"nearest": cv2.INTER_NEAREST, "bilinear": cv2.INTER_LINEAR, "bicubic": cv2.INTER_CUBIC}


class Texture:
    """On a CPU it is held as OpenCV likes it, whose cubic is several times as fast as torch's."""

    def __init__(self, planes: Tensor | list[Tensor]) -> None:
        self.channels, self.planes, self.groups = len(planes), None, []
        if planes[0].is_cpu and max(planes[0].shape) <= _LONGEST_SIDE:
            self.groups = [
                cv2.merge([plane.numpy() for plane in planes[first : first + 4]])
                for first in range(0, len(planes), 4)
            ]
        else:
            self.planes = torch.stack(list(planes))

    def at(self, columns: Tensor, rows: Tensor, *, mode: str, out: Tensor | None = None) -> Tensor:
        """(N, channels), from two of (N,). Whole numbers are the centres of pixels.

        Points far outside the picture may be moved closer to it, in place.
        """
        out = columns.new_empty(len(columns), self.channels) if out is None else out
        if self.planes is not None:
            return out.copy_(sample(self.planes, torch.stack([columns, rows], -1) + 0.5, mode).T)
        xs, ys = (axis.clamp_(-4, _LONGEST_SIDE).numpy()[None] for axis in (columns, rows))
        for group, channels in zip(self.groups, out.split(4, 1), strict=True):
            # The same memory, unless there is more than one group.
            found = np.ascontiguousarray(channels.numpy()).ravel().reshape(1, *channels.shape)
            for start in range(0, len(columns), _LONGEST_SIDE):
                some = np.s_[:, start : start + _LONGEST_SIDE]
                cv2.remap(
                    group, xs[some], ys[some], _MODES[mode], found[some], cv2.BORDER_REPLICATE
                )
            if len(self.groups) > 1:
                channels.copy_(torch.from_numpy(found[0]))
        return out
