"""A resumable training loop: optimiser, schedule, averaged weights and checkpoints."""

import json
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import torch
from accelerate import Accelerator
from safetensors import safe_open
from safetensors.torch import save_file
from torch import Tensor, nn
from tqdm import tqdm

from camerawork.errors import UserError
from camerawork.media.atomic import staged
from camerawork.training import team
from camerawork.training.muon import Muon

CHECKPOINT_FORMAT = "1"
_SECONDS_BETWEEN_CHECKPOINTS = 120


@dataclass(frozen=True)
class Stage:
    steps: int
    batch: int
    """For each process."""
    learning_rate: float
    cooldown_steps: int
    """The rate is constant until these last steps, so an unfinished stage can be lengthened."""
    warmup_steps: int = 50
    accumulation: int = 1

    def seeds_at(self, step: int) -> range:
        """One for each of this process's batches in the step, and never used again."""
        batches = self.accumulation * team.size()
        return range(step * batches + team.rank(), (step + 1) * batches, team.size())

    def rate_at(self, step: int) -> float:
        cooling = (self.steps - step) / max(self.cooldown_steps, 1)
        return self.learning_rate * min((step + 1) / self.warmup_steps, cooling, 1)


class Trainer:
    """Muon for hidden matrices, which learns in far fewer steps than AdamW; AdamW for the rest."""

    def __init__(self, model: nn.Module, checkpoint: Path, accelerator: Accelerator) -> None:
        self.model, self.checkpoint, self.step = model, checkpoint, 0
        self.autocast = accelerator.autocast
        self.scaler = accelerator.scaler or torch.GradScaler(enabled=False)
        named = dict(model.named_parameters())
        self.hidden = [
            p
            for name, p in named.items()
            if p.ndim > 1 and min(p.shape[:2]) >= 16 and "embeddings" not in name
        ]
        self.matrices = [_as_matrix(p.data) for p in self.hidden]
        rest = [p for p in named.values() if all(p is not h for h in self.hidden)]
        self.optimisers: list[torch.optim.Optimizer] = [
            Muon(self.matrices, weight_decay=0.02),
            torch.optim.AdamW(rest, betas=(0.9, 0.99), weight_decay=0, fused=True),
        ]
        self.weights = {name: p.data for name, p in named.items()}
        self.average = {name: weight.clone() for name, weight in self.weights.items()}
        if checkpoint.exists():
            self._resume()

    def run(
        self,
        stage: Stage,
        loss_of: Callable[[torch.Generator], Tensor],
        report: Callable[[int, float], None] | None = None,
    ) -> None:
        """Train to the stage's last step, then leave the averaged weights in the model.

        Each step draws from its own seed, so a resumed run repeats an unbroken one exactly.
        """
        saved_at, recent_loss = time.monotonic(), None
        name = self.checkpoint.stem
        with tqdm(
            total=stage.steps, initial=self.step, desc=name, mininterval=2, disable=team.rank() > 0
        ) as bar:
            while self.step < stage.steps:
                loss = self._gradients(stage, loss_of)
                self._descend(stage.rate_at(self.step))
                self.step += 1
                recent_loss = 0.99 * (recent_loss or loss) + 0.01 * loss
                bar.set_postfix(loss=f"{recent_loss:.4f}", refresh=False)
                bar.update()
                if report and team.rank() == 0:
                    report(self.step, loss)
                overdue = time.monotonic() - saved_at > _SECONDS_BETWEEN_CHECKPOINTS
                if team.rank() == 0 and (overdue or self.step == stage.steps):
                    self.save()
                    saved_at = time.monotonic()
        self.use_average()

    def use_average(self) -> None:
        for name, weight in self.weights.items():
            weight.copy_(self.average[name])

    @contextmanager
    def averaged(self) -> Iterator[None]:
        latest = {name: weight.clone() for name, weight in self.weights.items()}
        self.use_average()
        yield
        for name, weight in self.weights.items():
            weight.copy_(latest[name])

    def _gradients(self, stage: Stage, loss_of: Callable[[torch.Generator], Tensor]) -> float:
        self.model.zero_grad()
        mean = torch.zeros(())
        for seed in stage.seeds_at(self.step):
            with self.autocast():
                loss = loss_of(torch.Generator().manual_seed(seed)) / stage.accumulation
            self.scaler.scale(loss).backward()
            mean = mean + loss.detach()
        team.average([mean, *(p.grad for p in self.model.parameters() if p.grad is not None)])
        return mean.item()

    def _descend(self, rate: float) -> None:
        for matrix, parameter in zip(self.matrices, self.hidden, strict=True):
            matrix.grad = None if parameter.grad is None else _as_matrix(parameter.grad)
        for optimiser in self.optimisers:
            optimiser.param_groups[0]["lr"] = rate
            self.scaler.unscale_(optimiser)
        # In float16 an overflow is routine: the step is skipped and the scale comes down.
        if nn.utils.clip_grad_norm_(self.model.parameters(), 1, foreach=True).isfinite():
            for optimiser in self.optimisers:
                optimiser.step()
        elif not self.scaler.is_enabled():
            raise UserError(f"Training diverged at step {self.step}. Lower the learning rate.")
        self.scaler.update()
        share = max(10 / (self.step + 10), 0.004)
        for name, weight in self.weights.items():
            self.average[name].lerp_(weight, share)

    def save(self) -> None:
        tensors = {f"weights/{name}": weight for name, weight in self.weights.items()}
        tensors |= {f"average/{name}": weight for name, weight in self.average.items()}
        for number, optimiser in enumerate(self.optimisers):
            for index, state in optimiser.state_dict()["state"].items():
                tensors |= {f"optimiser/{number}/{index}/{k}": v for k, v in state.items()}
        metadata = {
            "camerawork_checkpoint": CHECKPOINT_FORMAT,
            "step": str(self.step),
            "scaler": json.dumps(self.scaler.state_dict()),
        }
        with staged(self.checkpoint) as scratch:
            save_file({k: v.contiguous() for k, v in tensors.items()}, scratch, metadata)

    def _resume(self) -> None:
        with safe_open(self.checkpoint, "pt") as stored:
            metadata = stored.metadata() or {}
            if metadata.get("camerawork_checkpoint") != CHECKPOINT_FORMAT:
                raise UserError(
                    f"{self.checkpoint} is not a checkpoint that this release can read. "
                    "Upgrade Camerawork, or train in a new folder."
                )
            self.step = int(metadata["step"])
            if scale := json.loads(metadata["scaler"]):
                self.scaler.load_state_dict(scale)
            for name, weight in self.weights.items():
                weight.copy_(stored.get_tensor(f"weights/{name}"))
                self.average[name].copy_(stored.get_tensor(f"average/{name}"))
            for key in stored.keys():  # noqa: SIM118 - not a dict
                if key.startswith("optimiser/"):
                    _, number, index, field = key.split("/")
                    optimiser = self.optimisers[int(number)]
                    parameter = optimiser.param_groups[0]["params"][int(index)]
                    value = stored.get_tensor(key).to(parameter.device)
                    # The fused optimiser needs its state laid out in memory like the parameter.
                    like = torch.empty_like(parameter if value.ndim else value)
                    optimiser.state[parameter][field] = like.copy_(value)


def _as_matrix(weight: Tensor) -> Tensor:
    """A 2D view of a linear weight, or of a convolution's weight stored channels-last."""
    return weight.movedim(1, -1).view(len(weight), -1)
