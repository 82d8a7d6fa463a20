"""What the primary, secondary and feedback paths are now, and how sure that is.

``e = p * x - s * y`` cannot tell p from s while y is a steady filter's output. So s is learned from the
novelty ``u = y - steady filter * x``, which is the probe noise and the filter's own motion, and each
change of s is matched by the change of p that leaves the steady part as it was.
"""

from typing import Final

import numpy as np

from antinoise.acoustics.arrays import Array, fit_length
from antinoise.control.frame.feedback import Feedback
from antinoise.control.frame.path import (
    Path,
    Workspace,
    adopt,
    compare,
    fit_gain,
    learn,
    weigh_evidence,
)
from antinoise.control.frame.window import Window, newest, tapered
from antinoise.control.rig import Rig
from antinoise.control.settings import Settings, power_ratio
from antinoise.design.fitting.convolution import convolve
from antinoise.dsp.arithmetic import add_scaled, energy, mix, set_scaled
from antinoise.dsp.bands import average, nearby, overall, power, spread
from antinoise.dsp.cross_spectrum import Spectrum, decorrelate, follow_spectrum
from antinoise.dsp.fft import invert, transform
from antinoise.dsp.spectra import add_through, cross_power, shape, through
from antinoise.native.compiler import compiled
from antinoise.native.numbers import TINY, clip
from antinoise.native.parts import Floats, Part, Rows, zeros

_STEADY_RATE = 0.25  # at which the steady filter follows the real one, each hop
_SETTLED = 0.003  # the variance of a p that has not moved lately, over that of one that has
_MOVING = 3.0  # the variance that a change of s adds, over its square
_SPARE_MARGIN = 1e-3  # with speakers to spare, large drives that cancel one another would cost nothing
_VAGUE = 1e-6  # the precision of a gain before any evidence: a model may be in the wrong units
_SMOOTHING = 0.4  # of the newest hop's levels


class Estimator(Part):
    """Paths are spectra. Levels are power densities in each band, summed over the microphones."""

    window: Window
    work: Workspace
    spectrum: Spectrum
    primary: Path
    secondary: Path
    feedback: Feedback
    tracking: Final[bool]  # whether it learns the speaker's paths, and not the primary path alone
    primary_doubt: Final[float]
    caution: Final[float]  # the variance of s over that of its gain alone
    checking: Final[int]  # hops of learning before one number may vouch for s
    branched: Final[bool]  # whether a branch cancels what the references miss
    steady_filter: Rows
    reference: Rows  # X over the window, with the feedback taken out
    novelty: Rows  # -U
    recent_reference: Rows  # both again, tapered
    recent_novelty: Rows
    recent_heard: Rows  # and X as the microphones heard it
    innovation: Rows  # e less its prediction: in time, and then tapered
    fresh_innovation: Rows
    noise_level: Floats  # of the innovation: sound that the paths do not explain
    error_level: Floats
    off_level: Floats  # p * x
    anti_level: Floats  # s * steady filter * x
    left_level: Floats  # their difference
    held_innovation: Rows  # tapered, had s stayed the foreground's
    sweeping: float  # from 0 to 1: how much FxNLMS moves the filter between hops
    moved: float  # how much of s is new at this hop
    rough: float  # the variance with which s was last learned, which no check of its gain can see
    check: Rows  # (speakers, 2, bands): the fit of each speaker's gain, since the last alarm
    checked: int  # the hops in that fit
    confirmed: float  # how much of the probe's sound it has found
    speaker_change: float  # the energy by which s and f have moved since the sample loop was told

    def __init__(
        self, rig: Rig, start: Array, settings: Settings, *, tracking: bool, branched: bool = False
    ) -> None:
        """With no primary path, it starts from the one that the filter `start` would cancel."""
        model, self.tracking, self.branched = rig.heard, tracking, branched
        references, speakers, microphones = max(model.references, 1), model.speakers, model.microphones
        feedback = np.zeros((references, speakers, 1)) if model.feedback is None else model.feedback
        taps = start.shape[2] + max(rig.aimed.secondary.shape[2], feedback.shape[2])
        primary = np.zeros((microphones, references, taps))
        for j in range(model.references):
            cancelled = convolve(model.secondary, fit_length(start[:, j], taps))
            primary[:, j] = cancelled if model.primary is None else fit_length(model.primary[:, j], taps)
        self.window = window = Window(model, taps, settings)
        size, channels = (
            window.fft.size,
            sorted([references, speakers, max(microphones, rig.aimed.microphones)]),
        )
        self.work = work = Workspace(window, channels[2], channels[2 if branched else 1] * channels[2])
        self.spectrum = Spectrum(size, references, settings.memory(references * settings.spectrum_s))
        self.primary = Path(work, primary, settings.primary_decay_db, settings)
        self.secondary = Path(
            work, model.secondary, settings.secondary_decay_db, settings, tail=True
        )  # for p * f
        self.secondary.margin = _SPARE_MARGIN if speakers > microphones else 0
        self.feedback = Feedback(self.primary, self.secondary, model.secondary, feedback, settings)
        self.caution = 12 if model.references else 1.5  # a branch alone keeps a margin of its own
        self.confirmed = 1
        self.checking = round(settings.least_learning_s / settings.hop_s)
        self.primary_doubt = power_ratio(settings.primary_doubt_db)
        self.steady_filter = zeros(speakers, references, size)
        self.reference, self.recent_reference = zeros(references, size), zeros(references, size)
        self.novelty, self.recent_novelty = zeros(speakers, size), zeros(speakers, size)
        self.innovation = zeros(microphones, size)
        self.fresh_innovation = zeros(microphones, window.hop_fft.size)
        for name in ("noise_level", "error_level", "off_level", "anti_level", "left_level"):
            setattr(self, name, zeros(window.bands.count))
        self.held_innovation = zeros(microphones, size)
        self.check = zeros(speakers, 2, window.bands.count)
        self.recent_heard = zeros(references, size)


@compiled
def _follow_level(estimator: Estimator, level: Floats, fresh: Rows) -> None:
    window, now = estimator.window, estimator.work.per_band[0]
    power(now, window.hop_bands, fresh, fresh)
    rate = max(_SMOOTHING, window.hop / max(window.heard, window.hop))
    for band in range(window.bands.count):
        level[band] += rate * (now[band] + TINY - level[band])


@compiled
def predict(estimator: Estimator, control_filter: Rows) -> None:
    """Work out the innovation of the foreground paths over the window."""
    window, references, speakers = estimator.window, estimator.primary.inputs, estimator.secondary.inputs
    x, y, innovation = estimator.reference, estimator.novelty, estimator.innovation
    transform(window.fft, x, window.reference)
    transform(window.fft, y, window.drive)
    tapered(window, estimator.recent_heard, window.reference)
    mix(estimator.recent_reference, 0.0, 1.0, estimator.recent_heard)
    if estimator.feedback.present:
        add_through(x, 1.0, estimator.feedback.response, y, speakers)
        invert(window.fft, estimator.recent_reference, x)
        tapered(window, estimator.recent_reference, estimator.recent_reference)
    estimator.spectrum.weight *= 1 - 0.05 * estimator.sweeping  # a sweeping tone has left its past behind
    follow_spectrum(estimator.spectrum, estimator.recent_reference)
    through(innovation, estimator.secondary.foreground, y, speakers)
    add_through(innovation, -1.0, estimator.primary.foreground, x, references)
    invert(window.fft, innovation, innovation)
    mix(innovation, 1.0, 1.0, window.error)
    mix(estimator.steady_filter, 1 - _STEADY_RATE, _STEADY_RATE, control_filter)
    mix(y, 0.0, -1.0, y)
    add_through(y, 1.0, estimator.steady_filter, x, references)
    if estimator.branched or estimator.sweeping > 0:  # a drive that chases the error is no witness of s
        transform(window.fft, y, window.probe)
        mix(y, 0.0, -1.0, y)
    fresh = estimator.fresh_innovation
    newest(window, fresh, window.error)
    _follow_level(estimator, estimator.error_level, fresh)
    newest(window, fresh, innovation)
    _follow_level(estimator, estimator.noise_level, fresh)


@compiled
def _adopt_secondary(estimator: Estimator, change: Rows) -> None:
    add_through(
        estimator.primary.foreground, 1.0, change, estimator.steady_filter, estimator.secondary.inputs
    )
    add_through(
        estimator.primary.background, 1.0, change, estimator.steady_filter, estimator.secondary.inputs
    )
    bands, moved, secondary = estimator.window.bands, estimator.work.per_band[0], estimator.secondary
    for pair in range(len(change)):  # a path that is on the move is likely to move again
        k = pair % secondary.inputs
        cross_power(bands.per_bin, change[pair : pair + 1], change[pair:])
        for i in range(bands.bins):
            bands.per_bin[i] /= secondary.scale[k][i]
        average(moved, bands, bands.per_bin)
        add_scaled(secondary.variance[k], _MOVING / secondary.outputs, moved, bands.count)
    size = energy(change) / (energy(estimator.secondary.foreground) + TINY)
    estimator.speaker_change += size
    estimator.moved = min(10 * size, 1.0)


@compiled
def choose(estimator: Estimator, tracking: bool) -> None:
    """Let each foreground take from its background. `innovation` becomes that of the backgrounds."""
    window, primary, secondary = estimator.window, estimator.primary, estimator.secondary
    innovation = estimator.innovation
    fresh = estimator.fresh_innovation
    mix(innovation, 1.0, -1.0, compare(primary, estimator.reference, fresh))
    weigh_evidence(primary)
    adopt(primary)
    if tracking:
        mix(innovation, 1.0, -1.0, compare(secondary, estimator.novelty, fresh))
        weigh_evidence(secondary)
        _adopt_secondary(estimator, adopt(secondary))
    tapered(window, innovation, innovation)


@compiled
def take_gain(estimator: Estimator, sound: Rows) -> float:
    """How much of `sound` is in the innovation, as far as that is significant. It is taken out."""
    sums, count = fit_gain(estimator.work, sound, estimator.innovation), estimator.window.bands.count
    fit = nearby(sums[0], count, 0, count)
    gain = fit / (nearby(sums[1], count, 0, count) + _VAGUE)
    gain *= max(1 - estimator.secondary.significance**2 / (gain * fit + TINY), 0.0)
    mix(estimator.innovation, 1.0, -gain, sound)
    return gain


@compiled
def learn_primary(estimator: Estimator, learning: bool) -> None:
    window, primary, work = estimator.window, estimator.primary, estimator.work
    bands, x, innovation = window.bands, estimator.recent_reference, estimator.innovation
    # A reference whose gain has changed, as at a bad contact, is found in a hop.
    sound = through(work.signals, primary.background, x, primary.inputs)
    mix(primary.background, 0.0, 1 + take_gain(estimator, sound), primary.background)
    # So is a band in which p is far too large, as when wind has left the reference.
    sound, cut, size = (
        through(work.signals, primary.background, x, primary.inputs),
        work.per_band[0],
        work.per_band[1],
    )
    power(work.per_band[2], bands, sound, innovation)
    power(size, bands, sound, sound)
    for band in range(bands.count):
        excess = nearby(work.per_band[2], bands.count, band, 1) / (nearby(size, bands.count, band, 1) + TINY)
        cut[band] = clip(excess + 0.2, -1.0, 0.0)
    gains, change = spread(bands, cut), work.matrix[: len(primary.background)]
    shape(sound, gains, sound)
    mix(innovation, 1.0, -1.0, sound)
    shape(change, gains, primary.background)
    mix(primary.background, 1.0, 1.0, change)

    most = estimator.primary_doubt * energy(primary.foreground) / (len(primary.foreground) * window.fft.bins)
    least = _SETTLED * most / primary.inputs
    if learning or overall(bands, primary.share) > 0.5:  # it may be anything that would explain the error
        heard = overall(bands, estimator.error_level) / (primary.outputs * estimator.spectrum.level)
        most = max(most, estimator.primary_doubt * heard)
        least = most
    for j in range(primary.inputs):
        for band in range(bands.count):
            growth = 1 + 10 * (primary.share[band] / primary.inputs) ** 2
            primary.variance[j][band] = clip(growth * primary.variance[j][band], least, most)
    learn(primary, x, decorrelate(estimator.spectrum, x), innovation)


@compiled
def measure_levels(estimator: Estimator) -> None:
    bands, work, x = estimator.window.bands, estimator.work, estimator.recent_reference
    drive = through(work.matrix, estimator.steady_filter, x, len(x))
    sound = through(work.signals, estimator.secondary.foreground, drive, len(drive))
    power(estimator.anti_level, bands, sound, sound)
    off = through(work.matrix, estimator.primary.foreground, x, len(x))
    power(estimator.off_level, bands, off, off)
    mix(sound, 1.0, -1.0, off)
    power(estimator.left_level, bands, sound, sound)
    if estimator.branched:
        add_scaled(estimator.off_level, 1.0, estimator.noise_level, bands.count)
        set_scaled(estimator.left_level, 1.0, estimator.error_level, bands.count)
