import diffusers
import numpy as np
import pytest
import torch
from diffusers.models.attention_processor import AttnProcessor2_0
from families import seeded

import camerawork as cw
from camerawork.models.backbones import backbone_of
from camerawork.models.schedules import Pace
from camerawork.models.streamlining import streamlined
from camerawork.motion.pacing import paced

UNETS = ["animatediff", "sdxl", "zeroscope", "lavie"]


def call(pipe, **options):
    small = {"num_frames": 3, "width": 64, "height": 40, "num_inference_steps": 2}
    generator = torch.manual_seed(0)
    return pipe("a kite", generator=generator, output_type="np", **small | options).frames


@pytest.mark.parametrize("family", ["tiny", *UNETS])
def test_streamlining_changes_only_rounding_and_is_undone(tiny, family):
    pipe = tiny if family == "tiny" else seeded(family, tiny)
    stock = call(pipe)
    with streamlined(pipe):
        assert any("forward" in vars(module) for module in pipe.unet.modules())
        assert np.allclose(call(pipe), stock, atol=2e-3)
    assert np.array_equal(call(pipe), stock)


def test_streamlining_rounds_no_worse_in_bfloat16(tiny):
    unet = (pipe := seeded("animatediff", tiny)).unet
    generator = torch.manual_seed(0)
    latents, text = torch.randn(1, 4, 5, 8, 8, generator=generator), torch.randn(5, 7, 64)
    with torch.no_grad():
        true = unet(latents, 500, text).sample
        inputs = latents.bfloat16(), 500, text.bfloat16()
        stock = unet.bfloat16()(*inputs).sample
        with streamlined(pipe):
            ours = unet(*inputs).sample
    assert ours.dtype == torch.bfloat16
    assert (ours - true).norm() < 1.2 * (stock - true).norm()


def test_the_branches_share_work_unless_a_users_processor_would_see_it(tiny):
    class Own(AttnProcessor2_0):
        pass

    pipe, batches = seeded("animatediff", tiny), []
    attention = pipe.unet.down_blocks[0].attentions[0].transformer_blocks[0].attn1
    attention.to_q.register_forward_pre_hook(lambda _, args: batches.append(len(args[0])))
    for processor in (AttnProcessor2_0(), Own()):
        attention.set_processor(processor)
        with streamlined(pipe):
            call(pipe, num_inference_steps=1)
    assert batches == [3, 6]


def test_a_draft_is_refused_on_a_solver_that_cannot_be_hurried(tiny, monkeypatch):
    monkeypatch.setattr(tiny, "scheduler", diffusers.PNDMScheduler())
    with pytest.raises(cw.UserError, match=r"--quality draft.*DDIMScheduler"):
        cw.generate("a kite", cw.Shot(), tiny, quality="draft")


@pytest.mark.parametrize("family", UNETS)
def test_skipping_guidance_throughout_is_no_guidance(tiny, family):
    pipe = seeded(family, tiny)
    with paced(backbone_of(pipe), Pace(fewest_steps=1, guided_above=1)):
        skipped = call(pipe, guidance_scale=7)
    assert np.allclose(skipped, call(pipe, guidance_scale=1), atol=2e-3)
    assert not np.allclose(skipped, call(pipe, guidance_scale=7), atol=2e-2)


def test_a_move_costs_under_half_of_no_move(tiny):
    def passes(shot, quality):
        clips = []
        with tiny.unet.register_forward_pre_hook(lambda _, args: clips.append(len(args[0]))):
            cw.generate("a kite", shot, tiny, quality=quality, frames=2, size=(32, 32))
        return sum(clips)

    draft, standard, best = (passes(cw.Shot(zoom=0.3), q) for q in ("draft", "standard", "best"))
    assert draft < standard < 25 < best < passes(cw.Shot(), "standard") == 50
    assert passes(cw.Shot(), "draft") < 15
