"""Text files: from bytes to characters, and on to the reader of the format."""

import math
from pathlib import Path

from antinoise import limits
from antinoise.errors import InputError
from antinoise.files.importing import labview, rew
from antinoise.files.importing.cells import plain_text, split_rows
from antinoise.files.importing.contents import Contents
from antinoise.files.importing.literals import holds_literal, read_literals
from antinoise.files.importing.table import read_table

MOST_TEXT_BYTES = 2**27
# Digits are the same in every code page. With more to choose from, a table's few letters mislead the library.
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "latin_1"]
_FRD_COLUMNS = ("Hz", "Magnitude (dB)", "Phase (degrees)")


def decoded_text(path: Path) -> str:
    from charset_normalizer import from_bytes

    limits.at_most(path.stat().st_size, MOST_TEXT_BYTES, "bytes of text (save it as WAV, MAT or NPY)")
    decoded = from_bytes(path.read_bytes(), cp_isolation=_ENCODINGS, threshold=math.inf).best()
    if "\0" in (text := plain_text(str(decoded))):
        raise InputError(
            "it is in no format that is read; use a sound file, MAT, NPY, a workbook, or text "
            "(UTF-16 needs its byte-order mark)"
        )
    return text


def read_text(path: Path) -> Contents:
    text = decoded_text(path)
    if rew.SIGNATURE.search(text):
        return rew.read_rew(text)
    if labview.SIGNATURE.match(text):
        return labview.read_labview(text)
    if holds_literal(text):
        return read_literals(text, matlab=path.suffix.lower() == ".m")
    return read_table(split_rows(text), _FRD_COLUMNS if path.suffix.lower() == ".frd" else ())
