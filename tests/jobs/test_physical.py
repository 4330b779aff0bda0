"""--optics physical is the stock pipeline's picture through `render`."""

from pathlib import Path

import diffusers
import numpy as np
import pytest
import torch
import transformers
from families import image_unet, vae
from PIL import Image

import camerawork as cw
from camerawork.camera.path import views_from_source
from camerawork.physical import divided


def sd(text, tokenizer):
    scheduler = diffusers.DDIMScheduler(steps_offset=1, clip_sample=False)
    parts = vae(), text, tokenizer, image_unet(sample_size=4), scheduler, None, None
    return diffusers.StableDiffusionPipeline(*parts, requires_safety_checker=False)


def sdxl(text, tokenizer):
    network = image_unet(
        sample_size=4,
        cross_attention_dim=128,
        addition_embed_type="text_time",
        addition_time_embed_dim=4,
        projection_class_embeddings_input_dim=24 + text.config.projection_dim,
    )
    second = transformers.CLIPTextModelWithProjection(text.config)
    parts = vae(), text, second, tokenizer, tokenizer, network, diffusers.EulerDiscreteScheduler()
    return diffusers.StableDiffusionXLPipeline(*parts)


def flux(text, tokenizer):
    config = transformers.T5Config(
        vocab_size=len(tokenizer), d_model=8, d_kv=4, d_ff=8, num_layers=1, num_heads=1
    )
    network = diffusers.FluxTransformer2DModel(
        in_channels=16,
        num_layers=1,
        num_single_layers=1,
        attention_head_dim=16,
        num_attention_heads=1,
        joint_attention_dim=8,
        pooled_projection_dim=64,
        axes_dims_rope=(4, 4, 8),
    )
    scheduler, second = (
        diffusers.FlowMatchEulerDiscreteScheduler(),
        transformers.T5EncoderModel(config),
    )
    return diffusers.FluxPipeline(
        scheduler, vae(shift_factor=0.1), text, tokenizer, second, tokenizer, network
    )


@pytest.mark.parametrize("family", [sd, sdxl, flux])
def test_a_sweep_from_any_image_model(cli, tiny, family):
    torch.manual_seed(0)
    family(tiny.text_encoder, tiny.tokenizer).save_pretrained("model")
    options = "--model", "model", "--size", "48x32", "--steps", 2, "--dtype", "float32", "--seed", 3
    cli("generate", "a kite", *options, "--kelvin", "3000:5000:9000", "--device", "cpu", "-o", "a/")
    picture = diffusers.DiffusionPipeline.from_pretrained("model")(
        "a kite",
        width=48,
        height=32,
        num_inference_steps=2,
        generator=torch.Generator().manual_seed(3),
    ).images[0]
    frames = [Image.open(file) for file in sorted(Path("a").iterdir())]
    assert np.array_equal(
        frames, cw.render(picture, cw.Shot(kelvin=(3000, 5000, 9000)), device="cpu")
    )


def test_an_image_model_moves_for_three_seconds(tiny):
    pipe, shot = sd(tiny.text_encoder, tiny.tokenizer), cw.Shot(zoom=0.5)
    frames = cw.generate("a kite", shot, pipe, optics="physical", steps=1)
    assert (len(frames), frames.fps) == (72, 24)
    with pytest.raises(cw.UserError, match="--optics physical"):
        cw.generate("a kite", shot, pipe)


def test_a_video_model_gives_one_scene_for_a_list_and_a_live_clip_otherwise(tiny):
    options = {"size": (64, 64), "steps": 2, "device": "cpu"}
    plain, shot = cw.generate("a kite", model=tiny, **options), cw.Shot(bokeh=(1, 9, 4))
    options |= {"optics": "physical", "depth": np.linspace(9, 2, 64)[:, None].repeat(64, 1)}
    for as_clip, source in ((False, plain[4]), (True, plain)):
        expected = cw.render(source, shot, options["depth"], device="cpu")
        assert np.array_equal(
            cw.generate("a kite", shot, tiny, as_clip=as_clip, **options), expected
        )


def test_dividing_a_shot_keeps_its_views_and_its_blur():
    shot = cw.Shot(pan_x=0.3, yaw=5, focal_length=(35, 70), f_number=2, kelvin=3000)
    filmed, rest = divided(shot, 3)
    assert np.allclose(*(views_from_source(s, 3, (64, 48)) for s in (shot, filmed)))
    assert rest == cw.Shot(f_number=rest.f_number, kelvin=3000, source_focal_length=70)
    assert 70**2 / np.array(rest.f_number) == pytest.approx(np.array([35, 52.5, 70]) ** 2 / 2)


def test_missing_depth_is_reported_before_the_model_loads(tmp_path):
    with pytest.raises(cw.UserError, match="--depth FILE"):
        cw.generate("a kite", cw.Shot(f_number=2), tmp_path, depth_model=tmp_path)
