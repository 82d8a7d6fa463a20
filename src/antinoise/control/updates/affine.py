"""Affine projection on the modified error: ``w += mu R inverse(R' R + delta I) e``.

R has a column of r, and e an error, for each microphone and each of the last `order` samples. They are kept
in a ring, so a sample replaces the oldest columns and nothing is shifted.
"""

from typing import Final

from antinoise import limits
from antinoise.control.sample.filter import weights_of
from antinoise.control.updates.filtered import follow_power, modified_error, recent, refilter_next
from antinoise.control.updates.rule import Wiring, adapt
from antinoise.control.updates.whitening import Whitening, follow_penalty, set_roughness
from antinoise.dsp.arithmetic import add_scaled, dot, mix
from antinoise.dsp.toeplitz import divide
from antinoise.native.compiler import inlined
from antinoise.native.parts import Floats, Rows, zeros
from antinoise.native.slots import implements

MOST_COLUMNS = 256
_CAUTION = 1.0
_DELTA = 0.01  # over the power of a column
_SMOOTHING = 0.1  # the penalty's step, over the largest that the projection takes, where r is faint


class Affine(Whitening):
    order: Final[int]
    newest: int  # its place in the ring
    products: Rows  # R' R
    errors: Floats  # as the present weights would leave them
    system: Rows
    gains: Rows  # a column
    smoothing: Floats

    def __init__(self, wiring: Wiring, *, order: int) -> None:
        order = limits.whole_number(order, "the order", 1, MOST_COLUMNS)
        size = order * wiring.secondary.outputs
        limits.at_most(size, MOST_COLUMNS, "the order times the number of microphones")
        super().__init__(wiring, history=order, caution=_CAUTION)
        self.order = order
        self.products, self.system = zeros(size, size), zeros(size, size)
        self.errors, self.gains = zeros(size), zeros(size, 1)
        self.smoothing = zeros(self.control.taps)

    @property
    def macs(self) -> float:
        size = len(self.errors)
        passes = size * (self.secondary.outputs + 1) + (5 + size) / self.order
        return self.filtering_macs + self.modifying_macs + passes * self.weight_count + size**3 + size**2


@inlined
def _column(rule: Affine, column: int, row: int, t: int) -> Floats:
    age = (rule.newest + rule.order - column // rule.secondary.outputs) % rule.order
    return recent(rule, column % rule.secondary.outputs, row, t - age)


@inlined
def _smooth(rule: Affine, step: float, t: int) -> None:
    """Step down the penalty's gradient. A quarter removes the highest frequency, and more would overshoot."""
    weights, taps = weights_of(rule.control, rule.control.current), rule.control.taps
    for row in range(len(weights)):
        set_roughness(rule, rule.smoothing, min(step, 0.25), weights[row])
        add_scaled(weights[row], -1.0, rule.smoothing, taps)
        for i in range(len(rule.products)):
            rule.errors[i] += dot(rule.smoothing, _column(rule, i, row, t), taps)


@implements(adapt)
def _adapt(rule: Affine, errors: Floats, t: int, free: bool) -> None:
    control, microphones, size = rule.control, rule.secondary.outputs, len(rule.products)
    weights, gains = weights_of(control, control.current), rule.gains[0]
    rule.newest = (rule.newest + 1) % rule.order
    for m in range(microphones):
        new = rule.newest * microphones + m
        rule.errors[new] = modified_error(rule, m, errors[m], t)
        for other in range(size):
            product = 0.0
            for row in range(len(weights)):
                product += dot(recent(rule, m, row, t), _column(rule, other, row, t), control.taps)
            rule.products[new][other] = product
            rule.products[other][new] = product
    delta = _DELTA * follow_power(rule, errors, t) / microphones
    penalty = follow_penalty(rule, errors, t)
    mix(rule.system, 0.0, 1.0, rule.products)
    for i in range(size):
        rule.system[i][i] += delta
        gains[i] = rule.step_size * rule.errors[i]
    if free and rule.step_size > 0 and divide(rule.system, rule.gains, False):
        for i in range(size):
            rule.errors[i] -= dot(rule.products[i], gains, size)
            for row in range(len(weights)):
                add_scaled(weights[row], gains[i], _column(rule, i, row, t), control.taps)
        if rule.newest == 0:  # once for each turn of the ring
            _smooth(rule, _SMOOTHING * rule.step_size * rule.order * rule.order * penalty / delta, t)
    refilter_next(rule, t)
