"""Filtered-x LMS, plain or normalised: equation 7, ``w += mu e r / (beta + r . r)``."""

from typing import Final

from antinoise.control.sample.filter import ControlFilter, weights_of
from antinoise.control.updates.lags import Lags, correct_outputs, tabulate_lags
from antinoise.dsp.arithmetic import add_scaled
from antinoise.dsp.fir import LONGEST_BLOCK, Fir, Line, add_correlation, add_response, advance, at, put
from antinoise.native.compiler import inlined
from antinoise.native.numbers import TINY
from antinoise.native.parts import Floats, Part, Rows, zeros
from antinoise.native.vectors import BLOCK

REGULARISER = 1e-7  # beta, over the power that r would have if x stayed at its recent peak
_LEAST_POWER = 1e-22  # 1 / this, times the largest error, still fits in single precision


class FxLms(Part):
    normalised: Final[bool]
    step_size: float
    secondary: Fir  # the model
    filtered: Line  # r: (microphones, speakers, references)
    lags: Lags
    gains: Rows  # (microphones,): each sample's step times its error
    pending: int  # how many of them the weights lack
    missing: int  # samples that r lacks, since it is not worked out while the step size is zero
    power: float  # r . r, as a running sum
    fresh_power: float  # the same from a later start, to replace it before rounding builds up
    fresh_samples: int
    peak: float  # of the reference's power
    peak_decay: float

    def __init__(self, control: ControlFilter, secondary: Fir, sample_rate: int, *, normalised: bool) -> None:
        self.normalised, self.secondary, self.peak_decay = normalised, secondary, 0.5 ** (1 / sample_rate)
        channels = secondary.outputs * control.speakers * control.references
        self.filtered = Line(channels, control.taps + 2 * LONGEST_BLOCK)
        self.lags = Lags(secondary.outputs * control.speakers, control.references)
        self.gains = zeros(secondary.outputs, LONGEST_BLOCK)


@inlined
def apply_updates(update: FxLms, control: ControlFilter) -> None:
    """Add the last block's updates to w."""
    if update.pending == 0:
        return
    weights = weights_of(control, control.current)
    for m in range(update.secondary.outputs):
        for row in range(len(weights)):
            r = at(update.filtered, m * len(weights) + row, 1 - control.taps)
            if BLOCK > 1 and update.pending > 1:
                add_correlation(weights[row], control.taps, update.gains[m], update.pending, r)
            else:
                add_scaled(weights[row], update.gains[m][0], r, control.taps)
    update.pending = 0


@inlined
def prepare_updates(update: FxLms, control: ControlFilter, references: Line, count: int, done: int) -> None:
    """Work out r for a block of `count` samples, after one of `done`."""
    if update.step_size == 0:
        update.missing = control.taps if done > 0 else update.missing
        update.fresh_power = 0.0
        update.fresh_samples = 0
        return
    advance(update.filtered, done)
    for pair in range(update.secondary.outputs * control.speakers):
        for j in range(control.references):
            channel = pair * control.references + j
            r = at(update.filtered, channel, 0)
            add_response(r, count, update.secondary, pair, references, j)
            for t in range(count):
                put(update.filtered, channel, t, r[t])
    if BLOCK > 1:
        tabulate_lags(update.lags, update.filtered, references, control.taps, count, update.missing > 0)


@inlined
def _denominator(update: FxLms, control: ControlFilter, references: Line, t: int) -> float:
    entering, leaving, loudness = 0.0, 0.0, 0.0
    for channel in range(update.secondary.outputs * control.speakers * control.references):
        r = at(update.filtered, channel, t - control.taps)
        entering += r[control.taps] * r[control.taps]
        leaving += r[0] * r[0]
    update.fresh_power += entering
    update.fresh_samples += 1
    update.power = max(update.power + entering - leaving, update.fresh_power)
    if update.fresh_samples == control.taps:
        update.power = update.fresh_power
        update.fresh_power = 0.0
        update.fresh_samples = 0
    for j in range(control.references):
        x = at(references, j, t)[0]
        loudness += x * x
    # Beta follows the reference's recent peak, so that the level drops out of the result.
    update.peak = max(update.peak * update.peak_decay, loudness + TINY)
    return update.power + REGULARISER * control.taps * update.secondary.gain * update.peak + _LEAST_POWER


@inlined
def adapt(
    update: FxLms, control: ControlFilter, references: Line, errors: Floats, t: int, free: bool
) -> None:
    """Take the errors that followed the block's drive t. `free` says that the limiter let it pass."""
    if update.step_size == 0:
        return
    step = update.step_size if free and update.missing == 0 else 0.0
    update.missing = max(update.missing - 1, 0)
    if update.normalised:
        step /= _denominator(update, control, references, t)
    for m in range(update.secondary.outputs):
        update.gains[m][t] = step * errors[m]
        if BLOCK > 1:
            correct_outputs(update.lags, control.outputs[: control.speakers], m, t, update.gains[m][t])
    update.pending = t + 1
