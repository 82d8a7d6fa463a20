"""A bank fitted to the user's own recordings."""

from collections.abc import Callable, Sequence
from functools import reduce
from itertools import groupby
from operator import itemgetter

import numpy as np

from antinoise import limits
from antinoise.acoustics.arrays import Array
from antinoise.acoustics.plant import Plant
from antinoise.acoustics.signal import Signal
from antinoise.design.filters.band_levels import BandLevels
from antinoise.design.filters.bands import check_range
from antinoise.design.filters.bank import Bank
from antinoise.design.filters.boost import MOST_BOOST_DB, BoostLimit, checked_boost
from antinoise.design.filters.frames import FrameFitter, Spectra, within_limit
from antinoise.design.filters.grouping import group_frames
from antinoise.design.filters.robust import joined_plant
from antinoise.design.fitting.convolution import convolve
from antinoise.design.fitting.recordings import (
    UNHEARD,
    check_recording,
    heard_at_ears,
    primary_taps,
    without_offset,
)
from antinoise.design.fitting.spectra import Spectrum, cross_spectrum
from antinoise.design.identification.path_fit import fit_noisy_path
from antinoise.errors import InputError

# Every filter also answers for these shares of all the recordings and of white noise, so that it
# does no harm on a sound that is new to it.
_COMMON_SHARE = 0.05
_WHITE_SHARE = 0.003
# One filter in five is kept for noise unlike any that was recorded: rumbling, white and pink.
_SPARES: tuple[Spectrum, ...] = (
    lambda hz: 1 / (1 + (hz / 300) ** 2),
    np.ones_like,
    lambda hz: 1 / np.hypot(1, hz / 100),
)
_OUT_OF_RANGE_POWER = 1e-2
_RIDGE = 1e-7
_QUIET_DB = 50  # a frame this far under its recording's loudest is a pause, and is left out
_MOST_FRAMES = 1024
_MOST_STORED = 2**24  # spectral values over all frames; a longer recording gets longer frames


def fit_bank(
    plant: Plant | Sequence[Plant],
    noises: Signal | Sequence[Signal],
    taps: int = 1024,
    *,
    disturbances: Signal | Sequence[Signal] | None = None,
    count: int = 15,
    range_hz: tuple[float, float] | None = None,
    effort: float = 0,
    most_boost_db: float = MOST_BOOST_DB,
    progress: Callable[[float], None] | None = None,
) -> Bank:
    """Fit up to `count` filters to recordings. Filter 0 is the best single one for them all.

    A second of quiet noise counts as much as a loud one. If the plant has a drive limit, each filter keeps
    to it on the frames that it serves.

    Args:
        plant: Or several, such as several wearers, for filters that suit them all.
        noises: As the reference microphones hear them.
        disturbances: What the error microphones heard with each noise, in place of the primary path.
        range_hz: The frequencies to cancel. Those outside count a hundredth.
        effort: A penalty on the drive's power, relative to the speaker's mean power gain.
        most_boost_db: How much louder a filter may make any third octave, on any plant, of the
            recordings that it serves or of white noise.
    """
    plants = [plant] if isinstance(plant, Plant) else list(plant)
    taps, joined = limits.checked_taps(taps), joined_plant(plants)
    count, rate = (
        limits.whole_number(count, "the number of filters", 1, limits.MOST_FILTERS),
        joined.sample_rate,
    )
    if not 0 <= effort <= 1e6:
        raise InputError(f"the effort penalty must be from 0 to 1e6, not {effort}")
    low, high = check_range(range_hz or (0, rate / 2), rate)
    most_boost_db = checked_boost(most_boost_db)

    references, recorded = _recordings(plants, noises, disturbances, taps)
    learned = None
    unexplained: Sequence[Array | None] = [None] * len(references)
    if recorded:
        learned, residuals = _learn_primary(references, recorded, taps + joined.secondary.shape[2])
        joined = joined.replace(primary=np.tile(learned, (len(plants), 1, 1)))
        unexplained = [np.tile(residual, (len(plants), 1)) for residual in residuals]
    if joined.primary is None or not joined.primary.any():
        raise InputError(UNHEARD)

    def weight(hz: Array) -> Array:
        return np.where((hz >= low) & (hz <= high), 1, _OUT_OF_RANGE_POWER)

    fitter, meter = FrameFitter(joined, taps), BandLevels(joined, len(plants), taps)
    frames, sounds = _frames(fitter, references, unexplained, max(rate, 4 * taps), weight)
    white, independent = fitter.steady(weight), np.tile(np.eye(joined.references), (len(meter.hz), 1, 1))

    def mixed(weights: Array) -> Spectra:
        shares = weights / (weights @ frames.energy) + _COMMON_SHARE / frames.energy / len(weights)
        return Spectra.stack([frames.mix(shares), white]).mix(np.array([1, _WHITE_SHARE / white.energy]))

    def within_limits(spectra: Spectra, served: Array, *own: Array, start: Array | None = None) -> Array:
        played = [sounds[index] for index in np.flatnonzero(served)]
        heard = [
            reduce(np.add, (cross_spectrum(sound, meter.size, rate) for _, sound in parts))
            for _, parts in groupby(played, key=itemgetter(0))
        ]
        # A primary path that was learned says nothing of sound that was not in the recordings.
        others = [independent] if learned is None else []
        boost = BoostLimit(meter, [*own, *heard, *others], most_boost_db)
        return within_limit(
            lambda extra: boost.solve(
                fitter.equations(spectra, _RIDGE, effort + extra), None if extra else start
            ),
            lambda filters: max(np.abs(convolve(filters, sound)).max() for _, sound in played),
            joined.drive_limit,
        )

    def refit(weights: Array) -> Array:
        return fitter.equations(mixed(weights), _RIDGE, effort).solve()

    spares, report = _SPARES[: count // 5], progress or (lambda done: None)
    groups = group_frames(fitter, frames, refit, count - len(spares), lambda done: report(done / 2))
    filters = []
    for start, weights in groups:
        filters.append(within_limits(mixed(weights), weights, start=start))
        report((1 + len(filters) / count) / 2)
    for noise in spares:
        spectrum = noise(meter.hz)[:, None, None] * independent
        filters.append(within_limits(fitter.steady(weight, noise), frames.energy, spectrum))
    return Bank(np.array(filters), rate, primary=learned if recorded else plants[0].at_ears().primary)


def _recordings(
    plants: list[Plant],
    noises: Signal | Sequence[Signal],
    disturbances: Signal | Sequence[Signal] | None,
    taps: int,
) -> tuple[list[Array], list[Array]]:
    """The samples of each noise and, if they were recorded, of its disturbance, at one length."""
    sounds = [noises] if isinstance(noises, Signal) else list(noises)
    heard = [disturbances] if isinstance(disturbances, Signal) else list(disturbances or [])
    if not sounds or len(heard) not in (0, len(sounds)):
        raise InputError(
            f"{len(sounds)} noise(s) and {len(heard)} disturbance(s) were given; "
            "give at least one noise, and either a disturbance for each or none"
        )
    heard, plants = (
        [heard_at_ears(plants[0], sound) for sound in heard],
        [plant.at_ears() for plant in plants],
    )
    references, recorded = [], []
    for index, noise in enumerate(sounds):
        length = min(check_recording(plant, noise, heard[index] if heard else None, taps) for plant in plants)
        references.append(without_offset(noise.samples[:, :length]) if heard else noise.samples)
        if heard:
            recorded.append(without_offset(heard[index].samples[:, :length]))
    return references, recorded


def _learn_primary(references: list[Array], recorded: list[Array], span: int) -> tuple[Array, list[Array]]:
    """One primary path for all the recordings, and what it leaves unexplained of each."""
    x = np.hstack(references)
    span = primary_taps(x, span)
    fit = fit_noisy_path(x, np.hstack(recorded), span, skip=span)
    return fit.path, np.split(fit.residual, np.cumsum([part.shape[1] for part in recorded])[:-1], axis=1)


def _frames(
    fitter: FrameFitter,
    references: list[Array],
    unexplained: Sequence[Array | None],
    length: int,
    weight: Spectrum,
) -> tuple[Spectra, list[tuple[int, Array]]]:
    """The stacked spectra of all frames but pauses, and each one's recording and samples with their past."""
    microphones, channels, _ = fitter.primary.shape
    most = min(_MOST_FRAMES, _MOST_STORED // (fitter.size // 2 * channels * (channels + microphones)) + 1)
    length = max(length, sum(x.shape[1] for x in references) // most)
    frames, sounds = [], []
    for recording, (x, residual) in enumerate(zip(references, unexplained, strict=True)):
        count = max(1, x.shape[1] // length)
        found, step = list(fitter.frames(x, residual, count, weight)), x.shape[1] // count
        quiet = max(float(frame.energy) for frame in found) * 10 ** (-_QUIET_DB / 10)
        for index, frame in enumerate(found):
            if frame.energy > quiet:
                frames.append(frame)
                part = slice(max(0, index * step - fitter.taps), (index + 1) * step + count)
                sounds.append((recording, x[:, part]))
    if not frames:
        raise InputError(UNHEARD)
    return Spectra.stack(frames), sounds
