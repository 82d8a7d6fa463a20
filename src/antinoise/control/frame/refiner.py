"""A Newton step on the filter each hop, toward the best one for the estimated paths and the recent noise.

It minimises, over frequency, ``V (P - S W) Φ (P - S W)' + R W Φ W'``. V weights the bands. R penalises
the drive: for the doubt about S, and to keep it within its limits.
"""

import math
from collections.abc import Collection
from typing import Final

from antinoise.acoustics.plant import Plant
from antinoise.control.frame.doubt import Doubt
from antinoise.control.frame.feedback import add_loop_penalty
from antinoise.control.frame.path import Path, Workspace
from antinoise.control.frame.weighting import Weighting, reweigh
from antinoise.control.settings import Settings, power_ratio
from antinoise.design.filters.least_squares import LEAST_EFFORT
from antinoise.dsp.arithmetic import add_scaled, dot, energy, erase, fill, mean, mix, set_scaled
from antinoise.dsp.bands import average, overall, spread
from antinoise.dsp.cross_spectrum import Spectrum
from antinoise.dsp.fft import invert, transform
from antinoise.dsp.spectra import add_through, back_through, cross_power, set_product, shape, through, weigh
from antinoise.dsp.toeplitz import Toeplitz, apply_inverse, factorise, set_correlation
from antinoise.native.compiler import compiled
from antinoise.native.numbers import TINY, clip
from antinoise.native.parts import Floats, Part, Rows, zeros

_RIDGE = 3e-5  # of the correlation's diagonal
_MOST_ORDER, _MOST_WORK = 512, 2**24  # the latter is order^2 x channels^3
_FIRST_EFFORT, _MOST_EFFORT = 1e-3, 1e8
_WEAKEST = 0.1  # of its mean gain: against the cap, the speaker counts as this loud where it is weaker


class Refiner(Part):
    doubt: Doubt
    work: Workspace
    primary: Path
    secondary: Path
    spectrum: Spectrum  # of the references
    weighting: Weighting
    system: Toeplitz
    weighted: Final[bool]
    restrained: Final[bool]  # whether the effort follows the limits
    most_drive: Final[float]  # power
    most_nominal: Final[float]
    nominal: Final[Rows]  # the secondary path as it was given
    taps: int
    filter: Rows  # (speakers, references, taps)
    response: Rows  # its spectra
    direction: Rows
    residual: Rows  # P - S W
    weights: Floats  # V
    penalty: Rows  # R, for each speaker
    effort: float  # its part that is the same at all frequencies, over the speaker's mean gain
    ready: bool  # `system` has been factorised
    cost: float
    progress: float  # the share of the cost that the last step saved
    products: Rows

    def __init__(
        self,
        doubt: Doubt,
        model: Plant,
        primary: Path,
        secondary: Path,
        spectrum: Spectrum,
        taps: int,
        settings: Settings,
        without: Collection[str] = (),
    ) -> None:
        """`model` is the rig that the two paths belong to, as it was given."""
        self.doubt, self.work, self.spectrum = doubt, primary.work, spectrum
        self.primary, self.secondary, self.taps, self.effort = primary, secondary, taps, LEAST_EFFORT
        self.weighted, self.restrained = "weighting" not in without, "effort" not in without
        window, speakers, references = primary.work.window, model.speakers, spectrum.channels
        channels, size = speakers * references, window.fft.size
        order = min(taps, _MOST_ORDER, max(2, int((_MOST_WORK / channels**3) ** 0.5)))
        self.system, self.weighting = (
            Toeplitz(channels, taps, order),
            Weighting(window, model.sample_rate, settings),
        )
        self.most_drive = min(model.drive_limit or 1e18, 1e18) ** 2 / power_ratio(settings.drive_headroom_db)
        self.most_nominal, self.nominal = (
            power_ratio(settings.most_nominal_db),
            window.fft.spectra(model.secondary),
        )
        self.filter, self.response = zeros(channels, taps), zeros(channels, size)
        self.direction, self.residual = zeros(channels, size), zeros(model.microphones * references, size)
        self.weights, self.penalty = zeros(window.fft.bins), zeros(speakers, window.fft.bins)
        self.products = zeros(max(speakers, model.microphones) * max(speakers, references), size)


@compiled
def restart(refiner: Refiner) -> None:
    erase(refiner.filter)
    erase(refiner.response)


@compiled
def _power(refiner: Refiner, responses: Rows) -> Floats:
    """What the recent noise, at a power of 1, gives through `responses`, in each bin."""
    work, spectrum = refiner.work, refiner.spectrum
    cross_power(
        work.per_bin[0], responses, through(work.matrix, responses, spectrum.matrix, spectrum.channels)
    )
    return work.per_bin[0]


@compiled
def _cost(refiner: Refiner, sound: Rows, response: Rows) -> float:
    bins, references = refiner.penalty.shape[1], refiner.spectrum.channels
    cost = dot(refiner.weights, _power(refiner, sound), bins)
    for k in range(len(refiner.penalty)):
        cost += dot(
            refiner.penalty[k], _power(refiner, response[k * references : (k + 1) * references]), bins
        )
    return cost / bins


@compiled
def set_residual(refiner: Refiner, residual: Rows, response: Rows) -> None:
    secondary = refiner.secondary
    mix(residual, 0.0, 1.0, refiner.primary.foreground)
    add_through(residual, -1.0, secondary.foreground, response, secondary.inputs)


@compiled
def _restrain(refiner: Refiner, drive: Rows, disturbance: float) -> None:
    """Follow the drive limit. And an earbud that is put back in must meet no drive sized for the open air."""
    loudest = 0.0
    for k in range(len(drive)):
        loudest = max(loudest, energy(drive[k : k + 1]) / drive.shape[1])
    nominal = through(refiner.products, refiner.nominal, refiner.response, len(drive))
    bins = refiner.work.window.fft.bins
    sound = mean(_power(refiner, nominal), bins)
    gain = energy(refiner.secondary.foreground) / (len(drive) * bins)
    sound += _WEAKEST * gain * mean(_power(refiner, refiner.response), bins)
    excess = math.sqrt(max(loudest / refiner.most_drive, sound / (refiner.most_nominal * disturbance + TINY)))
    least = _FIRST_EFFORT if excess > 1 else LEAST_EFFORT
    refiner.effort = clip(refiner.effort * clip(excess, 0.8, 3.0), least, _MOST_EFFORT)


@compiled
def set_cost(refiner: Refiner, drive: Rows) -> None:
    """Set V and R, given the last hop's drive."""
    estimator, bands, work = refiner.doubt.estimator, refiner.work.window.bands, refiner.work
    error, disturbance, bins = work.per_band[0], work.per_band[1], bands.bins
    set_residual(refiner, refiner.residual, refiner.response)
    average(error, bands, _power(refiner, refiner.residual))
    average(disturbance, bands, _power(refiner, refiner.primary.foreground))
    whole = overall(bands, disturbance)
    if refiner.weighted:  # a band that other sound fills needs no protection
        add_scaled(error, 1 / refiner.spectrum.level, estimator.noise_level, bands.count)
        add_scaled(disturbance, 1 / refiner.spectrum.level, estimator.noise_level, bands.count)
        reweigh(refiner.weighting, error, disturbance)
    set_scaled(refiner.weights, 1.0, spread(bands, refiner.weighting.weights), bins)
    if refiner.restrained:
        _restrain(refiner, drive, whole)
    secondary, gain, weights = refiner.secondary, work.per_bin[0], refiner.weights
    for k in range(secondary.inputs):
        fill(gain, TINY, bins)
        for pair in range(k, len(secondary.foreground), secondary.inputs):
            cross_power(work.per_bin[1], secondary.foreground[pair : pair + 1], secondary.foreground[pair:])
            add_scaled(gain, 1 / secondary.outputs, work.per_bin[1], bins)
        effort = secondary.outputs * refiner.effort * overall(bands, refiner.doubt.given_gain[k])
        variance, penalty = spread(bands, secondary.variance[k]), refiner.penalty[k]
        weigh(variance, secondary.scale[k], variance, bins)
        for i in range(bins):
            unsure = variance[i] * (variance[i] / (variance[i] + gain[i]))
            penalty[i] = effort + secondary.outputs * weights[i] * unsure
        if estimator.feedback.learned:
            add_loop_penalty(estimator.feedback, penalty, weights, k)
        add_scaled(penalty, secondary.margin, estimator.secondary.scale[k], bins)
    refiner.cost = _cost(refiner, refiner.residual, refiner.response)


@compiled
def renew(refiner: Refiner) -> None:
    """Factorise the cost's Hessian, which is block Toeplitz."""
    system, secondary = refiner.system, refiner.secondary
    fft, speakers, references = refiner.work.window.fft, secondary.inputs, refiner.spectrum.channels
    weighted, lags = refiner.work.matrix[: len(secondary.foreground)], refiner.work.signals[:1]
    shape(weighted, refiner.weights, secondary.foreground)
    gains, largest = back_through(refiner.products, secondary.foreground, weighted, secondary.outputs), 0.0
    for k in range(speakers):
        add_scaled(gains[k * speakers + k], 1.0, refiner.penalty[k], fft.bins)
    for row in range(system.channels):
        for column in range(system.channels):
            gain = gains[row // references * speakers + column // references]
            noise = refiner.spectrum.matrix[column % references * references + row % references]
            set_product(lags[0], gain, 1.0, noise, fft.bins)
            invert(fft, lags, lags)
            set_correlation(system, row, column, lags[0])
        largest = max(largest, system.correlation[row][(system.order - 1) * system.channels + row])
    for row in range(system.channels):
        diagonal = system.correlation[row][(system.order - 1) * system.channels + row :]
        diagonal[0] += _RIDGE * (diagonal[0] + _RIDGE * largest)
    refiner.ready = factorise(system) or refiner.ready


@compiled
def refine(refiner: Refiner) -> None:
    """Step along the Newton direction, as far as lowers the cost most."""
    secondary, spectrum = refiner.secondary, refiner.spectrum
    fft, references, direction = refiner.work.window.fft, spectrum.channels, refiner.direction
    shape(refiner.products, refiner.weights, refiner.residual)
    back_through(
        direction, secondary.foreground, refiner.products[: len(refiner.residual)], secondary.outputs
    )
    for row in range(len(direction)):
        shape(refiner.products[row:], refiner.penalty[row // references], refiner.response[row : row + 1])
    mix(direction, 1.0, -1.0, refiner.products[: len(direction)])
    gradient = through(refiner.products, direction, spectrum.matrix, references)
    invert(fft, gradient, gradient)
    step, slope = apply_inverse(refiner.system, gradient), 0.0
    erase(direction)
    for row in range(len(direction)):
        slope += dot(gradient[row], step[row], refiner.taps)
        set_scaled(direction[row], 1.0, step[row], refiner.taps)
    transform(fft, direction, direction)
    curvature = _cost(
        refiner, through(refiner.products, secondary.foreground, direction, secondary.inputs), direction
    )
    refiner.progress = 0.0
    if refiner.ready and 0 < curvature < 1e30:
        length = slope / curvature
        refiner.progress = length * slope / (refiner.cost + TINY)
        mix(refiner.response, 1.0, length, direction)
        for row in range(len(direction)):
            add_scaled(refiner.filter[row], length, step[row], refiner.taps)


@compiled
def try_filter(refiner: Refiner, candidate: Rows, margin: float) -> bool:
    """Take another filter if it costs less than `margin` times the present one."""
    response = refiner.direction
    erase(response)
    for row in range(len(response)):
        set_scaled(response[row], 1.0, candidate[row], refiner.taps)
    transform(refiner.work.window.fft, response, response)
    residual = refiner.products[: len(refiner.residual)]
    set_residual(refiner, residual, response)
    cost = _cost(refiner, residual, response)
    if not cost < margin * refiner.cost:
        return False
    refiner.cost = cost
    mix(refiner.residual, 0.0, 1.0, residual)
    mix(refiner.response, 0.0, 1.0, response)
    mix(refiner.filter, 0.0, 1.0, candidate[: len(response)])
    return True
