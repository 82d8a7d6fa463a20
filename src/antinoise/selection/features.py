"""What a network is shown of a frame. Training and selection share these, so they cannot differ."""

from functools import lru_cache

import numpy as np

from antinoise.acoustics.arrays import Array, power_of_two, taper
from antinoise.acoustics.spectra import short_time_spectra

SPECTRUM_BINS = 512


def waveform(frames: Array) -> Array:
    """Equation 5, on (..., references, time), after taking out any offset. Silence stays zero.

    One divisor serves all references, which keeps their relative levels.
    """
    centred = frames - frames.mean(-1, keepdims=True, dtype=float).astype(frames.dtype)
    span = np.ptp(centred, axis=-1, keepdims=True).max(-2, keepdims=True)
    return (centred / np.where(span > 0, span, np.inf)).astype(np.float32, copy=False)


def spectrum(frames: Array) -> Array:
    """The power in 512 equal bands, in units of 30 dB, from about -2 to 2: (..., references, 512)."""
    length = frames.shape[-1]
    size = power_of_two(max(length, 2 * SPECTRUM_BINS))
    (spectra,) = short_time_spectra(
        waveform(frames).reshape(-1, length), _taper(length), np.zeros(1, int), size
    )
    power = (np.abs(spectra[..., :-1]) ** 2).reshape(*frames.shape[:-1], SPECTRUM_BINS, -1).mean(-1)
    relative = power / (power.mean((-2, -1), keepdims=True) + np.float32(1e-20))
    return np.log10(relative + np.float32(1e-9)) / 3 + 1


FEATURES = {"waveform": waveform, "spectrum": spectrum}


@lru_cache(maxsize=4)
def _taper(length: int) -> Array:
    """Flat but for a tenth at each end, so that nearly all of the frame counts."""
    return taper(length, length / 10, length / 10).astype(np.float32)
