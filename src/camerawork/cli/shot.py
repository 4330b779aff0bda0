import json
from pathlib import Path
from typing import Any

import click
import numpy as np

from camerawork.camera.camera import Camera, Size
from camerawork.camera.path import cameras_at, frame_times, source_camera, values_at
from camerawork.camera.shot import Shot
from camerawork.camera.shot_file import shot_table, shot_text
from camerawork.cli.options import camera_options, json_option, read_size
from camerawork.errors import UserError
from camerawork.media.atomic import staged
from camerawork.media.output import writing

_NOMINAL_SUBJECT_M = 2.0


@click.command("shot")
@click.option(
    "--frames", type=int, help="Default: one for each value of a list of settings, or else 16."
)
@click.option(
    "--size", default="512x512", show_default=True, metavar="WxH", help="For the intrinsics."
)
@click.option(
    "-o", "--output", type=click.Path(path_type=Path), help="Save the shot as a .toml file."
)
@click.option("--force", is_flag=True, help="Replace the file if it exists.")
@json_option
@camera_options
def command(
    shot: Shot, frames: int | None, size: str, output: Path | None, force: bool, as_json: bool
) -> None:
    """Show the camera of each frame, in the first camera's axes."""
    times = frame_times((shot.sweep_length() or 16) if frames is None else frames)
    pixels = read_size(size) or (512, 512)
    subject_m = shot.keys("focus")[0].value if shot.focus else _NOMINAL_SUBJECT_M
    if shot.circles() and not shot.focus:
        click.echo(f"Taking the subject to be {subject_m:g} m ahead; --focus sets that.", err=True)
    # Time 0 comes first, as a single frame is the end of a move that starts there.
    start, *cameras = cameras_at(
        shot, np.append(0, times), source_camera(shot), pixels, np.array([0, 0, subject_m])
    )
    curves = {
        name: values_at(shot, name, times)
        for name in shot.given("move", "travel", "setting")
        if name != "focus_at"
    }
    if output is not None:
        _save(shot, output, force)

    if as_json:
        rows = [
            {"time": time}
            | _pose(camera, start, pixels)
            | {name: curve[i] for name, curve in curves.items()}
            for i, (time, camera) in enumerate(zip(times, cameras, strict=True))
        ]
        # JSON has no infinity; "inf" is what --focus reads.
        plain = json.loads(
            json.dumps({"shot": shot_table(shot), "size": pixels, "frames": rows}),
            parse_constant=lambda _: "inf",
        )
        click.echo(json.dumps(plain))
        return
    columns = {"time": times} | curves
    if shot.moving("travel"):
        places = np.array([_pose(camera, start, pixels)["position"] for camera in cameras])
        columns |= dict(zip(("x (m)", "y (m)", "z (m)"), places.T, strict=True))
    click.echo("frame" + "".join(f"{name:>14}" for name in columns))
    for i in range(len(times)):
        click.echo(
            f"{i + 1:5}" + "".join(f"{round(column[i], 9):z14.5g}" for column in columns.values())
        )


def _pose(camera: Camera, start: Camera, size: Size) -> dict[str, Any]:
    first_from_world = start.world_from_camera.T
    return {
        "position": (first_from_world @ (camera.position_m - start.position_m)).tolist(),
        "rotation": (first_from_world @ camera.world_from_camera).tolist(),
        "intrinsics": camera.intrinsics(size).tolist(),
        "effective_focal_length": camera.focal_length_mm,
    }


def _save(shot: Shot, path: Path, force: bool) -> None:
    if path.suffix.lower() != ".toml":
        raise UserError(f"A shot is saved as TOML. End {path} with .toml.")
    if path.exists() and not force:
        raise UserError(f"{path} already exists. Choose another name, or pass --force.")
    with writing(path), staged(path) as scratch:
        scratch.write_text(shot_text(shot), "utf-8")
