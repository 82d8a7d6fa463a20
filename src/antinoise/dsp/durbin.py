"""Durbin's recursion in double precision, some ten times as fast as SciPy's general Toeplitz solver."""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from antinoise.native.compiler import cached_code


def first_column(correlation: NDArray[Any]) -> NDArray[Any]:
    """The first column of the inverse of the symmetric Toeplitz matrix whose first row is `correlation`."""
    forward, backward = np.zeros((2, len(correlation)))
    error = _code()(np.ascontiguousarray(correlation, float), forward, backward)
    return forward / error


@cache
def _code() -> Any:
    return cached_code(_durbin, "f8(f8[::1], f8[::1], f8[::1])")


def _durbin(lags: NDArray[Any], ahead: NDArray[Any], backward: NDArray[Any]) -> float:
    """Fill in the prediction-error filter, and its mirror image so that no loop runs backward."""
    taps, error = len(lags), lags[0]
    ahead[0] = backward[taps - 1] = 1
    for order in range(1, taps):
        behind = backward[taps - 1 - order :]
        mismatch = 0.0
        for i in range(order + 1):
            mismatch += behind[i] * lags[i]
        reflection = mismatch / error
        for i in range(order + 1):
            ahead[i], behind[i] = ahead[i] - reflection * behind[i], behind[i] - reflection * ahead[i]
        error -= reflection * mismatch
    return error
