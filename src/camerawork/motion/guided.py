"""`guided`: draft the clip, re-film the clean draft, and denoise again while holding to it."""

import math

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from camerawork.camera.camera import Array
from camerawork.hardware import optics_device
from camerawork.metrics.tracking import track
from camerawork.models.catalog import GuidedSchedule
from camerawork.motion.canvas import agreed, refilm
from camerawork.motion.noise import travelling_noise
from camerawork.motion.splice import Handover, Leg, amplitudes
from camerawork.motion.take import Take, seeded_by
from camerawork.optics.warp import size_of


def guided_legs(take: Take, schedule: GuidedSchedule, steps: int) -> list[Leg]:
    holds: list[_Hold] = []
    to_clips, from_clips = take.backbone.to_clips, take.backbone.from_clips

    def move(handover: Handover) -> Tensor:
        drafts = to_clips(handover.clean).to(optics_device(handover.clean.device))
        for draft, subject in zip(drafts, take.subject_masks(drafts), strict=True):
            holds.append(_Hold(take, schedule, draft, subject.to(draft.device)))
        noisy = torch.stack([hold.noisy(handover.next_level) for hold in holds])
        return from_clips(noisy).to(handover.clean.device)

    def steer(clean: Tensor, level: float) -> Tensor:
        clips = zip(holds, to_clips(clean).to(optics_device(clean.device)), strict=True)
        return from_clips(torch.stack([hold.steer(clip, level) for hold, clip in clips])).to(clean)

    return [
        Leg(
            max(round(steps * schedule.draft_share), min(steps, 4)),
            stop=schedule.draft_stop,
            hurried=True,
        ),
        Leg(steps, schedule.resume, enter=move, steer=steer),
    ]


def drift_of(pixels: Tensor, subject: Tensor) -> Array:
    """The camera move that the model made unasked, as homographies from its middle frame."""
    frames = ((pixels + 1) * 127.5).round().byte().permute(0, 2, 3, 1).contiguous().cpu().numpy()
    views, _ = track(frames, subject.cpu().numpy())
    return views @ np.linalg.inv(views[len(views) // 2])


class _Hold:
    """One clip's guide, as latents."""

    def __init__(
        self, take: Take, schedule: GuidedSchedule, draft: Tensor, subject: Tensor
    ) -> None:
        self.schedule, self.cells = schedule, size_of(draft)
        self.generator = seeded_by(draft)
        self.views = take.views(len(draft), self.cells)
        # The warp is done on pixels: a VAE's latents don't survive shifts of part of a cell.
        pixels = take.backbone.decode(draft)
        subject = F.interpolate(subject[:, None].float(), pixels.shape[-2:])[:, 0] > 0
        drift = drift_of(pixels, subject)
        gains = torch.ones(())
        if take.look_changes():
            # Frames lend each other ground, so they are brought to one exposure meanwhile.
            means = (pixels + 1).mean((2, 3), keepdim=True).clamp(min=0.02)
            gains = means / means.mean(0)
            pixels = (pixels + 1) / gains - 1
        elif schedule.settling:
            pixels = pixels.lerp(agreed(pixels, subject[:, None].float(), drift), schedule.settling)
        guide = refilm(
            pixels, subject, drift, take.views(len(draft), size_of(pixels)), self.generator
        )
        self.guide = take.backbone.encode(((guide.pixels + 1) * gains - 1).clamp(-1, 1))
        self.seen, self.subject = (
            F.adaptive_avg_pool2d(mask[:, None].float(), self.cells[::-1])
            for mask in (guide.seen, guide.subject)
        )

    def noisy(self, level: float) -> Tensor:
        share = self.schedule.travelling_noise
        travelling = travelling_noise(self.views, self.guide.shape[1], self.cells, self.generator)
        fresh = torch.randn(self.guide.shape, generator=self.generator)
        noise = math.sqrt(share) * travelling + math.sqrt(1 - share) * fresh
        signal, spread = amplitudes(level)
        return signal * self.guide + spread * noise.to(self.guide.device)

    def steer(self, clean: Tensor, level: float) -> Tensor:
        if level < self.schedule.release:
            return clean
        if level > self.schedule.fill_release:
            return self.guide
        changes = agreed(clean - self.guide, self.subject, self.views)
        held = self.guide + (1 - self.seen) * changes
        return held.lerp(clean, self.subject) if level < self.schedule.subject_release else held
