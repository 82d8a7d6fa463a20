"""The best rounded design that keeps every limit, for each number of sections."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from math import prod

import numpy as np

from antinoise.design.tuning.chip.arithmetic import examine
from antinoise.design.tuning.chip.biquads import OFF, largest_pole, padded
from antinoise.design.tuning.limits import Slack
from antinoise.design.tuning.search.cascade import Cascade, Design
from antinoise.design.tuning.search.descent import FIRM, descend
from antinoise.design.tuning.search.growth import Counts, grow, one_fewer
from antinoise.design.tuning.search.problem import Filters, Problem
from antinoise.design.tuning.search.rounding import round_design

Progress = Callable[[float], None]
_STEPS = 40
_DBFS_SCALE = 20.0  # so that slack in a level compares with the others


@dataclass(frozen=True, eq=False)
class Candidate:
    problem: Problem
    design: Design  # before rounding
    filters: Filters

    @cached_property
    def score_db(self) -> float:
        return self.problem.score(self.filters)

    @cached_property
    def tightest(self) -> Slack:
        """The first limit found broken, or else the nearest."""
        slacks = []
        for slack in self._slacks():
            if not slack.amount >= 0:
                return slack._replace(amount=-1.0)
            slacks.append(slack)
        return min(slacks, default=Slack(1, "no limit", "anywhere"))

    @property
    def safe(self) -> bool:
        return self.tightest.amount >= 0

    def padded(self, counts: Counts) -> Filters:
        return tuple(padded(sos, count) for sos, count in zip(self.filters, counts, strict=True))

    def _slacks(self) -> Iterator[Slack]:
        (rate, numbers), limits = self.problem.chip, self.problem.limits
        filters, where = [sos for sos in self.filters if len(sos)], f"in {numbers.name} at {rate} Hz"
        if not all(numbers.holds(sos) and largest_pole(sos) < 1 for sos in filters):
            yield Slack(-1, "the range of the coefficients", where)
        yield from sorted(self.problem.slacks(self.filters))
        for sos in filters if numbers.name != "float" else ():
            found = examine(sos, rate, numbers)
            for level, limit, what in (
                (max(found.noise_dbfs, found.limit_cycle_dbfs), limits.noise_dbfs, "a noise floor"),
                (found.offset_dbfs, limits.offset_dbfs, "an offset"),
            ):
                yield Slack((limit - level) / _DBFS_SCALE, f"{what} of {limit:g} dBFS", where)


@dataclass
class Sizes:
    """`best` never gets worse with size, since a smaller design stands wherever no larger one beats it."""

    best: dict[Counts, Candidate]
    tried: list[Candidate] = field(default_factory=list)

    @property
    def largest(self) -> Candidate:
        return self.best[max(self.best)]

    @property
    def obstacle(self) -> Slack:
        """What held back, or ruled out, the design that scored most."""
        return max(self.tried, key=lambda candidate: candidate.score_db).tightest


def search(problem: Problem, counts: Counts, seed: int, progress: Progress = lambda done: None) -> Sizes:
    off = Candidate(problem, tuple(Cascade(np.zeros(0)) for _ in counts), (OFF,) * len(counts))
    sizes = Sizes({(0,) * len(counts): off})
    for size, designs in grow(problem, counts, seed):
        smaller = (sizes.best[fewer] for fewer in one_fewer(size).values())
        best = max(smaller, key=lambda candidate: candidate.score_db)
        for design in designs:
            sizes.tried.append(found := finish(problem, design, best.score_db))
            if found.score_db > best.score_db and found.safe:
                best = found
                break
        sizes.best[size] = best
        progress(len(sizes.best) / prod(count + 1 for count in counts))
    return sizes


def finish(problem: Problem, design: Design, to_beat_db: float = -np.inf) -> Candidate:
    """Polish and round. While that breaks a limit and could still win, try again with more caution."""
    for caution in FIRM:
        design = descend(problem, design, _STEPS, caution).design
        found = Candidate(problem, design, round_design(problem, design, caution))
        if not found.score_db > to_beat_db or found.safe:
            break
    return found
