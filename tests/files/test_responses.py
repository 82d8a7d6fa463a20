"""Frequency responses become the paths that they describe, or are refused."""

from pathlib import Path

import numpy as np
import pytest
from files.layouts import table
from scipy.io import savemat
from scipy.signal import butter, freqz, lfilter

import antinoise as an

RATE = 8000
PATH = 0.3 * lfilter(*butter(2, [150, 2500], "bandpass", fs=RATE), np.eye(256)[20])
BINS = np.fft.rfftfreq(256, 1 / RATE)


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def response(hz, path=PATH, rate=RATE):
    return freqz(path, worN=hz, fs=rate)[1] + 1e-12


def read(columns, heading=None, name="s.txt", rate=RATE, separator="\t"):
    Path(name).write_text("\n".join([*filter(None, [heading]), *table(columns, separator)]))
    return an.import_plant(secondary=name, sample_rate=rate).secondary[0, 0]


def polar(hz, values):
    return hz, 20 * np.log10(abs(values)), np.degrees(np.angle(values))


H = response(BINS)
FORMS = {
    "* Freq(Hz) SPL(dB) Phase(degrees)": polar(BINS, H),
    "Frequency\tMagnitude\tPhase": polar(BINS, H),
    "f\tGain\tPhase\nkHz\tdB\tdeg": polar(BINS / 1000, H),
    "Hz\tCoherence\tMagnitude\tPhase (rad)": (BINS, 1 + 0 * BINS, abs(H), np.unwrap(np.angle(H))),
    "omega (rad/s)\tImag\tReal": (2 * np.pi * BINS, H.imag, H.real),
    "f\tH": (BINS, H),
    "": (BINS, [f"{v.real} {'-+'[int(v.imag >= 0)]} {abs(v.imag)}i" for v in H]),
}


@pytest.mark.parametrize("heading", FORMS)
def test_the_bins_of_an_fft_give_the_taps_back(heading):
    np.testing.assert_allclose(read(FORMS[heading], heading), PATH, atol=1e-9)


def test_the_first_and_last_bins_may_be_left_out():
    hz, short = BINS[1:-1], np.random.default_rng(0).normal(size=150)
    np.testing.assert_allclose(read((hz, response(hz, short)), "f\tH"), np.pad(short, (0, 106)), atol=1e-9)


def test_an_frd_file_needs_no_heading_but_needs_a_rate():
    np.testing.assert_allclose(read(polar(BINS, H), "* My left ear", "s.frd", separator=" "), PATH, atol=1e-9)
    with pytest.raises(an.InputError, match="no sample rate"):
        read(polar(BINS, H), name="s.frd", rate=None)


@pytest.mark.parametrize(
    "variables",
    [
        {"f": BINS, "H": H},
        {"freq": BINS, "mag_db": polar(BINS, H)[1], "phase_deg": polar(BINS, H)[2]},
        {"f": BINS, "H_re": H.real, "H_im": H.imag},
        {"f": np.arange(256) * RATE / 256, "H": np.fft.fft(PATH)},
        {"table": np.column_stack([BINS, H])},
        {"H": H},
        {"H": np.fft.fft(PATH)},
    ],
    ids=" ".join,
)
def test_variables(variables):
    savemat("s.mat", variables | {"fs": RATE})
    np.testing.assert_allclose(an.import_plant(secondary="s.mat").secondary[0, 0], PATH, atol=1e-9)


@pytest.mark.parametrize(
    "hz",
    [np.geomspace(20, 3900, 200), np.arange(30, 2000, 7.0), BINS[:-1], np.geomspace(10, 3990, 1000)],
    ids=["logarithmic", "part of the band", "freqz", "dense"],
)
@pytest.mark.parametrize("rate", [4000, RATE, 48_000])
def test_any_grid_gives_the_response_between_its_points_too(hz, rate):
    path = read(polar(hz, response(hz)), name="s.frd", rate=rate)
    between = np.linspace(hz[0], min(0.95 * hz[-1], 0.45 * rate), 333)
    np.testing.assert_allclose(response(between, path, rate), response(between), atol=0.01 * 0.3)


@pytest.mark.parametrize(
    ("columns", "heading", "cause"),
    [
        (polar(BINS, H)[:2], "Hz\tdB", "a magnitude alone"),
        ((BINS, abs(H)), "Frequency\tAmplitude", "a magnitude alone"),
        (polar(BINS, H), "Hz\ta\tb", "do not pair up"),
        ((BINS, abs(H), np.unwrap(np.angle(H))), "Hz\tMagnitude\tPhase", "degrees or radians"),
        ((BINS, 90 + abs(H), np.angle(H)), "Hz\tMagnitude\tPhase", "decibels or linear"),
        (polar(BINS[::-1], H), "Hz\tdB\tdeg", "do not rise"),
        (polar(BINS[5:90], (H * np.exp(2j * np.pi * BINS * 0.005))[5:90]), "Hz\tdB\tdeg", "no causal path"),
        ((BINS[5:90], np.exp(1j * np.arange(85) ** 2)), "Hz\tH", "too far apart"),
        ((H[5:90],), "H", "no frequencies"),
    ],
)
def test_what_does_not_fix_a_path_is_refused(columns, heading, cause):
    with pytest.raises(an.InputError, match=cause):
        read(columns, heading)


def test_a_magnitude_in_a_variable_is_refused():
    savemat("s.mat", {"f": BINS, "H": abs(H), "fs": RATE})
    with pytest.raises(an.InputError, match="a magnitude alone"):
        an.import_plant(secondary="s.mat")
