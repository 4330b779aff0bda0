"""What the camera did in a clip, beside what it was asked to do."""

from itertools import chain
from typing import Any

import numpy as np

from camerawork.camera.path import views_from_source
from camerawork.camera.shot import Shot, flag
from camerawork.metrics.moves import describe_path, move_error

MOTION = ("pan_x", "pan_y", "zoom", "roll")


def measure(clip: Any, shot: Shot | None = None) -> dict[str, Any]:
    """A report in plain values, as `camerawork measure --json` prints it.

    `clip` is a video, a GIF, a folder, or a list of images. Whatever can't be measured is None,
    with the reason under the same name in "reasons".
    """
    from camerawork.media.clips import open_clip
    from camerawork.metrics.tracking import track

    shot, source = shot or Shot(), open_clip(clip, linear=False)
    pictures = iter(source)
    first = next(pictures)
    turns = bool({"yaw", "pitch", "rotate"} & set(shot.moving()))
    achieved, failures = track(
        (picture.codes() for picture in chain([first], pictures)), perspective=turns
    )

    reasons: dict[str, str] = {}
    path = commanded_path = error = None
    if len(achieved) == 1:
        reasons["motion"] = "one frame shows no movement"
    elif failures:
        frame, why = next(iter(failures.items()))
        reasons["motion"] = f"at frame {frame + 1}, {why}"
    else:
        path = describe_path(achieved, first.size)

    if travels := shot.moving("travel"):
        reasons["move_error"] = f"what {flag(travels[0])} looks like depends on depth"
    else:
        views = views_from_source(shot, len(achieved), first.size)
        commanded = views @ np.linalg.inv(views[0])
        commanded_path = describe_path(commanded, first.size)
        error = move_error(achieved, commanded, first.size) if path else None
        if error is None:
            reasons["move_error"] = reasons.get("motion", "no move was asked for")

    accuracy = {}
    if shot.given("setting"):
        from camerawork.metrics.settings import setting_accuracy

        # Heavy blur or over-exposure can defeat the tracker; the frames are then taken to be as
        # asked.
        aligning = achieved if path or travels else commanded
        magnifications = np.array([1 + move["zoom"] for move in path]) if path else None
        accuracy = setting_accuracy(source, shot, aligning, magnifications)

    return {
        "frames": len(achieved),
        "motion": path[-1] if path else dict.fromkeys(MOTION),
        "commanded": commanded_path[-1] if commanded_path else dict.fromkeys(MOTION),
        "move_error": error,
        "path": path,
        "accuracy": accuracy,
        "reasons": reasons,
    }
