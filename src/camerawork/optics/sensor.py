"""The sensor: Generative Photography's equation 4, inside a camera's tone curve."""

from dataclasses import dataclass

import torch
from torch import Tensor

from camerawork.hardware import positive

_GAUSSIAN_ABOVE_E = 100
"""From here up, a Poisson count is a Gaussian for every practical purpose, and far cheaper."""


@dataclass(frozen=True)
class Sensor:
    """A typical full-frame sensor. Charges are in electrons."""

    quantum_efficiency: float = 0.6
    full_well_e: float = 40_000
    dark_current_e_per_s: float = 0.2
    read_noise_e: float = 2.5
    adc_bits: int = 14
    base_iso: float = 100

    def white_e(self, iso: float) -> float:
        """The charge that the converter reads as white."""
        return self.full_well_e * self.base_iso / iso

    def photon_rate(self, scene: Tensor, shutter_s: float, iso: float) -> Tensor:
        """H, in photons a second, of a scene that was recorded as `scene` with these settings."""
        return scene * (self.white_e(iso) / self.quantum_efficiency / shutter_s)

    def expose(
        self, photon_rate: Tensor, shutter_s: float, iso: float, generator: torch.Generator
    ) -> Tensor:
        """What the converter reads, from 0 to 1. Gamma is left to the file's encoding."""
        dark_e = shutter_s * self.dark_current_e_per_s
        mean_e = photon_rate.clamp(min=0).mul_(shutter_s * self.quantum_efficiency).add_(dark_e)
        # Whatever the layout in memory, the same pixel gets the same draw.
        mean_e = mean_e.contiguous()
        noise = torch.randn(mean_e.shape, generator=generator, device=mean_e.device)
        # Two Gaussians add up to one, so one draw serves the photons and the read-out.
        charge_e = (mean_e + self.read_noise_e**2).sqrt_().mul_(noise).add_(mean_e)
        dim = positive(_GAUSSIAN_ABOVE_E - mean_e)
        count_e = torch.poisson(mean_e.take(dim), generator)
        charge_e.put_(dim, count_e.add_(noise.take(dim), alpha=self.read_noise_e))
        # A camera subtracts the dark current's mean, but can't subtract its noise.
        charge_e.sub_(dark_e)
        # The well is full at the base ISO's white. Below that ISO a pixel is as if larger.
        steps = 2**self.adc_bits - 1
        return charge_e.mul_(steps / self.white_e(iso)).round_().clamp_(0, steps).div_(steps)


@dataclass(frozen=True)
class ToneCurve:
    """From the sensor's reading to the linear value of a finished picture, both from 0 to 1.

    Cameras steepen the middle tones and roll off the highlights. This is the Naka-Rushton curve,
    scaled so that white stays white.
    """

    contrast: float = 1.38
    shoulder: float = 0.07

    def apply(self, reading: Tensor) -> Tensor:
        raised = _power(reading, self.contrast)
        return raised.div_(raised + self.shoulder).mul_(1 + self.shoulder)

    def undo(self, finished: Tensor) -> Tensor:
        """Light above white, as from recovered highlights, stays as many times above it."""
        within = finished.clamp(0, 1)
        ratio = within.div(1 + self.shoulder - within).mul_(self.shoulder)
        return _power(ratio, 1 / self.contrast).add_((finished - 1).relu_())


def _power(values: Tensor, exponent: float) -> Tensor:
    """Several times as fast as `pow`. The floor keeps zeros off the logarithm's slow path."""
    return values.clamp(min=1e-20).log2_().mul_(exponent).exp2_()
