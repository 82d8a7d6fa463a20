"""The normal equations of a control filter for steady noise."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import iadd

import numpy as np
from numpy.typing import ArrayLike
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

    def solver(self) -> Callable[[ArrayLike], Array]:
        """From added latencies, in samples, to the best filters: (latencies, speakers, references, taps)."""
        solver, (taps, channels, _) = Solver(self.correlation), self.correlation.shape

        def solve(latencies: ArrayLike) -> Array:
            right = self.right[np.add.outer(latencies, np.arange(taps))]
            problems = right.reshape(len(right), taps, channels, -1).swapaxes(1, 3)
            filters = solver(problems.reshape(-1, channels, taps), np.full(len(right), self.energy))
            return np.moveaxis(filters.reshape(problems.shape).swapaxes(1, 3).reshape(right.shape), 1, 3)

        return solve

    def solve(self) -> Array:
        return self.solver()([0])[0]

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
    return summed_correlation([secondary.conj().mT @ secondary], [spectrum], size, taps)


def summed_correlation(gains: Sequence[Array], spectra: Sequence[Array], size: int, taps: int) -> Array:
    """`filtered_correlation` summed over several sounds, each with its own ``S^H S``."""
    products = (g[:, :, None, :, None] * s[:, None, :, None, :] for g, s in zip(gains, spectra, strict=True))
    total, channels = reduce(iadd, products), gains[0].shape[1] * spectra[0].shape[1]
    return fft.irfft(total.reshape(-1, channels, channels), size, axis=0)[:taps].copy()
