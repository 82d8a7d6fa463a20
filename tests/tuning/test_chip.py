"""The chip's arithmetic, against unbounded integers, against theory and against CMSIS-DSP itself."""

import csv
import json
import subprocess
from itertools import permutations

import numpy as np
import pytest
from deploy.tools import need
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

import antinoise as an
from antinoise.design.tuning.chip.arithmetic import examine
from antinoise.design.tuning.chip.formats import named_format, numerator_sizes
from antinoise.design.tuning.chip.running import run_biquads
from antinoise.design.tuning.chip.scaling import best_order, section_gains
from antinoise.design.tuning.rule import Rule

RATE = 96_000


def section(zero_hz, pole_hz, damping=0.3):
    zero, pole = 2 * np.pi * zero_hz, 2 * np.pi * pole_hz
    return np.concatenate(signal.bilinear([1, 1.4 * zero, zero**2], [1, 2 * damping * pole, pole**2], RATE))


def rounded(name, *sections):
    sections = sections or (section(3000, 9000), section(120, 60))
    return np.array([named_format(name).rounded(row) for row in sections])


def plain_integer_biquads(rows, words, shift, cmsis):
    for b0, b1, b2, a1, a2 in rows:
        x, y = [0, 0, *words], [0, 0]
        for n in range(2, len(x)):
            total = b0 * x[n] + b1 * x[n - 1] + b2 * x[n - 2] - a1 * y[n - 1] - a2 * y[n - 2]
            if cmsis:
                y.append((total // 2**shift + 2**31) % 2**32 - 2**31)
            else:
                y.append(min(max((total + 2**shift // 2) // 2**shift, -(2**31)), 2**31 - 1))
        words = y[2:]
    return words


@given(st.sampled_from(["q8", "q23", "q27", "q30", "cmsis-q31"]), st.integers(0, 31), st.integers(0, 999))
def test_integer_biquads_equal_unbounded_arithmetic(name, quieter, seed):
    """Also with the largest coefficients at full scale, where a sum needs 65 bits."""
    numbers, rng = named_format(name), np.random.default_rng(seed)
    sos = rng.uniform(-1, 1, (2, 6)) * [1, 1, 1, 0, 2, 1] + [0, 0, 0, 1, 0, 0]
    sos[:, :3] *= 0.999 * numbers.largest / numerator_sizes(sos[:, :3])[:, None]
    sos = numbers.nearest(sos)
    words = rng.choice([-(2**31), 2**31 - 1, *rng.integers(-(2**31), 2**31, 3)], 60) >> quieter
    expected = plain_integer_biquads(
        numbers.integers(sos).tolist(), words.tolist(), numbers.fraction_bits, numbers.cmsis
    )
    assert (run_biquads(sos, words / 2**31, numbers) * 2**31).tolist() == expected


def written(tuning, folder):
    an.write_coefficients(folder, tuning)
    return json.loads((folder / "coefficients.json").read_text())


@pytest.mark.parametrize("level", [0.01, 0.9])  # the louder one overflows
def test_cmsis_q31_gives_the_same_bits(tmp_path, level):
    dsp = pytest.importorskip("cmsisdsp")
    tuning = an.Tuning(rounded("cmsis-q31"), [], RATE, "cmsis-q31")
    content = written(tuning, tmp_path)
    words = (level * 2**31 * np.random.default_rng(0).uniform(-1, 1, 5000)).astype(np.int32)
    cascade, rows = dsp.arm_biquad_casd_df1_inst_q31(), np.array(content["filters"]["feedforward"], np.int32)
    dsp.arm_biquad_cascade_df1_init_q31(
        cascade, 2, rows.ravel(), np.zeros(8, np.int32), content["post_shift"]
    )
    ours = run_biquads(tuning.feedforward_sos, words / 2**31, tuning.numbers)
    assert np.array_equal(dsp.arm_biquad_cascade_df1_q31(cascade, words), ours * 2**31)
    assert np.allclose(ours, signal.sosfilt(tuning.feedforward_sos.copy(), words / 2**31), atol=1e-4) == (
        level < 0.1
    )


def test_cmsis_float_gives_the_same_samples(tmp_path):
    dsp = pytest.importorskip("cmsisdsp")
    tuning = an.Tuning([], rounded("cmsis-f32"), RATE, "cmsis-f32")
    rows = np.array(written(tuning, tmp_path)["filters"]["feedback"], np.float32)
    x = np.random.default_rng(0).uniform(-0.1, 0.1, 5000).astype(np.float32)
    cascade = dsp.arm_biquad_casd_df1_inst_f32()
    dsp.arm_biquad_cascade_df1_init_f32(cascade, 2, rows.ravel(), np.zeros(8, np.float32))
    # A build that fuses multiplications and additions rounds differently.
    assert np.allclose(
        dsp.arm_biquad_cascade_df1_f32(cascade, x),
        run_biquads(tuning.feedback_sos, x, tuning.numbers),
        rtol=0,
        atol=2e-4,
    )


@pytest.mark.parametrize("name", ["float", "q27", "cmsis-f32", "cmsis-q31"])
def test_header_table_and_json_hold_the_tuning(tmp_path, name):
    sos = rounded(name)
    presets = (an.Tuning(sos, sos[:1], RATE, name), an.Tuning(sos[::-1], sos[1:], RATE, name))
    rule = Rule(np.array([100.0, 200]), np.array([[0.0, 1], [-9, -3.5]]))
    content = written(an.Tuning(sos, sos[:1], RATE, name, presets=presets, rule=rule), tmp_path)
    (tmp_path / "main.c").write_text(
        '#include <stdio.h>\n#include "coefficients.h"\nint main(void) {\n'
        "for (int n = 0; n < 5 * ANTINOISE_FEEDFORWARD_SECTIONS; n++)\n"
        '    printf("%.17g ", (double)antinoise_preset_feedforward[1][n]);\n'
        'printf("%g", antinoise_rule_levels_db[1][1]);\n}\n'
    )
    subprocess.run(
        [need("gcc"), "-std=c99", "-Wall", "-Wextra", "-pedantic", "-Werror", "main.c"],
        cwd=tmp_path,
        check=True,
    )
    *in_c, level = map(float, subprocess.check_output([tmp_path / "a.out"]).split())
    table = csv.DictReader((tmp_path / "coefficients.csv").read_text().splitlines())
    rows = [row for row in table if (row["filter"], row["preset"]) == ("feedforward", "1")]
    sign = -1 if "cmsis" in name else 1
    expected = sos[::-1, [0, 1, 2, 4, 5]] * [1, 1, 1, sign, sign] * 2 ** (content["fraction_bits"] or 0)
    assert (in_c, level) == (expected.ravel().tolist(), -3.5)
    assert [[float(row[key]) for key in content["columns"]] for row in rows] == expected.tolist()
    assert content["presets"][1]["feedforward"] == expected.tolist()


def test_the_noise_floor_is_that_of_white_rounding_errors_through_the_poles():
    sos, hz = rounded("q27", section(120, 60)), np.linspace(0, RATE / 2, 50_000)
    through = abs(signal.freqz(1, sos[0, 3:], hz, fs=RATE)[1]) ** 2 * 10 ** (
        an.spectra.a_weighting_db(hz) / 10
    )
    expected = 10 * np.log10(2.0**-62 / 12 * through.mean())
    assert examine(sos, RATE, named_format("q27")).noise_dbfs == pytest.approx(expected, abs=1.5)


def test_a_ringing_section_has_a_limit_cycle_within_its_dead_band():
    sos = rounded("q27", section(3000, 3000, damping=0.002))
    found, dead_band_db = examine(sos, RATE, named_format("q27")), 20 * np.log10(2.0**-32 / (1 - sos[0, 5]))
    assert dead_band_db - 25 < found.limit_cycle_dbfs < found.offset_dbfs < dead_band_db + 6


def test_truncation_leaves_from_half_a_step_to_a_whole_one_through_the_poles():
    sos = rounded("cmsis-q31", section(120, 60))
    expected = 20 * np.log10(2.0**-32 / sos[0, 3:].sum())
    assert expected - 0.5 < examine(sos, RATE, named_format("cmsis-q31")).offset_dbfs < expected + 6.1


@pytest.mark.parametrize("over_db", [-0.3, 0.3])
def test_a_tone_clips_between_sections_from_the_level_of_overload(over_db):
    sos, numbers = rounded("q27", section(500, 500, 0.07), section(500, 500, 3.5)), named_format("q27")
    found, time = examine(sos, RATE, numbers), np.arange(RATE // 2) / RATE
    assert (found.overload_dbfs, found.headroom_db) == pytest.approx((-20, -14), abs=0.3)
    tone = (
        10 ** ((found.overload_dbfs + over_db) / 20)
        * np.sin(2 * np.pi * 500 * time)
        * np.minimum(5 * time, 1)
    )
    error = run_biquads(sos, tone, numbers) - signal.sosfilt(sos, tone)
    assert (abs(error).max() > 1e-3) == (over_db > 0)


def test_ordered_and_scaled_sections_keep_their_headroom_and_are_among_the_quietest():
    units, numbers = np.array([section(200, 40), section(900, 5000), section(70, 300)]), named_format("q27")
    units[:, :3] /= numerator_sizes(units[:, :3])[:, None]

    def examined(order):
        sos = units[list(order)]
        sos[:, :3] *= section_gains(sos, 4, 12, RATE)[:, None]
        assert numerator_sizes(sos[:, :3]).prod() == pytest.approx(4)
        return examine(rounded("q27", *sos), RATE, numbers)

    best, offsets = (
        examined(best_order(units, 4, 12, RATE)),
        [examined(o).offset_dbfs for o in permutations(range(3))],
    )
    assert best.headroom_db > 2.5
    assert best.offset_dbfs < min(offsets) + 3 < max(offsets) - 3
