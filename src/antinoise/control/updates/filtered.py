"""What the filtered-x rules share: r, which is the reference through the model, and its power."""

from typing import Final

from antinoise.acoustics.arrays import Array
from antinoise.control.sample.filter import weights_of
from antinoise.control.updates.rule import Rule, Wiring, prepare_updates
from antinoise.dsp.arithmetic import dot
from antinoise.dsp.fir import LONGEST_BLOCK, Line, add_response, advance, at, mirror, response_at
from antinoise.native.compiler import compiled, exact, inlined
from antinoise.native.numbers import TINY
from antinoise.native.parts import Floats
from antinoise.native.slots import implements

_LEAST_POWER = 1e-22  # 1 / this, times the largest error, still fits in single precision
_REGULARISER = 1e-7
_STRAY_S = 0.03  # over which the errors and the references are compared
_MARGIN = 2.0  # errors up to this many times what the model's primary path makes are not stray
_UNKNOWN_GAIN = 100.0  # in place of that path's, if the model has none
_MOST_EXCESS = 1e4
_OWN_SOUND = 100.0  # times what the model makes of the drive, is never stray: a runaway must not hide as such


class FilteredX(Rule):
    filtered: Line  # r: (microphones, speakers, references)
    count: int  # samples in this block
    power: float  # r . r, as a running sum
    fresh_power: float  # the same from a later start, to replace it before rounding builds up
    fresh_samples: int
    peak: float  # of the reference's power
    peak_decay: Final[float]
    regulariser: Final[float]  # beta, over the power that r would have if x stayed at that peak
    stray: float  # the recent power of the errors, beyond what the speakers could have made
    loudness: float  # and that of the references
    excess: float  # of the first over what the second explains
    stray_rate: Final[float]
    explained: Final[float]  # the most that the first may be over the second, for a full step

    def __init__(
        self, wiring: Wiring, *, blockwise: bool = True, history: int = 0, caution: float = 0
    ) -> None:
        """`history` is how many samples r keeps beyond the filter's taps.

        A rule that takes large steps gives a `caution` as its regulariser. It must hold back as a sound
        starts, while r still lags behind the error, and for a tone in a notch of the path, where the update's
        own sidebands are far louder than r. So large a beta must fade as soon as a sound has passed through.
        """
        super().__init__(wiring, blockwise=blockwise)
        control, secondary = self.control, self.secondary
        channels = secondary.outputs * control.speakers * control.references
        self.filtered = Line(channels, control.taps + history + 2 * LONGEST_BLOCK)
        half_life = control.taps + secondary.coefficients.shape[-1] if caution else wiring.sample_rate
        self.regulariser, self.peak_decay = (
            caution or _REGULARISER,
            0.5 ** (1 / half_life),
        )
        self.stray_rate = 1 / (1 + _STRAY_S * wiring.sample_rate)
        self.explained = _MARGIN * (_UNKNOWN_GAIN if wiring.primary is None else _mean_gain(wiring.primary))

    @property
    def weight_count(self) -> int:
        return self.control.speakers * self.control.references * self.control.taps

    @property
    def filtering_macs(self) -> int:
        """For r, at each sample."""
        return len(self.filtered.samples) * self.secondary.coefficients.shape[-1]

    @property
    def modifying_macs(self) -> int:
        """For the modified errors."""
        return self.filtering_macs // self.control.references + self.secondary.outputs * self.weight_count


def _mean_gain(paths: Array) -> float:
    """In power, for white noise. The gain at a resonance would excuse other sound at every frequency."""
    return (paths**2).sum() / paths.shape[1]


@inlined
def filter_reference(rule: FilteredX, count: int, done: int) -> None:
    """Work out r for a block of `count` samples, after one of `done`."""
    control = rule.control
    rule.count = count
    advance(rule.filtered, done)
    for pair in range(rule.secondary.outputs * control.speakers):
        for j in range(control.references):
            channel = pair * control.references + j
            r = at(rule.filtered, channel, 0)
            add_response(r, count, rule.secondary, pair, rule.references, j)
            mirror(rule.filtered, channel)


@implements(prepare_updates)
def _prepare_updates(rule: FilteredX, count: int, done: int) -> None:
    filter_reference(rule, count, done)


@inlined
def recent(rule: FilteredX, microphone: int, row: int, t: int) -> Floats:
    """The r that goes with one row of the weights at sample t, oldest first as they are."""
    control = rule.control
    return at(rule.filtered, microphone * control.speakers * control.references + row, t + 1 - control.taps)


@exact
def _wariness(rule: FilteredX, errors: Floats, loudness: float, t: int) -> float:
    """What the step is divided by: 1, unless the errors have been louder than the references can explain.

    From other sound in a quiet room, a normalised rule would learn a filter that blasts the next noise.
    """
    sound, drive = 0.0, 0.0
    for m in range(rule.secondary.outputs):
        sound += errors[m] * errors[m]
    for k in range(rule.control.speakers):
        drive += at(rule.drives, k, t)[0] ** 2
    rule.stray += rule.stray_rate * (sound - _OWN_SOUND * rule.secondary.gain * drive + TINY - rule.stray)
    rule.loudness += rule.stray_rate * (loudness + TINY - rule.loudness)
    allowed = rule.explained * rule.loudness + TINY
    if rule.stray <= allowed and rule.excess <= 1:
        return 1.0
    # It falls slowly, since r is still faint when a noise has just reached the references.
    rule.excess = max(min(rule.stray / allowed, _MOST_EXCESS), rule.excess * (1 - 4 * rule.stray_rate), 1.0)
    return rule.excess * rule.excess


@exact
def follow_power(rule: FilteredX, errors: Floats, t: int) -> float:
    """``r . r + beta``, over all channels, times `_wariness`. Call it once for each sample."""
    control = rule.control
    entering, leaving, loudness = 0.0, 0.0, 0.0
    for channel in range(rule.secondary.outputs * control.speakers * control.references):
        r = at(rule.filtered, channel, t - control.taps)
        entering += r[control.taps] * r[control.taps]
        leaving += r[0] * r[0]
    rule.fresh_power += entering
    rule.fresh_samples += 1
    rule.power = max(rule.power + entering - leaving, rule.fresh_power)
    if rule.fresh_samples == control.taps:
        rule.power = rule.fresh_power
        rule.fresh_power = 0.0
        rule.fresh_samples = 0
    for j in range(control.references):
        x = at(rule.references, j, t)[0]
        loudness += x * x
    # Beta follows the reference's recent peak, so that the level drops out of the result.
    rule.peak = max(rule.peak * rule.peak_decay, loudness + TINY)
    power = rule.power + rule.regulariser * control.taps * rule.secondary.gain * rule.peak + _LEAST_POWER
    return power * _wariness(rule, errors, loudness, t)


@compiled
def modified_error(rule: FilteredX, microphone: int, error: float, t: int) -> float:
    """``e + s * y - w . r``: the error, had the weights always been as they are now.

    It takes the path's delay out of the rule's own loop, which may then take far larger steps.
    """
    control = rule.control
    weights = weights_of(control, control.current)
    for k in range(control.speakers):
        error += response_at(rule.secondary, microphone * control.speakers + k, rule.drives, k, t)
    for row in range(len(weights)):
        error -= dot(weights[row], recent(rule, microphone, row, t), control.taps)
    return error


@inlined
def refilter_next(rule: FilteredX, t: int) -> None:
    """Work out the block's output after sample t, for a rule that changes the weights at every sample."""
    control = rule.control
    weights = weights_of(control, control.current)
    control.stepwise = True
    for k in range(control.speakers if t + 1 < rule.count else 0):
        y = 0.0
        for j in range(control.references):
            x = at(rule.references, j, t + 2 - control.taps)
            y += dot(weights[k * control.references + j], x, control.taps)
        control.outputs[k][t + 1] = y
