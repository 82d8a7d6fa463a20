"""What the subset needs of numbers."""

from typing import Final

from antinoise.native.compiler import inlined
from antinoise.native.parts import Double, Wide

# Added to a power so that it can be divided by, and so that it never decays into the slow denormals.
TINY: Final = 1e-24
MOST_COUNT: Final = 2**31 - 2


@inlined
def within(value: float, limit: float) -> bool:
    """False for NaN too. The C has a version of its own, which survives -ffast-math."""
    return abs(value) <= limit


@inlined
def clip(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)


@inlined
def ease(share: float) -> float:
    """From 0 to 1, with no corner at either end: a fade that has one splatters bass into the treble."""
    return share * share * (3 - 2 * share)


@inlined
def wide(value: Wide) -> Wide:
    """In C this makes 64 bits of 32, so that a product cannot overflow."""
    return value


@inlined
def double(value: Double) -> Double:
    return value


@inlined
def clip_wide(value: Wide, low: Wide, high: Wide) -> Wide:
    return low if value < low else high if value > high else value


@inlined
def count_up(count: int) -> int:
    """One more, short of overflowing a C int."""
    return min(count + 1, MOST_COUNT)
