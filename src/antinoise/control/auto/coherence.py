"""How much of the error is of our own making: the share that moves with the anti-noise."""

import numpy as np

from antinoise.acoustics.arrays import Array
from antinoise.control.auto.bands import Bands, Frame

_MEMORY = 0.75


class Coherence:
    """
    Attributes:
        by_band: From about 0 to 1.
        narrowness: One over the number of frequencies that the error is spread across.
    """

    def __init__(self, bands: Bands) -> None:
        self._bands = bands
        self._sums: Array | float = 0.0
        self._squares: Array | float = 0.0

    def add(self, frame: Frame) -> None:
        error, anti_noise = frame.error, frame.anti_noise
        terms = np.array([error * anti_noise.conj(), np.abs(error) ** 2, np.abs(anti_noise) ** 2])
        self._sums = sums = _MEMORY * self._sums + terms
        # Each frame's product with itself is left out, so that a few frames give no bias.
        self._squares = squares = _MEMORY**2 * self._squares + np.abs(terms[0]) ** 2
        shared, possible = np.abs(sums[0]) ** 2 - squares, (sums[1] * sums[2]).real - squares
        by_bin = shared / (np.maximum(possible, 1e-3 * squares) + 1e-300)
        power = sums[1].real + 1e-300
        self.by_band = self._bands.total((by_bin * power).sum(0)) / self._bands.total(power.sum(0))
        self.narrowness = float(((power / power.sum()) ** 2).sum())
