"""The inverse of the filtered reference's Toeplitz correlation, which makes a gradient a Newton step."""

from collections.abc import Callable

import numpy as np

from antinoise.acoustics.arrays import Array, taper
from antinoise.control.auto.window import Window
from antinoise.design.fit import filtered_correlation
from antinoise.design.toeplitz import ToeplitzInverse, predictors
from antinoise.native.levinson import first_column

RIDGE = 3e-5  # of the diagonal
_MEMORY = 0.5  # of the reference's spectrum, from one renewal to the next
# Longer correlations are continued by linear prediction, which bounds the work with many channels.
_MOST_ORDER = 4096
_MOST_BLOCK_WORK = 2**24  # order^2 x channels^3
_MOST_BLOCK_ORDER = 512


class Preconditioner:
    def __init__(self, window: Window) -> None:
        self._window = window
        self._taper = np.sqrt(window.weights) * taper(window.size, 0, window.hop // 2)
        self._spectrum: Array | float = 0.0
        self._inverse: Callable[[Array], Array] | None = None

    def renew(self, weighted_secondary: Array, effort: Array) -> None:
        """Follow the reference's spectrum, for this weighted speaker response and penalty on the drive."""
        window = self._window
        spectra = window.transform(window.x * self._taper).T
        self._spectrum = spectrum = _MEMORY * self._spectrum + spectra[:, :, None].conj() * spectra[:, None]
        speakers = weighted_secondary.shape[1]
        penalty = np.sqrt(effort) * np.eye(speakers)[..., None]
        paths = np.concatenate([weighted_secondary, penalty]).transpose(2, 0, 1)
        channels = speakers * len(window.x)
        block_order = min(_MOST_BLOCK_ORDER, max(2, int((_MOST_BLOCK_WORK / channels**3) ** 0.5)))
        order = min(window.taps, _MOST_ORDER if channels == 1 else block_order)
        correlation = filtered_correlation(paths, spectrum, window.size, order)
        diagonal = correlation[0].diagonal()
        if diagonal.any():
            correlation[0] += RIDGE * np.diag(diagonal + RIDGE * diagonal.max())
            self._inverse = ToeplitzInverse(*predictors(correlation, first_column), window.taps)

    def direction(self, gradient: Array) -> Array:
        """The Newton step for `gradient`, (speakers, references, taps), up to its length."""
        if self._inverse is None:
            return gradient
        return self._inverse(gradient.reshape(-1, gradient.shape[2]).T[..., None]).T.reshape(gradient.shape)
