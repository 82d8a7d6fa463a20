"""What the search needs to know of a job, whether that is cancelling noise or matching a level."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from antinoise.acoustics.arrays import Array
from antinoise.design.tuning.chip.formats import Format
from antinoise.design.tuning.limits import Limits, Slack
from antinoise.design.tuning.search.cascade import Design

NEPER_DB = 20 / np.log(10)
Filters = tuple[Array, ...]  # a design's coefficients


class Chip(NamedTuple):
    sample_rate: int
    numbers: Format

    def most_gain(self, sections: int) -> float:
        """In nepers, at high frequencies, where it is about the product of every b0."""
        return sections * float(np.log(0.8 * self.numbers.largest / 2))


class Slopes(NamedTuple):
    gradient: Array
    curvature: Array
    excess: Array  # (the limits that were asked for, values)


class Point(NamedTuple):
    cost: float  # in dB; infinite where the loop would be unstable
    excess: Array  # how far past each limit, in nepers; negative inside it
    slopes: Callable[[Array], Slopes]  # takes sorted indices into `excess`


class Problem(Protocol):
    chip: Chip
    limits: Limits
    lowest_hz: float  # no poles lie below this
    span_hz: tuple[float, float]  # where new sections are tried
    start_gains: tuple[float, ...]  # for each filter, a flat gain that is safe with either sign

    def at(self, design: Design) -> Point:
        """The quick view, which the search follows."""

    def score(self, filters: Filters) -> float:
        """The true figure in dB. More is better."""

    def slacks(self, filters: Filters) -> list[Slack]:
        """The true distance from each limit."""
