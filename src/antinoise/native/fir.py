"""FIR filtering for kernels. Coefficients are stored oldest tap first, so filtering is a correlation."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from antinoise.native.compiler import inlined, kernel, subroutine
from antinoise.native.vectors import LANES, add_product, address, load, store, zeros

Pointer = Any


@subroutine
def add_correlation(out: Pointer, outputs: int, coefficients: Pointer, taps: int, samples: Pointer) -> None:
    """``out[t] += sum(coefficients[i] * samples[t + i])`` for t below `outputs`, rounded up to `LANES`."""
    whole = taps - taps % LANES
    for t in range(0, outputs, LANES):
        # Two sums hide the adder's latency. Taps 8 apart read the same registers of samples.
        even, odd = load(out, t), zeros()
        for start in range(0, whole, LANES):
            for i in range(start, start + 8):
                even = add_product(even, coefficients[i], load(samples, t + i))
                odd = add_product(odd, coefficients[i + 8], load(samples, t + i + 8))
                even = add_product(even, coefficients[i + 16], load(samples, t + i + 16))
                odd = add_product(odd, coefficients[i + 24], load(samples, t + i + 24))
        for i in range(whole, taps):
            even = add_product(even, coefficients[i], load(samples, t + i))
        store(out, t, add_product(even, 1.0, odd))


@subroutine
def add_filtered(out: Pointer, count: int, coefficients: Pointer, taps: int, samples: Pointer) -> None:
    """`add_correlation` for a block of at most `LANES` outputs. A lone output needs only a dot product."""
    if count > 1:
        add_correlation(out, count, coefficients, taps, samples)
    else:
        total = np.float32(0)
        for i in range(taps):
            total += coefficients[i] * samples[i]
        out[0] += total


@kernel
def add_convolution(out: NDArray[Any], count: int, paths: NDArray[Any], samples: NDArray[Any]) -> None:
    """`add_correlation` for all `paths`, (outputs, inputs, taps). Rows need room for whole blocks."""
    outputs, inputs, taps = paths.shape
    for o in range(outputs):
        for i in range(inputs):
            add_correlation(
                address(out, (o, 0)), count, address(paths, (o, i, 0)), taps, address(samples, (i, 0))
            )


@inlined
def clear(out: Pointer) -> None:
    """Zero a block of `LANES` values."""
    store(out, 0, zeros())


@subroutine
def rewind(lines: Pointer, size: int, capacity: int, cursor: int, history: int) -> None:
    """In each delay line of `capacity` samples, move the `history` samples before `cursor` to the front."""
    for line in range(0, size, capacity):
        for i in range(line, line + history):
            lines[i] = lines[i + cursor - history]
