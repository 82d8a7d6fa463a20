"""The paper's 15 bands, and the least-squares bank for them."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from antinoise.acoustics.arrays import Array
from antinoise.acoustics.plant import Plant
from antinoise.design.filters.band_levels import BandLevels
from antinoise.design.filters.bank import Bank
from antinoise.design.filters.boost import MOST_BOOST_DB, BoostLimit, checked_boost
from antinoise.design.filters.least_squares import LEAST_EFFORT, normal_equations
from antinoise.design.filters.robust import joined_plant
from antinoise.errors import InputError

EDGE_HZ = 20.0
# Noise outside its band still counts a little, so that a filter does no harm there.
OUT_OF_BAND_POWER = 1e-4


def paper_bands(sample_rate: int, range_hz: tuple[float, float] | None = None) -> Array:
    """The range split into 1, 2, 4 and 8 equal parts, low to high: (15, 2) edges in Hz.

    By default the range runs from 20 Hz to 20 Hz below half the rate.
    """
    low, high = check_range(range_hz or (EDGE_HZ, sample_rate / 2 - EDGE_HZ), sample_rate)
    edges = [np.linspace(low, high, parts + 1) for parts in (1, 2, 4, 8)]
    return np.concatenate([np.column_stack([e[:-1], e[1:]]) for e in edges])


def check_range(range_hz: tuple[float, float], sample_rate: int) -> tuple[float, float]:
    low, high = range_hz
    if not 0 <= low < high <= sample_rate / 2:
        raise InputError(
            f"the range {low:g} to {high:g} Hz must rise, and lie within 0 to {sample_rate / 2:g} Hz"
        )
    return low, high


def band_spectrum(band_hz: Array, hz: Array) -> Array:
    return np.where((hz >= band_hz[0]) & (hz <= band_hz[1]), 1.0, OUT_OF_BAND_POWER)


def band_bank(
    plant: Plant | Sequence[Plant],
    taps: int = 1024,
    *,
    range_hz: tuple[float, float] | None = None,
    effort: float = LEAST_EFFORT,
    most_boost_db: float = MOST_BOOST_DB,
) -> Bank:
    """The default bank: for each of the 15 bands, the least-squares filter for noise in that band.

    Given several plants, such as several wearers, each filter suits them all. `most_boost_db` limits how
    much louder a filter may make any third octave, of its own noise or of white noise, on any plant.
    """
    plants = [plant] if isinstance(plant, Plant) else plant
    joined, most_db = joined_plant(plants), checked_boost(most_boost_db)
    bands = paper_bands(joined.sample_rate, range_hz)
    problems = [normal_equations(joined, taps, partial(band_spectrum, band), effort) for band in bands]
    unlimited, meter = [each.solve() for each in problems], BandLevels(joined, len(plants), taps)
    noises = ([band_spectrum(band, meter.hz), np.ones_like(meter.hz)] for band in bands)
    filters = [
        BoostLimit(meter, np.array(noise)[..., None, None], most_db).solve(equations, start)
        for noise, equations, start in zip(noises, problems, unlimited, strict=True)
    ]
    return Bank(np.array(filters), joined.sample_rate, bands, unlimited=np.array(unlimited))
