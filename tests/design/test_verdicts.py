"""What `check` says where a margin, a fixed filter or an unlimited drive would mislead."""

import json

import numpy as np
import pytest
from design.direct import through
from design.rigs import RATE, band_noise, room
from scipy.signal import butter, sosfilt

import antinoise as an


def alike_references(seed, lead):
    """Six references that hear three band-limited sources, and the plant that lacks their paths."""
    rng, sources = np.random.default_rng(seed), band_noise(100, 700, 8, channels=3, seed=seed).samples
    mixing = rng.standard_normal((6, 3, 6)) * np.exp(-np.arange(6) / 2)
    x = through(mixing + 1.5 * mixing[:, :1], sources)
    x += 0.03 * x.std() * rng.standard_normal(x.shape)
    rig = room(3, 2, 2, lead=30, seed=seed).with_latency(1000 * (30 - lead) / RATE)
    return (
        rig.replace(primary=None, references=6),
        an.Signal(x, RATE),
        an.Signal(through(rig.primary, sources), RATE),
    )


@pytest.mark.parametrize("seed", range(3))
def test_references_that_are_much_alike_are_not_called_late(seed):
    plant, noise, heard = alike_references(seed, 30)
    found = an.check(plant, noise, disturbance=heard, taps=64)
    assert found.best_reduction_db > 12 and (found.causality_margin_ms or 0) >= 0
    assert " late" not in found.verdict.replace("latency", "") and "must go" not in found.verdict


def test_with_no_margin_to_give_it_still_says_what_less_latency_would_do():
    plant, noise, heard = alike_references(0, -24)
    found = an.check(plant, noise, disturbance=heard, taps=64)
    assert found.causality_margin_ms is None and "ms less latency, this noise would fall by" in found.verdict


@pytest.mark.parametrize("stray", [0, 1e-3, 0.1])
def test_a_narrow_noise_does_not_make_a_rig_with_a_lead_look_late(stray):
    plant, rng = room(lead=12), np.random.default_rng(0)
    x = sosfilt(butter(8, 400, fs=RATE, output="sos"), rng.standard_normal((1, 4 * RATE)))
    d = through(plant.primary, x)
    heard = an.Signal(d + stray * d.std() * rng.standard_normal(d.shape), RATE)
    found = an.check(plant.replace(primary=None), an.Signal(x, RATE), disturbance=heard, taps=128)
    assert (found.causality_margin_ms or 0) >= 0


def assert_adapting_is_advised(found):
    assert found["best_reduction_db"] < 10 < 20 < found["adaptive_reduction_db"]
    assert found["causality_margin_ms"] is None and "works with a filter that adapts" in found["verdict"]
    assert not any(words in found["verdict"] for words in ("fails", " late", "must", "references", "louder"))


@pytest.mark.parametrize("seed", range(3))
def test_engine_orders_need_a_filter_that_adapts(seed):
    rng, plant = np.random.default_rng(seed), an.Plant(secondary=np.r_[np.zeros(8), 1, 0.3], sample_rate=RATE)
    hz = 40 + 12 * np.sin(np.arange(10 * RATE) / RATE * rng.uniform(0.5, 0.8))
    angles = np.array([2, 3, 4, 6])[:, None] * 2 * np.pi * np.cumsum(hz) / RATE
    noise = an.Signal(0.1 * np.sin(angles).sum(0), RATE)
    heard = an.Signal(
        0.1 * np.sin(angles + np.array([[0], [3], [0.5], [3.5]]) + rng.uniform(0, 6)).sum(0), RATE
    )
    found = an.check(plant, noise, disturbance=heard, taps=256)
    assert_adapting_is_advised(found.as_dict())
    run = an.simulate(
        noise, plant, an.FxNLMS(plant, taps=256, step_size=found.adaptive_step_size), disturbance=heard
    )
    assert run.mean_reduction_db == pytest.approx(found.adaptive_reduction_db, abs=0.5)


@pytest.mark.parametrize("reference", ["orders.wav", "tacho.wav"])
def test_recorded_engine_orders(reference, data, cli):
    folder = data.parent / "cases/engine-orders"
    cli("import", "--secondary", folder / "s.txt", "--rate", 8000, "--out", "rig.npz")
    job = "check", folder / reference, "--disturbance", folder / "error.wav", "--plant", "rig.npz"
    assert_adapting_is_advised(json.loads(cli(*job, "--taps", 256, "--json").stdout))


def test_a_figure_that_needs_a_huge_drive_comes_with_what_a_modest_one_gives():
    plant = an.Plant(np.eye(80)[40], [0, 1, -1.999, 1], RATE)
    noise = band_noise(100, 200)
    found = an.check(plant, noise, taps=256)
    assert found.drive_gain_db > 30 and found.best_reduction_db > found.modest_reduction_db + 10
    assert found.modest_drive_gain_db == pytest.approx(20 - 10 * np.log10(6), abs=1)
    assert (np.diff(found.drive_steps_db) < 0).all() and (np.diff(found.drive_reduction_db) < 0).all()
    assert f"{found.modest_reduction_db:.1f} dB with a modest drive" in found.verdict.splitlines()[0]
    assert f"needs a drive of {found.drive_gain_db:+.0f} dB" in found.verdict
    easy = an.check(room(), noise, taps=64)
    assert easy.modest_reduction_db is None and "needs a drive of" in easy.verdict


def test_a_speaker_that_is_weak_where_the_noise_is(data, cli):
    folder = data.parent / "cases/auto-short-of-check"
    cli(
        "import",
        "--primary",
        folder / "p.txt",
        "--secondary",
        folder / "s.txt",
        "--rate",
        16_000,
        "--out",
        "r.npz",
    )
    said = cli("check", folder / "noise.wav", "--plant", "r.npz", "--taps", 256).stdout
    assert "22.6 dB needs a drive of +50 dB" in said and "A modest drive of" in said


def test_every_plant_is_checked_and_the_worst_leads(cli, tmp_path):
    plants = {"good.npz": room(), "<late>.npz": room().with_latency(2), "fair.npz": room().with_latency(0.5)}
    job = ["check", "--taps", 32]
    for name, plant in plants.items():
        an.save_plant(name, plant)
        job += ["--plant", name]
    found = json.loads(cli(*job, "--json", "--out", "out").stdout)
    for name, plant in plants.items():
        assert found["plants"][name]["best_reduction_db"] == an.check(plant, taps=32).best_reduction_db
    assert found["worst_plant"] == "<late>.npz" and found["causality_margin_ms"] == -1.25
    page, said = (tmp_path / "out/report.html").read_text(), cli(*job).stdout
    assert "fair.npz" in page and "<late>" not in page and all(name in said for name in plants)


def test_a_disturbance_in_the_noises_file_must_be_named_if_the_noise_is(cli):
    noise = band_noise(100, 900)
    an.save_plant("rig.npz", room().replace(primary=None))
    an.save_audio(
        "take.wav", an.Signal(np.vstack([through(room().primary, noise.samples), noise.samples]), RATE)
    )
    job = "check", "take.wav:1", "--plant", "rig.npz", "--taps", 32, "--disturbance"
    assert "works" in cli(*job, "take.wav:0").stdout
    assert "name the disturbance" in cli(*job, "take.wav", check=False).stderr
