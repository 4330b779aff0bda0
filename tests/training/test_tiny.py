import copy

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

import camerawork as cw
from camerawork.camera.camera import Camera
from camerawork.training import team
from camerawork.training.loop import Stage, Trainer
from camerawork.training.muon import Muon
from camerawork.training.tiny import networks
from camerawork.training.tiny.attention import use_training_attention
from camerawork.training.world.captions import Attributes, caption, draw_attributes, vocabulary
from camerawork.training.world.scene import Flight, Scene

RECIPE = "clips = 3\nstill_clips = 2\ncompile = false\n" + "".join(
    f"[{stage}]\nsteps = 2\nbatch = {batch}\nlearning_rate = 0.001\ncooldown_steps = 0\n"
    for stage, batch in (("autoencoder", 3), ("images", 2), ("motion", 1), ("steadying", 1))
)


def test_a_resumed_run_equals_an_unbroken_one_and_learns(tmp_path):
    def train(name, steps):
        torch.manual_seed(0)
        model = torch.nn.Conv2d(16, 16, 3).to(memory_format=torch.channels_last)

        def loss(generator):
            values = torch.randn(4, 16, 5, 5, generator=generator)
            return (model(values) - values[..., 1:-1, 1:-1]).square().mean()

        with team.joined("cpu", "no") as accelerator:
            stage = Stage(steps, 4, 0.03, 0, warmup_steps=1)
            Trainer(model, tmp_path / name, accelerator).run(stage, loss)
        return loss(torch.Generator().manual_seed(999)).item()

    assert train("unbroken", 150) < 0.1 * train("broken", 3)
    train("broken", 150)
    unbroken, resumed = load_file(tmp_path / "unbroken"), load_file(tmp_path / "broken")
    assert all(torch.equal(unbroken[name], resumed[name]) for name in unbroken)


@pytest.mark.parametrize("shape", [(32, 100), (100, 32)])
def test_muon_is_torchs_to_within_its_rounding(shape):
    generator = torch.Generator().manual_seed(0)
    ours, theirs = torch.zeros(shape), torch.zeros(shape)
    optimisers = [
        Muon([ours], 0.02),
        torch.optim.Muon([theirs], weight_decay=0.02, adjust_lr_fn="match_rms_adamw"),
    ]
    for _ in range(3):
        ours.grad = torch.randn(shape, generator=generator)
        theirs.grad = ours.grad.clone()
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = 0.1
            optimiser.step()
    assert (ours - theirs).norm() < 0.03 * theirs.norm()


def test_the_command_trains_a_model_that_generate_loads(cli, tmp_path):
    (tmp_path / "recipe.toml").write_text(RECIPE)
    cli("train", "tiny", "--recipe", "recipe.toml", "-o", "run")
    assert np.shape(cw.generate("a kite", model="run/model", steps=1)) == (8, 128, 128, 3)
    with pytest.raises(cw.UserError, match="zebra"):
        cw.generate("a zebra", model="run/model")


@torch.no_grad()
def test_training_attention_is_the_stock_mathematics(tiny):
    generator = torch.Generator().manual_seed(0)
    inputs = (
        torch.randn(1, 8, 4, 8, 8, generator=generator),
        500,
        torch.randn(4, networks.TOKENS, 64, generator=generator),
    )
    use_training_attention(unet := copy.deepcopy(tiny.unet), fused=True)
    assert torch.allclose(unet(*inputs).sample, tiny.unet(*inputs).sample, atol=1e-4)


def test_every_caption_is_in_whole_words_that_tiny_knows(tiny):
    rng = np.random.default_rng(0)
    for text in (caption(draw_attributes(rng), rng) for _ in range(300)):
        assert set(text.split()) <= set(vocabulary())
        assert tiny.tokenizer.tokenize(text) == [f"{word}</w>" for word in text.split()]


def test_the_worlds_depth_predicts_its_parallax():
    scene = Scene(Attributes("meadow", "noon", "balloon", "red"), np.random.default_rng(1))
    source, flight = Camera(36), Flight(np.zeros((2, 2)), 1)
    clip = scene.film([source, Camera(36, position_m=np.array([0.375, 0, 0]))], source, flight)
    depth_m = scene.depth_m(source, source, flight.places[0], 1)
    assert (depth_m[64, 64], depth_m[0, 0]) == (3, 500)
    for layer_m, shift_px in ((3, 16), (16, 3)):
        rows, columns = np.nonzero(depth_m[:, 20 : 45 if layer_m > 3 else None] == layer_m)
        before, after = (
            clip.frames[0, rows, columns + 20],
            clip.frames[1, rows, columns + 20 - shift_px],
        )
        assert np.median(np.abs(before.astype(int) - after)) <= 1
