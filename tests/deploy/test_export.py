import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from deploy.compiled import STRICT, Compiled, run
from deploy.test_c_law import Script, leak
from deploy.tools import need
from design.rigs import band_noise, room

import antinoise as an
from antinoise.control.controller import Controller
from antinoise.deploy.c.export import export

CORTEX_M7 = ["-mcpu=cortex-m7", "-mthumb", "-mfpu=fpv5-d16", "-mfloat-abi=hard"]
LIMIT = 10
ROOM = room().replace(drive_limit=LIMIT)
SANITIZED = ["-O1", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"]


@pytest.fixture(scope="module", params=["default", "odd sizes", "one tap"])
def sources(request, tmp_path_factory):
    plant = room(2, 3, 4)
    controller = {
        "default": lambda: an.Auto(an.load_plant("paper").replace(drive_limit=LIMIT)),
        "odd sizes": lambda: an.FxNLMS(
            plant.replace(primary=None, feedback=leak(plant, 0.1), drive_limit=0.05), taps=37, step_size=0.05
        ),
        "one tap": lambda: an.Fixed(an.Plant([0.5], [1.0], 100, drive_limit=LIMIT), taps=1),
    }[request.param]()
    folder = tmp_path_factory.mktemp("c")
    export(controller, folder)
    return folder / "antinoise.c", folder / "selftest/antinoise_selftest.c"


@pytest.mark.parametrize(
    "build",
    [["gcc", "-O2"], ["clang", "-O2", "-march=native", "-ffast-math"], ["gcc", *SANITIZED]],
)
def test_it_builds_without_warnings_and_passes_its_self_test(build, sources, tmp_path):
    run(need(build[0]), *STRICT, *build[1:], *sources, "-o", tmp_path / "check")
    assert run(tmp_path / "check").startswith("Passed")


def test_plain_c_with_no_vectors_passes_too(sources, tmp_path):
    """What a Cortex-M, or any other compiler, builds."""
    run(need("clang"), *STRICT, "-U__GNUC__", "-c", sources[0], "-o", tmp_path / "plain.o")
    run("clang", *STRICT, tmp_path / "plain.o", sources[1], "-o", tmp_path / "check")
    assert run(tmp_path / "check").startswith("Passed")


def test_it_cross_compiles_for_a_cortex_m7_and_needs_no_library(sources, tmp_path):
    built = tmp_path / "antinoise.o"
    run(need("arm-none-eabi-gcc"), *STRICT, *CORTEX_M7, "-O2", "-c", sources[0], "-o", built)
    assert set(run("arm-none-eabi-nm", "-uj", built).split()) <= {"memset", "memcpy", "memmove"}
    assert run("arm-none-eabi-size", built).split()[7:9] == ["0", "0"]  # no memory but the caller's


def test_the_self_test_notices_a_wrong_sign(tmp_path):
    export(an.FxNLMS(ROOM, taps=32), tmp_path)
    source = tmp_path / "antinoise.c"
    source.write_text(source.read_text().replace("(float)step * error", "-(float)step * error"))
    run(need("gcc"), source, tmp_path / "selftest/antinoise_selftest.c", "-o", tmp_path / "check")
    done = subprocess.run([tmp_path / "check"], capture_output=True, text=True)
    assert done.returncode == 1 and "FAILED" in done.stdout


def test_the_self_test_passes_with_a_step_size_that_diverges_at_its_level(tmp_path):
    export(an.FxLMS(ROOM, taps=256, step_size=1e6), tmp_path)
    sources = tmp_path / "antinoise.c", tmp_path / "selftest/antinoise_selftest.c"
    run(need("gcc"), *sources, "-o", tmp_path / "check")
    assert run(tmp_path / "check").startswith("Passed")


def test_messages_survive_interrupts(tmp_path):
    script = Script()
    script.hop = 1
    export(Controller(ROOM, taps=16_384, step_size=0, coprocessor=script), tmp_path)
    sources = tmp_path / "antinoise.c", Path(__file__).with_name("interrupts.c")
    # With no fence, and all in sight of the optimiser, only what C99 promises keeps the order.
    flags = "-O3", "-flto", "-DANTINOISE_FENCE()=", f"-I{tmp_path}"
    run(need("gcc"), *STRICT, *flags, *sources, "-o", tmp_path / "interrupted")
    assert int(run(tmp_path / "interrupted")) > 50


def test_step_needs_only_the_measured_error_and_matches_python(tmp_path):
    """A vendor's LMS wants the disturbance, which no microphone hears."""
    plant, noise = ROOM, band_noise(100, 2500, 3)
    controller = an.FxNLMS(plant, taps=64, step_size=0.004)
    c, python = (an.simulate(noise, plant, k) for k in (Compiled(controller, tmp_path), controller))
    assert python.mean_reduction_db > 5
    assert c.mean_reduction_db == pytest.approx(python.mean_reduction_db, abs=0.1)


def test_with_no_coprocessor_it_starts_from_the_broadband_filter_and_adapts(tmp_path):
    model = ROOM
    truth = model.replace(primary=1.3 * model.primary)
    c = Compiled(an.Hybrid(model, taps=64, step_size=0.01), tmp_path)
    reductions = an.simulate(band_noise(100, 2500, 2), truth, c).reduction_db(0.2)
    assert reductions[0] > 5 and reductions[-1] > reductions[0] + 2
    assert c.c.antinoise_size() <= c.sizes["STATE_BYTES"] < c.c.antinoise_size() + 512


def test_the_command_writes_the_note_and_the_selector_and_replaces_nothing_else(cli, tmp_path):
    (tmp_path / "README.md").write_text("mine")
    plant = an.load_plant("paper")
    selector = an.Hybrid(plant).selector
    out = cli("export", "--controller", "Hybrid", "--drive-limit", 0.25, "--out", ".")
    note = Path("antinoise.md").read_text("utf-8")
    assert "2,304 multiply-accumulates" in out.stdout and "| 2,304 (" in note and not out.stderr
    assert "the speaker gets \N{MINUS SIGN}y" in note and "0.25" in note and "physical hardware" in note
    assert re.search(r"State.*[\d,]+ bytes", note) and Path("README.md").read_text() == "mine"
    if hasattr(selector, "model"):
        assert an.load_selector("antinoise_selector.onnx").model == selector.model


def test_the_default_is_auto_and_needs_no_primary_path(cli):
    an.save_plant("rig.npz", ROOM.replace(primary=None))
    cli("export", "--plant", "rig.npz", "--out", "c")
    note = Path("c/antinoise.md").read_text("utf-8")
    assert note.startswith("# Auto") and "starts from zeros, and adapts" in note


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--controller", "best"], "no controller"),
        (["--controller", "fxlms"], "step size"),
        (["--controller", "fixed", "--step-size", 0.1], "takes no --step-size"),
        (["--drive-limit", "nan"], "drive limit"),
        (["--drive-limit", "inf"], "--drive-limit PEAK"),
        (["--controller", "fxnlms"], "--drive-limit PEAK"),
        (["--plant", "absent.npz"], "no such file"),
    ],
)
def test_bad_input_gets_one_line_and_writes_nothing(arguments, cause, cli):
    done = cli("export", "--out", "c", *arguments, check=False)
    assert done.returncode and cause in done.stderr and done.stderr.count("\n") == 1
    assert not Path("c").exists()


def test_the_library_too_refuses_a_model_with_no_drive_limit(tmp_path):
    with pytest.raises(an.InputError, match="no drive limit"):
        export(an.FxNLMS(room(), taps=8), tmp_path / "c")
    assert not (tmp_path / "c").exists()


def test_a_controller_of_ones_own_is_refused(tmp_path):
    class Louder(an.Fixed):
        def step(self, x, e):
            return np.multiply(2, super().step(x, e))

    with pytest.raises(an.InputError, match="built-in sample loop"):
        export(Louder(room(), taps=8), tmp_path)
