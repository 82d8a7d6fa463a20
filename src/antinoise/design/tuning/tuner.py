"""`tune`: from measured plants to the coefficients for a chip."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import count

import numpy as np
from threadpoolctl import threadpool_limits

from antinoise.acoustics.arrays import Array
from antinoise.acoustics.passive_loss import PassiveLoss
from antinoise.acoustics.plant import Plant
from antinoise.acoustics.signal import Signal
from antinoise.design.tuning.aim import USUAL_RANGE_HZ, take_aim
from antinoise.design.tuning.chip.formats import MOST_BITS, named_format
from antinoise.design.tuning.ears import Plants, measure_ears, named_plants
from antinoise.design.tuning.hear_through import hear_through_problem
from antinoise.design.tuning.held_out import held_out
from antinoise.design.tuning.limits import Limits
from antinoise.design.tuning.music import music_problem
from antinoise.design.tuning.presets import design_presets
from antinoise.design.tuning.result import TuningResult
from antinoise.design.tuning.rule import group_wearers
from antinoise.design.tuning.search.cancelling import Cancelling
from antinoise.design.tuning.search.growth import Counts
from antinoise.design.tuning.search.matching import Matching
from antinoise.design.tuning.search.problem import Chip
from antinoise.design.tuning.search.sizes import Candidate, Progress, Sizes, search
from antinoise.design.tuning.search.strangers import typical_wearer
from antinoise.design.tuning.tuning import MOST_PRESETS, Tuning, checked_latency
from antinoise.errors import InputError
from antinoise.limits import checked_rate, whole_number

MOST_SECTIONS = 12
USEFUL_DB = 1.0


# The matrices are small, so threads only wait for one another, and their number would change the result.
@threadpool_limits.wrap(1)
def tune(
    wearers: Plants,
    noises: Sequence[Signal] = (),
    *,
    also_stable: Plants = (),
    feedforward_sections: int = 4,
    feedback_sections: int = 3,
    chip_rate: int | None = None,
    number_format: str = "float",
    latency_ms: float = 0.0,
    range_hz: tuple[float, float] | None = None,
    limits: Limits | None = None,
    music_sections: int = 0,
    passive_loss: PassiveLoss | None = None,
    hear_through_sections: int = 6,
    presets: int = 1,
    seed: int = 0,
    progress: Progress = lambda done: None,
) -> TuningResult:
    """Design biquads that cancel the most on `wearers`, and keep `limits` on every plant, once rounded.

    Args:
        wearers: One plant, several, or several by name.
        noises: Recordings to aim at. With none, each third octave of the range counts alike.
        also_stable: Plants on which the loop need only keep its margins, such as the open earbud.
        chip_rate: In Hz. By default, the plants' rate.
        number_format: "float", "q8" to "q30", "cmsis-f32" or "cmsis-q31".
        latency_ms: The chip's, where the plants do not include it. It need not be whole samples.
        range_hz: By default 50 Hz to 1 kHz, or with recordings, all of them.
        music_sections: For a filter that keeps music unchanged under feedback.
        passive_loss: If given, a hear-through filter of `hear_through_sections` undoes it.
        presets: More than 1 adds so many tunings, each for a group of like fits.

    Raises:
        InputError: Also if the format is too coarse, or the limits leave no useful reduction.
    """
    worn, limits = named_plants(wearers, "wearer"), limits or Limits()
    counts = _count(feedforward_sections, "feedforward"), _count(feedback_sections, "feedback")
    music_sections = _count(music_sections, "music")
    hear_through_sections = _count(hear_through_sections, "hear-through") if passive_loss else 0
    _check_job(worn, counts, music_sections, hear_through_sections)
    plants, seed = list(worn.values()), whole_number(seed, "the seed", 0, 2**32)
    presets = whole_number(presets, f"the presets for {len(worn)} wearer(s)", 1, min(len(worn), MOST_PRESETS))
    rate = checked_rate(plants[0].sample_rate if chip_rate is None else chip_rate)
    chip = Chip(rate, named_format(number_format))
    ears = measure_ears(worn, named_plants(also_stable, "plant"), rate, checked_latency(latency_ms))
    aim = take_aim(ears, range_hz, noises)
    _check_format(chip, aim.range_hz[0])
    rule, groups = group_wearers(plants, presets) if presets > 1 else (None, np.zeros(len(plants), int))
    typical = plants[typical_wearer(ears.bins)]
    turns, searches = count(), 1 + (presets if rule else 0)

    def searched(problem: Cancelling) -> Sizes:
        turn = next(turns)
        return search(problem, counts, seed, lambda done: progress((turn + done) / searches))

    def with_music(best: Candidate, others: Array) -> Tuning:
        feedforward, feedback = filters = best.padded(counts)
        problem = music_problem(ears.without(others), aim, chip, limits, filters)
        music = _matched(problem, music_sections, seed, "music")
        return Tuning(feedforward, feedback, rate, chip.numbers.name, latency_ms, music, wearer=typical)

    whole = Cancelling(ears, aim, chip, limits)
    sizes = searched(whole)
    _check_useful(sizes)
    tuning, preset_result, left_out = with_music(sizes.largest, np.zeros(0, int)), None, None
    if len(plants) > 1:
        left_out = held_out(whole, plants, np.zeros_like(groups), counts, seed)
    if passive_loss:
        problem = hear_through_problem(ears, aim, chip, limits, passive_loss)
        hear_through = _matched(problem, hear_through_sections, seed, "hear-through")
        tuning = replace(tuning, hear_through_sos=hear_through)
    if rule:
        bests, preset_result = design_presets(whole, sizes.largest, plants, groups, searched, counts, seed)
        each = (with_music(best, np.flatnonzero(groups != group)) for group, best in enumerate(bests))
        tuning = replace(tuning, rule=rule, presets=tuple(each))
    return TuningResult(
        tuning=tuning,
        ears=ears,
        aim=aim,
        limits=limits,
        seed=seed,
        held_out=left_out,
        by_sections_db=np.reshape([best.score_db for best in sizes.best.values()], np.add(counts, 1)),
        presets=preset_result,
        passive_loss=passive_loss,
    )


def _count(sections: int, name: str) -> int:
    return whole_number(sections, f"the number of {name} sections", 0, MOST_SECTIONS)


def _check_job(wearers: Mapping[str, Plant], counts: Counts, music: int, hear_through: int) -> None:
    if not wearers or not any(counts):
        raise InputError(
            "a tuning needs at least one plant, and at least one feedforward or feedback section"
        )
    if music and not counts[1]:
        raise InputError("without feedback music is unchanged already; ask for no music sections")
    for name, plant in wearers.items():
        if plant.primary is None and (counts[0] or hear_through):
            raise InputError(
                f"{name} has no primary path, which feedforward and hear-through need; import one, or ask "
                "for 0 feedforward sections"
            )


def _check_format(chip: Chip, low_hz: float) -> None:
    """Poles must be able to lie within an octave of the lowest frequency that matters."""
    needed_hz, (rate, numbers) = 2 * max(low_hz, USUAL_RANGE_HZ[0]), chip
    if (lowest_hz := numbers.lowest_pole_hz(rate)) > needed_hz:
        formats = (named_format(f"q{bits}") for bits in range(8, MOST_BITS + 1))
        finer = next(each.name for each in formats if each.lowest_pole_hz(rate) <= needed_hz)
        raise InputError(
            f"{numbers.name} is too coarse at {rate} Hz: it cannot place poles below {lowest_hz:.0f} Hz; use "
            f"{finer} or finer, or a chip rate under {rate * needed_hz / lowest_hz:.0f} Hz"
        )


def _check_useful(sizes: Sizes) -> None:
    if sizes.largest.score_db < USEFUL_DB:
        raise InputError(
            f"no tuning cancels {USEFUL_DB:g} dB and keeps the limits; the tightest is {sizes.obstacle}. "
            "Relax it, check that measurement, or see with `antinoise check` whether the paths allow more"
        )


def _matched(problem: Matching, sections: int, seed: int, name: str) -> Array:
    sizes = search(problem, (sections,), seed)
    if sections and not len(sizes.largest.filters[0]) and not sizes.obstacle.amount >= 0:
        raise InputError(
            f"no {name} filter keeps the limits: in the way is {sizes.obstacle}; relax that limit"
        )
    return sizes.largest.padded((sections,))[0]
