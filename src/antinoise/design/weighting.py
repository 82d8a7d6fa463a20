"""Weights over frequency that keep a filter from buying its reduction with hiss."""

from collections.abc import Callable
from functools import partial

import numpy as np

from antinoise.acoustics.arrays import Array, power_of_two
from antinoise.acoustics.plant import Plant
from antinoise.design.least_squares import least_squares_filter
from antinoise.design.spectra import octaves

Spectrum = Callable[[Array], Array]  # power against Hz

AUDIBLE_DB = 3.0
FAINT = 1e-5  # an octave with less than this share of the error is masked by the rest
_MOST_ROUNDS = 12


def harmless_weight(plant: Plant, taps: int, noise: Spectrum, wish: Spectrum) -> Spectrum:
    """`wish`, raised in each octave that the least-squares filter for `noise` would make audibly louder.

    Least squares minimises total power, so it will gladly make a quiet band far louder.
    """
    assert plant.primary is not None
    size = power_of_two(2 * (taps + max(plant.primary.shape[2], plant.secondary.shape[2])))
    hz, (centres, bands) = np.fft.rfftfreq(size, 1 / plant.sample_rate), octaves(size, plant.sample_rate)
    primary, secondary = np.fft.rfft(plant.primary, size), np.fft.rfft(plant.secondary, size)
    off = (noise(hz) * np.abs(primary) ** 2).sum((0, 1)) @ bands
    raised = np.zeros(len(centres))

    def weight(hz: Array) -> Array:
        return wish(hz) * np.exp(np.interp(np.log(hz + 1), np.log(centres), raised))

    for _ in range(_MOST_ROUNDS if len(centres) else 0):
        filters = least_squares_filter(plant, taps, partial(_product, noise, weight))
        left = primary - np.einsum("mkf,kjf->mjf", secondary, np.fft.rfft(filters, size))
        on = (noise(hz) * np.abs(left) ** 2).sum((0, 1)) @ bands
        excess = on / np.maximum(off * 10 ** (AUDIBLE_DB / 20), FAINT * on.sum() + 1e-300)  # half, for margin
        if excess.max() <= 1:
            break
        raised[excess > 1] += np.log(2 * excess[excess > 1])
    return weight if len(centres) else wish


def _product(first: Spectrum, second: Spectrum, hz: Array) -> Array:
    return first(hz) * second(hz)
