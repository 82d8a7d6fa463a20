"""A little noise on the drive, shaped like what is left to cancel (Eriksson and Allie, 1989).

It follows the part of the error that the reference explains, so a talker never makes it louder.
"""

import math
from typing import Final

import numpy as np

from antinoise.control.frame.doubt import Doubt
from antinoise.control.frame.supervisor import State
from antinoise.control.settings import Settings, power_ratio
from antinoise.dsp.bands import nearby, overall, power, spread
from antinoise.dsp.noise import Noise, next_block
from antinoise.native.compiler import compiled, inlined
from antinoise.native.numbers import clip
from antinoise.native.parts import Floats, Part, Rows, aligned

_RISE = 2.5  # the most in a hop: the speaker may be far louder than its model
_BACK_OFF = 0.03
_MUTE = 3e-3  # of the speaker's mean gain; where it is weaker, the probe gets no louder
_UNDER_TONES = 0.01  # of the whole error, in each band
_EVERYWHERE = 0.05  # of the probe, that is spread over all bands while it learns


class Probe(Part):
    least: Final[float]
    most: Final[float]
    quiet: Final[float]
    share: Rows  # (speakers, bands): its sound over the noise that is left
    noise: Noise

    def __init__(self, doubt: Doubt, settings: Settings) -> None:
        window = doubt.estimator.window
        self.least, self.most = power_ratio(settings.least_probe_db), power_ratio(settings.most_probe_db)
        # With a branch, nothing takes the noise out of the probe's way.
        self.quiet = power_ratio(settings.quiet_probe_db) * (4.5 if doubt.estimator.branched else 1)
        self.share = aligned(np.full(doubt.gain.shape, self.least / _RISE))
        self.noise = Noise(window.hop_fft, len(doubt.gain), window.hop)


@inlined
def _least_nearby(levels: Floats, count: int, band: int) -> float:
    return min(levels[max(band - 2, 0)], levels[min(band + 2, count - 1)])


@compiled
def make_probe(probe: Probe, doubt: Doubt, state: State, struck: bool, out: Rows) -> None:
    """The next hop of it, for each speaker. `struck`: the limiter has found the probe itself too loud."""
    estimator, window = doubt.estimator, doubt.estimator.window
    count, amplitude = window.bands.count, estimator.work.per_band[0]
    error, off = overall(window.bands, estimator.error_level), overall(window.bands, estimator.off_level)
    rise, cancelling = 1.0 if error > 2 * off else _RISE, state == State.CANCELLING
    rise = _BACK_OFF if struck else rise
    unexplained = estimator.work.per_band[1]
    if estimator.branched:  # over the whole window, which tells a tone from its neighbours
        power(unexplained, window.bands, estimator.innovation, estimator.innovation)
    for k in range(len(out)):
        mean_gain = overall(window.bands, doubt.given_gain[k])
        for band in range(count):
            share = (
                probe.quiet
                if state == State.QUIET
                else clip(estimator.caution / 4 * doubt.by_band[k][band], probe.least, probe.most)
            )
            probe.share[k][band] = min(share, rise * probe.share[k][band])
            left = estimator.left_level[band] + estimator.primary.explained[band]
            sound = min(left if cancelling else estimator.off_level[band], estimator.error_level[band])
            if estimator.branched:  # a tone that nothing explains drowns the probe, which would only hiss
                floor = _UNDER_TONES * error / window.bands.widths[band]
                explained = max(estimator.off_level[band] - estimator.noise_level[band], 0.0)
                sound = min(sound, explained + 2 * _least_nearby(unexplained, count, band) + floor)
            unknown = (
                min(estimator.secondary.variance[k][band], 1.0) * nearby(doubt.most[k], count, band, 1) / 3
            )
            gain = max(
                doubt.gain[k][band] + unknown, doubt.given_gain[k][band] * (0.1 if cancelling else 1.0)
            )
            drive = sound / (gain + _MUTE * mean_gain)
            if state == State.LEARNING:  # a howl may lie where there is no noise
                drive += (
                    _EVERYWHERE * min(error, off) / (count * window.bands.widths[band] * (gain + mean_gain))
                )
            drive *= probe.share[k][band] / len(estimator.secondary.foreground)
            amplitude[band] = math.sqrt(drive)
        next_block(probe.noise, out[k], k, spread(window.hop_bands, amplitude))
