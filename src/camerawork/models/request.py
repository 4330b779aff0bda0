"""Refusing what a model can't do, before any library or weight is loaded."""

import re

import numpy as np

from camerawork.camera.camera import Size
from camerawork.camera.shot import Shot, flag
from camerawork.errors import UserError, suggestion
from camerawork.models.catalog import ModelSpec

METHODS = ("guided", "lightmotion")
_CELL_PX = 8
_SIDES_PX = (32, 2048)
_MOST_STEPS = 500
_MOST_WORDS = 18


def check_shot(shot: Shot, method: str) -> None:
    if method not in METHODS:
        raise UserError(f"--method {method} is not a method. {suggestion(method, METHODS)}")
    for name in shot.moving("travel"):
        raise UserError(
            f"{flag(name)} needs depth, which generate doesn't have. Use pan, zoom or rotation, "
            "or generate a picture and move through it with render."
        )
    for name in shot.given("setting") | shot.given("fixed"):
        if name not in ("ease", "source_focal_length"):
            raise UserError(
                f"generate can't honour {flag(name)}: it does camera moves only. "
                "Generate without it, then pass the result to render."
            )


def check_sampling(spec: ModelSpec, frames: int, size: Size, steps: int, guidance: float) -> None:
    if not 1 <= frames <= spec.max_frames:
        raise UserError(
            f"{spec.name} makes 1 to {spec.max_frames} frames, not {frames}. Change --frames."
        )
    width, height = (int(np.clip(round(side / _CELL_PX) * _CELL_PX, *_SIDES_PX)) for side in size)
    if (width, height) != tuple(size):
        raise UserError(
            f"--size {size[0]}x{size[1]} won't work: sides must be multiples of {_CELL_PX}, "
            f"from {_SIDES_PX[0]} to {_SIDES_PX[1]}. The nearest is {width}x{height}."
        )
    for name, value, low, high in (("steps", steps, 1, _MOST_STEPS), ("guidance", guidance, 1, 50)):
        if not low <= value <= high:
            raise UserError(f"--{name} {value} is out of range. Use {low} to {high}.")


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
