"""Noise of a given spectrum, a block at a time, the same on every processor."""

from typing import Final

import numpy as np

from antinoise.dsp.fft import Fft, invert
from antinoise.native.compiler import compiled, inlined
from antinoise.native.parts import Floats, Part, Rows, aligned, zeros

_MODULUS, _MULTIPLIER = 2**31 - 1, 16807  # Park and Miller's generator


class Noise(Part):
    fft: Fft  # at least two blocks long
    fade: Final[Floats]  # two blocks long: overlapping frames add up to a steady power
    tails: Rows
    frame: Rows
    seed: int

    def __init__(self, fft: Fft, channels: int, block: int) -> None:
        self.fft, self.tails, self.frame, self.seed = fft, zeros(channels, block), zeros(1, fft.size), 1
        self.fade = aligned(np.sin(np.pi * (np.arange(2 * block) + 0.5) / (2 * block)))


@inlined
def _uniform(noise: Noise) -> float:
    """From -1 to 1, by Schrage's method, which stays within 32 bits."""
    quotient = _MODULUS // _MULTIPLIER
    seed = _MULTIPLIER * (noise.seed % quotient) - _MODULUS % _MULTIPLIER * (noise.seed // quotient)
    noise.seed = seed if seed > 0 else seed + _MODULUS
    return 2 * float(noise.seed) / float(_MODULUS) - 1


@compiled
def next_block(noise: Noise, out: Floats, channel: int, amplitudes: Floats) -> None:
    """`amplitudes` is the root of the power density in each bin. It fades in over this block."""
    fft, frame, tail, block = noise.fft, noise.frame[0], noise.tails[channel], noise.tails.shape[1]
    scale = (1.5 * fft.size) ** 0.5
    for i in range(fft.bins):
        frame[i] = scale * amplitudes[i] * _uniform(noise)
        frame[fft.bins + i] = scale * amplitudes[i] * _uniform(noise)
    invert(fft, noise.frame, noise.frame)
    for n in range(block):
        out[n] = tail[n] + noise.fade[n] * frame[n]
        tail[n] = noise.fade[block + n] * frame[block + n]
