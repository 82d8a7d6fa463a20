"""A table's columns: telling time and frequency from the values, and reading the sample rate from time."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from antinoise import limits
from antinoise.acoustics.arrays import Array, real_array
from antinoise.errors import InputError
from antinoise.files.importing.contents import Contents
from antinoise.files.importing.frequency import FREQUENCY_NAME, frequencies, part_fault, responses
from antinoise.files.importing.timing import SECONDS, Timing

_TIME_NAME = re.compile(r"(?:t|time(?:stamp)?|zeit|temps|x_value|seconds)(?![a-z\d])", re.I)
_SURELY_TIME = 8  # a path of this many taps never climbs all the way
_LATEST_START = 2**16  # samples; a later start is a clock's reading, and no delay


class Column(NamedTuple):
    name: str
    position: int
    values: Array
    fault: str = ""
    in_doubt: bool = False  # the fault falls away if these are times or frequencies


@np.errstate(invalid="ignore", over="ignore")  # infinite values are refused once they are picked
def table_contents(columns: Sequence[Column], *, by_rows: bool = False) -> Contents:
    """Set aside the columns that count time, samples or frequency, and name the others."""
    kept, timing, hz = dict[str, Column](), Timing(), None
    spectral = any(column.values.dtype.kind == "c" and column.values.imag.any() for column in columns)
    for index, column in enumerate(columns):
        name, values, beside = column.name, column.values.real, len(columns) > 1 and len(column.values) > 1
        leading = not kept and hz is None and index < len(columns) - 1
        sound = not column.fault or column.in_doubt
        frequency = beside and FREQUENCY_NAME.search(name) and (_climbs(values) or len(name) > 1)
        frequency = frequency or (spectral and leading and _climbs(values))
        climbs = (leading and _climbs(values)) or ((leading or len(values) >= _SURELY_TIME) and _even(values))
        if not (frequency or (beside and _TIME_NAME.match(name)) or (sound and climbs and hz is None)):
            kept[name if name and name not in kept else str(column.position)] = column
        elif not sound:
            raise InputError(column.fault)
        elif frequency:
            hz = frequencies(values, name, hz)
        else:
            timing &= time_axis(real_array(values, "the time", np.float64), name, len(columns) == 2)
    if not kept:
        raise InputError(
            "it holds only times or sample numbers; save the amplitudes beside them, without units"
        )
    arrays, positions = {k: c.values for k, c in kept.items()}, {k: c.position for k, c in kept.items()}
    contents = Contents(arrays, timing, positions, by_rows)
    if hz is None:
        faults = {key: column.fault or part_fault(column.name, column.values) for key, column in kept.items()}
        return replace(contents, faults=faults)
    for column in kept.values():
        if (column.fault and not column.in_doubt) or len(column.values) != len(hz):
            raise InputError(
                column.fault or f"`{column.name}` lacks a value for some frequencies; fill it in"
            )
    arrays = responses(arrays)
    return replace(contents, arrays=arrays, positions={key: positions[key] for key in arrays}, hz=hz)


def _climbs(values: Array) -> bool:
    return len(values) >= _SURELY_TIME and bool((np.diff(values) > 0).all())


def _even(values: Array) -> bool:
    """Whether the values rise along a line, as time does even when it is rounded or has a gap."""
    line = np.linspace(values[0], values[-1], len(values))
    near = np.abs(values - line).max() <= 0.15 * (values[-1] - values[0])
    return len(values) >= 3 and values[-1] > values[0] and bool(near)


def time_axis(time: Array, name: str, alone: bool) -> Timing:
    """`alone` says that one column stands beside it, which is too few for a frequency response."""
    count, steps = len(time), np.diff(time)
    step = (time[-1] - time[0]) / (count - 1)
    stated = [
        s for s, words in SECONDS.items() if re.search(rf"(?:^|[ (\[_/])(?:{words})[)\]]?$", name, re.I)
    ]
    timed = stated or _TIME_NAME.match(name)
    if not timed and step != 1 and not (step <= 1 / limits.LOWEST_RATE or (step < 1 and alone)):
        raise InputError(
            f"the column from {time[0]:g} to {time[-1]:g} could be times or the frequencies of a frequency "
            "response; head it `Time (ms)`, or head the columns `Hz`, `dB` and `degrees`"
        )
    # Rounding makes many steps long or empty; a missing or repeated row makes few.
    odd = np.abs(steps - step) > 0.6 * abs(step)
    if (
        step <= 0
        or (steps < 0).any()
        or 0 < odd.sum() <= max(1, count // 20)
        or not (count < 3 or _even(time))
    ):
        after = time[np.argmax(odd | (steps <= 0))]
        raise InputError(f"the time column does not rise evenly after {after:g}; sort it, or fill the gap")
    start = round(time[0] / step) if abs(time[0]) <= _LATEST_START * step else 0
    start = 0 if start == 1 else start  # MATLAB counts from 1
    slope, first = np.polyfit(np.arange(count), (time - time[0]) / step, 1)
    doubt = 4 * np.abs((time - time[0]) / step - first - slope * np.arange(count)).max() / count + 1e-6
    steps_s = [slope * step * unit for unit in stated or SECONDS]
    steps_s = [s for s in steps_s if 0.99 * limits.LOWEST_RATE <= 1 / s <= 1.01 * limits.HIGHEST_RATE]
    if len(steps_s) != 1 or (step == 1 and not stated):
        return Timing(start=start)
    timing = Timing.of_step(steps_s[0], doubt * steps_s[0], start)
    if timing.sample_rate:
        return timing
    # A few rows may all be rounded the same way, which leaves no trace but their last digit.
    grain = next((10.0**-d for d in range(10) if np.array_equal(time, time.round(d))), 0)
    return Timing.of_step(steps_s[0], max(doubt, grain / step / (count - 1)) * steps_s[0], start)
