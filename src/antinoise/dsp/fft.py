"""The Fourier transform of real signals, at the odd frequencies (k + 1/2) / size.

That grid has no bin at zero or at half the rate, so every bin is like any other, and the transform is
one complex FFT of half the size. Products of spectra are convolutions as usual, but whatever wraps around
the end changes sign. A spectrum is a row of real parts, then imaginary parts. Its first half rises in
frequency, by two steps a bin, and its second half falls through the steps between; see `frequencies`.
"""

import math
from typing import Any, Final

import numpy as np
from numpy.typing import ArrayLike, NDArray

from antinoise.dsp.arithmetic import set_scaled
from antinoise.dsp.spectra import set_product
from antinoise.native.compiler import compiled, inlined
from antinoise.native.parts import Floats, Part, Rows, aligned, zeros
from antinoise.native.vectors import LANES, Vector, load, store, transpose_tile

_LEAST_SIZE = 2 * 16**2  # one tile of the widest registers, so that results are the same on any processor


class Fft(Part):
    """The complex FFT sees its points as a matrix, so that every pass works on whole vectors."""

    size: int  # of a signal: a power of two
    bins: int
    columns: int
    shift: Final[Floats]  # moves the frequencies by half a step
    twiddles: Final[Floats]  # between the matrix's two transforms
    roots: Final[Floats]  # of unity: exp(-2 pi i k / bins)
    work: Rows

    def __init__(self, least_size: float) -> None:
        self.size = max(_LEAST_SIZE, 2 ** math.ceil(math.log2(least_size)))
        self.bins = bins = self.size // 2
        # An even number of bits on each side if it can be, since passes take two at a time.
        bits = bins.bit_length() - 1
        self.columns = 2 ** (bits // 2 - bits // 2 % 2)
        self.shift = _split(np.exp(-1j * np.pi * np.arange(bins) / self.size))
        self.twiddles = _split(
            np.exp(-2j * np.pi * np.outer(range(bins // self.columns), range(self.columns)) / bins)
        )
        self.roots = _split(np.exp(-2j * np.pi * np.arange(bins) / bins))
        self.work = zeros(2, self.size)

    @property
    def frequencies(self) -> NDArray[Any]:
        """Of each bin, in cycles a sample."""
        turns = (2 * np.arange(self.bins) + 0.5) / self.size
        return np.minimum(turns, 1 - turns)

    @property
    def macs(self) -> float:
        """Multiply-accumulates in one transform."""
        return 2 * self.bins * math.log2(self.size)

    def spectra(self, signals: ArrayLike) -> NDArray[np.float32]:
        """`transform` along the last axis, in NumPy, for signals of at most `size` samples."""
        signals = np.asarray(signals, float)
        turned = signals * np.exp(-1j * np.pi * np.arange(signals.shape[-1]) / self.size)
        values = np.fft.fft(turned, self.size)[..., ::2]
        return aligned(np.concatenate([values.real, values.imag], -1))


def _split(values: NDArray[Any]) -> NDArray[np.float32]:
    return aligned(np.concatenate([values.real.ravel(), values.imag.ravel()]))


@inlined
def _turn(out: Floats, at: int, bins: int, real: Vector, imaginary: Vector, cos: float, sin: float) -> None:
    store(out, at, real * cos - imaginary * sin)
    store(out, at + bins, real * sin + imaginary * cos)


@compiled
def _transform_columns(fft: Fft, slot: int, height: int) -> int:
    """Stockham's passes down the columns of the matrix in ``work[slot]``. Returns the result's slot."""
    bins, roots = fft.bins, fft.roots
    run, quarter = bins // height, bins // 4
    while height >= 4:
        source, out = fft.work[slot], fft.work[1 - slot]
        for p in range(height // 4):
            k = p * run
            cos1, cos2, cos3 = roots[k], roots[2 * k], roots[3 * k]
            sin1, sin2, sin3 = roots[bins + k], roots[bins + 2 * k], roots[bins + 3 * k]
            a, b = source[p * run :], source[p * run + quarter :]
            c, d = source[p * run + 2 * quarter :], source[p * run + 3 * quarter :]
            to = out[4 * p * run :]
            for i in range(0, run, LANES):
                a_re, a_im, b_re, b_im = load(a, i), load(a, i + bins), load(b, i), load(b, i + bins)
                c_re, c_im, d_re, d_im = load(c, i), load(c, i + bins), load(d, i), load(d, i + bins)
                sum_re, sum_im, gap_re, gap_im = a_re + c_re, a_im + c_im, a_re - c_re, a_im - c_im
                odd_re, odd_im, turn_re, turn_im = b_re + d_re, b_im + d_im, b_im - d_im, d_re - b_re
                store(to, i, sum_re + odd_re)
                store(to, i + bins, sum_im + odd_im)
                _turn(to, i + run, bins, gap_re + turn_re, gap_im + turn_im, cos1, sin1)
                _turn(to, i + 2 * run, bins, sum_re - odd_re, sum_im - odd_im, cos2, sin2)
                _turn(to, i + 3 * run, bins, gap_re - turn_re, gap_im - turn_im, cos3, sin3)
        height //= 4
        run *= 4
        slot = 1 - slot
    if height == 2:
        for start in range(0, 2 * bins, bins):
            halves = fft.work[slot][start:]
            for i in range(0, run, LANES):
                first, second = load(halves, i), load(halves, i + run)
                store(halves, i, first + second)
                store(halves, i + run, first - second)
    return slot


@compiled
def complex_fft(fft: Fft) -> Floats:
    """The DFT of the `bins` complex points in ``work[0]``. It is returned in one of the rows of `work`."""
    if LANES == 1:  # one column will do
        return fft.work[_transform_columns(fft, 0, fft.bins)]
    height, width = fft.bins // fft.columns, fft.columns
    slot = _transform_columns(fft, 0, height)
    matrix, transposed = fft.work[slot], fft.work[1 - slot]
    set_product(matrix, matrix, 1.0, fft.twiddles, fft.bins)
    for start in range(0, fft.size, fft.bins):
        for row in range(0, height, LANES):
            source, to = matrix[start + row * width :], transposed[start + row :]
            for column in range(0, width, LANES):
                transpose_tile(to[column * height :], height, source[column:], width)
    return fft.work[_transform_columns(fft, 1 - slot, fft.columns)]


@compiled
def transform(fft: Fft, spectra: Rows, signals: Rows) -> None:
    """The two may be the same rows."""
    for row in range(len(signals)):
        set_product(fft.work[0], signals[row], -1.0, fft.shift, fft.bins)
        set_scaled(spectra[row], 1.0, complex_fft(fft), fft.size)


@compiled
def invert(fft: Fft, signals: Rows, spectra: Rows) -> None:
    """The two may be the same rows."""
    for row in range(len(spectra)):
        set_scaled(fft.work[0], 1 / fft.bins, spectra[row], fft.bins)
        set_scaled(fft.work[0][fft.bins :], -1 / fft.bins, spectra[row][fft.bins :], fft.bins)
        set_product(signals[row], complex_fft(fft), 1.0, fft.shift, fft.bins)
