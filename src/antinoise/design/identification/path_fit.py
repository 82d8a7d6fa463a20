"""A path fitted to a measurement, with the noise in the measurement taken into account."""

from dataclasses import dataclass

import numpy as np

from antinoise.acoustics.arrays import Array
from antinoise.acoustics.metrics import ratio_db
from antinoise.design.fitting.convolution import convolve
from antinoise.design.fitting.fit import fit_path

_CHANCE_MARGIN = 2.5  # Akaike's criterion has 2, and often takes too many taps


@dataclass(frozen=True)
class PathFit:
    """``outputs = path * inputs + offset + residual``.

    Attributes:
        fit_db: By how much the residual should lie below a fresh recording, for each output.
        skip: How many samples at the start served only as history.
    """

    path: Array
    offset: Array
    residual: Array
    fit_db: Array
    skip: int

    @property
    def taps(self) -> int:
        return self.path.shape[2]

    def of(self, output: int) -> PathFit:
        one = slice(output, output + 1)
        return PathFit(self.path[one], self.offset[one], self.residual[one], self.fit_db[one], self.skip)


def fit_noisy_path(inputs: Array, outputs: Array, taps: int, skip: int = 0) -> PathFit:
    """Least squares, twice. The first pass finds the noise level and the recorder's DC offset.

    The second holds the path at zero wherever too little was played to show it above that noise.
    """
    counted = outputs[:, skip:]
    length, unknowns = counted.shape[1], taps * len(inputs)
    power = counted.var(1, dtype=float)
    offset, ridge = counted.mean(1, dtype=float), np.zeros(len(outputs))
    for _ in range(2):
        # A constant is fitted too: the offset is the multiple of it that leaves the least.
        residual = np.vstack([outputs - offset[:, None].astype(outputs.dtype), np.ones_like(outputs[:1])])
        path = fit_path(inputs, residual, taps, skip=skip, ridge=np.r_[ridge, np.median(ridge)])
        residual -= convolve(path, inputs)
        left = residual[:, skip:] @ residual[-1, skip:].astype(float)
        more = left[:-1] / (left[-1] + 1e-6 * length)
        path, residual = (
            path[:-1] - more[:, None, None] * path[-1],
            residual[:-1] - np.outer(more, residual[-1]),
        )
        offset, residual = offset + more, residual.astype(outputs.dtype)
        noise = residual[:, skip:].var(1, dtype=float) * length / max(length - unknowns, 1)
        ridge = noise / np.maximum(power, 1e-300) * unknowns / length
    residual -= residual[:, skip:].mean(1, keepdims=True)
    residual[:, :skip] = 0
    # Akaike's final prediction error: what was fitted to this noise will add to the next.
    fit_db = np.nan_to_num(ratio_db(power, noise * (1 + unknowns / length)))
    return PathFit(path, offset, residual, fit_db, skip)


def fit_early_path(inputs: Array, outputs: Array, taps: int, lead: int) -> PathFit:
    """A path whose first `lead` taps come before time zero, for sound that reaches the outputs first."""
    late = np.pad(outputs, [(0, 0), (lead, 0)])[:, : outputs.shape[1]]
    return fit_noisy_path(inputs, late, lead + taps, skip=lead + taps)


def fit_measurement(inputs: Array, outputs: Array, taps: int, played: int) -> PathFit:
    """Fit as if silence surrounded the `played` samples, unless the ends show that they are an excerpt.

    The residual then ends where they do.
    """
    fit = fit_noisy_path(inputs, outputs, taps)
    end = min(played, inputs.shape[1])
    if end < 4 * taps * len(inputs):
        return fit

    def leftover(fit: PathFit, part: slice) -> float:
        return np.sum(fit.residual[:, part] ** 2, dtype=float) / max(1, fit.residual[0, part].size)

    middle = leftover(fit, slice(taps, end))
    if max(leftover(fit, slice(taps)), leftover(fit, slice(end, None))) > 2 * middle:
        inner = fit_noisy_path(inputs[:, :end], outputs[:, :end], taps, skip=taps)
        if leftover(inner, slice(taps, end)) < 0.9 * middle:
            return inner
    return fit


def gain_db(fit: PathFit, other: PathFit) -> Array:
    """How much less `other` leaves on the samples that both fitted, beyond what its further taps would."""
    both = slice(max(fit.skip, other.skip), min(fit.residual.shape[1], other.residual.shape[1]))
    before, after = (np.mean(f.residual[:, both] ** 2, axis=1, dtype=float) + 1e-300 for f in (fit, other))
    inputs = fit.path.shape[1]
    chance = (other.taps - fit.taps) * inputs / max(both.stop - both.start - other.taps * inputs, 1)
    return 10 * np.log10(before / (after * (1 + _CHANCE_MARGIN * chance)))
