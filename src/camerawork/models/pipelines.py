"""Loading a model of the table, a folder or a hub id as a stock diffusers pipeline."""

from pathlib import Path
from typing import Any

import diffusers
import transformers
from huggingface_hub import snapshot_download

from camerawork.errors import UserError
from camerawork.hardware import choose_device, choose_dtype
from camerawork.models.catalog import DEFAULT_MODEL, MODELS, ModelSpec, find_model
from camerawork.models.loading import loading


def load_pipeline(
    model: str = DEFAULT_MODEL, device: str | None = None, dtype: str | None = None
) -> Any:
    """The pipeline that `generate` would use, to call yourself or to pass to it many times."""
    spec = find_model(model)
    place = choose_device(device)
    precision = choose_dtype(dtype or spec.dtype, place)
    advice = "Pass a local copy as --model FOLDER, or use --model tiny, which works offline."
    with loading(model, advice, diffusers, transformers):
        pipe = _assemble(spec, precision).to(place)
    pipe.set_progress_bar_config(disable=True)
    return pipe


def _assemble(spec: ModelSpec, dtype: Any) -> Any:
    folder = Path(spec.source)
    if not folder.is_dir():
        # Only the descriptions, so that the wrong kind of model is refused before its weights come.
        folder = Path(
            snapshot_download(spec.source, allow_patterns=["model_index.json", "config.json"])
        )
    is_pipeline = (folder / "model_index.json").exists()
    kind = (diffusers.DiffusionPipeline if is_pipeline else diffusers.MotionAdapter).load_config(
        folder
    )["_class_name"]
    if kind == "AnimateDiffPipeline":
        return diffusers.AnimateDiffPipeline.from_pretrained(spec.source, dtype=dtype)
    if kind == "StableDiffusionPipeline":
        base, adapter = spec.source, spec.motion_adapter
    elif kind == "MotionAdapter":
        base, adapter = MODELS[DEFAULT_MODEL].source, spec.source
    else:
        raise UserError(
            f"{spec.name} is a {kind}. Use an AnimateDiff pipeline, a motion adapter, "
            "a Stable Diffusion 1.5 checkpoint, or --model tiny."
        )
    motion_adapter = diffusers.MotionAdapter.from_pretrained(adapter, dtype=dtype)
    pipe = diffusers.AnimateDiffPipeline.from_pretrained(
        base, motion_adapter=motion_adapter, dtype=dtype
    )
    # The adapters were trained on linear betas, unlike the image model beneath them.
    pipe.scheduler = diffusers.DDIMScheduler.from_config(
        pipe.scheduler.config,
        beta_schedule="linear",
        clip_sample=False,
        timestep_spacing="linspace",
        steps_offset=1,
    )
    return pipe
