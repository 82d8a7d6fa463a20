"""One file or variable a path: ``S{speaker}{microphone}.mat``."""

import os
import re
from collections.abc import Iterable
from itertools import product
from pathlib import Path

from antinoise import limits
from antinoise.errors import InputError
from antinoise.files.importing.contents import Contents
from antinoise.files.importing.formats import Reader
from antinoise.files.importing.picking import Picked, pick_from
from antinoise.files.source import PathLike, is_file, split_rate, split_source

_PLACE = re.compile(r"\{(\w+)\}")


def places(source: PathLike) -> list[str]:
    """The axes that `source` has a place for, in the order in which they first appear."""
    return [] if is_file(source) else list(dict.fromkeys(_PLACE.findall(os.fspath(source))))


def source_files(source: PathLike) -> list[Path]:
    """The files that `source` reads."""
    path, _ = split_source(source)
    if not places(path):
        return [path]
    names = sorted(file.name for file in path.parent.glob("*"))
    return [path.parent / name for name, _ in _matches(path.name, names)]


def pick_each(source: PathLike, usual: tuple[str, ...], read: Reader) -> tuple[list[Picked], list[int]]:
    """All that the pattern matches, with the last of its `places` counting fastest, and each one's count."""
    path, name = split_source(source)
    axes, found = places(source), {}
    for file in source_files(source):
        contents, wanted, numbers = read(file), name or "", _matches(path.name, [file.name])[0][1]
        for axis, number in numbers.items():
            wanted = wanted.replace(f"{{{axis}}}", number)
        names = _names(contents) if places(wanted) else []
        for key, more in _matches(wanted, names) if places(wanted) else [(wanted, {})]:
            index = tuple(int((numbers | more).get(axis, 0)) for axis in axes)
            if index in found:
                raise InputError(f"{source} matches number(s) {index} twice; move one of the files away")
            found[index] = pick_from(contents, file, key or None, usual, split_rate(source)[1])
    if not found:
        raise InputError(
            f"{source} matches nothing; each {{place}} in a file's or variable's name is a number"
        )

    spans = [range(min(min(numbers), 1), max(numbers) + 1) for numbers in zip(*found, strict=True)]
    limits.at_most(max(map(len, spans)), limits.MOST_CHANNELS, f"channels that {source} counts to")
    for index in product(*spans):
        if index not in found:
            missing = ", ".join(f"{axis} {number}" for axis, number in zip(axes, index, strict=True))
            raise InputError(f"{source}: there is no path for {missing}; every pair needs one")
    return [found[index] for index in product(*spans)], [len(span) for span in spans]


def _names(contents: Contents) -> list[str]:
    """Variables or columns, and sheets or groups. A lone sheet's columns need no sheet's name."""
    inner = (
        [name for part in contents.parts.values() for name in part().arrays]
        if len(contents.parts) == 1
        else []
    )
    return inner or [*contents.arrays, *contents.parts]


def _matches(pattern: str, names: Iterable[str]) -> list[tuple[str, dict[str, str]]]:
    """Each name that fits `pattern`, with the number in each place."""
    parts, found = _PLACE.split(pattern), []
    greedy, lazy = (digits.join(map(re.escape, parts[::2])) for digits in (r"(\d{1,4})", r"(\d{1,4}?)"))
    for name in names:
        if match := re.fullmatch(greedy, name, re.IGNORECASE):
            other = re.fullmatch(lazy, name, re.IGNORECASE)
            if other and other.groups() != match.groups():
                raise InputError(
                    f"{name}: its numbers can be split in two ways; rename with a _ between them"
                )
            found.append((name, dict(zip(parts[1::2], match.groups(), strict=True))))
    return found
