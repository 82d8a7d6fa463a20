"""Predicting the sound at the ears from the microphones that stay: the remote microphone technique."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy import fft

from antinoise.acoustics.arrays import Array, frozen, power_of_two
from antinoise.acoustics.metrics import ratio_db
from antinoise.acoustics.plant import Plant
from antinoise.design.fitting.convolution import convolve
from antinoise.design.fitting.fit import fit_path
from antinoise.errors import InputError

_LONGEST_S = 0.064
_DELAYS_S = (0, 0.0005, 0.001, 0.002, 0.004, 0.008, 0.016)
_MOST_COEFFICIENTS = 8192  # for each ear; they run in the sample loop
_SAMPLES_A_COEFFICIENT = 10  # of a recording, at least
_FEWEST_TAPS = 16
# The filters are fitted as if each microphone had this much noise of its own (-40 dB). That keeps their gain
# low, and with it what they make of an error in the model.
_RIDGE = 1e-4
_NEARLY = 2  # times the least error
_FLAT_BELOW_HZ = 50
_DEEPEST_DIP = 0.01  # of the mean power of the primary path: one that is made up for


class Observation(NamedTuple):
    """`filters`, (ears, monitors, taps), turn the monitors' sound into the ears' of `delay` samples ago."""

    filters: Array
    delay: int


class Prediction(NamedTuple):
    """An observation filter, with the ears' sound that it was tried on and what it missed: (ears, time)."""

    observation: Observation
    sound: Array
    missed: Array

    @property
    def prediction_db(self) -> float:
        """How far the error lies below the sound."""
        return float(np.nan_to_num(ratio_db((self.sound**2).sum(), (self.missed**2).sum())))


def missed_by(observation: Observation, monitors: Array, ears: Array) -> Prediction:
    """Try the filters on sound at the monitors and the ears, from when they have all the past they need."""
    filters, delay = observation
    settled = max(filters.shape[2], delay)
    sound = np.roll(ears, delay, axis=1)[:, settled:].astype(float)
    return Prediction(observation, sound, sound - convolve(filters, monitors)[:, settled:])


@lru_cache(maxsize=4)
def observation_filter(plant: Plant) -> Observation:
    """The shortest filters, and the least delay, that predict the ears nearly as well as any.

    They come from the plant's calibration recording, or else from its primary path.
    """
    filters, delay = predict_ears(plant).observation
    return Observation(frozen(filters), delay)


def predict_ears(
    plant: Plant, monitors: Sequence[int] | None = None, like: Observation | None = None
) -> Prediction:
    """Fit the observation filter from these microphones, by default all that stay, and try it.

    A calibration recording's last quarter is held out, to choose the length and the delay on, unless they
    are to be `like` another's.
    """
    fitted, held_out = _sounds(plant)
    ears, monitors = list(plant.ears), list(monitors or plant.monitors)
    if not (held_out[ears].any() and fitted[ears].any() and fitted[list(plant.monitors)].any()):
        raise InputError(
            "the ears, or the microphones that stay, are silent in the plant's "
            f"{'primary path' if plant.calibration is None else 'calibration recording'}; measure it again"
        )
    most = min(_MOST_COEFFICIENTS, fitted.shape[1] / _SAMPLES_A_COEFFICIENT) / len(monitors)
    longest = max(_FEWEST_TAPS, power_of_two(min(_LONGEST_S * plant.sample_rate, most / 2)))
    lengths = [_FEWEST_TAPS * 2**power for power in range((longest // _FEWEST_TAPS).bit_length())]
    delays = sorted({round(delay_s * plant.sample_rate) for delay_s in _DELAYS_S})
    if like:
        lengths, delays = [like.filters.shape[2]], [like.delay]

    def fit(sound: Array, taps: int, delays: list[int]) -> list[Observation]:
        wanted = np.vstack([np.roll(sound[ears], delay, axis=1) for delay in delays])
        filters = fit_path(sound[monitors], wanted, taps, skip=max(taps, *delays), ridge=_RIDGE)
        return list(map(Observation, np.split(filters, len(delays)), delays, strict=True))

    heard, wanted = held_out[monitors], held_out[ears]

    def cost(found: Observation) -> float:
        missed = missed_by(found, heard, wanted).missed
        return (missed**2).sum(0).mean() + _RIDGE * (heard**2).mean() * (found.filters**2).sum()

    tried = [(cost(found), found) for taps in lengths for found in fit(fitted, taps, delays)]
    enough = _NEARLY * min(cost for cost, _ in tried) + _RIDGE * (wanted**2).sum(0).mean()
    # A tap only costs arithmetic, while delay slows the controller's adaptation.
    best = min((o for cost, o in tried if cost <= enough), key=lambda o: o.filters.shape[2] + 4 * o.delay)
    prediction = missed_by(best, heard, wanted)
    if plant.calibration is not None and not like:
        (best,) = fit(np.hstack([fitted, held_out]), best.filters.shape[2], [best.delay])
    return prediction._replace(observation=best)


def _sounds(plant: Plant) -> list[Array]:
    """Noise at all microphones to fit to, and noise to try the fit on."""
    if not plant.ears:
        raise InputError("this plant names no ears to predict; import it with --ears")
    if plant.calibration is not None:
        sound = plant.calibration - plant.calibration.mean(1, dtype=float, keepdims=True)
        return np.hsplit(sound, [3 * sound.shape[1] // 4])
    if plant.primary is None:
        raise InputError(
            "the ears cannot be predicted, since the plant has no primary path and no calibration; record "
            "the noise at all microphones with control off, and import it with --calibration FILE"
        )
    # A pulse from each reference in turn, heard with equal power in every octave, stands for any noise.
    size = power_of_two(2 * plant.primary.shape[2] + plant.sample_rate / 2)
    paths = fft.rfft(plant.primary, size)
    power = (np.abs(paths) ** 2).sum((0, 1))
    power += _DEEPEST_DIP * power.mean() + 1e-300
    paths /= np.sqrt(power * (fft.rfftfreq(size, 1 / plant.sample_rate) + _FLAT_BELOW_HZ))
    pulses = np.roll(fft.irfft(paths, size), size // 3, axis=2)
    return [pulses.reshape(plant.microphones, -1)] * 2
