"""The limits on the loop, as the search sees them."""

import numpy as np

from antinoise.acoustics.arrays import Array
from antinoise.design.tuning.ears import Paths
from antinoise.design.tuning.limits import Limits
from antinoise.design.tuning.search.problem import NEPER_DB


class LoopLimits:
    """How far the loop reaches into the two regions that it must stay out of.

    One is the disc around -1. The other, on the Nichols chart, is a half ellipse whose axes are the two
    margins, continued as a strip to all higher gains. The disc and the strip are widened by `doubt`, for
    wearers who were not measured.
    """

    def __init__(
        self, paths: Paths, doubt: Array, limits: Limits, feedforward: Array, feedback: Array
    ) -> None:
        self.parts = (paths.feedback * feedforward, paths.secondary * feedback)
        self.gain = self.parts[0] + self.parts[1]
        size, self.radius = abs(self.gain) + 1e-30, 10 ** (-limits.sensitivity_db / 20)
        self.blur = doubt * size
        self.sensitivity_excess = np.log((self.radius + self.blur) / abs(1 + self.gain)).ravel()
        self.depth, self.width = (
            limits.gain_margin_db / NEPER_DB,
            np.radians(limits.phase_margin_deg) + doubt / 2,
        )
        self.below = np.minimum(np.log(size), 0).ravel() / self.depth
        self.aside = (np.angle(-self.gain) / self.width).ravel()
        self.distance = np.sqrt(self.below**2 + self.aside**2) + 1e-30
        self.margin_excess = (1 - self.distance) / 2

    def sensitivity_slopes(self, picked: Array, logs: list[Array]) -> Array:
        gain, blur = self.gain.ravel()[picked], self.blur.ravel()[picked]
        return self._slopes(blur / (self.radius + blur) - gain / (1 + gain), picked, logs)

    def margin_slopes(self, picked: Array, logs: list[Array]) -> Array:
        outward = (
            self.below[picked] / self.depth - 1j * self.aside[picked] / self.width[picked % len(self.width)]
        )
        return self._slopes(-outward / (2 * self.distance[picked]), picked, logs)

    def _slopes(self, pull: Array, picked: Array, logs: list[Array]) -> Array:
        """Of a figure that a change d in the loop's logarithm changes by ``Re(pull d)``."""
        points, pull = picked % self.gain.shape[1], pull / (self.gain.ravel()[picked] + 1e-30)
        shares = (pull * part.ravel()[picked] for part in self.parts)
        return np.hstack(
            [(share[:, None] * log[points]).real for share, log in zip(shares, logs, strict=True)]
        )
