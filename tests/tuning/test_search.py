"""The search's responses, derivatives and margins, against the plain equations."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

import antinoise as an
from antinoise.design.tuning.aim import take_aim
from antinoise.design.tuning.audit import audit, phase_crossover_gains, residual
from antinoise.design.tuning.chip.biquads import OFF
from antinoise.design.tuning.chip.formats import named_format
from antinoise.design.tuning.ears import measure_ears
from antinoise.design.tuning.hear_through import hear_through_problem
from antinoise.design.tuning.search.cancelling import Cancelling
from antinoise.design.tuning.search.cascade import Cascade, section_values, warped
from antinoise.design.tuning.search.problem import Chip
from antinoise.design.tuning.search.strangers import isolation_doubt_db


def random_cascade(seed, gain=0.2):
    rng, cascade = np.random.default_rng(seed), Cascade(np.log([gain]), (-1) ** seed, 0.03)
    for hz in (150, 2000):
        cascade = cascade.with_section(warped(hz, 48_000), 0.7)
    return cascade._replace(values=cascade.values + rng.normal(0, 0.2, 9))


def coefficients(cascade):
    sos, gain = cascade.unit_sos()
    sos[0, :3] *= gain
    return sos


@given(st.integers(0, 9999))
def test_a_cascade_and_its_coefficients_are_the_same_filter(seed):
    cascade, hz = random_cascade(seed), np.geomspace(5, 23_000, 40)
    sos = coefficients(cascade)
    assert np.allclose(signal.sosfreqz(sos, hz, fs=48_000)[1], cascade.response(warped(hz, 48_000)))
    assert np.allclose([section_values(row) for row in sos], cascade.sections)


@pytest.mark.parametrize("job", ["cancelling", "hear-through"])
def test_derivatives_match_differences(job):
    family = an.synthetic_earbuds(3)
    leaky = {name: plant.replace(feedback=50 * plant.feedback) for name, plant in family.wearers.items()}
    ears = measure_ears(leaky, family.handled, 48_000, 0.01)
    setting = ears, take_aim(ears, None), Chip(48_000, named_format("q27")), an.Limits()
    if job == "cancelling":
        problem, design = (
            Cancelling(*setting, np.array([True, False, True])),
            (random_cascade(1), random_cascade(2)),
        )
    else:
        problem, design = hear_through_problem(*setting, family.passive_loss), (random_cascade(1),)
    point, step = problem.at(design), np.random.default_rng(0).normal(0, 1e-7, (len(design), 9))
    moved = problem.at(tuple(c._replace(values=c.values + d) for c, d in zip(design, step, strict=True)))
    near = np.flatnonzero(point.excess > -2)
    slopes = point.slopes(near)
    assert moved.cost - point.cost == pytest.approx(slopes.gradient @ step.ravel(), rel=1e-3)
    assert np.allclose(
        (moved.excess - point.excess)[near], slopes.excess @ step.ravel(), rtol=1e-3, atol=1e-11
    )


def test_a_stranger_is_feared_most_where_the_wearers_differ_most():
    speaker, noise = np.ones((2, 3)), 10 ** np.array([[0, 0.1, 3], [0, -0.1, -3]])
    assert isolation_doubt_db(speaker, noise) == pytest.approx([0, 2.5, 10])


def test_the_residual_is_that_of_the_closed_loop_sample_by_sample():
    p, s, f = np.array([0, 0, 1, 0.5]), np.array([0, 0.8, -0.2, 0.1]), np.array([0, 0.3, 0.2, 0])
    filters = [coefficients(random_cascade(seed, 0.4)) for seed in (2, 4)]
    noise, drive, error = signal.unit_impulse(8192, 3), np.zeros(8192), np.zeros(8192)
    states = np.zeros((2, 2, 2))
    for n in range(3, 1500):
        recent = slice(n - 3, n + 1)
        error[n] = p[::-1] @ noise[recent] - s[::-1] @ drive[recent]
        for index, heard in enumerate((noise[n] - f[::-1] @ drive[recent], error[n])):
            (output,), states[index] = signal.sosfilt(filters[index], [heard], zi=states[index])
            drive[n] += output
    ears = measure_ears({"ear": an.Plant(p, s, 48_000, f)}, {}, 48_000, 0)
    assert np.allclose(np.fft.rfft(np.roll(error, -3), 2**15), residual(ears, *filters)[0], atol=1e-4)


def test_the_margins_of_an_integrator_behind_a_delay():
    """L = k z^-d / (1 - 1/z) lags by 90 degrees and (d - 1/2) w, with a gain of k / (2 sin(w/2))."""
    k, d = 0.05, 10
    ears = measure_ears({"ear": an.Plant([1], signal.unit_impulse(16, d), 8000)}, {}, 8000, 0)
    found = audit(ears, take_aim(ears, None), OFF, np.array([[k, 0, 0, 1, -1 + 1e-7, 0]]))
    assert found.gain_margin_db[0] == pytest.approx(
        20 * np.log10(2 * np.sin(np.pi / 4 / (d - 0.5)) / k), abs=0.01
    )
    assert found.phase_margin_deg[0] == pytest.approx(
        90 - (d - 0.5) * np.degrees(2 * np.arcsin(k / 2)), abs=0.3
    )


def test_a_loop_that_is_stable_only_at_full_gain_has_no_gain_margin():
    s = 1j * np.geomspace(1e-3, 1e4, 3000)
    loop = 50 * (s + 1) ** 2 / (s + 0.05) ** 3
    assert np.roots(np.polyadd(np.poly([-0.05] * 3), 50 * np.poly([-1, -1]))).real.max() < 0
    assert phase_crossover_gains(loop[None])[0] > 1
