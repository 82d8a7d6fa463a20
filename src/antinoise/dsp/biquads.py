"""Cascades of biquads in direct form I, exactly as a chip computes them."""

from typing import Any, Final

import numpy as np
from numpy.typing import NDArray

from antinoise.native.compiler import compiled, exact, inlined
from antinoise.native.numbers import clip_wide, count_up, wide
from antinoise.native.parts import Double, Doubles, Floats, Part, Wide, Words

WORD_SCALE: Final = 2**31  # full scale, for a 32-bit sample


class Biquads(Part):
    """A section has b0, b1, b2, a1 and a2, and remembers its last two inputs, then its last two outputs."""

    sections: Final[int]  # with none, the filter is off
    shift: Final[int]  # integer coefficients are times 2 to this; 0 for floating point
    wraps: Final[bool]  # whether integer sums are truncated and wrap, or are rounded and saturate
    single: Final[bool]  # whether floating point is in single precision
    integers: Final[Words]
    integer_state: Words
    singles: Final[Floats]
    single_state: Floats
    doubles: Final[Doubles]
    double_state: Doubles
    overflows: int  # integer sums that did not fit in a sample

    def __init__(self, coefficients: NDArray[Any], shift: int, *, wraps: bool) -> None:
        """`coefficients` is (sections, 5), and its type is that of the arithmetic."""
        self.sections, self.shift, self.wraps = len(coefficients), shift, wraps
        self.single = coefficients.dtype == np.float32
        flat, state = coefficients.flatten(), np.zeros(4 * self.sections, coefficients.dtype)
        if shift:
            self.integers, self.integer_state = flat, state
        if not shift and self.single:
            self.singles, self.single_state = flat, state
        if not shift and not self.single:
            self.doubles, self.double_state = flat, state


@inlined
def filter_word(biquads: Biquads, x: Wide) -> Wide:
    """One 32-bit sample through integer biquads. Products have 64 bits, and each sum is exact."""
    if biquads.sections == 0:
        return 0
    shift = biquads.shift
    fraction = (1 << shift) - 1
    half = 0 if biquads.wraps else 1 << (shift - 1)
    for section in range(biquads.sections):
        c, s = biquads.integers[5 * section :], biquads.integer_state[4 * section :]
        forward = c[0] * x + c[1] * wide(s[0]) + c[2] * wide(s[1])
        back = c[3] * wide(s[2]) + c[4] * wide(s[3])
        # Whole parts and fractions apart, since forward - back could need 65 bits.
        y = (forward >> shift) - (back >> shift)
        y += ((forward & fraction) - (back & fraction) + half) >> shift
        if not -WORD_SCALE <= y < WORD_SCALE:
            biquads.overflows = count_up(biquads.overflows)
            if biquads.wraps:
                y = ((y + WORD_SCALE) & (2 * WORD_SCALE - 1)) - WORD_SCALE
            y = clip_wide(y, -WORD_SCALE, WORD_SCALE - 1)
        s[1], s[3] = s[0], s[2]
        s[0], s[2] = int(x), int(y)
        x = y
    return x


def _filter_real(x: float, coefficients: Floats | Doubles, state: Floats | Doubles, sections: int) -> float:
    """One sample through floating-point biquads, summed in CMSIS-DSP's order."""
    if sections == 0:
        return 0
    for section in range(sections):
        c, s = coefficients[5 * section :], state[4 * section :]
        y = c[0] * x + c[1] * s[0] + c[2] * s[1] - c[3] * s[2] - c[4] * s[3]
        s[1], s[3] = s[0], s[2]
        s[0], s[2] = x, y
        x = y
    return x


_in_single = exact(_filter_real, coefficients=Floats, state=Floats)
_in_double = exact(_filter_real, x=Double, coefficients=Doubles, state=Doubles, result=Double)


@inlined
def filter_single(biquads: Biquads, x: float) -> float:
    return _in_single(x, biquads.singles, biquads.single_state, biquads.sections)


@inlined
def filter_double(biquads: Biquads, x: Double) -> Double:
    return _in_double(x, biquads.doubles, biquads.double_state, biquads.sections)


@compiled
def filter_signal(biquads: Biquads, signal: Doubles, length: int) -> None:
    """In place. For integer biquads, the values are 32-bit integers."""
    for n in range(length):
        if biquads.shift > 0:
            signal[n] = filter_word(biquads, int(signal[n]))
        elif biquads.single:
            signal[n] = filter_single(biquads, float(signal[n]))
        else:
            signal[n] = filter_double(biquads, signal[n])
