"""Signals through impulse responses, by a fast FIR algorithm. Unlike an FFT, it is causal in its rounding.

With the samples and the taps split into even and odd ones, a correlation is four of half the size:

    y0 = (c0 + c1) * x1 + c0 * (x0 - x1)
    y1 = (c0 + c1) * x1 + c1 * (next x0 - x1)

Two are the same, so each such split saves a quarter of the multiplications.
"""

import numpy as np

from antinoise.acoustics import spool
from antinoise.acoustics.arrays import Array
from antinoise.dsp.arithmetic import fill
from antinoise.dsp.fir import add_correlation
from antinoise.native.compiler import compiled, entry
from antinoise.native.parts import Rows, RowsStruct, aligned, zeros
from antinoise.native.vectors import BLOCK

_MOST_AT_ONCE = 32_768
_LEAST_TAPS = 64  # a split of fewer than twice these costs more than it saves
_MOST_SPLITS = 6  # each takes half as much memory again, and adds rounding error


@compiled
def _split(thirds: Rows, signals: Rows) -> None:
    for row in range(len(signals)):
        x, shared = signals[row], thirds[row]
        even, odd = thirds[len(signals) + row], thirds[2 * len(signals) + row]
        for k in range((signals.shape[1] - 1) // 2):
            shared[k] = x[2 * k + 1]
            even[k] = x[2 * k] - x[2 * k + 1]
            odd[k] = x[2 * k + 2] - x[2 * k + 1]


@compiled
def _join(results: Rows, thirds: Rows) -> None:
    for row in range(len(results)):
        y, shared = results[row], thirds[row]
        even, odd = thirds[len(results) + row], thirds[2 * len(results) + row]
        for k in range(thirds.shape[1]):
            y[2 * k] = shared[k] + even[k]
            y[2 * k + 1] = shared[k] + odd[k]


@compiled
def _correlate(results: Rows, coefficients: Rows, signals: Rows, inputs: int, outputs: int) -> None:
    for row in range(len(results)):
        fill(results[row], 0.0, results.shape[1])
        for j in range(inputs):
            taps, x = coefficients[row * inputs + j], signals[row // outputs * inputs + j]
            add_correlation(results[row], results.shape[1], taps, coefficients.shape[1], x)


def convolve_into(out: Array, paths: Array, signal: Array, start: int, stop: int, before: Array) -> None:
    """Set ``out[:, start:stop]`` to `signal`, (inputs, time), through `paths`, (outputs, inputs, taps).

    `before` is the end of the signal that came earlier, and may be empty.
    """
    outputs, inputs, taps = paths.shape
    splits = min(max(taps // _LEAST_TAPS, 1).bit_length() - 1, _MOST_SPLITS)
    taps += -taps % 2**splits
    c: Array = np.zeros((1, outputs, inputs, taps))
    c[..., -paths.shape[2] :] = paths[..., ::-1]
    for _ in range(splits):
        c = np.concatenate([c[..., ::2] + c[..., 1::2], c[..., ::2], c[..., 1::2]])
    c, chunk = aligned(c), min(_MOST_AT_ONCE, max(stop - start, 1))
    chunk += -chunk % (BLOCK << splits)
    windows = [zeros(3**n, inputs, (taps + chunk + (BLOCK << splits)) >> n) for n in range(splits + 1)]
    results = [zeros(3**n, outputs, chunk >> n) for n in range(splits + 1)]
    window = windows[0][0]
    x, y = ([RowsStruct.of(rows) for rows in each] for each in (windows, results))  # once, as this is slow
    coefficients = RowsStruct.of(c)
    past = np.hstack([before, signal[:, max(0, start - taps) : start]])[:, ::-1][:, : taps - 1][:, ::-1]
    window[:, taps - 1 - past.shape[1] : taps - 1] = past
    for part in spool.chunks(stop, chunk, start=start):
        count = part.stop - part.start
        window[:, taps - 1 : taps - 1 + count] = signal[:, part]
        for n in range(splits):
            entry(_split)(x[n + 1], x[n])
        entry(_correlate)(y[-1], coefficients, x[-1], inputs, outputs)
        for n in reversed(range(splits)):
            entry(_join)(y[n], y[n + 1])
        out[:, part] = results[0][0, :, :count]
        window[:, : taps - 1] = window[:, chunk : chunk + taps - 1]
