"""What a plant's timing allows, whatever the noise."""

from dataclasses import dataclass

import numpy as np

from antinoise.acoustics.arrays import Array, power_of_two
from antinoise.acoustics.metrics import ratio_db
from antinoise.acoustics.plant import Plant
from antinoise.acoustics.spectra import responses
from antinoise.design.filters.least_squares import LEAST_EFFORT, normal_equations
from antinoise.design.fitting.timing import onset

USEFUL_DB = 10.0


@dataclass(frozen=True)
class Causality:
    """
    Attributes:
        margin: The primary path's onset minus the secondary's, in samples, at the worst microphone.
        broadband_db: The best reduction of white noise.
        tones_db: The same for a filter that may look ahead, as it can on steady tones.
        excess: The samples of latency that must go for white noise to fall by 10 dB, or, if that is out
            of reach, by nearly all that less latency can give.
        mended_db: The best reduction of white noise without them.
    """

    margin: int
    broadband_db: float
    tones_db: float
    excess: int
    mended_db: float


def causality(plant: Plant, taps: int) -> Causality:
    assert plant.primary is not None
    arrivals = [onset(path).min(1) for path in (plant.primary, plant.secondary)]
    heard = plant.primary.any((1, 2)) & plant.secondary.any((1, 2))
    margin = int(min((arrivals[0] - arrivals[1])[heard], default=0))

    equations = normal_equations(plant, taps, np.ones_like, LEAST_EFFORT)
    solve, energy = equations.solver(), np.array(equations.energy)

    def broadband_db(removed: int) -> float:
        right = equations.right[np.arange(-removed, taps - removed)]
        return float(ratio_db(energy, energy - np.einsum("tkj,kjt->", right, solve([-removed])[0])))

    most = plant.secondary.shape[2] + taps // 2
    trials = np.unique(np.r_[0, max(0, -margin), np.geomspace(1, most, 24)].astype(int))
    reached = np.array([broadband_db(removed) for removed in trials])
    goal = min(USEFUL_DB, reached.max() - 1)
    first = int((reached >= goal).argmax())
    short, enough = trials[max(first - 1, 0)], trials[first]
    while enough - short > 1:
        middle = (short + enough) // 2
        short, enough = (short, middle) if broadband_db(middle) >= goal else (middle, enough)
    tones_db = _tones_db(plant.primary, plant.secondary)
    return Causality(margin, float(reached[0]), tones_db, int(enough), broadband_db(enough))


def _tones_db(primary: Array, secondary: Array) -> float:
    """What is left when each frequency is cancelled on its own."""
    size = power_of_two(2 * max(primary.shape[2], secondary.shape[2], 256))
    p, s = (responses(path, size) for path in (primary, secondary))
    adjoint, speakers = s.conj().swapaxes(1, 2), s.shape[2]
    penalty = LEAST_EFFORT * (secondary**2).sum() / speakers * np.eye(speakers)
    left = p - s @ np.linalg.solve(adjoint @ s + penalty, adjoint @ p)
    return float(ratio_db(np.sum(np.abs(p) ** 2), np.sum(np.abs(left) ** 2)))
