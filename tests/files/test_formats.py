"""What instruments, spreadsheets and compilers hold paths in."""

import io
import struct
from contextlib import suppress
from pathlib import Path

import h5py
import numpy as np
import openpyxl
import pytest
from files import layouts
from nptdms import ChannelObject, TdmsWriter
from scipy.io import savemat

import antinoise as an

RATE = 8192
RNG = np.random.default_rng(0)
PATHS = np.round(RNG.normal(0, 0.2, (2, 3, 48)) * np.exp(-np.arange(48) / 6), 6)  # microphones, speakers
PATHS[..., :5] = 0
PATH = PATHS[0, 0]


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def written(name, lines):
    Path(name).write_text("\n".join(lines) if isinstance(lines, list) else lines)
    return name


def check(source, expected=PATH, rate=RATE, **options):
    """The file must state its rate, unless `sample_rate` is given."""
    plant = an.import_plant(secondary=source, **options)
    np.testing.assert_allclose(plant.secondary.squeeze(), expected, atol=1e-12)
    assert plant.sample_rate == rate


def refused(source, cause, **options):
    with pytest.raises(an.InputError, match=cause):
        an.import_plant(secondary=source, **{"sample_rate": RATE} | options)


def test_rew_gives_its_start_scale_and_rate():
    lines = layouts.rew(PATH, RATE, lead=30, normalised=True)
    check(written("s.txt", lines))
    refused(written("s.txt", lines[:-1]), "promises 78 taps, and it holds 77")
    refused(written("s.txt", lines + lines), "keep one response")
    refused(written("s.txt", ["* IR is the min phase version", *lines]), "lost the delay")


@pytest.mark.parametrize("x_columns", ["No", "One", "Multi"])
@pytest.mark.parametrize(("separator", "mark"), ["\t.", "\t,", ",."])
@pytest.mark.parametrize("segments", [1, 3])
def test_labview_in_every_layout(x_columns, separator, mark, segments):
    written("s.lvm", layouts.labview(PATHS[:, 0], RATE, separator, mark, x_columns, segments))
    check("s.lvm:Mic 1", PATHS[1, 0])
    check("s.lvm", PATHS[:, 0], axes={"secondary": "tap,microphone"})


def test_labview_with_a_rounded_step_repeats_or_a_lost_end():
    check(written("s.lvm", layouts.labview(PATH, RATE, x_columns="No", step="{:.6f}")))
    coarse = written("s.lvm", layouts.labview(PATH, 51_200, x_columns="No", step="{:.6f}"))
    refused(coarse, "no sample rate", sample_rate=None)
    refused(coarse, "in doubt")
    check(coarse, rate=51_200, sample_rate=51_200)
    written("s.lvm", layouts.labview(-PATH, RATE) + layouts.labview(PATH, RATE))
    refused("s.lvm", "several parts")
    check("s.lvm:1")
    refused(written("s.lvm", layouts.labview(PATH, RATE)[:-3]), "ends short")


LISTED = ", ".join(map(str, PATH))
LITERALS = {
    "wrapped.h": ["#pragma once", "#include <stdint.h>", "#define S_FS 8192u", *layouts.c_array(PATH)],
    "commented.c": f"/* Sample rate: 8192 Hz\n * 48 taps */\nextern const float s[48];\nconst int n = 48;\n"
    f"const float s[48] __attribute__((aligned(16))) = {{ // from 0\n{LISTED} }};",
    "column.m": ["fs = 8192; % Hz", *layouts.matlab_array(PATH)],
    "continued.m": ["clear", "rig.Fs = 8192;", *layouts.matlab_array(PATH, 5), "plot(s)"],
    "semicolons.m": f"Fs=8192; s = [{LISTED.replace(',', ';')}];",
    "printed.txt": ["Run 3, fs = 8192", "[", *layouts.wrapped(PATH, 5, " "), "]"],
    "struct.c": f"struct path s = {{ .fs = 8192, .taps = {{{LISTED}}} }};",
    "function.m": f"function [s, fs] = path()\ns = [{LISTED}];\nfs = 8192;\nend",
    "script.py": f"import numpy as np\nrate = 8192\ns = np.array([{LISTED}], dtype=np.float64)",
    "rig.json": f'{{"name": "duct 2", "sample_rate": 8192, "secondary": [{LISTED}], "primary": [0, 1]}}',
}


@pytest.mark.parametrize("name", LITERALS)
def test_an_array_literal_is_read_in_order(name):
    check(written(name, LITERALS[name]))


def test_literals_of_several_paths():
    rows = [", ".join(map(str, path)) for path in PATHS[:, 0]]
    for name, text in {
        "nested.h": "float s[2][48] = {\n{" + "},\n{".join(rows) + "}\n};",
        "flat.h": "float s[2][48] = {" + ",".join(rows) + "};",
        "matrix.m": "s = [" + "\n".join(rows) + "];",
    }.items():
        check(written(name, text), PATHS[:, 0], sample_rate=RATE, axes={"secondary": "mic,tap"})
    check(written("two.m", f"p = [{rows[1]}];\ns = [{rows[0]}];") + ":s", sample_rate=RATE)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("s = [0.5 0.25] / 2;", "line 1: the array is changed"),
        ("s = [0.5 0.25];\ns = -s;", "line 2: only plain arrays"),
        ("s = [0.5 0.25];\ns(3) = 0.1;", "line 2: only plain arrays"),
        ("s = 1e-3 * [0.5\n0.25\n0.1];", "line"),
        ("s = [zeros(1, 9) 0.5\n0.25\n0.1];", "line"),
        ("s = [0.5 - 0.25];", "`-` is not a plain number"),
        ("s = [0.5, , 0.25];", "a value is missing"),
        ("s = [0.5 0.25; 0.1];", "rows differ"),
        ("[0.5 0.4 0.3 ...\n 0.1 0.0 0.0]", "`...` is not a plain number"),
        ("float s[3] = {0.5,\n0.25};", "declared with 3 values and has 2"),
        ("float s[] = {0.5,\n0.25,\n", "never ends"),
    ],
)
def test_a_literal_that_is_computed_or_cut_short_is_refused(text, cause):
    refused(written("s.m", text), cause)


def test_bare_brackets_around_even_lines_are_in_doubt():
    refused(written("s.txt", "[0.1 0.2\n 0.3 0.4]"), "rows, or one wrapped path")


def test_integers_need_their_scale(cli):
    fixed = np.round(PATH * 2**15).astype(np.int16)
    np.save("s.npy", fixed)
    for source in ("s.npy", written("s.h", layouts.c_array(fixed, kind="short", form="{}"))):
        refused(source, "integers.*--secondary-scale")
        cli("import", "--secondary", source, "--secondary-scale", "Q15", "--rate", RATE, "--out", "s.npz")
        check("s.npz", fixed / 2**15)
    check(written("q.h", layouts.c_array(fixed, kind="q15_t", form="{}")), fixed / 2**15, sample_rate=RATE)
    check(written("delay.h", "int s[] = {0, 0, 1};"), [0, 0, 1], sample_rate=RATE)
    refused("s.npy", "a scale is a number", scales={"secondary": "half"})


def save_book(name, **sheets):
    book = openpyxl.Workbook()
    book.active.append(["Notes on the rig"])
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(list(row))
    book.save(name)
    return name


def test_workbooks():
    timed = [["Duct 2"], [], [None, "Time (s)", "Left"], *([None, at / RATE, v] for at, v in enumerate(PATH))]
    check(save_book("one.xlsx", Data=timed))
    check("one.xlsx:left")
    save_book("two.XLSX", S1=timed, S2=[["fs", RATE], *PATHS[0, 1, :, None]])
    refused("two.XLSX", "several parts.*S1, S2")
    check("two.XLSX:s1:Left")
    check("two.XLSX:S{speaker}", PATHS[0, :2])
    check(save_book("text.xlsx", Data=[[str(v).replace(".", ",")] for v in PATH]), sample_rate=RATE)
    refused(save_book("gap.xlsx", Data=[[0.1], [0.2], [None], [0.3]]), "line 3: a blank line")
    refused(save_book("error.xlsx", Data=[[], ["#DIV/0!"], [0.2], [0.3]]), "line 2: `#DIV/0!`")
    check(written("text.xls", layouts.table([PATH], "\t")), sample_rate=RATE)


def save_sofa(name, **data):
    with h5py.File(name, "w") as file:
        file.update({key.replace("_", "."): value for key, value in data.items()})
    return name


def test_sofa():
    measured = PATHS.transpose(1, 0, 2)
    save_sofa("s.sofa", Data_IR=measured[..., 3:], Data_SamplingRate=[RATE], Data_Delay=[[3, 3]])
    refused("s.sofa", "3x2x48.*s.sofa:NUMBER")
    check("s.sofa:2:1", PATHS[1, 2])
    check("s.sofa:2", PATHS[:, 2], axes={"secondary": "tap,microphone"})
    check("s.sofa", PATHS, axes={"secondary": "speaker,microphone,tap"})
    spectra, hz = np.fft.rfft(measured), np.fft.rfftfreq(48, 1 / RATE)
    save_sofa("tf.sofa", Data_Real=spectra.real, Data_Imag=spectra.imag, N=hz)
    check("tf.sofa", PATHS, axes={"secondary": "speaker,microphone,frequency"}, sample_rate=RATE)
    refused(save_sofa("sos.sofa", Data_SOS=[[[1, 0, 0, 1, 0, 0]]]), "FIR or TF")


def save_tdms(name, *channels):
    with TdmsWriter(name) as writer:
        for half in (slice(20), slice(20, None)):
            writer.write_segment(
                [
                    ChannelObject(g, c, values[half], {"wf_increment": 1 / rate})
                    for g, c, values, rate in channels
                ]
            )
    return name


def test_tdms():
    check(save_tdms("one.tdms", ("Run", "Dev1/ai0", PATH, RATE)))
    channels = ("A", "x", PATHS[1, 0], 4000), ("A", "y", PATH, RATE), ("B", "x", -PATH, RATE)
    refused(save_tdms("many.tdms", *channels), "several parts.*A, B")
    check("many.tdms:A/y")
    check("many.tdms:a:x", PATHS[1, 0], 4000)
    Path("cut.tdms").write_bytes(Path("one.tdms").read_bytes()[:-40])
    refused("cut.tdms", "truncated")


@pytest.mark.parametrize("name", ["s.xlsx", "s.sofa", "s.tdms"])
def test_a_damaged_container_is_read_or_refused(name):
    save_book("s.xlsx", Data=PATH[:, None])
    save_sofa("s.sofa", Data_IR=PATHS[:1, :1], Data_SamplingRate=[RATE])
    save_tdms("s.tdms", ("Run", "x", PATH, RATE))
    whole, rng = Path(name).read_bytes(), np.random.default_rng(0)
    for _ in range(100):
        content = bytearray(whole[: rng.integers(1, 4 * len(whole))])
        content[int(rng.random() ** 2 * len(content))] = rng.integers(256)
        Path(name).write_bytes(content)
        with suppress(an.InputError):
            assert np.isfinite(an.import_plant(secondary=name, sample_rate=RATE).secondary).all()


def test_a_matlab_object_is_refused_and_its_neighbours_are_not():
    def element(kind, content):
        return struct.pack("<II", kind, len(content)) + content + bytes(-len(content) % 8)

    def saved(**variables):
        savemat(stream := io.BytesIO(), variables)
        return stream.getvalue()

    handle = np.array([0xDD00_0000, 2, 1, 1, 1, 1], np.uint32)
    words = b"".join(element(1, word) for word in (b"sys", b"MCOS", b"tf"))
    opaque = element(14, element(6, struct.pack("<II", 17, 0)) + words + saved(x=handle)[128:])
    Path("v5.mat").write_bytes(saved(fs=RATE) + opaque)
    refused("v5.mat", "MATLAB object.*tfdata")
    with h5py.File("v73.mat", "w", userblock_size=512) as file:
        file.create_dataset("sys", data=handle[None]).attrs["MATLAB_class"] = np.bytes_("tf")
        file.create_dataset("s", data=PATH[None]).attrs["MATLAB_class"] = np.bytes_("double")
    with Path("v73.mat").open("r+b") as stream:
        stream.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")
    refused("v73.mat", "several variables")
    refused("v73.mat:sys", "MATLAB object")
    check("v73.mat:s", sample_rate=RATE)


def test_a_pattern_combines_with_stated_axes():
    for speaker in range(3):
        np.savetxt(f"S{speaker + 1}.csv", PATHS[:, speaker].T, delimiter=",")
        np.save(f"S{speaker + 1}.npy", PATHS[:, speaker])
    check(f"S{{speaker}}.csv@{RATE}", PATHS, axes={"secondary": "tap,microphone"})
    check("S{speaker}.npy", PATHS, axes={"secondary": "speaker,microphone,tap"}, sample_rate=RATE)
    refused("S{speaker}.csv", "--secondary-axes tap,microphone")
    np.save("S3.npy", PATH[None])
    refused("S{speaker}.npy", "differ in channels", axes={"secondary": "microphone,tap"})


def test_a_lead_in_that_wrapped_around_is_put_back(caplog):
    ringing = np.sinc(np.arange(128) - 12.4) * np.exp(-abs(np.arange(128) - 12.4) / 6)
    for name, path in {"whole": ringing, "delay": np.eye(32)[-1], "noise": RNG.normal(size=128)}.items():
        np.save(name, path)
        check(f"{name}.npy", path, sample_rate=RATE)
    np.save("wrapped", np.roll(ringing, -12))
    plant = an.import_plant(primary="delay.npy", secondary="wrapped.npy", sample_rate=RATE)
    np.testing.assert_allclose(plant.secondary[0, 0], ringing)
    assert plant.lead_in == 12 and plant.primary.argmax() == 31 + 12
