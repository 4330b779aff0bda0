import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from camerawork.camera.shot import Shot, flag
from camerawork.cli.options import camera_options, device_option, json_option, metric_options
from camerawork.errors import UserError
from camerawork.measure import measure
from camerawork.media.atomic import staged
from camerawork.media.output import Output, writing

_DISTANCES = {"lpips": "LPIPS", "dinov2": "DINOv2 distance"}


@click.command("measure")
@click.argument("clip")
@json_option
@click.option("--plot", metavar="FILE.png", help="Draw what was asked against what was measured.")
@click.option("--force", is_flag=True, help="Replace the plot if it exists.")
@click.option("--perceptual", is_flag=True, help="Add LPIPS and DINOv2, which download 0.6 GB.")
@click.option("--prompt", help="Add CLIP's score for this prompt, which downloads 0.6 GB.")
@click.option(
    "--depth", metavar="PATH", help="The scene's depth, for an aperture's reference frames."
)
@click.option("--depth-kind", metavar="KIND", help="As for render.")
@metric_options
@device_option
@camera_options
def command(
    clip: str, shot: Shot, as_json: bool, plot: str | None, force: bool, **options: Any
) -> None:
    """Find what the camera did in a video, GIF or folder. Give the shot to compare with."""
    if plot and not plot.lower().endswith(".png"):
        raise UserError(f"--plot {plot} must end with .png.")
    target = Output.at(plot, force, [clip, options["depth"]]).path if plot else None
    report = measure(clip, shot, **options)
    click.echo(
        json.dumps(report, indent=2, allow_nan=False)
        if as_json
        else "\n".join(_table(report, shot))
    )
    if target:
        _draw(report, target)


def _draw(report: dict[str, Any], target: Path) -> None:
    from camerawork.metrics.plots import chart, panels_of

    if not (panels := panels_of(report)):
        raise UserError("Nothing moves or changes measurably, so there is nothing to plot.")
    with writing(target), staged(target) as scratch:
        scratch.write_bytes(chart(panels, "frame"))


def _table(report: dict[str, Any], shot: Shot) -> Iterator[str]:
    def number(value: float | None) -> str:
        return f"{'-' if value is None else format(value, '+z.3f'):>10}"

    asked, reasons, consistency = bool(shot.given()), report["reasons"], report["consistency"]
    yield f"{'':14}{'measured':>10}" + f"{'asked':>10}" * asked
    for name, value in report["motion"].items():
        yield f"{flag(name):14}{number(value)}" + number(report["commanded"][name]) * asked
    if "motion" in reasons:
        yield f"The move can't be measured: {reasons['motion']}."
    elif report["move_error"] is not None:
        worst_px = max(report["pixel_error"])
        yield f"The move is off by {report['move_error']:.1%}, and by {worst_px:.1f} px at worst."
    elif shot.moving():
        yield f"The move can't be compared: {reasons['move_error']}."
    for name, scores in report["accuracy"].items():
        findings = [
            scores["corrcoef"] is not None and f"correlation {scores['corrcoef']:.3f}",
            scores["error"] is not None
            and f"off by {scores['error']:.3g} {scores['unit']} on average",
            scores.get("reason"),
            scores["paper_corrcoef"] is not None
            and f"the paper's CorrCoef is {scores['paper_corrcoef']:.3f}",
        ]
        yield f"{flag(name)}: {'; '.join(finding for finding in findings if finding)}."
    for label, value in (
        ("Jitter, px", report["jitter_px"]),
        ("The subject's own motion, px a frame", report["subject_motion_px"]),
        ("Likeness of neighbouring frames' layouts", consistency["layout"]),
    ):
        if value is not None:
            yield f"{label}: {value:.2f}"
    for name in (name for name in _DISTANCES if name in consistency):
        value, reference = consistency[name], consistency[f"{name}_reference"]
        beside = "" if reference is None else f" (the simulated reference: {reference:.3f})"
        shown = reasons.get(name) or f"{value:.3f}{beside}"
        yield f"{_DISTANCES[name]} between neighbours: {shown}"
    if "prompt_following" in report:
        score = report["prompt_following"]
        yield f"CLIP: {reasons.get('prompt_following') or format(score, '.3f')}"
