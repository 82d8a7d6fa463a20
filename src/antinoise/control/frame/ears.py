"""The paths to the ears, from what the estimator learns at the monitors.

The primary path goes through the observation filter. A speaker's gain and sign are its own, so they hold at
the ears as at the monitors. Any other change of its paths says only that those to the ears are in doubt.
"""

from typing import Final

import numpy as np

from antinoise.acoustics.arrays import fit_length
from antinoise.control.frame.addition import Addition, follow, instruct
from antinoise.control.frame.doubt import Doubt
from antinoise.control.frame.estimator import Estimator
from antinoise.control.frame.path import Path, in_time
from antinoise.control.messages import Command, Report
from antinoise.control.rig import Rig
from antinoise.control.settings import Settings
from antinoise.dsp.arithmetic import add_scaled, fill, mix, set_scaled
from antinoise.dsp.bands import overall, power
from antinoise.dsp.spectra import add_through, through
from antinoise.native.compiler import compiled
from antinoise.native.numbers import TINY
from antinoise.native.parts import Rows, aligned
from antinoise.native.slots import implements

# The drive's sound at the monitors costs this share of its power, since the estimates err in proportion.
_MARGIN = 0.005
_UNSEEN = 10.0  # how much more a path to an ear may have changed than those to the monitors


class Ears(Addition):
    estimator: Estimator
    doubt: Doubt
    primary: Path  # only the foregrounds of these are used, and the variance
    secondary: Path
    given: Final[Rows]  # the secondary paths to the ears
    observation: Final[Rows]
    nearness: Final[float]  # the most that a speaker is louder at the ears than at the monitors
    noise_gain: float  # the same for the noise

    def __init__(self, rig: Rig, doubt: Doubt, settings: Settings) -> None:
        assert rig.observation is not None
        self.estimator, self.doubt, self.noise_gain = doubt.estimator, doubt, 1
        work, ears, monitors = doubt.estimator.work, rig.aimed.secondary, rig.heard.secondary
        fft, references = work.window.fft, doubt.estimator.primary.inputs
        self.primary = Path(work, np.zeros((len(ears), references, 1)), 0, settings)
        self.secondary = Path(work, ears, 0, settings)
        self.given, self.observation = fft.spectra(ears), fft.spectra(fit_length(rig.observation, fft.size))
        parts = self.given.reshape(*ears.shape[:2], 2, -1)
        self.secondary.scale = aligned((parts**2).sum((0, 2)) / len(ears))
        self.nearness = ((ears**2).sum((0, 2)) / ((monitors**2).sum((0, 2)) + TINY)).max()


@compiled
def _map_secondary(ears: Ears) -> None:
    heard, doubt, given = ears.estimator.secondary, ears.doubt, ears.estimator.feedback.given_secondary
    bands, along, whole, one = (
        heard.work.window.bands,
        heard.work.per_band[0],
        heard.work.per_band[1],
        heard.work.per_band[2],
    )
    for k in range(heard.inputs):
        fill(along, 0.0, 2 * bands.count)
        for pair in range(k, len(given), heard.inputs):
            power(one, bands, heard.foreground[pair : pair + 1], given[pair:])
            add_scaled(along, 1 / heard.outputs, one, bands.count)
            power(one, bands, heard.foreground[pair : pair + 1], heard.foreground[pair:])
            add_scaled(whole, 1 / heard.outputs, one, bands.count)
        gain, size = TINY, TINY
        for band in range(bands.count):
            gain += (doubt.weights[band] + TINY) * along[band] / doubt.given_gain[k][band]
            size += doubt.weights[band] + TINY
        gain /= size
        for pair in range(k, len(ears.given), heard.inputs):
            mix(ears.secondary.foreground[pair:], 0.0, gain, ears.given[pair : pair + 1])
        moved = 0.0  # a change of shape in any band means that it has moved, which changes them all
        for band in range(bands.count):
            expected = gain * gain * doubt.given_gain[k][band]
            whole[band] += expected - 2 * gain * along[band]
            moved += min(whole[band] / (expected + TINY), 1.0) / bands.count
        for band in range(bands.count):
            variance = heard.variance[k][band] * doubt.most[k][band]
            variance += _UNSEEN * max(whole[band] - variance, 0.0)
            everywhere = (_UNSEEN * moved * gain) ** 2
            ears.secondary.variance[k][band] = variance / doubt.given_gain[k][band] + everywhere


@implements(follow)
def _follow(ears: Ears, report: Report) -> None:
    """Making the ears quiet leaves the monitors loud, so their levels are given the ears' reduction."""
    estimator = ears.estimator
    work, bands, x = estimator.work, estimator.window.bands, estimator.recent_reference
    through(
        ears.primary.foreground, ears.observation, estimator.primary.foreground, estimator.primary.outputs
    )
    _map_secondary(ears)
    off, left = work.per_band[0], work.per_band[1]
    sound = through(work.signals, ears.primary.foreground, x, len(x))
    power(off, bands, sound, sound)
    drive = through(work.matrix, estimator.steady_filter, x, len(x))
    add_through(sound, -1.0, ears.secondary.foreground, drive, len(drive))
    power(left, bands, sound, sound)
    if estimator.branched:  # it aims at all the rest as well, and how well it does there is not known here
        rest = through(work.signals, ears.observation, estimator.innovation, len(estimator.innovation))
        power(work.per_band[2], bands, rest, rest)
        add_scaled(off, 1.0, work.per_band[2], bands.count)
        add_scaled(left, 1.0, work.per_band[2], bands.count)
    heard = overall(bands, estimator.off_level) + TINY
    ears.noise_gain = (overall(bands, off) + TINY) / heard
    ears.secondary.margin = _MARGIN * ears.noise_gain * estimator.secondary.outputs
    set_scaled(estimator.left_level, 1 / ears.noise_gain, left, bands.count)
    for band in range(bands.count):
        estimator.error_level[band] = estimator.left_level[band] + estimator.noise_level[band]


@implements(instruct)
def _instruct(ears: Ears, command: Command, cancelling: bool) -> None:
    command.new_monitors = command.new_secondary
    if command.new_monitors:
        in_time(ears.estimator.work, command.monitors, ears.estimator.secondary.foreground)
    command.off_gain *= ears.noise_gain if command.off_gain > 0 else 1.0
    command.bystander_power *= ears.noise_gain
    mix(command.probe, 0.0, min(ears.noise_gain / ears.nearness, 1.0) ** 0.5, command.probe)
