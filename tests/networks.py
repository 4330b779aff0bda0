"""The metrics' networks on seeded weights, in their published layouts."""

import numpy as np
import torch
import transformers

_VGG = {0: 64, 2: 64, 5: 128, 7: 128, 10: 256, 12: 256, 14: 256} | dict.fromkeys(
    (17, 19, 21, 24, 26, 28), 512
)


def seeded_vgg():
    rng, tensors, before = np.random.default_rng(0), {}, 3
    for index, width in _VGG.items():
        weight = rng.standard_normal((width, before, 3, 3), np.float32) * (2 / 9 / before) ** 0.5
        tensors[f"features.{index}.weight"] = torch.from_numpy(weight)
        tensors[f"features.{index}.bias"] = torch.full((width,), 0.01)
        before = width
    return tensors


def save_clip(folder, tokenizer):
    torch.manual_seed(0)
    small = {
        "hidden_size": 16,
        "intermediate_size": 16,
        "num_hidden_layers": 1,
        "num_attention_heads": 2,
    }
    text = small | {"vocab_size": len(tokenizer), "eos_token_id": tokenizer.eos_token_id}
    model = transformers.CLIPModel(transformers.CLIPConfig(text_config=text, vision_config=small))
    for part in (model, tokenizer, transformers.CLIPImageProcessorPil()):
        part.save_pretrained(folder)
    return model.eval()


def save_dinov2(folder):
    torch.manual_seed(0)
    config = transformers.Dinov2Config(hidden_size=16, num_hidden_layers=1, num_attention_heads=2)
    for part in (transformers.Dinov2Model(config), transformers.BitImageProcessorPil()):
        part.save_pretrained(folder)
