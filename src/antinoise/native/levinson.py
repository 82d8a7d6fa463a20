"""Durbin's recursion, some ten times as fast as SciPy's general Toeplitz solver."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from antinoise.native.compiler import kernel
from antinoise.native.vectors import address


def first_column(correlation: NDArray[Any]) -> NDArray[Any]:
    """The first column of the inverse of the symmetric Toeplitz matrix whose first row is `correlation`."""
    forward, backward = np.zeros((2, len(correlation)))
    error = _durbin(np.ascontiguousarray(correlation, float), forward, backward)
    return forward / error


@kernel
def _durbin(correlation: NDArray[Any], forward: NDArray[Any], backward: NDArray[Any]) -> float:
    """Fill in the prediction-error filter, and its mirror image so that no loop runs backward."""
    taps, error = len(correlation), correlation[0]
    forward[0] = backward[taps - 1] = 1
    ahead, lags = address(forward, (0,)), address(correlation, (0,))
    for order in range(1, taps):
        behind = address(backward, (taps - 1 - order,))
        mismatch = 0.0
        for i in range(order + 1):
            mismatch += behind[i] * lags[i]
        reflection = mismatch / error
        for i in range(order + 1):
            ahead[i], behind[i] = ahead[i] - reflection * behind[i], behind[i] - reflection * ahead[i]
        error -= reflection * mismatch
    return error
