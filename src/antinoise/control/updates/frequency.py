"""Block LMS in the frequency domain, partitioned, and normalised in each bin.

Only the update is worked out by FFT. The filter stays in the time domain, so the drive is not delayed.
"""

import math
from typing import Final

import numpy as np

from antinoise import limits
from antinoise.control.sample.filter import filter_references, weights_of
from antinoise.control.updates.filtered import follow_power
from antinoise.control.updates.rule import Wiring, adapt
from antinoise.control.updates.whitening import Whitening, follow_penalty, set_roughness
from antinoise.dsp.arithmetic import erase, set_scaled
from antinoise.dsp.fft import Fft, invert, transform
from antinoise.dsp.fir import at
from antinoise.dsp.spectra import add_product, cross_power, shape
from antinoise.native.compiler import compiled
from antinoise.native.parts import Floats, Rows, Words, aligned, zeros
from antinoise.native.slots import implements

_CAUTION = 4.0
_FLOOR = 0.03  # of r's mean power, in every bin
_FALL = 0.2  # of the way to a lower power, at each update
_SKIRT = 0.6  # of a bin's power, that the next which a partition can tell apart counts as having


class Frequency(Whitening):
    fft: Fft
    length: Final[int]  # of a partition, and from one update to the next
    partitions: Final[int]
    skirt: Final[float]  # `_SKIRT` for one bin
    rising: Final[Words]  # the bins, in the order of their frequencies
    filled: int
    newest: int  # its place in the ring of spectra
    spectra: Rows  # (partitions, microphones, speakers, references): of r, a partition apart
    errors: Rows  # (microphones,): zeros, and then this partition's
    density: Floats  # r's power in each bin
    per_bin: Floats
    gradient: Rows
    roughness: Floats  # what the penalty weighs each bin by
    smoothing: Floats

    def __init__(self, wiring: Wiring, *, block: int) -> None:
        self.length = block
        self.fft, self.partitions = Fft(2 * self.length), math.ceil(wiring.control.taps / self.length)
        size = self.fft.size
        super().__init__(wiring, history=size, caution=_CAUTION)
        self.skirt = _SKIRT ** (2 * min(block, self.control.taps) / size)
        self.rising = self.fft.frequencies.argsort().astype(np.int32)
        channels = len(self.filtered.samples)
        limits.at_most(
            self.partitions * channels * size,
            limits.MOST_COEFFICIENTS,
            "values in the spectra (use a longer block)",
        )
        self.spectra, self.errors = (
            zeros(self.partitions, channels, size),
            zeros(self.secondary.outputs, size),
        )
        self.density, self.per_bin, self.gradient = zeros(self.fft.bins), zeros(self.fft.bins), zeros(1, size)
        self.roughness = aligned(abs(1 - self.likeness * np.exp(2j * np.pi * self.fft.frequencies)) ** 2)
        self.smoothing = zeros(self.control.taps)

    @property
    def macs(self) -> float:
        channels, microphones = len(self.filtered.samples), self.secondary.outputs
        transforms = channels + microphones + 2 * self.partitions * channels // microphones
        products = (6 + 2 / microphones) * self.partitions * channels + 2 * microphones + 3
        update = transforms * self.fft.macs + products * self.fft.bins + 4 * self.weight_count
        return self.filtering_macs + update / self.length


@compiled
def _normalise_errors(rule: Frequency, t: int, power: float, penalty: float) -> None:
    """Take in the newest spectra of r, and turn `errors` into spectra with each bin's step in them."""
    fft, channels = rule.fft, len(rule.filtered.samples)
    rule.newest = (rule.newest + 1) % rule.partitions
    fresh = rule.spectra[rule.newest * channels : (rule.newest + 1) * channels]
    for channel in range(channels):
        set_scaled(fresh[channel], 1.0, at(rule.filtered, channel, t + 1 - fft.size), fft.size)
    transform(fft, fresh, fresh)
    cross_power(rule.per_bin, rule.spectra, rule.spectra)
    scale = rule.length / fft.size
    floor = _FLOOR * power * (rule.partitions * rule.length / rule.control.taps)
    for i in range(fft.bins):  # it rises at once, since a step that is too large is a burst
        now = scale * rule.per_bin[i] + floor + penalty * rule.partitions * rule.length * rule.roughness[i]
        rule.density[i] = max(now, rule.density[i] + _FALL * (now - rule.density[i]))
    # A partition smears a tone over its neighbours. With steps of their own, they would make it diverge.
    below, above = 0.0, 0.0
    for i in range(fft.bins):
        below = max(rule.skirt * below, rule.density[rule.rising[i]])
        rule.per_bin[rule.rising[i]] = below
    for i in range(fft.bins):
        place = rule.rising[fft.bins - 1 - i]
        above = max(rule.skirt * above, rule.per_bin[place])
        rule.per_bin[place] = rule.step_size / above
    transform(fft, rule.errors, rule.errors)
    shape(rule.errors, rule.per_bin, rule.errors)


@compiled
def _update(rule: Frequency, penalty: float) -> None:
    control, gradient, microphones = rule.control, rule.gradient, rule.secondary.outputs
    weights = weights_of(control, control.current)
    for row in range(len(weights)):
        set_roughness(rule, rule.smoothing, penalty * rule.length, weights[row])
        for partition in range(rule.partitions):
            first = (rule.newest + rule.partitions - partition) % rule.partitions * microphones * len(weights)
            last = control.taps - 1 - partition * rule.length
            erase(gradient)
            for lag in range(min(rule.length, last + 1)):
                gradient[0][lag] = -rule.smoothing[last - lag]
            transform(rule.fft, gradient, gradient)
            shape(gradient, rule.per_bin, gradient)
            for m in range(microphones):
                r = rule.spectra[first + m * len(weights) + row]
                add_product(gradient[0], 1.0, r, -1.0, rule.errors[m], rule.fft.bins)
            invert(rule.fft, gradient, gradient)
            for lag in range(min(rule.length, last + 1)):
                weights[row][last - lag] += gradient[0][lag]


@implements(adapt)
def _adapt(rule: Frequency, errors: Floats, t: int, free: bool) -> None:
    power = follow_power(rule, errors, t)
    penalty = follow_penalty(rule, errors, t)
    for m in range(rule.secondary.outputs if free else 0):
        rule.errors[m][rule.fft.size - rule.length + rule.filled] = errors[m]
    rule.filled += 1
    if rule.filled == rule.length:
        _normalise_errors(rule, t, power, penalty)
        _update(rule, penalty if free else 0.0)
        erase(rule.errors)
        rule.filled = 0
        if t + 1 < rule.count:
            filter_references(rule.control, rule.references, rule.count)
