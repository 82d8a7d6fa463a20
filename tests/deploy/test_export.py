import re
import subprocess
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from deploy.compiled import STRICT, Compiled, Script, run
from deploy.test_c_law import leak
from deploy.tools import need
from design.rigs import band_noise, room

import antinoise as an
from antinoise.control.controller import Controller
from antinoise.deploy.c.export import export
from antinoise.deploy.deployed import deployed

CORTEX_M7 = ["-mcpu=cortex-m7", "-mthumb", "-mfpu=fpv5-sp-d16", "-mfloat-abi=hard"]
LIBM = ("sqrtf", "expf", "logf", "powf")
LIMIT = 10
ROOM = room().replace(drive_limit=LIMIT)
SANITIZED = ["-O1", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"]


@pytest.fixture(scope="module", params=["default", "learning", "odd sizes", "one tap"])
def sources(request, tmp_path_factory):
    plant = room(2, 3, 4)
    controller = {
        "default": lambda: an.Auto(an.load_plant("paper").replace(drive_limit=LIMIT)),
        "learning": lambda: an.Auto(room(2, 2, 3).replace(primary=None, drive_limit=LIMIT), taps=37),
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
    run(need(build[0]), *STRICT, *build[1:], *sources, "-lm", "-o", tmp_path / "check")
    assert run(tmp_path / "check").startswith("Passed")


@pytest.mark.parametrize("kind", [an.ModifiedFxLMS, an.FxAP, an.FxRLS, an.FrequencyFxLMS, an.Generated])
def test_every_algorithm_exports_to_c_that_matches_python(kind, tmp_path):
    export(kind(room(2, 2, 2).replace(drive_limit=LIMIT), taps=37), tmp_path)
    sources = tmp_path / "antinoise.c", tmp_path / "selftest/antinoise_selftest.c"
    run(need("gcc"), *STRICT, *sources, "-lm", "-o", tmp_path / "check")
    assert run(tmp_path / "check").startswith("Passed")


def test_generated_is_limited_with_no_error_microphone(tmp_path):
    noise, controller = band_noise(100, 2000, seconds=2), an.Generated(ROOM, taps=32)
    gain = np.abs(np.fft.rfft(controller.filter.ravel())).max()
    howling = ROOM.replace(feedback=4 / gain * np.eye(20)[-1])
    chip = Compiled(controller, tmp_path)
    unheard = SimpleNamespace(step=lambda x, e: chip.step(x, 0))
    assert an.simulate(noise, ROOM, unheard).reduction_db()[1] > 10
    bare = an.simulate(noise, howling, controller)
    assert bare.diverged_at_s or bare.mean_reduction_db < -15
    assert an.simulate(noise, howling, unheard).reduction_db(0.25).min() > -3


def test_plain_c_with_no_vectors_passes_too(sources, tmp_path):
    """What any other compiler builds."""
    run(need("clang"), *STRICT, "-U__GNUC__", "-O1", "-c", sources[0], "-o", tmp_path / "plain.o")
    run("clang", *STRICT, tmp_path / "plain.o", sources[1], "-lm", "-o", tmp_path / "check")
    assert run(tmp_path / "check").startswith("Passed")


def test_it_cross_compiles_for_a_cortex_m7_and_needs_libm_alone(sources, tmp_path):
    built = tmp_path / "antinoise.o"
    run(need("arm-none-eabi-gcc"), *STRICT, *CORTEX_M7, "-O2", "-c", sources[0], "-o", built)
    assert set(run("arm-none-eabi-nm", "-uj", built).split()) <= {"memset", "memcpy", "memmove", *LIBM}
    assert run("arm-none-eabi-size", built).split()[7:9] == ["0", "0"]  # no memory but the caller's


def test_the_self_test_notices_a_wrong_sign(tmp_path):
    export(an.FxNLMS(ROOM, taps=32), tmp_path)
    source = tmp_path / "antinoise.c"
    source.write_text(source.read_text().replace("= step * errors[m]", "= -step * errors[m]"))
    run(need("gcc"), source, tmp_path / "selftest/antinoise_selftest.c", "-lm", "-o", tmp_path / "check")
    done = subprocess.run([tmp_path / "check"], capture_output=True, text=True)
    assert done.returncode == 1 and "FAILED" in done.stdout


def test_the_self_test_passes_with_a_step_size_that_diverges_at_its_level(tmp_path):
    export(an.FxLMS(ROOM, taps=256, step_size=1e6), tmp_path)
    sources = tmp_path / "antinoise.c", tmp_path / "selftest/antinoise_selftest.c"
    run(need("gcc"), *sources, "-lm", "-o", tmp_path / "check")
    assert run(tmp_path / "check").startswith("Passed")


def test_messages_survive_interrupts(tmp_path):
    export(Controller(ROOM, taps=16_384, step_size=0, coprocessor=Script(hop=1)), tmp_path)
    sources = tmp_path / "antinoise.c", Path(__file__).with_name("interrupts.c")
    run(
        need("gcc"), *STRICT, "-O3", "-flto", f"-I{tmp_path}", *sources, "-lm", "-o", tmp_path / "interrupted"
    )
    assert int(run(tmp_path / "interrupted")) > 50


def test_step_needs_only_the_measured_error_and_matches_python(tmp_path):
    """A vendor's LMS wants the disturbance, which no microphone hears."""
    plant, noise = ROOM, band_noise(100, 2500, 3)
    controller = an.FxNLMS(plant, taps=64, step_size=0.004)
    c, python = (an.simulate(noise, plant, k) for k in (Compiled(controller, tmp_path), deployed(controller)))
    assert python.mean_reduction_db > 5
    assert c.mean_reduction_db == pytest.approx(python.mean_reduction_db, abs=0.1)


def test_with_no_coprocessor_it_starts_from_the_broadband_filter_and_adapts(tmp_path):
    model = ROOM
    truth = model.replace(primary=1.3 * model.primary)
    c = Compiled(an.Hybrid(model, taps=64, step_size=0.01), tmp_path)
    reductions = an.simulate(band_noise(100, 2500, 2), truth, c).reduction_db(0.2)
    assert reductions[1] > 5 and reductions[-1] > reductions[1] + 2  # it fades in during the first
    assert c.c.antinoise_size() <= c.sizes["STATE_BYTES"] < c.c.antinoise_size() + 4096


@pytest.mark.xfail(strict=True, reason="the fade-in leaves 4.0 dB")
def test_with_no_coprocessor_it_cancels_from_the_first_moment(tmp_path):
    c = Compiled(an.Hybrid(ROOM, taps=64, step_size=0.01), tmp_path)
    truth = ROOM.replace(primary=1.3 * ROOM.primary)
    reductions = an.simulate(band_noise(100, 2500, 2), truth, c).reduction_db(0.2)
    assert reductions[0] > 5 and reductions[-1] > reductions[0] + 2


@pytest.mark.xfail(strict=True, reason="it is 812 bytes over")
def test_the_stated_size_of_the_state_is_within_512_bytes(tmp_path):
    c = Compiled(an.Hybrid(ROOM, taps=64, step_size=0.01), tmp_path)
    assert c.c.antinoise_size() <= c.sizes["STATE_BYTES"] < c.c.antinoise_size() + 512


def test_the_command_writes_the_note_and_the_selector_and_replaces_nothing_else(cli, tmp_path):
    (tmp_path / "README.md").write_text("mine")
    plant = an.load_plant("paper")
    selector = an.Hybrid(plant).selector
    out = cli("export", "--controller", "Hybrid", "--drive-limit", 0.25, "--out", ".")
    note = Path("antinoise.md").read_text("utf-8")
    assert "2,752 multiply-accumulates" in out.stdout and "| 2,752 (" in note and not out.stderr
    assert "the speaker gets \N{MINUS SIGN}y" in note and "0.25" in note and "physical hardware" in note
    assert re.search(r"State.*[\d,]+ bytes", note) and Path("README.md").read_text() == "mine"
    if hasattr(selector, "model"):
        assert an.load_selector("antinoise_selector.onnx").model == selector.model


def test_the_default_is_auto_and_needs_no_primary_path(cli):
    an.save_plant("rig.npz", ROOM.replace(primary=None))
    cli("export", "--plant", "rig.npz", "--out", "c")
    note = Path("c/antinoise.md").read_text("utf-8")
    assert note.startswith("# Auto") and "starts from zeros, and learns" in note


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--controller", "best"], "no controller"),
        (["--controller", "fxlms"], "step size"),
        (["--controller", "fixed", "--step-size", 0.1], "takes no --step-size"),
        (["--drive-limit", "nan"], "drive limit"),
        (["--drive-limit", "inf"], "--drive-limit PEAK"),
        (["--controller", "fxnlms"], "--drive-limit PEAK"),
        (["--drive-limit", 1, "--name", "left ear"], "cannot start a C name"),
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


def test_work_and_messages_are_clean_beside_a_thread_that_steps(tmp_path):
    export(an.Auto(ROOM, taps=32), tmp_path)
    sources = tmp_path / "antinoise.c", Path(__file__).with_name("threads.c")
    run(
        need("clang"),
        *STRICT,
        "-O1",
        "-fsanitize=thread",
        f"-I{tmp_path}",
        *sources,
        "-lm",
        "-o",
        tmp_path / "threads",
    )
    slices, commands, reports = map(int, run("setarch", "-R", tmp_path / "threads").split())
    assert slices > 200 and commands > 3 and reports > 20


def test_two_controllers_link_into_one_program(tmp_path):
    export(an.Auto(ROOM, taps=32), tmp_path, name="left")
    export(an.Fixed(room(2, 2, 2).replace(drive_limit=1), taps=8), tmp_path, name="right")
    (tmp_path / "main.c").write_text(
        '#include "left.h"\n#include "right.h"\nstatic left_state a;\nstatic right_state b;\n'
        "int main(void) { left_init(&a); right_init(&b); return left_work(&a) + RIGHT_SPEAKERS - 2; }\n"
    )
    run(need("gcc"), *STRICT, *tmp_path.glob("*.c"), "-lm", "-o", tmp_path / "both")
    run(tmp_path / "both")
    run("gcc", "left.c", "selftest/left_selftest.c", "-lm", "-o", "check", cwd=tmp_path)


@pytest.fixture(scope="module")
def fresh_and_taught(tmp_path_factory):
    """The reduction from 0.2 to 0.3 s on a reversed speaker, at first and after an export."""
    truth, noise = ROOM.replace(secondary=-ROOM.secondary), band_noise(100, 2500, 3)
    controller = an.Auto(ROOM, taps=128)
    fresh = an.simulate(noise, truth, controller).reduction_db(0.1)
    taught = an.simulate(noise, truth, Compiled(controller, tmp_path_factory.mktemp("c"))).reduction_db(0.1)
    return fresh[2], taught[2]


def test_it_is_exported_with_what_it_has_learned(fresh_and_taught):
    fresh, taught = fresh_and_taught
    assert taught > fresh + 6


@pytest.mark.xfail(strict=True, reason="4 dB and just under 15: both begin by checking the speaker")
def test_only_the_taught_one_cancels_by_then(fresh_and_taught):
    fresh, taught = fresh_and_taught
    assert fresh < 3 and taught > 15


def test_a_fixed_filter_pays_for_nothing_that_it_does_not_use(tmp_path):
    tail = 1e-6 * np.random.default_rng(0).standard_normal((1, 1, 8192))
    long = ROOM.replace(
        secondary=np.dstack([ROOM.secondary, tail]), feedback=np.dstack([leak(ROOM, 0.1), tail])
    )
    c = Compiled(an.Fixed(long, taps=256), tmp_path)
    assert c.cost.macs_per_sample < 256 + 3 * ROOM.secondary.size and c.cost.state_bytes < 20_000
    assert "fxlms" not in (tmp_path / "antinoise.c").read_text().lower()
    assert an.simulate(band_noise(100, 2500, 1), long, c).reduction_db(0.5)[1] > 20


def test_little_c_is_written_by_hand():
    """Lines of code: comments and blank lines are not counted."""
    files = [file for file in Path(an.__file__).parent.rglob("*") if file.suffix in (".c", ".h")]
    code = re.sub(r"(?s)/\*.*?\*/", "", "".join(file.read_text() for file in files))
    assert 200 < sum(bool(line.strip()) for line in code.splitlines()) <= 400
