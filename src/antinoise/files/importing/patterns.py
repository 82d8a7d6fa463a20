"""One file or variable a path: ``S{speaker}{microphone}.mat``."""

import os
import re
from collections.abc import Iterable
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np

from antinoise import limits
from antinoise.acoustics.arrays import fit_length
from antinoise.errors import InputError
from antinoise.files.importing.formats import read_contents
from antinoise.files.importing.picking import Picked, pick_from, split_source
from antinoise.files.output import PathLike

_PLACE = re.compile(r"\{(\w+)\}")


def places(source: PathLike) -> list[str]:
    """The axes that `source` has a place for, in the order in which they first appear."""
    return [] if os.path.isfile(source) else list(dict.fromkeys(_PLACE.findall(os.fspath(source))))  # noqa: PTH113


def source_files(source: PathLike) -> list[Path]:
    """The files that `source` reads."""
    path, _ = split_source(source)
    if not places(path):
        return [path]
    names = sorted(file.name for file in path.parent.glob("*"))
    return [path.parent / name for name, _ in _matches(path.name, names)]


def pick_each(source: PathLike, usual: tuple[str, ...]) -> Picked:
    """Every path that the pattern matches, with an axis for each of its `places`, and taps last."""
    path, name = split_source(source)
    axes, found = places(source), {}
    for file in source_files(source):
        contents, wanted, numbers = read_contents(file), name or "", _matches(path.name, [file.name])[0][1]
        for axis, number in numbers.items():
            wanted = wanted.replace(f"{{{axis}}}", number)
        for key, more in _matches(wanted, contents.arrays) if places(wanted) else [(wanted, {})]:
            index = tuple(int((numbers | more).get(axis, 0)) for axis in axes)
            if index in found:
                raise InputError(f"{source} matches number(s) {index} twice; move one of the files away")
            found[index] = pick_from(contents, file, key or None, usual)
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
    paths = [found[index] for index in product(*spans)]
    for one in paths:
        if one.values.size != max(one.values.shape):
            raise InputError(f"{one.origin} holds more than one path; choose one with {source}:NAME")
    if len({(one.sample_rate, one.start) for one in paths}) > 1:
        raise InputError(f"{source}: the files differ in sample rate or starting time; save them alike")
    taps = max(one.values.size for one in paths)
    limits.at_most(taps * len(paths), limits.MOST_COEFFICIENTS, f"taps in {source}")
    values = np.array([fit_length(one.values.ravel(), taps) for one in paths]).reshape(*map(len, spans), taps)
    return replace(paths[0], values=values, origin=f"{source} ({len(paths)} paths)", ours=False)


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
