"""Learning the true secondary path from the controller's own output.

With a steady filter the drive is a function of the reference, and nothing tells the two paths apart.
So the probe is the filter, turned well down, with each speaker's sign flipped from hop to hop. The
part of the error that flips with it came through the secondary path.
"""

import numpy as np
from scipy import fft
from scipy.ndimage import uniform_filter1d

from antinoise.acoustics.arrays import Array, fit_length
from antinoise.acoustics.plant import Plant
from antinoise.control.auto.window import Window, through
from antinoise.control.messages import Report
from antinoise.design.convolution import convolve, taper
from antinoise.design.fit import fit_path

PROBE_POWER = 0.06  # at the error microphones, over the noise: a quarter of a decibel louder
MOST_MISALIGNMENT = 0.05  # of a path that is accepted
_MOST_PROBE_POWER = 0.5  # by the given model, however faintly it is heard
_SHORTEST_S, _LONGEST_S = 0.45, 4.0
_MOST_UNKNOWNS = 2**13


class Probe:
    """One attempt after another, each on new samples and twice as long, until a path is learned."""

    def __init__(self, model: Plant, window: Window, shape: Array, overshoot: float, doublings: int) -> None:
        """`shape` is the filter to probe with; the speakers may be `overshoot` times louder than modelled."""
        self._model, self._hop = model, window.hop
        rate, channels = model.sample_rate, model.references + model.speakers
        reach = min(window.taps, round(0.064 * rate)) if model.primary is None else model.primary.shape[2]
        self._taps = min(max(model.secondary.shape[2], reach), _MOST_UNKNOWNS // channels)
        shortest = max(_SHORTEST_S * rate, 3.5 * channels * self._taps)
        self._longest = max(_LONGEST_S * rate, 2 * shortest)
        self._length = min(shortest * 2**doublings, self._longest)
        self._rng = np.random.default_rng(0)
        self._signs = np.ones(model.speakers)
        self._heard: list[Array] = []

        drives = through(window.transform(shape), window.reference)
        each_speaker = window.in_time(window.transform(model.secondary) * drives)
        recent = slice(-2 * window.hop, None)  # the drive was down then
        loudness = (each_speaker[..., recent] ** 2).sum() / ((window.e[:, recent] ** 2).sum() + 1e-200)
        # A lull, in which the microphone's own noise rules, must not turn the probe up.
        self._shape = shape / np.sqrt(max(loudness, 1.0))
        self._power = PROBE_POWER / max(overshoot, 1.0)

    def filter(self) -> Array:
        """The probe for the next hop. Signs come in opposite pairs, so that they never add up."""
        self._signs = -self._signs if len(self._heard) % 2 else self._rng.choice([-1, 1], len(self._signs))
        return np.sqrt(self._power) * self._signs[:, None, None] * self._shape

    def quieter(self) -> None:
        self._power /= 4

    def drop_samples(self) -> None:
        self._heard.clear()

    def hear(self, report: Report) -> Array | None:
        """The secondary path, once an attempt has found it."""
        self._heard.append(np.concatenate([report.reference, report.drive, report.error]))
        if len(self._heard) * self._hop < self._length + self._taps:
            return None
        inputs, error = np.split(np.hstack(self._heard, dtype=float), [-self._model.microphones])
        self.drop_samples()
        self._length = min(2 * self._length, self._longest)
        references, taps = self._model.references, self._taps
        scale = inputs.std(1, keepdims=True)
        if not (scale[references:].any() and error.any()):
            return None
        scale[scale == 0] = 1
        paths = fit_path(inputs / scale, error, taps, skip=taps, ridge=1e-6) / scale
        secondary, drive = -paths[:, references:], inputs[references:]
        residual = (error - convolve(paths, inputs))[:, taps:]
        probe_power = convolve(secondary, drive).var(1).sum()
        # Each tap that is fitted soaks up one sample's worth of what the fit cannot explain.
        soaked = taps / (residual.shape[1] - len(inputs) * taps)
        if soaked * len(drive) * residual.var(1).sum() < MOST_MISALIGNMENT * probe_power:
            return _blend(self._model.secondary, secondary, drive[:, taps:], residual, soaked)
        wanted = PROBE_POWER * error.var(1).sum() / (probe_power + 1e-200)
        self._power = min(self._power * min(wanted, 10), _MOST_PROBE_POWER)
        return None


def _blend(given: Array, measured: Array, drive: Array, residual: Array, soaked: float) -> Array:
    """The measured path where the probe reached; elsewhere the given one, at the gain and delay that fit."""
    taps = given.shape[2]
    size = fft.next_fast_len(max(drive.shape[1], 2 * max(taps, measured.shape[2])), True)
    smoothing = max(3, 2 * size // measured.shape[2])

    def smooth(values: Array) -> Array:
        return np.abs(uniform_filter1d(np.abs(values) ** 2, smoothing))

    fade = taper(drive.shape[1], drive.shape[1] // 8, drive.shape[1] // 8)
    excitation, noise = (smooth(fft.rfft(signal * fade, size)) for signal in (drive, residual))
    # The fit's ridge flattens the path where the probe was faint, and that is no measurement.
    reached = excitation > 1e-4 * excitation.mean(1, keepdims=True)
    variance = soaked * (noise[:, None] + 1e-9 * noise.mean()) / (excitation + 1e-200) + 1e-200
    prior, found = fft.rfft(given, size), fft.rfft(measured, size)

    weights = reached / (variance + 0.01 * smooth(found))
    match = fft.irfft((weights * found * prior.conj()).sum(0), size) * size / 2  # (speakers, delays)
    strength = (weights * np.abs(prior) ** 2).sum((0, 2))[:, None] + 1e-200
    delays = np.arange(-taps // 8, taps // 2)
    # A tone fits many delays equally well, and then the least is the likeliest.
    delay = delays[((match[:, delays] ** 2 / strength).sum(0) * (1 - 0.3 * np.abs(delays) / taps)).argmax()]
    prior *= (match[:, delay, None] / strength) * np.exp(-2j * np.pi * fft.rfftfreq(size) * delay)

    change = found - prior
    share = reached * np.maximum(1 - 2 * variance / (smooth(change) + 1e-200), 0)
    return fit_length(fft.irfft(prior + share * change, size), taps)
