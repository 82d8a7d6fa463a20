"""Pole-zero models."""

import numpy as np

from antinoise import limits
from antinoise.acoustics.arrays import Array
from antinoise.errors import InputError

_TAIL = 1e-10  # the share of the response's energy that may be cut off
_MOST_ORDER = 1024


def impulse_response(numerator: Array, denominator: Array) -> Array:
    """The response of ``numerator / denominator``, as MATLAB's `filter` takes them, until it dies away."""
    from scipy.signal import lfilter

    if any(part.size != max(part.shape) or part.dtype.kind == "c" for part in (numerator, denominator)):
        raise InputError("a numerator and a denominator must each be one real row or column")
    b, a = numerator.ravel().astype(float), np.trim_zeros(denominator.ravel().astype(float), "b")
    limits.at_most(max(len(a), len(b)) - 1, _MOST_ORDER, "the order of the pole-zero model")
    if not len(a) or a[0] == 0:
        raise InputError("the denominator must not start with zero; give NUMERATOR/DENOMINATOR in that order")
    length = 4 * _MOST_ORDER
    while length <= limits.MOST_PATH_TAPS:
        with np.errstate(all="ignore"):
            response = lfilter(b, a, np.eye(1, length)[0])
            remaining = np.cumsum(response[::-1] ** 2)[::-1]
        if not np.isfinite(remaining[0]):
            break
        if remaining[length // 2] <= _TAIL * remaining[0]:
            return response[: max(1, np.count_nonzero(remaining > _TAIL * remaining[0]))]
        length *= 4
    raise InputError("the pole-zero model is unstable; give NUMERATOR/DENOMINATOR coefficients in that order")
