"""Recursive least squares on the modified error, in Potter's square-root form.

The inverse correlation matrix is kept as ``P = scale U' U``, which no rounding can make indefinite. Each
sample is weighted by the inverse of r's recent power, so that the level drops out. Forgetting alone would
let P grow without end wherever the noise has no energy, as beside a tone. So the weights take turns to be
"measured" at the values that they have, which keeps a ridge on the correlation's diagonal. The penalty
enters in the same turns, as a measurement of zero for the difference from the tap before.
"""

import math
from typing import Final

import numpy as np

from antinoise import limits
from antinoise.control.sample.filter import weights_of
from antinoise.control.updates.filtered import follow_power, modified_error, recent, refilter_next
from antinoise.control.updates.rule import Wiring, adapt
from antinoise.control.updates.whitening import Whitening, follow_penalty
from antinoise.dsp.arithmetic import add_scaled, dot, fill, mix, set_scaled
from antinoise.errors import InputError
from antinoise.native.compiler import compiled
from antinoise.native.parts import Floats, Rows, zeros
from antinoise.native.slots import implements

MOST_WEIGHTS = 2048  # the work grows with their square
_CAUTION = 0.01
_RIDGE = 1e-4  # of the correlation's diagonal
_ROUNDS = 2  # of the ridge through all weights, in one memory


class Rls(Whitening):
    growth: Final[float]  # 1 / lambda - 1
    ridge: Final[float]  # the regressor of a weight's turn
    period: Final[int]  # samples from one turn to the next
    waited: int
    turn: int
    root: Rows  # U, but for the last measurement's change, which is made in the next one's pass over it
    scale: float
    regressor: Floats
    projection: Floats  # U times the last regressor
    shrink: float  # that change is ``-shrink projection gain'``
    gains: Rows  # U' times the projection: the last, and the next
    slot: int

    def __init__(self, wiring: Wiring, *, memory_s: float | None) -> None:
        super().__init__(wiring, caution=_CAUTION)
        size, rate = self.weight_count, wiring.sample_rate
        memory = max(rate / 2, 8 * size) if memory_s is None else memory_s * rate
        limits.at_most(size, MOST_WEIGHTS, "weights in FxRLS, over all channels (use fewer taps, or FxAP)")
        if not _ROUNDS * size <= memory <= 1e7:
            least, most = _ROUNDS * size / rate, 1e7 / rate
            raise InputError(
                f"with {size} weights, memory_s must be from {least:g} to {most:g}, not {memory_s}"
            )
        self.growth, self.period = 1 / (memory - 1), int(memory // (_ROUNDS * size))
        self.ridge, self.scale = math.sqrt(_RIDGE * self.period * size), 1 / size
        self.root, self.gains = zeros(size, size), zeros(2, size)
        np.fill_diagonal(self.root, 1)
        self.regressor, self.projection = zeros(size), zeros(size)

    @property
    def macs(self) -> float:
        size, microphones = self.weight_count, self.secondary.outputs
        measuring = (microphones + 2 / self.period) * (3 * size + 1) * size
        return self.filtering_macs + self.modifying_macs + measuring + 2 * microphones * size


@compiled
def _measure(rule: Rls) -> float:
    """Take `regressor` into P. The Kalman gain is the result times ``gains[slot]``."""
    size, last, gain = len(rule.root), rule.gains[rule.slot], rule.gains[1 - rule.slot]
    fill(gain, 0.0, size)
    for i in range(size):
        row = rule.root[i]
        add_scaled(row, -rule.shrink * rule.projection[i], last, size)
        rule.projection[i] = dot(row, rule.regressor, size)
        add_scaled(gain, rule.projection[i], row, size)
    share = 1 / (1 + rule.scale * dot(rule.projection, rule.projection, size))
    rule.shrink = rule.scale * share / (1 + math.sqrt(share))
    rule.slot = 1 - rule.slot
    return rule.scale * share


@compiled
def _learn(rule: Rls, error: float) -> None:
    """Take in `regressor`, and move the weights by the error that goes with it."""
    weights, taps = weights_of(rule.control, rule.control.current), rule.control.taps
    step = rule.step_size * error * _measure(rule)
    for row in range(len(weights)):
        add_scaled(weights[row], step, rule.gains[rule.slot][row * taps :], taps)


@compiled
def _forget(rule: Rls, penalty: float) -> None:
    size = len(rule.root)
    rule.scale += rule.growth * rule.scale
    if rule.scale > 4:  # a power of two moves into U with no rounding
        mix(rule.root, 0.0, 2.0, rule.root)
        rule.shrink *= 2
        rule.scale /= 4
    rule.waited += 1
    if rule.waited == rule.period:
        fill(rule.regressor, 0.0, size)
        rule.regressor[rule.turn] = rule.ridge
        _measure(rule)
        weights, taps = weights_of(rule.control, rule.control.current), rule.control.taps
        if rule.turn % taps > 0:
            w = weights[rule.turn // taps][rule.turn % taps - 1 :]
            root = math.sqrt(penalty * rule.period * size)
            rule.regressor[rule.turn - 1] = -root * rule.likeness
            rule.regressor[rule.turn] = root
            _learn(rule, root * (rule.likeness * w[0] - w[1]))
        rule.turn = (rule.turn + 1) % size
        rule.waited = 0


@implements(adapt)
def _adapt(rule: Rls, errors: Floats, t: int, free: bool) -> None:
    control, weight = rule.control, math.sqrt(len(rule.root) / follow_power(rule, errors, t))
    weights, taps = weights_of(control, control.current), control.taps
    penalty = follow_penalty(rule, errors, t) * weight * weight
    if free and rule.step_size > 0 and rule.power > 0:  # in silence there is nothing to forget for
        _forget(rule, penalty)
        for m in range(rule.secondary.outputs):
            for row in range(len(weights)):
                set_scaled(rule.regressor[row * taps :], weight, recent(rule, m, row, t), taps)
            _learn(rule, weight * modified_error(rule, m, errors[m], t))
    refilter_next(rule, t)
