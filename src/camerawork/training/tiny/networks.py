"""The untrained parts of `tiny`, all of them stock diffusers and transformers classes."""

import json
from typing import Any

import torch
from diffusers import (
    AutoencoderTiny,
    DDIMScheduler,
    MotionAdapter,
    UNet2DConditionModel,
    UNetMotionModel,
)
from tokenizers import Tokenizer, models, pre_tokenizers, trainers
from transformers import CLIPTextConfig, CLIPTextModel, CLIPTokenizer

LATENT_CHANNELS = 8
TEXT_WIDTH = 64
TOKENS = 20
WIDTHS = (64, 128, 128)
HEADS = 4
GROUPS = 16


def new_autoencoder() -> Any:
    """An 8x autoencoder with no normalisation, so that it can be trained on small crops."""
    return AutoencoderTiny(
        latent_channels=LATENT_CHANNELS,
        encoder_block_out_channels=(32,) * 4,
        decoder_block_out_channels=(32,) * 4,
        num_encoder_blocks=(0, 0, 1, 2),
        num_decoder_blocks=(3, 2, 1, 0),
    )


def new_tokenizer(words: list[str]) -> Any:
    """A CLIP tokenizer in which each of `words` is one token."""
    specials = ["<|startoftext|>", "<|endoftext|>"]
    bpe = Tokenizer(models.BPE(end_of_word_suffix="</w>"))
    bpe.pre_tokenizer = pre_tokenizers.Whitespace()
    trainer = trainers.BpeTrainer(
        special_tokens=specials, end_of_word_suffix="</w>", show_progress=False
    )
    bpe.train_from_iterator(words, trainer)
    learned = json.loads(bpe.to_str())["model"]
    merges = [tuple(pair) for pair in learned["merges"]]
    return CLIPTokenizer(vocab=learned["vocab"], merges=merges, model_max_length=TOKENS)


def new_text_encoder(tokenizer: Any) -> Any:
    return CLIPTextModel(
        CLIPTextConfig(
            vocab_size=len(tokenizer),
            hidden_size=TEXT_WIDTH,
            intermediate_size=2 * TEXT_WIDTH,
            num_hidden_layers=1,
            num_attention_heads=HEADS,
            max_position_embeddings=TOKENS,
            bos_token_id=tokenizer.bos_token_id,
            eos_token_id=tokenizer.eos_token_id,
            pad_token_id=tokenizer.pad_token_id,
        )
    )


def new_scheduler() -> Any:
    """AnimateDiff's noise levels, so that a timestep means the same on both models."""
    return DDIMScheduler(
        beta_start=0.00085,
        beta_end=0.012,
        beta_schedule="linear",
        clip_sample=False,
        prediction_type="v_prediction",
        timestep_spacing="trailing",
    )


def new_image_unet() -> Any:
    unet = UNet2DConditionModel(
        sample_size=16,
        in_channels=LATENT_CHANNELS,
        out_channels=LATENT_CHANNELS,
        down_block_types=("DownBlock2D", "CrossAttnDownBlock2D", "DownBlock2D"),
        up_block_types=("UpBlock2D", "CrossAttnUpBlock2D", "UpBlock2D"),
        block_out_channels=WIDTHS,
        layers_per_block=1,
        norm_num_groups=GROUPS,
        cross_attention_dim=TEXT_WIDTH,
        attention_head_dim=HEADS,
        use_linear_projection=True,
    )
    # Residual branches start closed: the net begins shallow and learns several times faster.
    for name, parameter in unet.named_parameters():
        if any(part in name for part in (".conv2.", ".proj_out.", "conv_out.")):
            torch.nn.init.zeros_(parameter)
    return unet


def new_motion_adapter() -> Any:
    return MotionAdapter(
        block_out_channels=WIDTHS,
        motion_layers_per_block=1,
        motion_num_attention_heads=HEADS,
        motion_norm_num_groups=GROUPS,
        use_motion_mid_block=False,
    )


def add_motion(image_unet: Any) -> Any:
    """A video UNet that starts out equal to `image_unet` on every frame."""
    adapter = new_motion_adapter()
    for module in adapter.modules():
        if hasattr(module, "transformer_blocks"):
            torch.nn.init.zeros_(module.proj_out.weight)
            torch.nn.init.zeros_(module.proj_out.bias)
            block = module.transformer_blocks[0]
            _aim_heads(block.attn1, block.norm1, frame_offsets=(-1, 1, -1, 1))
            _aim_heads(block.attn2, block.norm2, frame_offsets=(-2, 2))
    return UNetMotionModel.from_unet2d(image_unet, adapter)


@torch.no_grad()
def _aim_heads(attention: Any, norm: Any, frame_offsets: tuple[int, ...]) -> None:
    """Start each listed head looking at the frame that many places away.

    From a random start, temporal attention averages all frames, which is right only for a
    still camera, and a short training run never leaves that basin. A head that reads one
    neighbour acts as a temporal convolution, from which motion is easy to learn.
    """
    width = attention.to_q.in_features
    head_width = width // attention.heads
    pairs, gain = 4, 2 * head_width**0.25
    # These channels then carry the sine and cosine of the frame's position and nothing else.
    norm.weight[: 2 * pairs] = 0
    for head, offset in enumerate(frame_offsets):
        rows = slice(head * head_width, (head + 1) * head_width)
        attention.to_q.weight[rows] *= 0.25
        attention.to_k.weight[rows] *= 0.25
        for pair in range(pairs):
            angle = torch.tensor(offset * 10000 ** (-2 * pair / width))
            turn = torch.tensor([[angle.cos(), angle.sin()], [-angle.sin(), angle.cos()]])
            row, column = head * head_width + 2 * pair, 2 * pair
            attention.to_q.weight[row : row + 2, column : column + 2] = gain * turn
            attention.to_k.weight[row : row + 2, column : column + 2] = gain * torch.eye(2)
