"""What a bank should do on each of several plants, predicted from their paths."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from antinoise.acoustics.arrays import Array
from antinoise.acoustics.metrics import ratio_db
from antinoise.acoustics.plant import Plant
from antinoise.acoustics.signal import Signal
from antinoise.design.filters.band_levels import BandLevels
from antinoise.design.filters.bands import band_spectrum
from antinoise.design.filters.bank import Bank
from antinoise.design.filters.robust import joined_plant
from antinoise.design.fitting.spectra import cross_spectrum

_SECONDS_SCORED = 60


class Score(NamedTuple):
    """Each is (plants, noises), but for `band_db`, (plants, noises, bands), which is at `bands_hz`."""

    mean_db: Array
    band_db: Array
    bands_hz: Array


def score_recordings(bank: Bank, plants: Sequence[Plant], noises: Sequence[Signal]) -> tuple[Score, Score]:
    """For filter 0, and for the filter that is best over all the plants in each second."""
    meter = _meter(bank, plants)
    lefts = [meter.left(filters) for filters in bank.filters]
    first, chosen = [], []
    for noise in noises:
        spectra = (cross_spectrum(second, meter.size, noise.sample_rate) for second in _seconds(noise))
        levels = np.array(
            [[meter.levels(p, spectrum) for p in (meter.primary, *lefts)] for spectrum in spectra]
        )
        off, on = levels[:, 0], levels[:, 1:]
        best = on[..., 0].sum(2).argmin(1)
        first.append((off, on[:, 0]))
        chosen.append((off, on[np.arange(len(on)), best]))
    return _score(meter, first), _score(meter, chosen)


def score_bands(bank: Bank, plants: Sequence[Plant]) -> Score:
    """For each filter on the noise of its own band."""
    assert bank.bands_hz is not None
    meter, cases = _meter(bank, plants), []
    for filters, band in zip(bank.filters, bank.bands_hz, strict=True):
        noise = band_spectrum(band, meter.hz)[:, None, None]
        cases.append(
            (meter.levels(meter.primary, noise)[None], meter.levels(meter.left(filters), noise)[None])
        )
    return _score(meter, cases)


def _meter(bank: Bank, plants: Sequence[Plant]) -> BandLevels:
    plants = [plant.at_ears() for plant in plants]
    known = [plant.replace(primary=bank.primary) if plant.primary is None else plant for plant in plants]
    return BandLevels(joined_plant(known), len(plants), bank.taps)


def _seconds(noise: Signal) -> Iterator[Array]:
    starts = np.arange(max(1, noise.length // noise.sample_rate)) * noise.sample_rate
    for start in starts[:: len(starts) // _SECONDS_SCORED + 1]:
        yield noise.samples[:, start : start + noise.sample_rate]


def _score(meter: BandLevels, cases: Iterable[tuple[Array, Array]]) -> Score:
    """From each noise's levels with control off and on, (seconds, plants, 1 + bands)."""
    means, bands = [], []
    for off, on in cases:
        means.append(np.ma.masked_invalid(ratio_db(off[..., 0], on[..., 0])).mean(0).filled(0))
        bands.append(ratio_db(meter.audible(off.sum(0)), on.sum(0))[:, 1:])
    return Score(np.stack(means, 1), np.stack(bands, 1), meter.nominal_hz)
