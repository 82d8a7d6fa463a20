"""`antinoise tune` and its files."""

import inspect
import json
from pathlib import Path

import numpy as np
import pytest

import antinoise as an
from antinoise.cli.commands import tune

SMALL = ("--feedforward-sections", 1, "--feedback-sections", 1)
PASS = [[1, 0, 0, 1, 0, 0]]


@pytest.fixture
def files(tmp_path):
    family, names = an.synthetic_earbuds(2), ["a.npz", "<b>.npz", "blocked.npz", "open.npz"]
    for name, plant in zip(names, (family.wearers | family.handled).values(), strict=True):
        an.save_plant(tmp_path / name, plant)
    (tmp_path / "loss.csv").write_text("Frequency (Hz);Loss (dB)\n100;0,5\n500;7\n2000;15\n8000;20\n")
    return "--plant", *names[:2], "--also-stable", *names[2:]


def test_the_same_seed_gives_the_same_file_and_a_report_can_be_written_again(cli, files):
    options = (*files, *SMALL, "--chip-rate", 96_000, "--format", "Q27", "--music-sections", 1)
    options += ("--passive-loss", "loss.csv", "--hear-through-sections", 1, "--out", "out/tuning.npz")
    text = cli("tune", *options, "--report", "out").stdout
    first, page = Path("out/tuning.npz").read_bytes(), Path("out/report.html").read_text()
    figures = json.loads(cli("tune", *options, "--report", "out", "--json").stdout)
    assert Path("out/tuning.npz").read_bytes() == first
    assert figures == json.loads(Path("out/tuning.json").read_text())
    assert (list(figures["plants"]), list(figures["held_out"])) == ([*files[1:3], *files[4:]], [*files[1:3]])
    assert f"{figures['mean_reduction_db']:.1f} dB on average" in text
    assert "&lt;b&gt;.npz" in page and "<b>" not in page and page.count("<img") == 8
    with np.load("out/tuning.npz") as stored:
        assert (stored["format_version"], stored["sample_rate"], stored["feedback_sos"].shape) == (
            1,
            96_000,
            (1, 6),
        )
    assert an.load_tuning("out/tuning.npz").summary.endswith("1 hear-through sections at 96000 Hz in q27")
    assert cli("check", "--out", "out", check=False).returncode


def test_it_runs_with_no_data(cli):
    text = cli("tune", "--feedforward-sections", 0, "--feedback-sections", 1).stdout
    assert "synthetic wearer 8" in text and "synthetic open" in text


def test_the_command_has_the_library_s_limits():
    defaults = {name: each.default for name, each in inspect.signature(tune.command).parameters.items()}
    assert vars(an.Limits()).items() <= defaults.items()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (("--out", "new.npz", "--report", "new", "--max-boost", 0), "a boost of 0 dB, on "),
        (("--out", "a.npz"), "also an input"),
        (("--out", "loss.csv"), "did not write"),
        (("--out", "new/report.html", "--report", "new"), "choose another"),
        (("--out", "new.npz", "--plant", "missing.npz"), "missing.npz: no such file"),
        (("--out", "new.npz", "--passive-loss", "a.npz"), "a.npz: "),
        (("--out", "new.npz", "--phase-margin", -1), "phase margin"),
    ],
)
def test_a_refusal_is_one_line_and_writes_nothing(cli, files, options, words):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    run = cli("tune", *files, "--feedforward-sections", 0, "--feedback-sections", 1, *options, check=False)
    assert run.returncode and words in run.stderr and run.stderr.count("\n") == 1
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.parametrize(
    ("table", "words"),
    [
        ("100 -3\n4000 -20\n", "positive"),
        ("4000 3\n100 2\n", "rise"),
        ("0.1,3\n8,20\n", "in Hz"),
        ("100 1 2\n900 3 4\n", "line 1"),
    ],
)
def test_a_passive_loss_that_could_be_misread_is_refused(tmp_path, table, words):
    (tmp_path / "loss.txt").write_text(table)
    with pytest.raises(an.InputError, match=f"loss.txt: .*{words}"):
        an.load_passive_loss(tmp_path / "loss.txt")


def test_a_tuning_written_by_hand_is_valid(tmp_path):
    np.savez(tmp_path / "t.npz", feedforward_sos=PASS, feedback_sos=[], sample_rate=48_000)
    assert an.load_tuning(tmp_path / "t.npz").summary == "1 feedforward sections at 48000 Hz in float"


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"format_version": 2}, "newer"),
        ({"feedback_sos": [[1, 0, 0, 1, 1.9, -0.95]]}, "unstable"),
        ({"feedback_sos": [[1, 0, 0, 0.5, 0.1]]}, "a row"),
        ({"feedback_sos": [[np.nan, 0, 0, 1, 0, 0]]}, "NaN"),
        ({"feedback_sos": [[0.1, 0, 0, 1, 0, 0]], "number_format": "q27"}, "cannot hold"),
        ({"feedback_sos": [[16, 0, 0, 1, 0, 0]], "number_format": "q27"}, "cannot hold"),
        ({"rule_hz": [100]}, "presets need"),
    ],
)
def test_a_bad_tuning_file_is_refused(tmp_path, changes, words):
    np.savez(
        tmp_path / "t.npz", **{"feedforward_sos": PASS, "feedback_sos": PASS, "sample_rate": 48_000} | changes
    )
    with pytest.raises(an.InputError, match=f"t.npz: .*{words}"):
        an.load_tuning(tmp_path / "t.npz")


def test_check_says_what_feedback_could_add(cli):
    quick, late = (
        json.loads(cli("check", "--plant", "synthetic", "--taps", 32, "--latency", ms, "--json").stdout)
        for ms in (0, 20)
    )
    assert quick["feedback_reduction_db"] > 10 and late["feedback_reduction_db"] < 1
