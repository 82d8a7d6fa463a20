"""The filter of feedback control, which predicts the residual as far ahead as the speaker is late.

It is the refiner's problem with the residual as reference, and an advance of one sample as primary path.
Two Lagrange multipliers for each frequency hold it to the limits that `feedback_filter` has for an exact
model. The margin also widens with the estimator's doubt.
"""

import math
from typing import Final

import numpy as np

from antinoise.acoustics.plant import Plant
from antinoise.control.frame.addition import Addition, design, follow, instruct
from antinoise.control.frame.doubt import Doubt
from antinoise.control.frame.path import Path
from antinoise.control.frame.refiner import Refiner, refine, renew, restart, set_cost, set_residual
from antinoise.control.frame.window import tapered
from antinoise.control.messages import Command, Report
from antinoise.control.settings import Settings, power_ratio
from antinoise.design.filters.feedback_filter import MOST_BOOST_DB, relative_error
from antinoise.dsp.arithmetic import add_scaled, fill, mix, shift_in
from antinoise.dsp.bands import spread
from antinoise.dsp.cross_spectrum import Spectrum, follow_spectrum
from antinoise.dsp.spectra import cross_power, smooth, weigh
from antinoise.native.compiler import compiled
from antinoise.native.numbers import clip
from antinoise.native.parts import Floats, Rows, aligned, zeros
from antinoise.native.slots import implements

# The path is checked and learned, so the margin is narrower than a fixed filter's.
_FLOOR_DB = -45.0  # of the model's peak, by which it may be off at any frequency
_LOOP_GAIN = 0.8  # with the largest error of the model
_WHITE = 1e-3  # of the residual's power, at every frequency, so that the limits can act where it has none
_OVERSHOOT = 1.25  # past this, a limit is kept by turning the whole filter down
_MOST_MULTIPLIER = 1e5


class Predictor(Addition):
    refiner: Refiner
    most_boost: Final[float]
    relative_error: Final[Floats]  # of the model at each frequency, in power
    floor: Final[float]  # and the least that it is
    residual: Rows  # the window of it
    uncertainty: Rows  # (speakers, bins): the power of the model's error
    excess: Rows  # (2, bins): the boost and the loop gain over their limits, for the worst microphone
    multipliers: Rows  # likewise
    gain: float

    def __init__(self, model: Plant, doubt: Doubt, secondary: Path, taps: int, settings: Settings) -> None:
        work, microphones = doubt.estimator.work, model.microphones
        fft = work.window.fft
        advance = Path(work, np.zeros((microphones, microphones, 1)), 0, settings)
        advance.foreground = fft.spectra(
            -np.eye(microphones)[..., None] * (np.arange(fft.size) == fft.size - 1)
        )
        memory = settings.memory(microphones * settings.residual_s)
        spectrum = Spectrum(fft.size, microphones, memory, _WHITE)
        self.most_boost = power_ratio(MOST_BOOST_DB)
        self.refiner = Refiner(doubt, model, advance, secondary, spectrum, taps, settings, ["weighting"])
        self.relative_error = aligned(relative_error(2 * np.pi * fft.frequencies) ** 2)
        gains = (np.abs(np.fft.rfft(model.secondary, fft.size)) ** 2).sum(0)
        self.floor, self.residual = power_ratio(_FLOOR_DB) * gains.max(), zeros(microphones, fft.size)
        self.uncertainty = zeros(model.speakers, fft.bins)
        self.excess, self.multipliers = zeros(2, fft.bins), zeros(2, fft.bins)


@implements(follow)
def _follow(predictor: Predictor, report: Report) -> None:
    work = predictor.refiner.work
    shift_in(predictor.residual, report.residual)
    tapered(work.window, work.signals, predictor.residual)
    follow_spectrum(predictor.refiner.spectrum, work.signals[: len(predictor.residual)])


@compiled
def _set_uncertainty(predictor: Predictor) -> None:
    secondary, work = predictor.refiner.secondary, predictor.refiner.work
    bins, gain = work.window.fft.bins, work.per_bin[0]
    for k in range(secondary.inputs):
        uncertainty = predictor.uncertainty[k]
        weigh(gain, spread(work.window.bands, secondary.variance[k]), secondary.scale[k], bins)
        fill(uncertainty, predictor.floor, bins)
        add_scaled(uncertainty, secondary.outputs, gain, bins)
        add_scaled(
            uncertainty,
            3 * secondary.outputs * predictor.refiner.doubt.estimator.rough,
            secondary.scale[k],
            bins,
        )
        for pair in range(k, len(secondary.foreground), secondary.inputs):
            cross_power(gain, secondary.foreground[pair : pair + 1], secondary.foreground[pair:])
            weigh(gain, predictor.relative_error, gain, bins)
            add_scaled(uncertainty, 1.0, gain, bins)


@compiled
def _measure_excess(predictor: Predictor) -> None:
    """Also sets `gain`. Silence is inside both limits, and they are convex."""
    refiner, work, excess = predictor.refiner, predictor.refiner.work, predictor.excess
    bins, microphones = work.window.fft.bins, refiner.secondary.outputs
    one, boost, loop = work.per_bin[0], work.per_bin[1], work.per_bin[2]
    set_residual(refiner, refiner.residual, refiner.response)
    fill(excess[0], 0.0, 2 * bins)
    for column in range(microphones):
        fill(boost, 0.0, 2 * bins)
        for row in range(column, len(refiner.residual), microphones):
            cross_power(one, refiner.residual[row : row + 1], refiner.residual[row:])
            add_scaled(boost, 1 / predictor.most_boost, one, bins)
        for row in range(column, len(refiner.response), microphones):
            cross_power(one, refiner.response[row : row + 1], refiner.response[row:])
            weigh(one, predictor.uncertainty[row // microphones], one, bins)
            add_scaled(loop, 1 / _LOOP_GAIN**2, one, bins)
        for i in range(2 * bins):
            excess[0][i] = max(excess[0][i], boost[i])
    most_boost, most_loop = 1.0, 1.0
    for i in range(bins):
        most_boost, most_loop = max(most_boost, excess[0][i]), max(most_loop, excess[1][i])
    room = (_OVERSHOOT * math.sqrt(predictor.most_boost) - 1) / (
        math.sqrt(most_boost * predictor.most_boost) - 1
    )
    predictor.gain = min(min(room, _OVERSHOOT / math.sqrt(most_loop)), 1.0)


@implements(design)
def _design(predictor: Predictor, report: Report, hops: int) -> None:
    refiner, multipliers = predictor.refiner, predictor.multipliers
    bins, step = multipliers.shape[1], refiner.work.per_bin[0]
    if hops == 0:
        restart(refiner)
        fill(multipliers[0], 1.0, 2 * bins)
        fill(predictor.excess[0], 1.0, 2 * bins)
    for limit in range(2):
        least = 1.0 if limit == 0 else 1 / _MOST_MULTIPLIER**0.5
        for i in range(bins):
            step[i] = clip(
                multipliers[limit][i] * clip(predictor.excess[limit][i], 0.7, 2.0), least, _MOST_MULTIPLIER
            )
        smooth(multipliers[limit], step, bins)
    _set_uncertainty(predictor)
    set_cost(refiner, report.drive)
    weigh(refiner.weights, multipliers[0], refiner.weights, bins)
    for k in range(len(refiner.penalty)):
        weigh(step, multipliers[1], predictor.uncertainty[k], bins)
        add_scaled(refiner.penalty[k], 1.0, step, bins)
    if hops % 2 == 0:
        renew(refiner)
    refine(refiner)
    _measure_excess(predictor)


@implements(instruct)
def _instruct(predictor: Predictor, command: Command, cancelling: bool) -> None:
    mix(command.branch_filter, 0.0, predictor.gain if cancelling else 0.0, predictor.refiner.filter)
    command.new_branch_filter = True
