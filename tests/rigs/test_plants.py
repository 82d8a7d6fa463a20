"""Plants with ears or with no references, and the filters that are designed for them."""

import numpy as np
import pytest
from made_rigs import RATE, headrest, paths, rumble, through
from scipy import optimize, signal

import antinoise as an
from antinoise.design.filters.feedback_filter import feedback_filter, low_pitched
from antinoise.design.filters.virtual_sensing import observation_filter, predict_ears
from antinoise.files.stored import load_arrays, save_plant


def test_ears_survive_every_copy(tmp_path):
    plant = headrest(ears=[2, 0], calibration=np.random.default_rng(0).normal(size=(4, RATE)))
    save_plant(tmp_path / "rig.npz", plant)
    assert load_arrays(tmp_path / "rig.npz")["format_version"] == 2
    opened = an.load_plant(tmp_path / "rig.npz")
    for copy in (opened, plant.replace(drive_limit=1), plant.with_latency(1), plant.resample(2 * RATE)):
        assert (copy.ears, copy.monitors, copy.calibration.shape) == ((0, 2), (1, 3), (4, copy.sample_rate))
    np.testing.assert_array_equal(plant.at_ears().secondary, plant.secondary[[0, 2]])
    np.testing.assert_array_equal(plant.at_monitors().primary, plant.primary[[1, 3]])
    assert plant.at_ears().ears == ()
    with pytest.raises(an.InputError, match="same ears"):
        plant.check_model(plant.replace(ears=[1, 2]))


def test_files_by_hand_and_for_older_releases(tmp_path):
    np.savez(tmp_path / "ear.npz", secondary=np.ones((2, 1, 3)), sample_rate=RATE, ears=1, references=0)
    plant = an.load_plant(tmp_path / "ear.npz")
    assert (plant.layout, plant.ears, plant.resample(8000).references) == ("0x1x2", (1,), 0)
    save_plant(tmp_path / "plain.npz", headrest(ears=[]))
    stored = load_arrays(tmp_path / "plain.npz")
    assert stored["format_version"] == 1
    assert "ears" not in stored


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"ears": [0, 1, 2, 3]}, "at least one must stay"),
        ({"ears": [4]}, "from 0 to 3"),
        ({"ears": [1, 1]}, "twice"),
        ({"ears": ["left"]}, "whole number"),
        ({"references": 0}, "no primary or feedback"),
        ({"calibration": np.ones((3, RATE))}, "all 4 microphones"),
        ({"calibration": np.ones((4, 10))}, "at least a second"),
        ({"calibration": an.Signal(np.ones((4, RATE)), 2 * RATE)}, "resample"),
        ({"calibration": np.ones((4, RATE)), "ears": None}, "names none"),
    ],
)
def test_bad_plants_are_refused(changes, words):
    with pytest.raises(an.InputError, match=words):
        headrest().replace(**changes)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("calibrated", [False, True])
def test_the_ears_are_predicted_for_other_noise(seed, calibrated):
    plant, rng = headrest(seed), np.random.default_rng(seed)
    sound = through(plant.primary, rumble(rng, 2))
    if calibrated:
        plant = plant.replace(
            primary=None, calibration=through(plant.primary, rng.normal(size=(1, 3 * RATE)))
        )
    filters, delay = observation_filter(plant)
    missed = through(filters, sound[1:])[:, delay:] - sound[:1, : sound.shape[1] - delay]
    assert missed.var() < 1e-3 * sound[0].var()
    assert delay <= 0.016 * RATE


def test_the_delay_and_the_length_are_those_that_the_rig_needs():
    def found(ear_at, monitor_at):
        primary = np.eye(64)[[ear_at, monitor_at], None]
        return observation_filter(an.Plant(primary, np.ones((2, 1, 1)), RATE, ears=[0]))

    assert [(f.shape[2], delay) for f, delay in (found(9, 2), found(2, 9), found(40, 0))] == [
        (16, 0),
        (16, 8),
        (64, 0),
    ]


def test_a_recording_of_unrelated_sounds_predicts_nothing():
    plant = headrest(calibration=np.random.default_rng(0).normal(size=(4, RATE)))
    assert predict_ears(plant).prediction_db < 0.2
    with pytest.raises(an.InputError, match="--calibration"):
        observation_filter(headrest(primary=None))


def one_microphone(seed, size=1):
    return an.Plant(
        secondary=paths(np.random.default_rng(seed), size, size, 2), sample_rate=RATE, references=0
    )


def response(taps, size=4096):
    return np.fft.rfft(taps, size).transpose(2, 0, 1)


@pytest.mark.parametrize(("seed", "size"), [(0, 1), (1, 1), (2, 1), (3, 2)])
def test_feedback_keeps_its_margin_and_its_boost(seed, size):
    model, hz = one_microphone(seed, size), np.fft.rfftfreq(4096, 1 / RATE)
    tone = 1e-4 + np.exp(-(((hz - 150) / 20) ** 2))
    w = response(
        np.pad(feedback_filter(model, 64, lambda f: np.interp(f, hz, tone)), [(0, 0), (0, 0), (1, 0)])
    )
    s = response(model.secondary)
    left = np.linalg.norm(np.eye(size) - s @ w, 2, axis=(1, 2))
    assert left.max() < 10 ** (4.1 / 20)
    assert left[np.argmax(tone)] < 0.5
    late = np.exp(-2j * np.pi * hz / RATE)[:, None, None]
    for gain in (0.71, 1.41):
        for delay in (-2, 0, 2):
            for which in (np.ones(size), np.eye(size)[0]):
                error = s * which * (gain * late**delay - 1)
                assert np.abs(np.linalg.eigvals(error @ w)).max() < 1
                boosted = (np.eye(size) - s @ w) @ np.linalg.inv(np.eye(size) + error @ w)
                assert np.linalg.norm(boosted, 2, axis=(1, 2)).max() < 10 ** (4.1 / 20)


def test_feedback_is_the_best_filter_within_its_limits():
    model, taps = one_microphone(1), 8
    hz = np.fft.rfftfreq(256, 1 / RATE)
    s, z = response(model.secondary, 256)[:, 0, 0], np.exp(-2j * np.pi * hz / RATE)
    share = np.abs(10 ** (3 / 20) * np.exp(1j * np.minimum(4 * np.pi * hz / RATE, np.pi)) - 1)
    doubt = np.hypot(share * np.abs(s), 10 ** (-26 / 20) * np.abs(s).max())

    def left(w):
        return np.abs(1 - z * s * np.fft.rfft(w, 256)) ** 2

    def room(w):
        loop_gain = np.abs(doubt * np.fft.rfft(w, 256))
        return np.r_[10**0.15 * (1 - loop_gain) - np.sqrt(left(w)), 0.7 - loop_gain]

    def cost(w):
        return np.trapezoid(low_pitched(hz) * left(w)) / np.trapezoid(low_pitched(hz))

    best = optimize.minimize(cost, np.full(taps, 1e-3), constraints={"type": "ineq", "fun": room})
    assert room(best.x).min() < 1e-4
    assert cost(feedback_filter(model, taps, most_boost_db=3)[0, 0]) == pytest.approx(best.fun, rel=0.01)
    assert best.fun < 0.9


def test_feedback_leaves_alone_what_the_speaker_cannot_play():
    tweeter = signal.firwin(33, 1000, pass_zero=False, fs=RATE) + 1e-4 * np.random.default_rng(0).normal(
        size=33
    )
    w = feedback_filter(an.Plant(secondary=tweeter, sample_rate=RATE, references=0), 64)
    assert np.abs(response(w)).max() < 0.71 * 10 ** (26 / 20)
