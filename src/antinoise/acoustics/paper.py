"""The built-in plant: the two band-pass paths of Luo, Shi and Gan (2022)."""

import numpy as np

from antinoise.acoustics.arrays import Array
from antinoise.acoustics.plant import Plant

PAPER_RATE = 16_000


def band_pass(taps: int, low_hz: float, high_hz: float, sample_rate: int) -> Array:
    """A Hamming-window FIR with unit gain at mid-band.

    Equal to `scipy.signal.firwin`, whose import alone takes longer than a whole simulation.
    """
    time = np.arange(taps) - (taps - 1) / 2
    low, high = 2 * low_hz / sample_rate, 2 * high_hz / sample_rate
    response = (high * np.sinc(high * time) - low * np.sinc(low * time)) * np.hamming(taps)
    return response / (response @ np.cos(np.pi * time * (low + high) / 2))


def paper_plant() -> Plant:
    return Plant(
        primary=band_pass(512, 200, 7880, PAPER_RATE),
        secondary=band_pass(256, 200, 7890, PAPER_RATE),
        sample_rate=PAPER_RATE,
    )
