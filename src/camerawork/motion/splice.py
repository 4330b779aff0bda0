"""Stop, edit, re-noise and resume inside a stock pipeline's own loop.

Every pipeline iterates over `scheduler.timesteps` and calls `scheduler.step`. So a stand-in
scheduler publishes several stretches of ordinary schedules, its legs, end to end.
"""

import copy
import functools
import inspect
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from camerawork.errors import UserError

_SCALED = ("DDIM", "DDPM", "DPMSolverMultistep", "UniPCMultistep", "DEISMultistep")
_UNSCALED = ("EulerDiscrete", "EulerAncestralDiscrete")
"""These keep the signal at full size and add noise on top."""


def amplitudes(level: float) -> tuple[float, float]:
    """Of signal and of noise, for a latent of unit variance at this noise level."""
    norm = math.hypot(1 - level, level)
    return (1 - level) / norm, level / norm


@dataclass(frozen=True)
class Handover:
    """How a leg ended. Latents are float32 and of unit variance, whatever the solver keeps."""

    noisy: Tensor
    level: float
    clean: Tensor
    """The model's last estimate."""
    next_level: float


@dataclass(frozen=True)
class Leg:
    """The part of a `steps`-step schedule between the steps nearest to two noise levels."""

    steps: int
    start: float = 1
    stop: float = 0
    enter: Callable[[Handover], Tensor] | None = None
    """Makes the leg's first noisy latent."""
    steer: Callable[[Tensor, float], Tensor] | None = None
    """Edits the clean estimate at each step, given the noise level."""
    hurried: bool = False
    """Use a solver that needs few steps, in place of the pipeline's."""


class _Stretch:
    """A leg with a solver of its own, so that no history from before an edit outlives it."""

    def __init__(self, leg: Leg, scheduler: Any, device: Any) -> None:
        from diffusers import DPMSolverMultistepScheduler

        self.leg = leg
        if leg.hurried:
            shared = ("num_train_timesteps", "beta_start", "beta_end", "beta_schedule",
                      "trained_betas", "prediction_type", "rescale_betas_zero_snr")  # fmt: skip
            config = {name: scheduler.config[name] for name in shared if name in scheduler.config}
            self.solver = DPMSolverMultistepScheduler(**config, timestep_spacing="trailing")
        else:
            self.solver = copy.deepcopy(scheduler)
        self.solver.set_timesteps(leg.steps, device=device)
        if hasattr(self.solver, "sigmas"):
            self.levels = (self.solver.sigmas / (1 + self.solver.sigmas)).tolist()
        else:
            variance = self.solver.alphas_cumprod[self.solver.timesteps.cpu()]
            signal, noise = variance.sqrt(), (1 - variance).sqrt()
            self.levels = [*(noise / (signal + noise)).tolist(), 0.0]
        count = len(self.solver.timesteps)
        self.index = min(self._nearest(leg.start), count - 1)
        self.end = max(self._nearest(leg.stop), self.index + 1)
        self.timesteps = self.solver.timesteps[self.index : self.end]
        if hasattr(self.solver, "set_begin_index"):
            self.solver.set_begin_index(self.index)
        self.options = inspect.signature(self.solver.step).parameters.keys()

    def _nearest(self, level: float) -> int:
        return min(range(len(self.levels)), key=lambda i: abs(self.levels[i] - level))

    @property
    def level(self) -> float:
        return self.levels[self.index]

    @property
    def scale(self) -> float:
        """The size of the solver's latent at this step, over that of a unit-variance one."""
        return 1 / amplitudes(self.level)[0] if _is_one_of(self.solver, _UNSCALED) else 1

    def step(
        self, output: Tensor, timestep: Any, sample: Tensor, options: dict[str, Any]
    ) -> tuple[Any, Tensor]:
        signal, noise = amplitudes(self.level)
        # Each kind of prediction is a·noisy + b·clean.
        a, b = {
            "epsilon": (1 / noise, -signal / noise),
            "v_prediction": (signal / noise, -1 / noise),
            "sample": (0, 1),
        }[self.solver.config.prediction_type]
        noisy = sample.float() / self.scale
        clean = (output.float() - a * noisy) / b
        if self.leg.steer:
            clean = self.leg.steer(clean, self.level)
            output = (a * noisy + b * clean).to(output.dtype)
        accepted = {name: value for name, value in options.items() if name in self.options}
        self.index += 1
        return self.solver.step(output, timestep, sample, **accepted), clean


def _is_one_of(scheduler: Any, names: Sequence[str]) -> bool:
    return any(kind.__name__.removesuffix("Scheduler") in names for kind in type(scheduler).__mro__)


def spliced(scheduler: Any, plan: Callable[[int], Sequence[Leg]]) -> Any:
    """A stand-in for `scheduler` that runs the legs planned for the number of steps asked for."""
    if not _is_one_of(scheduler, _SCALED + _UNSCALED):
        raise UserError(
            f"Camera moves don't work with {type(scheduler).__name__}. Set pipe.scheduler = "
            "DDIMScheduler.from_config(pipe.scheduler.config), or use "
            f"{', '.join((_SCALED + _UNSCALED)[1:])}."
        )
    stock = type(scheduler)
    remaining: list[_Stretch] = []

    @functools.wraps(stock.set_timesteps)
    def set_timesteps(self: Any, num_inference_steps: int, device: Any = None) -> None:
        remaining[:] = [_Stretch(leg, scheduler, device) for leg in plan(num_inference_steps)]
        self.timesteps = torch.cat([stretch.timesteps for stretch in remaining])

    @functools.wraps(stock.scale_model_input)
    def scale_model_input(self: Any, sample: Tensor, timestep: Any) -> Tensor:
        return remaining[0].solver.scale_model_input(sample, timestep)

    @functools.wraps(stock.step)
    def step(
        self: Any,
        model_output: Tensor,
        timestep: Any,
        sample: Tensor,
        return_dict: bool = True,
        **options: Any,
    ) -> Any:
        stretch = remaining[0]
        result, clean = stretch.step(model_output, timestep, sample, options)
        if stretch.index == stretch.end and len(remaining) > 1:
            del remaining[0]
            following, noisy = remaining[0], result.prev_sample.float() / stretch.scale
            if following.leg.enter:
                noisy = following.leg.enter(Handover(noisy, stretch.level, clean, following.level))
            result.prev_sample = (noisy * following.scale).to(sample.dtype)
        return result if return_dict else result.to_tuple()

    # Pipelines inspect both the scheduler's type and its methods' signatures.
    members = {
        "set_timesteps": set_timesteps,
        "scale_model_input": scale_model_input,
        "step": step,
        "init_noise_sigma": property(lambda _: remaining[0].solver.init_noise_sigma),
        "__module__": stock.__module__,
    }
    stand_in = copy.deepcopy(scheduler)
    stand_in.__class__ = type(stock.__name__, (stock,), members)
    return stand_in
