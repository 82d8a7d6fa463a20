"""Opening a file of any known format."""

import re
from dataclasses import replace
from pathlib import Path
from tokenize import TokenError

from antinoise.acoustics.arrays import Array
from antinoise.errors import InputError
from antinoise.files.audio import load_audio
from antinoise.files.importing.columns import RATE_NAME, table_contents
from antinoise.files.importing.contents import Contents
from antinoise.files.importing.matlab import read_matlab
from antinoise.files.importing.text import read_text
from antinoise.files.source import readable_file
from antinoise.files.stored import FORMAT_VERSION, load_arrays, read_array

_AUDIO = (".wav", ".flac", ".ogg", ".mp3", ".aif", ".aiff", ".w64", ".caf")
_SPREADSHEETS = (".xlsx", ".xls", ".xlsm", ".ods", ".numbers")


def read_contents(path: Path) -> Contents:
    with readable_file(path).open("rb") as file:
        head, suffix = file.read(128), path.suffix.lower()
    if suffix in _SPREADSHEETS:
        raise InputError(f"{path} is a workbook; save the sheet as CSV")
    if suffix in _AUDIO or head.startswith((b"RIFF", b"RF64")):
        signal = load_audio(path)
        positions = {str(index): index for index in range(signal.channels)}
        channels = dict(zip(positions, signal.samples, strict=True))
        return Contents(channels, signal.sample_rate, table=True, positions=positions)
    archive = load_arrays(path) if suffix == ".npz" or head.startswith(b"PK\3\4") else None
    try:
        if archive is not None:
            ours = "sample_rate" in archive and archive.keys() & {"format_version", "secondary", "filters"}
            return replace(_variables(archive), ours=bool(ours))
        if suffix == ".npy" or head.startswith(b"\x93NUMPY"):
            return _variables({path.stem: _read_npy(path)})
        # MATLAB's `save -ascii` writes text under the same suffix.
        if (suffix == ".mat" or head.startswith(b"MATLAB")) and b"\0" in head:
            return _variables(read_matlab(path))
        return read_text(path)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def as_table(matrix: Array) -> Contents:
    """A matrix as a table whose series run along its longer axis."""
    by_rows = matrix.shape[1] > matrix.shape[0]
    return table_contents(list(matrix if by_rows else matrix.T), [""] * min(matrix.shape), by_rows=by_rows)


def _read_npy(path: Path) -> Array:
    try:
        with path.open("rb") as file:
            array = read_array(file)
    except InputError:
        raise
    except (ValueError, EOFError, TokenError, SyntaxError, TypeError, OverflowError) as error:
        raise InputError(f"damaged or not an .npy file ({str(error)[:100]}); save it again") from None
    if array is None:
        raise InputError("it holds a pickled object, which is never opened; save a plain array of numbers")
    return array


def _variables(arrays: dict[str, Array]) -> Contents:
    """Named arrays. A single number with a name like ``fs`` is the sample rate."""
    arrays = {name: array for name, array in arrays.items() if array.dtype.kind in "fiuc" and array.size}
    numbers = {name: a.item() for name, a in arrays.items() if a.size == 1 and a.dtype.kind != "c"}
    if numbers.get("format_version", 1) > FORMAT_VERSION:
        raise InputError("it was written by a newer antinoise; upgrade to open it")
    rates = {value for name, value in numbers.items() if re.fullmatch(RATE_NAME, name.split(".")[-1], re.I)}
    return Contents(arrays, rates.pop() if len(rates) == 1 else None)
