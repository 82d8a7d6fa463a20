"""How an input is named, ``FILE[:NAME][@HZ]``, and the check that it passes before its reader opens it."""

import os
import re
from pathlib import Path

from antinoise.errors import InputError

PathLike = str | os.PathLike[str]


def readable_file(source: PathLike) -> Path:
    path = Path(source)
    if not path.exists():
        raise InputError(f"{path}: no such file; check the name and the folder")
    if not path.is_file():
        raise InputError(f"{path} is a folder or a device; name a file")
    if path.stat().st_size == 0:
        raise InputError(f"{path}: the file is empty; save or copy it again")
    return path


def is_file(source: PathLike) -> bool:
    return os.path.isfile(source)  # noqa: PTH113 (it never raises, however long the name)


def split_rate(source: PathLike) -> tuple[str, int | None]:
    """The source without its ``@HZ``, and that rate."""
    text = os.fspath(source)
    stated = not is_file(text) and re.fullmatch(r"(.+)@([0-9]{1,9})", text)
    return (stated[1], int(stated[2])) if stated else (text, None)


def split_source(source: PathLike) -> tuple[Path, str | None]:
    """FILE and NAME. Either may hold colons, so the longest file name that exists is taken."""
    text, _ = split_rate(source)
    cuts = [len(text), *(at for at in range(len(text) - 1, 1, -1) if text[at] == ":")]
    cut = next((at for at in cuts if is_file(text[:at])), cuts[-1])
    return Path(text[:cut]), text[cut + 1 :] or None
