"""Designs of every size up to the one that is wanted, each grown from those with one section fewer."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from antinoise.design.tuning.search.cascade import Cascade, Design, warped
from antinoise.design.tuning.search.descent import LOOSE, Descent, descend
from antinoise.design.tuning.search.problem import Problem

Counts = tuple[int, ...]  # of sections, for each filter

_TRIES = 4  # places for a new section
_ROUNDS = ((12, 8), (25, 4), (60, 2))  # steps for every start, and how many then go on
_QUICK_ROUNDS = ((10, 2), (24, 1))
_DISTINCT_DB = 0.05  # designs that score closer than this have found the same optimum


def grow(problem: Problem, counts: Counts, seed: int) -> Iterator[tuple[Counts, list[Design]]]:
    """Yield every size after all smaller ones, with its best designs. They do not depend on `counts`."""
    sizes = product(*(range(count + 1) for count in counts))
    designs: dict[Counts, list[Design]] = {next(sizes): [tuple(Cascade(np.zeros(0)) for _ in counts)]}
    for size in sizes:
        rng = np.random.default_rng([seed, *size])
        parents = {which: designs[smaller] for which, smaller in one_fewer(size).items()}
        starts = [
            longer
            for which, choices in parents.items()
            for parent in choices
            for longer in _lengthened(problem, parent, which, rng)
        ]
        if len(parents) == 2:  # each parent already has the other's filter at full length
            starts += [(first[0], second[1]) for first, second in product(parents[1], parents[0])]
        designs[size] = _winners(problem, starts, _ROUNDS)
        yield size, designs[size]


def grow_quickly(problem: Problem, counts: Counts, seed: int) -> Design:
    """One design, with the filters lengthened in turn. It is far sooner found, and a little worse."""
    design, rng = tuple(Cascade(np.zeros(0)) for _ in counts), np.random.default_rng(seed)
    for sections, which in product(range(max(counts)), range(len(counts))):
        if sections < counts[which]:
            design = _winners(problem, list(_lengthened(problem, design, which, rng)), _QUICK_ROUNDS)[0]
    return design


def one_fewer(size: Counts) -> dict[int, Counts]:
    """For each filter that has a section, the size without it."""
    return {
        which: (*size[:which], count - 1, *size[which + 1 :]) for which, count in enumerate(size) if count
    }


def _lengthened(problem: Problem, design: Design, which: int, rng: np.random.Generator) -> Iterator[Design]:
    """One filter with a new section at each of a few frequencies. Its first starts flat, with either sign."""
    low, high = warped(problem.span_hz, problem.chip.sample_rate)
    flat = [Cascade(np.log([problem.start_gains[which]]), sign, np.sqrt(low * high)) for sign in (1, -1)]
    for shorter in [design[which]] if len(design[which].values) else flat:
        for place in (np.arange(_TRIES) + rng.random(_TRIES)) / _TRIES:
            longer = shorter.with_section(low * (high / low) ** place, rng.uniform(0.3, 1))
            yield (*design[:which], longer, *design[which + 1 :])


def _winners(problem: Problem, starts: list[Design], rounds: tuple[tuple[int, int], ...]) -> list[Design]:
    for steps, places in rounds:
        starts = _leaders([descend(problem, start, steps, LOOSE) for start in starts], places)
    return starts


def _leaders(trials: list[Descent], places: int) -> list[Design]:
    trials = sorted(trials, key=lambda trial: trial.merit)
    leaders = trials[:1]
    for trial in trials[1:]:
        if leaders[-1].merit + _DISTINCT_DB < trial.merit < np.inf:
            leaders.append(trial)
    return [leader.design for leader in leaders[:places]]
