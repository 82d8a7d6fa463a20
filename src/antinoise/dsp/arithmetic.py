"""Arithmetic on runs of floats, of any length."""

from antinoise.native.compiler import compiled, inlined, per_sample
from antinoise.native.parts import Floats, Rows
from antinoise.native.vectors import (
    BLOCK,
    LANES,
    load_block,
    load_some,
    repeat_block,
    store,
    store_some,
    total,
)


@per_sample
def dot(a: Floats, b: Floats, count: int) -> float:
    whole = max(count - count % (2 * BLOCK), 0)
    even, odd = repeat_block(0.0), repeat_block(0.0)  # two sums hide the adder's latency
    for i in range(0, whole, 2 * BLOCK):
        even += load_block(a, i) * load_block(b, i)
        odd += load_block(a, i + BLOCK) * load_block(b, i + BLOCK)
    for i in range(whole, count, BLOCK):
        even += load_some(a[i:], count - i) * load_some(b[i:], count - i)
    return total(even + odd)


@per_sample
def add_scaled(out: Floats, scale: float, values: Floats, count: int) -> None:
    """``out += scale * values``."""
    whole = max(count - count % BLOCK, 0)
    for i in range(0, whole, BLOCK):
        store(out, i, load_block(out, i) + scale * load_block(values, i))
    rest = count - whole
    if rest < LANES:  # a masked store is slow, and so is the next load of what it wrote
        for i in range(whole, count):
            out[i] += scale * values[i]
    else:
        store_some(out[whole:], rest, load_some(out[whole:], rest) + scale * load_some(values[whole:], rest))


@per_sample
def set_scaled(out: Floats, scale: float, values: Floats, count: int) -> None:
    """``out = scale * values``. `out` may be `values`, or lie before it."""
    whole = max(count - count % BLOCK, 0)
    for i in range(0, whole, BLOCK):
        store(out, i, scale * load_block(values, i))
    rest = count - whole
    if rest < LANES:
        for i in range(whole, count):
            out[i] = scale * values[i]
    else:
        store_some(out[whole:], rest, scale * load_some(values[whole:], rest))


@inlined
def fill(out: Floats, value: float, count: int) -> None:
    for i in range(count):
        out[i] = value


@compiled
def mix(out: Rows, keep: float, scale: float, values: Rows) -> None:
    """``out = keep * out + scale * values``, in as many rows as `values` has."""
    count = len(values) * values.shape[1]
    if keep == 0:
        set_scaled(out[0], scale, values[0], count)
        return
    if keep != 1:
        set_scaled(out[0], keep, out[0], count)
    add_scaled(out[0], scale, values[0], count)


@compiled
def shift_in(signals: Rows, newest: Rows) -> None:
    """Append to each row, and drop as many values from its start."""
    old, count = signals.shape[1] - newest.shape[1], newest.shape[1]
    for row in range(len(signals)):
        set_scaled(signals[row], 1.0, signals[row][count:], old)
        set_scaled(signals[row][old:], 1.0, newest[row], count)


@compiled
def erase(rows: Rows) -> None:
    fill(rows[0], 0.0, len(rows) * rows.shape[1])


@compiled
def mean(values: Floats, count: int) -> float:
    result = 0.0
    for i in range(count):
        result += values[i]
    return result / count


@inlined
def energy(rows: Rows) -> float:
    return dot(rows[0], rows[0], len(rows) * rows.shape[1])
