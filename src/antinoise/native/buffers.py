"""Arrays laid out as kernels need them."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

_CACHE_LINE = 16  # floats


def aligned_zeros(*shape: int) -> NDArray[np.float32]:
    """Zeros that start on a cache line: a vector that straddles two takes twice as long to load."""
    size = math.prod(shape)
    raw = np.zeros(size + _CACHE_LINE, np.float32)
    start = -raw.ctypes.data // raw.itemsize % _CACHE_LINE
    return raw[start : start + size].reshape(shape)


def oldest_first(paths: NDArray[Any]) -> NDArray[np.float32]:
    """Impulse responses reversed in time, as `fir` wants them."""
    reversed_paths = aligned_zeros(*paths.shape)
    reversed_paths[:] = paths[..., ::-1]
    return reversed_paths


def round_up(count: int, multiple: int) -> int:
    return -(-count // multiple) * multiple
