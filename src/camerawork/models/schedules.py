"""When each method acts, in noise levels."""

from dataclasses import dataclass

# A noise level is noise / (signal + noise), in amplitudes: 1 is pure noise and 0 is clean.
# On AnimateDiff's schedule, timesteps 100, 250, 500 and 700 are 0.28, 0.46, 0.70 and 0.84.


@dataclass(frozen=True)
class GuidedSchedule:
    draft_share: float = 0.28
    """Steps of the draft, as a share of the steps asked for."""
    draft_stop: float = 0.3
    resume: float = 0.7
    """Low enough that exposed ground keeps the layout of its fill."""
    release: float = 0.5
    """Down to here, the known area is held to the warp and exposed ground is tied together."""
    subject_release: float = 0.5
    """Down to here the subject is held too. Letting it go sooner has the model redraw it."""
    travelling_noise: float = 0.25
    """The share of the noise's variance that moves with the scene."""
    settling: float = 0
    """How far the draft's background goes towards its mean over time. Only for a model whose
    backgrounds should be rigid: it would still water and leaves."""
    hurried_draft: bool = True
    """Draft with DPM-Solver++, which suits only ordinary noise schedules."""
    tied: bool = True
    """Average the model's changes to exposed ground over the frames that show it."""


@dataclass(frozen=True)
class LightMotionSchedule:
    steps: int = 50
    permute: float = 0.7
    """T0"""
    stop: float = 0.12
    """T1"""
    resume: float = 0.84
    """T2"""
    background_aware: bool = True
    aligned: bool = True
    corrected: bool = True
    """These three can be switched off for ablations."""


def early_hold(resume: float, release: float) -> GuidedSchedule:
    """Time-to-Move's scheme: the known area is held for a few early steps, and the rest is free."""
    return GuidedSchedule(
        draft_share=0.2,
        draft_stop=0.6,
        resume=resume,
        release=release,
        subject_release=release,
        travelling_noise=0,
        hurried_draft=False,
        tied=False,
    )


WITHOUT_IMAGE_WEIGHTS = early_hold(0.9, 0.5)
"""From a picture, on a transformer that is not shown it. Only a long hold keeps its scene."""


@dataclass(frozen=True)
class Pace:
    """Approximations that save time. The defaults are none."""

    step_share: float = 1
    """Of the steps asked for, which DPM-Solver++ then takes if it suits the noise schedule."""
    fewest_steps: int = 12
    """One this short is the user's choice or a distilled model's, and is left whole."""
    guided_above: float = 0
    """Below this noise level, a UNet runs on the prompt alone, for half the cost."""


STABLE_DIFFUSION_PACE = Pace(step_share=0.48, guided_above=0.68)
"""DPM-Solver++ (Lu et al.), and guidance for the first half of the steps (Zhang et al.)."""
DRAFT_PACE = Pace(step_share=0.24, fewest_steps=4, guided_above=0.8)
