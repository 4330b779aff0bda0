"""A perfect video model, inside a stock AnimateDiff pipeline.

Its world is a Gaussian texture filmed under one of a set of camera moves. That is a mixture of
Gaussians, so the posterior mean is known exactly. Its moves are written out here by hand.
"""

import math
from types import SimpleNamespace

import torch
from diffusers import AnimateDiffPipeline, ConfigMixin, DDIMScheduler, ModelMixin
from torch.nn import functional as F

FRAMES, CELLS, WAVES, GRAIN = 8, 16, 96, 0.02
TIME = torch.linspace(0, 1, FRAMES)[:, None, None]
_AXIS = (torch.arange(CELLS) + 0.5) / CELLS - 0.5
Y, X = (axis.expand(FRAMES, -1, -1) for axis in torch.meshgrid(_AXIS, _AXIS, indexing="ij"))


# Each gives the place on the texture, in frame widths, that every cell of every frame sees.
def pan(x=0.0, y=0.0, zoom=0.0, time=TIME):
    return X / (1 + zoom * time) + x * time, Y / (1 + zoom * time) + y * time


def roll(degrees):
    angle = math.radians(degrees) * TIME
    return X * angle.cos() - Y * angle.sin(), X * angle.sin() + Y * angle.cos()


def sweep(degrees):
    left, focal = math.radians(degrees) * (2 * TIME - 1), 15 / 64
    depth = focal * left.cos() + X * left.sin()
    return focal * (X * left.cos() - focal * left.sin()) / depth, focal * Y / depth


MOVES = {
    "still": pan(),
    "drift": pan(-0.2, 0.1, 0.1),
    **{f"pan {x}": pan(x) for x in (-0.5, 0.4, 0.5, 0.6)},
    **{f"tilt {y}": pan(y=y) for y in (-0.35, -0.25, -0.15, 0.25)},
    **{f"zoom {z}": pan(zoom=z) for z in (-0.48, -0.36, -0.24, 0.24, 0.48, 0.75)},
    **{f"roll {d}": roll(d) for d in (-20, 10, 20, 30)},
    **{f"sweep {d}": sweep(d) for d in (-8, 4, 8, 12)},
    "late pan": pan(0.5, time=TIME**2),
    "there and back": pan(0.25, time=1 - (2 * TIME - 1).abs()),
    "pan and zoom": pan(0.5, zoom=0.48),
    "pan on drift": pan(0.3, 0.1, 0.1),
}


class IdealUNet(ModelMixin, ConfigMixin):
    config_name = "config.json"

    def __init__(self, alphas_cumprod):
        super().__init__()
        self.register_to_config(in_channels=3, sample_size=CELLS)
        self.anchor = torch.nn.Parameter(torch.zeros(1))
        self.variances, self.habit, self.calls = alphas_cumprod, "still", []
        generator = torch.Generator().manual_seed(0)
        cycles = 1 + 2.6 * torch.rand(WAVES, generator=generator)
        waves = torch.polar(2 * math.pi * cycles, math.pi * torch.rand(WAVES, generator=generator))
        bases, spectra = [], []
        for x, y in MOVES.values():
            phase = x.flatten()[:, None] * waves.real + y.flatten()[:, None] * waves.imag
            features = torch.cat([phase.cos(), phase.sin()], 1) / math.sqrt(WAVES)
            basis, roots, _ = torch.linalg.svd(features, full_matrices=False)
            bases.append(basis)
            spectra.append(roots**2)
        self.bases, self.spectra = torch.stack(bases), torch.stack(spectra)[:, None]

    def posterior(self, noisy, variance, habit_nats=0):
        """The chance of each move, and the mean of the clean clip."""
        values = noisy.flatten(1)
        floor, along = variance * GRAIN + 1 - variance, values @ self.bases
        gain = variance * self.spectra / (variance * self.spectra + floor)
        evidence = ((gain * along**2 / floor + (1 - gain).log()).sum((1, 2))) / 2
        evidence[list(MOVES).index(self.habit)] += habit_nats
        chances = evidence.softmax(0)
        likely = (chances > 1e-5).nonzero()[:, 0]
        texture = sum(chances[m] * (gain[m] * along[m]) @ self.bases[m].T for m in likely)
        signal = texture + variance * GRAIN / floor * (values - texture)
        return chances, (signal / math.sqrt(variance)).view_as(noisy)

    def move_of(self, clip):
        return list(MOVES)[self.posterior(clip, 0.9)[0].argmax()]

    def forward(self, sample, timestep, **_):
        variance = self.variances[int(timestep)].item()
        self.calls.append((int(timestep), sample.clone()))
        clean = torch.stack([self.posterior(clip, variance, habit_nats=15)[1] for clip in sample])
        return SimpleNamespace(
            sample=(sample - math.sqrt(variance) * clean) / math.sqrt(1 - variance)
        )


class LinearVae(ModelMixin, ConfigMixin):
    config_name = "config.json"

    def __init__(self):
        super().__init__()
        self.register_to_config(scaling_factor=1.0, block_out_channels=(1,) * 4)
        self.anchor = torch.nn.Parameter(torch.zeros(1))

    def decode(self, latents):
        return SimpleNamespace(sample=F.interpolate(latents / 4, scale_factor=8, mode="bicubic"))

    def encode(self, pixels):
        return SimpleNamespace(
            latents=4 * F.interpolate(pixels, scale_factor=1 / 8, mode="bilinear")
        )


def ideal_pipeline(tokenizer, text_encoder):
    scheduler = DDIMScheduler(beta_start=0.00085, beta_end=0.012, clip_sample=False, steps_offset=1)
    unet = IdealUNet(scheduler.alphas_cumprod)
    pipe = AnimateDiffPipeline(LinearVae(), text_encoder, tokenizer, unet, None, scheduler)
    pipe.set_progress_bar_config(disable=True)
    return pipe
