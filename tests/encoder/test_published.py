import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from published import FIXTURES, MANIFEST, OUR_NAMES, golden, seeded, write_repository

import camerawork as cw
from camerawork.encoder import published
from camerawork.encoder.injection import Condition

SIZE = (192, 128)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return write_repository(tmp_path_factory.mktemp("genphoto"))


@pytest.fixture(scope="module")
def pipe(folder):
    return cw.load_pipeline(str(folder), "cpu", "float32")


@pytest.fixture
def copy(folder, tmp_path):
    return shutil.copytree(folder, tmp_path / "copy")


def assert_within(actual, expected, limit):
    torch.testing.assert_close(actual, expected, atol=limit, rtol=0)


def denoised(unet, case, adapter=None, features=None):
    inputs = case["latents"], case["timesteps"], case["text"].repeat_interleave(5, 0)
    if adapter is None:
        return unet(*inputs).sample
    with adapter.attached(unet, lambda: Condition(features, torch.ones(1, 5))):
        return unet(*inputs).sample


@pytest.mark.parity
def test_the_weight_rule():
    weights = seeded("unet_merged")
    for key, probe in MANIFEST["fill_probes"].items():
        assert weights[key].flatten()[:3].tolist() == pytest.approx(probe["first3"], abs=1e-6)


@pytest.mark.parity
@pytest.mark.parametrize("name", OUR_NAMES)
def test_a_embeddings(name):
    case, setting = golden("a_embeddings"), MANIFEST["settings"][name]
    values = np.array(setting["values"])
    assert published.prompts(OUR_NAMES[name], values) == setting["prompts"]
    for width, height in (SIZE, (384, 256)):
        coarse = published.coarse_embedding(OUR_NAMES[name], values, (width, height))
        assert_within(coarse, case[f"coarse_{name}_{height}x{width}"], 1e-6)
    assert_within(published.text_difference(case["setting_hidden"], SIZE), case["text_diff"], 1e-6)


@pytest.mark.parity
@torch.no_grad()
def test_b_encoder_and_c_unet(folder, pipe):
    a, b, c = map(golden, ("a_embeddings", "b_encoder_small", "c_unet_small"))
    adapter = published.PublishedAdapter(pipe.unet, str(folder), "focal_length")
    features = adapter.condition_on(a["coarse_focal_length_128x192"], a["text_diff"]).features
    for level, feature in enumerate(features):
        assert_within(feature[0], b[f"feature_{level}"], 1e-4)
    both = [torch.cat([feature, feature.flip(1)]) for feature in features]
    assert_within(denoised(pipe.unet, c, adapter, both), c["out"], 1e-4)
    zeros = [torch.zeros_like(feature) for feature in both]
    assert_within(denoised(pipe.unet, c, adapter, zeros), c["out_zero_camera"], 1e-4)


@pytest.mark.parity
@torch.no_grad()
def test_c_without_lora_and_detached(copy):
    lora = {key: tensor * 0 for key, tensor in seeded("spatial_lora").items()}
    torch.save(lora, copy / "weights/RealEstate10K_LoRA.ckpt")
    # The other forms in which their files are found.
    motion = {f"module.{k}": v for k, v in seeded("motion_module").items() if not k.endswith(".pe")}
    torch.save({"motion_module_state_dict": motion}, copy / "weights/v3_sd15_mm.ckpt")
    (copy / "stable-diffusion-v1-5/unet_merged").rename(copy / "unet_merged")

    unet = cw.load_pipeline(str(copy), "cpu", "float32").unet
    b, c = golden("b_encoder_small"), golden("c_unet_small")
    both = [torch.stack([b[f"feature_{i}"], b[f"feature_{i}"].flip(0)]) for i in range(4)]
    adapter = published.PublishedAdapter(unet, str(copy), "bokeh")
    assert_within(denoised(unet, c, adapter, both), c["out_no_lora"], 1e-4)
    assert_within(denoised(unet, c), c["out_no_lora_no_merge"], 1e-4)


@pytest.mark.parity
@pytest.mark.skipif(
    not (FIXTURES / "golden/d_full_width.npz").exists(),
    reason="the full-width case needs 16 GB, and GENPHOTO_FIXTURES set to a folder that has it",
)
@torch.no_grad()
def test_d_full_width(tmp_path):
    d, folder = golden("d_full_width"), write_repository(tmp_path / "full", "full")
    unet = cw.load_pipeline(str(folder), "cpu", "float32").unet
    adapter = published.PublishedAdapter(unet, str(folder), "focal_length")
    shutil.rmtree(folder, ignore_errors=True)
    features = adapter.condition_on(d["coarse"], d["text_diff"]).features
    for level, feature in enumerate(features):
        assert_within(feature[0], d[f"feature_{level}"], 1e-4)
    assert_within(denoised(unet, d, adapter, features), d["out"], 1e-4)
    assert_within(denoised(unet, d, adapter, [f * 0 for f in features]), d["out_zero_camera"], 1e-4)


@pytest.mark.parity
@pytest.mark.parametrize("name", OUR_NAMES)
def test_e_sampling(pipe, name, monkeypatch):
    e, text = golden("e_ddim_small"), golden("c_unet_small")["text"]
    setting = MANIFEST["settings"][name]
    hidden = dict(zip(setting["prompts"], golden("a_embeddings")["setting_hidden"], strict=True))
    monkeypatch.setattr(
        published, "text_features", lambda _, prompts, __: torch.stack([hidden[p] for p in prompts])
    )
    with cw.control(pipe, cw.Shot(**{OUR_NAMES[name]: setting["values"]})):
        final = pipe(
            negative_prompt_embeds=text[:1],
            prompt_embeds=text[1:],
            latents=e["latents"],
            num_frames=5,
            width=SIZE[0],
            height=SIZE[1],
            num_inference_steps=3,
            guidance_scale=8,
            output_type="latent",
        ).frames
    assert_within(final, e[f"final_{name}"], 1e-3)
    pipe.scheduler.set_timesteps(25)
    assert torch.equal(pipe.scheduler.timesteps, e["timesteps_25"])


def test_the_command_writes_one_frame_for_each_value_and_states_the_licence(cli, folder, caplog):
    options = "--model", folder, "--size", "192x128", "--steps", 1, "--dtype", "float32"
    cli("generate", "a kitchen", *options, "--shutter", "0.1:0.9:0.3", "-o", "sweep/")
    assert [Image.open(file).size for file in Path("sweep").iterdir()] == [SIZE] * 3
    assert "academic use only" in caplog.text


@pytest.mark.parametrize(
    ("file", "part"),
    [
        ("RealEstate10K_LoRA.ckpt", "lora_state_dict"),
        ("v3_sd15_mm.ckpt", None),
        ("checkpoint-bokehK.ckpt", "camera_encoder_state_dict"),
        ("checkpoint-bokehK.ckpt", "attention_processor_state_dict"),
    ],
)
@pytest.mark.parametrize("fault", ["missing", "unexpected"])
def test_a_wrong_key_is_an_error(copy, file, part, fault):
    stored = torch.load(copy / "weights" / file)
    tensors = stored[part] if part else stored
    if fault == "missing":
        del tensors[next(iter(tensors))]
    else:
        tensors["extra.weight"] = torch.zeros(1)
    torch.save(stored, copy / "weights" / file)
    with pytest.raises(cw.UserError, match=f"{file}.* 1 {fault}"):
        cw.generate("a kitchen", cw.Shot(bokeh=5), copy)


def test_a_pickle_that_would_run_code_is_refused(copy):
    class Touching:
        def __reduce__(self):
            return Path.touch, (copy / "ran",)

    torch.save({"weight": Touching()}, copy / "weights/v3_sd15_mm.ckpt")
    with pytest.raises(cw.UserError, match="could run code"):
        cw.load_pipeline(str(copy))
    assert not (copy / "ran").exists()


def test_another_size_is_refused_with_the_right_one(pipe):
    with pytest.raises(cw.UserError, match="192x128, not 64x64"):
        cw.generate("a kitchen", cw.Shot(kelvin=3000), pipe, size=(64, 64))


@pytest.mark.hub
def test_the_released_weights_follow_a_shutter_sweep():
    values = (0.1, 0.7, 0.3, 0.9, 0.5)
    try:
        pipe = cw.load_pipeline("genphoto")
    except cw.UserError as error:
        pytest.skip(str(error))
    frames = cw.generate("a kitchen", cw.Shot(shutter=values), pipe)
    assert np.corrcoef(np.mean(frames, (1, 2, 3)), values)[0, 1] > 0.9
