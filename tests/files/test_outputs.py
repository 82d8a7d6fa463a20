"""Nothing is lost, and nothing is left behind."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from made_up import room, rumble
from typer.main import get_command

import antinoise as an
from antinoise.cli.app import app
from antinoise.files import kinds
from antinoise.files.output import whole_file, whole_folder
from antinoise.selection import network

SMALL = ("--plant", "rig.npz", "--taps", 16)
SIMULATE = ("simulate", "noise.wav", *SMALL, "--controller")


@pytest.fixture
def rig(cli):
    an.save_plant("rig.npz", room(drive_limit=1))
    an.save_audio("noise.wav", rumble(2))


def everything():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def test_a_file_replaces_its_own_kind_and_no_other(cli, rig):
    commands = {
        "bank.npz": ("design", *SMALL),
        "plant.npz": ("import", "--secondary", "rig.npz"),
        "path.npz": ("identify", "--played", "noise.wav", "--recorded", "noise.wav", "--taps", 16),
    }
    for out, command in [*commands.items()] * 2:
        cli(*command, "--out", out)
    an.save_audio("keep.wav", rumble(0.1))
    Path("notes.npz").write_text("mine")
    np.savez("measured.npz", take=np.ones(9))
    before = everything()
    for out, command in commands.items():
        for other in {*commands, "keep.wav", "notes.npz", "measured.npz"} - {out}:
            said = cli(*command, "--out", other, check=False).stderr.splitlines()[-1]
            assert said.startswith(f"error: {other} is ") and "would replace it" in said
    assert everything() == before


def test_a_folder_takes_its_own_command_again_and_no_other(cli, rig):
    Path("study.toml").write_text("plants = 'rig.npz'\ncontrollers = 'fixed'\n[settings]\ntaps = 16")
    commands = {
        "simulated": (*SIMULATE, "fixed"),
        "checked": ("check", *SMALL),
        "swept": ("sweep", "study.toml", "--workers", 1),
        "exported": ("export", *SMALL, "--controller", "fixed"),
    }
    for out, command in [*commands.items()] * 2:
        cli(*command, "--out", out)
    pages = {kinds.kind_of(path) for path in Path().glob("*/*.html")}
    assert pages == {kinds.SIMULATION_PAGE, kinds.CHECK_PAGE, kinds.SWEEP_PAGE}
    mine = {
        "simulated": "metrics.json",
        "checked": "check.json",
        "swept": "results.csv",
        "exported": "antinoise.c",
    }
    for out, name in mine.items():
        Path(f"my-{out}").mkdir()
        Path(f"my-{out}", name).write_text('{"mine": 1}')
    before = everything()
    for command, out in [("checked", "simulated"), ("simulated", "checked"), *((o, f"my-{o}") for o in mine)]:
        assert "would replace it" in cli(*commands[command], "--out", out, check=False).stderr
    assert {path: content for path, content in everything().items() if path in before} == before


def test_a_selector_is_known_by_its_stamp():
    shipped = list(Path(network.__file__).parent.glob("models/*.onnx"))
    assert shipped and set(map(kinds.kind_of, shipped)) == {kinds.SELECTOR}


def test_a_reused_folder_loses_the_earlier_sounds_and_nothing_else(cli, rig):
    cli(*SIMULATE, "hybrid", "--out", "out")
    an.save_audio("out/on_stage.wav", rumble(0.1))
    cli(*SIMULATE, "fixed", "--out", "out")
    assert {path.name for path in Path("out").glob("*.wav")} == {"off.wav", "on_fixed.wav", "on_stage.wav"}
    before = everything()
    job = "simulate", "out/on_fixed.wav:0", *SMALL, "--controller", "hybrid", "--out", "out"
    assert "also an input" in cli(*job, check=False).stderr and everything() == before


def test_a_recording_with_the_name_of_a_simulated_sound_is_kept(cli, rig):
    an.save_audio("off.wav", rumble(0.1))
    before = everything()
    assert "off.wav is not a sound that" in cli(*SIMULATE, "fixed", "--out", ".", check=False).stderr
    assert everything() == before


def test_a_killed_runs_hidden_folder_is_cleared_and_a_live_ones_is_not(tmp_path):
    script = (
        "import sys; from antinoise.files.output import whole_folder\n"
        "with whole_folder(sys.argv[1]) as scratch:\n"
        "    (scratch / 'half').write_text('half'); print(scratch, flush=True); input()"
    )
    (tmp_path / ".antinoise-notes").mkdir()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", script, tmp_path], **pipes) as other:
        half = Path(other.stdout.readline().strip(), "half")
        with whole_file(tmp_path / "a") as file:
            file.write_text("a")
        assert half.exists()
        other.kill()
    with whole_folder(tmp_path):
        pass
    assert {path.name for path in tmp_path.iterdir()} == {"a", ".antinoise-notes"}


def test_no_command_drops_a_repeated_option(cli):
    single = [
        (name, option)
        for name, command in get_command(app).commands.items()
        for option in command.params
        if option.opts[0].startswith("--") and not (option.multiple or option.is_flag)
    ]
    assert len(single) > 50
    for name, option in single:
        twice = [option.opts[0], *["1"] * option.nargs, option.opts[0], *["2"] * option.nargs]
        assert f"{option.opts[0]} is given 2 times" in cli(name, *twice, check=False).stderr


def in_a_home(home, *arguments, **settings):
    """Run Python as a new user would, with none of this one's settings for folders or telemetry."""
    kept = {k: v for k, v in os.environ.items() if not k.startswith(("ORT_", "XDG_", "MPL", "CI", "GITHUB_"))}
    environment = kept | {"HOME": str(home), "USERPROFILE": str(home), **settings}
    done = subprocess.run([sys.executable, *arguments], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_default_runs_leave_only_compiled_code_and_font_caches_at_home(tmp_path):
    (home := tmp_path / "home").mkdir()
    (study := tmp_path / "study.toml").write_text("controllers = 'hybrid'")
    printed = in_a_home(home, "-m", "antinoise", "simulate", "--json", "--out", tmp_path / "out")
    assert json.loads(printed)["controllers"]["hybrid"]["selector"].startswith("cnn")
    in_a_home(home, "-m", "antinoise", "sweep", study, "--workers", "1")
    assert "cnn" in (tmp_path / "study-results/results.csv").read_text()
    left = [path.relative_to(home).as_posix() for path in home.rglob("*") if path.is_file()]
    assert [name for name in left if "font" not in name and not name.endswith((".nbi", ".nbc", ".pyc"))] == []


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
def test_an_emptied_cache_file_is_compiled_again(tmp_path, suffix):
    (script := tmp_path / "doubling.py").write_text(
        "from antinoise.native.compiler import compiled\n"
        "from numba.core.event import install_recorder\n"
        "@compiled\ndef double(x: int) -> int: return 2 * x\n"
        "with install_recorder('numba:compile') as compiling: print(double(21), int(not compiling.buffer))"
    )

    def run():
        return in_a_home(tmp_path, script, NUMBA_CACHE_DIR=str(tmp_path / "cache")).split()

    run()
    (file,) = tmp_path.rglob(f"*.{suffix}")
    file.write_bytes(b"")
    assert (run(), run()) == (["42", "0"], ["42", "1"])
