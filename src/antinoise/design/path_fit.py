"""A path fitted to a measurement, with the noise in the measurement taken into account."""

from dataclasses import dataclass

import numpy as np

from antinoise.acoustics.arrays import Array
from antinoise.acoustics.metrics import ratio_db
from antinoise.design.convolution import convolve
from antinoise.design.fit import fit_path


@dataclass(frozen=True)
class PathFit:
    """``outputs = path * inputs + offset + residual``.

    Attributes:
        fit_db: By how much the residual should lie below a fresh recording, for each output.
    """

    path: Array
    offset: Array
    residual: Array
    fit_db: Array


def fit_noisy_path(inputs: Array, outputs: Array, taps: int, skip: int = 0) -> PathFit:
    """Least squares, twice. The first pass finds the noise level and the recorder's DC offset.

    The second holds the path at zero wherever too little was played to show it above that noise.
    """
    counted = outputs[:, skip:]
    length, unknowns = counted.shape[1], taps * len(inputs)
    power = counted.var(1, dtype=float)
    offset, ridge = counted.mean(1, dtype=float), np.zeros(len(outputs))
    for _ in range(2):
        residual = outputs - offset[:, None].astype(outputs.dtype)
        path = fit_path(inputs, residual, taps, skip=skip, ridge=ridge)
        residual -= convolve(path, inputs)
        offset = offset + residual[:, skip:].mean(1, dtype=float)
        noise = residual[:, skip:].var(1, dtype=float) * length / max(length - unknowns, 1)
        ridge = noise / np.maximum(power, 1e-300) * unknowns / length
    residual -= residual[:, skip:].mean(1, keepdims=True)
    residual[:, :skip] = 0
    # Akaike's final prediction error: what was fitted to this noise will add to the next.
    return PathFit(path, offset, residual, np.nan_to_num(ratio_db(power, noise * (1 + unknowns / length))))


def fit_early_path(inputs: Array, outputs: Array, taps: int, lead: int) -> PathFit:
    """A path whose first `lead` taps come before time zero, for sound that reaches the outputs first."""
    late = np.pad(outputs, [(0, 0), (lead, 0)])[:, : outputs.shape[1]]
    return fit_noisy_path(inputs, late, lead + taps, skip=lead + taps)
