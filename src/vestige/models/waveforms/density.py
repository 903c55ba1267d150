"""Where one class lies in a VAE's latent space, and what the decoder leaves out of it.

A briefly trained decoder gives smooth windows, without the vibration that tells most classes
apart. Noise with the residuals' spectrum and correlations puts it back.
"""

from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

from vestige.models.gaussian import Moments, truncated
from vestige.models.statistics import WINDOWS_PER_DIRECTION

JITTER = 1e-4  # keeps a covariance positive definite


@dataclass(frozen=True)
class ClassDensity:
    """Two Gaussians, each with the Cholesky factor of its covariance.

    Attributes:
        code_mean, code_factor: (latent,) and (latent, latent).
        amplitudes: (frequencies, sensors) the spectrum of the residuals.
        mixing: (sensors, sensors) the factor of their correlations.
    """

    share: float
    code_mean: Tensor
    code_factor: Tensor
    amplitudes: Tensor
    mixing: Tensor

    @classmethod
    def fit(cls, share: float, codes: Tensor, residuals: Tensor) -> Self:
        latent = Moments.of(codes)
        spread = truncated(latent.covariance, (len(codes) - 1) // WINDOWS_PER_DIRECTION)
        amplitudes = torch.fft.rfft(residuals, dim=1).abs().square().mean(0).sqrt()
        readings = torch.nn.functional.normalize(residuals.flatten(0, 1).double(), dim=0)
        correlations = truncated(readings.T @ readings, len(readings) // WINDOWS_PER_DIRECTION)
        return cls(share, latent.mean.float(), _factor(spread), amplitudes, _factor(correlations))

    def draw(self, count: int, steps: int) -> tuple[Tensor, Tensor]:
        """(count, latent) codes and (count, steps, sensors) residuals."""
        codes = self.code_mean + torch.randn(count, len(self.code_mean)) @ self.code_factor.T
        white = torch.randn(count, steps, len(self.mixing)) @ self.mixing.T
        spectrum = torch.fft.rfft(white, dim=1, norm="ortho") * self.amplitudes
        return codes, torch.fft.irfft(spectrum, steps, dim=1)


def _factor(covariance: Tensor) -> Tensor:
    factor: Tensor = torch.linalg.cholesky(covariance + JITTER * torch.eye(len(covariance)))
    return factor.float()
