"""How a tuning does on wearers that it was not fitted to."""

import numpy as np

from antinoise.acoustics.arrays import Array
from antinoise.acoustics.plant import Plant
from antinoise.design.tuning.audit import Audit, audit
from antinoise.design.tuning.rule import Rule
from antinoise.design.tuning.search.cancelling import Cancelling
from antinoise.design.tuning.search.growth import Counts, grow_quickly
from antinoise.design.tuning.search.sizes import finish

_FOLDS = 6


def held_out(whole: Cancelling, wearers: list[Plant], groups: Array, counts: Counts, seed: int) -> Audit:
    """Leave out each sixth of the wearers, design and round anew without them, and audit on them.

    The search starts from nothing, since a design that was fitted to a wearer stays safe on them when it is
    refitted. There is a design for each of `groups`, and a wearer gets the one that the others' rule picks.
    """
    found: dict[int, Audit] = {}
    everyone = np.arange(len(wearers))
    for out in (everyone[fold::_FOLDS] for fold in everyone[:_FOLDS]):
        ears, known = whole.ears.without(out), np.delete(groups, out)
        rule = Rule.for_groups([wearers[index] for index in np.delete(everyone, out)], known)
        picks = np.unique(known)[[rule.pick(wearers[index]) for index in out]]
        for group in np.unique(picks):
            problem = Cancelling(ears, whole.aim, whole.chip, whole.limits, known == group)
            filters = finish(problem, grow_quickly(problem, counts, seed)).filters
            found |= dict.fromkeys(out[picks == group], audit(whole.ears, whole.aim, *filters))
    return each_own([found[index] for index in range(len(wearers))])


def each_own(audits: list[Audit]) -> Audit:
    """The first wearer's figures from the first audit, the second's from the second, and so on."""
    rows = [[figures[index] for figures in one] for index, one in enumerate(audits)]
    return Audit(*map(np.array, zip(*rows, strict=True)))
