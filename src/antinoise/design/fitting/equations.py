"""The normal equations of a control filter for steady noise."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import fft

from antinoise.acoustics.arrays import Array
from antinoise.design.fitting.solver import Solver


@dataclass(frozen=True)
class Equations:
    """A filter w leaves an error of ``energy - 2 w right + w toeplitz(correlation) w``.

    Attributes:
        correlation: (taps, channels, channels). A channel is a speaker and a reference, or just a speaker
            if the references are independent and equally loud.
        right: (lags, speakers, references), with the negative lags last.
    """

    correlation: Array
    right: Array
    energy: float

    def solver(self) -> Callable[[int], Array]:
        """A function from added latency, in samples, to the best filter: (speakers, references, taps)."""
        solver, (taps, channels, _) = Solver(self.correlation), self.correlation.shape

        def solve(latency: int) -> Array:
            right = self.right[np.arange(latency, latency + taps)]
            return (
                solver(right.reshape(taps, channels, -1).T, self.energy)
                .T.reshape(right.shape)
                .transpose(1, 2, 0)
            )

        return solve

    def solve(self) -> Array:
        return self.solver()(0)

    def plus(self, other: Equations) -> Equations:
        """For the sum of both errors, at the present latency."""
        taps = len(self.correlation)
        right = self.right[:taps] + other.right[:taps]
        return Equations(self.correlation + other.correlation, right, self.energy + other.energy)


def filtered_correlation(secondary: Array, spectrum: Array, size: int, taps: int) -> Array:
    """The filtered references' correlation: (taps, channels, channels), a channel a speaker and reference.

    Args:
        secondary: Its transform of `size` points, (frequencies, microphones, speakers).
        spectrum: The references' cross-spectrum ``conj(X_i) X_j``, (frequencies, i, j).
    """
    gain = secondary.conj().swapaxes(1, 2) @ secondary
    channels = gain.shape[1] * spectrum.shape[1]
    product = gain[:, :, None, :, None] * spectrum[:, None, :, None, :]
    return fft.irfft(product.reshape(-1, channels, channels), size, axis=0)[:taps].copy()
