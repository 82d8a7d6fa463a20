"""`check`: what a fixed filter can do, and where that may mislead, what an adapting one does."""

from dataclasses import replace

from antinoise.acoustics.plant import Plant
from antinoise.acoustics.signal import Signal
from antinoise.design import feasibility
from antinoise.design.causality import USEFUL_DB
from antinoise.design.findings import Feasibility
from antinoise.design.recordings import without_offset
from antinoise.simulation.tuning import tuned_step_size
from antinoise.simulation.world import World

_LONGEST_TRIAL_S = 60
_TRIAL_BUDGET = 2**33  # multiplications in one run: about a second


def check(
    plant: Plant,
    noise: Signal | None = None,
    *,
    disturbance: Signal | None = None,
    model: Plant | None = None,
    taps: int = 1024,
) -> Feasibility:
    """Find the best that a causal filter can do, and how that depends on latency, taps and drive.

    Noise that keeps changing, such as an engine's orders, defeats a fixed filter and not one that adapts.
    So FxNLMS is tried too, if the fixed filter does poorly or the disturbance is a recording.

    Args:
        noise: At the reference microphones. White noise by default.
        disturbance: What the error microphones heard meanwhile, in place of the primary path.
        model: The plant as a controller would be told it, to compare its phase with `plant`'s.
    """
    found = feasibility.check(plant, noise, disturbance=disturbance, model=model, taps=taps)
    if noise is None or (disturbance is None and found.practical_reduction_db >= USEFUL_DB):
        return found
    rate = plant.sample_rate
    work = plant.references * plant.speakers * plant.microphones * (found.taps + plant.secondary.shape[2])
    length = min(noise.length, (disturbance or noise).length, _LONGEST_TRIAL_S * rate, _TRIAL_BUDGET // work)

    def excerpt(sound: Signal) -> Signal:
        return Signal(without_offset(sound.samples[:, : max(1, length)]), rate)

    world = World(excerpt(noise), plant, disturbance=disturbance and excerpt(disturbance))
    step_size, run = tuned_step_size(world, plant, found.taps)
    if run.diverged_at_s is not None:
        return found
    return replace(found, adaptive_reduction_db=run.mean_reduction_db, adaptive_step_size=step_size)
