import json

import click

from camerawork.camera.shot import Shot, flag
from camerawork.cli.options import camera_options, json_option
from camerawork.measure import measure


@click.command("measure")
@click.argument("clip")
@json_option
@camera_options
def command(clip: str, shot: Shot, as_json: bool) -> None:
    """Find what the camera did in a video, GIF or folder. Give the shot to compare with."""
    report = measure(clip, shot)
    if as_json:
        click.echo(json.dumps(report, indent=2, allow_nan=False))
        return

    def number(value: float | None) -> str:
        return f"{'-' if value is None else format(value, '+z.3f'):>10}"

    asked = bool(shot.given())
    click.echo(f"{'':14}{'measured':>10}" + f"{'asked':>10}" * asked)
    for name, value in report["motion"].items():
        click.echo(f"{flag(name):14}{number(value)}" + number(report["commanded"][name]) * asked)
    if "motion" in report["reasons"]:
        click.echo(f"The move can't be measured: {report['reasons']['motion']}.")
    elif report["move_error"] is not None:
        click.echo(f"The move is off by {report['move_error']:.1%}.")
    elif shot.moving():
        click.echo(f"The move can't be compared: {report['reasons']['move_error']}.")
    for name, scores in report["accuracy"].items():
        findings = [
            scores["corrcoef"] is not None and f"correlation {scores['corrcoef']:.3f}",
            scores["error"] is not None
            and f"off by {scores['error']:.3g} {scores['unit']} on average",
            scores.get("reason"),
        ]
        click.echo(f"{flag(name)}: {'; '.join(finding for finding in findings if finding)}.")
