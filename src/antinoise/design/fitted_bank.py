"""A bank fitted to the user's own recordings."""

from collections.abc import Callable, Sequence

import numpy as np

from antinoise import limits
from antinoise.acoustics.arrays import Array
from antinoise.acoustics.plant import Plant
from antinoise.acoustics.signal import Signal
from antinoise.design.bands import check_range
from antinoise.design.bank import Bank
from antinoise.design.convolution import convolve
from antinoise.design.frames import FrameFitter, Spectra, within_limit
from antinoise.design.grouping import group_frames
from antinoise.design.path_fit import fit_noisy_path
from antinoise.design.recordings import UNHEARD, check_recording, primary_taps, without_offset
from antinoise.design.robust import joined_plant
from antinoise.design.spectra import power_spectrum
from antinoise.design.weighting import Spectrum, harmless_weight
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
    progress: Callable[[float], None] | None = None,
) -> Bank:
    """Fit up to `count` filters to recordings. Filter 0 is the best single one for them all.

    A second of quiet noise counts as much as a loud one, and an octave that would get louder counts for
    more. If the plant has a drive limit, each filter keeps to it on the frames that it serves.

    Args:
        plant: Or several, such as several wearers, for filters that suit them all.
        noises: As the reference microphones hear them.
        disturbances: What the error microphones heard with each noise, in place of the primary path.
        range_hz: The frequencies to cancel. Those outside count a hundredth.
        effort: A penalty on the drive's power, relative to the speaker's mean power gain.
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

    references, recorded = _recordings(plants, noises, disturbances, taps)
    learned = None
    unexplained: Sequence[Array | None] = [None] * len(references)
    if recorded:
        learned, residuals = _learn_primary(references, recorded, taps + joined.secondary.shape[2])
        joined = joined.replace(primary=np.tile(learned, (len(plants), 1, 1)))
        unexplained = [np.tile(residual, (len(plants), 1)) for residual in residuals]
    if joined.primary is None or not joined.primary.any():
        raise InputError(UNHEARD)

    def weight_for(noise: Spectrum) -> Spectrum:
        return harmless_weight(
            joined, taps, noise, lambda hz: np.where((hz >= low) & (hz <= high), 1, _OUT_OF_RANGE_POWER)
        )

    fitter, weight = FrameFitter(joined, taps), weight_for(_mean_spectrum(references, rate))
    frames, sounds = _frames(fitter, references, unexplained, max(rate, 4 * taps), weight)
    white = fitter.steady(weight)

    def solve(spectra: Spectra, served: Array, limit: float | None) -> Array:
        def penalised(extra: float) -> Array:
            return fitter.solver(spectra, _RIDGE, effort + extra)(0)

        def peak(filters: Array) -> float:
            return max(np.abs(convolve(filters, sounds[index])).max() for index in np.flatnonzero(served))

        return within_limit(penalised, peak, limit)

    def refit(weights: Array, limit: float | None = None) -> Array:
        shares = weights / (weights @ frames.energy) + _COMMON_SHARE / frames.energy / len(weights)
        spectra = Spectra.stack([frames.mix(shares), white]).mix(np.array([1, _WHITE_SHARE / white.energy]))
        return solve(spectra, weights, limit)

    spares, limit = _SPARES[: count // 5], joined.drive_limit
    fits = group_frames(fitter, frames, refit, count - len(spares), progress or (lambda done: None))
    filters = [free if limit is None else refit(weights, limit) for free, weights in fits]
    filters += [solve(fitter.steady(weight_for(noise), noise), frames.energy, limit) for noise in spares]
    return Bank(np.array(filters), rate, primary=learned)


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


def _mean_spectrum(references: list[Array], sample_rate: int, size: int = 2048) -> Spectrum:
    """The recordings' spectrum, each counting by its length and not by its level."""
    spectra = [power_spectrum(x, size).sum(0) for x in references]
    power = sum(x.shape[1] * one / (one.sum() or 1) for x, one in zip(references, spectra, strict=True))
    return lambda hz: np.interp(hz, np.fft.rfftfreq(size, 1 / sample_rate), power + 1e-12)


def _frames(
    fitter: FrameFitter,
    references: list[Array],
    unexplained: Sequence[Array | None],
    length: int,
    weight: Spectrum,
) -> tuple[Spectra, list[Array]]:
    """The stacked spectra of every frame that is not a pause, and each one's samples with their past."""
    microphones, channels, _ = fitter.primary.shape
    most = min(_MOST_FRAMES, _MOST_STORED // (fitter.size // 2 * channels * (channels + microphones)) + 1)
    length = max(length, sum(x.shape[1] for x in references) // most)
    frames, sounds = [], []
    for x, residual in zip(references, unexplained, strict=True):
        count = max(1, x.shape[1] // length)
        found, step = list(fitter.frames(x, residual, count, weight)), x.shape[1] // count
        quiet = max(float(frame.energy) for frame in found) * 10 ** (-_QUIET_DB / 10)
        for index, frame in enumerate(found):
            if frame.energy > quiet:
                frames.append(frame)
                sounds.append(x[:, max(0, index * step - fitter.taps) : (index + 1) * step + count])
    if not frames:
        raise InputError(UNHEARD)
    return Spectra.stack(frames), sounds
