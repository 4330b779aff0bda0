"""Each family's real pipeline, network, VAE and scheduler classes, on small seeded weights."""

import diffusers
import torch
import transformers


def vae(**options):
    return diffusers.AutoencoderKL(
        block_out_channels=(8,) * 4,
        norm_num_groups=4,
        down_block_types=("DownEncoderBlock2D",) * 4,
        up_block_types=("UpDecoderBlock2D",) * 4,
        **options,
    )


def image_unet(**options):
    shape = {
        "block_out_channels": (32, 32),
        "layers_per_block": 1,
        "cross_attention_dim": 64,
        "down_block_types": ("CrossAttnDownBlock2D", "DownBlock2D"),
        "up_block_types": ("UpBlock2D", "CrossAttnUpBlock2D"),
    }
    return diffusers.UNet2DConditionModel(**shape | options)


def adapter():
    return diffusers.MotionAdapter(block_out_channels=(32, 32), motion_layers_per_block=1)


def ddim():
    return diffusers.DDIMScheduler(
        beta_start=0.00085, beta_end=0.012, steps_offset=1, clip_sample=False
    )


def t5(tokenizer, kind="T5"):
    config = getattr(transformers, f"{kind}Config")(
        vocab_size=len(tokenizer), d_model=8, d_kv=4, d_ff=8, num_layers=1, num_heads=1
    )
    return getattr(transformers, f"{kind}EncoderModel")(config)


def animatediff(text, tokenizer):
    return diffusers.AnimateDiffPipeline(vae(), text, tokenizer, image_unet(), adapter(), ddim())


def sdxl(text, tokenizer):
    network = image_unet(
        sample_size=8,
        cross_attention_dim=128,
        addition_embed_type="text_time",
        addition_time_embed_dim=4,
        projection_class_embeddings_input_dim=24 + text.config.projection_dim,
    )
    second = transformers.CLIPTextModelWithProjection(text.config)
    return diffusers.AnimateDiffSDXLPipeline(
        vae(), text, second, tokenizer, tokenizer, network, adapter(), ddim()
    )


def zeroscope(text, tokenizer):
    network = diffusers.UNet3DConditionModel(
        block_out_channels=(32, 32),
        layers_per_block=1,
        cross_attention_dim=64,
        attention_head_dim=8,
        down_block_types=("CrossAttnDownBlock3D", "DownBlock3D"),
        up_block_types=("UpBlock3D", "CrossAttnUpBlock3D"),
    )
    return diffusers.TextToVideoSDPipeline(vae(), text, tokenizer, network, ddim())


def lavie(text, tokenizer):
    from camerawork.models.lavie import graft

    scheduler = diffusers.DDPMScheduler(clip_sample=False)
    network = graft(image_unet(attention_head_dim=1))
    return diffusers.TextToVideoSDPipeline(vae(), text, tokenizer, network, scheduler)


def wan(_, tokenizer, image=False, experts=1, five_b=False):
    def network():
        return diffusers.WanTransformer3DModel(
            num_attention_heads=2,
            attention_head_dim=12,
            in_channels=12 if image and not five_b else 4,
            out_channels=4,
            text_dim=8,
            freq_dim=16,
            ffn_dim=16,
            num_layers=2,
        )

    autoencoder = diffusers.AutoencoderKLWan(
        base_dim=3,
        z_dim=4,
        dim_mult=[1, 1, 1, 1],
        num_res_blocks=1,
        latents_mean=[0.5, -1, 0.2, 0],
        latents_std=[2, 1.5, 0.7, 1],
    )
    kind = diffusers.WanImageToVideoPipeline if image else diffusers.WanPipeline
    return kind(
        tokenizer=tokenizer,
        text_encoder=t5(tokenizer, "UMT5"),
        vae=autoencoder,
        scheduler=diffusers.UniPCMultistepScheduler(
            prediction_type="flow_prediction", use_flow_sigmas=True, flow_shift=3
        ),
        transformer=network(),
        transformer_2=network() if experts == 2 else None,
        boundary_ratio=0.875 if experts == 2 else None,
        expand_timesteps=five_b,
    )


def ltx(_, tokenizer, image=False):
    autoencoder = diffusers.AutoencoderKLLTXVideo(
        latent_channels=4,
        block_out_channels=(8,) * 4,
        decoder_block_out_channels=(8,) * 4,
        layers_per_block=(1,) * 5,
        decoder_layers_per_block=(1,) * 5,
    )
    autoencoder.latents_mean.copy_(torch.tensor([0.5, -1, 0.2, 0]))
    autoencoder.latents_std.copy_(torch.tensor([2, 1.5, 0.7, 1]))
    network = diffusers.LTXVideoTransformer3DModel(
        in_channels=4,
        out_channels=4,
        num_attention_heads=2,
        attention_head_dim=8,
        cross_attention_dim=16,
        num_layers=1,
        caption_channels=8,
    )
    scheduler = diffusers.FlowMatchEulerDiscreteScheduler(
        use_dynamic_shifting=True, base_shift=0.95, max_shift=2.05, shift_terminal=0.1
    )
    kind = diffusers.LTXImageToVideoPipeline if image else diffusers.LTXPipeline
    return kind(scheduler, autoencoder, t5(tokenizer), tokenizer, network)


def cogvideox(_, tokenizer, image=False, solver="DDIM", paired=False):
    autoencoder = diffusers.AutoencoderKLCogVideoX(
        block_out_channels=(8,) * 4, latent_channels=4, layers_per_block=1, norm_num_groups=2
    )
    network = diffusers.CogVideoXTransformer3DModel(
        num_attention_heads=2,
        attention_head_dim=16,
        in_channels=8 if image else 4,
        out_channels=4,
        time_embed_dim=4,
        text_embed_dim=8,
        num_layers=1,
        sample_width=16,
        sample_height=16,
        sample_frames=9,
        patch_size_t=2 if paired else None,
        use_rotary_positional_embeddings=image or paired,
    )
    scheduler = getattr(diffusers, f"CogVideoX{solver}Scheduler")(
        clip_sample=False,
        prediction_type="v_prediction",
        rescale_betas_zero_snr=True,
        snr_shift_scale=1,
        timestep_spacing="trailing",
    )
    kind = diffusers.CogVideoXImageToVideoPipeline if image else diffusers.CogVideoXPipeline
    return kind(tokenizer, t5(tokenizer), autoencoder, network, scheduler)


FAMILIES = {
    "animatediff": (animatediff, {}),
    "sdxl": (sdxl, {}),
    "zeroscope": (zeroscope, {}),
    "lavie": (lavie, {}),
    "wan": (wan, {}),
    "wan two experts": (wan, {"experts": 2}),
    "wan image": (wan, {"image": True}),
    "wan 5b image": (wan, {"image": True, "five_b": True}),
    "ltx": (ltx, {}),
    "ltx image": (ltx, {"image": True}),
    "cogvideox": (cogvideox, {}),
    "cogvideox dpm": (cogvideox, {"solver": "DPM"}),
    "cogvideox 1.5": (cogvideox, {"paired": True}),
    "cogvideox image": (cogvideox, {"image": True}),
}


def seeded(name, tiny):
    torch.manual_seed(0)
    build, options = FAMILIES[name]
    pipe = build(tiny.text_encoder, tiny.tokenizer, **options)
    for part in pipe.components.values():
        if isinstance(part, torch.nn.Module):
            part.eval()
    pipe.set_progress_bar_config(disable=True)
    return pipe
