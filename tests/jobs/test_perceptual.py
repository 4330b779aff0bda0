import json

import numpy as np
import pytest
import torch
import transformers
from networks import save_clip, seeded_vgg
from safetensors.torch import save_file
from scipy import linalg
from skimage import data

import camerawork as cw
from camerawork.metrics.perceptual import frechet_distance

PAIR = [data.astronaut()[:64, :80], data.astronaut()[40:104, 160:240]]
# What the lpips 0.1.4 package gives for this pair, with each trunk.
SEEDED_LPIPS, PUBLISHED_LPIPS = 0.18375073, 0.78213924


def test_lpips_equals_the_reference_and_outlives_a_missing_network(tmp_path):
    save_file(seeded_vgg(), tmp_path / "model.safetensors")
    models = dict.fromkeys(("lpips", "dinov2", "clip"), str(tmp_path))
    report = cw.measure(PAIR, perceptual=True, prompt="her", models=models, device="cpu")
    assert report["consistency"]["lpips"] == pytest.approx(SEEDED_LPIPS, abs=1e-5)
    assert report["consistency"]["dinov2"] is report["prompt_following"] is None
    assert report["reasons"]["dinov2"].startswith("unavailable")
    json.dumps(report, allow_nan=False)


@pytest.mark.hub
def test_lpips_and_dinov2_on_published_weights():
    report = cw.measure(PAIR, perceptual=True, device="cpu")
    for name in report["reasons"].keys() & {"lpips", "dinov2"}:
        pytest.skip(report["reasons"][name])
    assert report["consistency"]["lpips"] == pytest.approx(PUBLISHED_LPIPS, abs=1e-4)
    darker = cw.measure([PAIR[0], PAIR[0] // 5 * 4], perceptual=True, device="cpu")
    assert darker["consistency"]["dinov2"] < 0.3 * report["consistency"]["dinov2"]


def test_prompt_following_is_clips_own_cosine(tiny, tmp_path):
    model = save_clip(tmp_path, tiny.tokenizer)
    inputs = transformers.CLIPImageProcessorPil()(PAIR, return_tensors="pt")
    with torch.no_grad():
        logits = model(**inputs, **tiny.tokenizer("a kite", return_tensors="pt")).logits_per_text
    report = cw.measure(PAIR, prompt="a kite", models={"clip": str(tmp_path)}, device="cpu")
    expected = logits.mean().item() / model.logit_scale.exp().item()
    assert report["prompt_following"] == pytest.approx(expected, abs=1e-5)


def test_the_frechet_distance_is_the_textbooks():
    rng = np.random.default_rng(0)
    first, second = (rng.normal(i, 1, (50, 6)) @ rng.normal(size=(6, 6)) for i in range(2))
    a, b = np.cov(first.T), np.cov(second.T)
    expected = np.square(first.mean(0) - second.mean(0)).sum() + np.trace(
        a + b - 2 * linalg.sqrtm(a @ b).real
    )
    assert frechet_distance(first, second) == pytest.approx(expected)
    assert frechet_distance(first[:3], first[:3]) == pytest.approx(0, abs=1e-9)
