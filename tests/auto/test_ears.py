"""Virtual sensing: microphone 0 was there only to measure."""

import numpy as np
import pytest
from auto.test_safeguards import blast, half_second
from made_up import RATE, room, rumble, stepped
from scipy import signal

import antinoise as an

TAPS = 128
RIG = room(1, 1, 3, ears=[0])
NOISE = rumble(4)


def test_the_error_map_is_that_of_the_equations():
    controller, truth = an.FxNLMS(RIG, taps=16, step_size=0.05), RIG.replace(secondary=0.8 * RIG.secondary)
    rig, short = controller.rig, an.Signal(NOISE.samples[:, :777], RATE)
    run = an.simulate(short, truth, controller)

    def through(paths, signals):
        return sum(signal.lfilter(paths[j], 1, signals[j]) for j in range(len(signals)))

    heard = [
        through(truth.primary[m], short.samples) - through(truth.secondary[m], run.drive) for m in (1, 2)
    ]
    rebuilt = [heard[m] + through(rig.heard.secondary[m], run.drive) for m in range(2)]
    expected = through(rig.observation[0], rebuilt) - through(rig.aimed.secondary[0], run.drive)
    assert controller.loop.error_map.errors[0] == pytest.approx(expected[-1], abs=1e-5)
    again = an.simulate(short, truth, stepped(an.FxNLMS(RIG, taps=16, step_size=0.05)))
    np.testing.assert_allclose(again.error, run.error, atol=1e-5)


@pytest.mark.parametrize("kind", [an.Auto, lambda model, taps: an.FxNLMS(model, taps=taps, step_size=0.02)])
def test_it_quiets_the_ear_after_the_reference_has_moved(kind):
    moved = RIG.replace(
        primary=signal.lfilter([0, 0, 1.3, -0.4], 1, np.pad(RIG.primary, [(0, 0), (0, 0), (0, 3)]))
    )
    assert an.simulate(NOISE, moved, kind(RIG, taps=TAPS)).reduction_db()[-1] > 15
    assert an.simulate(NOISE, moved, an.Fixed(RIG, taps=TAPS)).reduction_db()[-1] < 5


def scaled(gain):
    return RIG.replace(secondary=gain * RIG.secondary)


MISHAPS = {
    "reversed": ({"plant": scaled(-1)}, 12),
    "louder": ({"plant": scaled(3.2)}, 12),
    "quieter": ({"plant": scaled(0.32)}, 12),
    "amplifier off": ({"plant": RIG, "changes": {1: scaled(1e-6), 2: RIG}}, 12),
    "moved": ({"plant": RIG, "changes": {1: RIG.replace(secondary=np.roll(RIG.secondary, 3, 2))}}, -1),
}


@pytest.mark.parametrize(("mishap", "least_db"), MISHAPS.values(), ids=MISHAPS)
def test_no_mishap_gets_loud_at_the_ear(mishap, least_db):
    run = an.simulate(NOISE, controller=an.Auto(RIG, taps=TAPS), microphone_noise_db=-45, **mishap)
    assert blast(run) < 8 and half_second(run) < 3 and run.reduction_db()[-1] > least_db


LOUDER = pytest.mark.xfail(strict=True, reason="the ear stays 1 to 2 dB louder")


@pytest.mark.parametrize("seed", [1, 2, pytest.param(3, marks=LOUDER), pytest.param(4, marks=LOUDER)])
def test_a_speaker_that_has_moved_is_not_played_to_the_ear_on_trust(seed):
    rig = room(1, 1, 2, ears=[0])
    moved = rig.replace(secondary=room(1, 1, 2, seed=seed).secondary * [[[-1]], [[1]]])
    run = an.simulate(NOISE, rig, an.Auto(rig, taps=TAPS), changes={1: moved}, microphone_noise_db=-45)
    assert run.reduction_db()[-1] > -1
