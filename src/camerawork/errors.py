"""The one error that users are meant to see."""

from collections.abc import Iterable
from difflib import get_close_matches


class UserError(ValueError):
    """Something the user can correct. The message names the cause and the fix."""


def suggestion(wrong: str, choices: Iterable[str]) -> str:
    """A sentence that offers the nearest choice or, if none is near, all of them."""
    options = list(choices)
    nearest = get_close_matches(wrong, options, n=1)
    return f"Did you mean {nearest[0]}?" if nearest else f"Choose from: {', '.join(options)}."


def first_line(error: BaseException) -> str:
    """A library's error, cut down to fit inside one of our messages."""
    return (str(error).strip().splitlines() or [type(error).__name__])[0].rstrip(".")
