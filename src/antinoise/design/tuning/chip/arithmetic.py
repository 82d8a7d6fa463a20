"""What a format's arithmetic does to a filter: its noise floor, its headroom and its limit cycles."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from antinoise.acoustics.arrays import Array
from antinoise.acoustics.spectra import a_weighting_db, periodograms
from antinoise.design.tuning.chip.biquads import audio_to_nyquist, largest_pole, sos_response
from antinoise.design.tuning.chip.formats import Format, named_format

_WINDOW_S = 0.17  # over which noise is measured
_BELOW_OVERLOAD_DB = 20.0
_TIME_CONSTANTS = 16  # of silence, by when the true output is 139 dB down
_MOST_SILENCE = 2**22  # samples
_FLOOR = 1e-15


class Arithmetic(NamedTuple):
    """In dB, where full scale is 1. Levels are at the filter's output."""

    noise_dbfs: float  # A-weighted: what rounding adds while pink noise plays, 20 dB under overload
    limit_cycle_dbfs: float  # A-weighted: what goes on once the input is silent
    offset_dbfs: float  # the peak at which the output then sticks, or the error's mean before, if more
    overload_dbfs: float  # the peak of the faintest input tone that takes some section to full scale
    headroom_db: float  # between the sections, when a tone takes the input or the output to full scale


def examine(sos: Array, sample_rate: int, numbers: Format) -> Arithmetic:
    """Play a burst and then silence, and compare the output with that of double precision."""
    from antinoise.design.tuning.chip.running import run_biquads  # numba is slow to load

    hz = audio_to_nyquist(sample_rate)
    peaks = abs(np.cumprod([sos_response(row[None], hz, sample_rate) for row in sos], axis=0)).max(1)
    overload, ends = 1 / max(1.0, float(peaks.max())), max(1.0, float(peaks[-1]))
    burst = _pink_noise(sample_rate) * overload * 10 ** (-_BELOW_OVERLOAD_DB / 20)
    window = len(burst) // 2
    silence = int(min(_TIME_CONSTANTS / (1 - largest_pole(sos)), _MOST_SILENCE)) + window
    output = run_biquads(sos, np.append(burst, np.zeros(silence)), numbers)
    error, tail = output[: len(burst)] - run_biquads(sos, burst, named_format("float")), output[-window:]
    return Arithmetic(
        _db(_weighted_rms(error[-window:], sample_rate)),
        _db(_weighted_rms(tail, sample_rate)),
        _db(float(max(abs(tail).max(), abs(error[-window:].mean())))),
        _db(overload),
        _db(ends / peaks[:-1].max(initial=1e-3) if len(sos) > 1 and peaks[0] else 1),
    )


@lru_cache(1)
def _pink_noise(sample_rate: int) -> Array:
    """Two windows long, with an RMS of 1, from 20 Hz to 20 kHz."""
    length = 2 * len(_weights(sample_rate)[0])
    hz = np.fft.rfftfreq(length, 1 / sample_rate)
    phases = np.exp(2j * np.pi * np.random.default_rng(0).random(len(hz)))
    noise = np.fft.irfft(phases * ((hz >= 20) & (hz <= 20_000)) / np.sqrt(hz + 1))
    return noise / noise.std()


@lru_cache(1)
def _weights(sample_rate: int) -> tuple[Array, Array]:
    """A window, and the A-weighting of each bin of its spectrum."""
    window = np.hanning(2 ** max(10, round(np.log2(_WINDOW_S * sample_rate))))
    return window, 10 ** (a_weighting_db(np.fft.rfftfreq(len(window), 1 / sample_rate)) / 10)


def _weighted_rms(samples: Array, sample_rate: int) -> float:
    window, weights = _weights(sample_rate)
    (power,) = next(periodograms((samples - samples.mean())[None], window, np.zeros(1, int)))
    return float(np.sqrt(power @ weights))


def _db(amplitude: float) -> float:
    return 20 * float(np.log10(max(amplitude, _FLOOR)))
