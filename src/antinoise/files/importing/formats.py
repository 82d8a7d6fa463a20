"""Opening a file of any known format."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from tokenize import TokenError

from antinoise.acoustics.arrays import Array
from antinoise.errors import InputError, about
from antinoise.files.audio import load_audio
from antinoise.files.importing import workbook
from antinoise.files.importing.contents import Contents
from antinoise.files.importing.matlab import matlab_contents
from antinoise.files.importing.sofa import read_sofa
from antinoise.files.importing.tdms import read_tdms
from antinoise.files.importing.text import read_text
from antinoise.files.importing.timing import Timing
from antinoise.files.importing.variables import variables
from antinoise.files.kinds import is_sound
from antinoise.files.source import readable_file
from antinoise.files.stored import load_arrays, read_array

_AUDIO = (".wav", ".flac", ".ogg", ".mp3", ".aif", ".aiff", ".w64", ".caf", ".m4a", ".aac", ".sph", ".voc")


Reader = Callable[[Path], Contents]


def holds_audio(path: Path) -> bool:
    return path.suffix.lower() in _AUDIO or is_sound(_head(path))


def read_contents(path: Path) -> Contents:
    head, suffix = _head(path), path.suffix.lower()
    if holds_audio(path):
        signal = load_audio(path)
        positions = {str(index): index for index in range(signal.channels)}
        return Contents(
            dict(zip(positions, signal.samples, strict=True)), Timing.at(signal.sample_rate), positions
        )
    # Instruments write text under the suffix of a workbook, and MATLAB's `save -ascii` under its own.
    packed = head.startswith((b"PK\3\4", b"\xd0\xcf\x11\xe0"))
    is_workbook = packed and suffix in workbook.SUFFIXES
    archive = load_arrays(path) if (packed or suffix == ".npz") and not is_workbook else None
    with about(path):
        if is_workbook:
            return workbook.read_workbook(path)
        if archive is not None:
            ours = "sample_rate" in archive and archive.keys() & {"format_version", "secondary", "filters"}
            return replace(variables(archive), ours=bool(ours))
        if suffix == ".npy" or head.startswith(b"\x93NUMPY"):
            return Contents({"values": _read_npy(path)})
        if (suffix == ".mat" or head.startswith(b"MATLAB")) and b"\0" in head:
            return matlab_contents(path)
        if suffix == ".sofa":
            return read_sofa(path)
        if head.startswith(b"TDSm"):
            return read_tdms(path)
        return read_text(path)


def _head(path: Path) -> bytes:
    with readable_file(path).open("rb") as file:
        return file.read(128)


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
