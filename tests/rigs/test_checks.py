"""`check` on rigs with many references, with ears, and with no references."""

import json

import numpy as np
import pytest
from made_rigs import RATE, headrest, paths, rumble, through

import antinoise as an
from antinoise.design.feasibility.ranking import rank_references


def road(seed, seconds=6):
    """Three sources. References 1, 3 and 4 hear one each; 0 copies 1, 2 hears the loudest late, 5 is dead."""
    rng = np.random.default_rng(seed)
    sources = rng.normal(size=(4, seconds * RATE))
    d = through(paths(rng, 2, 4, 10) * np.array([4, 2, 1, 5])[:, None], sources)
    x = np.array([sources[0], 1e3 * sources[0], np.roll(sources[3], 40), sources[1], sources[2], 0 * d[0]])
    x[0] += 0.5 * rng.normal(size=x.shape[1])
    return an.Plant(secondary=paths(rng, 2, 2, 4), sample_rate=RATE, references=6), x, d


@pytest.mark.parametrize("seed", range(2))
def test_the_ranking_is_that_of_plain_least_squares(seed):
    plant, x, d = road(seed, 2)
    taps, delay, ranking = 24, 4, rank_references(plant, x, d, 24)
    assert set(ranking.references[:3]) == {1, 3, 4}
    lagged = np.array(
        [[np.roll(row, delay + lag) for lag in range(taps)] for row in x / (x.std(1) + 1e-9)[:, None]]
    )
    fitted, scored = slice(100, 3 * RATE // 2), slice(3 * RATE // 2, None)

    def explained_db(chosen):
        a = lagged[chosen].reshape(-1, x.shape[1])
        left = d - np.linalg.lstsq(a[:, fitted].T, d[:, fitted].T)[0].T @ a
        return 10 * np.log10(d[:, scored].var(1).sum() / left[:, scored].var(1).sum())

    plain = [explained_db(ranking.references[:count]) for count in range(1, 7)]
    np.testing.assert_allclose(ranking.explained_db, plain, atol=0.03)
    assert plain[0] == pytest.approx(max(explained_db([j]) for j in range(6)))


def test_a_speaker_that_is_late_makes_the_references_worthless():
    plant, x, d = road(0, 2)
    assert "No reference" in rank_references(plant.with_latency(20), x, d, 24).verdict


def test_three_commands_pick_references_and_report(cli, tmp_path):
    plant, x, d = road(0, 3)
    np.save("s.npy", plant.secondary)
    an.save_audio("drive.wav", an.Signal(np.vstack([x, d]), RATE))
    axes = "microphone,speaker,tap"
    cli(
        "import",
        "--secondary=s.npy",
        "--secondary-axes",
        axes,
        "--rate",
        RATE,
        "--references=6",
        "--out=car.npz",
    )
    command = "check drive.wav --disturbance drive.wav --plant car.npz --taps 32 --keep 3 --out c --json"
    found = cli(*command.split())
    assert json.loads(found.stdout)["kept_references"] == [1, 3, 4]
    assert "It adds" in (tmp_path / "c/report.html").read_text()
    np.testing.assert_allclose(an.load_audio("c/kept-references.wav").samples, x[[1, 3, 4]], rtol=1e-6)
    kept = "c/kept-references.wav --disturbance c/kept-disturbance.wav --plant c/kept-plant.npz"
    done = cli("simulate", *kept.split(), "--taps=32", "--controller=best_fixed", "--json")
    mean = json.loads(done.stdout)["controllers"]["best_fixed"]["mean_reduction_db"]
    assert mean == pytest.approx(json.loads(found.stdout)["best_reduction_db"], abs=0.5)


def test_dropped_references_leave_their_noise():
    rng = np.random.default_rng(0)
    primary = np.eye(12)[10] * np.array([1, 3])[None, :, None]
    plant = an.Plant(primary, [0, 1], RATE, feedback=paths(rng, 2, 1, 3))
    found = an.check(plant, taps=16, keep=1)
    assert found.best_reduction_db == pytest.approx(10, abs=0.2)
    np.testing.assert_array_equal(plant.with_references(found.kept_references).feedback, plant.feedback[1:])


def test_check_tells_which_microphones_predict_the_ear():
    sound = rumble(np.random.default_rng(0), 3, 3)
    ear = np.roll(sound[0], 3) + 0.1 * sound[2]
    plant = headrest(calibration=np.vstack([ear, sound[:2], rumble(np.random.default_rng(1), 3)]))
    found = an.check(plant, taps=32)
    assert found.ears.prediction_db == pytest.approx(20, abs=1)
    np.testing.assert_allclose(found.ears.without_db, [0, 20, 20], atol=1)
    np.testing.assert_allclose(found.ears.alone_db, [20, 0, 0], atol=1)
    assert "microphone(s) 1 would" in found.verdict
    assert found.best_reduction_db == an.check(plant.at_ears(), taps=32).best_reduction_db


def test_one_microphone_cancels_what_it_can_predict():
    """Noise with one pole p can be predicted D samples ahead to within 1 - p^2D of its power."""
    pole, delay = 0.98, 4
    sound = through(pole ** np.arange(600)[None, None], np.random.default_rng(0).normal(size=(1, 8 * RATE)))
    plant = an.Plant(secondary=np.eye(delay)[-1], sample_rate=RATE, references=0)
    found = an.check(plant, an.Signal(sound, RATE), taps=32)
    ahead = delay + found.added_latency_ms * RATE / 1000
    assert ahead.min() == 1
    np.testing.assert_allclose(found.latency_reduction_db, -10 * np.log10(1 - pole ** (2 * ahead)), atol=0.5)
    assert 3 < found.stable_reduction_db < found.best_reduction_db
    assert (found.stable_latency_reduction_db < found.latency_reduction_db + 0.1).all()
    json.dumps(found.as_dict(), allow_nan=False)


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("import --secondary ear.npz --ears left --out a.npz", "numbers from 0"),
        ("import --secondary ear.npz --ears 0,1,2,3 --out a.npz", "must stay"),
        ("import --secondary one.npz --calibration one.wav --out a.npz", "--ears"),
        ("import --secondary ear.npz --ears 0 --calibration one.wav --out a.npz", "one for each"),
        ("import --secondary ear.npz --primary ear.npz --references 0 --out a.npz", "leave them out"),
        ("check one.wav --plant one.npz --keep 1", "no references"),
        ("check one.wav --plant ear.npz --keep 2", "from 1 to 1"),
        ("design --plant one.npz --filters 3 one.wav --out b.npz", "one feedback filter"),
        ("coprocessor one.wav --plant one.npz --to 127.0.0.1 --fast", "no references"),
        ("tune --plant ear.npz --out t.npz", "one"),
    ],
)
def test_what_does_not_fit_is_refused(cli, command, words):
    an.save_plant("ear.npz", headrest())
    an.save_plant("one.npz", an.Plant(secondary=[0, 1], sample_rate=RATE, references=0))
    an.save_audio("one.wav", an.Signal(rumble(np.random.default_rng(0), 2), RATE))
    done = cli(*command.split(), check=False)
    assert done.returncode and words in done.stderr.splitlines()[-1]
