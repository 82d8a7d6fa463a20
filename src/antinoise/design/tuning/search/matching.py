"""The cost and the limits of one filter that should bring a sound to a given level."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from antinoise.acoustics.arrays import Array
from antinoise.design.tuning.chip.biquads import sos_response
from antinoise.design.tuning.limits import Limits, Slack
from antinoise.design.tuning.search.cascade import Design, warped
from antinoise.design.tuning.search.problem import NEPER_DB, Chip, Filters, Point, Slopes

_CLOSE_ENOUGH_DB = 0.05


@dataclass(eq=False, kw_only=True)
class Matching:
    """With a filter H, the power at `hz` is ``weight |H - ideal|^2 + rest``, each (listeners, frequencies).

    Attributes:
        bands: Weights that sum that power into bands, (bands, frequencies).
        wanted: The power that each band should have, and
        most: the most that it may have, (listeners, bands).
        importance: A factor on each band's error.
        order: Of the norm of the errors in dB. A high one heeds the largest.
        ceiling: The most gain that the filter may have at `ceiling_hz`.
        judge: The limits on finished coefficients.
    """

    chip: Chip
    limits: Limits
    lowest_hz: float
    span_hz: tuple[float, float]
    start_gains: tuple[float, ...]
    hz: Array
    weight: Array
    ideal: Array
    rest: Array
    bands: Array
    wanted: Array
    most: Array
    importance: Array
    order: int
    ceiling_hz: Array
    ceiling: Array
    judge: Callable[[Array], list[Slack]] = lambda sos: []

    def score(self, filters: Filters) -> float:
        return -self._cost(
            self._errors_db(self._power(sos_response(filters[0], self.hz, self.chip.sample_rate)))
        )

    def slacks(self, filters: Filters) -> list[Slack]:
        return self.judge(filters[0])

    def at(self, design: Design) -> Point:
        (cascade,), count = design, len(self.hz)
        response, bounded = np.split(cascade.response(self._frequencies), [count])
        power = self._power(response)
        errors = self._errors_db(power)
        ceiling = np.minimum(np.log(self.ceiling), self.chip.most_gain(len(cascade.sections)))

        def slopes(near: Array) -> Slopes:
            logs, bounded_logs = np.split(cascade.log_slopes(self._frequencies), [count])
            pull = self.weight * (response - self.ideal).conj() * response
            levels = self.bands @ (pull[..., None] * logs).real / power[..., None]  # in nepers
            rows = NEPER_DB * (levels * self.importance[:, None]).reshape(errors.size, -1)
            weights = NEPER_DB * errors ** (self.order - 2) / (errors.size * self._moment(errors))
            excess = np.vstack([levels.reshape(errors.size, -1), bounded_logs.real])[near]
            return Slopes((weights * errors) @ rows, (self.order - 1) * (rows.T * weights) @ rows, excess)

        excess = np.append(np.log(power / self.most) / 2, np.log(abs(bounded) + 1e-30) - ceiling)
        return Point(self._cost(errors), excess, slopes)

    @cached_property
    def _frequencies(self) -> Array:
        return warped(np.append(self.hz, self.ceiling_hz), self.chip.sample_rate)

    def _power(self, response: Array) -> Array:
        return (self.weight * abs(response - self.ideal) ** 2 + self.rest) @ self.bands.T + 1e-300

    def _errors_db(self, power: Array) -> Array:
        return (10 * np.log10(power / self.wanted) * self.importance).ravel()

    def _moment(self, errors: Array) -> float:
        return float((errors**self.order).mean() + _CLOSE_ENOUGH_DB**self.order)

    def _cost(self, errors: Array) -> float:
        return NEPER_DB * float(np.log(self._moment(errors))) / self.order
