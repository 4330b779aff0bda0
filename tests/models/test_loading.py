"""The real file layouts and classes, on small seeded weights."""

import json
from dataclasses import replace
from pathlib import Path

import diffusers
import families
import numpy as np
import pytest
import torch
import transformers
from safetensors.torch import save_file
from scenes import texture
from single_file import original_tensors

import camerawork as cw
from camerawork.models.catalog import DEPTH_MODEL, MODELS


@pytest.fixture(scope="module")
def published(tiny, tmp_path_factory):
    """A Stable Diffusion 1.5 repository and a motion adapter's."""
    folder = tmp_path_factory.mktemp("hub")
    torch.manual_seed(0)
    unet, vae = families.image_unet(attention_head_dim=1), families.vae()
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
    families.adapter().save_pretrained(folder / "adapter")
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


@pytest.mark.usefixtures("as_animatediff")
def test_a_single_file_checkpoint_equals_its_folder(published, tmp_path):
    base = diffusers.StableDiffusionPipeline.from_pretrained(published / "base")
    save_file(original_tensors(base), file := tmp_path / "my model.safetensors")
    expected = cw.generate("a kite", **SMALL)
    for options in ({"model": file}, {"checkpoint": file}):
        assert (
            np.abs(
                np.subtract(cw.generate("a kite", **options, **SMALL), expected, dtype=int)
            ).max()
            <= 1
        )


def stock_frames(pipe, **options):
    small = {"num_frames": 3, "width": 64, "height": 64, "num_inference_steps": 3}
    made = pipe("a kite", generator=torch.manual_seed(7), output_type="np", **small | options)
    return (made.frames[0] * 255).round()


def test_lightning_on_another_checkpoint_is_its_documented_pipeline(
    published, tmp_path, monkeypatch
):
    entry = replace(MODELS["animatediff-lightning"], motion_adapter=str(tmp_path))
    monkeypatch.setitem(MODELS, entry.name, entry)
    adapter = families.adapter()
    save_file(adapter.state_dict(), tmp_path / entry.weights_file)
    stock = diffusers.AnimateDiffPipeline.from_pretrained(
        published / "base", motion_adapter=adapter
    )
    stock.scheduler = diffusers.EulerDiscreteScheduler.from_config(
        stock.scheduler.config, timestep_spacing="trailing", beta_schedule="linear"
    )
    options = SMALL | {"model": entry.name, "checkpoint": published / "base"}
    assert np.array_equal(cw.generate("a kite", **options), stock_frames(stock, guidance_scale=1))
    assert len(cw.generate("a kite", cw.Shot(zoom=0.3), **options)) == 3


@pytest.mark.parametrize("family", ["sdxl", "zeroscope", "wan two experts", "ltx", "cogvideox dpm"])
def test_a_saved_pipeline_of_each_family_is_stock_and_moves_offloaded(tiny, tmp_path, family):
    families.seeded(family, tiny).save_pretrained(tmp_path)
    stock = diffusers.DiffusionPipeline.from_pretrained(tmp_path)
    options = SMALL | {"model": tmp_path, "frames": 9}
    assert np.array_equal(cw.generate("a kite", **options), stock_frames(stock, num_frames=9))
    moved = [cw.generate("a kite", cw.Shot(yaw=9), offload=o, **options) for o in (False, True)]
    assert np.abs(np.subtract(*moved, dtype=int)).max() <= 1


def test_a_picture_takes_the_familys_image_pipeline_and_stays_the_first_frame(
    tiny, tmp_path, monkeypatch
):
    families.seeded("ltx", tiny).save_pretrained(tmp_path)
    kind, seen, photo = diffusers.LTXImageToVideoPipeline, [], texture(64, 96)
    check = kind.check_inputs
    monkeypatch.setattr(kind, "check_inputs", lambda *a, **k: seen.append(k) or check(*a, **k))
    depth = np.linspace(9, 2, 64)[:, None].repeat(96, 1)
    options = SMALL | {"frames": 9, "size": (96, 64), "image": photo, "depth": depth}
    clip = cw.generate("a kite", cw.Shot(orbit=10), tmp_path, **options)
    assert (len(seen), len(clip)) == (1, 9)
    assert np.array_equal(clip[0], photo)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--model", "wan", "--frames", 16], "nearest is --frames 17"),
        (["--model", "ltx", "--size", "720x490"], "nearest is 704x480"),
        (["--model", "cogvideox", "--frames", 97], "nearest is --frames 49"),
        (["--model", "wan", "--checkpoint", "."], "no image model"),
        (["--model", "wan", "--kelvin", 3000, "--encoder", "e"], "needs an AnimateDiffPipeline"),
        (["--model", "heun", "--zoom", 1], "nearest that does is FlowMatchEulerDiscrete"),
        (["--model", "i2v"], "--image"),
        (["--lora", "missing.safetensors"], "--lora missing.safetensors is not"),
        (["--dolly", 1, "--method", "lightmotion"], "--method guided"),
    ],
)
def test_what_a_family_cannot_do_is_refused_before_loading(
    cli, tmp_path, monkeypatch, options, message
):
    monkeypatch.delattr("camerawork.models.pipelines.load")
    for name, kind in (("heun", "WanPipeline"), ("i2v", "WanImageToVideoPipeline")):
        (tmp_path / name).mkdir()
        index = {"_class_name": kind, "scheduler": ["diffusers", "FlowMatchHeunDiscreteScheduler"]}
        (tmp_path / name / "model_index.json").write_text(json.dumps(index))
    assert message in cli("generate", "a kite", *options, "-o", "a.mp4", status=2)


@pytest.mark.usefixtures("as_animatediff")
def test_a_lora_is_added_at_its_weight_and_recorded(cli, tmp_path):
    layer = "down_blocks.0.attentions.0.transformer_blocks.0.attn1.to_v"
    down, up = torch.randn(2, 32, generator=torch.manual_seed(0)), torch.randn(32, 2)
    save_file(
        {f"unet.{layer}.lora_A.weight": down, f"unet.{layer}.lora_B.weight": up}, "a.safetensors"
    )
    plain, changed = (
        cw.load_pipeline(dtype="float32", lora=lora).unet.get_submodule(layer).weight
        for lora in ((), ["a.safetensors:0.5", "a.safetensors:-0.25"])
    )
    assert torch.allclose(changed - plain, 0.25 * up @ down, atol=1e-5)

    small = "--size", "32x32", "--frames", 1, "--steps", 1
    cli("generate", "a kite", "--lora", "a.safetensors:0.5", *small, "-o", "out/a.png")
    cli("generate", "--shot", "out/a.png.camerawork.toml", "-o", "b.png")
    assert (tmp_path / "out/a.png").read_bytes() == (tmp_path / "b.png").read_bytes()
    save_file(
        {"transformer.x.lora_A.weight": down, "transformer.x.lora_B.weight": up}, "b.safetensors"
    )
    assert "Can't use the LoRA" in cli(
        "generate", "a", "--lora", "b.safetensors", "-o", "c.mp4", status=2
    )


def test_lavie_loads_as_published_and_its_time_attention_is_the_formula(published, tmp_path):
    from camerawork.models.lavie import graft

    tensors = graft(families.image_unet(attention_head_dim=1)).state_dict()
    block = "mid_block.attentions.0.transformer_blocks.0.attn_temp"
    torch.save(
        {"ema": tensors | {f"{block}.rotary_emb.freqs": torch.ones(16)}}, tmp_path / "lavie_base.pt"
    )
    (tmp_path / "stable-diffusion-v1-4").symlink_to(published / "base")
    pipe = cw.load_pipeline(tmp_path, dtype="float32")
    assert len(cw.generate("a kite", cw.Shot(pan_x=0.3), pipe, **SMALL)) == 3

    cells = torch.randn(16, 32, generator=torch.manual_seed(0))
    q, k, v = (cells @ tensors[f"{block}.to_{name}.weight"].T for name in "qkv")
    biases = tensors[f"{block}.time_rel_pos_bias.relative_attention_bias.weight"][:, 0]
    scores = torch.empty(16, 16)
    for i, j in np.ndindex(16, 16):
        angles, apart = (j - i) * 10000 ** (-torch.arange(16) / 16), abs(j - i)
        along, across = (
            q[i, ::2] * k[j, ::2] + q[i, 1::2] * k[j, 1::2],
            q[i, 1::2] * k[j, ::2] - q[i, ::2] * k[j, 1::2],
        )
        bucket = 16 * (j > i) + (apart if apart < 8 else 8 + int(8 * np.log(apart / 8) / np.log(4)))
        scores[i, j] = (along @ angles.cos() + across @ angles.sin()) / 32**0.5 + biases[bucket]
    layer = pipe.unet.get_submodule(block)
    assert torch.allclose(layer(cells[None])[0], layer.to_out[0](scores.softmax(1) @ v), atol=1e-5)

    del tensors[f"{block}.to_q.weight"]
    torch.save(tensors, tmp_path / "lavie_base.pt")
    with pytest.raises(cw.UserError, match="1 missing"):
        cw.load_pipeline(tmp_path)


def test_a_long_clip_is_made_in_windows_and_the_pipeline_keeps_its_blocks(tiny):
    before = list(tiny.unet.modules())
    clip = cw.generate("a kite", cw.Shot(pan_x=1), tiny, frames=35, size=(32, 32), steps=2)
    assert len(clip) == 35
    assert list(tiny.unet.modules()) == before
    assert not tiny.free_noise_enabled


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


def test_a_pictures_depth_is_estimated_once(tiny, depth_anything, monkeypatch):
    kind, calls = transformers.DepthAnythingForDepthEstimation, []
    forward = kind.forward
    monkeypatch.setattr(kind, "forward", lambda *a, **k: calls.append(1) or forward(*a, **k))
    options = {"frames": 3, "size": (64, 64), "steps": 2, "depth_model": depth_anything}
    cw.generate("a kite", cw.Shot(truck=0.1, f_number=2), tiny, image=texture(64, 64), **options)
    assert len(calls) == 1


def test_a_move_through_space_from_text_estimates_depth_on_the_draft(tiny, depth_anything):
    options = {"frames": 3, "size": (64, 64), "steps": 4, "depth_model": depth_anything}
    near, far = (
        np.array(
            cw.generate("a kite", cw.Shot(truck=0.3), tiny, depth_range=extent, **options), float
        )
        for extent in ("1:2", "100:200")
    )
    # 0.3 m at 1.5 m is 8 pixels on a 24 mm lens; at 150 m it is nothing.
    assert np.abs(near[0] - far[0]).mean() < np.abs(near[-1] - far[-1]).mean() / 2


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
