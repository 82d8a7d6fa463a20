"""The symmetric block-Toeplitz systems that least-squares filters come from.

The system is ``sum_b correlation[a - b] @ w[b] = right[a]``, where ``correlation[-k] = correlation[k].T``.
`correlation` is (taps, channels, channels), positive definite as a whole; `right` and w are
(taps, channels, columns).
"""

import numpy as np
from scipy import fft
from scipy.linalg import solve_toeplitz
from scipy.linalg.blas import dgemm
from scipy.linalg.lapack import dposv

from antinoise import limits
from antinoise.acoustics.arrays import Array

_SHORT = 4000  # taps; past this, the compiled recursion repays the time that it takes to load
MOST_WORK = 2**41  # taps^2 x channels^3: a few minutes


class ToeplitzInverse:
    """Solves the system by FFT, from its `predictors` (the Gohberg-Semencul formula).

    Predictors shorter than `taps` stand for a correlation that is continued by linear prediction.
    """

    def __init__(self, forward: Array, backward: Array, taps: int) -> None:
        # The second term is all zeros but for its last corner, which is as large as the predictors.
        self._corner = len(backward)
        self._first = _Gram(forward, taps)
        self._second = _Gram(np.concatenate([0 * backward[:1], backward[:-1]]), self._corner)

    def __call__(self, right: Array) -> Array:
        solution = self._first(right)
        solution[-self._corner :] -= self._second(right[-self._corner :])
        return solution


class _Gram:
    """Multiplies by L L^T, where L is the lower block-Toeplitz matrix whose first block column is given."""

    def __init__(self, column: Array, taps: int) -> None:
        self._taps, self._size = taps, fft.next_fast_len(taps + len(column), real=True)
        self._spectrum = fft.rfft(column, self._size, axis=0)

    def __call__(self, values: Array) -> Array:
        # One channel is far quicker without the matrix product.
        times = np.multiply if values.shape[1] == 1 else np.matmul
        back = times(self._spectrum.mT, self._transform(values).conj()).conj()
        return self._taps_of(times(self._spectrum, self._transform(self._taps_of(back))))

    def _transform(self, values: Array) -> Array:
        return fft.rfft(values, self._size, axis=0)

    def _taps_of(self, spectrum: Array) -> Array:
        return fft.irfft(spectrum, self._size, axis=0)[: self._taps]


def most_taps(channels: int) -> int:
    return int((MOST_WORK / channels**3) ** 0.5)


def check_size(taps: int, channels: int) -> None:
    """Refuse a system that would take too long to solve."""
    limits.at_most(taps, most_taps(channels), f"taps in each of {channels} filters that are fitted together")


def _first_column(correlation: Array) -> Array:
    if len(correlation) <= _SHORT:
        return solve_toeplitz(correlation, np.eye(1, len(correlation))[0])
    from antinoise.dsp.durbin import first_column

    return first_column(correlation)


def predictors(correlation: Array) -> tuple[Array, Array]:
    """The forward and backward prediction-error filters, scaled to leave errors of unit power.

    Levinson's recursion takes taps squared, where a dense solver takes cubed.
    """
    taps, size, _ = correlation.shape
    if size == 1:
        first = _first_column(correlation[:, 0, 0]).reshape(taps, 1, 1)
        return first / np.sqrt(first[0]), first[::-1] / np.sqrt(first[0])
    # One row of the matrix, left of its diagonal: [R(taps-1) ... R(1)].
    row = np.ascontiguousarray(correlation[:0:-1].transpose(1, 0, 2)).reshape(size, -1)
    # The forward predictor grows downward and the backward one upward, so neither is ever shifted.
    forward, backward = np.zeros((2, taps * size, size))
    forward[:size] = backward[-size:] = np.eye(size)
    forward_error = backward_error = correlation[0]
    for known in range(size, taps * size, size):
        # BLAS updates these in place, since their transposes are in Fortran's order.
        ahead, behind = forward[: known + size].T, backward[-known - size :].T
        mismatch, earlier = row[:, -known:] @ forward[:known], behind.copy("F")
        # Only one triangle of each error is ever read, or the recursion would amplify their asymmetry.
        forward_gain = dposv(backward_error, mismatch, lower=True)[1]
        backward_gain = dposv(forward_error, mismatch.T, lower=True)[1]
        dgemm(-1, backward_gain, ahead, 1, behind, trans_a=True, overwrite_c=True)
        dgemm(-1, forward_gain, earlier, 1, ahead, trans_a=True, overwrite_c=True)
        forward_error = dgemm(-1, mismatch, forward_gain, 1, forward_error, trans_a=True)
        backward_error = dgemm(-1, mismatch, backward_gain, 1, backward_error)
    forward = forward @ np.linalg.inv(np.linalg.cholesky(forward_error)).T
    backward = backward @ np.linalg.inv(np.linalg.cholesky(backward_error)).T
    return forward.reshape(correlation.shape), backward.reshape(correlation.shape)
