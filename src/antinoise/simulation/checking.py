"""`check`: what a fixed filter can do, and where that may mislead, what an adapting one does."""

from dataclasses import replace

from antinoise.acoustics.plant import Plant
from antinoise.acoustics.signal import Signal
from antinoise.design.feasibility import feedback_check, feedforward_check
from antinoise.design.feasibility.causality import USEFUL_DB
from antinoise.design.feasibility.ear_findings import check_ears
from antinoise.design.feasibility.findings import Feasibility
from antinoise.design.fitting.convolution import convolve
from antinoise.design.fitting.recordings import as_recorded, without_offset
from antinoise.errors import InputError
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
    keep: int | None = None,
) -> Feasibility:
    """Find the best that a causal filter can do, and how that depends on latency, taps and drive.

    Noise that keeps changing, such as an engine's orders, defeats a fixed filter and not one that adapts.
    So FxNLMS is tried too, if the fixed filter does poorly or the disturbance is a recording. Several
    references are ranked. With ears, the figures are for those, and their prediction is tried.

    Args:
        noise: At the reference microphones; white noise by default. With no references, at the error
            microphones; a low-pitched noise by default.
        disturbance: What the error microphones, ears too, heard meanwhile, in place of the primary path.
        model: The plant as a controller would be told it, to compare its phase with `plant`'s.
        keep: Check only this many references, the best. That is far quicker than checking them all.
    """
    if not plant.references and (disturbance is not None or keep is not None):
        raise InputError(
            "this plant has no references, so there are none to keep and no disturbance to give; the noise "
            "is what the error microphones hear"
        )
    everywhere = disturbance if plant.references else noise
    if plant.ears and everywhere and everywhere.channels != plant.microphones:
        raise InputError(f"the recording must hold all {plant.microphones} microphones, the ears too")
    if uncalibrated := bool(
        plant.ears and plant.primary is None and plant.calibration is None and everywhere
    ):
        plant = plant.replace(calibration=everywhere)
    found: Feasibility
    if plant.references:
        found = feedforward_check.check(
            plant, noise, disturbance=disturbance, model=model, taps=taps, keep=keep
        )
    else:
        found = feedback_check.check(plant, noise, model=model, taps=taps)
    if plant.ears:
        sound = None if everywhere is None or uncalibrated else without_offset(everywhere.samples)
        if noise and not everywhere and plant.primary is not None:
            sound = convolve(plant.primary, noise.samples)
        ears = check_ears(plant, sound)
        source = "this recording, once it is imported with --calibration" if uncalibrated else ears.source
        found = replace(found, ears=ears._replace(source=source))
    if noise is None or (disturbance is None and found.practical_reduction_db >= USEFUL_DB):
        return found
    return _with_adaptive(found, plant, noise, disturbance)


def _with_adaptive(
    found: Feasibility, plant: Plant, noise: Signal, disturbance: Signal | None
) -> Feasibility:
    rate = plant.sample_rate
    if found.kept_references is not None:
        if disturbance is None and plant.primary is not None:  # the others' noise is still there
            disturbance = as_recorded(plant, noise)
        plant, noise = plant.with_references(found.kept_references), noise.pick(*found.kept_references)
    work = noise.channels * plant.speakers * plant.microphones * (found.taps + plant.secondary.shape[2])
    length = min(noise.length, (disturbance or noise).length, _LONGEST_TRIAL_S * rate, _TRIAL_BUDGET // work)

    def excerpt(sound: Signal) -> Signal:
        return Signal(without_offset(sound.samples[:, : max(1, length)]), rate)

    world = World(excerpt(noise), plant, disturbance=disturbance and excerpt(disturbance))
    step_size, run = tuned_step_size(world, plant, found.taps)
    if run.diverged_at_s is not None:
        return found
    return replace(found, adaptive_reduction_db=run.mean_reduction_db, adaptive_step_size=step_size)
