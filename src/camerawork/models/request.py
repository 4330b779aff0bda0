"""Refusing what a model can't do, before any library or weight is loaded."""

import re
from dataclasses import dataclass, replace

import numpy as np

from camerawork.camera.camera import Size
from camerawork.camera.shot import Shot, flag
from camerawork.errors import UserError, suggestion
from camerawork.limits import check_seed
from camerawork.models.catalog import ModelSpec

METHODS = ("guided", "lightmotion")
OPTICS = ("learned", "physical")
_MOST_FRAMES = 1000
_CELL_PX = 8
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
        check_sides(size or spec.size)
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


def check_method(method: str) -> None:
    if method not in METHODS:
        raise UserError(f"--method {method} is not a method. {suggestion(method, METHODS)}")


def choose_optics(
    typed: str | None, shot: Shot, spec: ModelSpec, encoder: object, with_depth: bool = False
) -> str | None:
    """None if the shot has no settings and nothing was asked for."""
    if typed not in (None, *OPTICS):
        raise UserError(f"--optics {typed} is not a choice. {suggestion(str(typed), OPTICS)}")
    default = "learned" if encoder or spec.encoder else "physical"
    optics = typed or (default if shot.given("setting") else None)
    if encoder and (optics != "learned" or not shot.given("setting")):
        raise UserError("--encoder serves settings under --optics learned. Leave it out.")
    if with_depth and optics != "physical":
        raise UserError("Depth is used only by --optics physical. Add that, or leave depth out.")
    return optics


def check_shot(shot: Shot) -> None:
    """Refuse what only `render` can do."""
    for name in shot.moving("travel"):
        raise UserError(
            f"{flag(name)} needs depth, which the model doesn't have. Use pan, zoom or rotation, "
            "or generate with --optics physical."
        )
    for name, needed in (
        ("blades", "f_number"),
        ("source_iso", "iso"),
        ("source_shutter", "shutter"),
    ):
        if name in shot.given() and needed not in shot.given():
            raise UserError(f"{flag(name)} changes nothing without {flag(needed)}. Leave it out.")


def check_length(spec: ModelSpec, frames: int, at_once: bool = True) -> None:
    most = spec.max_frames if at_once else _MOST_FRAMES
    if not 1 <= frames <= most:
        raise UserError(f"{spec.name} makes 1 to {most} frames, not {frames}. Change --frames.")


def check_sides(size: Size) -> None:
    width, height = (int(np.clip(round(side / _CELL_PX) * _CELL_PX, *_SIDES_PX)) for side in size)
    if (width, height) != tuple(size):
        raise UserError(
            f"--size {size[0]}x{size[1]} won't work: sides must be multiples of {_CELL_PX}, "
            f"from {_SIDES_PX[0]} to {_SIDES_PX[1]}. The nearest is {width}x{height}."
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
