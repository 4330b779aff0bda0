"""The real file layouts and classes, on small seeded weights."""

import json
from dataclasses import replace
from pathlib import Path

import diffusers
import numpy as np
import pytest
import torch
import transformers
from scenes import texture

import camerawork as cw
from camerawork.models.catalog import DEPTH_MODEL, MODELS


@pytest.fixture(scope="module")
def published(tiny, tmp_path_factory):
    """A Stable Diffusion 1.5 repository and a motion adapter's."""
    folder = tmp_path_factory.mktemp("hub")
    torch.manual_seed(0)
    unet = diffusers.UNet2DConditionModel(
        block_out_channels=(32, 32),
        layers_per_block=1,
        cross_attention_dim=64,
        down_block_types=("CrossAttnDownBlock2D", "DownBlock2D"),
        up_block_types=("UpBlock2D", "CrossAttnUpBlock2D"),
    )
    vae = diffusers.AutoencoderKL(
        block_out_channels=(8,) * 4,
        norm_num_groups=4,
        down_block_types=("DownEncoderBlock2D",) * 4,
        up_block_types=("UpDecoderBlock2D",) * 4,
    )
    scheduler = diffusers.PNDMScheduler(
        beta_start=0.00085,
        beta_end=0.012,
        beta_schedule="scaled_linear",
        skip_prk_steps=True,
        steps_offset=1,
    )
    parts = vae, tiny.text_encoder, tiny.tokenizer, unet, scheduler, None, None
    diffusers.StableDiffusionPipeline(*parts, requires_safety_checker=False).save_pretrained(
        folder / "base"
    )
    diffusers.MotionAdapter(block_out_channels=(32, 32), motion_layers_per_block=1).save_pretrained(
        folder / "adapter"
    )
    return folder


@pytest.fixture
def as_animatediff(published, monkeypatch):
    entry = replace(
        MODELS["animatediff"],
        source=str(published / "base"),
        motion_adapter=str(published / "adapter"),
    )
    monkeypatch.setitem(MODELS, "animatediff", entry)


SMALL = {"frames": 3, "size": (64, 64), "steps": 3, "device": "cpu", "dtype": "float32", "seed": 7}


@pytest.mark.usefixtures("as_animatediff")
def test_the_default_model_equals_the_documented_stock_pipeline(published):
    adapter = diffusers.MotionAdapter.from_pretrained(published / "adapter")
    stock = diffusers.AnimateDiffPipeline.from_pretrained(
        published / "base", motion_adapter=adapter
    )
    stock.scheduler = diffusers.DDIMScheduler.from_pretrained(
        published / "base",
        subfolder="scheduler",
        clip_sample=False,
        timestep_spacing="linspace",
        beta_schedule="linear",
        steps_offset=1,
    )
    generator = torch.Generator().manual_seed(7)
    expected = stock(
        "a kite", num_frames=3, width=64, height=64, num_inference_steps=3, generator=generator
    ).frames[0]
    for model in ("animatediff", published / "base", published / "adapter"):
        assert np.array_equal(cw.generate("a kite", model=model, **SMALL), expected)


@pytest.mark.usefixtures("as_animatediff")
@pytest.mark.parametrize("method", ["guided", "lightmotion"])
@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_both_methods_run_on_the_real_classes(method, dtype):
    options = SMALL | {"dtype": dtype}
    moved = cw.generate("a kite", cw.Shot(pan_x=0.5), method=method, **options)
    assert np.shape(moved) == (3, 64, 64, 3)
    assert not np.array_equal(moved, cw.generate("a kite", **options))


def test_tiny_is_a_stock_folder_of_at_most_20_mb():
    spec = MODELS["tiny"]
    assert sum(file.stat().st_size for file in Path(spec.source).rglob("*")) <= 20_000_000
    stock = diffusers.DiffusionPipeline.from_pretrained(spec.source)
    options = {
        "num_frames": 3,
        "width": 64,
        "height": 64,
        "num_inference_steps": 3,
        "guidance_scale": spec.guidance,
    }
    expected = stock("a kite", generator=torch.Generator().manual_seed(7), **options).frames[0]
    assert np.array_equal(cw.generate("a kite", model="tiny", **SMALL), expected)


def test_a_model_that_cannot_load_offers_a_folder_or_tiny(tmp_path):
    with pytest.raises(cw.UserError, match=r"--model FOLDER.*--model tiny"):
        cw.generate("a kite", model=tmp_path)
    (tmp_path / "model_index.json").write_text(json.dumps({"_class_name": "FluxPipeline"}))
    with pytest.raises(cw.UserError, match="is a FluxPipeline"):
        cw.generate("a kite", model=tmp_path)


def test_overflow_is_an_error_not_a_black_clip(tiny, monkeypatch):
    monkeypatch.setitem(tiny.unet.conv_out._parameters, "bias", torch.full((8,), torch.nan))
    for shot in (cw.Shot(), cw.Shot(zoom=0.2)):
        with pytest.raises(cw.UserError, match="--dtype float32"):
            cw.generate("a kite", shot, tiny, frames=2, size=(64, 64), steps=2)


@pytest.fixture(scope="module")
def depth_anything(tmp_path_factory):
    folder = tmp_path_factory.mktemp("depth")
    torch.manual_seed(0)
    backbone = transformers.Dinov2Config(
        hidden_size=16,
        num_hidden_layers=4,
        num_attention_heads=2,
        image_size=518,
        patch_size=14,
        out_indices=[1, 2, 3, 4],
        reshape_hidden_states=False,
    )
    config = transformers.DepthAnythingConfig(
        backbone_config=backbone,
        reassemble_hidden_size=16,
        neck_hidden_sizes=[8] * 4,
        fusion_hidden_size=8,
        head_hidden_size=8,
        initializer_range=0.2,
    )
    transformers.DepthAnythingForDepthEstimation(config).save_pretrained(folder)
    size = {"height": 112, "width": 112}
    transformers.DPTImageProcessorPil(
        size=size, keep_aspect_ratio=True, ensure_multiple_of=14
    ).save_pretrained(folder)
    return folder


def test_estimated_depth_is_the_networks_inverse_depth(depth_anything):
    photo, shot = texture(112, 168), cw.Shot(f_number=0.7, focus=1, source_focal_length=85)
    inputs = transformers.DPTImageProcessorPil.from_pretrained(depth_anything)(
        photo, return_tensors="pt"
    )
    model = transformers.AutoModelForDepthEstimation.from_pretrained(depth_anything)
    inverse = model(**inputs).predicted_depth[0].detach().numpy()
    estimated = cw.render(photo, shot, depth_model=depth_anything, device="cpu")
    assert np.array_equal(
        estimated, cw.render(photo, shot, inverse, depth_kind="inverse", device="cpu")
    )
    assert not np.array_equal(
        estimated, cw.render(photo, shot, inverse, depth_kind="relative", device="cpu")
    )


def test_a_depth_model_that_cannot_load_names_the_depth_option(tmp_path):
    with pytest.raises(cw.UserError, match="--depth FILE"):
        cw.render(texture(), cw.Shot(f_number=2), depth_model=tmp_path)


@pytest.mark.hub
def test_animatediff_follows_a_pan():
    try:
        pipe = cw.load_pipeline("animatediff")
    except cw.UserError as error:
        pytest.skip(str(error))
    shot = cw.Shot(pan_x=0.5)
    assert cw.measure(cw.generate("a harbour at dawn", shot, pipe), shot)["move_error"] < 0.2


@pytest.mark.hub
def test_depth_anything_agrees_with_true_disparity():
    from skimage import data, transform

    from camerawork.models.depth import DepthEstimator

    try:
        estimator = DepthEstimator(DEPTH_MODEL, torch.device("cpu"))
    except cw.UserError as error:
        pytest.skip(str(error))
    photo, _, truth = data.stereo_motorcycle()
    estimate, known = transform.resize(estimator(photo), truth.shape), np.isfinite(truth)
    assert np.corrcoef(estimate[known], truth[known])[0, 1] > 0.9
