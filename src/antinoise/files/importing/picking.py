"""``FILE:NAME``: choosing among what a file holds."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from antinoise import limits
from antinoise.acoustics.arrays import Array, fit_length, real_array
from antinoise.errors import InputError, about
from antinoise.files.importing.columns import Column, table_contents
from antinoise.files.importing.contents import Contents
from antinoise.files.importing.formats import Reader, read_contents
from antinoise.files.importing.recursive import impulse_response
from antinoise.files.importing.timing import Timing
from antinoise.files.source import PathLike, split_rate, split_source

_MOST_LISTED = 12
_ROLES = {"primary", "secondary", "feedback"}


@dataclass(frozen=True)
class Picked:
    """An array from a file.

    Attributes:
        values: A table's chosen series lie as they do in the file. A frequency response is complex.
        origin: Which file and which part of it, for people.
        hz: A frequency response's frequencies, if the file has them.
        ours: Whether the axes are known to be in antinoise's order.
        choices: How to pick one series, if `values` holds several.
    """

    values: Array
    timing: Timing
    origin: str
    hz: Array | None = None
    ours: bool = False
    choices: str = ""

    @property
    def sample_rate(self) -> float | None:
        return self.timing.sample_rate


def pick(source: PathLike, usual: tuple[str, ...] = (), read: Reader = read_contents) -> Picked:
    """The array that `source` names.

    NAME is a variable, a column's heading or position, several columns with commas between them, or
    ``NUMERATOR/DENOMINATOR``. Without it, the file must hold one array, or one with a `usual` name.
    """
    path, name = split_source(source)
    return pick_from(read(path), path, name, usual, split_rate(source)[1])


def pick_from(
    contents: Contents, path: Path, name: str | None, usual: tuple[str, ...], sample_rate: int | None
) -> Picked:
    """`sample_rate` is what the user says of this file."""
    with about(path):
        picked = _pick(contents, str(path), name, usual)
        if sample_rate is not None:
            if not picked.timing.allows(sample_rate):
                raise InputError(f"it is at {picked.timing}, not {sample_rate}; leave out @{sample_rate}")
            picked = replace(picked, timing=Timing.at(sample_rate, picked.timing.start))
        if picked.sample_rate is not None:
            limits.checked_rate(picked.sample_rate)
        return picked


def _pick(contents: Contents, file: str, name: str | None, usual: tuple[str, ...]) -> Picked:
    contents, file, name = _part(contents, file, name, usual)
    several = [key for key, array in contents.arrays.items() if array.size > 1 or contents.table]
    if not (several := several or list(contents.arrays)):
        raise InputError("it holds no array of numbers")
    if name is None:
        keys = [key for key in several if key.lower() in usual][:1] or several
        if usual and len(keys) == 1 and keys[0].lower() in _ROLES.difference(usual):
            raise InputError(
                f"it holds only `{keys[0]}`, and no {usual[0]}; to use that, write {file}:{keys[0]}"
            )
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


def _part(
    contents: Contents, file: str, name: str | None, usual: tuple[str, ...]
) -> tuple[Contents, str, str | None]:
    """The sheet, group or measurement that `name` starts with, or the only one, and the rest of `name`."""
    for key, part in contents.parts.items():
        if name and f"{name}:".lower().startswith((f"{key}:".lower(), f"{key}/".lower())):
            return _part(part(), f"{file}:{key}", name[len(key) + 1 :] or None, usual)
    if contents.arrays or not contents.parts:
        return contents, file, name
    keys = [key for key in contents.parts if key.lower() in usual][:1] or list(contents.parts)
    if len(keys) > 1:
        raise InputError(f"it has several parts; choose with {file}:PART, where PART is {_listed(keys)}")
    return _part(contents.parts[keys[0]](), file + f":{keys[0]}" * (len(contents.parts) > 1), name, usual)


def _find(contents: Contents, name: str) -> str | None:
    """The key that `name` means: exactly, in another letter case, or by its position."""
    if name in contents.arrays:
        return name
    keys = [key for key in contents.arrays if key.lower() == name.strip().lower()]
    keys = keys or [key for key, position in contents.positions.items() if str(position) == name.strip()]
    return keys[0] if len(keys) == 1 else None


def _matrix(contents: Contents, key: str) -> Contents:
    """A matrix as a table whose series run along its longer axis."""
    matrix = _checked(contents, key)
    limits.at_most(min(matrix.shape), limits.MOST_FILTERS, f"series in `{key}`")
    by_rows = matrix.shape[1] > matrix.shape[0]
    columns = [Column("", at, values) for at, values in enumerate(matrix if by_rows else matrix.T)]
    table = table_contents(columns, by_rows=by_rows)
    hz = contents.hz if table.hz is None else table.hz
    return replace(table, timing=contents.timing & table.timing, hz=hz)


def _checked(contents: Contents, key: str) -> Array:
    if fault := contents.faults.get(key):
        raise InputError(fault)
    array = contents.arrays[key]
    if array.dtype.kind != "c":
        return real_array(array, f"`{key}`", np.result_type(array, "f4"))
    real_array([array.real, array.imag], f"`{key}`", np.float64)
    return np.atleast_1d(array)


def _taken(contents: Contents, file: str, keys: list[str]) -> Picked:
    kind = "row" if contents.by_rows else "column"
    if len(contents.arrays) == 1 and not any(contents.positions.values()):
        origin = file
    elif not contents.table:
        origin = f"{file}:{','.join(keys)}"
    else:
        numbers = [str(contents.positions[key]) for key in keys]
        numbers[3:-1] = ["..."] if len(numbers) > 4 else []
        origin = f"{file}, {kind} {', '.join(numbers)} (from 0)"
    arrays = [_checked(contents, key) for key in keys]
    if len(keys) == 1:
        if arrays[0].ndim == 2 and min(arrays[0].shape) > 1 and not contents.ours:
            return _pick(_matrix(contents, keys[0]), origin, None, ())
        parts = f"{file}:NUMBER, from 0 to {len(contents.parts) - 1}" if contents.parts else ""
        return Picked(arrays[0], contents.timing, origin, contents.hz, contents.ours, parts)
    length = max(array.size for array in arrays)
    if any(array.size != max(array.shape) for array in arrays):
        raise InputError("only single rows or columns can be taken together")
    limits.at_most(length * len(arrays), limits.MOST_SAMPLES, "values in the table")
    rows = np.array([fit_length(array.ravel(), length) for array in arrays])
    values = rows if contents.by_rows else rows.T
    return Picked(values, contents.timing, origin, contents.hz, choices=_choices(contents, file, keys))


def _choices(contents: Contents, file: str, keys: list[str]) -> str:
    shapes = ["x".join(map(str, contents.arrays[key].shape)) or "1" for key in keys]
    listed = _listed([f"{key[:40]} ({shape})" for key, shape in zip(keys, shapes, strict=True)])
    return f"{file}:NAME, where NAME is {listed}{'; numbers count from 0' if contents.table else ''}"


def _listed(names: list[str]) -> str:
    more = f" and {len(names) - _MOST_LISTED} more" if len(names) > _MOST_LISTED else ""
    return f"one of {', '.join(names[:_MOST_LISTED])}{more}"
