"""`control`: a shot's moves and learned settings, on a pipeline that the user holds."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from os import PathLike
from typing import Any
from weakref import WeakSet

from camerawork.camera.shot import Shot
from camerawork.encoder.injection import steering
from camerawork.encoder.loading import load_adapter
from camerawork.encoder.settings import check_encoder, learned_values
from camerawork.errors import UserError
from camerawork.models.backbone import backbone_of, require_animatediff
from camerawork.models.catalog import ModelSpec, find_model, spec_of_pipeline
from camerawork.models.request import check_method, check_shot
from camerawork.motion.guided import guided_legs
from camerawork.motion.lightmotion import lightmotion_legs
from camerawork.motion.splice import Leg, spliced
from camerawork.motion.subject import SubjectWatcher
from camerawork.motion.take import Take

_UNDER_CONTROL: WeakSet[Any] = WeakSet()


@contextmanager
def control(
    pipe: Any,
    shot: Shot,
    *,
    method: str = "guided",
    subject: str | None = None,
    model: str | ModelSpec | None = None,
    encoder: str | PathLike[str] | None = None,
) -> Iterator[Any]:
    """Make every call of `pipe` inside the block follow `shot`. Afterwards it is as it was.

    `subject` is the word of the prompt that names the foreground. `model` is the entry of the
    table whose schedules to use; by default, the one that the pipeline was loaded from.
    Settings need a camera encoder: the model's own, or the file `encoder`.
    """
    check_method(method)
    check_shot(shot)
    if not shot.moving() and not shot.given("setting"):
        yield pipe
        return
    require_animatediff(pipe)
    if pipe in _UNDER_CONTROL:
        raise UserError("This pipeline is already under control. Combine the two in one Shot.")
    spec = find_model(model) if isinstance(model, str) else model or spec_of_pipeline(pipe)
    check_encoder(shot, spec, encoder)
    settings = shot
    if shot.moving() and shot.focal_length:
        # Drift is cancelled, and a learned zoom with it. So the encoder holds the widest lens,
        # and the move does the rest.
        widest_mm = min(key.value for key in shot.keys("focal_length"))
        settings = shot.updated(focal_length=widest_mm)
        shot = shot.updated(source_focal_length=widest_mm)
    with ExitStack() as undo:
        _UNDER_CONTROL.add(pipe)
        undo.callback(_UNDER_CONTROL.discard, pipe)
        if shot.given("setting"):
            adapter = load_adapter(pipe, spec, settings, encoder)
            undo.enter_context(steering(pipe, adapter, partial(learned_values, settings)))
        if shot.moving():
            undo.enter_context(_moving(pipe, shot, method, subject, spec))
        yield pipe


@contextmanager
def _moving(
    pipe: Any, shot: Shot, method: str, subject: str | None, spec: ModelSpec
) -> Iterator[None]:
    scheduler, take = pipe.scheduler, Take(shot, backbone_of(pipe), SubjectWatcher(pipe, subject))

    def plan(steps: int) -> list[Leg]:
        take.watcher.start()
        if method == "lightmotion":
            return lightmotion_legs(take, spec.lightmotion, steps)
        return guided_legs(take, spec.guided, steps)

    pipe.scheduler = spliced(scheduler, plan)
    try:
        with take.watcher.attached():
            yield
    finally:
        pipe.scheduler = scheduler
