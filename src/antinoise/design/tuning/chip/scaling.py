"""Ordering and scaling sections, so that none overflows before the output does."""

from functools import cache

import numpy as np

from antinoise.acoustics.arrays import Array
from antinoise.design.tuning.chip.biquads import audio_to_nyquist, polynomial_responses

HEADROOM_DB = 3.0  # between sections


def best_order(sos: Array, gain: float, largest: float, sample_rate: int) -> list[int]:
    """The order with the least overflow once it is scaled, and of those, the lowest peak of rounding error.

    A section's error passes its own poles and all later sections. So its cost depends on which sections
    come before it, but not on their order, and the best order is found set by set.
    """
    gains, poles = _magnitudes(sos, audio_to_nyquist(sample_rate)[::3], sample_rate)
    whole = gains.prod(0)

    @cache
    def best(first: frozenset[int]) -> tuple[float, float, list[int]]:
        if not first:
            return 0.0, 0.0, []
        so_far = gains[sorted(first)].prod(0)
        wanted, needed = _products(so_far.max(), whole.max(), gain, largest, len(sos) - len(first))
        overflow = max(0.0, np.log(needed / wanted)) if len(first) < len(sos) else 0.0
        product = min(max(wanted, needed), largest ** len(first)) if len(first) < len(sos) else gain
        onward = gain * whole / (product * so_far)
        options = ((*best(first - {last}), last) for last in first)
        return min(
            (round(over + overflow, 6), error + (onward / poles[last]).max(), [*order, last])
            for over, error, order, last in options
        )

    return best(frozenset(range(len(sos))))[2]


def section_gains(sos: Array, gain: float, largest: float, sample_rate: int) -> Array:
    """Share out `gain` among sections whose numerators are of size 1, giving each at most `largest`."""
    peaks = np.cumprod(_magnitudes(sos, audio_to_nyquist(sample_rate), sample_rate)[0], axis=0).max(1)
    so_far = [1.0]
    for count, peak in enumerate(peaks[:-1], 1):
        product = max(_products(peak, peaks[-1], gain, largest, len(sos) - count))
        so_far.append(min(product, so_far[-1] * largest))
    return np.array([*so_far[1:], gain]) / so_far


def _products(peak: float, whole_peak: float, gain: float, largest: float, later: int) -> tuple[float, float]:
    """For the first few sections: the gain that is wanted, and the least that lets the rest reach `gain`.

    The first puts their peak `HEADROOM_DB` under that of the input or the output, whichever is higher.
    """
    return max(1, gain * whole_peak) * 10 ** (-HEADROOM_DB / 20) / peak, gain * (
        1 / largest
    ) ** later + 1e-300


def _magnitudes(sos: Array, hz: Array, sample_rate: int) -> tuple[Array, Array]:
    """Of each section, and of its denominator."""
    zeros, poles = (abs(polynomial_responses(rows, hz, sample_rate)) + 1e-20 for rows in np.hsplit(sos, 2))
    return zeros / poles, poles
