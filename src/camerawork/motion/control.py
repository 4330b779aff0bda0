"""`control`: a shot's camera moves, on a pipeline that the user holds."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from camerawork.camera.shot import Shot
from camerawork.errors import UserError
from camerawork.models.backbone import backbone_of
from camerawork.models.catalog import ModelSpec, find_model, spec_of_pipeline
from camerawork.models.request import check_shot
from camerawork.motion.guided import guided_legs
from camerawork.motion.lightmotion import lightmotion_legs
from camerawork.motion.splice import Leg, spliced
from camerawork.motion.subject import SubjectWatcher
from camerawork.motion.take import Take


@contextmanager
def control(
    pipe: Any,
    shot: Shot,
    *,
    method: str = "guided",
    subject: str | None = None,
    model: str | ModelSpec | None = None,
) -> Iterator[Any]:
    """Make every call of `pipe` inside the block follow `shot`. Afterwards it is as it was.

    `subject` is the word of the prompt that names the foreground. `model` is the entry of the
    table whose schedules to use; by default, the one that the pipeline was loaded from.
    """
    check_shot(shot, method)
    if not shot.moving():
        yield pipe
        return
    backbone, scheduler = backbone_of(pipe), pipe.scheduler
    if getattr(scheduler, "is_spliced", False):
        raise UserError("This pipeline is already under control. Combine the moves in one Shot.")
    spec = find_model(model) if isinstance(model, str) else model or spec_of_pipeline(pipe)
    take = Take(shot, backbone, SubjectWatcher(pipe, subject))

    def plan(steps: int) -> list[Leg]:
        take.watcher.start()
        if method == "lightmotion":
            return lightmotion_legs(take, spec.lightmotion, steps)
        return guided_legs(take, spec.guided, steps)

    pipe.scheduler = spliced(scheduler, plan)
    try:
        with take.watcher.attached():
            yield pipe
    finally:
        pipe.scheduler = scheduler
