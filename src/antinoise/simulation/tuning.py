"""FxNLMS at its best, so that a comparison with it is fair."""

import numpy as np

from antinoise.acoustics.plant import Plant
from antinoise.control.controllers import PAPER_TAPS, FxNLMS
from antinoise.simulation.closed_loop import run_in
from antinoise.simulation.run import Run
from antinoise.simulation.world import World

_STEP_SIZES = (0.0005, 0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1.0)
_FIRST_TRY = _STEP_SIZES.index(0.05)


def tuned_step_size(world: World, model: Plant, taps: int = PAPER_TAPS) -> tuple[float, Run]:
    """The FxNLMS step size with the best mean reduction in this world, chosen in hindsight, and its run.

    The reduction rises with the step until the loop nears divergence, so this climbs to the peak.
    """

    def attempt(index: int) -> tuple[float, Run]:
        run = run_in(world, FxNLMS(model, taps=taps, step_size=_STEP_SIZES[index]))
        return -np.inf if run.diverged_at_s is not None else run.mean_reduction_db or 0.0, run

    best, (score, run) = _FIRST_TRY, attempt(_FIRST_TRY)
    for direction in (-1, 1):
        while 0 <= best + direction < len(_STEP_SIZES):
            next_score, next_run = attempt(best + direction)
            if next_score <= score and score > -np.inf:
                break
            best, score, run = best + direction, next_score, next_run
        if best != _FIRST_TRY:
            break
    return _STEP_SIZES[best], run
