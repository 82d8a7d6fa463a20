"""A table's columns: telling time from amplitude, and reading the sample rate from it."""

import re
from collections.abc import Sequence

import numpy as np

from antinoise import limits
from antinoise.acoustics.arrays import Array, real_array
from antinoise.errors import InputError
from antinoise.files.importing.contents import Contents

RATE_NAME = r"fs|sr|rate|sampl(?:e|ing)[ _]?(?:rate|freq(?:uency)?)"
_TIME_NAME = re.compile(r"(?:t|time(?:stamp)?|x_value|seconds)(?![a-z\d])", re.I)
_FREQUENCY_NAME = re.compile(r"freq|^(?:f\W*)?\W?k?hz\W?$", re.I)
_SURELY_TIME = 8  # a path of this many taps never climbs along a line
_UNITS = {1.0: r"s|sec|seconds?", 1e-3: r"ms|msec|milliseconds?", 1e-6: r"[uµμ]s|usec|microseconds?"}


def table_contents(
    series: Sequence[Array], names: Sequence[str], *, positions: Sequence[int] = (), by_rows: bool = False
) -> Contents:
    """Set aside the columns that count time or samples, and name the others."""
    arrays, places, rate, start = dict[str, Array](), {}, None, 0
    for index, (values, name) in enumerate(zip(series, names, strict=True)):
        position = positions[index] if positions else index
        values = real_array(values, f"{'row' if by_rows else 'column'} {position}", np.float64)
        if len(series) > 1 and len(values) > 1 and _FREQUENCY_NAME.search(name):
            raise InputError(f"`{name}` makes this a frequency response; export the impulse response instead")
        named = len(series) > 1 and bool(_TIME_NAME.match(name))
        leading = not arrays and index < len(series) - 1
        if (named and len(values) > 1) or ((leading or len(values) >= _SURELY_TIME) and _rises(values)):
            if timing := _timing(values, name):
                rate, start = timing
            continue
        key = name if name and name not in arrays else str(position)
        arrays[key], places[key] = values, position
    if not arrays:
        raise InputError(
            "it holds only times or sample numbers; save the amplitudes beside them, without units"
        )
    return Contents(arrays, rate, table=True, positions=places, by_rows=by_rows, start=start)


def _rises(values: Array) -> bool:
    """Whether the values climb along a line, as time does even when it is rounded or has a gap."""
    line = np.linspace(values[0], values[-1], len(values))
    near = np.abs(values - line).max() <= 0.15 * (values[-1] - values[0])
    return len(values) >= 3 and values[-1] > values[0] and bool(near)


def _timing(time: Array, name: str) -> tuple[float | None, int] | None:
    """The sample rate, if the column shows it beyond doubt, and its first sample. None for a mere count."""
    count, steps = len(time), np.diff(time)
    step = (time[-1] - time[0]) / (count - 1)
    # Rounding makes many steps long or empty; a missing or repeated row makes few.
    odd = np.abs(steps - step) > 0.6 * abs(step)
    if step <= 0 or (steps < 0).any() or 0 < odd.sum() <= max(1, count // 20):
        after = time[np.argmax(odd | (steps <= 0))]
        raise InputError(f"the time column does not rise evenly after {after:g}; sort it, or fill the gap")
    stated = [
        unit for unit, words in _UNITS.items() if re.search(rf"(?:^|[ (_/])(?:{words})\)?$", name, re.I)
    ]
    if step == 1 and not stated:
        return None
    start = round(time[0] / step) if abs(time[0]) <= count * step else 0
    start = 0 if start == 1 else start  # MATLAB's (1:n) / fs
    slope, first = np.polyfit(np.arange(count), time / step, 1)
    doubt = 2 * np.abs(time / step - first - slope * np.arange(count)).max() / count + 1e-6
    rates = [1 / (slope * step * unit) for unit in stated or _UNITS]
    rates = [rate for rate in rates if limits.LOWEST_RATE <= rate <= limits.HIGHEST_RATE]
    if len(rates) != 1 or doubt > 0.004:
        return None, start
    rounded = (round(rates[0] / grain) * grain for grain in (1000, 100, 25, 1))
    return next((rate for rate in rounded if abs(rate / rates[0] - 1) <= doubt), None), start
