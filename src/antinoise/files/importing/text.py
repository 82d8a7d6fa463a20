"""Text files: from bytes to characters, and on to the reader of the format."""

import unicodedata
from pathlib import Path

from antinoise import limits
from antinoise.errors import InputError
from antinoise.files.importing import labview, rew
from antinoise.files.importing.cells import split_rows
from antinoise.files.importing.contents import Contents
from antinoise.files.importing.literals import holds_literal, read_literals
from antinoise.files.importing.table import read_table

MOST_TEXT_BYTES = 2**27
# Numbers are the same in every code page, so one that never joins two bytes stands for them all.
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252", "latin_1"]
_FRD_COLUMNS = ("Hz", "Magnitude (dB)", "Phase (degrees)")


def read_text(path: Path) -> Contents:
    from charset_normalizer import from_bytes

    limits.at_most(path.stat().st_size, MOST_TEXT_BYTES, "bytes of text (save it as WAV, MAT or NPY)")
    decoded = from_bytes(path.read_bytes(), cp_isolation=_ENCODINGS, threshold=1).best()
    text = "\n".join(unicodedata.normalize("NFKC", str(decoded)).replace("\N{MINUS SIGN}", "-").splitlines())
    if decoded is None or "\0" in text:
        raise InputError(
            "it is in no format that is read; use WAV, FLAC, Ogg, MP3, MAT, NPY, a workbook or text"
        )
    if rew.SIGNATURE.search(text):
        return rew.read_rew(text)
    if labview.SIGNATURE.match(text):
        return labview.read_labview(text)
    if holds_literal(text):
        return read_literals(text, matlab=path.suffix.lower() == ".m")
    return read_table(split_rows(text), _FRD_COLUMNS if path.suffix.lower() == ".frd" else ())
