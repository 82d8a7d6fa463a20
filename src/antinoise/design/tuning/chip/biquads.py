"""Biquads in SciPy's layout: a row is ``b0, b1, b2, 1, a1, a2``. A filter with no rows is off."""

import numpy as np

from antinoise.acoustics.arrays import Array

OFF = np.zeros((0, 6))


def sos_response(sos: Array, hz: Array, sample_rate: int) -> Array:
    if not len(sos):
        return np.zeros(len(hz), complex)
    zeros, poles = np.split(polynomial_responses(np.vstack(np.hsplit(sos, 2)), hz, sample_rate), 2)
    return zeros.prod(0) / poles.prod(0)


def polynomial_responses(rows: Array, hz: Array, sample_rate: int) -> Array:
    """``c0 + c1 / z + c2 / z^2`` for each row, (rows, frequencies)."""
    delay = np.exp(-2j * np.pi * hz / sample_rate)
    return rows @ np.array([np.ones(len(hz)), delay, delay**2])


def largest_pole(sos: Array) -> float:
    """Under 1 if the filter is stable."""
    return max((float(abs(np.roots(row[3:])).max()) for row in sos), default=0.0)


def padded(sos: Array, sections: int) -> Array:
    """The same filter from more sections. The new ones pass their input on, or nothing if it was off."""
    return np.vstack([sos, np.tile([float(len(sos) > 0), 0, 0, 1, 0, 0], (sections - len(sos), 1))])


def audio_to_nyquist(sample_rate: int) -> Array:
    """Frequencies close enough to find the peak of any resonance that the search allows."""
    return np.append(0, np.geomspace(0.5, sample_rate / 2, 600))
