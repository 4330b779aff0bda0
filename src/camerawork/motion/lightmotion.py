"""LightMotion: permute the noisy latent, resample exposed cells, then correct the noise level."""

import math

import torch
from torch import Tensor

from camerawork.models.catalog import LightMotionSchedule
from camerawork.motion.permutation import permute
from camerawork.motion.splice import Handover, Leg, amplitudes
from camerawork.motion.take import Take, seeded_by
from camerawork.optics.warp import size_of


def lightmotion_legs(take: Take, schedule: LightMotionSchedule, steps: int) -> list[Leg]:
    def move(handover: Handover) -> Tensor:
        clips = take.backbone.to_clips(handover.noisy)
        views = take.views(clips.shape[1], size_of(clips))
        moved = [
            permute(
                clip, views, subject & schedule.background_aware, seeded_by(clip), schedule.aligned
            )
            for clip, subject in zip(clips, take.subject_masks(clips), strict=True)
        ]
        return take.backbone.from_clips(torch.stack(moved))

    if not schedule.corrected:
        return [Leg(steps, stop=schedule.permute), Leg(steps, schedule.permute, enter=move)]
    return [
        Leg(steps, stop=schedule.permute),
        Leg(steps, schedule.permute, schedule.stop, enter=move),
        Leg(steps, schedule.resume, enter=correct),
    ]


def correct(handover: Handover) -> Tensor:
    """Diffuse forward from T1 to T2 with independent noise.

    Copied cells share their noise, so the model takes it for signal. The new noise is white,
    and gives the latent the signal-to-noise ratio that the model expects at T2.
    """
    (signal, noise), (next_signal, next_noise) = map(
        amplitudes, (handover.level, handover.next_level)
    )
    kept = next_signal / signal
    added = math.sqrt(max(next_noise**2 - (kept * noise) ** 2, 0))
    fresh = torch.stack(
        [torch.randn(item.shape, generator=seeded_by(item)) for item in handover.noisy]
    )
    return kept * handover.noisy + added * fresh.to(handover.noisy.device)
