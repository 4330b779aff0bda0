"""The sensor: Generative Photography's equation 4, inside a camera's tone curve."""

from dataclasses import dataclass

import torch
from torch import Tensor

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

        def normal() -> Tensor:
            return torch.randn(mean_e.shape, generator=generator, device=mean_e.device)

        dark_e = shutter_s * self.dark_current_e_per_s
        mean_e = photon_rate.clamp(min=0).mul_(shutter_s * self.quantum_efficiency).add_(dark_e)
        charge_e = normal().mul_(mean_e.sqrt()).add_(mean_e)
        dim = mean_e < _GAUSSIAN_ABOVE_E
        charge_e[dim] = torch.poisson(mean_e[dim], generator)
        # Below the base ISO a pixel is as if larger, so that white stays white.
        charge_e.clamp_(
            max=max(self.full_well_e, self.white_e(iso)) + dark_e + 4 * self.read_noise_e
        )
        # A camera subtracts the dark current's mean, but can't subtract its noise.
        charge_e.add_(normal(), alpha=self.read_noise_e).sub_(dark_e)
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
        raised = reading**self.contrast
        return (1 + self.shoulder) * raised / (raised + self.shoulder)

    def undo(self, finished: Tensor) -> Tensor:
        """Light above white, as from recovered highlights, stays as many times above it."""
        within = finished.clamp(0, 1)
        reading = (self.shoulder * within / (1 + self.shoulder - within)) ** (1 / self.contrast)
        return torch.where(finished > 1, finished, reading)
