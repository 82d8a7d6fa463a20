import json

import numpy as np
import pytest
from design.direct import direct_filter, reduction_db, through
from design.rigs import RATE, band_noise, measured, recording, room

import antinoise as an
from antinoise.simulation.checking import check

NOISE = band_noise(100, 1500)


def direct_db(plant, noise, taps):
    x, d = noise.samples, through(plant.primary, noise.samples)
    return reduction_db(x, d, plant.secondary, direct_filter(x, d, plant.secondary, taps))


def heard(plant, noise=NOISE, stray=0.0):
    d = through(plant.primary, noise.samples)
    return an.Signal(d + stray * d.std() * np.random.default_rng(5).standard_normal(d.shape), RATE)


@pytest.mark.parametrize("layout", [(1, 1, 1), (2, 2, 3)])
def test_the_best_and_its_curves_equal_direct_least_squares(layout):
    plant, noise = room(*layout), band_noise(100, 1500, channels=layout[0])
    found = check(plant, noise, taps=32)
    assert found.best_reduction_db == pytest.approx(direct_db(plant, noise, 32), abs=0.3)
    assert found.causality_margin_ms == 0.75
    assert dict(zip(found.tap_counts, found.taps_reduction_db, strict=True))[8] == pytest.approx(
        direct_db(plant, noise, 8), abs=0.3
    )
    curve = dict(zip(found.added_latency_ms, found.latency_reduction_db, strict=True))
    assert curve[1] == pytest.approx(direct_db(plant.with_latency(1), noise, 32), abs=0.3)
    assert curve[-1] == pytest.approx(
        direct_db(plant.replace(secondary=plant.secondary[..., 8:]), noise, 32), abs=0.3
    )
    left = found.band_share @ 10 ** (-found.band_reduction_db / 10)
    assert -10 * np.log10(left) == pytest.approx(found.best_reduction_db, abs=0.3)


@pytest.mark.parametrize(("name", "taps"), [("duct", 1024), ("headphone", 1024), ("room", 256)])
def test_measured_plants_are_within_1_5_db_of_direct_least_squares(data, name, taps):
    plant, noise = measured(data, name), recording(data, "city_traffic.ogg", 0, 3)
    assert check(plant, noise, taps=taps).best_reduction_db == pytest.approx(
        direct_db(plant, noise, taps), abs=1.5
    )


def test_too_much_latency_leaves_only_tones_and_says_how_much_must_go():
    plant = an.Plant(np.eye(8)[4], np.eye(8)[2], 16_000).with_latency(12 / 16)
    found = check(plant, taps=128)
    assert found.best_reduction_db < 0.1
    assert found.causality_margin_ms == -found.excess_latency_ms == -10 / 16
    for words in (
        "no lead",
        "Broadband cancellation fails",
        "tones can still be cancelled",
        "(10 samples) must go",
    ):
        assert words in found.verdict
    tone = an.Signal(np.sin(np.arange(16_000) / 10), 16_000)
    assert check(plant, tone, taps=128).best_reduction_db > 40


def test_the_score_is_on_sound_that_was_not_fitted():
    plant, noise, unrelated = room(), band_noise(50, 3900, 0.25), band_noise(50, 3900, 0.25, seed=1)
    x, d = noise.samples, unrelated.samples
    assert reduction_db(x, d, plant.secondary, direct_filter(x, d, plant.secondary, 400)) > 0.7
    found = check(plant, noise, disturbance=unrelated, taps=400)
    assert found.best_reduction_db < 0.1
    assert found.causality_margin_ms is None


@pytest.mark.parametrize("lead", [6, -3])
def test_recordings_stand_in_for_the_primary_path(lead):
    plant, noise = room(lead=lead), band_noise(50, 3500)
    known = check(plant, noise, taps=64)
    found = check(plant.replace(primary=None), noise, disturbance=heard(plant, noise), taps=64)
    assert found.best_reduction_db == pytest.approx(known.best_reduction_db, abs=0.3)
    assert found.causality_margin_ms == known.causality_margin_ms == lead / 8


def test_sound_that_the_reference_does_not_hear_sets_the_coherence_limit():
    plant = an.Plant(np.eye(30)[20], [0, 1], RATE)
    found = check(plant.replace(primary=None), NOISE, disturbance=heard(plant, stray=0.1), taps=64)
    assert found.coherence_limit_db == pytest.approx(20, abs=0.5)
    assert found.best_reduction_db == pytest.approx(20, abs=0.5)
    assert "more references" in found.verdict


def test_the_drive_and_its_limit():
    plant = an.Plant(np.eye(30)[20], [0, 0.5], RATE)
    found = check(plant, NOISE, taps=32)
    assert found.drive_gain_db == pytest.approx(6, abs=0.1)
    assert found.drive_peak == pytest.approx(2 * np.abs(NOISE.samples).max(), rel=0.01)
    limited = check(plant.replace(drive_limit=found.drive_peak / 2), NOISE, taps=32)
    assert limited.limited_reduction_db == pytest.approx(6, abs=0.7)
    assert "drive limit" in limited.verdict


@pytest.mark.parametrize("noise", [NOISE, band_noise(200, 260)], ids=["broad", "narrow"])
def test_the_largest_step_size_lies_near_where_the_loop_diverges(noise):
    plant = room().with_latency(2)
    step = check(plant, noise, taps=256).largest_step_size
    runs = [an.simulate(noise, plant, an.FxNLMS(plant, taps=256, step_size=k * step)) for k in (0.5, 4)]
    assert [run.diverged_at_s is None for run in runs] == [True, False]


def test_where_the_models_phase_error_passes_90_degrees():
    plant = an.Plant(np.eye(30)[20], [0, 1], RATE)
    found = check(plant.with_latency(0.25), model=plant, taps=32)
    np.testing.assert_allclose(found.unstable_hz, [[1000, 3000]], atol=8)
    assert "passes 90 degrees" in found.verdict
    assert check(room(1, 3, 2), model=room(1, 3, 2), taps=32).unstable_hz.size == 0


def test_feedback_that_can_howl_is_named():
    found = check(an.Plant(np.eye(30)[20], [0, 0.5], RATE, feedback=[0, 0.75]), taps=32)
    assert found.feedback_loop_gain == pytest.approx(1.5, rel=0.01)
    assert "howl" in found.verdict


@pytest.mark.parametrize(
    "sound", [np.ones(4000), np.eye(4000)[0], np.eye(4000)[-1], 1e-20 * NOISE.samples, 1e12 * NOISE.samples]
)
@pytest.mark.parametrize("layout", [(1, 1, 1), (1, 3, 2)])
def test_odd_sound_gives_finite_figures(sound, layout):
    json.dumps(check(room(*layout), an.Signal(sound, RATE), taps=64).as_dict(), allow_nan=False)


@pytest.mark.parametrize(
    ("plant", "arguments", "cause"),
    [
        (room().replace(primary=None), {"noise": NOISE}, "no primary path"),
        (room(), {"noise": an.Signal(np.zeros(9000), RATE)}, "silent"),
        (room(), {"noise": band_noise(50, 500, 0.1)}, "too short"),
        (room(), {"noise": NOISE.resample(16_000)}, "16000 Hz"),
        (room(), {"model": room(1, 2, 2)}, "import them alike"),
        (room(8, 8, 8), {"taps": 65_536}, "past the limit"),
    ],
)
def test_what_cannot_be_checked_is_refused(plant, arguments, cause):
    with pytest.raises(an.InputError, match=cause):
        check(plant, **arguments)


def test_the_command_reads_both_microphones_from_one_file_and_writes_a_report(cli, tmp_path):
    an.save_plant("rig.npz", room().replace(primary=None))
    an.save_audio("take.wav", an.Signal(np.vstack([NOISE.samples, heard(room()).samples]), RATE))
    job = "check", "take.wav", "--disturbance", "take.wav", "--plant", "rig.npz", "--taps", 64
    found = json.loads(cli(*job, "--json", "--out", "out").stdout)
    assert found["best_reduction_db"] == pytest.approx(direct_db(room(), NOISE, 64), abs=0.3)
    assert json.loads((tmp_path / "out/check.json").read_text()) == found
    assert (tmp_path / "out/report.html").exists()
    assert cli(*job).stdout.endswith(found["verdict"] + "\n")
