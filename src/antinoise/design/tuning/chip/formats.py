"""The number formats that a chip may hold its coefficients in."""

import re
from typing import NamedTuple

import numpy as np

from antinoise.acoustics.arrays import Array
from antinoise.errors import InputError

WORD_BITS = 32  # of a sample, and of an integer coefficient
FEWEST_BITS, MOST_BITS = 8, 30  # after the point; a1 reaches -2, which Q31 cannot hold
_CMSIS_BITS = 28  # a postShift of 3
_FEWEST_STEPS = 4  # in 1 + a1 + a2, which sets a low pole's frequency


class Format(NamedTuple):
    """Either an integer format, with `fraction_bits`, or a floating one, of `dtype`."""

    name: str
    fraction_bits: int = 0
    dtype: type = np.float64
    cmsis: bool = False  # then a1 and a2 are stored negated, and an integer sum is truncated and wraps

    @property
    def largest(self) -> float:
        """Every coefficient is smaller than this."""
        return 2.0 ** (WORD_BITS - 1 - self.fraction_bits) if self.fraction_bits else 1e30

    def lowest_pole_hz(self, sample_rate: int) -> float:
        """Below this, a pair of poles has too few places to go."""
        step = 2.0**-self.fraction_bits if self.fraction_bits else float(np.finfo(self.dtype).eps)
        return float(np.sqrt(_FEWEST_STEPS * step) * sample_rate / (2 * np.pi))

    def nearest(self, values: Array) -> Array:
        if self.fraction_bits:
            return np.round(values * 2.0**self.fraction_bits) / 2.0**self.fraction_bits + 0.0  # no -0.0
        return values.astype(self.dtype).astype(float)

    def rounded(self, section: Array) -> Array:
        """The middle coefficients take up the others' errors, since low frequencies depend on the sums."""
        wanted = section.reshape(2, 3)
        rows = self.nearest(wanted)
        rows[:, 1] = self.nearest(wanted.sum(1) - rows[:, 0] - rows[:, 2])
        return rows.ravel()

    def holds(self, sos: Array) -> bool:
        fits = (numerator_sizes(sos[:, :3]) < self.largest).all()
        return bool(fits and np.array_equal(self.nearest(sos), sos))

    def integers(self, sos: Array) -> Array:
        """``b0, b1, b2, a1, a2`` of each section, times 2 to the `fraction_bits`."""
        return np.round(np.delete(sos, 3, axis=1) * 2.0**self.fraction_bits).astype(np.int32)


def numerator_sizes(numerators: Array) -> Array:
    """What must be under `Format.largest` for each to fit in a word, and its sum of products in two."""
    return np.maximum(abs(numerators).max(1), abs(numerators).sum(1) / 2)


_NAMED = (
    Format("float"),
    Format("cmsis-f32", dtype=np.float32, cmsis=True),
    Format("cmsis-q31", _CMSIS_BITS, cmsis=True),
)


def named_format(name: str) -> Format:
    name = str(name).strip().lower()
    known = {each.name: each for each in _NAMED}
    if name in known:
        return known[name]
    if (plain := re.fullmatch("q([0-9]{1,2})", name)) and FEWEST_BITS <= int(plain[1]) <= MOST_BITS:
        return Format(name, int(plain[1]))
    raise InputError(
        f"{name!r} is not a format for biquads; choose {', '.join(known)}, or q{FEWEST_BITS} to "
        f"q{MOST_BITS} for 32-bit integers over that power of two"
    )
