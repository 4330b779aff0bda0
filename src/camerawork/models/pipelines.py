"""Loading a model of the table, a folder or a hub id as a stock diffusers pipeline."""

from pathlib import Path
from typing import Any

import diffusers
import torch
import transformers
from huggingface_hub import snapshot_download

from camerawork.errors import UserError
from camerawork.hardware import choose_device, choose_dtype, is_fast_in_bfloat16
from camerawork.models.catalog import DEFAULT_MODEL, MODELS, PUBLISHED, ModelSpec, find_model
from camerawork.models.genphoto import load_genphoto
from camerawork.models.loading import loading


def load_pipeline(
    model: str = DEFAULT_MODEL,
    device: str | None = None,
    dtype: str | None = None,
    as_saved: bool = False,
) -> Any:
    """The pipeline that `generate` would use, to call yourself or to pass to it many times.

    With `as_saved`, a folder or hub id of any kind of pipeline is loaded as what it is.
    """
    spec = find_model(model)
    place = choose_device(device)
    precision = choose_dtype(dtype or spec.dtype, place)
    # Diffusion transformers overflow in float16.
    wide = torch.bfloat16 if dtype is None and is_fast_in_bfloat16(place) else precision
    advice = "Pass a local copy as --model FOLDER, or use --model tiny, which works offline."
    with loading(model, advice, diffusers, transformers):
        pipe = _assemble(spec, precision, wide, as_saved and spec.name not in MODELS).to(place)
    pipe.set_progress_bar_config(disable=True)
    return pipe


def _assemble(spec: ModelSpec, dtype: Any, transformer_dtype: Any, as_saved: bool) -> Any:
    if spec.encoder == PUBLISHED:
        return load_genphoto(spec.source, dtype)
    folder = Path(spec.source)
    if not folder.is_dir():
        # Only the descriptions, so that the wrong kind of model is refused before its weights come.
        folder = Path(
            snapshot_download(spec.source, allow_patterns=["model_index.json", "config.json"])
        )
    is_pipeline = (folder / "model_index.json").exists()
    config = (diffusers.DiffusionPipeline if is_pipeline else diffusers.MotionAdapter).load_config(
        folder
    )
    kind = config["_class_name"]
    if kind == "AnimateDiffPipeline" or (is_pipeline and as_saved):
        dtype = transformer_dtype if "transformer" in config else dtype
        return diffusers.DiffusionPipeline.from_pretrained(spec.source, dtype=dtype)
    if kind == "StableDiffusionPipeline":
        base, adapter = spec.source, spec.motion_adapter
    elif kind == "MotionAdapter":
        base, adapter = MODELS[DEFAULT_MODEL].source, spec.source
    else:
        raise UserError(
            f"{spec.name} is a {kind}, which can't be steered. Add --optics physical, or use an "
            "AnimateDiff pipeline, a motion adapter or a Stable Diffusion 1.5 checkpoint."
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
