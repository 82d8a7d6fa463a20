"""The wearers' bins, gathered into cells so narrow that a filter is constant across each."""

from typing import NamedTuple

import numpy as np

from antinoise.acoustics.arrays import Array
from antinoise.design.tuning.aim import Aim
from antinoise.design.tuning.ears import Ears, Paths

_CELLS_A_DECADE = 80  # eight to a third octave, whose edges they share


class Cells(NamedTuple):
    """With the loop open, the power is ``weight |feedforward - ideal|^2 + rest``; each (wearers, cells)."""

    paths: Paths
    weight: Array
    ideal: Array
    rest: Array
    off: Array  # the power with control off
    rows: Array  # the aim's, and
    bands: Array  # the third octaves', as weights on the cells


def gather(ears: Ears, aim: Aim) -> Cells:
    used = np.flatnonzero(aim.bands.any(0))
    bins, primary = ears.bins.pick(points=used), ears.primary[:, used]
    starts = np.unique(np.floor(_CELLS_A_DECADE * np.log10(bins.hz)), return_index=True)[1]

    def total(values: Array) -> Array:
        return np.add.reduceat(values / bins.hz, starts, axis=-1)

    width, speaker = total(np.ones(len(used))), bins.secondary - primary * bins.feedback
    off, weight = total(abs(primary) ** 2), total(abs(speaker) ** 2) + 1e-300
    ideal = total(primary * speaker.conj()) / weight
    return Cells(
        Paths(*(total(values) / width for values in bins)),
        weight,
        ideal,
        np.maximum(off - weight * abs(ideal) ** 2, 1e-12 * off),
        off,
        *(total(rows[:, used] * bins.hz) / width for rows in (aim.rows, aim.bands)),
    )
