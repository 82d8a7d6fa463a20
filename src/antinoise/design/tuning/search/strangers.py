"""Room for wearers who were not measured, judged from how much the measured ones differ."""

import numpy as np

from antinoise.acoustics.arrays import Array
from antinoise.design.tuning.ears import Paths

BOOST_DEVIATIONS = 3.0  # standard deviations of the wearers' gains, kept between the loudest and the limit
_DOUBT_GAPS, _LEAST_DOUBT, _MOST_DOUBT = 1.25, 0.125, 0.375
_ISOLATION_DEVIATIONS, _MOST_ISOLATION_DB = 2.5, 10.0
_SMOOTHING = 9  # points
_SEALED_HZ = 45.0  # below this, sound leaks past even a good seal
_LEAKS = np.array([[2.5], [6.0]])  # times that corner, for each unit of allowance


def isolation_doubt_db(speaker: Array, noise: Array) -> Array:
    """In each band, how much less noise a stranger may hear than a wearer, next to the speaker's sound.

    Where an ear's primary path has a notch, anti-noise that suits the others is far too loud. The arguments
    are the wearers' powers, (wearers, bands).
    """
    ratios_db = 10 * np.log10((speaker + 1e-300) / noise)
    return np.minimum(_ISOLATION_DEVIATIONS * ratios_db.std(0), _MOST_ISOLATION_DB)


def path_doubt(secondary: Array) -> Array:
    """At each frequency, how far a new wearer's path may be from the nearest known, as a fraction of it.

    That is taken to be a little further than the wearers are from their own nearest neighbours.
    """
    if len(secondary) == 1:
        return np.full(secondary.shape[1], _LEAST_DOUBT)
    gaps = [abs(np.delete(secondary, n, axis=0) - path).min(0) for n, path in enumerate(secondary)]
    doubt = np.minimum(gaps / (abs(secondary) + 1e-30), 1).mean(0)
    smooth = np.convolve(np.pad(doubt, _SMOOTHING // 2, "edge"), np.ones(_SMOOTHING) / _SMOOTHING, "valid")
    return np.clip(_DOUBT_GAPS * smooth, _LEAST_DOUBT, _MOST_DOUBT)


def with_loose_fits(paths: Paths, wearers: int, allowance: float) -> Paths:
    """These plants, then the typical wearer's with seals that leak more.

    A leak takes away bass and adds phase lead, just where the loop's gain first rises through 1. Every
    earbud passes through such fits as it is put in.
    """
    s, typical = 1j * paths.hz / _SEALED_HZ, typical_wearer(paths.pick(slice(wearers)))
    loose = paths.secondary[typical] * (s + 1) / (s + _LEAKS**allowance)
    feedback = paths.feedback[[typical] * len(loose)]
    return Paths(paths.hz, np.vstack([paths.secondary, loose]), np.vstack([paths.feedback, feedback]))


def typical_wearer(wearers: Paths) -> int:
    """The one whose secondary path is nearest to the median level, with each octave counting alike."""
    levels = np.log(abs(wearers.secondary) + 1e-30)
    octaves = np.gradient(np.log(wearers.hz + _SEALED_HZ))
    return int((abs(levels - np.median(levels, axis=0)) @ octaves).argmin())
