"""One sample through a cascade of integer biquads, in direct form I, exactly as a chip computes it."""

from numba import njit

from antinoise.acoustics.arrays import Array


@njit
def integer_biquads(x: int, coefficients: Array, state: Array, sections: int, shift: int, cmsis: int) -> int:
    """Samples are 32-bit, and products 64-bit.

    Args:
        coefficients: int32. For each section b0, b1, b2, a1 and a2, times 2 to the `shift`.
        state: int32. For each section its last two inputs, then its last two outputs.
        cmsis: 0 rounds each sum to the nearest and saturates it. 1 truncates and wraps it.
    """
    fraction = (1 << shift) - 1
    half = 0 if cmsis else 1 << (shift - 1)
    for section in range(sections):
        c, s = 5 * section, 4 * section
        forward = coefficients[c] * x + coefficients[c + 1] * state[s] + coefficients[c + 2] * state[s + 1]
        back = coefficients[c + 3] * state[s + 2] + coefficients[c + 4] * state[s + 3]
        # Whole parts and fractions apart, since forward - back could need 65 bits.
        y = (
            (forward >> shift)
            - (back >> shift)
            + (((forward & fraction) - (back & fraction) + half) >> shift)
        )
        if cmsis:
            y = ((y + 0x80000000) & 0xFFFFFFFF) - 0x80000000
        y = min(max(y, -0x80000000), 0x7FFFFFFF)
        state[s + 1] = state[s]
        state[s] = x
        state[s + 3] = state[s + 2]
        state[s + 2] = y
        x = y
    return x
