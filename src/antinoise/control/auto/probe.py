"""A faint sound through which the true secondary path is learned while control is off.

The probe is the reference, played well below the noise, with each speaker's sign flipped from hop to
hop. The part of the error that flips with it came through the secondary path.
"""

import numpy as np
from scipy import fft
from scipy.linalg import hadamard

from antinoise.acoustics.arrays import Array, fit_length, power_of_two
from antinoise.acoustics.plant import Plant
from antinoise.control.auto.bands import Bands
from antinoise.control.auto.effort import MOST_HEADROOM
from antinoise.control.auto.path_estimate import PathEstimate, fitted_taps, samples_needed
from antinoise.control.auto.window import Window
from antinoise.design.convolution import convolve

PROBE_POWER = 0.08  # at the error microphones, over the noise: a third of a decibel louder
_MOST_PROBE_POWER = 0.5  # by the given model, however faintly it is heard
_LONGEST_S = 4.0


def probe_shape(model: Plant, learned: Array, bands: Bands, off_gains: Array, taps: int) -> Array:
    """A filter that matches the noise in every band, on the louder of the given and `learned` paths."""
    speaker_gains = model.speakers * np.maximum(bands.gain(model.secondary), bands.gain(learned))
    # Where the speakers are all but mute, they are not pushed to match it.
    gains = off_gains / np.maximum(speaker_gains, 0.01 * np.median(speaker_gains) + 1e-200)
    half = min((taps - 1) // 2, round(0.008 * model.sample_rate))
    size = 8 * half + 8
    log_gains = np.interp(fft.rfftfreq(size, 1 / model.sample_rate), bands.centres_hz, np.log(gains + 1e-200))
    response = (
        np.roll(fft.irfft(np.exp(log_gains / 2)), half)[: 2 * half + 1] * np.hanning(2 * half + 3)[1:-1]
    )
    return np.tile(fit_length(response, taps), (model.speakers, model.references, 1))


class Probe:
    """One attempt after another, each on new samples and twice as long, until a path is learned."""

    def __init__(self, model: Plant, window: Window, shape: Array, overshoot: float, doublings: int) -> None:
        """`shape` is the filter to probe with; the speakers may be `overshoot` times louder than modelled."""
        self._window, self._given = window, model.secondary
        rate, self._taps = model.sample_rate, fitted_taps(model, window.taps)
        shortest = max(samples_needed(model, self._taps), 3 * power_of_two(model.speakers + 1) * window.hop)
        self._longest = max(_LONGEST_S * rate, 2 * shortest)
        self._length = min(shortest * 2**doublings, self._longest)
        # Each speaker's signs sum to zero, and are orthogonal to every other's.
        self._signs = hadamard(power_of_two(model.speakers + 1))[:, 1 : 1 + model.speakers]
        self._hops = 0
        self._heard: list[Array] = []

        self._shape, self._most_power = shape, _MOST_PROBE_POWER
        if model.drive_limit is not None:
            drive = convolve(shape, window.x)[:, window.taps :]
            room = (model.drive_limit / MOST_HEADROOM) ** 2 / (drive.var(1).max() + 1e-200)
            self._most_power = min(self._most_power, room)
        self._power = min(PROBE_POWER / max(overshoot, 1.0), self._most_power)

    def filter(self) -> Array:
        """The probe for the next hop."""
        self._hops += 1
        return np.sqrt(self._power) * self._signs[self._hops % len(self._signs), :, None, None] * self._shape

    def quieter(self) -> None:
        self._power /= 4

    def drop_samples(self) -> None:
        self._heard.clear()

    def hear(self, present: Array) -> Array | None:
        """The secondary path, once an attempt has found it."""
        self._heard.append(self._window.newest)
        if len(self._heard) * self._window.hop < self._length:
            return None
        reference, error, drive = self._window.split(self._heard)
        self.drop_samples()
        if not (drive.any() and error.any()):
            return None
        estimate = PathEstimate(reference, drive, error, self._taps)
        secondary = estimate.after_probe(self._given, present)
        if secondary is not None:
            return secondary
        self._length = min(2 * self._length, self._longest)
        wanted = PROBE_POWER * error.var(1).sum() / (estimate.heard + 1e-200)
        self._power = min(self._power * min(wanted, 100), self._most_power)
        return None
