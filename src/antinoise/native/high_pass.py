"""A first-order high-pass filter for blocks of samples."""

from typing import Any

from numpy.typing import NDArray

from antinoise.native.compiler import kernel


@kernel
def high_pass(rows: NDArray[Any], means: NDArray[Any], rate: float) -> None:
    """From each row, in place, take its running mean, which follows it at `rate` a sample."""
    for row in range(rows.shape[0]):
        mean = means[row]
        for n in range(rows.shape[1]):
            rows[row, n] -= mean
            mean += rate * rows[row, n]
        means[row] = mean
