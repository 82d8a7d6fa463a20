"""The symmetric block-Toeplitz systems that least-squares filters come from."""

import numpy as np
from scipy.linalg import solve_toeplitz

from antinoise.acoustics.arrays import Array


def solve_block_toeplitz(correlation: Array, right: Array) -> Array:
    """Solve ``sum_b correlation[a - b] @ w[b] = right[a]``, where ``correlation[-k] = correlation[k].T``.

    Args:
        correlation: (taps, channels, channels), positive definite as a whole.
        right: (taps, channels, columns).

    Returns:
        w, shaped like `right`. Levinson's recursion takes taps squared, where a dense solver takes cubed.
    """
    taps, size, columns = right.shape
    if size == 1:
        return solve_toeplitz(correlation[:, 0, 0], right[:, 0]).reshape(right.shape)
    # One row of the matrix, left of its diagonal: [R(taps-1) ... R(1)].
    row = np.ascontiguousarray(correlation[:0:-1].transpose(1, 0, 2)).reshape(size, -1)
    # The forward predictor grows downward and the backward one upward, so neither is ever shifted.
    forward, backward = np.zeros((2, taps * size, size))
    forward[:size] = backward[-size:] = np.eye(size)
    forward_error = backward_error = correlation[0]
    solution = np.zeros((taps * size, columns))
    solution[:size] = np.linalg.solve(correlation[0], right[0])
    for order in range(1, taps):
        known = order * size
        ahead, behind = forward[: known + size], backward[-known - size :]
        mismatch = row[:, -known:] @ forward[:known]
        forward_gain = np.linalg.solve(backward_error, mismatch)
        backward_gain = np.linalg.solve(forward_error, mismatch.T)
        change = behind @ forward_gain
        behind -= ahead @ backward_gain
        ahead -= change
        forward_error = forward_error - mismatch.T @ forward_gain
        backward_error = backward_error - mismatch @ backward_gain
        missing = right[order] - row[:, -known:] @ solution[:known]
        solution[: known + size] += behind @ np.linalg.solve(backward_error, missing)
    return solution.reshape(right.shape)
