"""MAT files. What a file claims to hold is checked before a library is let loose on it."""

import math
import struct
import warnings
import zlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from antinoise import limits
from antinoise.acoustics.arrays import Array
from antinoise.errors import InputError
from antinoise.files.importing.contents import Contents
from antinoise.files.importing.variables import variables

MOST_MAT_BYTES = 8 * limits.MOST_COEFFICIENTS
_MATRIX, _COMPRESSED = 14, 15
_PLAIN_TYPES = {1, 2, 3, 4, 5, 6, 7, 9, 12, 13, 16, 17, 18}
_CONTAINERS, _SPARSE, _OPAQUE, _COMPLEX = {1, 2, 3, 16, 17}, 5, 17, 0x800
_HANDLE = np.array([0xDD00_0000, 0], np.uint32)  # how the stand-in for an object begins


def matlab_contents(path: Path) -> Contents:
    """The variables. An object is listed among them, so that no other is taken in its place."""
    arrays = read_matlab(path)
    objects = {name: array for name, array in arrays.items() if _is_object(array)}
    contents = variables({name: array for name, array in arrays.items() if name not in objects})
    faults = {
        name: f"`{name}` is a MATLAB object, which only MATLAB can open; save its numbers as plain arrays, "
        "such as [b, a] = tfdata(sys, 'v') for FILE:b/a, or table2array(T)"
        for name in objects
    }
    return replace(contents, arrays=contents.arrays | objects, faults=contents.faults | faults)


def _is_object(array: Array) -> bool:
    return array.dtype == np.uint32 and array.flat[0] == _HANDLE[0]


def read_matlab(path: Path) -> dict[str, Array]:
    """Every numeric variable. A struct's fields and a cell array's cells are named ``outer.inner``."""
    from pymatreader import read_mat

    limits.at_most(path.stat().st_size, MOST_MAT_BYTES, "bytes in the file")
    try:
        with path.open("rb") as file, warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about objects, which are refused once picked
            header = file.read(128)
            order = "<" if header[126:] == b"IM" else ">"
            if 0 in header[:4]:
                pass  # version 4 has no nesting and no compression
            elif struct.unpack(f"{order}H", header[124:126])[0] >> 8 == 2:
                _check_hdf5(path)
            else:
                _check_elements(memoryview(file.read()), order, MOST_MAT_BYTES)
            return dict(_numeric(read_mat(path), ""))
    except InputError:
        raise
    except Exception as error:  # the libraries report damage in a dozen ways
        raise InputError(f"a damaged MAT file ({str(error)[:100]}); save or copy it again") from None


def _numeric(value: Any, name: str) -> Iterator[tuple[str, Array]]:
    if isinstance(value, dict) and ("_TypeSystem" in value or {"s1", "s2", "arr"} <= value.keys()):
        yield name, _HANDLE
    elif isinstance(value, dict | list):
        for key, inner in sorted(value.items()) if isinstance(value, dict) else enumerate(value):
            if not str(key).startswith(("__", "#")):
                yield from _numeric(inner, f"{name}.{key}" if name else str(key))
    elif (array := np.asarray(value)).dtype.kind in "fiuc" and array.size:
        yield name, array


def _check_hdf5(path: Path) -> None:
    import h5py

    sizes: list[int] = []
    with h5py.File(path) as file:
        file.visititems(lambda _, item: sizes.append(getattr(item, "nbytes", 0)))
    limits.at_most(sum(sizes), MOST_MAT_BYTES, "bytes that the file claims")


def _elements(data: memoryview, order: str) -> Iterator[tuple[int, memoryview]]:
    at = 0
    while at + 8 <= len(data):
        kind, size = struct.unpack_from(f"{order}II", data, at)
        if kind >> 16:  # a small element shares eight bytes with its tag
            yield kind & 0xFFFF, data[at + 4 : at + 4 + min(kind >> 16, 4)]
            at += 8
            continue
        if size > len(data) - at - 8:
            raise ValueError("it is truncated")
        yield kind, data[at + 8 : at + 8 + size]
        at += 8 + size + (0 if kind == _COMPRESSED else -size % 8)


def _check_elements(data: memoryview, order: str, budget: int) -> int:
    """Walk a version 5 file, since one wrong type or size can make SciPy's reader kill the process.

    Returns the budget left.
    """
    for kind, content in _elements(data, order):
        if kind == _COMPRESSED:
            claimed = 8 + struct.unpack(f"{order}II", zlib.decompressobj().decompress(content, 8))[1]
            limits.at_most(MOST_MAT_BYTES - budget + claimed, MOST_MAT_BYTES, "bytes that the file claims")
            unpacked = zlib.decompressobj().decompress(content, claimed)
            budget = _check_elements(memoryview(unpacked), order, budget - claimed)
        elif kind == _MATRIX and len(content):
            _check_matrix(content, order)
    return budget


def _check_matrix(content: memoryview, order: str) -> None:
    parts = list(_elements(content, order))
    flags = struct.unpack_from(f"{order}I", parts[0][1])[0]
    kind, inner = flags & 0xFF, [part for code, part in parts if code == _MATRIX]
    allowed = _PLAIN_TYPES | {_MATRIX} if kind in _CONTAINERS else _PLAIN_TYPES
    least = 3 if kind in _CONTAINERS else 4 + 2 * (kind == _SPARSE) + bool(flags & _COMPLEX)
    if len(parts[0][1]) != 8 or len(parts) < least or any(code not in allowed for code, _ in parts):
        raise ValueError("a variable's parts are wrong")
    shape = [] if kind == _OPAQUE else np.frombuffer(parts[1][1], f"{order}i4").tolist()
    if kind != _OPAQUE and (len(shape) < 2 or min(shape) < 0):
        raise ValueError("a variable's shape is wrong")
    if kind != _SPARSE and math.prod(shape) > len(content):
        raise ValueError("a variable claims more values than it holds")
    if kind == _SPARSE:
        limits.at_most(max(shape), limits.MOST_PATH_TAPS, "rows or columns that a sparse matrix claims")
    for part in filter(len, inner):
        _check_matrix(part, order)
