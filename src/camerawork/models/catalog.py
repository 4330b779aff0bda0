"""The table of models. Importing it loads no library and no weights."""

import json
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from camerawork.camera.camera import Size
from camerawork.errors import UserError, suggestion

# A noise level is noise / (signal + noise), in amplitudes: 1 is pure noise and 0 is clean.
# On AnimateDiff's schedule, timesteps 100, 250, 500 and 700 are 0.28, 0.46, 0.70 and 0.84.


@dataclass(frozen=True)
class GuidedSchedule:
    draft_share: float = 0.28
    """Steps of the draft, as a share of the steps asked for."""
    draft_stop: float = 0.3
    resume: float = 0.8
    fill_release: float = 0.72
    """Down to here, exposed ground is held to its fill."""
    release: float = 0.5
    """Down to here, the known area is held to the warp and exposed ground is tied together."""
    subject_release: float = 0.5
    """Down to here the subject is held too. Letting it go sooner has the model redraw it."""
    travelling_noise: float = 0.25
    """The share of the noise's variance that moves with the scene."""
    settling: float = 0
    """How far the draft's background goes towards its mean over time. Only for a model whose
    backgrounds should be rigid: it would still water and leaves."""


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


@dataclass(frozen=True)
class ModelSpec:
    name: str
    summary: str
    licence: str
    source: str
    motion_adapter: str | None
    example_prompts: tuple[str, ...]
    frames: int = 16
    max_frames: int = 32
    size: Size = (512, 512)
    fps: int = 8
    steps: int = 25
    guidance: float = 7.5
    dtype: str | None = None
    """None leaves the precision to the hardware."""
    encoder: str | None = None
    """The file of its camera encoder, or PUBLISHED."""
    guided: GuidedSchedule = GuidedSchedule()
    lightmotion: LightMotionSchedule = LightMotionSchedule()

    @property
    def words(self) -> list[str] | None:
        return _index(self.source).get(WORDS_KEY)


PUBLISHED = "published"
"""Generative Photography's four encoders, in the model's own folder."""

_ANIMATEDIFF = ModelSpec(
    name="animatediff",
    summary="Stable Diffusion 1.5 with AnimateDiff's v2 motion adapter",
    licence="CreativeML OpenRAIL-M (Stable Diffusion); see the adapter's model card",
    source="stable-diffusion-v1-5/stable-diffusion-v1-5",
    motion_adapter="guoyww/animatediff-motion-adapter-v1-5-2",
    example_prompts=("a harbour at dawn", "a red balloon over snowy hills", "a fox in tall grass"),
)
MODELS = {
    spec.name: spec
    for spec in (
        _ANIMATEDIFF,
        replace(
            _ANIMATEDIFF,
            name="animatediff-v3",
            summary="Stable Diffusion 1.5 with AnimateDiff's v3 motion adapter",
            motion_adapter="guoyww/animatediff-motion-adapter-v1-5-3",
        ),
        ModelSpec(
            name="genphoto",
            summary="Generative Photography's released weights: learned settings, one at a time",
            licence="Academic use only",
            source="pandaphd/generative_photography",
            motion_adapter=None,
            example_prompts=("a kitchen", "a clean beach with a few footprints"),
            frames=5,
            size=(384, 256),
            guidance=8,
            dtype="float32",
            encoder=PUBLISHED,
        ),
        ModelSpec(
            name="tiny",
            summary="A small model of cartoon landscapes, in the package; works offline",
            licence="The same as Camerawork",
            source=str(Path(__file__).with_name("tiny")),
            motion_adapter=None,
            example_prompts=(
                "a red balloon over snowy hills",
                "a yellow kite over green hills at noon",
                "a blue airship over desert dunes at sunset",
                "a purple balloon over rocky mountains at night",
                "a red airship over a meadow in a storm",
                "a purple kite over the desert by day",
            ),
            frames=8,
            size=(128, 128),
            guidance=2.5,
            dtype="float32",
            guided=GuidedSchedule(
                draft_share=0.32,
                resume=0.68,
                release=0,
                subject_release=0.3,
                travelling_noise=0.4,
                settling=1,
            ),
            lightmotion=LightMotionSchedule(permute=0.35, resume=0.55),
        ),
    )
}
DEFAULT_MODEL = "animatediff"
DEPTH_MODEL = "depth-anything/Depth-Anything-V2-Small-hf"
METRIC_MODELS = {
    "lpips": "timm/vgg16.tv_in1k",
    "dinov2": "facebook/dinov2-small",
    "clip": "openai/clip-vit-base-patch32",
}
FAMILY_KEY = "_camerawork_family"
"""In a folder's model_index.json: the entry of the table whose defaults suit it."""
WORDS_KEY = "_camerawork_words"
"""In the same file: all the words of a model that knows only a few."""


def find_model(name: str) -> ModelSpec:
    """A name in the table, or else a folder or hub id with the defaults of its family."""
    if name.lower() in MODELS:
        return MODELS[name.lower()]
    folder = Path(name).expanduser()
    if not folder.is_dir() and not re.fullmatch(r"\w[\w.-]*/[\w.-]+", name):
        raise UserError(
            f"--model {name} is not a model, a folder or a hub id. {suggestion(name, MODELS)}"
        )
    return _spec_of_source(str(folder) if folder.is_dir() else name)


def spec_of_pipeline(pipe: Any) -> ModelSpec:
    return _spec_of_source(str(pipe.name_or_path or type(pipe).__name__))


def _spec_of_source(source: str) -> ModelSpec:
    published = MODELS["genphoto"]
    if source == published.source or Path(source, "weights", "v3_sd15_mm.ckpt").exists():
        return replace(published, name=source, source=source)
    family = MODELS.get(_index(source).get(FAMILY_KEY, ""), MODELS[DEFAULT_MODEL])
    return replace(family, name=source, source=source)


def _index(source: str) -> dict[str, Any]:
    try:
        return dict(json.loads(Path(source, "model_index.json").read_bytes()))
    except (OSError, ValueError, TypeError):
        # Whatever is wrong with the folder is for the loader to report.
        return {}
