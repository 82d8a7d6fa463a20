"""What the rules that whiten r share: a penalty on the filter's high frequencies while the error is loud.

They learn as fast where the noise is faint as where it is loud. A speaker that is a little later than its
model has the wrong sign at high frequencies, and there they would run away within a second. The penalty is
on the differences between neighbouring taps, since an error in timing grows with frequency as those do. It
follows the share of the noise that is left, so it fades as a filter converges, and rises to stop a runaway.
"""

from typing import Final

from antinoise.control.updates.filtered import FilteredX
from antinoise.control.updates.rule import Wiring
from antinoise.dsp.arithmetic import add_scaled, set_scaled
from antinoise.dsp.fir import at
from antinoise.native.compiler import inlined
from antinoise.native.numbers import TINY
from antinoise.native.parts import Floats

_DOUBT_S = 1e-4  # of the model's timing
_WEIGHT = 3.0  # of the error that this would cause, while all of the noise is left
_MOST_SHARE = 100.0
_GAIN_DOUBT = 0.25  # an error at every frequency, which keeps the bass small where the speaker is weak


class Whitening(FilteredX):
    doubt: Final[float]  # in samples, squared, times the weight
    likeness: Final[float]  # a tap's difference is from this much of the tap before
    residual: float  # the recent power of the errors
    made: float  # and of what the model makes of the drive

    def __init__(self, wiring: Wiring, *, caution: float, history: int = 0) -> None:
        super().__init__(wiring, history=history, caution=caution)
        samples = max(_DOUBT_S * wiring.sample_rate, 1.0)
        self.doubt, self.likeness = _WEIGHT * samples**2, 1 - _GAIN_DOUBT / samples


@inlined
def follow_penalty(rule: Whitening, errors: Floats, t: int) -> float:
    """The cost of a squared difference between taps, in squared errors. Call it after `follow_power`."""
    control, sound, drive = rule.control, 0.0, 0.0
    for m in range(rule.secondary.outputs):
        sound += errors[m] * errors[m]
    for k in range(control.speakers):
        y = at(rule.drives, k, t)[0]
        drive += y * y
    rule.residual += rule.stray_rate * (sound + TINY - rule.residual)
    rule.made += rule.stray_rate * (rule.secondary.gain * drive / control.speakers + TINY - rule.made)
    # The first takes a runaway for noise, and the second is of little use without a primary path.
    noise = min(rule.residual + rule.made, rule.explained * rule.loudness) + TINY
    share = min(rule.residual / noise, _MOST_SHARE)
    return rule.doubt * share * share * rule.power / (control.taps * control.speakers * control.references)


@inlined
def set_roughness(rule: Whitening, out: Floats, scale: float, weights: Floats) -> None:
    """`scale` times the gradient of half the sum of the squared differences between neighbouring taps."""
    count, likeness = rule.control.taps - 1, rule.likeness
    set_scaled(out, scale * likeness * likeness, weights, count)
    out[count] = 0.0
    add_scaled(out, -scale * likeness, weights[1:], count)
    add_scaled(out[1:], scale, weights[1:], count)
    add_scaled(out[1:], -scale * likeness, weights, count)
