"""The last fraction of a second, and what any filter would have made of it."""

from collections.abc import Iterable

import numpy as np
from scipy import fft

from antinoise.acoustics.arrays import Array
from antinoise.acoustics.plant import Plant
from antinoise.control.messages import Report
from antinoise.design.convolution import taper
from antinoise.native.high_pass import high_pass

_DC_HZ = 8.0
_LEAST_SPAN_S = 0.15
_WEIGHTING_TAIL_S = 0.016  # how long the error weighting rings


def through(paths: Array, spectra: Array) -> Array:
    """Spectra, (inputs, bins), through frequency responses, (outputs, inputs, bins)."""
    total = paths[:, 0] * spectra[0]
    for i in range(1, len(spectra)):
        total += paths[:, i] * spectra[i]
    return total


def energy(values: Array) -> float:
    return float(np.vdot(values, values).real)


class Window:
    """Recent x, e and y as spectra. The oldest part is only history for the convolutions.

    Attributes:
        newest: The last hop's x, e and y, one above the other.
        secondary: The model's frequency response.
        reference, drive: Spectra of x and y.
        disturbance: The spectrum of ``e + s * y``: what the model says was there to cancel.
        anti_noise: ``s * y``, in time.
        weights: How much each sample counts: nothing for the history, and the newest most.
    """

    def __init__(self, model: Plant, taps: int, hop: int) -> None:
        self.rate = rate = model.sample_rate
        self.taps, self.hop = taps, hop
        self.history = taps + model.secondary.shape[2] + round(_WEIGHTING_TAIL_S * rate)
        self.size = fft.next_fast_len(self.history + max(5 * taps // 2, round(_LEAST_SPAN_S * rate)), True)
        self.hz = fft.rfftfreq(self.size, 1 / rate)
        span = self.size - self.history
        self.weights = np.zeros(self.size)
        self.weights[-span:] = np.exp(np.linspace(-2, 0, span)) * taper(span, span // 4, hop // 4)
        self._rows = np.cumsum([model.references, model.microphones])
        self._samples = np.zeros((self._rows[-1] + model.speakers, self.size))
        self._means = np.zeros(len(self._samples))
        self.x, self.e, self.y = np.split(self._samples, self._rows)
        self.set_secondary(model.secondary)

    def set_secondary(self, secondary: Array) -> None:
        self.secondary = self.transform(secondary)
        self.speaker_gain = energy(secondary) / secondary.shape[1]

    def push(self, report: Report) -> None:
        self.newest = np.concatenate([report.reference, report.error, report.drive], dtype=float)
        # What is left of the sensors' offsets is no sound, and must not be chased.
        high_pass(self.newest, self._means, 2 * np.pi * _DC_HZ / self.rate)
        self._samples[:, : -self.hop] = self._samples[:, self.hop :]
        self._samples[:, -self.hop :] = self.newest
        self.analyse()

    def split(self, hops: Iterable[Array]) -> list[Array]:
        """x, e and y over several hops, from what `newest` was at each."""
        return np.split(np.hstack(list(hops)), self._rows)

    def analyse(self) -> None:
        spectra, (errors, drives) = fft.rfft(self._samples), self._rows
        self.reference, self.drive = spectra[:errors], spectra[drives:]
        anti_noise = through(self.secondary, self.drive)
        self.disturbance = spectra[errors:drives] + anti_noise
        self.anti_noise = self.in_time(anti_noise)

    def transform(self, samples: Array) -> Array:
        return fft.rfft(np.asarray(samples, float), self.size)

    def in_time(self, spectra: Array) -> Array:
        return fft.irfft(spectra, self.size)

    def power(self, samples: Array) -> float:
        """The weighted sum of squares."""
        return float(np.vdot(samples * self.weights, samples))
