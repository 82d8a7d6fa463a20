"""Averaged spectra of recordings, and how much of one recording another can explain."""

from collections.abc import Callable, Iterator

import numpy as np

from antinoise.acoustics.arrays import Array, power_of_two, taper
from antinoise.acoustics.spectra import short_time_spectra

Spectrum = Callable[[Array], Array]  # power against Hz


def segment_size(length: int, sample_rate: int) -> int:
    """About 8 Hz of resolution, or less if a short recording would leave too few segments to average."""
    return max(8, power_of_two(min(sample_rate / 8, length / 32)))


def octaves(size: int, sample_rate: int) -> tuple[Array, Array]:
    """The centres of the octaves that a spectrum of `size` points resolves, and which bins lie in each."""
    centres = 1000 * 2.0 ** np.arange(-5, 10)
    centres, hz = centres[centres <= sample_rate / 2], np.fft.rfftfreq(size, 1 / sample_rate)[:, None]
    inside = (hz >= centres / np.sqrt(2)) & ((hz < centres * np.sqrt(2)) | (centres == centres[-1]))
    return centres[inside.any(0)], inside[:, inside.any(0)]


def power_spectrum(signal: Array, size: int) -> Array:
    """Welch's estimate, (channels, frequencies), in the same arbitrary unit for signals of one length."""
    return sum(((np.abs(spectra) ** 2).sum(1) for spectra in _segments(signal, size)), np.zeros(1))


def cross_spectrum(sound: Array, size: int, sample_rate: int) -> Array:
    """Welch's ``conj(X_i) X_j`` at the frequencies of `size` points: (frequencies, i, j).

    Its segments are as long as the sound allows, up to about a quarter of a second.
    """
    segment = min(size, max(2, power_of_two(min(sample_rate / 4, sound.shape[1] / 2))))
    batches = _segments(sound, segment, size)
    return sum((spectra.transpose(2, 0, 1).conj() @ spectra.T for spectra in batches), np.zeros(1))


def variance_spectrum(signal: Array, size: int) -> Array:
    """Each channel's variance, shared out among the frequencies: (channels, frequencies)."""
    shape = power_spectrum(signal - signal.mean(1, dtype=float, keepdims=True), size)
    return shape * signal.var(1, dtype=float, keepdims=True) / (shape.sum(1, keepdims=True) + 1e-300)


def unexplained_spectrum(inputs: Array, residual: Array, size: int) -> Array:
    """The part of `residual`'s `power_spectrum` that no filter of `inputs`, causal or not, can remove.

    Give it what a fitted path leaves of a recording: the path's delay and ringing would otherwise
    spill out of each segment and read as incoherence.
    """
    auto = np.zeros((size // 2 + 1, len(inputs), len(inputs)), complex)
    cross = np.zeros((size // 2 + 1, len(inputs), len(residual)), complex)
    count = 0
    for x, r in zip(_segments(inputs, size), _segments(residual, size), strict=True):
        auto += np.einsum("isf,jsf->fij", x.conj(), x)
        cross += np.einsum("isf,osf->fio", x.conj(), r)
        count += x.shape[1]
    explained = (cross.conj() * (np.linalg.pinv(auto, hermitian=True) @ cross)).sum(1).real.T
    # Each input explains one segment's worth of anything, by chance.
    return np.maximum(power_spectrum(residual, size) - explained, 0) * count / max(count - len(inputs), 1)


def _segments(signal: Array, size: int, padded: int | None = None) -> Iterator[Array]:
    """Transforms of half-overlapping Hann segments, in batches: (channels, segments, frequencies)."""
    starts = np.arange(0, max(signal.shape[1] - size, 0) + 1, size // 2)
    return short_time_spectra(signal, taper(size, size // 2, size // 2), starts, padded)
