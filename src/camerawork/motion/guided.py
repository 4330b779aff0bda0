"""`guided`: get a clean guide that makes the move, noise it, and denoise while holding to it."""

import math
from collections.abc import Callable, Iterable

import numpy as np
import torch
from torch import Tensor

from camerawork.camera.camera import rescaled
from camerawork.hardware import optics_device
from camerawork.models.backbones import Backbone
from camerawork.models.schedules import GuidedSchedule
from camerawork.motion.canvas import Guide, agreed
from camerawork.motion.guides import from_draft, rendered
from camerawork.motion.noise import travelling_noise
from camerawork.motion.stretch import Handover, Leg, amplitudes
from camerawork.motion.take import Take, latent_of_each, on_cells
from camerawork.optics.warp import size_of


def legs_from_text(take: Take, schedule: GuidedSchedule, steps: int) -> list[Leg]:
    def holds(drafts: Tensor) -> Iterable[_Hold]:
        subjects = take.watcher.masks(len(drafts))
        for draft, subject, generator in zip(drafts, subjects, take.generators(), strict=True):
            guide = from_draft(take, draft, subject, schedule.settling, generator)
            yield _Hold(take.backbone, schedule, guide, generator, keeps_first=False)

    draft_steps = max(round(steps * schedule.draft_share), min(steps, 4))
    draft = Leg(draft_steps, stop=schedule.draft_stop, hurried=schedule.hurried_draft, watched=True)
    return [draft, _held(take.backbone, schedule, steps, holds)]


def legs_from_picture(
    take: Take, picture: object, schedule: GuidedSchedule, steps: int
) -> list[Leg]:
    def holds(drafts: Tensor) -> Iterable[_Hold]:
        backbone = take.backbone
        guide = rendered(picture, take.shot, take.depths, backbone.frames, backbone.size)
        for generator in take.generators():
            yield _Hold(backbone, schedule, guide.to(drafts.device), generator, keeps_first=True)

    # A pipeline always starts from pure noise. Its first step is thrown away.
    return [Leg(steps, stop=1), _held(take.backbone, schedule, steps, holds)]


def _held(
    backbone: Backbone,
    schedule: GuidedSchedule,
    steps: int,
    holds_for: Callable[[Tensor], Iterable["_Hold"]],
) -> Leg:
    holds: list[_Hold] = []

    def clips(latents: Tensor) -> Tensor:
        return backbone.to_clips(latents).to(optics_device(latents.device))

    def enter(handover: Handover) -> Tensor:
        holds.extend(holds_for(clips(handover.clean)))
        noisy = torch.stack([hold.noisy(handover.next_level) for hold in holds])
        return backbone.from_clips(noisy).to(handover.clean.device)

    def steer(clean: Tensor, level: float) -> Tensor:
        steered = [hold.steer(clip, level) for hold, clip in zip(holds, clips(clean), strict=True)]
        return backbone.from_clips(torch.stack(steered)).to(clean)

    return Leg(steps, schedule.resume, enter=enter, steer=steer)


class _Hold:
    """One clip's guide, as latents."""

    def __init__(
        self,
        backbone: Backbone,
        schedule: GuidedSchedule,
        guide: Guide,
        generator: torch.Generator,
        keeps_first: bool,
    ) -> None:
        self.schedule, self.generator, self.keeps_first = schedule, generator, keeps_first
        self.guide = backbone.encode(guide.pixels)
        self.seen, self.subject = (on_cells(m, self.guide) for m in (guide.seen, guide.subject))
        latents = latent_of_each(len(guide.pixels), len(self.guide))
        middles = [int(np.median(np.flatnonzero(latents == i))) for i in range(len(self.guide))]
        self.views = rescaled(guide.views[middles], size_of(guide.pixels), size_of(self.guide))

    def noisy(self, level: float) -> Tensor:
        noise = torch.zeros(())
        if share := self.schedule.travelling_noise:
            shape = self.guide.shape[1], size_of(self.guide)
            noise = math.sqrt(share) * travelling_noise(self.views, *shape, self.generator)
        noise = noise + math.sqrt(1 - share) * torch.randn(
            self.guide.shape, generator=self.generator
        )
        signal, spread = amplitudes(level)
        return signal * self.guide + spread * noise.to(self.guide.device)

    def steer(self, clean: Tensor, level: float) -> Tensor:
        if level < self.schedule.release:
            if not self.keeps_first:
                return clean
            return torch.cat([clean[:1].lerp(self.guide[:1], self.seen[:1]), clean[1:]])
        changes = clean - self.guide
        if self.schedule.tied:
            changes = agreed(changes, self.subject, self.views)
        held = self.guide + (1 - self.seen) * changes
        return held.lerp(clean, self.subject) if level < self.schedule.subject_release else held
