"""Reading an engine's speed: a log of times and rpm, or an evenly sampled channel."""

import logging
import math
import re
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from antinoise import limits
from antinoise.acoustics.arrays import Array
from antinoise.acoustics.signal import Signal
from antinoise.control.sample.speed import FASTEST_RPM, tachometer_rpm
from antinoise.errors import InputError, about
from antinoise.files.importing import workbook
from antinoise.files.importing.assemble import import_signal
from antinoise.files.importing.cells import Cell, Row, plain_text, split_rows
from antinoise.files.importing.formats import holds_audio, read_contents
from antinoise.files.importing.picking import pick_from
from antinoise.files.importing.text import decoded_text
from antinoise.files.importing.timing import SECONDS
from antinoise.files.source import PathLike, split_rate, split_source

_ARRAYS = (".mat", ".npy", ".npz", ".tdms")
_RPM = re.compile(r"rpm|[1ur]/min|rev/min|min-1|tr/min", re.I)
# Headings of the speed, the surest first.
_SPEED = (
    r"(?=.*engine).*rpm",
    _RPM.pattern,
    r"engine.?speed|drehzahl",
    r"^(?!.*(?:km/?h|mph|m/s)).*(?:speed|tach)",
)
_TIME = (r"^\W*(?:t|time|seconds|zeit|temps|millis|ms|s)(?![a-z])", r"time|zeit|date|elapsed")
_PER_UNIT = {r"\bhz\b|rev/s|\brps\b": 60.0, "rad/s": 60 / math.tau}
_CLOCK = re.compile(r"(?:(\d+):)?(\d+):(\d\d(?:[.,]\d+)?)\s*(?:[AP]M)?$", re.I)
_WRITTEN_OUT = re.compile(r"(\d+(?:,\d{3})*(?:\.\d+)?) ?(?:rpm)?", re.I)
_SLACK_S = 1.0  # by which a log may fall short of the recording
_SLOWEST_RPM = 30


def load_speed(
    source: PathLike, sample_rate: int, *, length: int | None = None, pulses_per_turn: float | None = None
) -> Signal:
    """The speed in rpm at `sample_rate`, from ``FILE[:NAME][@HZ]``. Readings are joined by straight lines.

    Args:
        length: The samples of the recording that it goes with. By default, as many as the file spans.
        pulses_per_turn: Given if the file is a recording of a tachometer.
    """
    rate, (path, name), stated = limits.checked_rate(sample_rate), split_source(source), split_rate(source)[1]
    if pulses_per_turn is not None or holds_audio(path):
        signal = import_signal(source)
        if signal.channels > 1:
            raise InputError(f"{source} has {signal.channels} channels; name the speed's, as in {path}:1")
        times = np.arange(signal.length) / signal.sample_rate
        rpm = (signal if pulses_per_turn is None else tachometer_rpm(signal, pulses_per_turn)).samples[0]
    elif path.suffix.lower() in _ARRAYS:
        times, rpm = _read_arrays(path, name, stated)
    else:
        with about(path):
            times, rpm = _read_table(_rows(path), name, stated)
    good = np.isfinite(times) & (np.abs(rpm) <= FASTEST_RPM)
    times, rpm = times[good], rpm[good]
    if len(rpm) < 2 or rpm.max() < _SLOWEST_RPM:
        remedy = (
            "check the channel" if pulses_per_turn else "for a tachometer's pulses, give --pulses-per-turn"
        )
        raise InputError(f"{source} holds no speed of {_SLOWEST_RPM} rpm or more; {remedy}")
    if len(back := np.flatnonzero(np.diff(times) < 0)):
        raise InputError(f"{source}: the time goes back after {times[back[0]]:g} s; sort it, or keep one run")
    if times[0] > times[-1] - times[0]:  # a clock's reading
        times = times - times[0]
    if length is None:
        limits.at_most(times[-1] * rate, limits.MOST_SAMPLES, f"{source}: samples that it spans")
        length = max(round((times[-1] + np.diff(times).min() * (len(times) > 100)) * rate), 2)
    if times[0] > _SLACK_S or times[-1] < length / rate - _SLACK_S:
        raise InputError(
            f"{source} runs from {times[0]:g} to {times[-1]:g} s, and the noise for {length / rate:g} s; "
            "give the speed for all of it"
        )
    return Signal(np.interp(np.arange(length) / rate, times, rpm), rate)


def _read_arrays(path: Path, name: str | None, stated: int | None) -> tuple[Array, Array]:
    contents = read_contents(path)
    keys = list(contents.arrays)
    at, time = _heading(keys, _SPEED), _heading(keys, _TIME)
    picked = pick_from(contents, path, name or (None if at is None else keys[at]), (), None)
    rpm, rate = picked.values.real.squeeze(), stated or picked.sample_rate
    if rpm.ndim == 1 and not stated and time is not None and contents.arrays[keys[time]].size == rpm.size:
        return _in_seconds(contents.arrays[keys[time]].real.ravel().astype(float), keys[time]), rpm
    if rpm.ndim != 1 or not rate:
        raise InputError(f"{picked.origin}: name one series and its readings a second, as in {path}:rpm@50")
    return np.arange(len(rpm)) / rate, rpm


def _rows(path: Path) -> list[Row]:
    if path.suffix.lower() not in workbook.SUFFIXES:
        return split_rows(decoded_text(path))
    sheets = list(workbook.sheet_texts(path).values())
    return split_rows(plain_text(next(filter(_RPM.search, sheets), "".join(sheets[:1]))), ["\t"])


def _heading(names: list[str], patterns: tuple[str, ...]) -> int | None:
    return next((at for p in patterns for at, name in enumerate(names) if re.search(p, name, re.I)), None)


def _heads_a_log(row: Row) -> bool:
    """Above such a row, numbers are the logger's settings."""
    names = [str(cell) for cell in row.cells]
    return not row.numbers and len({_heading(names, _TIME), _heading(names, _SPEED)} - {None}) == 2


def _read_table(rows: list[Row], name: str | None, stated: int | None) -> tuple[Array, Array]:
    """Rows that lack the time or the speed are passed over: loggers write each quantity as it comes."""
    width = int(np.median([len(row.cells) for row in rows if row.numbers] or [0]))
    rows = rows[next((at for at, row in enumerate(rows) if _heads_a_log(row)), 0) :]
    first = next((at for at, row in enumerate(rows) if row.numbers and len(row.cells) >= width), len(rows))
    titles = [row for row in rows[:first] if len(row.cells) >= width][-2:]  # headings, and perhaps units
    names = [" ".join(str(row.cell(at)) for row in titles).strip() for at in range(width)]
    time, speed, body = _heading(names, _TIME), _heading(names, _SPEED), rows[first:]
    if name:
        speed = int(name) if name.isdecimal() else _heading(names, (rf"^{re.escape(name)}$", re.escape(name)))
    elif speed is None and (speed := _heading(names, ("^value",))) is not None:  # a quantity to a row
        body = [row for row in body if _RPM.search(row.text)]
    elif speed is None and width == (1 if stated else 2):
        speed = width - 1
    if speed is None or not 0 <= speed < width:
        raise InputError("no column is the speed; head one `rpm`, or name it as FILE:HEADING or FILE:NUMBER")
    rpm = np.array([_reading(row, speed) for row in body])
    rpm = rpm * next((size for unit, size in _PER_UNIT.items() if re.search(unit, names[speed], re.I)), 1)
    if stated:
        return np.arange(len(rpm)) / stated, rpm
    if (time := time or 0) == speed:
        raise InputError("no column is the time; head one `time`, or give the readings a second as FILE@50")
    return _in_seconds(np.array([_time(row.cell(time)) for row in body]), names[time]), rpm


def _reading(row: Row, at: int) -> float:
    """NaN for a cell that is empty, or holds a word or a dash."""
    if not isinstance(cell := row.cell(at), str):
        return cell.real
    if written := _WRITTEN_OUT.fullmatch(cell):
        return float(written[1].replace(",", ""))
    if cell[:1].isdigit():
        raise InputError(f"line {row.line}: `{cell[:40]}` is not a plain number; correct it")
    return math.nan


def _time(cell: Cell) -> float:
    """A number as it is, and a date or a time of day in seconds."""
    if not isinstance(cell, str):
        return cell.real
    with suppress(ValueError):
        return (date := datetime.fromisoformat(cell)).replace(tzinfo=date.tzinfo or UTC).timestamp()
    if not (clock := _CLOCK.search(cell)):
        return math.nan
    return 3600 * float(clock[1] or 0) + 60 * float(clock[2]) + float(clock[3].replace(",", "."))


def _in_seconds(times: Array, heading: str) -> Array:
    if np.isfinite(times).sum() < 2:
        raise InputError(f"`{heading[:40] or 'the first column'}` holds no times; write them in seconds")
    for size, words in SECONDS.items():
        if re.search(rf"(?:^|[ (\[_/])(?:{words})[)\]]?$", heading, re.I):
            return times * size
    if len(times) > 20 and np.nanmax(times) - np.nanmin(times) >= 5 * len(
        times
    ):  # too slow a log to be of use
        logging.getLogger("antinoise").info("The speed's times state no unit, and are taken as milliseconds.")
        return times / 1000
    return times
