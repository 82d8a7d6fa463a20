"""Rounding a design one section at a time, the coarsest first, while the others move to make up for it."""

import numpy as np
from scipy.optimize import linear_sum_assignment

from antinoise.acoustics.arrays import Array
from antinoise.design.tuning.chip.biquads import OFF, sos_response
from antinoise.design.tuning.chip.formats import numerator_sizes
from antinoise.design.tuning.chip.scaling import best_order, section_gains
from antinoise.design.tuning.search.cascade import Cascade, Design, section_values
from antinoise.design.tuning.search.descent import Caution, descend
from antinoise.design.tuning.search.problem import Chip, Filters, Problem

_STEPS = 8  # after each section
_UNMOVED = 1e-4  # a rounding that changes no value by this much needs no making up for
_FILL = 0.8  # of the largest coefficient, so that the gain can still move


def round_design(problem: Problem, design: Design, caution: Caution) -> Filters:
    """Coefficients in the chip's format, with the sections ordered and scaled."""
    design, filters = zip(*(_laid_out(cascade, problem.chip) for cascade in design), strict=True)
    free = [np.ones(len(cascade.values), bool) for cascade in design]
    places = [
        (_least_sum(row), which, index) for which, sos in enumerate(filters) for index, row in enumerate(sos)
    ]
    for _, which, index in sorted(places):
        cascade, sos, own = design[which], filters[which], slice(1 + 4 * index, 5 + 4 * index)
        (units, gain), sizes = cascade.unit_sos(), numerator_sizes(sos[:, :3]) + 1e-300
        waiting = free[which][1:].sum() // 4
        # The gain has moved since it was shared out. The sections that still wait share the difference.
        units[index, :3] *= sizes[index] * (abs(gain) / sizes.prod()) ** (1 / waiting)
        units[index, :3] *= np.sign(gain) if index == 0 else 1
        free[which][own], free[which][0] = False, waiting > 1
        sos[index] = problem.chip.numbers.rounded(units[index])
        values = cascade.values.copy()
        values[own] = section_values(sos[index])
        if not free[which][0]:
            values[0] = np.log(abs(sos_response(sos, np.arctan([cascade.anchor]) / np.pi, 1)[0]) + 1e-30)
        design = (*design[:which], cascade._replace(values=values), *design[which + 1 :])
        if abs(values - cascade.values).max() > _UNMOVED:
            design = descend(problem, design, _STEPS, caution, np.concatenate(free)).design
    return filters


def _laid_out(cascade: Cascade, chip: Chip) -> tuple[Cascade, Array]:
    """Poles paired with the nearest zeros, then ordered and scaled; and those coefficients, not rounded."""
    if not len(cascade.values):
        return cascade, OFF
    zeros, poles = np.hsplit(cascade.sections, 2)
    nearest = linear_sum_assignment((zeros[:, :1] - poles[:, 0]) ** 2)[1]
    cascade = cascade.with_sections(np.hstack([zeros, poles[nearest]]))
    sos, gain = cascade.unit_sos()
    budget = abs(gain), _FILL * chip.numbers.largest, chip.sample_rate
    order = best_order(sos, *budget)
    sos = sos[order]
    sos[:, :3] *= section_gains(sos, *budget)[:, None]
    return cascade.with_sections(cascade.sections[order]), sos


def _least_sum(section: Array) -> float:
    """The smaller this is, the more one step of a coefficient changes the response."""
    return float(abs(section.reshape(2, 3).sum(1)).min())
