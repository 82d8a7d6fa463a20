"""Filtered-x LMS, plain or normalised: equation 7, ``w += mu e r / (beta + r . r) - leak w``."""

from typing import Any, Final

from antinoise.control.sample.filter import weights_of
from antinoise.control.updates.filtered import FilteredX, filter_reference, follow_power, recent
from antinoise.control.updates.lags import Lags, correct_outputs, tabulate_lags
from antinoise.control.updates.rule import Wiring, adapt, apply_updates, prepare_updates
from antinoise.dsp.arithmetic import add_scaled
from antinoise.dsp.fir import LONGEST_BLOCK, add_correlation
from antinoise.errors import InputError
from antinoise.native.compiler import inlined
from antinoise.native.parts import Floats, Rows, zeros
from antinoise.native.slots import implements
from antinoise.native.vectors import BLOCK, load_block, store


class FxLms(FilteredX):
    normalised: Final[bool]
    leak: Final[float]
    leaked: float  # the share of the weights that the leak has yet to take
    lags: Lags
    gains: Rows  # (microphones,): each sample's step times its error
    pending: int  # how many of them the weights lack
    missing: int  # samples that r lacks, since it is not worked out while the step size is zero

    def __init__(self, wiring: Wiring, *, normalised: bool = True, leak: float = 0.0, **options: Any) -> None:
        super().__init__(wiring, **options)
        if not 0 <= leak < 1:
            raise InputError(
                f"the leak is the share of the filter lost at each sample, such as 1e-5, not {leak}"
            )
        self.normalised, self.leak, microphones = normalised, leak, self.secondary.outputs
        self.lags = Lags(microphones * self.control.speakers)
        self.gains = zeros(microphones, LONGEST_BLOCK)

    @property
    def macs(self) -> float:
        return self.filtering_macs + (self.secondary.outputs + (self.leak > 0)) * self.weight_count


@implements(apply_updates)
def _apply_updates(update: FxLms) -> None:
    """Add the last block's updates to w."""
    if update.pending == 0:
        return
    control = update.control
    weights = weights_of(control, control.current)
    if update.leak > 0:
        # Not a product with 1 - leak, which single precision would round to 1.
        add_scaled(weights[0], -update.leaked, weights[0], len(weights) * weights.shape[1])
        update.leaked = 0.0
    for m in range(update.secondary.outputs):
        for row in range(len(weights)):
            r = recent(update, m, row, 0)
            if BLOCK > 1 and update.pending > 1:
                add_correlation(weights[row], control.taps, update.gains[m], update.pending, r)
            else:
                add_scaled(weights[row], update.gains[m][0], r, control.taps)
    update.pending = 0


@implements(prepare_updates)
def _prepare_updates(update: FxLms, count: int, done: int) -> None:
    control, references = update.control, update.references
    if update.step_size == 0:
        update.missing = control.taps if done > 0 else update.missing
        update.fresh_power = 0.0
        update.fresh_samples = 0
        return
    filter_reference(update, count, done)
    if BLOCK > 1:
        broken = update.missing > 0 or done < BLOCK
        tabulate_lags(update.lags, update.filtered, references, control.taps, count, broken)


@inlined
def _leak(update: FxLms) -> None:
    """Shrink all that stands for the weights in this block: its later drives, and its updates so far."""
    update.leaked += update.leak * (1 - update.leaked)
    if BLOCK > 1:
        for k in range(update.control.speakers if update.lags.age > 0 else 0):
            outputs = load_block(update.control.outputs[k], 0)
            store(update.control.outputs[k], 0, outputs - update.leak * outputs)
        for m in range(update.secondary.outputs):
            gains = load_block(update.gains[m], 0)
            store(update.gains[m], 0, gains - update.leak * gains)


@implements(adapt, usual=True)
def take_step(update: FxLms, errors: Floats, t: int, free: bool) -> None:
    control = update.control
    if update.step_size == 0:
        return
    step = update.step_size if free else 0.0
    if update.missing > 0:
        update.missing -= 1
        step = 0.0
    if update.normalised:
        step /= follow_power(update, errors, t)
    if update.leak > 0:
        _leak(update)
    for m in range(update.secondary.outputs):
        gain = step * errors[m]
        update.gains[m][t] = gain
        if BLOCK > 1:
            correct_outputs(update.lags, control.outputs, control.speakers, m, t, gain)
    update.pending = t + 1
