"""`guided`: draft the clip, re-film the clean draft, and denoise again while holding to it."""

import math

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from camerawork.camera.camera import Array
from camerawork.metrics.tracking import track
from camerawork.models.catalog import GuidedSchedule
from camerawork.motion.canvas import refilm
from camerawork.motion.noise import travelling_noise
from camerawork.motion.splice import Handover, Leg, amplitudes
from camerawork.motion.take import Take, seeded_by
from camerawork.optics.warp import carry, margin, pixel_centres, sample, size_of


def guided_legs(take: Take, schedule: GuidedSchedule, steps: int) -> list[Leg]:
    holds: list[_Hold] = []
    to_clips, from_clips = take.backbone.to_clips, take.backbone.from_clips

    def move(handover: Handover) -> Tensor:
        drafts = to_clips(handover.clean)
        for draft, subject in zip(drafts, take.subject_masks(drafts), strict=True):
            holds.append(_Hold(take, schedule, draft, subject.to(draft.device)))
        return from_clips(torch.stack([hold.noisy(handover.next_level) for hold in holds]))

    def steer(clean: Tensor, level: float) -> Tensor:
        clips = zip(holds, to_clips(clean), strict=True)
        return from_clips(torch.stack([hold.steer(clip, level) for hold, clip in clips]))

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
        guide = refilm(
            pixels, subject, drift_of(pixels, subject), take.views(len(draft), size_of(pixels))
        )
        self.guide = take.backbone.encode(guide.pixels.clamp(-1, 1))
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
        exposed = self._agreed(clean)
        if level > self.schedule.fill_release:
            exposed = exposed + _colours(self.guide - exposed)
        return torch.lerp(exposed, self.guide, self.seen)

    def _agreed(self, clean: Tensor) -> Tensor:
        """What all the frames together make of each piece of ground."""
        centres = pixel_centres(self.cells, clean.device)
        sums, weights = torch.zeros_like(clean), torch.zeros_like(self.seen)
        for frame, subject, view in zip(clean, self.subject, self.views, strict=True):
            points = torch.stack(
                [carry(centres, view @ np.linalg.inv(other)) for other in self.views]
            )
            weight = margin(points, self.cells).clamp(0, 1) * (
                1 - sample(subject, points, "bilinear")[0]
            )
            sums += sample(frame, points).transpose(0, 1) * weight[:, None]
            weights += weight[:, None]
        return torch.lerp(sums / weights.clamp(min=1e-6), clean, self.subject)


def _colours(latents: Tensor) -> Tensor:
    """The broad washes of a latent, without its shapes."""
    side = 2 * (min(latents.shape[-2:]) // 8) + 1
    return F.avg_pool2d(latents, side, 1, side // 2, count_include_pad=False)
