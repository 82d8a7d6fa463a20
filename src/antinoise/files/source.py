"""The check that every input file passes before its reader opens it."""

from pathlib import Path

from antinoise.errors import InputError
from antinoise.files.output import PathLike


def readable_file(source: PathLike) -> Path:
    path = Path(source)
    if not path.exists():
        raise InputError(f"{path}: no such file; check the name and the folder")
    if not path.is_file():
        raise InputError(f"{path} is a folder or a device; name a file")
    if path.stat().st_size == 0:
        raise InputError(f"{path}: the file is empty; save or copy it again")
    return path
