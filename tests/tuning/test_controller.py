"""A tuning in `simulate`, `sweep` and `export`."""

import copy
import csv
import ctypes as ct
import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from deploy.compiled import STRICT, run
from deploy.tools import need
from scipy import signal
from tuning import judge

import antinoise as an
from antinoise.design.tuning.chip.formats import named_format
from antinoise.design.tuning.chip.running import run_biquads
from antinoise.design.tuning.rule import Rule

EARBUDS = an.synthetic_earbuds(4)
WEARER, *_, LOOSE = EARBUDS.wearers.values()
OFF = np.zeros((0, 6))
RATE = 48_000


def white(length, level=0.01, seed=0):
    return (level * np.random.default_rng(seed).standard_normal(length)).astype(np.float32)


def made_up(number_format="float", rate=RATE):
    def sections(order, hz, gain):
        sos = signal.butter(order, hz, fs=rate, output="sos")
        sos[-1, :3] *= gain
        return np.array([named_format(number_format).rounded(row) for row in sos])

    filters = sections(3, 5000, 0.9), sections(2, 3000, 0.8)
    return an.Tuning(*filters, rate, number_format, music_sos=sections(1, 2000, 0.7))


@pytest.fixture(scope="module")
def tuning():
    options = {"chip_rate": 384_000, "number_format": "q27", "latency_ms": 0.0117}
    return an.tune([WEARER], feedforward_sections=2, feedback_sections=2, **options).tuning


@pytest.mark.parametrize("saturation", [None, 0.01])
def test_the_loop_is_the_equations_with_no_sample_of_delay(saturation):
    """The paths are longer than two blocks, and change in the middle of one."""
    noise, tuning = white(4000), made_up()
    echo = np.r_[np.zeros(3), white(2500, 0.002)]
    first = an.Plant([0, 0, 0.8, 0.3], np.r_[0, 0.6, 0.2, echo], RATE, np.r_[0, 0.1, echo], drive_limit=0.008)
    second = first.replace(secondary=0.5 * first.secondary)
    options = {"changes": {2800 / RATE: second}, "saturation": saturation}
    found = an.simulate(an.Signal(noise, RATE), first, tuning, **options)

    chip, drive, error, played = an.Tuned(tuning, first), *np.zeros((3, len(noise)))
    for n in range(len(noise)):
        plant = first if n < 2800 else second
        heard, leak = (h[0, 0, : n + 1] @ played[n::-1][: h.size] for h in (plant.secondary, plant.feedback))
        error[n] = found.disturbance[0, n] - heard
        drive[n] = chip.step(noise[n] - leak, error[n])
        played[n] = saturation * np.tanh(drive[n] / saturation) if saturation else drive[n]
    np.testing.assert_allclose([found.drive[0], found.error[0]], [drive, error], atol=1e-7)
    assert found.clipped_samples == (abs(drive) >= np.float32(0.008)).sum() > 0


def test_the_drive_is_the_three_filters():
    x, e, music = white((3, 500))
    tuning = made_up()
    noise = e - signal.sosfilt(tuning.music_sos.copy(), music)
    expected = signal.sosfilt(tuning.feedforward_sos.copy(), x) + signal.sosfilt(
        tuning.feedback_sos.copy(), noise
    )
    for name in ("float", "cmsis-f32", "q27", "cmsis-q31"):
        chip = an.Tuned(made_up(name))
        start = chip.process(x[:200], e[:200], music[:200])
        rest = list(map(copy.deepcopy(chip).step, x[200:], e[200:], music[200:], strict=True))
        np.testing.assert_allclose(np.r_[start, rest], expected, atol=1e-6)


@pytest.mark.parametrize("circular", [False, True])
def test_the_simulation_agrees_with_the_spectra_in_every_band(tuning, circular):
    """One sample of the chip's, more or less, moves some band by more than this allows."""
    tuning = replace(tuning, number_format="float")  # some bands get 70 dB, where rounding shows
    primary = np.pad(WEARER.primary.ravel(), (0, 4096))
    primary[-300:] += circular * 0.002 * np.hanning(300) * np.cos(np.arange(300) / 9)
    plant = WEARER.replace(primary=primary, feedback=None)
    simulated, (predicted,) = judge.simulated_db(tuning, plant), judge.band_reductions_db(tuning, [plant])
    assert predicted[4:18].mean() > 15 and abs(simulated - predicted)[4:].max() < 0.3
    later = replace(tuning, latency_ms=tuning.latency_ms + 1000 / tuning.sample_rate)
    assert abs(simulated - judge.band_reductions_db(later, [plant])[0])[4:].max() > 0.3


def test_overflow_is_simulated_and_reported(tuning, caplog):
    faint, loud = (an.Signal(white(4800, level), RATE) for level in (0.003, 0.5))
    exact, rounded = (an.simulate(faint, WEARER, t) for t in (replace(tuning, number_format="float"), tuning))
    assert 0 < abs(exact.error - rounded.error).max() < 1e-4 and not caplog.text
    assert an.simulate(loud, WEARER, tuning).clipped_samples and "overflowed" in caplog.text


def test_a_chip_may_be_slower_than_the_plant_and_at_no_multiple_of_its_rate():
    chip = replace(made_up(rate=44_100), latency_ms=0.1, feedback_sos=OFF)
    plant = WEARER.replace(feedback=None)
    assert abs(judge.simulated_db(chip, plant) - judge.band_reductions_db(chip, [plant])[0])[4:26].max() < 0.3


def test_a_loop_that_howls_is_reported_and_so_is_one_with_no_delay(caplog):
    noise, gain = an.Signal(white(4800), RATE), an.Tuning(OFF, [[1.5, 0, 0, 1, 0, 0]], RATE)
    howl = an.simulate(noise, an.Plant([1], [0, 1], RATE), gain)
    assert howl.diverged_at_s < 0.01 and not howl.drive[0, 480:].any() and "too soon" not in caplog.text
    an.simulate(noise, an.Plant([1], [0.1], RATE), gain)
    assert "starts too soon" in caplog.text
    with pytest.raises(an.InputError, match="one ear"):
        an.simulate(noise, an.Plant(np.ones((2, 1, 3)), np.ones((2, 1, 3)), RATE), gain)


@pytest.fixture
def files(tmp_path):
    """Preset 1 is for the loose wearer, and all but silent."""
    faint = replace(
        made_up(), feedforward_sos=[[1e-6, 0, 0, 1, 0, 0]] * 2, feedback_sos=[[1e-6, 0, 0, 1, 0, 0]]
    )
    rule = Rule.for_groups([WEARER, LOOSE], np.arange(2))
    an.save_tuning(tmp_path / "auto.npz", replace(made_up(), presets=(made_up(), faint), rule=rule))
    an.save_plant(tmp_path / "loose.npz", LOOSE)
    an.save_plant(tmp_path / "sealed.npz", WEARER)
    an.save_audio(tmp_path / "noise.wav", an.Signal(white(RATE // 4), RATE))


def test_the_command_simulates_the_preset_that_the_model_picks(cli, files):
    for options, preset in (((), 0), (("--model", "loose.npz", "--out", "out", "--taps", 16), 1)):
        text = cli("simulate", "noise.wav", "--controller", "auto.npz", "--json", *options).stdout
        result = json.loads(text)["controllers"]["auto_2"]
        assert result["preset"] == preset and (result["drive_peak"] < 1e-5) == preset
    assert (
        "Preset 1 of a tuning" in Path("out/report.html").read_text() and Path("out/on_auto_2.wav").exists()
    )
    assert "not a tuning file" in cli("simulate", "--controller", "loose.npz", check=False).stderr


def test_a_study_takes_tunings_and_wind(cli, files):
    Path("study.toml").write_text(
        'plants = ["sealed.npz", "loose.npz"]\nnoises = "noise.wav"\ncontrollers = ["aut*.npz"]\n'
        "[settings]\nwind_db = [-inf, 20]"
    )
    cli("sweep", "study.toml", "--workers", 1)
    rows = list(csv.DictReader(Path("study-results/results.csv").read_text().splitlines()))
    calm, windy, *faint = (float(row["drive_peak"]) for row in rows)
    assert {row["controller"] for row in rows} == {"auto.npz"} and windy > 5 * calm > 1000 * max(faint)
    assert "4 of 4" in cli("sweep", "study.toml", "--workers", 1).stderr


def test_an_export_needs_a_drive_limit_and_holds_the_plant_s_preset(cli, files):
    options = ("export", "--controller", "auto.npz", "--out", "c")
    assert "--drive-limit" in cli(*options, check=False).stderr and not Path("c").exists()
    assert "preset" not in cli(*options, "--drive-limit", 0.5).stdout.partition("(")[0]
    assert "1e-06" not in Path("c/antinoise.c").read_text()
    assert "preset 1" in cli(*options, "--drive-limit", 0.5, "--plant", "loose.npz").stdout
    assert "1e-06" in Path("c/antinoise.c").read_text()


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("name", ["q27", "cmsis-q31", "cmsis-f32", "float", "feedback only"])
def test_the_c_compiles_cleanly_and_passes_its_self_test(name, compiler, tmp_path):
    tuning = made_up(name) if " " not in name else replace(made_up("q20"), feedforward_sos=OFF, music_sos=OFF)
    an.export(an.Tuned(tuning, drive_limit=0.4), tmp_path, name="left")
    checks = ["-fsanitize=undefined", "-fsanitize-undefined-trap-on-error"]
    run(
        need(compiler),
        *STRICT,
        *checks,
        "left.c",
        "selftest/left_selftest.c",
        "-lm",
        "-o",
        "check",
        cwd=tmp_path,
    )
    assert run(tmp_path / "check").startswith("Passed")


@pytest.mark.parametrize("name", ["q27", "cmsis-q31"])
def test_the_integer_c_is_the_simulated_arithmetic_bit_for_bit(tuning, name, tmp_path):
    halved = (np.round(sos * np.repeat([0.5, 1], 3) * 2**27) / 2**27 for sos in tuning.filters.values())
    tuning = an.Tuning(*halved, tuning.sample_rate, name)  # so that both formats hold it
    chip = an.Tuned(tuning, drive_limit=(limit := 2.0**-7))
    cost = an.export(chip, tmp_path)
    run(need("gcc"), *STRICT, "-O2", "-shared", "-fPIC", "antinoise.c", "-o", "c.so", cwd=tmp_path)
    c, state = ct.CDLL(str(tmp_path / "c.so")), ct.create_string_buffer(cost.state_bytes)
    assert c.antinoise_size() <= cost.state_bytes
    x, e = white((2, 6000), 1) * np.geomspace(1e-8, 2, 6000, dtype=np.float32)

    words = np.clip(np.round(np.array([x, e], float) * 2**31), -(2**31), 2**31 - 1)
    filters = tuning.feedforward_sos, tuning.feedback_sos
    whole = sum(run_biquads(*pair, tuning.numbers) for pair in zip(filters, words / 2**31, strict=True))
    c.antinoise_init(state)
    c.antinoise_bypass_limiter(state)
    drives = [c.antinoise_step_integers(state, int(a), int(b), 0) for a, b in words.T]
    assert drives == (whole.clip(-limit, limit) * 2**31).tolist()
    assert c.antinoise_clipped_samples(state) > 0

    x[100], e[200], y = np.nan, np.inf, np.zeros_like(x)
    c.antinoise_init(state)
    c.antinoise_bypass_limiter(state)
    for n in range(len(x)):
        c.antinoise_step(state, *(ct.c_void_p(each[n:].ctypes.data) for each in (x, e, y)))
    assert y.tobytes() == chip.process(x, e).tobytes()


def loudest_db(run, seconds):
    """The loudest stretch of the error, over that of the disturbance."""
    on, off = ((each.reshape(-1, round(seconds * RATE)) ** 2).sum(1) for each in (run.error, run.disturbance))
    return 10 * np.log10(on.max() / off.max())


def rumble(seconds):
    return an.Signal(0.03 * an.synthetic_noise(RATE).samples[:, 6 * RATE : (6 + seconds) * RATE], RATE)


def test_the_limiter_costs_nothing_on_a_wearer_and_holds_a_howl_down(tuning):
    def both(plant):
        chips = (an.Tuned(tuning, drive_limit=0.03, limiter=on) for on in (False, True))
        return [an.simulate(rumble(2), plant, chip) for chip in chips]

    bare, limited = both(WEARER)
    assert limited.reduction_db()[1] == pytest.approx(bare.reduction_db()[1], abs=0.1)
    for wrong in (WEARER.replace(secondary=-WEARER.secondary), WEARER.with_latency(0.5)):
        bare, limited = both(wrong)
        assert loudest_db(bare, 0.5) > 12 and loudest_db(limited, 0.5) < 6 and loudest_db(limited, 0.01) < 10


@pytest.mark.parametrize("name", ["q27", "float"])
def test_the_exported_c_has_the_limiter(name, tmp_path):
    """The inputs are those of a loop that turns into a howl."""
    tuning, plant = made_up(name), an.Plant([0, 0, 0, 1], [0, 1], RATE)
    chip, noise = an.Tuned(tuning, plant, drive_limit=0.5, limiter=True), rumble(1)
    closed = an.simulate(noise, plant, chip, changes={0.5: plant.replace(secondary=[0, -4])})
    cost = an.export(an.Tuned(tuning, plant, drive_limit=0.5), tmp_path)
    run(need("gcc"), *STRICT, "-O2", "-shared", "-fPIC", "antinoise.c", "-o", "c.so", cwd=tmp_path)
    c, state = ct.CDLL(str(tmp_path / "c.so")), ct.create_string_buffer(cost.state_bytes)
    signals = np.vstack([noise.samples, closed.error, np.zeros((2, RATE), np.float32)])
    c.antinoise_init(state)
    c.antinoise_process(state, *(ct.c_void_p(row.ctypes.data) for row in signals), RATE)
    np.testing.assert_allclose(signals[3], closed.drive[0], atol=0.01 * abs(closed.drive).max())
    assert c.antinoise_ducks(state) == chip.earbud.limiter.limiter.ducks > 0


def test_a_tuning_file_keeps_its_typical_wearer_as_the_default_plant(tuning, cli):
    an.save_tuning("own.npz", replace(tuning, wearer=LOOSE))
    assert np.array_equal(an.load_tuning("own.npz").wearer.secondary, LOOSE.secondary)
    assert tuning.wearer is WEARER
    an.save_plant("loose.npz", LOOSE)
    an.save_audio("noise.wav", an.Signal(white(4800, 0.001), RATE))
    command = ("simulate", "noise.wav", "--controller", "own.npz", "--json")
    default, named = (json.loads(cli(*command, *more).stdout) for more in ((), ("--plant", "loose.npz")))
    assert default["controllers"] == named["controllers"]
