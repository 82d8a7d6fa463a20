"""How much the error counts in each band, so that total power is not bought with hiss."""

import numpy as np
from scipy import fft

from antinoise.acoustics.arrays import Array
from antinoise.control.auto.bands import Bands, Frame
from antinoise.control.auto.window import Window

# The cost is log(total error) plus this times the mean over bands of log(band error).
BAND_SHARE = 0.9
ENOUGH = 1e-3  # a band gets no extra weight for being reduced further than this
MOST_BOOST = np.log(100)  # of a band that is louder than with control off
_BOOST_RATE = 0.1
_BOOST_MEMORY = 0.995  # where some band has to be louder, this shares out 1 dB rather than give up
_BOOST_DAMPING = 1.5
_MEMORY = 0.75
_FLOOR = 1e-9  # bands this far below the whole disturbance are not worth any cancellation elsewhere


class Weighting:
    def __init__(self, bands: Bands, window: Window) -> None:
        # A minimum-phase filter's log response is linear in its log magnitude, so each band has its share.
        shapes = [np.interp(window.hz, bands.centres_hz, unit) for unit in np.eye(len(bands))]
        cepstra = fft.irfft(np.array(shapes), window.size)[:, : window.size // 2]
        cepstra[:, 0] /= 2
        self._log_responses = window.transform(cepstra).view(float)
        self._floor = _FLOOR * bands.deafness
        self._powers = np.zeros((2, len(bands)))
        self._boost = np.zeros(len(bands))

    def update(self, frame: Frame) -> float:
        """Returns the log of the error's power over the disturbance's, in the worst band."""
        self._powers = _MEMORY * self._powers + frame.powers[1::2]
        error, disturbance = self._floored()
        louder = np.log(error / disturbance)
        self._boost = (_BOOST_MEMORY * self._boost + _BOOST_RATE * louder.clip(-0.3, 2)).clip(0, MOST_BOOST)
        return float(louder.max())

    def response(self) -> Array:
        """The weighting filter on the window's frequencies, which is causal."""
        error, disturbance = self._floored()
        log_weights = np.log1p(BAND_SHARE * error.mean() / (error + ENOUGH * disturbance))
        boost = self._boost + _BOOST_DAMPING * np.log(error / disturbance).clip(-1, 1) * (self._boost > 0)
        log_weights += boost.clip(0, MOST_BOOST)
        return np.exp((log_weights @ self._log_responses).view(complex))

    def _floored(self) -> Array:
        return self._powers + (self._floor * self._powers[1].sum() + 1e-200)
