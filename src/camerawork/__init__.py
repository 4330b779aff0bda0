"""A real camera for diffusion models and photographs."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from camerawork.camera.shot import Shot
from camerawork.camera.shot_file import load_shot
from camerawork.errors import UserError
from camerawork.generate import generate
from camerawork.measure import measure
from camerawork.render import render, render_stream
from camerawork.save import save

if TYPE_CHECKING:
    from camerawork.models.pipelines import load_pipeline
    from camerawork.motion.control import control

__all__ = [
    "Shot",
    "UserError",
    "control",
    "generate",
    "load_pipeline",
    "load_shot",
    "measure",
    "render",
    "render_stream",
    "save",
]

_NEEDING_TORCH = {"control": "motion.control", "load_pipeline": "models.pipelines"}


def __getattr__(name: str) -> Any:
    if name not in _NEEDING_TORCH:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_NEEDING_TORCH[name]}"), name)
