"""The world's clips as cached latents."""

import json
from collections.abc import Callable
from dataclasses import asdict
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from safetensors import safe_open
from safetensors.torch import save_file
from torch.nn import functional as F
from tqdm import tqdm

from camerawork.media.atomic import staged
from camerawork.training import team
from camerawork.training.tiny.autoencoder import as_pixels
from camerawork.training.tiny.denoiser import Footage
from camerawork.training.world.captions import Attributes
from camerawork.training.world.clips import draw_clips

Encoder = Callable[[torch.Tensor], torch.Tensor]
_CLIPS_PER_SHARD = 240


def cached_footage(encode: Encoder, clips: int, folder: Path, still: bool = False) -> Footage:
    """The first `clips` clips of the world, encoding only the shards that `folder` lacks."""
    spans = [(i, min(i + _CLIPS_PER_SHARD, clips)) for i in range(0, clips, _CLIPS_PER_SHARD)]
    shards = {folder / f"{first}-{end}.safetensors": (first, end) for first, end in spans}
    for shard in tqdm(list(shards)[team.rank() :: team.size()], "footage", disable=team.rank() > 0):
        if not shard.exists():
            _encode_shard(encode, *shards[shard], still, shard)
    team.wait_for_all()
    latents, covers, attributes = [], [], []
    for shard in shards:
        with safe_open(shard, "pt") as stored:
            latents.append(stored.get_tensor("latents"))
            covers.append(stored.get_tensor("subject_cover"))
            attributes += [Attributes(**a) for a in json.loads(stored.metadata()["attributes"])]
    return Footage(torch.cat(latents), torch.cat(covers), attributes)


@torch.no_grad()
def _encode_shard(encode: Encoder, first: int, end: int, still: bool, shard: Path) -> None:
    latents, covers, attributes = [], [], []
    for scene, clip in islice(
        draw_clips(np.random.default_rng([1 + still, first]), 3, still), end - first
    ):
        pixels = as_pixels(torch.from_numpy(clip.frames))
        latents.append(encode(pixels).transpose(0, 1).cpu().float())
        covers.append(F.avg_pool2d(torch.from_numpy(clip.subject_alpha) / 255, 16))
        attributes.append(asdict(scene))
    tensors = {
        "latents": torch.stack(latents).contiguous().half(),
        "subject_cover": torch.stack(covers).half(),
    }
    with staged(shard) as scratch:
        save_file(tensors, scratch, {"attributes": json.dumps(attributes)})
