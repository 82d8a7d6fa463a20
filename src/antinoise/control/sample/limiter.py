"""The last resort: one gain on the drive, which needs no co-processor.

It looks ahead: the anti-noise that the model predicts may not pass the disturbance that the error
microphones have confirmed. And it listens: when the error passes the level with control off, it ducks the
drive, waits for the echo, and hears whether that was the drive's doing. If so it is a strike, and the gain
comes back more slowly. If not, that much sound is double-talk, and is allowed.
"""

import math
from typing import Final

import numpy as np

from antinoise.acoustics.plant import Plant
from antinoise.control.settings import Settings, power_ratio
from antinoise.dsp import fir
from antinoise.dsp.arithmetic import energy
from antinoise.dsp.fir import LONGEST_BLOCK, Fir, Line
from antinoise.dsp.minimum_phase import MinimumPhase, earliest_responses
from antinoise.native.compiler import compiled, inlined
from antinoise.native.numbers import TINY, clip, count_up, ease
from antinoise.native.parts import Floats, Part, Rows, zeros
from antinoise.native.vectors import repeat_block, store

_UNPROVEN = 0.03  # of its mean gain: the speaker counts as this loud for a drive that is just starting
_TAKEN_OFF = 0.4  # of the noise, as far as a limiter with no error microphone trusts the model
_INSTANT = 0.3  # one sample of plain wide noise can stand out as far as a jump does


class Limiter(Part):
    """Levels are powers, summed over channels. Rates and factors are per sample; see `Settings`."""

    weakest: Final[float]
    growth: Final[float]
    foretold: Final[float]
    fast: Final[float]
    slow: Final[float]
    release: Final[float]
    patience: Final[float]
    headroom: Final[float]
    crest: Final[float]
    surge: Final[float]
    swell: Final[float]
    slack: Final[float]
    strike: Final[float]
    fastest_recovery: Final[float]
    slowest_recovery: Final[float]
    echo: Final[float]
    listening: Final[int]
    closed: Final[bool]  # whether it also cancels what no reference hears

    secondary: Fir  # the model
    lookahead: Fir  # for each speaker, the earliest response with the model's magnitude
    earliest: MinimumPhase
    wanted: Line  # the drive before the gain
    ahead: Rows  # the block of that through `lookahead`
    anti_noise: Rows  # the block of the played drive through `secondary`

    settling: int  # samples until the model's echo has died away
    staged_settling: int
    off_gain: float  # error power over reference power, with control off
    reference_fast: float
    reference_slow: float
    reference_peak: float
    error_fast: float
    error_slow: float
    disturbance: float  # as the model rebuilds it
    confirmed: float  # the peak of that, as far as the reference explains it
    heard: float  # the same, but it rises only to what is heard with the drive down
    calm: float  # the mean of the rebuilt disturbance, which falls freely and rises slowly
    double_talk: float  # error peaks up to this are not the drive's doing
    coming: float  # the anti-noise of the wanted drive
    instant: float  # the same over a few samples, or over one while it holds back
    predicted: float  # its peak
    drive_peak: float  # through a speaker that played all frequencies alike
    drive_slow: float
    ahead_now: float
    ahead_slow: float  # `lookahead` cannot see speakers cancel one another, so these two calibrate it
    anti_noise_slow: float
    ceiling: float  # the gain that looking ahead allows
    duck: float  # the gain that listening allows, before it is eased
    pace: float  # of this duck's fades
    recovery: float
    holding: bool
    hold_left: int
    heard_on: float  # the error's peak while the drive's sound lasts
    heard_off: float  # and while it listens
    ducks: int
    strikes: int  # zero again once all is well

    def __init__(self, model: Plant, secondary: Fir, settings: Settings, *, closed: bool) -> None:
        rate, speakers, taps = model.sample_rate, model.speakers, model.secondary.shape[2]
        self.fast, self.slow = (min(1 / (s * rate), 0.25) for s in (settings.fast_s, settings.slow_s))
        self.weakest, self.growth = power_ratio(settings.weakest_db), power_ratio(settings.growth_db)
        self.release = power_ratio(-settings.release_db_per_s / rate)
        self.patience = power_ratio(-settings.double_talk_db_per_s / rate)
        self.headroom, self.crest = power_ratio(settings.headroom_db), power_ratio(settings.crest_db)
        self.surge, self.swell = power_ratio(settings.surge_db), power_ratio(settings.swell_db)
        self.slack, self.strike = power_ratio(settings.slack_db), power_ratio(settings.strike_db)
        self.foretold = power_ratio(settings.foretold_db)
        self.fastest_recovery = min(1 / (settings.fade_in_s * rate), 1)
        self.slowest_recovery = self.strike / (settings.longest_recovery_s * rate)
        self.recovery, self.pace = self.strike / (settings.start_s * rate), 1
        self.echo, self.listening = power_ratio(settings.echo_db), math.ceil(1.5 * settings.fast_s * rate)
        # It starts by listening, until a first command can act.
        self.holding, self.hold_left = True, round(2 * settings.hop_s * rate)
        length = min(taps, math.ceil(3 * settings.fast_s * rate))
        self.secondary, self.lookahead = secondary, Fir(np.zeros((speakers, 1, length)))
        self.wanted, self.earliest = Line(speakers, length), MinimumPhase(speakers, length)
        self.ahead, self.anti_noise = zeros(speakers, LONGEST_BLOCK), zeros(model.microphones, LONGEST_BLOCK)
        self.closed, self.off_gain = closed, model.references == 0
        if model.primary is not None:
            self.off_gain = (model.primary**2).sum() / model.references


@compiled
def stage_lookahead(limiter: Limiter, secondary: Rows) -> None:
    fir.stage_responses(limiter.lookahead, earliest_responses(limiter.earliest, secondary))
    taps, allowed = secondary.shape[1], limiter.echo * energy(secondary)
    while allowed > 0 and taps > 0:
        taps -= 1
        for pair in range(len(secondary)):
            allowed -= secondary[pair][taps] ** 2
    limiter.staged_settling = taps + 2


@inlined
def commit_lookahead(limiter: Limiter) -> None:
    fir.commit_responses(limiter.lookahead)
    limiter.settling = limiter.staged_settling


@inlined
def begin_limiting(limiter: Limiter, drives: Line, count: int, done: int) -> None:
    """Work out what the drives before a block of `count` samples do in it."""
    fir.advance(limiter.wanted, done)
    fir.filter_block(limiter.anti_noise, count, limiter.secondary, drives)
    for k in range(limiter.secondary.inputs):
        store(limiter.ahead[k], 0, repeat_block(0.0))
        fir.add_response(limiter.ahead[k], count, limiter.lookahead, k, limiter.wanted, k)


@inlined
def look_ahead(limiter: Limiter, wanted: Rows, t: int, reference_power: float) -> float:
    """The gain for column t of the wanted drives."""
    power, drive, speakers = TINY, 0.0, limiter.secondary.inputs
    for k in range(speakers):
        fir.put(limiter.wanted, k, t, wanted[k][t])
        fir.add_onset(limiter.ahead[k], limiter.lookahead, k, t, wanted[k][t])
        power += limiter.ahead[k][t] ** 2
        drive += wanted[k][t] ** 2 * limiter.secondary.gain / speakers
    limiter.ahead_now = power
    limiter.reference_fast += limiter.fast * (reference_power + TINY - limiter.reference_fast)
    limiter.reference_slow += limiter.slow * (reference_power + TINY - limiter.reference_slow)
    limiter.reference_peak = max(limiter.reference_peak * limiter.release, limiter.reference_fast)
    in_the_air = limiter.slow * (limiter.settling + limiter.listening) * limiter.confirmed + TINY
    power *= min((limiter.anti_noise_slow + in_the_air) / (limiter.ahead_slow + TINY), 1.0)
    # A drive that the model says is hardly heard may still thump, so it must grow into its allowance.
    power += drive * clip(
        limiter.confirmed / (limiter.growth * limiter.drive_slow + TINY), limiter.weakest, _UNPROVEN
    )
    power += limiter.foretold * limiter.off_gain * reference_power  # a jump shows there first
    limiter.instant += (_INSTANT if limiter.ceiling == 1 else 1.0) * (power + TINY - limiter.instant)
    limiter.coming += limiter.fast * (power + TINY - limiter.coming)
    limiter.predicted = max(
        limiter.predicted * (1 - 4 * limiter.slow), limiter.coming, limiter.instant / limiter.crest
    )
    room = limiter.headroom * limiter.confirmed + TINY
    limiter.ceiling = min(limiter.ceiling + limiter.fast, 1.0)
    if limiter.predicted * limiter.ceiling**2 > room:
        limiter.ceiling = math.sqrt(room / limiter.predicted)
    gain = limiter.ceiling * ease(limiter.duck)
    limiter.drive_peak = max(limiter.drive_peak * (1 - 3 * limiter.slow), gain * gain * drive + TINY)
    limiter.drive_slow += limiter.slow * (gain * gain * drive + TINY - limiter.drive_slow)
    return gain


@inlined
def _pace(limiter: Limiter, masking: float) -> float:
    """A quick change of gain turns a drive that the speaker hardly plays into a thump that it does."""
    return min(5 * masking / limiter.drive_peak + 0.03, 1.0)


@inlined
def _begin_duck(limiter: Limiter) -> None:
    limiter.ducks = count_up(limiter.ducks)
    limiter.holding, limiter.hold_left = True, limiter.settling + limiter.listening
    limiter.heard_on = limiter.error_fast
    limiter.pace = _pace(limiter, limiter.error_fast)


@inlined
def _judge(limiter: Limiter) -> bool:
    """One sample of a duck: fade out, wait for the echo, and listen. True at a strike."""
    if limiter.duck > 0:
        limiter.duck = max(limiter.duck - limiter.fast * limiter.pace, 0.0)
    else:
        limiter.hold_left -= 1
    if limiter.hold_left >= limiter.listening:
        limiter.heard_on, limiter.heard_off = max(limiter.heard_on, limiter.error_fast), 0.0
        if limiter.hold_left == limiter.listening:
            limiter.error_fast = TINY  # so that it holds no memory of the drive's sound
        return False
    limiter.heard_off = max(limiter.heard_off, limiter.error_fast)
    fallen = limiter.heard_off < 2 * limiter.strike * limiter.heard_on and limiter.ducks > 0
    if limiter.hold_left > (-6 * limiter.listening if fallen else 0):  # the noise may only have paused
        return False
    struck = fallen and limiter.heard_off < limiter.strike * limiter.heard_on
    # What has fallen, if not far enough for a strike, is partly the drive's echo.
    noise = (limiter.heard_off - limiter.strike * limiter.heard_on) / (1 - limiter.strike)
    noise = clip(noise, TINY, limiter.heard_off)
    limiter.holding, limiter.error_slow = False, TINY
    limiter.pace = max(limiter.pace, _pace(limiter, noise))
    limiter.confirmed, limiter.heard = max(limiter.confirmed, noise), max(limiter.heard, noise)
    limiter.calm = max(limiter.calm, noise / 2)
    if limiter.ducks > 0 and not fallen:
        limiter.double_talk = max(limiter.double_talk, 2 * noise)
    if limiter.off_gain == 0:
        limiter.off_gain = limiter.heard / limiter.reference_peak
    if struck:
        limiter.strikes, limiter.double_talk = count_up(limiter.strikes), TINY
        # The peaks may have been a howl's.
        limiter.confirmed = min(limiter.confirmed, 2 * limiter.heard)
        limiter.reference_peak = min(limiter.reference_peak, 4 * limiter.reference_fast)
        limiter.recovery = max(limiter.recovery * limiter.strike, limiter.slowest_recovery)
    return struck


@inlined
def _unreferenced(limiter: Limiter) -> float:
    """A closed loop's own howl raises the rebuilt disturbance. This is how much of that is believed."""
    limiter.calm += limiter.slow * (min(limiter.disturbance, 2.5 * limiter.calm) - limiter.calm) + TINY
    cancelled = clip(limiter.heard / (8 * max(limiter.error_slow, limiter.error_fast)), 1.0, 1e3)
    return min(limiter.heard * cancelled, 2 * limiter.calm)


@inlined
def _follow_levels(limiter: Limiter, errors: Floats, error_power: float, drives: Line, t: int) -> None:
    anti_noise, disturbance, speakers = TINY, TINY, limiter.secondary.inputs
    for m in range(limiter.secondary.outputs):
        for k in range(speakers):
            fir.add_onset(
                limiter.anti_noise[m], limiter.secondary, m * speakers + k, t, fir.at(drives, k, t)[0]
            )
        anti_noise += limiter.anti_noise[m][t] ** 2
        disturbance += (errors[m] + limiter.anti_noise[m][t]) ** 2
    gain_squared = (limiter.ceiling * ease(limiter.duck)) ** 2
    limiter.anti_noise_slow += limiter.slow * (anti_noise - limiter.anti_noise_slow)
    limiter.ahead_slow += limiter.slow * (gain_squared * limiter.ahead_now + TINY - limiter.ahead_slow)
    limiter.error_fast += limiter.fast * (error_power + TINY - limiter.error_fast)
    limiter.error_slow += limiter.slow * (error_power + TINY - limiter.error_slow)
    limiter.disturbance += limiter.fast * (disturbance - limiter.disturbance)
    plausible = limiter.off_gain * limiter.reference_peak
    plausible = limiter.slack * max(plausible, _unreferenced(limiter) if limiter.closed else 0.0)
    undriven = limiter.error_fast if limiter.holding and limiter.ducks == 0 else TINY  # at the start
    # An error above the rebuilt disturbance is anti-noise for a noise that is not there.
    unmatched = limiter.error_fast > 2 * limiter.disturbance + limiter.confirmed / 4
    kept = limiter.confirmed * (1 - limiter.fast / 2 if unmatched else limiter.release)
    # A wrong model rebuilds a howl as noise, so an error that is louder than any heard confirms nothing.
    explained = limiter.disturbance if limiter.error_fast < 2 * limiter.heard + limiter.double_talk else 0.0
    limiter.confirmed = max(kept, min(explained, plausible), undriven)
    if limiter.closed:
        limiter.confirmed = min(limiter.confirmed, plausible)
    limiter.heard = max(limiter.heard * (limiter.patience if limiter.heard > kept else 1.0), undriven)
    limiter.double_talk = max(limiter.double_talk * limiter.patience, TINY)


@inlined
def guess_errors(limiter: Limiter, errors: Floats) -> float:
    """The error's power with no microphone: the wanted anti-noise stands for the noise, and shows a howl."""
    power = limiter.ahead_now * (1 - _TAKEN_OFF * limiter.ceiling * ease(limiter.duck)) ** 2
    for m in range(limiter.secondary.outputs):
        errors[m] = math.sqrt(power / limiter.secondary.outputs)
    return power


@inlined
def listen(limiter: Limiter, errors: Floats, error_power: float, drives: Line, t: int) -> bool:
    """Take the errors that followed the block's drive t. True at a strike."""
    _follow_levels(limiter, errors, error_power, drives, t)
    if limiter.holding:
        return _judge(limiter)
    # A howl raises the references, and the rebuilt disturbance with them. Only `heard` is safe from it.
    foretold = limiter.off_gain * limiter.reference_slow
    usual = max(foretold + limiter.double_talk, limiter.confirmed / 2)
    usual = min(usual, 0.7 * limiter.heard + limiter.double_talk)
    peak = max(min(limiter.confirmed, limiter.heard), limiter.double_talk)
    if limiter.closed:  # double-talk is just more noise, and a howl shows as a drive that surges too
        usual = min(
            usual,
            max(foretold, min(0.7 * limiter.heard, 1.5 * limiter.calm)),
        )
        peak = min(peak, max(limiter.off_gain * limiter.reference_peak, min(limiter.heard, 3 * limiter.calm)))
        peak *= clip(4 * limiter.drive_slow / limiter.drive_peak, 0.5, 1.0)
    if limiter.error_fast > limiter.surge * peak or limiter.error_slow > limiter.swell * usual:
        _begin_duck(limiter)
    elif limiter.duck < 1:
        slope = min(limiter.recovery / limiter.strike, limiter.fastest_recovery * min(2 * limiter.pace, 1.0))
        limiter.duck = min(limiter.duck + slope, 1.0)
    elif limiter.recovery < limiter.fastest_recovery:
        limiter.recovery *= 1 + limiter.slow
    else:
        limiter.strikes = 0
    return False


@inlined
def clear_strikes(limiter: Limiter) -> None:
    """The co-processor has taken over whatever the strikes were for."""
    limiter.strikes, limiter.recovery = 0, limiter.fastest_recovery
