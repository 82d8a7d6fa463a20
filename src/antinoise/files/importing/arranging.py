"""Putting the axes of what was picked in antinoise's order."""

from dataclasses import replace

import numpy as np

from antinoise import limits
from antinoise.acoustics.arrays import Array, fit_length
from antinoise.errors import InputError
from antinoise.files.importing.formats import Reader, read_contents
from antinoise.files.importing.patterns import pick_each, places
from antinoise.files.importing.picking import Picked, pick
from antinoise.files.source import PathLike

AXES = {
    "primary": ("microphone", "reference", "tap"),
    "secondary": ("microphone", "speaker", "tap"),
    "feedback": ("reference", "speaker", "tap"),
    "bank": ("filter", "speaker", "reference", "tap"),
}
_SHORT_NAMES = {
    "mic": "microphone",
    "ref": "reference",
    "time": "tap",
    "frequency": "tap",
    "frequencie": "tap",
}


def arranged(source: PathLike, role: str, axes: str | None, read: Reader = read_contents) -> Picked:
    """What `source` names, with the `AXES` of its role. With a pattern, `axes` are those of each file."""
    usual = ("filters",) if role == "bank" else (role, "path")
    outer, stated = _axis_names(places(source)), _axis_names((axes or "").replace(",", " ").split())
    inner = [name for name in stated if name not in outer]
    if not outer:
        one = pick(source, usual, read)
        return _in_order(one, role, inner or _evident_axes(one, role, outer))
    found, counts = pick_each(source, usual, read)
    each = [_in_order(one, role, inner or _evident_axes(one, role, outer)) for one in found]
    first = each[0]
    for one in each:
        alike = one.values.shape[:-1] == first.values.shape[:-1] and np.array_equal(one.hz, first.hz)  # type: ignore[arg-type]
        if not alike or (one.sample_rate, one.values.dtype.kind) != (
            first.sample_rate,
            first.values.dtype.kind,
        ):
            raise InputError(
                f"{one.origin} and {first.origin} differ in channels or sample rate; save them alike"
            )
    start = min(one.timing.start for one in each)
    taps = max(one.timing.start - start + one.values.shape[-1] for one in each)
    limits.at_most(
        taps * first.values[..., 0].size * len(each), limits.MOST_COEFFICIENTS, f"taps in {source}"
    )
    stack = np.array([fit_length(delayed(one.values, one.timing.start - start), taps) for one in each])
    rest = [name for name in AXES[role] if name not in outer]
    if any(stack.shape[1 + at] > 1 for at, name in enumerate(AXES[role]) if name in outer):
        raise InputError(f"{first.origin} already holds several paths along {' or '.join(outer)}; pick one")
    shape = [*counts, *(stack.shape[1 + AXES[role].index(name)] for name in rest)]
    joined = Picked(
        stack.reshape(shape), replace(first.timing, start=start), f"{source} ({len(each)} matches)", first.hz
    )
    return _in_order(joined, role, outer + rest)


def delayed(values: Array, taps: int) -> Array:
    """Later by so many taps, or with the first ones cut off if that is negative."""
    limits.at_most(taps, limits.MOST_PATH_TAPS, "taps before the path starts")
    return np.pad(values[..., max(-taps, 0) :], [(0, 0)] * (values.ndim - 1) + [(max(taps, 0), 0)])


def _axis_names(words: list[str]) -> list[str]:
    return [_SHORT_NAMES.get(word, word) for word in (word.lower().removesuffix("s") for word in words)]


def _evident_axes(one: Picked, role: str, outer: list[str]) -> list[str]:
    """The names of its axes, if they are beyond doubt. The `outer` ones are a pattern's."""
    order, long = AXES[role], one.values.squeeze()
    if long.ndim <= 1:
        return ["tap"]
    if one.ours and one.values.ndim == len(order):
        return list(order)
    if role == "bank" and not outer and long.ndim == 2 and max(long.shape) >= 4 * min(long.shape):
        return ["filter", "tap"] if long.shape[0] < long.shape[1] else ["tap", "filter"]
    example = [name for name in order[:-1] if name not in outer][: long.ndim - 1]
    example.insert(int(np.argmax(long.shape)), "tap")
    choose = f"choose one with {one.choices}, or " if one.choices else ""
    raise InputError(
        f"{one.origin} is {'x'.join(map(str, long.shape))}, more than one path; {choose}"
        f"state the order of its axes, such as --{role}-axes {','.join(example)}"
    )


def _in_order(one: Picked, role: str, names: list[str]) -> Picked:
    order = AXES[role]
    if len(set(names) & set(order)) != len(names) or "tap" not in names:
        raise InputError(f"{one.origin}: the axes of a {role} are {', '.join(order)}, not {', '.join(names)}")
    values = one.values if one.values.ndim == len(names) else np.atleast_1d(one.values.squeeze())
    if values.ndim != len(names):
        raise InputError(
            f"{one.origin} is {'x'.join(map(str, values.shape))}, but {len(names)} axes were named; "
            "name each one that is longer than 1"
        )
    names = names + [name for name in order if name not in names]
    values = values.reshape(values.shape + (1,) * (len(order) - values.ndim))
    return replace(one, values=values.transpose([names.index(name) for name in order]))
