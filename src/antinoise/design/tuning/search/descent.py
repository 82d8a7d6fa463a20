"""A local search: Levenberg and Marquardt's method, with the limits as linearised one-sided penalties."""

from typing import NamedTuple

import numpy as np

from antinoise.acoustics.arrays import Array
from antinoise.design.tuning.search.cascade import Design, warped
from antinoise.design.tuning.search.problem import Point, Problem

_NEAR, _MOST_NEAR = -0.25, 500  # which limits a step takes into account
_LONGEST_STEP = 1.0
_SETTLED_DB = 5e-4
_LEAST_DAMPING = 1e-6


class Caution(NamedTuple):
    stiffness: float  # dB of cost for each squared neper past a limit
    reserve: float  # nepers that are kept inside each limit
    pole_raise: float  # a factor on the lowest pole, since low poles magnify the arithmetic's errors


LOOSE = Caution(25, 0.015, 1)  # lets the search slide along the limits
FIRM = (Caution(3000, 0.015, 1), Caution(3000, 0.045, 2), Caution(10_000, 0.12, 4))


class Descent(NamedTuple):
    merit: float
    design: Design


def descend(
    problem: Problem, design: Design, steps: int, caution: Caution, free: Array | None = None
) -> Descent:
    """Improve `design` for at most `steps`. `free` marks which of all the filters' values may move."""
    values = np.concatenate([cascade.values for cascade in design])
    free = np.ones(len(values), bool) if free is None else free
    (rate, numbers), stiffness = problem.chip, caution.stiffness
    pole_hz = caution.pole_raise * max(problem.lowest_hz, numbers.lowest_pole_hz(rate))
    bounds = [cascade.bounds(*warped([problem.lowest_hz / 4, pole_hz], rate)) for cascade in design]
    least, most = (np.concatenate(side)[free] for side in zip(*bounds, strict=True))
    ends, identity = np.cumsum([len(cascade.values) for cascade in design])[:-1], np.eye(free.sum())

    def visit(values: Array) -> tuple[Descent, Point, Array]:
        moved = tuple(c._replace(values=v) for c, v in zip(design, np.split(values, ends), strict=True))
        point, outside = problem.at(moved), np.concatenate([least - values[free], values[free] - most])
        point = point._replace(excess=point.excess + caution.reserve)
        merit = point.cost + _penalty(point.excess, stiffness) + _penalty(outside, stiffness)
        return Descent(merit, moved), point, outside

    best, point, outside = visit(values)
    damping, slopes, calm = 1.0, None, 0
    for _ in range(steps if np.isfinite(best.merit) and free.any() else 0):
        if slopes is None:
            near = _nearest(point.excess)
            slopes = point.slopes(near)
            close = outside > -_LONGEST_STEP
            excess = np.concatenate([point.excess[near], outside[close]])
            rows = np.vstack([slopes.excess[:, free], np.vstack([-identity, identity])[close]])
            gradient, curvature = slopes.gradient[free], slopes.curvature[np.ix_(free, free)]
        step = _step(gradient, curvature + damping * identity, excess, rows, stiffness)
        step /= max(1, abs(step).max() / _LONGEST_STEP)
        promised = _penalty(excess, stiffness) - _model(step, gradient, curvature, excess, rows, stiffness)
        tried = values.copy()
        tried[free] += step
        found = visit(tried)
        gained = best.merit - found[0].merit
        if gained > 0:
            (best, point, outside), values, slopes = found, tried, None
        damping *= 0.4 if gained > 0.6 * promised else 1 if gained > 0.2 * promised else 4
        damping = max(damping, _LEAST_DAMPING)
        calm = calm + 1 if promised < _SETTLED_DB else 0
        if calm == 3:
            break
    return best


def _nearest(excess: Array) -> Array:
    near = np.flatnonzero(excess > _NEAR)
    if len(near) > _MOST_NEAR:
        near = np.sort(near[np.argpartition(-excess[near], _MOST_NEAR)[:_MOST_NEAR]])
    return near


def _penalty(excess: Array, stiffness: float) -> float:
    past = excess[excess > 0]
    return stiffness / 2 * float(past @ past)


def _model(
    step: Array, gradient: Array, curvature: Array, excess: Array, rows: Array, stiffness: float
) -> float:
    return float(step @ (gradient + curvature @ step / 2)) + _penalty(excess + rows @ step, stiffness)


def _step(gradient: Array, curvature: Array, excess: Array, rows: Array, stiffness: float) -> Array:
    """Minimise `_model`, which is convex and piecewise quadratic, by Newton's method."""
    step, past = np.zeros_like(gradient), excess > 0
    level = _penalty(excess, stiffness)
    for _ in range(12):
        active = rows[past]
        target = np.linalg.solve(
            curvature + stiffness * active.T @ active, -gradient - stiffness * excess[past] @ active
        )
        if np.array_equal(excess + rows @ target > 0, past):
            return target
        for _ in range(12):
            if (lower := _model(target, gradient, curvature, excess, rows, stiffness)) < level:
                break
            target = step + 0.4 * (target - step)
        else:
            break
        step, level, past = target, lower, excess + rows @ target > 0
    return step
