"""Samples together with their rate."""

from dataclasses import dataclass

import numpy as np
import soxr
from numpy.typing import ArrayLike

from antinoise import limits
from antinoise.acoustics import spool
from antinoise.acoustics.arrays import Array, real_array
from antinoise.errors import InputError


@dataclass(frozen=True, eq=False, init=False, repr=False)
class Signal:
    """Sound as float32 `samples`, (channels, time). One channel may be given as (time,)."""

    samples: Array
    sample_rate: int

    def __init__(self, samples: ArrayLike, sample_rate: float) -> None:
        limits.at_most(getattr(samples, "size", 0), limits.MOST_SAMPLES, "samples in the signal")
        array = np.atleast_2d(real_array(samples, "the signal", np.float32))
        if array.ndim != 2 or len(array) > limits.MOST_CHANNELS:
            raise InputError(
                f"a signal is (channels, time) with at most {limits.MOST_CHANNELS} channels, "
                f"not {array.shape}; transpose it if time comes first"
            )
        object.__setattr__(self, "samples", array)
        object.__setattr__(self, "sample_rate", limits.checked_rate(sample_rate))

    @property
    def channels(self) -> int:
        return len(self.samples)

    @property
    def length(self) -> int:
        """Samples in each channel."""
        return self.samples.shape[1]

    @property
    def duration_s(self) -> float:
        return self.length / self.sample_rate

    def resample(self, sample_rate: float) -> Signal:
        """The same sound at another rate."""
        rate = limits.checked_rate(sample_rate)
        if rate == self.sample_rate:
            return self
        limits.at_most(self.channels * self.duration_s * rate, limits.MOST_SAMPLES, "samples once resampled")
        stream = soxr.ResampleStream(self.sample_rate, rate, self.channels)
        blocks = (
            stream.resample_chunk(self.samples[:, part].T.copy(), last=part.stop == self.length).T
            for part in spool.chunks(
                self.length, spool.CHUNK * self.sample_rate // max(rate, self.sample_rate)
            )
        )
        length = int(self.length * rate / self.sample_rate + 0.5)
        return Signal(spool.gathered(blocks, self.channels, length), rate)

    def pick(self, *channels: int) -> Signal:
        """Only these zero-based channels, in this order."""
        chosen = [limits.whole_number(channel, "a channel", 0, self.channels - 1) for channel in channels]
        return Signal(spool.rows(self.samples, chosen), self.sample_rate)

    def __repr__(self) -> str:
        return f"Signal({self.channels} channel(s), {self.duration_s:.3g} s at {self.sample_rate} Hz)"
