"""No figure is made up: what can't be measured is None, with a reason."""

from collections.abc import Callable


class Unmeasurable(Exception):
    """The message says why."""


def attempt(name: str, reasons: dict[str, str], measurement: Callable[[], float]) -> float | None:
    try:
        return measurement()
    except Unmeasurable as why:
        reasons[name] = str(why)
        return None
