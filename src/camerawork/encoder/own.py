"""Our encoders: any size, several settings at once, and coarse embeddings from true optics."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor, nn

from camerawork.camera.camera import Array, Size
from camerawork.encoder.injection import Adapter, Condition, motion_modules
from camerawork.encoder.network import Shape
from camerawork.encoder.settings import SETTINGS, Values, frames_of
from camerawork.encoder.text import differences, text_features
from camerawork.errors import UserError, first_line
from camerawork.media.atomic import staged
from camerawork.optics.colour import relighting

ENCODER_FORMAT = "1"
_COARSE_CHANNELS, _TEXT_CHANNELS, _TOKENS = 11, 4, 20


@dataclass(frozen=True)
class Design:
    settings: tuple[str, ...] = tuple(SETTINGS)
    frames: tuple[int, int] = (3, 8)
    blocks_per_level: int = 1
    coarse: bool = True
    text: bool = True
    links: bool = True
    """These three can be switched off for ablations."""


class OwnAdapter(Adapter):
    def __init__(self, unet: Any, design: Design) -> None:
        widths = tuple(unet.config.block_out_channels)
        channels = _COARSE_CHANNELS + _TEXT_CHANNELS * len(design.settings)
        shape = Shape(channels, widths, design.blocks_per_level, max_frames=design.frames[1])
        super().__init__(unet, shape, design.links)
        self.design, self.settings, self.frames = design, design.settings, design.frames
        self.text_width = _TOKENS * unet.config.cross_attention_dim
        # The paper lays these numbers out as pixels, which is what ties it to one size.
        self.text_readers = nn.ModuleList(
            nn.Linear(self.text_width, _TEXT_CHANNELS, bias=False) for _ in design.settings
        )
        self.backbone = fingerprint(unet)

    def condition(self, pipe: Any, shots: list[Values], size: Size) -> Condition:
        like = self.encoder.conv_in.weight
        cells = size[0] // pipe.vae_scale_factor, size[1] // pipe.vae_scale_factor
        filled = [_with_neutrals(values) for values in shots]
        coarse = torch.stack([coarse_embedding(values, cells) for values in filled]).to(like)
        text = torch.stack([self._text(pipe, values) for values in shots])
        text = text[..., None, None].expand(-1, -1, -1, *coarse.shape[3:])
        embedding = torch.cat([coarse * self.design.coarse, text * self.design.text], 2)
        lenses_mm = torch.tensor(np.array([values["focal_length"] for values in filled]))
        return Condition(self.encoder(embedding), lenses_mm.to(like.device, torch.float32))

    def _text(self, pipe: Any, values: Values) -> Tensor:
        """(frames, channels)"""
        like, parts = self.encoder.conv_in.weight, []
        for name, reader in zip(self.settings, self.text_readers, strict=True):
            steps = like.new_zeros(frames_of(values), self.text_width)
            if name in values:
                # A fixed width keeps each digit's place the same from frame to frame.
                prompts = [f"{name.split('_')[0]} {value:08.2f}" for value in values[name]]
                steps = differences(text_features(pipe, prompts, _TOKENS)).flatten(1).to(like)
            parts.append(reader(steps))
        return torch.cat(parts, 1)

    def save(self, path: Path) -> None:
        metadata = {
            "camerawork_encoder": ENCODER_FORMAT,
            "design": json.dumps(asdict(self.design)),
            "backbone": json.dumps(self.backbone),
        }
        tensors = {k: v.to("cpu", torch.float16).contiguous() for k, v in self.state_dict().items()}
        with staged(path) as scratch:
            save_file(tensors, scratch, metadata)

    @staticmethod
    def load(unet: Any, path: Path) -> "OwnAdapter":
        try:
            with safe_open(path, "pt") as stored:
                metadata = stored.metadata() or {}
                tensors = {name: stored.get_tensor(name) for name in stored.keys()}  # noqa: SIM118
        except (OSError, SafetensorError) as error:
            raise UserError(f"Can't read the encoder {path}: {first_line(error)}.") from None
        if metadata.get("camerawork_encoder") != ENCODER_FORMAT:
            raise UserError(
                f"{path} is not an encoder that this release can read. Pass the "
                "encoder.safetensors of a training run, or upgrade Camerawork."
            )
        if not same_backbone(json.loads(metadata["backbone"]), fingerprint(unet)):
            raise UserError(f"{path} was trained for another model. Pass that one as --model.")
        design = {
            k: tuple(v) if isinstance(v, list) else v
            for k, v in json.loads(metadata["design"]).items()
        }
        adapter = OwnAdapter(unet, Design(**design))  # type: ignore[arg-type]
        adapter.load_state_dict(tensors)
        return adapter


def fingerprint(unet: Any) -> list[float]:
    """Tells motion modules apart, in any precision and whatever image model lies beneath them."""
    _, module = next(iter(motion_modules(unet).values()))
    return [*unet.config.block_out_channels, *module.proj_in.weight[0, :16].tolist()]


def same_backbone(first: list[float], second: list[float]) -> bool:
    return len(first) == len(second) and np.allclose(first, second, rtol=0.01, atol=1e-4)


def coarse_embedding(values: Values, cells: Size) -> Tensor:
    """(frames, 11, h, w): roughly what each setting does to a base image, all of order one."""
    magnification = values["focal_length"] / SETTINGS["focal_length"].neutral
    # The weight that a pixel keeps under a blur falls with the radius.
    kept = 1 / (1 + values["bokeh"] * magnification / 3)
    stops = np.log2(values["shutter"] / SETTINGS["shutter"].neutral)
    gains = np.array([relighting(k if k < np.inf else None, None).sum(1) for k in values["kelvin"]])
    constants = [3 * (1 - kept), values["bokeh"] / 10, stops, *(2 * gains.T - 2)]
    constants += [2 * np.log2(magnification)]

    x, y = ((np.arange(side) + 0.5) / side * 2 - 1 for side in cells)
    scale = 1 / magnification[:, None, None]

    def inside(centres: Array) -> Array:
        return ((scale - np.abs(centres)) * centres.size / 2 + 0.5).clip(0, 1)

    # The paper's mask of what stays in view; and where in the widest view each cell looks.
    planes = [inside(x) * inside(y[:, None]), 2 * x * scale, 2 * y[:, None] * scale, scale]
    channels = np.broadcast_arrays(*(c[:, None, None] for c in constants), *planes)
    return torch.from_numpy(np.stack(channels, 1).astype(np.float32))


def _with_neutrals(values: Values) -> Values:
    frames = frames_of(values)
    return {name: np.full(frames, float(s.neutral)) for name, s in SETTINGS.items()} | values
