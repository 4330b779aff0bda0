"""Smooth continuation of a picture into its unknown parts."""

import cv2
import numpy as np
import torch
from torch import Tensor

from camerawork.optics.planes import Plane, size_of_plane

_TENT = np.array([0.25, 0.5, 0.25], np.float32)


def continued(image: Plane, weights: Plane) -> Plane:
    """Fill (H, W, channels) where `weights`, (H, W), is zero: push-pull over a pyramid.

    The farther a pixel is from what is known, the wider the area that it averages.
    """
    weights = weights.astype(np.float32)
    sums = [np.multiply(plane, weights, plane) for plane in cv2.split(np.float32(image))]
    return cv2.merge(_push_pull(sums, weights)).reshape(image.shape)


def spread(values: Tensor, weights: Tensor) -> Tensor:
    """`continued`, for a small (channels, H, W) on any device."""
    filled = continued(values.permute(1, 2, 0).cpu().numpy(), weights.cpu().numpy())
    return torch.from_numpy(filled).permute(2, 0, 1).to(values.device)


def _push_pull(sums: list[Plane], weights: Plane) -> list[Plane]:
    if weights.size == 1:
        return [plane / np.maximum(weights, 1e-12) for plane in sums]
    size, room = size_of_plane(weights), 1 - weights

    def halved(plane: Plane) -> Plane:
        soft = cv2.sepFilter2D(plane, -1, _TENT, _TENT, borderType=cv2.BORDER_REFLECT_101)
        return cv2.resize(soft, [(side + 1) // 2 for side in size])

    coarse = halved(weights)
    gain = 1 / np.maximum(coarse, 0.5)
    filled = _push_pull([halved(plane) * gain for plane in sums], coarse * gain)
    for plane, more in zip(sums, filled, strict=True):
        cv2.accumulateProduct(room, cv2.resize(more, size), plane)
    return sums
