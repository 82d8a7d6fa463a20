"""The feedback path, from the speakers to the reference microphones.

The references are full of noise, so a quiet probe shows f there only slowly. But the error microphones show
``h = s - p * f`` quickly and clearly. Where h is not what was given, the difference over p is a candidate
for what f lacks, and all that the references need tell is one thing: whether that candidate is there.
"""

from typing import Final

import numpy as np

from antinoise.acoustics.arrays import Array, taper
from antinoise.control.frame.path import MOST_PRECISION, Path, Workspace, fit_gain
from antinoise.control.settings import Settings, power_ratio
from antinoise.dsp.arithmetic import add_scaled, dot, energy, mix, set_scaled
from antinoise.dsp.bands import nearby, spread
from antinoise.dsp.fft import invert, transform
from antinoise.dsp.spectra import add_through, back_through, cross_power, shape, through, weigh
from antinoise.native.compiler import compiled
from antinoise.native.numbers import TINY, clip
from antinoise.native.parts import Floats, Part, Rows, aligned, zeros

_DEEPEST_DIP = 5e-3  # of the primary path, that is divided by
_OVERLAP = 1.8  # windows overlap, so the same samples are in the sums this many times


class Feedback(Part):
    work: Workspace
    primary: Path
    secondary: Path
    given_secondary: Final[Rows]
    given: Final[Rows]
    lags: Final[Floats]  # a drive cannot be heard before it is played
    significance: Final[float]
    loop_penalty: Final[float]
    response: Rows
    candidate: Rows
    sums: Floats  # the fit of the candidate's gain: see `fit_gain`
    learned: bool  # it is not the given one
    present: bool  # `response` is not zero

    def __init__(
        self, primary: Path, secondary: Path, secondary_taps: Array, taps: Array, settings: Settings
    ) -> None:
        self.work, self.primary, self.secondary = primary.work, primary, secondary
        window, length = primary.work.window, taps.shape[2]
        self.lags = aligned(
            np.pad(taper(length, 0, min(window.lead, length) // 2)[1:], (1, window.fft.size - length))
        )
        taps = taps * (np.arange(length) > 0)
        self.given_secondary, self.given, self.response = map(
            window.fft.spectra, (secondary_taps, taps, taps)
        )
        self.significance, self.loop_penalty = settings.significance, power_ratio(settings.loop_penalty_db)
        self.candidate, self.sums, self.present = zeros(*self.given.shape), zeros(2), bool(taps.any())


@compiled
def open_loop_path(feedback: Feedback, secondary: Rows, response: Rows) -> Rows:
    """``s - p * f``: all that the speakers do at the error microphones, beyond what the references show."""
    result = feedback.work.matrix[: len(secondary)]
    mix(result, 0.0, 1.0, secondary)
    if feedback.present:
        add_through(result, -1.0, feedback.primary.foreground, response, feedback.primary.inputs)
    return result


@compiled
def learn_feedback(feedback: Feedback, reference: Rows, novelty: Rows, rate: float) -> bool:
    """From tapered spectra. `response` moves by `rate` of the way. True at a change."""
    work, primary, secondary = feedback.work, feedback.primary, feedback.secondary
    fft, candidate, gain = work.window.fft, feedback.candidate, work.per_bin[0]
    mix(candidate, 0.0, 1.0, feedback.response)
    mix(candidate, 1.0, -1.0, feedback.given)
    unknown = work.signals[: len(reference)]
    mix(unknown, 0.0, 1.0, reference)
    add_through(unknown, 1.0, candidate, novelty, len(novelty))  # as if only the given path were taken out
    lacking = through(work.matrix, primary.foreground, candidate, primary.inputs)
    mix(lacking, 1.0, 1.0, feedback.given_secondary)
    mix(lacking, 1.0, -1.0, secondary.foreground)
    back_through(candidate, primary.foreground, lacking, primary.outputs)
    cross_power(gain, primary.foreground, primary.foreground)
    mean_gain = energy(primary.foreground) / fft.bins + TINY
    unsure = spread(work.window.bands, secondary.variance[0])
    for i in range(fft.bins):  # a Wiener filter: where p is weak, the error of h would swamp the candidate
        gain[i] = 1 / (gain[i] + mean_gain * (_DEEPEST_DIP + unsure[i]))
    shape(candidate, gain, candidate)
    invert(fft, candidate, candidate)
    for row in range(len(candidate)):
        weigh(candidate[row], feedback.lags, candidate[row], fft.size)
        offset = dot(candidate[row], feedback.lags, fft.size) / dot(feedback.lags, feedback.lags, fft.size)
        add_scaled(candidate[row], -offset, feedback.lags, fft.size)  # air carries no DC
    transform(fft, candidate, candidate)

    sums = feedback.sums
    set_scaled(sums, min(MOST_PRECISION / (sums[1] + TINY), 1.0), sums, 2)
    news = fit_gain(work, through(work.matrix, candidate, novelty, len(novelty)), unknown)
    for row in range(2):
        sums[row] += nearby(news[row], news.shape[1], 0, news.shape[1])
    chance = feedback.significance**2 * sums[1] * _OVERLAP
    share = clip(sums[0] * abs(sums[0]) / (chance + TINY) - 0.5, 0.0, 1.0)
    if share == 0 and not feedback.learned:
        return False
    feedback.learned = share > 0
    mix(candidate, 0.0, share, candidate)
    mix(candidate, 1.0, 1.0, feedback.given)
    mix(candidate, 1.0, -1.0, feedback.response)
    mix(candidate, 0.0, rate, candidate)
    mix(feedback.response, 1.0, 1.0, candidate)
    # The reference that p sees has changed, and h must stay as it was heard.
    add_through(secondary.foreground, 1.0, primary.foreground, candidate, primary.inputs)
    add_through(secondary.background, 1.0, primary.foreground, candidate, primary.inputs)
    feedback.present = True
    return True


@compiled
def add_loop_penalty(feedback: Feedback, penalty: Floats, weights: Floats, speaker: int) -> None:
    """What f still lacks shows as D = s - given. The drive is charged |D|², so that it cannot howl."""
    paths, difference, gain = feedback.secondary, feedback.work.signals[:1], feedback.work.per_bin[0]
    for pair in range(speaker, len(paths.foreground), paths.inputs):
        mix(difference, 0.0, 1.0, paths.foreground[pair : pair + 1])
        mix(difference, 1.0, -1.0, feedback.given_secondary[pair : pair + 1])
        cross_power(gain, difference, difference)
        weigh(gain, weights, gain, feedback.work.window.fft.bins)
        add_scaled(penalty, feedback.loop_penalty, gain, feedback.work.window.fft.bins)
