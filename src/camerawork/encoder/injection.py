"""Camera features into a stock UNet's motion modules, level by level, through hooks."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from camerawork.camera.camera import Size
from camerawork.encoder.link import SceneLink
from camerawork.encoder.network import CameraEncoder, Shape, as_sequences
from camerawork.encoder.settings import Values
from camerawork.errors import UserError


@dataclass(frozen=True)
class Condition:
    features: list[Tensor]
    """(batch, frames, C, h, w) for each level. A batch of one serves every clip."""
    magnifications: Tensor
    """(batch, frames)"""


def motion_modules(unet: Any) -> dict[str, tuple[int, Any]]:
    """Each module that takes camera features, by name, with its level. The middle takes none."""
    deepest = len(unet.up_blocks) - 1
    return {
        f"{side}.{index}.motion_modules.{number}": (
            index if side == "down_blocks" else deepest - index,
            module,
        )
        for side in ("down_blocks", "up_blocks")
        for index, block in enumerate(getattr(unet, side))
        for number, module in enumerate(block.motion_modules)
    }


class Adapter(nn.Module):
    """All that is trained for one UNet. Until it is trained, it changes nothing."""

    settings: tuple[str, ...]
    frames: tuple[int, int]
    """The fewest and the most that it takes at once."""

    def __init__(self, unet: Any, shape: Shape, linked: bool) -> None:
        super().__init__()
        self.encoder = CameraEncoder(shape)
        widths = [shape.widths[level] for level, _ in motion_modules(unet).values()]
        self.merges = nn.ModuleList(nn.Linear(width, width) for width in widths)
        self.links = nn.ModuleList(SceneLink(width) for width in widths if linked)
        for parameter in self.merges.parameters():
            nn.init.zeros_(parameter)

    def condition(self, pipe: Any, shots: list[Values], size: Size) -> Condition:
        raise NotImplementedError

    @contextmanager
    def attached(self, unet: Any, current: Callable[[], Condition]) -> Iterator[None]:
        def merge(layer: nn.Module, level: int, _: Any, inputs: tuple[Tensor]) -> Tensor:
            camera = as_sequences(current().features[level])
            # Both branches of guidance get the same camera.
            cells = inputs[0].unflatten(0, (-1, len(camera)))
            return (cells + layer(cells + camera)).flatten(0, 1)

        def link(layer: nn.Module, level: int, _: Any, __: Any, frames: Tensor) -> Tensor:
            camera = current().features[level].movedim(2, -1)
            clips = frames.movedim(1, -1).unflatten(0, (-1, camera.shape[1]))
            magnifications = current().magnifications.expand(len(clips), -1)
            change = layer(clips, camera.expand_as(clips), magnifications)
            return frames + change.flatten(0, 1).movedim(-1, 1)

        with ExitStack() as undo:
            for index, (level, module) in enumerate(motion_modules(unet).values()):
                attention = module.transformer_blocks[0].attn1
                hook = partial(merge, self.merges[index], level)
                undo.enter_context(attention.register_forward_pre_hook(hook))
                if self.links:
                    hook = partial(link, self.links[index], level)
                    undo.enter_context(module.register_forward_hook(hook))
            yield


@contextmanager
def steering(pipe: Any, adapter: Adapter, values_for: Callable[[int], Values]) -> Iterator[None]:
    """Make `pipe` obey the values for however many frames it is asked. Features are made once."""
    made: dict[torch.Size, Condition] = {}

    def prepare(_: Any, inputs: tuple[Tensor, ...]) -> None:
        frames, height, width = shape = inputs[0].shape[2:]
        if frames > adapter.frames[1]:
            raise UserError(
                f"This encoder takes {adapter.frames[1]} frames at once, not {frames}. "
                "Ask for fewer, or generate with --optics physical."
            )
        if shape not in made:
            made.clear()
            size = width * pipe.vae_scale_factor, height * pipe.vae_scale_factor
            with torch.no_grad():
                made[shape] = adapter.to(inputs[0]).condition(pipe, [values_for(frames)], size)

    with (
        pipe.unet.register_forward_pre_hook(prepare),
        adapter.attached(pipe.unet, lambda: next(iter(made.values()))),
    ):
        yield
