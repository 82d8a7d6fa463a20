"""Sound by frequency: third-octave bands (IEC 61260), A-weighting (IEC 61672) and spectrograms.

Powers are mean squares, summed over channels.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import fft

from antinoise.acoustics import spool
from antinoise.acoustics.arrays import Array, fit_length, power_of_two, taper

LOWEST_HZ = 20.0
_NOMINAL = (10, 12.5, 16, 20, 25, 31.5, 40, 50, 63, 80)
_A_POLES_HZ = (20.598997, 107.65265, 737.86223, 12_194.217)


class Bands(NamedTuple):
    """Neighbouring bands. `edges_hz` has one more entry than there are bands."""

    nominal_hz: Array  # the rounded centres by which they are known
    centres_hz: Array
    edges_hz: Array


def third_octaves(sample_rate: int) -> Bands:
    """The base-ten bands from 20 Hz to 20 kHz whose centres lie below half the rate."""
    numbers = np.arange(13, 44)
    numbers = numbers[10 ** (numbers / 10) < sample_rate / 2]
    nominal = np.array([_NOMINAL[n % 10] * 10.0 ** (n // 10 - 1) for n in numbers])
    return Bands(nominal, 10 ** (numbers / 10), 10 ** ((np.append(numbers, numbers[-1] + 1) - 0.5) / 10))


def a_weighting_db(hz: ArrayLike) -> Array:
    """The A curve, 0 dB at 1 kHz."""
    with np.errstate(divide="ignore"):
        return 10 * np.log10(_a_power(np.asarray(hz, float)) / _a_power(np.array(1000.0)))


def fine_edges_hz(sample_rate: int) -> Array:
    """Twelfth-octave edges, for curves and spectrograms."""
    top = sample_rate / 2
    return np.geomspace(LOWEST_HZ, top, round(12 * np.log2(top / LOWEST_HZ)) + 1)


def responses(paths: Array, size: int) -> Array:
    """From (..., outputs, inputs, taps) to a matrix at each frequency: (..., bins, outputs, inputs)."""
    return np.moveaxis(fft.rfft(paths, size), -1, -3)


def short_time_spectra(
    samples: Array, window: Array, starts: Array, size: int | None = None
) -> Iterator[Array]:
    """The transforms of the frames at `starts`, padded to `size`: (channels, frames, bins).

    Every estimate of a spectrum starts here. They come in batches, so that memory does not grow.
    """
    if samples.shape[1] < len(window):
        samples = fit_length(samples, len(window))
    frames = np.lib.stride_tricks.sliding_window_view(samples, len(window), axis=1)
    span = max(len(window), samples.shape[1] // max(len(starts), 1))
    for part in spool.chunks(len(starts), spool.CHUNK // span):
        yield fft.rfft(frames[:, starts[part]] * window, size)


def periodograms(samples: Array, window: Array, starts: Array, size: int | None = None) -> Iterator[Array]:
    """The power in each bin of those frames, (frames, bins)."""
    scale = 2 / ((size or len(window)) * (window @ window))
    for spectra in short_time_spectra(samples, window.astype(np.float32), starts, size):
        power = scale * np.square(np.abs(spectra), dtype=float).sum(0)
        power[:, 0] /= 2
        yield power


class Spectra(NamedTuple):
    """The power in each whole second. A shorter clip counts as one second."""

    third_octave: Array  # (seconds, bands), as in `third_octaves`
    a_weighted: Array  # (seconds,)
    density: Array  # (seconds, bands), per Hz, between `fine_edges_hz`


def spectra_by_second(samples: Array, sample_rate: int) -> Spectra:
    """Analyse `samples`, (channels, time), a few seconds at a time."""
    samples = np.atleast_2d(samples)
    length = min(sample_rate, samples.shape[1])
    starts = np.arange(samples.shape[1] // length) * length
    # Nearly flat, so that every moment counts alike, with ends that keep loud bands out of quiet ones.
    window = taper(length, 0.05 * length, 0.05 * length)
    weights = 10 ** (a_weighting_db(np.fft.rfftfreq(sample_rate, 1 / sample_rate)) / 10)
    coarse, fine = third_octaves(sample_rate).edges_hz, fine_edges_hz(sample_rate)
    parts = []
    for power in periodograms(samples, window, starts, sample_rate):
        density = _within(power, fine, 1.0) / np.diff(fine)
        parts.append((_within(power, coarse, 1.0), power @ weights, density))
    return Spectra(*map(np.concatenate, zip(*parts, strict=True)))


class Halves(NamedTuple):
    """The power in each half second after the first, as the CCF DEEPANC 2026 challenge takes it."""

    low: Array  # (half seconds, third octaves from 50 Hz to 5 kHz)
    high: Array  # (half seconds, third octaves from 1 to 8 kHz)


def spectra_by_half_second(samples: Array, sample_rate: int) -> Halves:
    """Welch's method, with Hann segments of 171 ms that overlap by three quarters. No bin is shared."""
    half, size = sample_rate // 2, max(4, 8192 * sample_rate // 48_000)
    bands, hz = third_octaves(sample_rate), np.fft.rfftfreq(size, 1 / sample_rate)[:, None]
    within = (hz >= bands.centres_hz * 2 ** (-1 / 6)) & (hz < bands.centres_hz * 2 ** (1 / 6))
    weights = within * np.where(hz < sample_rate / 2, 1, 0.5)
    starts = np.arange(1, samples.shape[1] // half)[:, None] * half
    starts = starts + np.arange(0, half - size + 1, size - 3 * size // 4)
    parts = (power @ weights for power in periodograms(samples, np.hanning(size + 1)[:-1], starts.ravel()))
    power = np.vstack([weights[:0], *parts]).reshape(*starts.shape, weights.shape[1]).mean(1)
    nominal = bands.nominal_hz
    return Halves(
        *(power[:, (nominal >= low) & (nominal <= high)] for low, high in ((50, 5000), (1000, 8000)))
    )


def spectrogram(samples: Array, sample_rate: int, columns: int = 240) -> Array:
    """The power per Hz, (columns, bands), at even times and between `fine_edges_hz`.

    A column of a long recording is the mean of a few moments within it, so the cost does not grow.
    """
    samples, size = np.atleast_2d(samples), power_of_two(sample_rate / 10)
    length = max(samples.shape[1], size)
    each = int(np.clip(length // (columns * size), 1, 4))
    centres = (np.arange(columns * each) + 0.5) * length / (columns * each)
    starts, edges = np.clip(centres.astype(int) - size // 2, 0, length - size), fine_edges_hz(sample_rate)
    power = np.vstack(list(periodograms(samples, np.hanning(size), starts)))
    return _within(power.reshape(columns, each, -1).mean(1), edges, sample_rate / size) / np.diff(edges)


def level_db(power: Array) -> Array:
    """Decibels above a mean square of 1; NaN for silence."""
    return 10 * np.log10(np.where(power > 0, power, np.nan))


def _a_power(hz: Array) -> Array:
    first, second, third, fourth = (hz**2 + pole**2 for pole in _A_POLES_HZ)
    return hz**8 / (first**2 * second * third * fourth**2)


def _within(power: Array, edges_hz: Array, bin_hz: float) -> Array:
    """Sum bins into bands. A bin that straddles an edge is shared."""
    # Summed from the top, where noise is weakest, so that rounding does not swamp the quiet bands.
    above = np.cumsum(power[:, ::-1], axis=1)[:, ::-1]
    position = np.minimum(edges_hz / bin_hz + 0.5, power.shape[1] - 0.5)
    whole = position.astype(int)
    return np.maximum(-np.diff(above[:, whole] - (position - whole) * power[:, whole], axis=1), 0)
