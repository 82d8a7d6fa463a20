"""A signal through biquads, in a format's own arithmetic."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
from numba import njit

from antinoise.acoustics.arrays import Array
from antinoise.design.tuning.chip.formats import WORD_BITS, Format
from antinoise.design.tuning.chip.integer_biquad import integer_biquads

FULL_SCALE = 2 ** (WORD_BITS - 1)


def _compiled(function: Callable[..., Array]) -> Any:
    compiled: Any = njit(function)
    with suppress(RuntimeError):  # no writable cache folder: compile at each start instead
        compiled.enable_caching()
    return compiled


def run_biquads(sos: Array, samples: Array, numbers: Format) -> Array:
    """From rest. Full scale is 1 on both sides, and an integer format clips its input there."""
    if not len(sos):
        return np.zeros(len(samples))
    if not numbers.fraction_bits:
        rows: Array = np.array(sos, numbers.dtype, order="C")
        signal: Array = samples.astype(numbers.dtype)
        return _run_floats(rows, signal, np.zeros((len(sos), 4), numbers.dtype)).astype(float)
    words = np.clip(np.round(samples * FULL_SCALE), -FULL_SCALE, FULL_SCALE - 1).astype(np.int64)
    coefficients, state = numbers.integers(sos).ravel(), np.zeros(4 * len(sos), np.int32)
    return _run_integers(coefficients, words, state, numbers.fraction_bits, int(numbers.cmsis)) / FULL_SCALE


@_compiled
def _run_integers(coefficients: Array, signal: Array, state: Array, shift: int, cmsis: int) -> Array:
    for n in range(len(signal)):
        signal[n] = integer_biquads(signal[n], coefficients, state, len(state) // 4, shift, cmsis)
    return signal


@_compiled
def _run_floats(sos: Array, signal: Array, state: Array) -> Array:
    """Direct form I, summed in CMSIS-DSP's order."""
    for n in range(len(signal)):
        x = signal[n]
        for k in range(len(sos)):
            x1, x2, y1, y2 = state[k, 0], state[k, 1], state[k, 2], state[k, 3]
            y = sos[k, 0] * x + sos[k, 1] * x1 + sos[k, 2] * x2 - sos[k, 4] * y1 - sos[k, 5] * y2
            state[k, 0], state[k, 1], state[k, 2], state[k, 3] = x, x1, y, y1
            x = y
        signal[n] = x
    return signal
