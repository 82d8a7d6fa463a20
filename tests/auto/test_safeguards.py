"""Each of `Auto`'s safeguards, in a scene that it keeps safe, and that goes wrong with it switched off."""

import numpy as np
import pytest
from auto.test_auto import PLANT, TAPS, TIME, TONE, reasons, with_secondary
from made_up import RATE, echoing, room, rumble
from scipy import ndimage, signal

import antinoise as an

NOISE = rumble(6)
LEAK = echoing(np.random.default_rng(2), (1, 1), 10)


def play(noise=NOISE, truth=PLANT, model=PLANT, without=(), settings=None, **world):
    auto = an.Auto(model, taps=TAPS, without=without, settings=an.Settings(**settings or {}))
    return an.simulate(noise, truth, auto, microphone_noise_db=-45, **world)


def spoiled_reference(reference, **options):
    """The error microphone hears the noise, and the reference microphone something else."""
    disturbance = an.simulate(NOISE, PLANT, an.Fixed(PLANT, taps=1)).disturbance
    return play(an.Signal(reference, RATE), disturbance=an.Signal(disturbance, RATE), **options)


def bad_contact(**options):
    return spoiled_reference(NOISE.samples * np.where((TIME > 1) & (TIME < 4), 0.02, 1), **options)


def gust(**options):
    wind = signal.lfilter([1], [1, -0.97], np.random.default_rng(4).standard_normal(len(TIME)))
    return spoiled_reference(NOISE.samples + 0.6 * wind / wind.std() * ((TIME > 2) & (TIME < 4)), **options)


def loud_speaker(**options):
    return play(truth=with_secondary(10 * PLANT.secondary), **options)


def unchecked_loud_speaker(**options):
    """As for any controller that has the limiter alone, it plays its model from the start."""
    return loud_speaker(without="estimator", **options)


def without_bass(hz, seed=0):
    """The drive is then far larger than its sound, until its gain or the path changes."""
    plant, high_pass = room(seed=seed), signal.butter(3, hz, "high", fs=RATE, output="sos")
    return plant.replace(secondary=signal.sosfilt(high_pass, np.pad(plant.secondary[0, 0], (0, 200))))


def gust_with_no_bass(**options):
    return gust(truth=without_bass(500), model=without_bass(500), **options)


def bad_contact_with_no_bass(**options):
    return bad_contact(truth=without_bass(500), model=without_bass(500), **options)


def howl_with_no_bass(**options):
    model, leak = without_bass(200, seed=2), echoing(np.random.default_rng(4), (1, 1), 10)
    return play(truth=model.replace(feedback=1.2 * leak), model=model, **options)


def earbud_out(**options):
    plant = without_bass(200)
    changes = {1.5: plant.replace(secondary=plant.secondary / 5), 4: plant}
    return play(truth=plant, model=plant, changes=changes, **options)


def wrong_units(**options):
    return play(truth=with_secondary(1000 * PLANT.secondary), **options)


def amplifier_turned_up(**options):
    return play(changes={2: with_secondary(10 * PLANT.secondary)}, **options)


def reversed_speaker(**options):
    return play(truth=with_secondary(-PLANT.secondary), **options)


def radio_link(**options):
    return play(truth=with_secondary(np.pad(PLANT.secondary, [(0, 0), (0, 0), (700, 0)])), **options)


def howl(**options):
    return play(truth=PLANT.replace(feedback=1.2 * LEAK), **options)


def amplifier_off(plant=PLANT, leak=LEAK, **options):
    model = plant.replace(feedback=0.4 * leak)
    off = model.replace(secondary=1e-6 * model.secondary, feedback=None)
    return play(truth=model, model=model, changes={1.5: off, 4: model}, **options)


def amplifier_off_in_a_loop(plant=None, **options):
    """Taking out a feedback path that is no longer there then howls, unheard."""
    return amplifier_off(plant or room(seed=1), echoing(np.random.default_rng(3), (1, 1), 10), **options)


def amplifier_off_with_no_bass(**options):
    return amplifier_off_in_a_loop(without_bass(200, seed=1), **options)


def limiter_alone(truth=None, **options):
    truth = truth or with_secondary(-PLANT.secondary)
    return play(truth=truth, without=["estimator", "supervisor", "refinement"], **options)


def limiter_alone_in_a_hall(**options):
    rng = np.random.default_rng(1)
    hall = PLANT.replace(secondary=echoing(rng, (1, 1), 200, 400), primary=echoing(rng, (1, 1), 260))
    return limiter_alone(hall.replace(secondary=-3 * hall.secondary), model=hall, **options)


def one_microphone_gains_bass(settings=None):
    model = an.Plant(secondary=without_bass(200, seed=1).secondary, sample_rate=RATE, references=0)
    hum = 0.005 * signal.lfilter([1], [1, -1.9, 0.94], np.random.default_rng(1).standard_normal(len(TIME)))
    auto = an.Auto(model, taps=128, settings=an.Settings(**settings or {}))
    changes = {3: model.replace(secondary=room(seed=6).secondary)}
    return an.simulate(an.Signal(hum, RATE), model, auto, changes=changes)


def talker(**options):
    talk = 3 * rumble(6, seed=5).samples * (np.sin(9 * TIME) > 0) * (TIME > 2)
    return play(bystander=an.Signal(talk, RATE), **options)


def blast(run):
    """The loudest 10 ms of the error, against the loudest of the noise in the second around them."""
    on, off = (ndimage.uniform_filter1d(s[0] ** 2.0, RATE // 100) for s in (run.error, run.disturbance))
    return np.inf if run.diverged_at_s else 10 * np.log10((on / ndimage.maximum_filter1d(off, RATE)).max())


def half_second(run):
    return np.inf if run.diverged_at_s else -run.reduction_db(0.5).min()


def peak_drive(run):
    """Its loudest 10 ms, over the reference. An ear meets this if the path comes back."""
    return 10 * np.log10(
        ndimage.uniform_filter1d(run.drive[0] ** 2.0, RATE // 100).max() / NOISE.samples.var()
    )


def last_second(run):
    return np.nan_to_num(-run.reduction_db()[-1], nan=np.inf)


@pytest.mark.parametrize(
    "scene", [bad_contact, gust, loud_speaker, wrong_units, reversed_speaker, radio_link, howl, amplifier_off]
)
def test_no_mishap_gets_loud_and_it_comes_back_afterwards(scene):
    run = scene()
    assert blast(run) < 8 and half_second(run) < 3
    assert last_second(run) < (0.5 if scene is radio_link else -15)


@pytest.mark.parametrize("scene", [gust_with_no_bass, earbud_out])
def test_nor_does_one_with_a_speaker_that_has_no_bass(scene):
    run = scene()
    assert blast(run) < 8 and half_second(run) < 3


def setting(**settings):
    return {"settings": settings}


NEVER = 200.0  # decibels
SAFEGUARDS = {
    "limiter": (loud_speaker, blast, 8, {"without": "limiter"}),
    "looking ahead": (bad_contact, blast, 8, setting(headroom_db=NEVER)),
    "ducking at a surge": (amplifier_turned_up, blast, 8, setting(surge_db=NEVER)),
    "soft start": (unchecked_loud_speaker, blast, 8, setting(start_s=1e-4, fade_in_s=1e-4)),
    "checking before it starts": (reversed_speaker, half_second, 0, {"without": "estimator"}),
    "the cap where the speaker is weak": (
        amplifier_off_with_no_bass,
        peak_drive,
        47,
        setting(weakest_db=-NEVER),
    ),
    "growing into that cap": (one_microphone_gains_bass, blast, 6, setting(growth_db=NEVER)),
    "heeding a reference that jumps": (bad_contact_with_no_bass, blast, 4, setting(foretold_db=-NEVER)),
    "believing only what the reference explains": (
        amplifier_off_in_a_loop,
        blast,
        3,
        setting(slack_db=NEVER),
    ),
    "waiting for the echo": (limiter_alone_in_a_hall, blast, 8, setting(echo_db=0)),
    "recovering more slowly after a strike": (
        limiter_alone,
        last_second,
        3,
        setting(longest_recovery_s=1e-3),
    ),
    "stopping when held back": (amplifier_off_in_a_loop, peak_drive, 19, setting(held_back_db=-NEVER)),
    "stopping when unsure": (amplifier_off, peak_drive, 8, setting(unsure_db=NEVER)),
    "staying quiet with no speaker": (amplifier_off_in_a_loop, half_second, 1.5, setting(missing_db=-NEVER)),
    "the cap on the given path": (earbud_out, peak_drive, 36.5, setting(most_nominal_db=NEVER)),
    "the penalty for feedback that is left": (howl_with_no_bass, blast, 5, setting(loop_penalty_db=-NEVER)),
    "supervisor": (radio_link, half_second, 3, {"without": "supervisor"}),
    "estimator": (reversed_speaker, last_second, -15, {"without": "estimator"}),
    "learning feedback": (howl, last_second, -15, {"without": "estimator"}),
    "probe": (
        reversed_speaker,
        last_second,
        -15,
        {"settings": dict.fromkeys(("least_probe_db", "most_probe_db", "quiet_probe_db"), -NEVER)},
    ),
    "two copies": (talker, last_second, -25, setting(significance=1e-3)),
}


@pytest.mark.parametrize(("scene", "figure", "most", "off"), SAFEGUARDS.values(), ids=SAFEGUARDS)
def test_it_is_needed(scene, figure, most, off):
    assert figure(scene()) < most < figure(scene(**off))


def test_the_cap_where_the_speaker_is_weak_is_needed_in_a_gust():
    assert blast(gust_with_no_bass()) < 8 < blast(gust_with_no_bass(**setting(weakest_db=-NEVER)))


@pytest.mark.xfail(strict=True, reason="the soft start alone holds it to 7.7 dB")
def test_ducking_at_a_surge_is_needed_for_a_loud_speaker_at_the_start():
    assert blast(loud_speaker()) < 8 < blast(loud_speaker(settings={"surge_db": NEVER}))


@pytest.mark.xfail(strict=True, reason="the faint first probe alone holds it to 3.3 dB")
def test_the_soft_start_is_needed_while_the_estimator_is_on():
    assert blast(loud_speaker()) < 8 < blast(loud_speaker(settings={"start_s": 1e-4, "fade_in_s": 1e-4}))


@pytest.mark.xfail(strict=True, reason="ducking at a surge alone holds it to 1.4 dB")
def test_the_limiter_alone_ducks_a_slow_swell():
    on, off = limiter_alone(), limiter_alone(settings={"swell_db": NEVER})
    assert on.mean_reduction_db > -3 > off.mean_reduction_db


def test_it_does_so_for_a_tone_which_has_no_peaks_to_surge():
    scene = {"truth": with_secondary(-0.6 * PLANT.secondary), "noise": an.Signal(TONE, RATE)}
    on, off = limiter_alone(**scene), limiter_alone(**scene, settings={"swell_db": NEVER})
    assert on.mean_reduction_db > -2.3 > off.mean_reduction_db


def test_with_the_amplifier_off_it_says_so_and_stays_quiet():
    run = amplifier_off()
    states = list(run.history.states.values())
    assert "cannot be heard" in reasons(run) and "heard again" in reasons(run)
    assert states[1] == states[-1] == an.State.CANCELLING and an.State.QUIET in states
    assert run.drive[0, 3 * RATE : 4 * RATE].std() < 0.3 * run.drive[0, :RATE].std()


def test_a_gust_does_not_change_the_learned_speaker():
    learned = gust().history.last_paths["secondary"]
    assert np.abs(learned[..., : PLANT.secondary.shape[2]] - PLANT.secondary).max() < 0.1


def test_the_history_shows_the_learned_paths():
    paths = howl().history.paths
    first, last = paths[0.0], paths[max(paths)]
    assert len(paths) >= 6 and "feedback" not in first
    assert np.linalg.norm(last["feedback"][..., :58] - 1.2 * LEAK) < 0.5 * np.linalg.norm(1.2 * LEAK)


def test_a_tone_is_cancelled_with_no_lead_at_all():
    late = with_secondary(np.pad(PLANT.secondary, [(0, 0), (0, 0), (250, 0)]))
    assert last_second(play(an.Signal(TONE, RATE), late, late)) < -20


def test_it_follows_a_sweeping_tone_with_no_false_alarm():
    late = with_secondary(np.pad(PLANT.secondary, [(0, 0), (0, 0), (50, 0)]))
    noise = an.Signal(0.1 * np.sin(2 * np.pi * (100 * TIME + 15 * TIME**2)), RATE)
    run, held = (an.simulate(noise, late, an.Auto(late, taps=TAPS, step_size=step)) for step in (None, 0))
    assert run.mean_reduction_db > max(20, held.mean_reduction_db + 3) and "backed off" not in reasons(run)


@pytest.fixture(scope="module")
def drifting():
    """In 30 s the speaker slips by 12 samples."""
    noise, taps = rumble(30), np.arange(-16, 49)
    paths = (
        np.convolve(PLANT.secondary[0, 0], np.sinc(taps - 50e-6 * RATE * s / 10) * np.kaiser(65, 3))
        for s in range(300)
    )
    plants = [an.Plant(np.pad(PLANT.primary[0, 0], (32, 0)), path, RATE) for path in paths]
    return play(noise, plants[0], plants[0], changes={s / 10: plant for s, plant in enumerate(plants) if s})


def test_it_follows_a_speaker_whose_clock_drifts_by_50_ppm(drifting):
    assert drifting.mean_reduction_db > 20 and drifting.reduction_db()[1:].min() > 12
    assert "backed off" not in reasons(drifting)


@pytest.mark.xfail(strict=True, reason="8.9 dB, since it checks the paths before it starts")
def test_the_first_second_of_that_is_as_quiet(drifting):
    assert drifting.reduction_db()[0] > 12


def test_there_are_at_most_fifty_settings_and_bad_ones_are_refused():
    assert len(vars(an.Settings())) <= 50
    with pytest.raises(an.InputError, match="hop_s"):
        an.Settings(hop_s=0)
    with pytest.raises(an.InputError, match="two hops"):
        an.Settings(hop_s=1)
