import json
import subprocess
import sys

import numpy as np
import pytest
import scipy.io

import antinoise as an
from antinoise.studies.reproduce.claims import CLAIMS, Claim, Curves
from antinoise.studies.reproduce.experiments import experiments
from antinoise.studies.reproduce.material import BANK_FILE, RECORDINGS, authors_material, stand_ins
from antinoise.studies.reproduce.reproduction import reproduce

WITHOUT_TORCH = "import sys; sys.modules['torch'] = None; from antinoise.cli.app import main; main()"


def test_one_command_writes_everything_without_torch_and_admits_to_stand_ins(tmp_path):
    command = [sys.executable, "-c", WITHOUT_TORCH, "reproduce", "--out", tmp_path]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "stand-ins" in done.stderr and "stand-ins" in (tmp_path / "report.html").read_text("utf-8")
    assert all(claim.quantity in done.stdout for claim in CLAIMS)
    results = json.loads((tmp_path / "results.json").read_text())
    assert results["noises"] == "generated"
    assert list(results["experiments"]) == ["cascade", "mix", "changing_path"]
    for name, experiment in results["experiments"].items():
        assert (tmp_path / f"{name}.pdf").read_bytes().startswith(b"%PDF")
        assert (tmp_path / f"{name}.png").read_bytes().startswith(b"\x89PNG")
        means = {name: result["mean_reduction_db"] for name, result in experiment["controllers"].items()}
        assert means.keys() == {"fxnlms", "sfanc", "hybrid_paper", "fixed", "fxnlms_tuned", "hybrid", "auto"}
        assert means["hybrid_paper"] > max(means["sfanc"], means["fxnlms"])


def test_the_papers_claims_hold_on_the_authors_files_but_one(data):
    reproduction = reproduce(data / "paper")
    for setup in ("authors", "ours"):
        missed = [c.quantity for c in CLAIMS if reproduction.findings(c)[setup].verdict != "holds"]
        assert missed == ["Hybrid over FxNLMS, 12-13 s"], setup


def test_the_primary_path_changes_every_13_s_to_30_and_10_db():
    changing, original = experiments(stand_ins(), seed=0)["changing_path"], an.load_plant("paper").primary
    snrs_db = {
        time_s: 20 * np.log10(np.linalg.norm(original) / np.linalg.norm(plant.primary - original))
        for time_s, plant in changing.changes.items()
    }
    assert snrs_db == pytest.approx({13: 30, 26: 10})
    assert changing.noise.duration_s == 39


@pytest.mark.parametrize(
    ("paper", "value", "verdict"),
    [
        (6, 7.4, "holds"),
        (6, 7.6, "larger"),
        (6, 4.4, "smaller"),
        (None, 0.1, "holds"),
        (None, -0.1, "fails"),
        (6, np.nan, "fails"),
    ],
)
def test_verdicts(paper, value, verdict):
    claim = Claim("mix", "a lead", paper, lambda curves: curves.hybrid[0])
    assert claim.test(Curves(*np.full((3, 1), value))).verdict == verdict


@pytest.fixture
def folder(tmp_path):
    """The authors' file names, in another letter case and one folder down."""
    noise = an.Signal(np.random.default_rng(0).standard_normal(13_000), 1000)
    for name in RECORDINGS:
        an.save_audio(tmp_path / "clone" / "noises" / name.upper(), noise)
    return tmp_path / "clone"


def test_the_authors_files_are_found_and_the_bank_is_optional(folder):
    material = authors_material(folder)
    assert (material.mix.sample_rate, material.mix.duration_s, material.authors_bank) == (16_000, 13, None)
    scipy.io.savemat(folder / BANK_FILE, {"Wc_v": np.ones((15, 1024))})
    assert len(authors_material(folder).authors_bank) == 15


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda folder: (folder / "noises" / "TRAFFIC.WAV").unlink(), "lacks Traffic.wav"),
        (lambda folder: an.save_audio(folder / "Traffic.wav", an.Signal(np.ones(99), 1000)), "13 to 120 s"),
        (lambda folder: scipy.io.savemat(folder / BANK_FILE, {"Wc_v": np.ones(9)}), "no 15 filters"),
        (lambda folder: (folder / BANK_FILE).write_text("not a bank"), BANK_FILE),
        (lambda folder: folder.rename(folder.with_name("elsewhere")), "not a folder"),
    ],
)
def test_a_bad_folder_gets_one_line_and_never_stand_ins(cli, folder, spoil, cause):
    spoil(folder)
    result = cli("reproduce", "--recordings", folder, "--out", "figures", check=False)
    assert result.returncode == 1
    assert cause in result.stderr and result.stderr.count("\n") == 1
