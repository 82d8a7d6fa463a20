"""Text tables, as people really save them."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from antinoise.errors import InputError
from antinoise.files.importing.assemble import import_plant

PATH = np.array([0, 0, 0.5, -0.25, 0.0625, -0.031, 0.015, 0.007, -0.003, 0.001])
TIME = np.arange(len(PATH)) / 16_000
LABVIEW = (
    "LabVIEW Measurement\t\nWriter_Version\t2\nReader_Version\t2\nSeparator\tTab\nDate\t2024/01/05\n"
    "***End_of_Header***\t\n\t\nChannels\t1\t\nSamples\t10\t\nX0\t0,0000E+0\t\nDelta_X\t6,250000E-5\t\n"
    "***End_of_Header***\t\t\nX_Value\tVoltage\tComment\n"
)


def table(*columns, separator=",", form="{:g}", comma=False):
    cells = [[form.format(value).replace(".", "," if comma else ".") for value in c] for c in columns]
    return "".join(separator.join(row) + "\n" for row in zip(*cells, strict=True))


def row(values, **options):
    return table(*np.reshape(values, (-1, 1)), **options)


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    file = tmp_path_factory.mktemp("tables") / "path.csv"

    def read(text, name="", rate=None, **options):
        file.write_bytes(text if isinstance(text, bytes) else text.encode())
        return import_plant(secondary=f"{file}:{name}" if name else file, sample_rate=rate, **options)

    return read


WITHOUT_RATE = {
    "column": table(PATH),
    "row": row(PATH),
    "row with spaces": row(PATH, separator="  ", form="{:16.7e}"),
    "row with a label": "Amplitude," + row(PATH),
    "row with a trailing comma": row(PATH).replace("\n", ",\n"),
    "MATLAB brackets": "[" + row(PATH, separator=" ").strip() + "]",
    "Windows": "\ufeff" + table(PATH).replace("\n", "\r\n"),
    "old Mac": table(PATH).replace("\n", "\r"),
    "UTF-16": ("Druck (µPa)\r\n" + table(PATH)).encode("utf-16"),
    "typographic minus": table(PATH).replace("-", "\N{MINUS SIGN}"),
    "a decimal in a title": "Temperature: 21.5\n" + table(PATH),
    "UTF-16, big end first": b"\xfe\xff" + table(PATH).encode("utf-16-be"),
    "Chinese title": "次级通道\n".encode("gbk") + table(PATH).encode(),
    "other rates": "flow rate: 1200 m3/h\nRate: 300 l/min\nFrame rate 2000 Hz\nFs = 45 Hz\n" + table(PATH),
    "short names": "Rate: 1200\nFS 1000 mV\n" + table(PATH),
    "levels in titles": "Calibrated at 94 dB\nGain (dB): 20\n" + table(PATH),
    "title that counts": "10 taps, left ear\n" + table(PATH),
    "summary": "n,h\n" + table(range(10), PATH) + "Sum,0.3\n",
    "notes": "h,note\n" + table(PATH, form="{:g},").replace("0.5,", "0.5,peak"),
    "labels": "".join(f"h[{tap}] = {value:g}\n" for tap, value in enumerate(PATH)),
    "empty rows in columns": "n,h\n" + table(range(10), PATH).replace("\n5,", "\n,\n\n5,"),
    "Windows code page": "Druck (µPa)\n".encode("cp1252") + table(PATH).encode(),
    "blank rows": "\n\n" + table(PATH).replace("\n", "\n\n"),
    "titles": "Secondary path, left ear\n2024-01-05\n\nAmplitude\n" + table(PATH),
    "comments": "% 512 taps\n# run 2\n" + table(PATH) + "End of data\n",
    "Fortran": table(PATH, form="{:.4E}").replace("E", "D"),
    "decimal comma": table(PATH, comma=True),
    "decimal comma, fixed": "Amplitude\n" + table(PATH, form="{:.4f}", comma=True),
    "decimal comma, row": row(PATH, separator=";", comma=True),
    "decimal comma, quoted": row(PATH, form='"{:g}"', comma=True),
    "counted from 0": table(range(10), PATH),
    "counted from 1": "n;h\n" + table(range(1, 11), PATH, separator=";"),
    "pandas": ",0\n" + table(range(10), PATH),
    "empty first column": ",Path\n" + table(PATH, form=",{:g}"),
    "coarse time": table(TIME.round(4), PATH),
}
WITH_RATE = {
    "time column": "Time (s),Amplitude\n" + table(TIME, PATH),
    "time last": "Amplitude,Time\n" + table(PATH, TIME),
    "time unnamed": table(TIME, PATH, separator="\t"),
    "time from one step": table(TIME + TIME[1], PATH, separator=" "),
    "milliseconds": "Zeit [ms];Wert\n" + table(1000 * TIME, PATH, separator=";", comma=True),
    "row of units": "Time\tPressure\nus\tPa\n" + table(1e6 * TIME, PATH, separator="\t"),
    "index and time": "n,t,h\n" + table(range(10), TIME, PATH),
    "time row": "Time," + row(TIME) + "Amplitude," + row(PATH),
    "rate in a title": "Sample rate: 16 kHz\n" + table(PATH),
    "rate in a cell": "Rig,duct\nfs,16000\nTaps,10\nn,h\n" + table(range(10), PATH),
    **{
        title: f"{title}\n" + table(PATH)
        for title in (
            "Sample rate: 16 kS/s",
            "# Sampling frequency (Hz)\t16000",
            "Sampling rate [kHz];16,0",
            "Duct, flow rate 1200 m3/h, fs=1.6e4",
            "SampleRate = 16,000 Hz",
            "sample_rate: 16 000 samples per second",
            "Rate: 16k",
            "dt = 62.5 us",
            "Sample interval (ms): 0.06250",
        )
    },
    "rate in a remark": table(PATH) + "Sample rate: 16000 Hz\n",
    "times of day": "delta t\t0.0000625\ntime\tY[0]\n" + table(PATH, form="05/01/2024 10:00:00\t{:g}"),
    "LabVIEW": LABVIEW + table(TIME, PATH, separator="\t", comma=True).replace("\n", "\tfirst\n", 1),
    "LabVIEW without time": LABVIEW + table(PATH, form="\t{:g}", comma=True),
}


@pytest.mark.parametrize("form", WITHOUT_RATE)
def test_every_form_gives_the_same_path_and_assumes_no_rate(read, form):
    np.testing.assert_array_equal(read(WITHOUT_RATE[form], rate=16_000).secondary[0, 0], PATH)
    with pytest.raises(InputError, match=r"no sample rate.*--rate"):
        read(WITHOUT_RATE[form])


@pytest.mark.parametrize("form", WITH_RATE)
def test_a_table_may_show_its_rate(read, form):
    plant = read(WITH_RATE[form])
    np.testing.assert_array_equal(plant.secondary[0, 0], PATH)
    assert plant.sample_rate == 16_000


@pytest.mark.parametrize("rate", [8000, 8192, 11_025, 44_100, 48_000, 51_200])
def test_a_rounded_time_column_gives_the_exact_rate(read, rate):
    assert read(table((np.arange(300) / rate).round(6), np.cos(np.arange(300)))).sample_rate == rate


def test_a_few_rows_that_are_all_rounded_alike_give_the_rate_too(read):
    assert read(table((np.arange(7) / 8192).round(6), PATH[:7]), rate=8192).secondary.size == 7


def with_line(text, number, line):
    lines = text.split("\n")
    lines[number - 1 : number] = [] if line is None else [line]
    return "\n".join(lines)


REFUSED = [
    (with_line(table(PATH), 1, "NaN"), "line 1: `NaN`"),
    (with_line(table(PATH), 10, "#DIV/0!"), "line 10: `#DIV/0!`"),
    (with_line(table(PATH), 4, "0.2S"), "line 4: `0.2S`"),
    (with_line(table(TIME, PATH), 3, "0.000125,"), "line 3: a value is missing"),
    (with_line(table(TIME, PATH), 1, ",0.1"), "line 1: a value is missing"),
    (with_line(table(TIME, PATH, separator="\t"), 1, "0\t"), "line 1: a value is missing"),
    (with_line(table(TIME, PATH), 5, None), "does not rise evenly"),
    ("time,h\n" + table(TIME[::-1], PATH), "does not rise evenly"),
    ("NaN," + row(PATH), "`NaN`"),
    (table(PATH) + "secondary\n" + table(PATH), "line 11.*one table"),
    ("10\n" + table(PATH), "length or a rate"),
    ("6.25e-05\n" + table(PATH), "line 1: 6.25e-05 looks like the sample interval"),
    ("0.000125\n" + table(PATH), "sample interval"),
    ("2.2675736961451248E-05\n" + table(PATH), "sample interval"),
    ("2.08e-05," + row(PATH), "sample interval"),
    ("0\n" + table(PATH, form="{}"), "a heading or the first values"),
    ("0,5\n1,25\n2,125\n", "two columns or one number"),
    ("0\t0\n1\t1,983\n2\t-7,819\n", "thousands"),
    ("Frequency (Hz),Magnitude\n" + table(range(10), PATH), "frequency response"),
    (table(TIME), "only times"),
    ("Time,Amplitude\n", "no table of numbers"),
    (table(PATH, -PATH), "more than one path.*NAME is one of 0"),
    ("S\n0\n" + '""\n' + table(PATH), "line 3: a value is missing"),
    ('S\n""\n' + table(PATH), "line 2: a value is missing"),
    (with_line(table(PATH), 4, ""), "line 4: a blank line"),
    ("Secondary\n\n" + table(PATH), "line 2: a blank line"),
    (with_line(table(PATH), 1, "O.9"), "line 1: `O.9`"),
    (with_line(table(PATH), 1, "-"), "line 1: `-`"),
    ("h = [0.9\n" + table(PATH), "line 1: the array that starts here never ends"),
    ("16000\n10\n" + table(PATH), "line 1: 16000 looks like a length or a rate"),
    (table(PATH) + "10\n", "line 11: 10 looks like a length"),
    ("0.5 // peak\n" + table(PATH), "line 1"),
    ("1,2\n" + table(PATH, PATH, form="{:.3f}"), "a heading or the first values"),
    (row(PATH).strip() + "x\n", "`0.001x` is not a plain number"),
    ("," + row(PATH), "line 1: a value is missing"),
    ("P,S\n" + table(PATH, PATH).replace("\n", " V\n"), "line 2: `0 V`"),
    (with_line(table(PATH, -PATH, separator=" "), 10, "0.5"), "line 10: a value is missing"),
    (table(PATH, form="left,{:g}") + table(PATH, form="right,{:g}"), "line 11.*one table"),
    ("Sample rate: 8000\n" + table(TIME, PATH), "two sample rates"),
    ("dt = 0.000021\n" + table(PATH), "shows 46511.*in doubt"),
    ("Woofer, Fs = 120 Hz\n" + table(PATH), "rate or a speaker's resonance"),
    ("Sample rate: 16000 Hz. In dB.\n" + table(PATH), "line 1.*decibels"),
    ("t,Level (dBFS)\n" + table(TIME, PATH), "decibels"),
    (table(20 * np.log10(abs(PATH) + 1e-5)), "look like decibels"),
    ("Magnitude\n" + table(abs(PATH)), "a magnitude alone"),
    (table(np.round(32768 * PATH)), "integers.*--secondary-scale"),
    (table(31.25 * np.arange(10), PATH, PATH), "times or the frequencies"),
    (table(np.geomspace(20, 4000, 10), PATH, PATH), "times or the frequencies"),
    (table(PATH).encode("utf-16-le"), "byte-order mark"),
    ("1.6e+04\n" + table(PATH), "line 1: 16000 looks like"),
    ("Sample rate 48000 Hz, decimated to 16000\n" + table(PATH), "rate in doubt"),
    ("fs = 48000 / 3\n" + table(PATH), "rate in doubt"),
    ("about " + table(TIME, PATH), "line 1: `about 0,0`"),
    ("about 0.1\n" + table(PATH), "line 1: `about 0.1`"),
    ("first,0.1\n" + table(TIME, PATH), "line 1: `first,0.1`"),
    ("Primary,Secondary\n" + table(PATH, form="{:g},"), "only `Primary`, and no secondary"),
    (bytes(range(256)), "no format that is read"),
    ("1e999\n0.5\n", "infinite"),
]


@pytest.mark.parametrize(("text", "cause"), REFUSED, ids=[cause for _, cause in REFUSED])
def test_what_is_damaged_or_in_doubt_is_refused_with_its_cause(read, text, cause):
    with pytest.raises(InputError, match=f"path.csv.*{cause}"):
        read(text, rate=16_000)


def test_columns_are_picked_by_heading_or_position_and_may_differ_in_length(read):
    text = "t,Primary (Pa/V),Other\n" + table(TIME, -PATH, PATH) + "0.000625,0.5,\n"
    for name in ("Other", "other", "2"):
        np.testing.assert_array_equal(read(text, name).secondary[0, 0], PATH)
    np.testing.assert_array_equal(read(text, "Primary (Pa/V)").secondary[0, 0], [*-PATH, 0.5])
    assert read(text, axes={"secondary": "taps,mics"}).secondary.shape == (2, 1, 11)
    with pytest.raises(InputError, match=r"nothing called `S`.*Other"):
        read(text, "S")


def test_time_columns_that_start_at_different_times_keep_the_delay_between_paths(read, tmp_path):
    (tmp_path / "p.csv").write_text(table(TIME + 5 / 16_000, PATH))
    plant = read(table(TIME - 2 / 16_000, PATH), primary=tmp_path / "p.csv")
    assert plant.primary.argmax() - plant.secondary.argmax() == 7


def test_a_gap_in_one_column_spares_the_others(read):
    text = "P,S\n" + with_line(table(-PATH, PATH), 1, ",0")
    np.testing.assert_array_equal(read(text, "S", 8000).secondary[0, 0], PATH)
    with pytest.raises(InputError, match="line 2: a value is missing"):
        read(text, "P", 8000)


def test_a_lead_in_before_time_zero_is_no_latency_and_a_late_start_is(read, caplog):
    early = read(table(TIME - 2 / 16_000, PATH))
    np.testing.assert_array_equal(early.secondary[0, 0], PATH[2:])
    assert read(table(TIME + 0.01, PATH)).secondary.argmax() == 162 and "Warning" not in caplog.text
    np.testing.assert_array_equal(read(table(TIME - 4 / 16_000, PATH)).secondary[0, 0], PATH[2:])
    assert "starts before time zero" in caplog.text


@settings(max_examples=150)
@given(
    values=st.lists(st.floats(-0.99, 0.99).map(lambda v: round(v, 5)), min_size=3, max_size=30),
    separator=st.sampled_from([",", ", ", ";", "\t", " "]),
    form=st.sampled_from(["{:g}", "{:.5f}", "{:+.6e}"]),
    title=st.sampled_from(["", "Run 3 of 2024\n", "# left\n\n"]),
    comma=st.booleans(),
    timed=st.booleans(),
    across=st.booleans(),
)
def test_any_ordinary_table_is_read_exactly(read, values, separator, form, title, comma, timed, across):
    values = [0.5, -0.995, *values]
    columns = np.array([np.arange(len(values)) / 8000, values])[not timed :]
    form = "{:.6e}" if timed else form
    options = {"separator": separator, "form": form, "comma": comma and "," not in separator}
    plant = read(title + table(*(columns.T if across else columns), **options), rate=8000)
    np.testing.assert_allclose(plant.secondary[0, 0], values, atol=1e-12)


@settings(max_examples=400)
@given(st.lists(st.sampled_from([*'0012-+.,,;\t\n\n\n "e#t[', "1e308", "1e-320", "fs", "Delta_X\t", "nan"])))
def test_any_text_is_read_or_refused(read, pieces):
    try:
        assert np.isfinite(read("".join(pieces), rate=8000).secondary).all()
    except InputError as error:
        assert "path.csv" in str(error)
