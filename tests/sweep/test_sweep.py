import csv
import json
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import antinoise as an
from antinoise.studies.sweep import workers as pools
from antinoise.studies.sweep.case import Part, failure
from antinoise.studies.sweep.journal import add_to_journal, read_journal
from antinoise.studies.sweep.run import sweep
from antinoise.studies.sweep.study_file import load_study
from antinoise.studies.sweep.summary import Summary

RATE = 2_000
PLANT = an.Plant([0, 0, 0, 0, 0, 0, 0.8, 0.3], [0, 0, 1, 0.2], RATE)
NOISE = an.Signal(0.1 * np.random.default_rng(0).standard_normal(2 * RATE), RATE)
STUDY = """
Plants = ["rigs/*.npz"]
models = ["exact", "rigs/a.npz"]
noises = ["=cmd().wav", { file = "pair.wav", channel = 1, disturbance = "pair.wav", disturbance_channel = 0 }]
controllers = ["FxNLMS", "fixed"]

[settings]
taps = 16
step_size = [0.02, 1.9]
latency-ms = 0.5
saturation = inf
"""


def test_a_study_file_gives_a_tidy_table(cli):
    Path("study/rigs").mkdir(parents=True)
    an.save_plant("study/rigs/a.npz", PLANT)
    an.save_plant("study/rigs/b.npz", PLANT.resample(2 * RATE))
    an.save_audio("study/=cmd().wav", NOISE)
    an.save_audio("study/pair.wav", an.Signal([np.roll(NOISE.samples[0], 8), NOISE.samples[0]], RATE))
    Path("study/all.toml").write_text(STUDY, encoding="utf-8-sig")
    assert "does best" in cli("sweep", "study/all.toml", "--workers", 1).stdout
    with Path("study/all-results/results.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == 2 * 2 * 2 * 3  # Fixed takes no step size, so it runs once
    assert [row["status"] for row in rows[:3]] == ["ok", "diverged", "ok"]
    assert "holds" in rows[1]["message"]
    assert rows[0]["noise"] == "'=cmd().wav"
    late = PLANT.with_latency(0.5)
    for row, model in ((rows[2], late), (rows[8], PLANT)):
        run = an.simulate(NOISE, late, an.Fixed(model, taps=16))
        assert float(row["mean_reduction_db"]) == pytest.approx(run.mean_reduction_db, rel=1e-3)
    assert float(rows[5]["mean_reduction_db"]) < 0  # a number, though it starts with a minus
    assert {row["status"] for row in rows[18:]} == {"failed"}
    assert "channels and rate" in rows[18]["message"]


def test_an_interrupted_sweep_resumes_and_redoes_only_what_changed(tmp_path):
    def run(noise=NOISE, stop_after=None):
        shares = []

        def progress(share):
            shares.append(share)
            if len(shares) == stop_after:
                raise KeyboardInterrupt

        noises, settings = {"kept": NOISE.resample(RATE // 2), "edited": noise}, {"taps": [4, 8, 16]}
        rows = sweep(
            {"p": PLANT}, noises, ["fixed"], settings=settings, out=tmp_path, workers=1, progress=progress
        )
        return rows, len(shares)

    with pytest.raises(KeyboardInterrupt):
        run(stop_after=2)
    assert [path.name for path in tmp_path.iterdir()] == ["journal.jsonl"]
    rows, count = run()
    assert (len(rows), count) == (6, 4)
    assert run() == (rows, 0)
    changed, count = run(an.Signal(NOISE.samples[:, ::-1], RATE))
    assert (count, changed[:3]) == (3, rows[:3])


def test_a_line_cut_short_loses_no_other_case(tmp_path):
    journal, row = tmp_path / "journal.jsonl", failure("any row")
    add_to_journal(journal, "first", row)
    add_to_journal(journal, "cut", row)
    journal.write_bytes(journal.read_bytes()[:-9])
    add_to_journal(journal, "last", row)
    assert read_journal(journal) == {"first": row, "last": row}


def test_own_code_counts_as_changed_when_its_file_has_changed(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    source = tmp_path / "my_controller.py"
    source.write_text("class Mine:\n    gain = 1\n")
    from my_controller import Mine

    before = Part.of("mine", Mine)
    assert Part.of("renamed", Mine) == before
    source.write_text("class Mine:\n    gain = 0.5\n")
    assert Part.of("mine", Mine) != before
    assert Part.of("unknowable", lambda model: None) != Part.of("unknowable", lambda model: None)


def test_a_controller_that_raises_or_kills_its_worker_is_a_row():
    class Mine:
        def __init__(self, model, gain):
            self.gain = 1 / gain if gain >= 0 else os._exit(1)

        def step(self, x, e):
            return self.gain * x

    plants, settings = {"p": an.Plant([0, 1], [0, 1], RATE)}, {"gain": [2, 0, -1]}
    rows = sweep(plants, {"n": NOISE}, [Mine], settings=settings, workers=1)
    assert [row["status"] for row in rows] == ["ok", "failed", "failed"]
    assert rows[0]["mean_reduction_db"] == pytest.approx(6.02, abs=0.01)
    assert ("ZeroDivisionError" in rows[1]["message"], "died" in rows[2]["message"]) == (True, True)


def test_neither_a_baseline_nor_a_controller_that_diverges_wins():
    def row(controller, noise, mean):
        status = "diverged" if mean is None else "ok"
        return {"controller": controller, "noise": noise, "status": status, "mean_reduction_db": mean}

    summary = Summary(
        [row("hybrid", "a", 40), row("hybrid", "b", None), row("fixed", "a", 20), row("fixed", "b", 10)]
    )
    assert summary.headline == "Fixed does best, with 15.0 dB on average and 10.0 dB at worst."
    assert Summary([*summary.rows, row("best_fixed", "a", 50)]).headline == summary.headline
    assert summary.by("noise") == (
        ["", "Fixed", "Hybrid"],
        [["a", "20.0", "40.0"], ["b", "10.0", "diverged"]],
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("plants = paper", "not TOML"),
        ("plant = 'paper'", "no key `plant`"),
        ("plants = []", "is empty"),
        ("plants = 3", "names in quotes"),
        ("noises = 'nothing/*.wav'", "no such file"),
        ("noises = [{channel = 1}]", "`file`"),
        ("controllers = 'lms'", "choose from"),
        ("format_version = 2", "newer"),
        ("settings = 3", "must be a table"),
        ("[settings]\nstepsize = 0.1", "takes the setting 'stepsize'"),
        ("[settings]\ntaps = '16'", "takes numbers"),
        ("[settings]\ncontrollers = 'auto'", "move it above"),
        (f"[settings]\ntaps = {list(range(1000))}\nseed = {list(range(1000))}", "past the limit"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_study_gets_one_line_and_writes_nothing(cli, text, cause):
    Path("study.toml").write_text(text)
    done = cli("sweep", "study.toml", check=False)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert cause in done.stderr
    assert list(Path().iterdir()) == [Path("study.toml")]


def test_a_sweep_in_which_every_case_fails_says_why(cli):
    Path("study.toml").write_text("controllers = 'fxlms'")
    done = cli("sweep", "study.toml", check=False)
    assert (done.returncode, "needs a step size" in done.stderr) == (1, True)
    assert "No result came of 1 case" in Path("study-results/summary.html").read_text()


def test_an_input_is_never_written_over(tmp_path):
    (tmp_path / "results.csv").write_text("controllers = 'fixed'")
    with pytest.raises(an.InputError, match="also an input"):
        sweep(**load_study(tmp_path / "results.csv"), out=tmp_path)


def test_without_dask_a_scheduler_is_refused_in_one_line(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(an.InputError, match=r"\.\[cluster\]"):
        sweep({"p": PLANT}, {"n": NOISE}, ["fixed"], scheduler="tcp://127.0.0.1:0")


@pytest.fixture
def cluster(tmp_path, request):
    """A scheduler and worker processes on loopback, in a folder that holds none of the inputs."""
    distributed = pytest.importorskip("distributed")
    announced, processes = tmp_path / "scheduler.json", []
    workers = getattr(request, "param", 2)

    def start(program, *options):
        where = ("--host", "127.0.0.1", "--scheduler-file", announced, "--dashboard-address", "127.0.0.1:0")
        command = [
            sys.executable,
            "-m",
            f"distributed.cli.dask_{program}",
            *where,
            "--no-dashboard",
            *options,
        ]
        processes.append(subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.DEVNULL))

    try:
        start("scheduler", "--port", "0")
        for _ in range(workers):
            start("worker", "--no-nanny", "--nthreads", "1")
        deadline = time.monotonic() + 120
        while not (announced.exists() and announced.read_text().endswith("}")):
            assert time.monotonic() < deadline, "the scheduler did not start"
            time.sleep(0.1)
        address = json.loads(announced.read_text())["address"]
        with distributed.Client(address, set_as_default=False) as client:
            client.wait_for_workers(workers, timeout=120)
        yield address, processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_a_cluster_gives_the_same_table_even_when_a_worker_is_killed(cluster):
    address, (worker, _) = cluster
    study = {"plants": {"p": PLANT}, "noises": {"n": NOISE}, "controllers": ["hybrid", "fxnlms"]}
    study["settings"] = {"taps": [8, 16, 32], "step_size": [0.002, 0.02, 1.9], "latency_ms": [0, 1]}
    local = sweep(**study, workers=2)
    assert {row["status"] for row in local} == {"ok", "diverged"}
    assert sweep(**study, scheduler=address) == local
    assert worker.poll() is None
    assert sweep(**study, scheduler=address, progress=lambda share: share >= 0.5 and worker.kill()) == local
    assert worker.wait(10) != 0


def sweep_with_a_fatal_case(address):
    class Mine:
        def __init__(self, model, gain):
            self.gain = gain if gain else os._exit(1)

        def step(self, x, e):
            return self.gain * x

    settings = {"gain": [0.1, 0, 0.2, 0.3]}
    return sweep({"p": PLANT}, {"n": NOISE}, [Mine], settings=settings, scheduler=address)


@pytest.mark.parametrize("cluster", [4], indirect=True)
def test_a_fatal_case_costs_a_cluster_two_workers(cluster):
    address, workers = cluster
    rows = sweep_with_a_fatal_case(address)
    assert [row["status"] for row in rows] == ["ok", "failed", "ok", "ok"] and "died" in rows[1]["message"]
    assert sum(worker.poll() is not None for worker in workers) == 2


@pytest.mark.parametrize("cluster", [1], indirect=True)
def test_a_cluster_with_no_workers_left_says_so_and_ends(cluster, monkeypatch, caplog):
    monkeypatch.setattr(pools, "_PATIENCE_S", 1)
    with pytest.raises(an.InputError, match="no workers left; start some"):
        sweep_with_a_fatal_case(cluster[0])
    assert "no workers left; waiting" in caplog.text
