"""What the camera did in a clip, beside what it was asked to do."""

from typing import Any

from camerawork.camera.shot import Shot
from camerawork.stage.depth_options import DepthOptions


def measure(
    clip: Any,
    shot: Shot | None = None,
    *,
    prompt: str | None = None,
    perceptual: bool = False,
    depth: Any = None,
    depth_kind: str | None = None,
    models: dict[str, str] | None = None,
    device: str | None = None,
) -> dict[str, Any]:
    """A report in plain values, as `camerawork measure --json` prints it.

    `clip` is a video, a GIF, a folder, or a list of images. Whatever can't be measured is None,
    with the reason under the same name in "reasons". `perceptual` adds LPIPS and DINOv2, and
    `prompt` adds CLIP; they download weights, unless `models` names a folder for them.
    """
    kind = DepthOptions.read(depth, depth_kind, None, None, "").kind

    from camerawork.media.clips import open_clip
    from camerawork.scoring import Scoring

    scoring = Scoring(open_clip(clip, linear=False), shot or Shot(), depth, kind)
    report = scoring.report()
    if perceptual or prompt:
        from camerawork.hardware import choose_device
        from camerawork.metrics.perceptual import Networks

        networks = Networks(choose_device(device), models)
        if perceptual:
            report["consistency"] |= scoring.distances(networks, ("lpips", "dinov2"))
        if prompt:
            report["prompt_following"] = scoring.prompt_following(networks, prompt)
    return report
