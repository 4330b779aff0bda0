"""Generative Photography's golden tensors, and its files as published, on seeded weights."""

import json
import math
import os
import zlib
from pathlib import Path

import diffusers
import numpy as np
import torch
import transformers
from safetensors.torch import load_file, save_file

from camerawork.training.tiny.networks import new_tokenizer

_NAMED = Path(os.environ.get("GENPHOTO_FIXTURES") or Path(__file__).parent / "fixtures/genphoto")
FIXTURES = _NAMED.parent if (_NAMED / "manifest.json").exists() else _NAMED
MANIFEST = json.loads((FIXTURES / "golden/manifest.json").read_bytes())
OUR_NAMES = {
    "bokehK": "bokeh",
    "focal_length": "focal_length",
    "shutter_speed": "shutter",
    "color_temperature": "kelvin",
}


def golden(case):
    with np.load(FIXTURES / "golden" / f"{case}.npz") as stored:
        return {name: torch.from_numpy(values) for name, values in stored.items()}


def seeded(part, size="small"):
    keys = FIXTURES / "keys" / ("small" if size == "small" else "") / f"{part}.json"
    return {key: _tensor(key, shape) for key, shape in json.loads(keys.read_bytes()).items()}


def _tensor(key, shape):
    if key.endswith(".pe"):
        angles = np.arange(shape[1])[:, None] * 10000 ** (-np.arange(0, shape[2], 2) / shape[2])
        return torch.tensor(np.stack([np.sin(angles), np.cos(angles)], -1).reshape(shape)).float()
    rng = np.random.default_rng([MANIFEST["weight_seed"], zlib.crc32(key.encode())])
    z = torch.from_numpy(rng.standard_normal(shape, dtype=np.float32))
    if len(shape) > 1:
        return z * (0.7 / math.sqrt(math.prod(shape[1:])))
    return 0.1 * z + key.endswith("weight")


def write_repository(folder, size="small"):
    base, weights = folder / "stable-diffusion-v1-5", folder / "weights"
    for path in (base / "unet_merged", weights):
        path.mkdir(parents=True)
    config = json.loads((FIXTURES / "configs" / f"{size}.json").read_bytes())["unet_2d"]
    (base / "unet_merged/config.json").write_text(json.dumps(config))
    save_file(seeded("unet_merged", size), base / "unet_merged/diffusion_pytorch_model.safetensors")
    torch.save(
        {"lora_state_dict": seeded("spatial_lora", size)}, weights / "RealEstate10K_LoRA.ckpt"
    )
    torch.save(seeded("motion_module", size), weights / "v3_sd15_mm.ckpt")
    checkpoint = {
        "camera_encoder_state_dict": seeded("camera_encoder", size),
        "attention_processor_state_dict": seeded("attention_processor", size),
        "epoch": 1,
        "optimizer_state_dict": {"state": {}, "param_groups": [{"betas": (0.9, 0.999)}]},
    }
    for name in OUR_NAMES if size == "small" else ["focal_length"]:
        torch.save(checkpoint, weights / f"checkpoint-{name}.ckpt")

    torch.manual_seed(0)
    tokenizer = new_tokenizer(["a", "kitchen", *"0123456789."])
    tokenizer.model_max_length = 77
    tokenizer.save_pretrained(base / "tokenizer")
    text = transformers.CLIPTextConfig(
        vocab_size=len(tokenizer),
        hidden_size=config["cross_attention_dim"],
        intermediate_size=16,
        num_hidden_layers=1,
    )
    transformers.CLIPTextModel(text).save_pretrained(base / "text_encoder")
    diffusers.AutoencoderKL(
        block_out_channels=(4,) * 4,
        norm_num_groups=4,
        down_block_types=("DownEncoderBlock2D",) * 4,
        up_block_types=("UpDecoderBlock2D",) * 4,
    ).save_pretrained(base / "vae")
    _with_names_of_2022(base)
    return folder


def _with_names_of_2022(base):
    """Stable Diffusion 1.5's parts were saved by the libraries of that year."""
    file = base / "text_encoder/model.safetensors"
    text = {
        f"text_model.{k.removeprefix('text_model.')}": v.clone() for k, v in load_file(file).items()
    }
    save_file(text | {"text_model.embeddings.position_ids": torch.arange(77)[None]}, file)
    file = base / "vae/diffusion_pytorch_model.safetensors"
    vae = {key: tensor.clone() for key, tensor in load_file(file).items()}
    for new, old in {
        "to_q": "query",
        "to_k": "key",
        "to_v": "value",
        "to_out.0": "proj_attn",
    }.items():
        vae = {key.replace(new, old): tensor for key, tensor in vae.items()}
    save_file(vae, file)
