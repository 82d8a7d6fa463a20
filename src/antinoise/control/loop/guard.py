"""The last resort: duck the drive within a millisecond or two when the error runs away.

The guard trusts no model of the speaker. It holds the error against what the reference says it would
be with control off, and against what it really heard the last time it ducked. A loud bystander
therefore costs one short duck. Each further duck soon after is a strike, and two if the last one
brought quiet. From `FAULT_STRIKES` on, the filter shrinks and the ducks grow longer.
"""

import numpy as np

from antinoise.acoustics.arrays import Array
from antinoise.acoustics.plant import Plant
from antinoise.native.compiler import inlined

FAST_MARGIN = 4.0  # the error's 2 ms power may pass the expected peak by 6 dB
SLOW_MARGIN = 2.5  # and its 200 ms power the expected mean by 4 dB
CREST = 4.0  # the 2 ms peaks of noise over its mean power
CANCELLING = 0.1  # below this share of what is expected with control off, the error is not a howl
ONSET = 10.0  # the reference's 2 ms power over its mean, at a sudden start
QUIET = 0.2  # a duck has brought quiet if it left this share of the error
FAULT_STRIKES = 3
MOST_STRIKES = 8

GUARD = np.dtype(
    [
        # Settings: factors per sample, and times in samples.
        ("enabled", "i8"),
        ("fast", "f8"),
        ("slow", "f8"),
        ("peak_release", "f8"),
        ("peak_growth", "f8"),
        ("heard_release", "f8"),
        ("least_offset_rate", "f8"),
        ("settling", "i8"),  # for the speaker's sound to die down
        ("listening", "i8"),
        ("probation", "i8"),
        ("off_gain", "f8"),  # error power over reference power, with control off; 0 if unknown
        # Powers.
        ("error_fast", "f8"),
        ("error_slow", "f8"),
        ("reference_fast", "f8"),
        ("reference_slow", "f8"),
        ("reference_peak", "f8"),
        ("heard_off", "f8"),  # the error's peak at the end of the last duck
        ("heard_on", "f8"),  # and at its start
        # The duck.
        ("duck", "f8"),  # multiplies the drive
        ("recovery", "f8"),  # added to it each sample
        ("hold_left", "i8"),
        ("probation_left", "i8"),
        ("strikes", "i8"),
        ("ducks", "i8"),
        # How fast the sensors' offsets are followed.
        ("reference_offset_rate", "f8"),
        ("error_offset_rate", "f8"),
    ],
    align=True,
)


def new_guard(model: Plant, enabled: bool) -> Array:
    """One record of GUARD."""
    guard, millisecond = np.zeros(1, GUARD), max(model.sample_rate / 1000, 1)
    guard["enabled"] = enabled
    guard["fast"], guard["slow"] = 1 / (2 * millisecond), 1 / (200 * millisecond)
    guard["peak_release"], guard["peak_growth"] = 1 - 1 / (500 * millisecond), 1 + 1 / (50 * millisecond)
    guard["heard_release"] = 1 - 1 / (2000 * millisecond)
    guard["reference_offset_rate"] = guard["error_offset_rate"] = 1 / (20 * millisecond)
    guard["least_offset_rate"] = 1 / (2000 * millisecond)
    energy = np.cumsum((model.secondary**2).sum((0, 1)))
    guard["settling"] = np.searchsorted(energy, 0.75 * energy[-1]) + 3 * millisecond
    guard["listening"], guard["probation"] = 4 * millisecond, 1000 * millisecond
    if model.primary is not None:
        guard["off_gain"] = (model.primary**2).sum() / model.references
    guard["duck"], guard["recovery"] = 0 if enabled else 1, 1 / guard["listening"]  # so it fades in
    return guard


@inlined
def slower(guard: Array, offset_rate: float) -> float:
    """The next sample's rate. It falls as 1 / n, so that an offset is found soon and then left alone."""
    return max(offset_rate - offset_rate * offset_rate, guard[0].least_offset_rate)


@inlined
def watch(guard: Array, reference_power: float, error_power: float) -> bool:
    """Take one sample's powers, summed over channels, and set `duck`. True if the filter must shrink."""
    g = guard[0]
    g.error_fast += g.fast * (error_power - g.error_fast)
    g.error_slow += g.slow * (error_power - g.error_slow)
    g.reference_fast += g.fast * (reference_power - g.reference_fast)
    g.reference_slow += g.slow * (reference_power - g.reference_slow)
    vouched = g.reference_fast
    innocent = g.error_fast <= max(CANCELLING * g.off_gain * vouched, g.heard_off)
    if not (innocent or g.hold_left > 0 or (g.duck < 1 and g.probation_left == 0)):
        # In a howl the reference grows with the error, and must not be allowed to excuse it.
        vouched = min(vouched, g.reference_peak * g.peak_growth)
    elif vouched > ONSET * g.reference_slow:
        vouched *= FAST_MARGIN  # a sudden onset has a click in it, which off_gain does not allow for
    g.reference_peak = max(g.reference_peak * g.peak_release, vouched)

    if g.hold_left > 0:
        g.hold_left -= 1
        g.duck = max(g.duck - 2 * g.fast, 0.0)
        if g.hold_left < g.listening:
            g.heard_off = max(g.heard_off, g.error_fast)
        else:
            g.heard_on = max(g.heard_on, g.error_fast)
        return False

    if g.heard_off > CREST * g.error_slow:
        g.heard_off *= g.heard_release
    spike = g.error_fast > FAST_MARGIN * max(g.off_gain * g.reference_peak, g.heard_off)
    swell = g.error_slow > SLOW_MARGIN * max(g.off_gain * g.reference_slow, g.heard_off)
    if not (spike or swell):
        g.duck = min(g.duck + g.recovery, 1.0)
        if g.duck == 1 and g.probation_left > 0:
            g.probation_left -= 1
            if g.probation_left == 0:
                g.strikes = 0
        return False

    if g.probation_left > 0:
        g.strikes = min(g.strikes + (2 if g.heard_off < QUIET * g.heard_on else 1), MOST_STRIKES)
    faulty = g.strikes >= FAULT_STRIKES
    patience = 1 << (g.strikes - 1) if faulty else 1
    g.ducks += 1
    g.heard_on, g.heard_off, g.error_slow = g.error_fast, 0.0, 0.0
    g.hold_left = patience * (g.settling + g.listening)
    g.recovery = 1 / (patience * g.listening)
    g.probation_left = patience * g.probation
    return faulty
