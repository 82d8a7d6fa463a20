import tracemalloc

import numpy as np
import pytest
from made_up import RATE, echoing, room, rumble, stepped
from scipy import signal

import antinoise as an
from antinoise.control.controller import Controller

TAPS = 256
PLANT = room()
TIME = np.arange(6 * RATE) / RATE
TONE = 0.14 * np.sin(2 * np.pi * 313 * TIME)


def play(noise, truth=PLANT, model=PLANT, *, without=(), **world):
    noise = noise if isinstance(noise, an.Signal) else an.Signal(noise, RATE)
    world.setdefault("microphone_noise_db", -45)
    return an.simulate(noise, truth, an.Auto(model, taps=TAPS, without=without), **world)


def loudest_db(run):
    """The loudest 10 ms with control on, over the loudest with it off."""
    on, off = (an.metrics.window_power(s, run.sample_rate // 100).max() for s in (run.error, run.disturbance))
    return 10 * np.log10(on / off)


def reasons(run):
    return " ".join(f"{event.action}: {event.reason}." for event in run.events)


def with_secondary(secondary):
    return PLANT.replace(secondary=secondary)


def band_reductions(run, start_s):
    hz, power = signal.welch(
        np.stack([run.disturbance[0], run.error[0]])[:, start_s * RATE :], RATE, nperseg=1024
    )
    edges = np.searchsorted(hz, 100 * 10 ** (np.arange(0.5, 16) / 10))
    off, on = np.add.reduceat(power, edges, axis=1)
    return 10 * np.log10(off / on)


@pytest.mark.parametrize("rate", [4000, 16_000, 48_000])
@pytest.mark.parametrize("gain", [1e-3, 1e3])
def test_it_converges_from_nothing_at_any_rate_and_path_gain(rate, gain):
    plant = room(rate=rate)
    plant = plant.replace(secondary=gain * plant.secondary)
    run = play(rumble(2, rate=rate), plant, plant.replace(primary=None))
    assert run.reduction_db()[1] > 22


def test_it_converges_with_several_of_each_channel():
    plant = room(2, 2, 2)
    run = play(rumble(4, 2), plant, plant.replace(primary=None))
    best = an.simulate(rumble(4, 2), plant, an.Fixed(plant, taps=TAPS)).mean_reduction_db
    assert run.reduction_db()[3] > min(best - 3, 25)


def test_step_gives_what_simulate_gives():
    truth = room(seed=3).replace(secondary=PLANT.secondary)
    runs = [an.simulate(rumble(2), truth, wrap(an.Auto(PLANT, taps=TAPS))) for wrap in (lambda c: c, stepped)]
    assert np.abs(runs[0].error - runs[1].error).max() < 1e-3 * runs[0].disturbance.std()


def test_commands_act_a_hop_after_the_samples_that_they_rest_on():
    run = play(rumble(1))
    assert "refined" in reasons(run)
    np.testing.assert_allclose([event.applied_s - event.made_s for event in run.events], 0.032)


@pytest.mark.parametrize(
    "secondary",
    [
        -PLANT.secondary,
        3 * PLANT.secondary,
        np.pad(PLANT.secondary, [(0, 0), (0, 0), (9, 0)]),
        room(seed=8).secondary[..., 2:],
    ],
    ids=["reversed", "louder", "later", "another"],
)
@pytest.mark.parametrize("primary", [PLANT.primary, None], ids=["warm", "cold"])
def test_it_learns_a_secondary_path_that_the_model_has_wrong(secondary, primary):
    run = play(rumble(6), with_secondary(secondary), PLANT.replace(primary=primary))
    assert loudest_db(run) < 10
    assert run.reduction_db(0.5)[4:].min() > -1
    assert run.reduction_db()[5] > 15


def test_it_learns_which_speaker_is_which():
    plant = room(1, 3, 3)
    run = play(rumble(6), plant.replace(secondary=plant.secondary[:, [1, 2, 0]]), plant)
    assert loudest_db(run) < 10
    assert run.reduction_db()[5] > play(rumble(6), plant, plant).reduction_db()[5] - 3


def test_a_howl_on_a_resonance_does_not_climb_from_duck_to_duck():
    ringing = np.exp(-np.arange(400) / 120) * np.cos(2 * np.pi * 500 * np.arange(400) / RATE)
    plant = with_secondary(np.pad(np.eye(1, 400)[0] + 0.05 * ringing, (4, 0)))
    leaky = plant.replace(feedback=np.pad(0.3 * ringing, (20, 0)))
    assert play(rumble(6), leaky, plant, without=["guard", "tracking", "watchdog"]).diverged_at_s
    run = play(rumble(6), leaky, plant)
    assert run.diverged_at_s is None and loudest_db(run) < 15


def test_without_the_estimator_a_reversed_speaker_is_not_cancelled():
    run = play(rumble(4), with_secondary(-PLANT.secondary), without=["watchdog", "tracking"])
    assert run.reduction_db()[3] < 1


def test_a_reversed_speaker_on_a_tone_never_gets_loud():
    run = play(TONE, with_secondary(-PLANT.secondary))
    assert loudest_db(run) < 10 and run.reduction_db()[5] > 20


def test_it_returns_to_full_cancellation_when_a_fault_ends():
    run = play(rumble(7), changes={1.5: with_secondary(-PLANT.secondary), 3.5: PLANT})
    assert "backed off" in reasons(run) and "learned" in reasons(run)
    assert run.reduction_db()[6] > run.reduction_db()[0] - 3 and run.reduction_db()[6] > 28


def test_a_mildly_wrong_model_is_put_right():
    assert play(rumble(4), with_secondary(0.3 * PLANT.secondary)).reduction_db()[3] > 28


def test_a_mildly_wrong_model_is_put_right_without_a_break():
    run = play(rumble(4), with_secondary(0.3 * PLANT.secondary))
    assert run.reduction_db()[3] > 28 and "backed off" not in reasons(run)


def test_it_follows_a_primary_path_that_changes():
    moved = PLANT.replace(primary=0.7 * PLANT.primary + 0.3 * room(seed=4).primary)
    run = play(rumble(4), changes={2: moved})
    assert run.reduction_db()[3] > 28 and "backed off" not in reasons(run)


@pytest.mark.parametrize("kind", ["talker", "hum", "offset"])
def test_sound_that_is_not_in_the_reference_does_no_harm(kind):
    sound = {
        "talker": 5 * rumble(6, seed=5).samples * (np.sin(9 * TIME) > 0),
        "hum": 3 * TONE,
        "offset": 1 + 0 * TIME,
    }
    run = play(rumble(6), bystander=an.Signal(sound[kind] * ((TIME > 2) | (kind == "offset")), RATE))
    assert run.reduction_db(0.5)[2:].min() > 10 and "backed off" not in reasons(run)


@pytest.mark.parametrize(
    "first",
    [
        TONE,
        1e-5 * rumble(6, seed=2).samples,
        100 * rumble(6, seed=2).samples,
        5.0 * (np.arange(len(TIME)) % 3001 == 0),
    ],
    ids=["tone", "lull", "burst", "impulses"],
)
@pytest.mark.parametrize("quarters", [1, 2])
def test_broadband_noise_is_cancelled_at_once_after_anything_else(first, quarters):
    noise = np.where((TIME > 1) & (TIME < 4), first, rumble(6).samples)
    run = play(noise, microphone_noise_db=None, bystander=an.Signal(1e-2 * rumble(6, seed=3).samples, RATE))
    assert run.reduction_db(0.25)[16 + quarters :].min() > 18


def test_an_offset_in_the_reference_does_not_reach_the_speaker():
    noise = rumble(6)
    disturbance = an.simulate(noise, PLANT, an.Fixed(PLANT, taps=TAPS)).disturbance
    run = play(noise.samples + 0.5, disturbance=an.Signal(disturbance, RATE), microphone_noise_db=None)
    assert abs(run.drive[0, -RATE:].mean()) < 0.005 and run.reduction_db()[5] > 25


def test_total_power_is_not_bought_with_hiss():
    # With no lead the filter must predict the bass, which lifts the treble unless that is weighted.
    plant = an.Plant(np.eye(1, 8, 4), np.eye(1, 8, 6), RATE)
    noise = signal.lfilter([1], np.poly([0.95, 0.9]), np.random.default_rng(0).standard_normal(6 * RATE))
    weighted, flat = (
        play(noise, plant, plant, without=parts, microphone_noise_db=None) for parts in ([], ["weighting"])
    )
    assert band_reductions(flat, 3).min() < -6
    assert band_reductions(weighted, 3).min() > -3 and weighted.reduction_db()[5] > 3


def test_the_drive_limit_is_met_by_effort_not_by_clipping():
    plant = room(drive_limit=0.12)
    run, clipping = (play(rumble(4), plant, plant, without=parts) for parts in ([], ["effort"]))
    assert np.abs(run.drive).max() <= np.float32(0.12) and run.reduction_db()[3] > 6
    assert run.clipped_samples < clipping.clipped_samples / 2 and band_reductions(run, 2).min() > -1.5


def test_known_feedback_is_neutralised_and_unknown_feedback_is_contained():
    plant = room(feedback=1.2 * echoing(np.random.default_rng(2), (1, 1), 10))
    assert play(rumble(3), plant, plant).reduction_db()[2] > 25
    unknown = play(rumble(6), plant, PLANT)
    assert unknown.diverged_at_s is None and loudest_db(unknown) < 20


def test_the_selectors_choice_is_taken_only_when_it_is_clearly_better():
    good = an.Fixed(PLANT, taps=TAPS).filter
    for filters, switches in (([0 * good, good], 1), ([good, 0 * good], 0)):
        auto = an.Auto(
            PLANT, taps=TAPS, bank=an.Bank(filters, RATE), selector=lambda frame: 1, without="refinement"
        )
        run = an.simulate(rumble(4), PLANT, auto)
        assert reasons(run).count("switched") == switches and run.reduction_db()[3] > 25


def test_the_limiter_alone_holds_a_diverging_loop_down():
    truth = with_secondary(-PLANT.secondary)
    bare, guarded = (Controller(PLANT, taps=TAPS, step_size=0.05, limited=on) for on in (False, True))
    assert an.simulate(rumble(6), truth, bare).diverged_at_s
    run = an.simulate(rumble(6), truth, guarded)
    assert run.diverged_at_s is None and loudest_db(run) < 12 and guarded.status.ducks > 0


def test_memory_does_not_grow_while_it_runs():
    auto, (x, e) = an.Auto(PLANT, taps=TAPS), rumble(4, 2).samples
    tracemalloc.start()
    sizes = []
    for _ in range(4):
        auto.process(x, 0.01 * e)
        sizes.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert sizes[-1] < sizes[1] + 100_000


def test_spare_speakers_do_not_spoil_a_sweep():
    plant, (noise, _) = an.synthetic_cabin(4000, speakers=4, microphones=2), an.run_up(4000, duration_s=6)
    held, free = an.Auto(plant, taps=TAPS), an.Auto(plant, taps=TAPS)
    free.coprocessor.frame.estimator.secondary.margin = 0
    assert (
        an.simulate(noise, plant, held).mean_reduction_db
        > 10
        > an.simulate(noise, plant, free).mean_reduction_db
    )
