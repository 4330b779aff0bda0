"""Line charts, as PNG."""

import io
from collections.abc import Mapping, Sequence
from typing import Any

from camerawork.media.opening import extra

Panels = Mapping[str, Mapping[str, Sequence[float]]]
"""Series by name, in panels by title."""


def chart(panels: Panels, x_label: str) -> bytes:
    rows = -(-len(panels) // 2)
    figure = extra("matplotlib.figure", "evaluate").Figure(
        (min(len(panels), 2) * 5.5, rows * 3.2), layout="tight"
    )
    for index, (title, lines) in enumerate(panels.items(), 1):
        axes = figure.add_subplot(rows, min(len(panels), 2), index, title=title, xlabel=x_label)
        for name, values in lines.items():
            axes.plot(
                range(1, len(values) + 1), values, "--" if name == "asked" else ".-", label=name
            )
        axes.xaxis.get_major_locator().set_params(integer=True)
        axes.legend()
    figure.savefig(file := io.BytesIO(), format="png")
    return file.getvalue()


def panels_of(report: Mapping[str, Any]) -> Panels:
    """Commanded against measured, for each part of the move and each setting."""
    panels = {}
    for name in report["motion"]:
        paths = {"measured": report["path"], "asked": report["commanded_path"]}
        lines = {label: [move[name] for move in path] for label, path in paths.items() if path}
        if any(
            abs(value) > (1 if name == "roll" else 0.01)
            for line in lines.values()
            for value in line
        ):
            panels[name] = lines
    for name, scores in report["accuracy"].items():
        if "measured" in scores:
            panels[f"{name}, {scores['unit'] or 'relative'}"] = {
                k: scores[k] for k in ("measured", "asked")
            }
    return panels
