"""Text to a clip that follows a shot."""

from os import PathLike
from typing import Any

from PIL import Image
from tqdm import tqdm

from camerawork.camera.camera import Size
from camerawork.camera.shot import Shot
from camerawork.limits import check_seed
from camerawork.models.catalog import DEFAULT_MODEL, find_model, spec_of_pipeline
from camerawork.models.request import check_sampling, check_shot, check_subject, known_prompt


def generate(
    prompt: str,
    shot: Shot | None = None,
    model: Any = DEFAULT_MODEL,
    *,
    method: str = "guided",
    subject: str | None = None,
    negative_prompt: str = "",
    frames: int | None = None,
    size: Size | None = None,
    steps: int | None = None,
    guidance: float | None = None,
    seed: int = 0,
    device: str | None = None,
    dtype: str | None = None,
    progress: bool = True,
) -> list[Image.Image]:
    """The frames of a clip. Whatever is left as None is the model's own default.

    `model` is a name from `camerawork models`, a folder, a hub id, or a loaded pipeline.
    """
    shot = shot or Shot()
    is_name = isinstance(model, str | PathLike)
    spec = find_model(str(model)) if is_name else spec_of_pipeline(model)
    check_shot(shot, method)
    if steps is None:
        steps = spec.lightmotion.steps if method == "lightmotion" and shot.moving() else spec.steps
    frames = spec.frames if frames is None else frames
    size, guidance = size or spec.size, spec.guidance if guidance is None else guidance
    check_sampling(spec, frames, size, steps, guidance)
    check_seed(seed)
    prompt, negative_prompt = known_prompt(prompt, spec), known_prompt(negative_prompt, spec)
    check_subject(subject, prompt)

    # Imported only now, so that a mistake is refused without the seconds that these take.
    import torch

    from camerawork.models.backbone import require_finite
    from camerawork.models.pipelines import load_pipeline
    from camerawork.motion.control import control

    pipe = load_pipeline(str(model), device, dtype) if is_name else model
    with (
        control(pipe, shot, method=method, subject=subject, model=spec),
        tqdm(desc="generate", unit="step", disable=not progress) as bar,
    ):

        def advance(*_: Any) -> dict[str, Any]:
            bar.total = pipe.num_timesteps
            bar.update()
            return {}

        clip = pipe(
            prompt,
            negative_prompt=negative_prompt,
            num_frames=frames,
            width=size[0],
            height=size[1],
            num_inference_steps=steps,
            guidance_scale=guidance,
            generator=torch.Generator().manual_seed(seed),
            callback_on_step_end=advance,
            output_type="pt",
        ).frames[0]
    require_finite(clip)
    return list(pipe.video_processor.numpy_to_pil(pipe.video_processor.pt_to_numpy(clip)))
