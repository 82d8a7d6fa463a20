"""The last resort: duck the drive within a millisecond or two when the error runs away.

The guard does not trust the model of the speaker. It holds the error against what the reference says
it would be with control off, and against what it really heard while the drive was down. A loud
bystander therefore costs one short duck. Each further duck soon after is a strike, and two if the last
one brought quiet. From `FAULT_STRIKES` on, the filter shrinks and the ducks grow longer.
"""

import numpy as np

from antinoise.acoustics.arrays import Array
from antinoise.acoustics.plant import Plant
from antinoise.native.compiler import inlined

SAMPLE_MARGIN = 32.0  # one sample of the error may pass the expected peak by 15 dB,
FAST_MARGIN = 5.0  # its 2 ms power by 7 dB,
SLOW_MARGIN = 2.5  # and its 200 ms power the expected mean by 4 dB
CREST = 4.0  # the 2 ms peaks of noise over its mean power
PEAK_SHORTFALL = 1.5  # a peak that may grow only slowly settles this far below the true ones
MOST_MISMATCH = 1000.0  # a drive that would need more power gain than this over the model's is not heard
RECOVERY = 0.25  # of the fast smoothing: 8 ms
FAINT = 0.1  # the drive is not heard until it has faded in this far
LEAST_OFFSET_SHARE = 0.003  # of the usual rate, however loud it has become
QUIET = 0.15  # a duck has brought quiet if it left this share of the error
HOWL_SETTLING = 4
FAULT_STRIKES = 3
STEP_CUT, FILTER_CUT = 0.5, 0.25  # at each duck from then on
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
        ("level_release", "f8"),
        ("bass_rate", "f8"),
        ("usual_offset_rate", "f8"),
        ("most_offset_rate", "f8"),
        ("settling", "i8"),  # for the speaker's sound to die down
        ("listening", "i8"),
        ("probation", "i8"),
        ("speaker_gain", "f8"),  # the model's greatest power gain
        ("off_gain", "f8"),  # error power over reference power, with control off; 0 if unknown
        # Powers.
        ("error_fast", "f8"),
        ("error_slow", "f8"),
        ("reference_fast", "f8"),
        ("reference_slow", "f8"),
        ("reference_peak", "f8"),
        ("drive_peak", "f8"),
        ("heard_on", "f8"),  # the error's peak at the start of the last duck
        ("heard_ducked", "f8"),  # and at its end
        ("heard_off", "f8"),  # the most that was lately heard with the drive down
        # The duck.
        ("duck", "f8"),  # multiplies the drive
        ("descent", "f8"),  # taken from it each sample of a hold
        ("recovery", "f8"),  # added to it each sample
        ("hold_left", "i8"),
        ("hold_listening", "i8"),  # how much of the hold, at its end, is for listening
        ("probation_left", "i8"),
        ("strikes", "i8"),
        ("ducks", "i8"),
        # How fast the offsets of each kind of sensor are followed, and its recent peak power.
        ("reference_offset_rate", "f8"),
        ("reference_level", "f8"),
        ("error_offset_rate", "f8"),
        ("error_level", "f8"),
    ],
    align=True,
)


def echo_samples(model: Plant) -> int:
    """How long the speakers take to deliver most of their sound."""
    energy = np.cumsum((model.secondary**2).sum((0, 1)))
    return int(np.searchsorted(energy, 0.85 * energy[-1]))


def new_guard(model: Plant, enabled: bool) -> Array:
    """One record of GUARD."""
    guard, millisecond = np.zeros(1, GUARD), max(model.sample_rate / 1000, 1)
    guard["enabled"] = enabled
    guard["fast"], guard["slow"] = 1 / (2 * millisecond), 1 / (200 * millisecond)
    guard["peak_release"], guard["peak_growth"] = 1 - 1 / (1500 * millisecond), 1 + 1 / (120 * millisecond)
    guard["heard_release"] = 1 - 1 / (2000 * millisecond)
    guard["bass_rate"] = 1 / (10 * millisecond)
    guard["level_release"] = 1 - 1 / (100 * millisecond)
    guard["usual_offset_rate"], guard["most_offset_rate"] = 1 / (500 * millisecond), 1 / (20 * millisecond)
    guard["reference_offset_rate"] = guard["error_offset_rate"] = guard["most_offset_rate"]
    guard["settling"] = echo_samples(model) + 2 * millisecond
    # Listening spans a period of a low voice, unless the settling has used up the time for it.
    guard["listening"] = max(5 * millisecond, 14 * millisecond - guard["settling"][0])
    guard["probation"] = 1000 * millisecond
    guard["speaker_gain"] = (np.abs(np.fft.rfft(model.secondary)) ** 2).sum((0, 1)).max()
    if model.primary is not None:
        guard["off_gain"] = (model.primary**2).sum() / model.references
    guard["duck"], guard["recovery"] = 0 if enabled else 1, RECOVERY * guard["fast"]  # so it fades in
    return guard


@inlined
def watch(guard: Array, reference_power: float, error_power: float, drive_power: float) -> bool:
    """Take one sample's powers, summed over channels, and set `duck`. True if the filter must shrink."""
    g = guard[0]
    g.error_fast += g.fast * (error_power - g.error_fast)
    g.error_slow += g.slow * (error_power - g.error_slow)
    g.drive_peak = max(g.drive_peak * (1 - g.slow), drive_power)
    unheard = MOST_MISMATCH * g.speaker_gain * g.drive_peak < max(g.error_fast, error_power)
    unheard |= g.duck < FAINT and g.ducks == 0
    if unheard:
        g.heard_off = max(g.heard_off, g.error_fast)
    _follow_reference(guard, reference_power, unheard)
    if g.hold_left > 0:
        _hold(guard)
        return False

    if g.heard_off > CREST * g.error_slow:
        g.heard_off *= g.heard_release
    expected = PEAK_SHORTFALL * g.off_gain * g.reference_peak
    spike = error_power > SAMPLE_MARGIN * max(expected, CREST * g.heard_off) and g.error_fast > expected
    surge = g.error_fast > FAST_MARGIN * max(expected, g.heard_off)
    usual = g.off_gain * min(g.reference_slow, g.reference_peak)
    swell = g.error_slow > SLOW_MARGIN * max(usual, g.heard_off / CREST)
    if (spike or surge or swell) and not unheard:
        # A sharp edge on the drive is a click, so only an emergency gets one.
        g.descent = g.fast * (4 if spike or g.probation_left > 0 else 0.7)
        return _trip(guard)
    g.duck = min(g.duck + g.recovery, 1.0)
    if g.duck == 1 and g.probation_left > 0:
        g.probation_left -= 1
        if g.probation_left == 0:
            g.strikes = 0
    return False


@inlined
def _follow_reference(guard: Array, power: float, unheard: bool) -> None:
    g = guard[0]
    g.reference_fast += g.fast * (power - g.reference_fast)
    g.reference_slow += g.slow * (power - g.reference_slow)
    if g.hold_left > 0:
        return
    g.reference_peak *= g.peak_release
    ordinary = g.error_fast < max(g.off_gain * g.reference_peak, g.heard_off)
    if unheard or g.error_fast <= QUIET * g.heard_off or (g.duck < 0.5 and g.ducks == 0):
        g.reference_peak = max(g.reference_peak, g.reference_fast)
    elif ordinary and g.reference_fast > g.reference_peak:
        # In a howl the reference grows with the error, and must not be allowed to excuse it.
        g.reference_peak *= g.peak_growth


@inlined
def _hold(guard: Array) -> None:
    """One sample of a duck: first wait for our own sound to die down, then listen."""
    g = guard[0]
    g.hold_left -= 1
    g.duck = max(g.duck - g.descent, 0.0)
    if g.hold_left < g.hold_listening:
        g.heard_ducked = max(g.heard_ducked, g.error_fast)
    else:
        g.heard_on = max(g.heard_on, g.error_fast)
    if g.hold_left == g.hold_listening:
        # What is heard from now on must not be the smoothing's memory of our own sound.
        g.error_fast = g.error_slow = g.reference_fast = 0.0
    if g.hold_left == 0:
        g.heard_off = max(g.heard_off, g.heard_ducked)
        g.reference_peak = min(g.reference_peak, CREST * g.reference_fast)
        if g.strikes >= FAULT_STRIKES and g.reference_fast > 0:  # a long listen outweighs what was believed
            g.off_gain = min(g.off_gain, g.heard_ducked / (2 * g.reference_fast))
        if g.heard_ducked < QUIET * g.heard_on:
            g.recovery /= 2  # it may well have been our doing
        else:
            g.heard_off = max(g.heard_off, g.heard_on / 2)


@inlined
def _trip(guard: Array) -> bool:
    g = guard[0]
    if g.probation_left > 0:
        g.strikes = min(g.strikes + (2 if g.heard_ducked < QUIET * g.heard_on else 1), MOST_STRIKES)
    faulty = g.strikes >= FAULT_STRIKES
    patience = 1 << (g.strikes - 1) if faulty else 1
    if faulty:
        g.heard_off = 0.0  # short ducks may have heard our own echo
    g.ducks += 1
    g.heard_on, g.heard_ducked = g.error_fast, 0.0
    # If the reference has risen too it may be a howl, which picks a resonance and so rings on.
    settling = g.settling * (HOWL_SETTLING if g.reference_fast > 2 * g.reference_peak else 1)
    g.hold_left = patience * (settling + g.listening)
    g.hold_listening = max(g.listening, g.hold_left - 3 * settling)
    g.recovery = RECOVERY * g.fast / patience
    g.probation_left = patience * g.probation
    return faulty


@inlined
def next_offset_rate(guard: Array, rate: float, level: float, power: float) -> tuple[float, float]:
    """The rate and the level after a sample of `power`.

    An offset is a running mean in which each sample counts inversely to the level at the time. So it is
    found soon, as 1 / n, and a loud passage leaves nothing behind in the quiet that follows.
    """
    g = guard[0]
    new_level = max(level * g.level_release, power)
    share = rate * level if level > 0 else rate * new_level
    rate = share / (share + (1 - g.usual_offset_rate) * new_level) if new_level > 0 else rate
    return min(max(rate, LEAST_OFFSET_SHARE * g.usual_offset_rate), g.most_offset_rate), new_level
