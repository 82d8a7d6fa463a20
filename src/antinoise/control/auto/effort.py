"""The penalty on the drive: just enough to keep it clear of its limits, and out of bands that diverge."""

import numpy as np

from antinoise.acoustics.arrays import Array
from antinoise.acoustics.plant import Plant
from antinoise.control.auto.bands import Bands
from antinoise.control.auto.window import Window, energy, through
from antinoise.design.least_squares import LEAST_EFFORT

# The drive limit over the drive's RMS. A little clipping cancels more than it adds, so the headroom grows
# from the least only while the distortion makes some band louder than with control off.
LEAST_HEADROOM, MOST_HEADROOM = 1.6, 4.0
_AUDIBLY_LOUDER = 0.25  # in nepers of power: 1 dB
# The most anti-noise power, over the disturbance's, that the drive may make on the path that was given.
# An earbud that is put back in then meets no drive that was sized for the open air.
MOST_NOMINAL_POWER = 25.0
_MUTED_HOPS = 1000
_FIRST_EFFORT = 1e-3
_MOST_EFFORT = 1e8


class Effort:
    def __init__(self, model: Plant, window: Window, bands: Bands) -> None:
        self._centres_hz, self._muted_for = bands.centres_hz, np.zeros(len(bands), int)
        self._muting = np.zeros(len(bands))
        self._window, self._limit = window, model.drive_limit
        self._nominal = window.transform(model.secondary)
        self.penalty, self._headroom = LEAST_EFFORT, 2.5

    @property
    def active(self) -> bool:
        return self.penalty >= _FIRST_EFFORT or self.muted

    @property
    def muted(self) -> bool:
        return bool(self._muted_for.any())

    def mute(self, bands: Array, muting: float, hops: int = _MUTED_HOPS) -> None:
        """For `hops`, count the drive in `bands`, a mask, as `muting` times its modelled sound."""
        self._muting[bands] = muting
        self._muted_for[bands] = hops

    def unmute(self) -> None:
        self._muted_for[:] = 0

    def spectrum(self, weighting: Array) -> Array:
        """The penalty at each of the window's frequencies, in the units of the weighted error."""
        penalty = np.full(len(self._window.hz), self.penalty * self._window.speaker_gain)
        if self.muted:
            muted = np.interp(
                self._window.hz, self._centres_hz, (self._muting * (self._muted_for > 0)) ** 0.25
            )
            gain = np.maximum(np.abs(self._window.secondary), np.abs(self._nominal)) ** 2
            penalty += muted**4 * np.abs(weighting) ** 2 * gain.sum((0, 1))
        return penalty

    def update(self, drive: Array, loudest_band: float, relearned: bool) -> float:
        """Adjust the penalty. Returns the log of the drive's amplitude over what it should be.

        `loudest_band` is the log of the error's power over the disturbance's, in the worst band.
        """
        self._muted_for -= self._muted_for > 0
        window, ratio = self._window, 1e-9
        if self._limit is not None:
            distorting = loudest_band > _AUDIBLY_LOUDER and np.abs(drive).max() >= np.float32(self._limit)
            self._headroom *= 1.08 if distorting else 0.997
            self._headroom = min(max(self._headroom, LEAST_HEADROOM), MOST_HEADROOM)
            ratio += self._headroom * np.sqrt(np.square(drive, dtype=float).mean(1).max()) / self._limit
        if relearned:
            nominal = energy(through(self._nominal, window.transform(window.y)))
            allowed = MOST_NOMINAL_POWER * energy(window.e + window.anti_noise) * window.size / 2
            ratio = max(ratio, (nominal / (allowed + 1e-200)) ** 0.5)
        excess = float(np.log(ratio))
        least = _FIRST_EFFORT if excess > 0 else LEAST_EFFORT
        self.penalty = min(max(self.penalty * np.exp(min(max(excess, -0.2), 1)), least), _MOST_EFFORT)
        return excess
