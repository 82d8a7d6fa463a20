"""Random paths in every text layout are read exactly or refused, and never read wrong."""

from contextlib import suppress

import numpy as np
import pytest
from files.layouts import any_layout

from antinoise.errors import InputError
from antinoise.files.importing.assemble import import_plant

RUNS = 600
TITLES = (
    "Secondary path, left ear",
    "Run 3 of 2024",
    "2024-01-05",
    "05.01.2024 14:30",
    "Duct test, flow rate: 1200 m3/h",
    "Gain: 20 dB",
    "Temperature;21,5",
    "Taps,64",
    "256 averages",
    "Baud rate 9600",
    "Größe 12 µm",
    "-----",
)
STRAYS = ("512", "48000", "NaN", '""', "#DIV/0!", "0.25 // peak", "1.2.3", "0.5 V", "n/a", "[0.9")


def read_back(folder, seed, clutter):
    """Whether the path was read. It fails if what was read is not what was written."""
    rng = np.random.default_rng(seed)
    rate, taps = int(rng.choice([8000, 8192, 16_000, 44_100, 48_000])), rng.integers(8, 80)
    path = np.round(rng.normal(0, 0.3, taps) * np.exp(-np.arange(taps) / 20), rng.choice([3, 6, 12])) + 0.0
    path[: rng.integers(5)] = 0
    suffix, lines, comment = any_layout(rng, path, rate)
    lines = clutter(rng, lines, comment)
    encoding, ending = (
        rng.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
        rng.choice(["\n", "\r\n", "\r"]),
    )
    file = folder / f"{seed}{suffix}"
    file.write_bytes(ending.join([*lines, ""]).encode(encoding))
    try:
        plant = import_plant(secondary=file, sample_rate=rate)
    except InputError as error:
        assert file.name in str(error)
        return False
    np.testing.assert_allclose(plant.secondary[0, 0], path, atol=1e-15, err_msg=str(file))
    return True


def comments(rng, lines, comment):
    above, below = ([f"{comment} {t}" for t in rng.choice(TITLES, rng.integers(3))] for _ in range(2))
    return ["", *above, *lines, "", *below] if comment else lines


def titles(rng, lines, comment):
    above, below = (list(rng.choice([*TITLES, ""], rng.integers(4))) for _ in range(2))
    return above + lines + below


def anything_anywhere(rng, lines, comment):
    for _ in range(rng.integers(1, 4)):
        at = rng.choice([0, len(lines), rng.integers(len(lines))])
        extra = rng.choice(
            ["", "", f"{comment} remark 2", *TITLES, *(STRAYS if at in (0, len(lines)) else ())]
        )
        lines = [*lines[:at], str(extra), *lines[at:]]
    return lines


def test_with_comments_around_it_every_layout_is_read(tmp_path):
    assert [seed for seed in range(RUNS) if not read_back(tmp_path, seed, comments)] == []


@pytest.mark.parametrize("clutter", [titles, anything_anywhere])
def test_with_titles_blanks_and_remarks_it_is_read_exactly_or_refused(tmp_path, clutter):
    assert 0 < sum(read_back(tmp_path, seed, clutter) for seed in range(RUNS)) < RUNS


def test_a_mangled_layout_gets_a_message_and_no_traceback(tmp_path):
    pieces = [*'[]{};,\n\t"-.e0/*%#=', "", "1e999", "1e308", "0i", "Hz", "fs=0", "dt=1e-99", "9" * 30, "t,"]
    for seed in range(RUNS):
        rng = np.random.default_rng(seed)
        suffix, lines, _ = any_layout(rng, rng.normal(size=9).round(3), 8000)
        text = "\n".join(lines)
        for at in rng.integers(len(text), size=rng.integers(1, 4)):
            text = text[:at] + rng.choice(pieces) + text[at + rng.choice([0, 1, 5, 200]) :]
        (file := tmp_path / f"mangled{suffix}").write_text(text)
        with suppress(InputError):
            assert np.isfinite(import_plant(secondary=file, sample_rate=8000).secondary).all()
