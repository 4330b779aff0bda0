"""Refusing what a model can't do, before any library or weight is loaded."""

import re
from dataclasses import dataclass, replace

import numpy as np

from camerawork.camera.camera import Size
from camerawork.camera.shot import Shot, flag
from camerawork.errors import UserError, suggestion
from camerawork.limits import check_seed
from camerawork.models.catalog import MODELS
from camerawork.models.spec import ModelSpec

METHODS = ("guided", "lightmotion")
QUALITIES = ("draft", "standard", "best")
OPTICS = ("learned", "physical")
SOLVERS = (
    "DDIM", "DDPM", "EulerDiscrete", "EulerAncestralDiscrete", "DPMSolverMultistep",
    "UniPCMultistep", "DEISMultistep", "FlowMatchEulerDiscrete", "CogVideoXDDIM", "CogVideoXDPM",
)  # fmt: skip
_MOST_FRAMES = 1000
_MOST_WINDOWED = 256
_SIDES_PX = (32, 2048)
_MOST_STEPS = 500
_MOST_WORDS = 18


@dataclass(frozen=True)
class Sampling:
    """What is None is left to the pipeline."""

    prompt: str
    negative_prompt: str
    size: Size | None
    steps: int | None
    guidance: float | None
    seed: int
    progress: bool

    @staticmethod
    def read(
        spec: ModelSpec,
        prompt: str,
        negative_prompt: str,
        size: Size | None,
        steps: int | None,
        guidance: float | None,
        seed: int,
        progress: bool,
    ) -> "Sampling":
        check_sides(spec, size or spec.size)
        check_seed(seed)
        for name, value, low, high in (
            ("steps", steps, 1, _MOST_STEPS),
            ("guidance", guidance, 0, 50),
        ):
            if value is not None and not low <= value <= high:
                raise UserError(f"--{name} {value} is out of range. Use {low} to {high}.")
        prompts = known_prompt(prompt, spec), known_prompt(negative_prompt, spec)
        return Sampling(*prompts, size, steps, guidance, seed, progress)

    def with_defaults(self, spec: ModelSpec, for_lightmotion: bool = False) -> "Sampling":
        return replace(
            self,
            size=self.size or spec.size,
            steps=self.steps or (spec.lightmotion.steps if for_lightmotion else spec.steps),
            guidance=spec.guidance if self.guidance is None else self.guidance,
        )


def check_method(method: str, shot: Shot, with_image: bool, subject: str | None) -> None:
    if method not in METHODS:
        raise UserError(f"--method {method} is not a method. {suggestion(method, METHODS)}")
    options = ["--image"] * with_image + [shot.option_of(name) for name in shot.moving("travel")]
    if method == "lightmotion" and options:
        raise UserError(f"--method lightmotion can't honour {options[0]}. Use --method guided.")
    if subject is not None and with_image:
        raise UserError("--subject is found in a draft, and --image needs none. Leave it out.")


def check_quality(quality: str) -> None:
    if quality not in QUALITIES:
        raise UserError(f"--quality {quality} is not a choice. {suggestion(quality, QUALITIES)}")


def is_known_solver(kinds: list[str]) -> bool:
    """`kinds` are the names of a scheduler's class and of its bases."""
    return bool({kind.removesuffix("Scheduler") for kind in kinds} & set(SOLVERS))


def check_solver(kinds: list[str]) -> None:
    if not is_known_solver(kinds):
        nearest = "FlowMatchEulerDiscrete" if kinds[0].startswith("Flow") else "DDIM"
        raise UserError(
            f"Camera moves and --quality draft don't work with {kinds[0]}. The nearest that "
            f"does is {nearest}Scheduler; all are {', '.join(SOLVERS)}."
        )


def unsteerable(kind: str) -> UserError:
    known = dict.fromkeys(spec.pipeline for spec in MODELS.values())
    return UserError(
        f"The model is a {kind}, which can't be steered. Generate with --optics physical, or use "
        f"one of these: {', '.join(known)}."
    )


def choose_optics(
    typed: str | None,
    shot: Shot,
    spec: ModelSpec,
    encoder: object,
    with_image: bool,
    with_depth: bool,
) -> str | None:
    """None if the shot has no settings and nothing was asked for."""
    if typed not in (None, *OPTICS):
        raise UserError(f"--optics {typed} is not a choice. {suggestion(str(typed), OPTICS)}")
    has_settings = bool(shot.without_moves().given("setting"))
    needs_render = with_image or (with_depth and not shot.moving("travel"))
    default = "learned" if encoder or (spec.encoder and not needs_render) else "physical"
    optics = typed or (default if has_settings else None)
    if encoder and (optics != "learned" or not has_settings):
        raise UserError("--encoder serves settings under --optics learned. Leave it out.")
    if with_image and optics == "learned":
        raise UserError("A picture's settings are changed by --optics physical. Use that.")
    return optics


def check_shot(shot: Shot, with_image: bool) -> None:
    """Refuse options that describe a setting which the shot doesn't have."""
    for name, needed in (
        ("blades", "f_number"),
        ("source_iso", "iso"),
        ("source_shutter", "shutter"),
    ):
        if name in shot.given() and needed not in shot.given() and not with_image:
            raise UserError(f"{flag(name)} changes nothing without {flag(needed)}. Leave it out.")


def check_length(spec: ModelSpec, frames: int, at_once: bool = True) -> None:
    """Unless `at_once`, the frames are made in groups, or by `render`."""
    most, step = (_MOST_WINDOWED if spec.windowed else spec.max_frames), spec.frame_step
    most, step = (most, step) if at_once else (_MOST_FRAMES, 1)
    nearest = int(np.clip(1 + step * ((frames - 1 + step // 2) // step), 1, most))
    if frames != nearest:
        rule = f" in steps of {step}" * (step > 1)
        raise UserError(
            f"{spec.name} makes 1 to {most} frames{rule}, not {frames}. "
            f"The nearest is --frames {nearest}."
        )


def nearest_size(spec: ModelSpec, size: Size) -> Size:
    step = spec.side_step
    width, height = (int(np.clip(round(side / step) * step, *_SIDES_PX)) for side in size)
    return width, height


def check_sides(spec: ModelSpec, size: Size) -> None:
    if (nearest := nearest_size(spec, size)) != tuple(size):
        raise UserError(
            f"--size {size[0]}x{size[1]} won't work: sides must be multiples of {spec.side_step}, "
            f"from {_SIDES_PX[0]} to {_SIDES_PX[1]}. The nearest is {nearest[0]}x{nearest[1]}."
        )


def check_subject(subject: str | None, prompt: str) -> None:
    if subject is not None and not re.search(
        rf"(?<!\w){re.escape(subject.strip().lower())}(?!\w)", prompt.lower()
    ):
        words = dict.fromkeys(re.findall(r"\w+", prompt.lower()))
        raise UserError(f"--subject {subject} is not in the prompt. {suggestion(subject, words)}")


def known_prompt(prompt: str, spec: ModelSpec) -> str:
    """The prompt as the model should get it. One that knows few words gets no punctuation."""
    if (known := spec.words) is None:
        return prompt
    words, example = re.findall(r"\w+", prompt.lower()), spec.example_prompts[0]
    if unknown := [word for word in dict.fromkeys(words) if word not in known]:
        raise UserError(
            f'{spec.name} doesn\'t know {", ".join(map(repr, unknown[:5]))}. Try "{example}". '
            f"Its words are: {', '.join(known)}."
        )
    if len(words) > _MOST_WORDS:
        raise UserError(f'{spec.name} reads {_MOST_WORDS} words at most. Try "{example}".')
    return " ".join(words)
