"""One estimated path, in two copies, as echo cancellers keep them (Ochiai, Araseki and Ogihara, 1977).

The background copy learns at every hop, by a Kalman filter for each frequency. The foreground copy, which
is the one in use, moves toward it only in bands where that would have predicted fresh samples better.
Sound that has nothing to do with the path's input therefore never reaches the foreground.
"""

import math
from typing import Final

import numpy as np

from antinoise.acoustics.arrays import Array, taper
from antinoise.control.frame.window import Window, newest
from antinoise.control.settings import Settings, power_ratio
from antinoise.dsp.arithmetic import add_scaled, energy, fill, mix, set_scaled
from antinoise.dsp.bands import average, nearby, power, spread
from antinoise.dsp.fft import invert, transform
from antinoise.dsp.spectra import cross_power, set_product, shape, smooth, through, weigh
from antinoise.native.compiler import compiled
from antinoise.native.numbers import TINY, clip
from antinoise.native.parts import Floats, Part, Rows, aligned, zeros

# Evidence is made of these sums: of the products of the innovation and the copies' difference, of the
# power of each, and of the variance that chance alone would give the first.
AGREEMENT, DIFFERENCE, INNOVATION, CHANCE = range(4)
SUMS = 4
MOST_PRECISION = 400.0  # of a fit of one gain that goes on over hops: it forgets only as news comes in


class Workspace(Part):
    """Room that the paths share, since they take turns."""

    window: Window
    matrix: Rows
    signals: Rows
    newest: Rows
    per_bin: Rows
    per_band: Rows

    def __init__(self, window: Window, channels: int, pairs: int) -> None:
        self.window, self.newest = window, zeros(channels, window.hop_fft.size)
        self.matrix, self.signals = zeros(pairs, window.fft.size), zeros(max(channels, 2), window.fft.size)
        self.per_bin, self.per_band = zeros(3, window.fft.bins), zeros(4, window.bands.count)


class Path(Part):
    work: Workspace
    inputs: int
    outputs: int
    foreground: Rows  # (outputs, inputs) spectra
    background: Rows
    scale: Rows  # (inputs, bins): the power gain that it might have
    variance: Rows  # (inputs, bands): of the background's error, over `scale`
    lags: Final[Floats]  # how much of a correction is kept at each lag
    dilution: float  # the lags that count, over the samples in a hop
    evidence: Rows  # (2 memories, sums, bands)
    memories: Final[Floats]
    freedom: Final[Floats]  # how many independent values a hop has in each band
    significance: float
    margin: float  # a penalty on the drive's sound at the microphones that are heard
    share: Floats  # of the difference, that the foreground took in each band at the last hop
    clarity: Floats  # the output's power over the weakest input's, in each band
    explained: Floats  # the power of the innovation that this would have taken away

    def __init__(
        self, work: Workspace, responses: Array, decay_db: float, settings: Settings, tail: bool = False
    ) -> None:
        """With a `tail`, corrections reach past the end of `responses`, fading over as long again."""
        window, (self.outputs, self.inputs, taps) = work.window, responses.shape
        self.work, self.significance = work, settings.significance
        self.foreground, self.background = window.fft.spectra(responses), window.fft.spectra(responses)
        lags = np.zeros(window.fft.size)
        lags[:taps] = power_ratio(-decay_db / 2) ** np.linspace(0, 1, taps) * taper(
            taps, 0, min(window.lead, taps)
        )
        beyond = lags[max(taps - window.lead, 0) : 2 * taps]
        beyond[:] = np.maximum(beyond, np.linspace(tail * power_ratio(-decay_db / 2), 0, len(beyond)))
        lags[len(lags) - window.lead :] = taper(window.lead, window.lead, 0)
        self.lags, self.dilution = aligned(lags), float(lags @ lags) / window.hop
        count = window.bands.count
        self.variance, self.evidence = zeros(self.inputs, count), zeros(2, SUMS, count)
        self.scale = aligned(np.ones((self.inputs, window.fft.bins)))
        self.memories = aligned(
            [settings.memory(settings.evidence_s), settings.memory(8 * settings.evidence_s)]
        )
        self.freedom = aligned(0.75 * window.hop * window.bands.widths * math.sqrt(self.outputs))
        self.share, self.clarity, self.explained = zeros(count), zeros(count), zeros(count)


@compiled
def in_time(work: Workspace, out: Rows, spectra: Rows) -> float:
    """The first taps of each response. Returns their share of the energy."""
    response = work.signals[:1]
    for row in range(len(out)):
        invert(work.window.fft, response, spectra[row : row + 1])
        set_scaled(out[row], 1.0, response[0], out.shape[1])
    return energy(out) * work.window.fft.bins / (energy(spectra) + TINY)


@compiled
def _difference(path: Path) -> Rows:
    difference = path.work.matrix[: len(path.foreground)]
    mix(difference, 0.0, 1.0, path.background)
    mix(difference, 1.0, -1.0, path.foreground)
    return difference


@compiled
def compare(path: Path, inputs: Rows, fresh_innovation: Rows) -> Rows:
    """Gather evidence from the newest hop. Returns how much more the background predicts, in time."""
    work, window = path.work, path.work.window
    count, sums = window.bands.count, path.work.per_band
    more, fresh = through(work.signals, _difference(path), inputs, path.inputs), work.newest[: path.outputs]
    invert(window.fft, more, more)
    newest(window, fresh, more)
    power(sums[AGREEMENT], window.hop_bands, fresh, fresh_innovation)
    power(sums[DIFFERENCE], window.hop_bands, fresh, fresh)
    power(sums[INNOVATION], window.hop_bands, fresh_innovation, fresh_innovation)
    set_scaled(path.explained, 1.0, sums[DIFFERENCE], count)
    for band in range(count):
        # Every hop counts alike, however loud it is.
        scale = nearby(sums[DIFFERENCE], count, band, 1) + nearby(sums[INNOVATION], count, band, 1) + TINY
        sums[CHANCE][band] = (
            (sums[DIFFERENCE][band] / scale + TINY) * sums[INNOVATION][band] / path.freedom[band]
        )
        for row in range(2 * SUMS):
            memory = path.memories[row // SUMS]
            past = path.evidence[row][band] * (memory * memory if row % SUMS == CHANCE else memory)
            path.evidence[row][band] = past + sums[row % SUMS][band] / scale + TINY
    return more


@compiled
def weigh_evidence(path: Path) -> None:
    """Set `share` to the least-squares step toward the background, as far as that is significant."""
    count, scores, votes = path.work.window.bands.count, path.work.per_band[0], path.work.per_band[1]
    fill(path.share, 0.0, count)
    for memory in range(2):
        sums = path.evidence[SUMS * memory :]
        for band in range(count):
            scores[band] = sums[AGREEMENT][band] / math.sqrt(sums[CHANCE][band] + TINY)
            votes[band] = clip(scores[band], -2.0, 2.0)  # one tone must not speak for its neighbours
        # A misfit may be narrow or wide, so each band is pooled with its neighbours, and with all.
        everywhere = nearby(votes, count, 0, count) / math.sqrt(count)
        for band in range(count):
            score = max(nearby(scores, count, band, 1) / math.sqrt(3), everywhere)
            if score > path.significance:
                step = nearby(sums[AGREEMENT], count, band, 1) / (
                    nearby(sums[DIFFERENCE], count, band, 1) + TINY
                )
                step *= (1 - (path.significance / score) ** 2) * (1.0 if memory == 0 else 0.3)
                path.share[band] = clip(step, path.share[band], 1.0)
    for band in range(count):
        path.explained[band] = path.explained[band] * path.share[band] ** 2 + TINY


@compiled
def adopt(path: Path) -> Rows:
    """Move the foreground by `share`. Returns its change."""
    bands, change = path.work.window.bands, _difference(path)
    shape(change, spread(bands, path.share), change)
    mix(path.foreground, 1.0, 1.0, change)
    for row in range(2 * SUMS):  # what was taken is no longer evidence
        for band in range(bands.count):
            left = 1 - path.share[band] / 2
            path.evidence[row][band] *= left * left if row % SUMS == CHANCE else left
    return change


@compiled
def learn(path: Path, inputs: Rows, directions: Rows, innovation: Rows) -> None:
    """One Kalman step of the background, on tapered spectra. `directions` are the inputs, decorrelated."""
    work, fft, bands = path.work, path.work.window.fft, path.work.window.bands
    bins, noise, misfit, gain = fft.bins, work.per_bin[0], work.per_bin[1], work.per_bin[2]
    noise_in_band, input_in_band = work.per_band[0], work.per_band[1]
    cross_power(gain, innovation, innovation)
    smooth(misfit, gain, bins)
    smooth(noise, misfit, bins)
    average(noise_in_band, bands, noise)
    fill(misfit, 0.0, bins)
    fill(path.clarity, 0.0, bands.count)
    for i in range(path.inputs):
        cross_power(bands.per_bin, inputs[i : i + 1], directions[i : i + 1])
        smooth(gain, bands.per_bin, bins)
        weigh(gain, path.scale[i], gain, bins)
        average(input_in_band, bands, gain)
        for band in range(bands.count):
            # The path cannot be further off than the innovation shows.
            ratio = (noise_in_band[band] / path.outputs + TINY) / (abs(input_in_band[band]) + TINY)
            path.variance[i][band] = min(path.variance[i][band], 2 * ratio)
            path.clarity[band] = max(path.clarity[band], ratio)
        weigh(gain, spread(bands, path.variance[i]), gain, bins)
        add_scaled(misfit, 1.0, gain, bins)
    per_output, dilution = 1 / path.outputs, path.dilution
    for k in range(bins):
        heard = per_output * noise[k]
        noise[k] = 1 / (abs(misfit[k]) + dilution * max(heard - misfit[k], heard / 2) + TINY)
    direction, step = work.signals[:1], work.signals[1:2]
    for i in range(path.inputs):
        weigh(gain, spread(bands, path.variance[i]), noise, bins)
        weigh(gain, path.scale[i], gain, bins)
        shape(direction, gain, directions[i : i + 1])
        for output in range(path.outputs):
            set_product(step[0], direction[0], -1.0, innovation[output], bins)
            invert(fft, step, step)
            weigh(step[0], path.lags, step[0], fft.size)
            transform(fft, step, step)
            add_scaled(path.background[output * path.inputs + i], 1.0, step[0], fft.size)
        power(input_in_band, bands, direction, inputs[i:])
        for band in range(bands.count):
            path.variance[i][band] *= 1 - 0.6 * clip(input_in_band[band], 0.0, 1.0)


@compiled
def fit_gain(work: Workspace, sound: Rows, innovation: Rows) -> Rows:
    """Two sums in each band: their ratio is the gain of `sound` in `innovation`, the second its precision."""
    bins, weights, per_bin = work.window.fft.bins, work.per_bin[0], work.per_bin[1]
    cross_power(weights, innovation, innovation)
    smooth(per_bin, weights, bins)
    smooth(weights, per_bin, bins)
    floor, scale = 1e-9 * energy(innovation) / bins + TINY, len(innovation) * work.window.samples
    cross_power(per_bin, sound, sound)
    for i in range(bins):  # no bin may outvote the others
        weights[i] = scale / (weights[i] + per_bin[i] + floor)
    for row in range(2):
        cross_power(per_bin, sound, sound if row > 0 else innovation)
        weigh(per_bin, weights, per_bin, bins)
        average(work.per_band[row], work.window.bands, per_bin)
        for band in range(work.window.bands.count):
            work.per_band[row][band] *= work.window.bands.widths[band]
    return work.per_band[:2]
