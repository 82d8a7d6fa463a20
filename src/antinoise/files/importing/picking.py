"""``FILE:NAME``: choosing among what a file holds."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from antinoise import limits
from antinoise.acoustics.arrays import Array, fit_length, real_array
from antinoise.errors import InputError
from antinoise.files.importing.contents import Contents
from antinoise.files.importing.formats import as_table, read_contents
from antinoise.files.importing.recursive import impulse_response
from antinoise.files.source import PathLike, split_source

_MOST_LISTED = 12


@dataclass(frozen=True)
class Picked:
    """An array from a file.

    Attributes:
        values: A table's chosen series lie as they do in the file.
        origin: Which file and which part of it, for people.
        start: The sample at which its time column starts.
        ours: Whether the axes are known to be in antinoise's order.
        choices: How to pick one series, if `values` holds several.
    """

    values: Array
    sample_rate: float | None
    origin: str
    start: int = 0
    ours: bool = False
    choices: str = ""


def pick(source: PathLike, usual: tuple[str, ...] = ()) -> Picked:
    """The array that `source` names.

    NAME is a variable, a column's heading or position, several columns with commas between them, or
    ``NUMERATOR/DENOMINATOR``. Without it, the file must hold one array, or one with a `usual` name.
    """
    path, name = split_source(source)
    return pick_from(read_contents(path), path, name, usual)


def pick_from(contents: Contents, path: Path, name: str | None, usual: tuple[str, ...] = ()) -> Picked:
    try:
        picked = _pick(contents, str(path), name, usual)
        if picked.sample_rate is not None:
            limits.checked_rate(picked.sample_rate)
        return picked
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _pick(contents: Contents, file: str, name: str | None, usual: tuple[str, ...]) -> Picked:
    several = [key for key, array in contents.arrays.items() if array.size > 1] or list(contents.arrays)
    if not several:
        raise InputError("it holds no array of numbers")
    if name is None:
        keys = [key for key in several if key.lower() in usual][:1] or several
        if len(keys) > 1 and not contents.table:
            raise InputError(f"it holds several variables; choose with {_choices(contents, file, several)}")
        return _taken(contents, file, keys)
    if key := _find(contents, name):
        return _taken(contents, file, [key])
    for joint in "/,":
        keys = [key for part in name.split(joint) if (key := _find(contents, part))]
        if len(keys) != name.count(joint) + 1:
            continue
        if joint == ",":
            return _taken(contents, file, keys)
        if len(keys) == 2:
            top, bottom = (_taken(contents, file, [key]) for key in keys)
            return replace(top, values=impulse_response(top.values, bottom.values), origin=f"{file}:{name}")
    # A column of a matrix: ``h.npy:1`` or ``rig.mat:H:1``.
    outer, _, inner = name.rpartition(":")
    key = _find(contents, outer) if outer else several[0] if len(several) == 1 else None
    if key and not contents.table and contents.arrays[key].ndim == 2 and inner[:1].isdigit():
        return _pick(_matrix(contents, key), f"{file}:{key}", inner, ())
    raise InputError(f"it has nothing called `{name}`; choose with {_choices(contents, file, several)}")


def _find(contents: Contents, name: str) -> str | None:
    """The key that `name` means: exactly, in another letter case, or by its position."""
    if name in contents.arrays:
        return name
    keys = [key for key in contents.arrays if key.lower() == name.strip().lower()]
    keys = keys or [key for key, position in contents.positions.items() if str(position) == name.strip()]
    return keys[0] if len(keys) == 1 else None


def _matrix(contents: Contents, key: str) -> Contents:
    limits.at_most(min(contents.arrays[key].shape), limits.MOST_FILTERS, f"series in `{key}`")
    table = as_table(contents.arrays[key])
    return replace(table, sample_rate=contents.sample_rate or table.sample_rate)


def _taken(contents: Contents, file: str, keys: list[str]) -> Picked:
    arrays = [contents.arrays[key] for key in keys]
    kind = "row" if contents.by_rows else "column"
    if len(contents.arrays) == 1 and not any(contents.positions.values()):
        origin = file
    elif not contents.table:
        origin = f"{file}:{','.join(keys)}"
    else:
        numbers = [str(contents.positions[key]) for key in keys]
        numbers[3:-1] = ["..."] if len(numbers) > 4 else []
        origin = f"{file}, {kind} {', '.join(numbers)} (from 0)"
    arrays = [
        real_array(array, f"`{key}`", np.result_type(array.real, "f4"))
        for key, array in zip(keys, arrays, strict=True)
    ]
    if len(keys) == 1:
        if arrays[0].ndim == 2 and min(arrays[0].shape) > 1 and not contents.ours:
            return _pick(_matrix(contents, keys[0]), origin, None, ())
        return Picked(arrays[0], contents.sample_rate, origin, contents.start, contents.ours)
    length = max(array.size for array in arrays)
    if any(array.size != max(array.shape) for array in arrays):
        raise InputError("only single rows or columns can be taken together")
    limits.at_most(length * len(arrays), limits.MOST_SAMPLES, "values in the table")
    rows = np.array([fit_length(array.ravel(), length) for array in arrays])
    values = rows if contents.by_rows else rows.T
    return Picked(
        values, contents.sample_rate, origin, contents.start, choices=_choices(contents, file, keys)
    )


def _choices(contents: Contents, file: str, keys: list[str]) -> str:
    listed = [f"{key[:40]} ({'x'.join(map(str, contents.arrays[key].shape)) or 1})" for key in keys]
    more = f" and {len(keys) - _MOST_LISTED} more" if len(keys) > _MOST_LISTED else ""
    counted = "; numbers count from 0" if contents.table else ""
    return f"{file}:NAME, where NAME is one of {', '.join(listed[:_MOST_LISTED])}{more}{counted}"
