"""What both methods work from."""

import zlib
from dataclasses import dataclass

import torch
from torch import Tensor

from camerawork.camera.camera import Array, Size
from camerawork.camera.path import views_from_source
from camerawork.camera.shot import Shot
from camerawork.models.backbone import AnimateDiff
from camerawork.motion.subject import SubjectWatcher
from camerawork.optics.warp import size_of


@dataclass(frozen=True)
class Take:
    shot: Shot
    backbone: AnimateDiff
    watcher: SubjectWatcher

    def views(self, frames: int, size: Size) -> Array:
        return views_from_source(self.shot, frames, size)

    def look_changes(self) -> bool:
        """Whether exposure, colour or blur differs from frame to frame."""
        still = self.shot.updated(**dict.fromkeys([*self.shot.given("move"), "focal_length"]))
        return not still.is_constant()

    def subject_masks(self, clips: Tensor) -> Tensor:
        return self.watcher.masks(clips.shape[0], clips.shape[1], size_of(clips))


def seeded_by(latent: Tensor) -> torch.Generator:
    """Random numbers that follow from the pipeline's seed, without drawing on its generator."""
    return torch.Generator().manual_seed(zlib.crc32(latent.cpu().contiguous().numpy().tobytes()))
