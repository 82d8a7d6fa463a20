"""Checks that every array from a user passes."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from antinoise.acoustics import spool
from antinoise.errors import InputError

Array = NDArray[Any]

# Squares and sums of anything smaller fit in single precision.
LARGEST_VALUE = 1e15


def real_array(values: ArrayLike, what: str, dtype: DTypeLike) -> Array:
    """Return `values` as a contiguous array of finite real numbers, copying only if needed."""
    try:
        array = np.asarray(values)
    except ValueError:
        raise InputError(f"{what} has rows of different lengths; pad them with zeros") from None
    if array.dtype.kind not in "fiu":
        raise InputError(f"{what} must hold real numbers, not {array.dtype}")
    if array.size == 0:
        raise InputError(f"{what} is empty")
    if not spool.peak(np.atleast_1d(array)) <= LARGEST_VALUE:
        first = np.unravel_index(np.argmin(np.abs(array) <= LARGEST_VALUE), array.shape or (1,))
        raise InputError(
            f"{what} holds NaN, infinite or huge values, the first at sample {first[-1]:,}; "
            "replace them or cut them out"
        )
    return np.ascontiguousarray(array, dtype)


def numbers_only(samples: Array) -> Array:
    """With zeros for what a sound card gave that is no number, as the sample loop takes it."""
    return np.where(np.abs(samples) <= LARGEST_VALUE, samples, 0)


def frozen(array: Array) -> Array:
    """A read-only copy, so that a later change to the caller's array cannot reach it."""
    copy = array.copy()
    copy.flags.writeable = False
    return copy


def fit_length(array: Array, length: int) -> Array:
    """Cut the last axis to `length`, or pad its end with zeros."""
    fitted = np.zeros((*array.shape[:-1], length), array.dtype)
    fitted[..., : array.shape[-1]] = array[..., :length]
    return fitted


def taper(length: int, rise: float, fall: float) -> Array:
    """Ones, with ends that rise from and fall to zero as a raised cosine, over so many samples."""
    window, head, tail = np.ones(length), math.ceil(rise), math.ceil(fall)
    window[:head] *= np.sin(np.pi / 2 * np.minimum(np.arange(head) + 0.5, rise) / (rise or 1)) ** 2
    fallen = np.maximum(np.arange(tail) + 0.5 - (tail - fall), 0)
    window[length - tail :] *= np.cos(np.pi / 2 * fallen / (fall or 1)) ** 2
    return window


def power_of_two(at_least: float) -> int:
    return 1 << max(0, int(np.ceil(at_least)) - 1).bit_length()
