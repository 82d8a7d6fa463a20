"""The last fraction of a second, and what any filter would have made of it."""

from collections.abc import Iterable

import numpy as np
from scipy import fft

from antinoise.acoustics.arrays import Array, taper
from antinoise.acoustics.plant import Plant
from antinoise.control.messages import Report
from antinoise.native.buffers import oldest_first
from antinoise.native.fir import add_convolution
from antinoise.native.high_pass import high_pass
from antinoise.native.vectors import LANES

_DC_HZ = 5.0
_LEAST_SPAN_HOPS = 5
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
    """Recent signals, (channels, size). The oldest part is only history for the convolutions.

    Attributes:
        x, e, y: The references, errors and drives.
        anti_noise: ``s * y``, by the model.
        newest: The last hop's x, e and y, one above the other.
        weights: How much each sample counts: nothing for the history, and the newest most.
        secondary: The model's frequency response.
        reference: The spectrum of x, as of the last `analyse`.
        disturbance: Likewise of ``e + s * y``: what the model says was there to cancel.
    """

    def __init__(self, model: Plant, taps: int, hop: int) -> None:
        self.rate, self.taps, self.hop = model.sample_rate, taps, hop
        history = taps + model.secondary.shape[2] + round(_WEIGHTING_TAIL_S * self.rate)
        self.size = fft.next_fast_len(history + max(5 * taps // 2, _LEAST_SPAN_HOPS * hop), True)
        self.hz = fft.rfftfreq(self.size, 1 / self.rate)
        self.span = span = self.size - history
        self.weights = np.zeros(self.size)
        self.weights[-span:] = np.exp(np.linspace(-2, 0, span)) * taper(span, span // 4, hop // 4)
        self._rows = np.cumsum([model.references, model.microphones, model.speakers])
        self._samples = np.zeros((self._rows[-1] + model.microphones, self.size))
        self._means = np.zeros(self._rows[-1])
        self.x, self.e, self.y, self.anti_noise = np.split(self._samples, self._rows)
        self.set_secondary(model.secondary)

    def set_secondary(self, secondary: Array) -> None:
        self.secondary, self._path = self.transform(secondary), oldest_first(secondary)
        self.speaker_gain = energy(secondary) / secondary.shape[1]
        self._sound_drive(self.size + 1 - secondary.shape[2])

    def push(self, report: Report) -> None:
        self.newest = np.concatenate([report.reference, report.error, report.drive], dtype=float)
        # What is left of the sensors' offsets is no sound, and must not be chased.
        high_pass(self.newest, self._means, 2 * np.pi * _DC_HZ / self.rate)
        flat = self._samples.reshape(-1)
        flat[: -self.hop] = flat[self.hop :]
        self._samples[: len(self.newest), -self.hop :] = self.newest
        self._sound_drive(self.hop)

    def split(self, hops: Iterable[Array]) -> list[Array]:
        """x, e and y over several hops, from what `newest` was at each."""
        return np.split(np.hstack(list(hops)), self._rows[:2])

    def analyse(self) -> None:
        spectra = fft.rfft(np.concatenate([self.x, self.e + self.anti_noise]))
        self.reference, self.disturbance = spectra[: len(self.x)], spectra[len(self.x) :]

    def transform(self, samples: Array) -> Array:
        return fft.rfft(np.asarray(samples, float), self.size)

    def in_time(self, spectra: Array) -> Array:
        return fft.irfft(spectra, self.size)

    def power(self, samples: Array) -> float:
        """The weighted sum of squares."""
        return float(np.vdot(samples * self.weights, samples))

    def _sound_drive(self, count: int) -> None:
        """Work out the newest `count` samples of the anti-noise."""
        needed = count + self._path.shape[2] - 1
        drive = np.zeros((len(self.y), needed + LANES), np.float32)
        drive[:, :needed] = self.y[:, -needed:]
        sound = np.zeros((len(self.e), count + LANES), np.float32)
        add_convolution(sound, count, self._path, drive)
        self.anti_noise[:, -count:] = sound[:, :count]
