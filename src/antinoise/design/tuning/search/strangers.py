"""Room for wearers who were not measured, judged from how much the measured ones differ."""

import numpy as np

from antinoise.acoustics.arrays import Array

BOOST_DEVIATIONS = 2.0  # standard deviations of the wearers' gains, kept between the loudest and the limit
_LEAST_DOUBT, _MOST_DOUBT = 0.1, 0.3
_MOST_ISOLATION_DB = 8.0
_SMOOTHING = 9  # points


def isolation_doubt_db(speaker: Array, noise: Array) -> Array:
    """In each band, how much less noise a stranger may hear than a wearer, next to the speaker's sound.

    Where an ear's primary path has a notch, anti-noise that suits the others is far too loud. The arguments
    are the wearers' powers, (wearers, bands).
    """
    ratios_db = 10 * np.log10((speaker + 1e-300) / noise)
    return np.minimum(BOOST_DEVIATIONS * ratios_db.std(0), _MOST_ISOLATION_DB)


def path_doubt(secondary: Array) -> Array:
    """At each frequency, how far a new wearer's path may be from the nearest known, as a fraction of it.

    That is taken to be as far as the wearers are from their own nearest neighbours.
    """
    if len(secondary) == 1:
        return np.full(secondary.shape[1], _LEAST_DOUBT)
    gaps = [abs(np.delete(secondary, n, axis=0) - path).min(0) for n, path in enumerate(secondary)]
    doubt = np.minimum(gaps / (abs(secondary) + 1e-30), 1).mean(0)
    smooth = np.convolve(np.pad(doubt, _SMOOTHING // 2, "edge"), np.ones(_SMOOTHING) / _SMOOTHING, "valid")
    return np.clip(smooth, _LEAST_DOUBT, _MOST_DOUBT)
