"""Keeping a filter from buying its reduction with hiss or rumble.

Least squares minimises total power, so it will gladly make a quiet band far louder, and more so on a plant
that differs from the others. Each band of each plant therefore gets a Lagrange multiplier: a weight on its
error, raised until that band keeps to the limit.
"""

from collections.abc import Iterable

import numpy as np
from scipy import fft

from antinoise.acoustics.arrays import Array
from antinoise.design.filters.band_levels import BandLevels, heard_with
from antinoise.design.fitting.equations import Equations, summed_correlation
from antinoise.errors import InputError

MOST_BOOST_DB = 3.0
_AIM = 0.8  # of the limit in dB, so that the search ends
_MOST_ROUNDS = 40
_LARGEST_STEP = 2.0  # of a weight's logarithm


def checked_boost(most_boost_db: float) -> float:
    if not most_boost_db >= 0.1:
        raise InputError(f"the largest boost must be at least 0.1 dB, or inf, not {most_boost_db}")
    return min(most_boost_db, 300.0)


class BoostLimit:
    """Solves for filters that make no third octave of `noises` over `most_boost_db` louder on any plant.

    The first noise is the one that is fitted. The weights are kept, so a like problem is solved sooner.
    """

    def __init__(self, meter: BandLevels, noises: Iterable[Array], most_boost_db: float) -> None:
        self._meter = meter
        self._noises = [noise / (meter.levels(meter.primary, noise)[:, 0].sum() or 1) for noise in noises]
        self._off = self._levels(meter.primary)
        off = meter.audible(self._off)
        self._limit, self._aim = (off * 10 ** (share * most_boost_db / 10) for share in (1, _AIM))
        self._logs = np.zeros_like(off)  # of one plus each weight
        # A weight of one counts about as much as the band already does.
        self._scales = np.ones_like(off)
        self._scales[1:] = np.clip(off[0] / off[1:], 1e-4, 1)

    def solve(self, equations: Equations, start: Array | None = None) -> Array:
        """`start` is the solution with the present weights, if that is known."""
        meter = self._meter
        pace, earlier = np.ones_like(self._logs), np.zeros_like(self._logs)
        for done in range(_MOST_ROUNDS):
            filters = self._penalised(equations).solve() if done or start is None else start
            on = self._levels(meter.left(filters))
            if (on <= self._limit).all():
                return filters
            excess = np.log(np.maximum(on / self._aim, 1e-3))
            pace *= np.where(excess * earlier < 0, 0.5, np.where((excess > 0) & (earlier > 0), 1.5, 1))
            step, earlier = np.clip(pace * excess, -_LARGEST_STEP / 4, _LARGEST_STEP), excess
            self._logs = np.clip(self._logs + step, 0, 25)
        # Silence keeps to any limit, so turning the filter down gets there in the end.
        while (self._levels(meter.left(filters)) > self._limit).any():
            filters = 0.97 * filters
        return filters

    def _levels(self, paths: Array) -> Array:
        return np.array([self._meter.levels(paths, noise) for noise in self._noises])

    def _penalised(self, equations: Equations) -> Equations:
        """With the weighted bands' errors added."""
        meter, taps = self._meter, len(equations.correlation)
        multipliers = np.expm1(self._logs) * self._scales * equations.energy * meter.size / 2
        if not (active := np.flatnonzero(multipliers.any((1, 2)))).size:
            return equations
        noises, gains, right = [self._noises[n] for n in active], [], np.zeros(1)
        for noise, weights in zip(noises, multipliers[active], strict=True):
            by_plant = meter.bands.T @ weights.T
            speakers, cross = (np.einsum("fp,fpij->fij", by_plant, each) for each in meter.products)
            gains.append(speakers)
            right = right + heard_with(cross, noise)
        penalty = Equations(
            summed_correlation(gains, noises, meter.size, taps),
            fft.irfft(right, meter.size, axis=0),
            float((multipliers * self._off).sum()) * 2 / meter.size,
        )
        return equations.plus(penalty)
