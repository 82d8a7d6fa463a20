"""Feedback control: one microphone, or beside feedforward."""

import numpy as np
import pytest
from auto.test_safeguards import blast, half_second
from made_up import RATE, echoing, room, rumble, stepped
from scipy import signal

import antinoise as an

TAPS = 128
TIME = np.arange(5 * RATE) / RATE
PATH = echoing(np.random.default_rng(0), (1, 1), 4)
RIG = an.Plant(secondary=PATH, sample_rate=RATE, references=0)
HUM = signal.sosfilt(signal.butter(2, [80, 200], "band", fs=RATE, output="sos"), rumble(5).samples)
NOISE = an.Signal(HUM + 0.01 * rumble(5, seed=2).samples, RATE)


def loop_limits(filters):
    """The largest boost in dB, and the loop gain with the speaker 3 dB louder and two samples later."""
    s, w, late = (np.fft.rfft(h, 8192) for h in (np.append(0, PATH), filters.ravel(), [0, 0, 1.41]))
    return 20 * np.log10(np.abs(1 - s * w).max()), np.abs((late - 1) * s * w).max()


def test_the_loop_is_that_of_the_equations():
    controller = an.Fixed(RIG, taps=16)
    run = an.simulate(an.Signal(NOISE.samples[:, :400], RATE), RIG.replace(secondary=1.2 * PATH), controller)
    w, s, d = controller.filter.ravel(), PATH.ravel(), run.disturbance[0]
    x, y = np.zeros(len(w)), np.zeros(len(s))
    for n in range(len(d)):
        y = np.append(w @ x, y[:-1])
        e = d[n] - 1.2 * s @ y
        x = np.append(e + s @ y, x[:-1])
        assert run.error[0, n] == pytest.approx(e, abs=1e-5)


CAUTIOUS = pytest.mark.xfail(
    strict=True, reason="its limit on boost covers a wrong model too, which leaves 2.8 dB"
)


@pytest.mark.parametrize("kind", [pytest.param(an.Fixed, marks=CAUTIOUS), an.FxNLMS, an.Auto])
@pytest.mark.parametrize("truth", [PATH, 1.3 * np.pad(PATH, [(0, 0), (0, 0), (1, 0)])], ids=["exact", "off"])
def test_it_cancels_with_a_model_that_is_a_little_off(kind, truth):
    run = an.simulate(NOISE, RIG.replace(secondary=truth), kind(RIG, taps=TAPS))
    assert run.reduction_db()[-1] > 5 and half_second(run) < 1


def test_an_adapting_filter_keeps_the_margin_and_the_limit_on_boost():
    fxnlms, auto = an.FxNLMS(RIG, taps=TAPS, step_size=0.02), an.Auto(RIG, taps=TAPS)
    for controller in (fxnlms, auto):
        an.simulate(NOISE, RIG, controller)
    for filters in (fxnlms.filter, auto.loop.branch.filter.coefficients):
        boost_db, loop_gain = loop_limits(filters)
        assert 2 < boost_db < 6 and loop_gain < 1
    # The same rule with no limits, on the same sound given as a reference.
    plant = an.Plant([0, 1], np.pad(PATH, [(0, 0), (0, 0), (2, 0)]), RATE)
    an.simulate(NOISE, plant, free := an.FxNLMS(plant, taps=TAPS, step_size=0.02))
    assert loop_limits(free.filter)[0] > 6


def test_step_takes_an_empty_reference():
    short = an.Signal(NOISE.samples[:, : RATE // 2], RATE)
    runs = [an.simulate(short, RIG, wrap(an.FxNLMS(RIG, taps=TAPS))) for wrap in (lambda c: c, stepped)]
    np.testing.assert_allclose(runs[0].error, runs[1].error, atol=1e-5)
    assert an.Auto(RIG, taps=TAPS).process([], np.ones(7)).shape == (7,)


OFF = RIG.replace(secondary=1e-6 * PATH)
MISHAPS = {
    "reversed": {"plant": RIG.replace(secondary=-PATH)},
    "louder": {"plant": RIG.replace(secondary=3.2 * PATH)},
    "quieter": {"plant": RIG.replace(secondary=PATH / 3.2)},
    "amplifier off": {"plant": RIG, "changes": {1: OFF, 2: RIG}},
    "reversed later": {"plant": RIG, "changes": {2: RIG.replace(secondary=-PATH)}},
}


@pytest.mark.parametrize("mishap", MISHAPS.values(), ids=MISHAPS)
def test_no_mishap_gets_loud_and_it_comes_back_afterwards(mishap):
    run = an.simulate(NOISE, controller=an.Auto(RIG, taps=TAPS), **mishap)
    assert blast(run) < 8 and half_second(run) < 3 and run.reduction_db()[-1] > 4


def test_feedback_cancels_a_tone_that_the_reference_misses_and_costs_little_without_it():
    plant, noise, tone = room(), rumble(5), 0.1 * np.sin(2 * np.pi * 217 * TIME)
    off = an.simulate(noise, plant, an.Fixed(plant, taps=1)).disturbance + 0.02 * rumble(5, seed=7).samples
    runs = [
        an.simulate(
            noise, plant, an.Auto(plant, taps=256, feedback=on), disturbance=an.Signal(off + extra, RATE)
        )
        for extra in (tone, 0)
        for on in (False, True)
    ]
    alone, both = (
        abs(run.error[0, 2 * RATE :] @ np.exp(2j * np.pi * 217 * TIME[2 * RATE :])) for run in runs[:2]
    )
    assert 20 * np.log10(alone / both) > 10
    assert runs[3].mean_reduction_db > runs[2].mean_reduction_db - 0.5
