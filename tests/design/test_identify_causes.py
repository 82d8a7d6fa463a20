"""`identify` chooses its taps, names too few of them as the cause, and corrects a drifting clock."""

import json

import numpy as np
import pytest
from design.test_identify import RATE, heard, kinds, known_path, measure, misalignment_db, noise, sweep
from scipy.signal import butter, resample, sosfilt

from antinoise.acoustics.arrays import fit_length
from antinoise.acoustics.signal import Signal
from antinoise.files.audio import save_audio


def reverberant(seed):
    """A late path that rings, in a broad band or a narrow one, and where it ends."""
    rng = np.random.default_rng(seed)
    length, delay = rng.integers(600, 2500), rng.choice([5, 300, 2500])
    tail = rng.standard_normal(length) * np.exp(-4 * np.arange(length) / length)
    path = sosfilt(butter(2, rng.choice([1000, 7000]), fs=RATE, output="sos"), tail)
    return np.pad(0.3 * path / np.linalg.norm(path), (delay, 0))


def drifting(recorded, ppm):
    """Exactly band-limited: a million samples become a few more or fewer."""
    return resample(fit_length(recorded, 10**6), 10**6 + ppm)[: len(recorded)]


@pytest.mark.parametrize("seed", range(8))
def test_the_taps_are_chosen_and_too_few_are_named(seed):
    path, played, snr_db = reverberant(seed), (sweep(), noise())[seed % 2], (40, 15)[seed // 4 % 2]
    recorded = heard(played, path, snr_db)
    chosen = measure(played, recorded, None)
    assert not chosen.diagnoses and chosen.fit_db[0] > snr_db - 2 and chosen.path.shape[2] <= 2 * len(path)
    short = measure(played, recorded, 128)
    assert kinds(short) == ["taps"] and str(chosen.path.shape[2]) in short.diagnoses[0].message
    assert short.diagnoses[0].fatal or path[:128].any()


def test_a_short_path_gets_few_taps_and_an_echo_after_a_silence_is_kept():
    assert measure(noise(), heard(noise()), None).path.shape[2] == 64
    path = np.r_[known_path(), np.zeros(3000), 0.2 * known_path(1)]
    found = measure(noise(), heard(noise(), path), None).path[0, 0]
    assert len(found) == 4096 and misalignment_db(found, fit_length(path, 4096)) < -30


def test_a_path_that_is_drowned_in_noise_still_gets_taps_past_its_arrival():
    result = measure(noise(), heard(noise(), np.eye(301)[300], snr_db=-22), None)
    assert kinds(result) == ["noisy"] and result.path.shape[2] == 512


def test_a_response_that_outlasts_what_the_recording_can_show_is_named():
    path = np.random.default_rng(7).standard_normal(3000) * np.exp(-np.arange(3000) / 400)
    result = measure(noise()[:4000], heard(noise(), path)[:4000], None)
    assert "may outlast 1000 taps" in result.diagnoses[0].message


@pytest.mark.parametrize("snr_db", [40, 10])
@pytest.mark.parametrize("at", [0.5, 0.9])
def test_a_real_jump_is_still_named(at, snr_db):
    recorded, cut = heard(noise(), snr_db=snr_db), round(at * 2 * RATE)
    result = measure(noise(), np.r_[recorded[:cut], np.zeros(96), recorded[cut:]], None)
    assert kinds(result) == ["latency"] and "spread of 96 samples" in result.diagnoses[0].message


@pytest.mark.parametrize(("ppm", "taps"), [(2, None), (-17, 64), (100, None), (-450, 64), (900, None)])
def test_drift_is_corrected(ppm, taps):
    played = noise(4)
    result = measure(played, drifting(heard(played), ppm), taps)
    assert kinds(result) == ["drift"]
    assert float(result.diagnoses[0].message.split(" by ")[1].split()[0]) == pytest.approx(ppm, abs=0.2)
    result.check_usable()
    assert misalignment_db(result.path[0, 0], fit_length(known_path(), result.path.shape[2])) < -30


@pytest.mark.parametrize(
    "played", [noise(3), np.tile(np.pad(sweep(1), (0, 6000)), 3)], ids=["noise", "sweeps"]
)
@pytest.mark.parametrize("seed", range(3))
def test_drift_is_corrected_in_a_room(played, seed):
    path = reverberant(seed)
    result = measure(played, drifting(heard(played, path, 20), 130), None)
    assert kinds(result) == ["drift"] and result.fit_db[0] > 18


def test_drift_with_several_speakers_and_microphones():
    paths = np.array([[known_path(3 * m + k) for k in range(2)] for m in range(2)])
    played = np.array([noise(seed=10), noise(seed=11)])
    recorded = [drifting(heard(played[0], row[0]) + heard(played[1], row[1], seed=6), 120) for row in paths]
    result = measure(played, recorded)
    assert kinds(result) == ["drift"] and misalignment_db(result.path, paths) < -30


def test_the_command_needs_no_taps(cli):
    save_audio("both.wav", Signal([noise(), heard(noise())[: 2 * RATE]], RATE))
    assert (
        "64 taps"
        in cli("identify", "--played", "both.wav:0", "--recorded", "both.wav:1", "--out", "s.npz").stdout
    )


def job(data, name):
    folder = data.parent / "cases" / name
    return (
        "identify",
        "--played",
        folder / "played.wav",
        "--recorded",
        folder / "recorded.wav",
        "--out",
        "s.npz",
    )


@pytest.mark.parametrize(
    ("name", "taps", "cause", "least"),
    [
        ("false-latency-jumps", 512, "outlasts 512", 1540),
        ("late-sweep-jumps", 4096, "arrives after 81", 8160),
    ],
)
def test_recordings_that_need_more_taps(name, taps, cause, least, data, cli):
    said = cli(*job(data, name), "--taps", taps, check=False).stderr
    assert "too few taps" in said and cause in said and "latency" not in said.replace(name, "")
    found = json.loads(cli(*job(data, name), "--json").stdout)
    assert found["taps"] >= least and not found["diagnoses"]


def test_a_recording_on_another_clock(data, cli):
    done = cli(*job(data, "clock-drift"), "--taps", 512, "--json")
    assert json.loads(done.stdout)["delay_samples"] == [[210]] and "+100 parts per million" in done.stderr
