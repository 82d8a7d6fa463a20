"""The solver on rigs that are as badly conditioned as they come."""

from functools import cache

import numpy as np
import pytest
from design.direct import direct_filter, reduction_db, through
from design.rigs import RATE, hard_rig

import antinoise as an
from antinoise.design.filters.least_squares import least_squares_filter, normal_equations
from antinoise.design.fitting import solver

RIGS = range(54)
ROUNDED = pytest.mark.xfail(strict=True, reason="past 70 dB, single precision costs from 0.5 to 4.2 dB")


@cache
def reductions_db(seed):
    """Of the best fixed filter, of a dense solve, and of `Fixed`."""
    plant, noise, taps = hard_rig(seed)
    comparison = an.compare(noise, plant, ["fixed", "best_fixed"], taps=taps, baselines=False, bound=False)
    x, d = noise.samples, comparison["fixed"].run.disturbance
    dense = reduction_db(x, d, plant.secondary, direct_filter(x, d, plant.secondary, taps))
    return comparison["best_fixed"].mean_reduction_db, dense, comparison["fixed"].mean_reduction_db


@pytest.mark.parametrize(
    "seed", [pytest.param(n, marks=[ROUNDED] * (n in (12, 15, 24, 26, 29, 44, 53))) for n in RIGS]
)
def test_the_best_fixed_filter_is_within_half_a_decibel_of_a_dense_solve(seed):
    best, dense, _ = reductions_db(seed)
    assert best > dense - 0.5


def test_it_is_never_under_fixed_and_falls_short_only_past_70_db():
    for seed in RIGS:
        best, dense, fixed = reductions_db(seed)
        assert best >= fixed and best > min(dense - 0.5, 70), seed


@pytest.mark.parametrize("seed", [0, 3, 12])
def test_the_filter_for_a_narrow_spectrum_solves_its_equations(seed):
    plant, _, taps = hard_rig(seed)
    arguments = plant, taps, lambda hz: 1.0 * (np.abs(hz - 400) < 60), 1e-10
    equations, lags = normal_equations(*arguments), range(taps)
    blocks = equations.correlation
    matrix = np.block([[blocks[a - b] if a >= b else blocks[b - a].T for b in lags] for a in lags])
    right = equations.right[:taps].ravel()
    found, exact = least_squares_filter(*arguments).transpose(2, 0, 1).ravel(), np.linalg.solve(matrix, right)
    errors = [equations.energy - 2 * w @ right + w @ matrix @ w for w in (found, exact)]
    assert errors[0] == pytest.approx(errors[1], rel=0.01)


@pytest.mark.parametrize("weights_a_step", [1e-3, 70])
@pytest.mark.parametrize("seed", [0, 3, 9])
def test_a_recursion_that_is_cut_short_ends_as_well(monkeypatch, seed, weights_a_step):
    """With the second cost of a step, the whole recursion soon takes over."""
    plant, noise, taps = hard_rig(seed)
    x, d = noise.samples, through(plant.primary, noise.samples)
    whole = reduction_db(x, d, plant.secondary, an.fit_filter(x, d, plant.secondary, taps))
    monkeypatch.setattr(solver, "_LARGE", 0)
    monkeypatch.setattr(solver, "_WEIGHTS_A_STEP", weights_a_step)
    assert reduction_db(x, d, plant.secondary, an.fit_filter(x, d, plant.secondary, taps)) > whole - 0.1


def test_a_recursion_that_goes_wrong_is_found_out(monkeypatch):
    plant, noise, taps = hard_rig(9)
    x, d, predictors = noise.samples, through(plant.primary, noise.samples), solver.predictors
    expected = reduction_db(x, d, plant.secondary, an.fit_filter(x, d, plant.secondary, taps))
    faults = iter([np.nan, 3])

    def faulty(correlation):
        forward, backward = predictors(correlation)
        return forward, next(faults, 1) * backward

    monkeypatch.setattr(solver, "predictors", faulty)
    found = reduction_db(x, d, plant.secondary, an.fit_filter(x, d, plant.secondary, taps))
    assert found == pytest.approx(expected, abs=0.05) and expected > 3


def test_a_fit_that_does_not_settle_says_so(monkeypatch, caplog):
    plant, noise, taps = hard_rig(8)
    monkeypatch.setattr(solver, "_MOST_ITERATIONS", 2)
    an.fit_filter(noise.samples, through(plant.primary, noise.samples), plant.secondary, taps)
    assert "did not settle" in caplog.text


def test_the_bound_is_not_under_what_a_filter_reaches_on_a_tone_with_many_speakers():
    plant, noise, taps = hard_rig(16)
    twice = an.Signal(np.tile(noise.samples, 2), RATE)
    comparison = an.compare(twice, plant, ["fxnlms"], taps=taps, baselines=False)
    x, d = twice.samples, comparison["fxnlms"].run.disturbance
    dense = reduction_db(x, d, plant.secondary, direct_filter(x, d, plant.secondary, taps, RATE), RATE)
    assert comparison.bound.reduction_db[1] > dense - 0.5


def test_a_compressor_on_six_speakers(data):
    folder = data.parent / "cases/low-bound"
    noise, plant = an.load_audio(folder / "noise.wav"), an.load_plant(folder / "rig.npz")
    comparison = an.compare(noise, plant, ["best_fixed"], taps=512, baselines=False)
    assert comparison.bound.mean_reduction_db >= comparison["best_fixed"].mean_reduction_db > 29
