"""How sure the estimator is of the speaker, and the level with control off that follows from that.

A wrong s shows as a p that wanders, since p takes up whatever the steady filter fails to cancel. So a
trusted copy of p follows only as fast as the novelty vouches for s, or while the drive is down. The distance
between the two is put down to s, as variance, and the level with control off comes from the trusted one.
"""

import math
from typing import Final

from antinoise.control.frame.estimator import Estimator
from antinoise.control.frame.feedback import open_loop_path
from antinoise.control.settings import Settings, power_ratio
from antinoise.dsp.arithmetic import add_scaled, dot, energy, fill, mix, set_scaled
from antinoise.dsp.bands import overall, power, spread
from antinoise.dsp.spectra import cross_power, shape, through
from antinoise.native.compiler import compiled
from antinoise.native.numbers import TINY
from antinoise.native.parts import Floats, Part, Rows, aligned, zeros

_DIP = 0.2  # of a band's gain: s may be this much in a dip inside it
_MOST_VARIANCE = 2.0
_BLAME = 3.0  # the variance that s is given, over the least that would explain how p has wandered
_DRIVEN = 0.1  # anti-noise of this share of the noise can mislead p


class Doubt(Part):
    """Gains are power gains in each band, as the mean over the microphones."""

    estimator: Estimator
    drift: Final[float]
    trusted: Rows  # the primary path
    given_gain: Rows  # (speakers, bands)
    gain: Rows
    most: Rows  # the larger of the two
    by_band: Rows  # the variance's share of variance and gain together
    weights: Floats  # how much each band matters
    overall: float  # `by_band` for the worst speaker
    audible: float  # the speakers' gain over the given one
    held: float  # the share of their sound that is within the span of the sample loop's model
    off_peak: float  # the level with control off, held for as long as an echo
    harm: float  # the error that the reference explains, over the level with control off
    double_talk: float  # the power of other sound, as far as it cannot be the drive's doing
    off_gain: float  # error power over reference power, with control off

    def __init__(self, estimator: Estimator, settings: Settings) -> None:
        self.estimator, self.trusted = estimator, aligned(estimator.primary.foreground)
        self.drift = power_ratio(settings.drift_db_per_s) * settings.hop_s
        self.audible = self.held = 1
        shape = estimator.secondary.variance.shape
        self.given_gain, self.gain, self.most, self.by_band = (zeros(*shape) for _ in range(4))
        self.weights = zeros(shape[1])


@compiled
def _gains(estimator: Estimator, out: Rows, paths: Rows) -> None:
    bands, one = estimator.window.bands, estimator.work.per_band[3]
    fill(out[0], TINY, len(out) * bands.count)
    for pair in range(len(paths)):
        power(one, bands, paths[pair : pair + 1], paths[pair:])
        add_scaled(out[pair % len(out)], len(out) / len(paths), one, bands.count)


@compiled
def _rescale(doubt: Doubt) -> None:
    """The error of s is judged against the gain that it has or was given, with the dips filled in."""
    estimator, secondary = doubt.estimator, doubt.estimator.secondary
    bands, now, given = estimator.window.bands, estimator.work.per_bin[0], estimator.work.per_bin[1]
    paths = estimator.feedback.given_secondary
    _gains(
        estimator,
        doubt.gain,
        open_loop_path(estimator.feedback, secondary.foreground, estimator.feedback.response),
    )
    for k in range(secondary.inputs):
        for band in range(bands.count):
            doubt.most[k][band] = max(doubt.gain[k][band], doubt.given_gain[k][band])
        scale = secondary.scale[k]
        set_scaled(scale, _DIP, spread(bands, doubt.most[k]), bands.bins)
        share = (1 - _DIP) / secondary.outputs
        for pair in range(k, len(secondary.foreground), secondary.inputs):
            cross_power(now, secondary.foreground[pair : pair + 1], secondary.foreground[pair:])
            cross_power(given, paths[pair : pair + 1], paths[pair:])
            for i in range(bands.bins):
                scale[i] += share * max(now[i], given[i])


@compiled
def distrust(doubt: Doubt, more: float) -> None:
    variance = doubt.estimator.secondary.variance
    for i in range(len(variance) * variance.shape[1]):
        variance[0][i] = min(variance[0][i] + more, _MOST_VARIANCE)


@compiled
def begin_doubt(doubt: Doubt) -> None:
    """Before the first hop."""
    _gains(doubt.estimator, doubt.given_gain, doubt.estimator.feedback.given_secondary)
    _rescale(doubt)
    distrust(doubt, 1.0 if doubt.estimator.tracking else 0.0)


@compiled
def attribute_change(doubt: Doubt, learning: bool) -> None:
    """Raise the variance of s by as much as would explain how far p has wandered."""
    estimator, secondary, work = doubt.estimator, doubt.estimator.secondary, doubt.estimator.work
    bands, x = estimator.window.bands, estimator.recent_reference
    wandered, off, follow = work.per_band[0], work.per_band[1], work.per_band[2]
    distance, harm = work.matrix[: len(doubt.trusted)], 0.0
    mix(distance, 0.0, 1.0, estimator.primary.foreground)
    mix(distance, 1.0, -1.0, doubt.trusted)
    sound = through(work.signals, distance, x, len(x))
    power(wandered, bands, sound, sound)
    sound = through(work.signals, doubt.trusted, estimator.recent_heard, len(x))
    power(off, bands, sound, sound)
    doubt.off_gain = overall(bands, off) / (energy(estimator.recent_heard) / bands.bins + TINY)
    add_scaled(off, 1.0 if estimator.branched else 0.0, estimator.noise_level, bands.count)
    for band in range(bands.count):
        error, anti = estimator.error_level[band], estimator.anti_level[band]
        harm += bands.widths[band] * min(
            estimator.left_level[band] + estimator.primary.explained[band], error
        )
        driven = 0.0 if learning else min(anti / (_DRIVEN * min(off[band], error) + TINY), 1.0)
        # A change that the filter has caught up with shows that s is good enough.
        caught_up = 1 - error / (wandered[band] + TINY)
        wandered[band] = driven * min(wandered[band], error)
        share = min(_BLAME * wandered[band] / (max(anti, off[band]) + TINY), _MOST_VARIANCE)
        vouched = 1 / (1 + 10 * secondary.dilution * secondary.clarity[band])
        for k in range(secondary.inputs):
            secondary.variance[k][band] = max(secondary.variance[k][band], share) + doubt.drift
        follow[band] = max(1 - driven, caught_up / 2, vouched / 2)
    other = min(overall(bands, estimator.noise_level), overall(bands, estimator.error_level))
    # A changed path looks the same at first, so the limiter is told of it by a decibel a hop.
    doubt.double_talk = min(other, max(1.25 * doubt.double_talk, overall(bands, off) / 2))
    doubt.off_peak = max(overall(bands, off), doubt.off_peak / 2) + TINY
    doubt.harm = harm / doubt.off_peak
    shape(distance, spread(bands, follow), distance)
    mix(doubt.trusted, 1.0, 1.0, distance)


@compiled
def sum_up(doubt: Doubt, learning: bool) -> None:
    estimator, bands, rows = doubt.estimator, doubt.estimator.window.bands, doubt.estimator.work.per_band
    weights, secondary, feedback, total = doubt.weights, estimator.secondary, estimator.feedback, TINY
    level = overall(bands, estimator.off_level) + overall(bands, estimator.error_level) + TINY
    for band in range(bands.count):
        off = estimator.off_level[band] + 1e-4 * estimator.error_level[band]  # p may not be known yet
        weights[band] = bands.widths[band] * (off / level) ** 0.75
        total += weights[band]
    set_scaled(weights, 1 / total, weights, bands.count)
    _rescale(doubt)
    _gains(estimator, rows[:1], open_loop_path(feedback, secondary.foreground, feedback.response))
    _gains(estimator, rows[1:2], open_loop_path(feedback, feedback.given_secondary, feedback.given))
    audible = 0.0
    for band in range(bands.count):
        audible += weights[band] * math.log(rows[0][band] / rows[1][band] + 1e-3)
    # While it learns, the probe must also be heard as predicted.
    doubt.audible = math.exp(audible) * doubt.held**2 * ((estimator.confirmed**2) ** 2 if learning else 1.0)
    doubt.overall = 0.0
    for k in range(secondary.inputs):
        for band in range(bands.count):
            variance = secondary.variance[k][band] * doubt.most[k][band]
            doubt.by_band[k][band] = variance / (
                variance + doubt.gain[k][band] + 1e-3 * doubt.given_gain[k][band]
            )
        doubt.overall = max(doubt.overall, dot(weights, doubt.by_band[k], bands.count))
    estimator.rough += estimator.moved * (doubt.overall / (1.01 - doubt.overall) - estimator.rough)
    estimator.moved, estimator.rough = 0.0, estimator.rough * (1.0 if learning else 0.995) + TINY
