"""Running a pipeline on planned legs, at a pace."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from camerawork.models.backbones import Backbone
from camerawork.models.request import is_known_solver
from camerawork.models.schedules import DRAFT_PACE, Pace
from camerawork.models.streamlining import streamlined
from camerawork.motion.splice import spliced
from camerawork.motion.stretch import Leg, Stretch
from camerawork.patching import swapped

Planner = Callable[[int], list[Leg]]


@contextmanager
def paced(
    backbone: Backbone,
    pace: Pace,
    plan: Planner | None = None,
    before_step: Callable[[Stretch], None] = lambda _: None,
) -> Iterator[None]:
    """Without a `plan`, one plain pass. A draft's leg is short already, and keeps its steps."""
    pipe, guidance = backbone.pipe, _Guidance(backbone)

    def shortened(steps: int) -> list[Leg]:
        fewer = max(round(steps * pace.step_share), pace.fewest_steps)
        guidance.ends_at = pace.guided_above if steps > pace.fewest_steps else 0
        return [
            replace(leg, steps=fewer, hurried=True) if leg.steps == steps > fewer else leg
            for leg in (plan(steps) if plan else [Leg(steps)])
        ]

    def noting(stretch: Stretch) -> None:
        # A leg that stops where it starts is there only to be thrown away.
        guidance.is_off = stretch.level < guidance.ends_at or stretch.leg.stop == stretch.leg.start
        before_step(stretch)

    with ExitStack() as undo:
        undo.enter_context(backbone.attached())
        # A solver that we can't hurry is refused where that was asked for, and else runs whole.
        kinds = [kind.__name__ for kind in type(pipe.scheduler).__mro__]
        if plan or pace is DRAFT_PACE or is_known_solver(kinds):
            undo.enter_context(
                swapped(pipe, "scheduler", spliced(pipe.scheduler, shortened, noting))
            )
        if "unet" in pipe.components:
            undo.enter_context(streamlined(pipe))
            undo.enter_context(
                pipe.unet.register_forward_pre_hook(guidance.halve, with_kwargs=True, prepend=True)
            )
            undo.enter_context(pipe.unet.register_forward_hook(guidance.double))
        yield


class _Guidance:
    """A pipeline always asks for both branches. Given the prompt's twice, it guides by nothing."""

    def __init__(self, backbone: Backbone) -> None:
        self.backbone, self.is_off, self.halved = backbone, False, False
        self.ends_at = 0.0

    def halve(self, _: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        self.halved = self.is_off and len(args[0]) == 2 * len(self.backbone.prepared)
        if not self.halved:
            return None
        names = kwargs.keys() & {"encoder_hidden_states", "added_cond_kwargs"}
        return (_second_half(args[0]), *args[1:]), kwargs | {
            n: _second_half(kwargs[n]) for n in names
        }

    def double(self, _: Any, __: Any, output: Any) -> Any:
        if not self.halved:
            return None
        if isinstance(output, tuple):
            return (torch.cat([output[0]] * 2),)
        return type(output)(sample=torch.cat([output.sample] * 2))


def _second_half(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _second_half(part) for name, part in value.items()}
    if isinstance(value, list):
        return [_second_half(part) for part in value]
    return value[len(value) // 2 :] if isinstance(value, Tensor) else value
