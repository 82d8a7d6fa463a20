"""How loud it would be with control off, as the reference predicts it band by band.

The rebuilt disturbance cannot tell, since it comes from the very model that is in doubt. This starts
from the primary path, and is corrected only by what is heard with the drive down.
"""

import numpy as np

from antinoise.acoustics.arrays import Array
from antinoise.acoustics.plant import Plant
from antinoise.control.auto.bands import Bands

_UNDRIVEN = 0.003  # a band whose anti-noise is below this share of its noise is heard as it is
_MEMORY = 0.9
_MOST_RISE = 10.0  # at one listening: it may be a bystander that is heard, or the microphone's own noise


class OffLevel:
    """`gains` is the error's power over the reference's in each band. Zero where it is not yet known."""

    def __init__(self, model: Plant, bands: Bands) -> None:
        self.gains = np.zeros(len(bands)) if model.primary is None else bands.gain(model.primary)
        self._known = np.full(len(bands), model.primary is not None)
        self._heard = np.zeros((2, len(bands)))  # reference and error

    def follow(self, powers: Array) -> None:
        """Learn from those bands of a frame in which there is next to no drive."""
        reference, error, anti_noise, _ = powers
        off = np.where(self._known, self.gains * reference, error)
        undriven = (anti_noise <= _UNDRIVEN * off) & (reference > 0)
        if undriven.any():
            self._heard = np.where(undriven, _MEMORY * self._heard + powers[:2], self._heard)
            self._adopt(undriven)

    def listened(self, powers: Array) -> None:
        """Start over from powers that were heard with the drive down."""
        self._heard = powers[:2].copy()
        most = _MOST_RISE * self.gains * powers[0]
        np.minimum(self._heard[1], most, out=self._heard[1], where=self._known & (most > 0))
        self._adopt(powers[0] > 0)

    def _adopt(self, bands: Array) -> None:
        self.gains[bands] = self._heard[1, bands] / self._heard[0, bands]
        self._known |= bands
