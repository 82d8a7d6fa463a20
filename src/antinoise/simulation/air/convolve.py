"""Signals through impulse responses. Direct form, so that not even rounding looks ahead."""

import numpy as np

from antinoise.acoustics.arrays import Array
from antinoise.native.buffers import aligned_zeros, oldest_first
from antinoise.native.compiler import kernel
from antinoise.native.fir import add_correlation
from antinoise.native.vectors import address

_CHUNK = 16_384


def convolve_into(out: Array, paths: Array, signal: Array, start: int, stop: int, before: Array) -> None:
    """Set ``out[:, start:stop]`` to `signal`, (inputs, time), through `paths`, (outputs, inputs, taps).

    `before` is the end of the signal that came earlier, and may be empty.
    """
    taps, reversed_paths = paths.shape[2], oldest_first(paths)
    window = aligned_zeros(len(signal), taps - 1 + _CHUNK)
    past = np.hstack([before, signal[:, max(0, start - taps) : start]])[:, ::-1][:, : taps - 1][:, ::-1]
    window[:, taps - 1 - past.shape[1] : taps - 1] = past
    result = aligned_zeros(len(out), _CHUNK)
    for first in range(start, stop, _CHUNK):
        count = min(_CHUNK, stop - first)
        window[:, taps - 1 : taps - 1 + count] = signal[:, first : first + count]
        result[:] = 0
        _convolve(result, count, reversed_paths, window)
        out[:, first : first + count] = result[:, :count]
        window[:, : taps - 1] = window[:, _CHUNK:]


@kernel
def _convolve(result: Array, count: int, paths: Array, window: Array) -> None:
    outputs, inputs, taps = paths.shape
    for o in range(outputs):
        for i in range(inputs):
            path = address(paths, (o, i, 0))
            add_correlation(address(result, (o, 0)), count, path, taps, address(window, (i, 0)))
