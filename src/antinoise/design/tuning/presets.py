"""A tuning for each group of like fits. Each keeps the limits on every plant, so a wrong pick is safe."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from antinoise.acoustics.arrays import Array
from antinoise.acoustics.plant import Plant
from antinoise.design.tuning.audit import Audit, audit
from antinoise.design.tuning.held_out import each_own, held_out
from antinoise.design.tuning.search.cancelling import Cancelling
from antinoise.design.tuning.search.growth import Counts
from antinoise.design.tuning.search.sizes import Candidate, Sizes


class PresetResult(NamedTuple):
    """Each has a row for each wearer, under the preset that the rule picks."""

    picks: Array
    fitted: Audit
    held_out: Audit


def design_presets(
    whole: Cancelling,
    general: Candidate,
    wearers: list[Plant],
    groups: Array,
    search: Callable[[Cancelling], Sizes],
    counts: Counts,
    seed: int,
) -> tuple[list[Candidate], PresetResult]:
    """The `general` tuning stands for any group for which the search finds no better."""
    presets = []
    for group in np.unique(groups):
        problem = Cancelling(whole.ears, whole.aim, whole.chip, whole.limits, groups == group)
        found = search(problem).largest, Candidate(problem, general.design, general.filters)
        presets.append(max(found, key=lambda candidate: candidate.score_db))
    audits = [audit(whole.ears, whole.aim, *preset.filters) for preset in presets]
    left_out = held_out(whole, wearers, groups, counts, seed)
    return presets, PresetResult(groups, each_own([audits[group] for group in groups]), left_out)
