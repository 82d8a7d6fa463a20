"""A signal through biquads, in a format's own arithmetic."""

import numpy as np

from antinoise.acoustics.arrays import Array
from antinoise.design.tuning.chip.formats import Format
from antinoise.dsp.biquads import WORD_SCALE, Biquads, filter_signal


def biquads_at_rest(sos: Array, numbers: Format) -> Biquads:
    rows = numbers.integers(sos) if numbers.fraction_bits else np.delete(sos, 3, 1).astype(numbers.dtype)
    return Biquads(rows, numbers.fraction_bits, wraps=numbers.cmsis)


def run_biquads(sos: Array, samples: Array, numbers: Format) -> Array:
    """From rest. Full scale is 1 on both sides, and an integer format clips its input there."""
    signal = np.array(samples, float)
    if numbers.fraction_bits:
        signal = np.clip(np.round(signal * WORD_SCALE), -WORD_SCALE, WORD_SCALE - 1)
    filter_signal(biquads_at_rest(sos, numbers), signal, len(signal))
    return signal / WORD_SCALE if numbers.fraction_bits else signal
