"""A photo as layers: what it shows, with soft edges, over what it hides."""

from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np
import torch
from torch import Tensor

from camerawork.hardware import zeros
from camerawork.optics.glare import Glare, hidden_glare, visible_glare
from camerawork.optics.hidden import Hidden, hidden_sheets
from camerawork.optics.matting import edge_matte
from camerawork.optics.planes import Plane, local_max, local_min, paste
from camerawork.parallel import by_strips

_MOST_BACK_LAYERS = 2


@dataclass(frozen=True)
class Layer:
    values: Tensor
    """(channels + 1, H, W): colour multiplied by coverage, then the coverage."""
    disparity: Tensor
    """(H, W), in 1/m."""

    def to(self, device: torch.device) -> "Layer":
        return Layer(self.values.to(device), self.disparity.to(device))


def layer_of(colour: Plane, coverage: Plane | Literal[1], disparity: Plane) -> Layer:
    values = zeros((colour.shape[2] + 1, *disparity.shape), torch.device("cpu"))
    planes, cover = values.numpy(), np.broadcast_to(coverage, disparity.shape)

    def fill(rows: slice, _: slice) -> tuple[()]:
        planes[-1, rows] = cover[rows]
        cv2.split(colour[rows], list(planes[:-1, rows]))
        if np.ndim(coverage):
            planes[:-1, rows] *= planes[-1, rows]
        return ()

    by_strips(fill, disparity.shape, 0)
    return Layer(values, torch.from_numpy(disparity))


def put_behind(front: Tensor, back: Tensor) -> Tensor:
    """Add to `front`, in place, as much of `back` as it has room for.

    Coverages add, rather than multiply as in "over": neighbouring depths of one surface
    abut, and must sum to a solid.
    """
    room = (1 - front[-1]).div_(back[-1].clamp(min=1e-6)).clamp_(0, 1)
    return front.addcmul_(back, room)


def stacked(layers: list[Layer]) -> Tensor:
    stack = layers[0].values
    if len(layers) > 1:
        stack = zeros(stack.shape, stack.device).copy_(stack)
    for layer in layers[1:]:
        put_behind(stack, layer.values)
    return stack


def solid(values: Tensor) -> Tensor:
    """The colour of a stack of layers, whatever its coverage."""
    colour = zeros(values[:-1].shape, values.device)
    return torch.div(values[:-1], values[-1].clamp(min=1e-6), out=colour)


def split_into_layers(
    image: Plane,
    disparity: Plane,
    step: float,
    edge_px: int,
    reach_px_per_disparity: float,
    textured: bool,
) -> list[Layer]:
    """Front to back. Stacked as they are, they give `image` again."""
    glare = visible_glare(image, disparity, edge_px)
    if not len(glare.rows):
        return _surfaces(image, disparity, step, edge_px, reach_px_per_disparity, textured)
    image = image.copy()
    image[glare.rows, glare.columns] -= glare.excess
    layers = _surfaces(image, disparity, step, edge_px, reach_px_per_disparity, textured)
    _add_glare(layers[:2], glare, step)
    for rest in hidden_glare(glare, disparity, step) if len(layers) > 1 else ():
        # Only where the front is solid: the photo itself must not change.
        solid_front = layers[0].values[-1].numpy()[rest.rows, rest.columns, None] >= 1
        layers[1].values[:-1].permute(1, 2, 0).numpy()[rest.rows, rest.columns] += (
            rest.excess * solid_front
        )
        layers[1].disparity.numpy()[rest.rows, rest.columns] = np.minimum(
            rest.disparity, disparity[rest.rows, rest.columns]
        )
    return layers


def _add_glare(layers: list[Layer], glare: Glare, step: float) -> None:
    """To the layer that is nearest to the light's depth, among those that cover the pixel."""
    where = glare.rows, glare.columns
    misses = [
        np.abs(layer.disparity.numpy()[where] - glare.disparity)
        + step / 2 * (layer.values[-1].numpy()[where] == 0)
        for layer in layers
    ]
    for index, layer in enumerate(layers):
        layer.values[:-1].permute(1, 2, 0).numpy()[where] += (
            glare.excess * (np.argmin(misses, 0) == index)[:, None]
        )


def _surfaces(
    image: Plane,
    disparity: Plane,
    step: float,
    edge_px: int,
    reach_px_per_disparity: float,
    textured: bool,
) -> list[Layer]:
    matte = edge_matte(image, disparity, step, edge_px)
    zone = matte.zone
    front = layer_of(image, 1, disparity.copy())
    if not zone.any():
        return [front]

    # A rim of the far surface moves to the layer behind. Resampling near an edge then never
    # mixes two surfaces in one layer.
    far_side = np.full(zone.shape, np.inf, np.float32)
    far_side[zone] = (matte.near_disparity + matte.far_disparity) / 2
    rim = local_max(zone, 2) & ~zone & (disparity < local_min(far_side, 2))
    values, mixed = front.values.flatten(1).numpy(), np.flatnonzero(zone)
    values[:, np.flatnonzero(rim)] = 0
    values[:, mixed] = np.hstack([matte.near_colour * matte.alpha, matte.alpha]).T
    front.disparity.numpy()[zone] = matte.near_disparity

    under = np.zeros(image.shape, np.float32)
    paste(under, image, rim)
    under_disparity = disparity.copy()
    under.reshape(zone.size, -1)[mixed] = matte.far_colour
    under_disparity[zone] = matte.far_disparity

    # The sheets are packed in behind, each pixel into the first layer that has room for it.
    backs = [Hidden(rim | zone, under, under_disparity)]
    last = under_disparity.copy()
    for sheet in hidden_sheets(image, disparity, zone, step, reach_px_per_disparity, textured):
        waiting = sheet.present & (sheet.disparity < last - step)
        paste(last, sheet.disparity, waiting)
        for back in backs:
            room = waiting & ~back.present
            paste(back.colour, sheet.colour, room)
            paste(back.disparity, sheet.disparity, room)
            np.logical_or(back.present, room, out=back.present)
            waiting &= ~room
        if waiting.any() and len(backs) < _MOST_BACK_LAYERS:
            backs.append(Hidden(waiting, sheet.colour, sheet.disparity.copy()))
    # A large photo's copies are freed as each becomes a layer.
    del under, last, far_side
    layers = [front]
    while backs:
        back = backs.pop(0)
        layers.append(layer_of(back.colour, back.present, back.disparity))
    return layers
