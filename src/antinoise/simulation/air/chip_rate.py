"""The loop closed around a headphone chip, at the chip's own rate."""

import math
from typing import Final

import numpy as np

from antinoise.acoustics.arrays import Array, fit_length
from antinoise.control.sample.earbud import Earbud, drive_sample
from antinoise.dsp.arithmetic import dot
from antinoise.native.compiler import compiled
from antinoise.native.parts import Floats, Part, Rows, aligned, zeros

CHIP_BLOCK: Final = 1024  # samples; longer blocks cost more inside, and shorter ones more in spectra


class Cavity(Part):
    """One block of sound in an ear. In Rows, the error microphone comes first, and then the reference."""

    saturation: Final[float]
    runaway: Final[float]
    onsets: Rows  # of the paths from the speaker: taps CHIP_BLOCK down to 1
    noise: Rows  # what the microphones hear with control off
    arriving: Rows  # and of the speaker
    drive: Floats
    played: Floats
    diverged: bool

    def __init__(self, saturation: float | None, runaway: float) -> None:
        self.saturation, self.runaway = saturation or 0, runaway
        self.noise, self.arriving = zeros(2, CHIP_BLOCK), zeros(2, CHIP_BLOCK)
        self.drive, self.played = zeros(CHIP_BLOCK), zeros(CHIP_BLOCK)

    def set_paths(self, paths: Array) -> None:
        self.onsets = aligned(fit_length(paths, CHIP_BLOCK + 1)[:, :0:-1])


@compiled
def close_block(earbud: Earbud, cavity: Cavity, start: int, stop: int) -> int:
    """`arriving` holds what earlier blocks add. Returns `stop`, or the sample at which the loop diverged.

    The chip hears the error of the same instant as the reference, so the paths hold the loop's only delay.
    """
    for t in range(start, stop):
        for row in range(2):
            cavity.arriving[row][t] += dot(cavity.onsets[row][CHIP_BLOCK - t :], cavity.played, t)
        error = cavity.noise[0][t] - cavity.arriving[0][t]
        if not abs(error) <= cavity.runaway:
            cavity.diverged = True
            return t
        y = drive_sample(earbud, cavity.noise[1][t] - cavity.arriving[1][t], error, 0.0)
        cavity.drive[t] = y
        cavity.played[t] = (
            cavity.saturation * math.tanh(y / cavity.saturation) if cavity.saturation > 0 else y
        )
    return stop


class Tails:
    """What the blocks that have been played add to the next one, by partitioned convolution."""

    def __init__(self, taps: int) -> None:
        self._count = math.ceil(taps / CHIP_BLOCK)
        self._played = np.zeros((2 * self._count, CHIP_BLOCK + 1), complex)  # each twice, the newest first
        self._newest = 0

    def set_paths(self, paths: Array) -> None:
        padded = fit_length(paths, (self._count + 1) * CHIP_BLOCK)
        windows = np.lib.stride_tricks.sliding_window_view(padded, 2 * CHIP_BLOCK, axis=1)[:, ::CHIP_BLOCK]
        self._paths = np.fft.rfft(windows)

    def add(self, played: Array) -> None:
        self._newest = (self._newest - 1) % self._count
        self._played[self._newest :: self._count] = np.fft.rfft(played.astype(float), 2 * CHIP_BLOCK)

    def arriving(self) -> Array:
        recent = self._played[self._newest : self._newest + self._count]
        return np.fft.irfft(np.einsum("pbf,bf->pf", self._paths, recent))[:, CHIP_BLOCK:]
