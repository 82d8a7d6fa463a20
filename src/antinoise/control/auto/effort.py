"""The penalty on the drive: just enough to keep it clear of its limits."""

import numpy as np

from antinoise.acoustics.plant import Plant
from antinoise.control.auto.window import Window, energy, through
from antinoise.design.least_squares import LEAST_EFFORT

CREST = 3.8  # the drive limit over the drive's RMS: noise then clips about one sample in 7,000
# The most anti-noise power, over the disturbance's, that the drive may make on the path that was given.
# An earbud that is put back in then meets no drive that was sized for the open air.
MOST_NOMINAL_POWER = 10.0
_FIRST_EFFORT = 1e-3
_MOST_EFFORT = 1e8


class Effort:
    def __init__(self, model: Plant, window: Window) -> None:
        self._window, self._limit = window, model.drive_limit
        self._nominal = window.transform(model.secondary)
        self.penalty = LEAST_EFFORT

    @property
    def active(self) -> bool:
        return self.penalty >= _FIRST_EFFORT

    def update(self, relearned: bool) -> float:
        """Adjust the penalty. Returns the log of the drive's amplitude over what it should be."""
        window, ratio = self._window, 1e-9
        if self._limit is not None:
            ratio += CREST * np.sqrt((window.y[:, -2 * window.hop :] ** 2).mean(1).max()) / self._limit
        if relearned:
            nominal = energy(through(self._nominal, window.drive))
            ratio = max(ratio, (nominal / (MOST_NOMINAL_POWER * energy(window.disturbance) + 1e-200)) ** 0.5)
        excess = float(np.log(ratio))
        least = _FIRST_EFFORT if excess > 0 else LEAST_EFFORT
        self.penalty = min(max(self.penalty * np.exp(min(max(excess, -0.2), 1)), least), _MOST_EFFORT)
        return excess
