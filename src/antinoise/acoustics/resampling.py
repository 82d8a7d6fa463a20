"""Impulse responses at another rate, with their gains and delays."""

import logging
import math

import numpy as np
import soxr

from antinoise import limits
from antinoise.acoustics.arrays import Array

log = logging.getLogger(__name__)

_RINGING = 64  # samples, at the lower rate, that the resampler's filter spreads an impulse each way
_KEPT_BAND = 0.85  # of the lower rate's band; the resampler's filter falls above it
_WEIGHT_OUTSIDE = 1e-3  # less fits the band more closely, and lets the gain outside it grow
_MOST_REFITTED = 512  # taps
_CLOSE_DB = -30


def resampled_paths(
    paths: dict[str, Array], rates: dict[str, int], rate: int
) -> tuple[dict[str, Array], int]:
    """Each path brought from its own rate to `rate`, and the samples of lead-in that they all got.

    A path that starts at its first taps rings before time zero once it is resampled. With a primary
    path, all get the same short lead-in: the least that keeps the ringing. Without one, the timing
    is kept, and the first taps make up for the ringing.
    """
    wait_s, lowest = _wait_s(rate, *rates.values()), min(rate, *rates.values())
    zero = round(wait_s * rate)
    moved = {name: _moved(path, name, rates[name], rate, wait_s) for name, path in paths.items()}
    if "primary" in paths:
        start = min([zero, *(_first_ringing(path) for path in moved.values() if path.any())])
        if start < zero:
            log.info(f"Every path gets {1000 * (zero - start) / rate:.2f} ms of lead-in, to keep its gain.")
        return {name: path[..., start:] for name, path in moved.items()}, zero - start
    band = _KEPT_BAND * lowest / rate
    causal = {name: from_time_zero(path, zero, band) for name, path in moved.items()}
    for name, path in causal.items():
        if (error_db := _error_db(moved[name], path, band)) > _CLOSE_DB:
            log.warning(
                f"Warning: the {name} path starts too soon for {rate} Hz to hold it well (its error is "
                f"{error_db:.0f} dB); a higher rate keeps it closer."
            )
    return causal, 0


def path_behind_chip(path: Array, name: str, own_rate: int, chip_rate: int, latency_ms: float) -> Array:
    """A path at a chip's rate, later by a latency that need not be whole samples.

    No chip hears a sample that it has yet to work out, so the first tap is zero, and the next make up for it.
    """
    wait_s, delay = _wait_s(own_rate, chip_rate), latency_ms * chip_rate / 1000
    moved = _moved(path, name, own_rate, chip_rate, wait_s)
    if delay:
        size = moved.shape[2] + math.ceil(delay) + _RINGING
        turn = np.exp(-2j * np.pi * delay * np.fft.rfftfreq(size))
        moved = np.fft.irfft(np.fft.rfft(moved, size) * turn, size)
    band = _KEPT_BAND * min(1, own_rate / chip_rate)
    moved = np.pad(moved, [(0, 0), (0, 0), (0, _RINGING)])
    later = from_time_zero(moved, round(wait_s * chip_rate) + 1, band)
    if name == "secondary" and (error_db := _error_db(moved, later, band)) > _CLOSE_DB:
        log.warning(
            f"Warning: the {name} path starts too soon for a chip at {chip_rate} Hz, so it is simulated with "
            f"an error of {error_db:.0f} dB; tune with the chip's latency, or at a higher rate."
        )
    return np.pad(later, [(0, 0), (0, 0), (1, 0)])


def from_time_zero(responses: Array, zero: int, band: float) -> Array:
    """The causal responses nearest, by least squares, to these, whose time zero is at tap `zero`.

    `band` is the share of half the rate, from 0 Hz up, in which they are to match.
    """
    from scipy.linalg import matmul_toeplitz, solve_toeplitz

    rows = responses.reshape(-1, responses.shape[-1]).copy()
    taps = min(_MOST_REFITTED, rows.shape[1] - zero)
    weighting = (1 - _WEIGHT_OUTSIDE) * band * np.sinc(band * np.arange(zero + taps))
    weighting[0] += _WEIGHT_OUTSIDE
    lost = matmul_toeplitz((weighting[zero:], weighting[zero:0:-1]), rows[:, :zero].T)
    rows[:, zero : zero + taps] += solve_toeplitz(weighting[:taps], lost).T
    return rows[:, zero:].reshape(*responses.shape[:-1], -1)


def _wait_s(*rates: int) -> float:
    """Room for the ringing. It is whole at every rate, so that cutting it off leaves no fractional delay."""
    shared = math.gcd(*rates)
    return math.ceil(_RINGING * shared / min(rates)) / shared


def _moved(path: Array, name: str, own_rate: int, rate: int, wait_s: float) -> Array:
    ratio = rate / own_rate
    limits.at_most(path.size * ratio, limits.MOST_COEFFICIENTS, f"taps in the resampled {name} path")
    margins = round(wait_s * own_rate), math.ceil(_RINGING / min(ratio, 1)) * (ratio != 1)
    rows = np.pad(path.reshape(-1, path.shape[2]).astype(float), [(0, 0), margins])
    if ratio != 1:
        rows = soxr.resample(rows.T, own_rate, rate, "VHQ").T / ratio
    return rows.reshape(*path.shape[:2], -1)


def _first_ringing(path: Array) -> int:
    energy = np.cumsum((path**2).sum((0, 1)))
    return int(np.searchsorted(energy, 1e-5 * energy[-1]))


def _error_db(exact: Array, causal: Array, band: float) -> float:
    error = exact.copy()
    error[..., -causal.shape[-1] :] -= causal
    bins = math.ceil(band * exact.shape[-1] / 2)
    lost, whole = ((np.abs(np.fft.rfft(path)[..., :bins]) ** 2).sum() + 1e-300 for path in (error, exact))
    return 10 * math.log10(lost / whole) if exact.any() else -math.inf
