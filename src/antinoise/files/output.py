"""Outputs are written whole or not at all, and never over an input."""

import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from antinoise.errors import InputError

PathLike = str | os.PathLike[str]


@contextmanager
def whole_file(target: PathLike, inputs: Iterable[PathLike | None] = ()) -> Iterator[Path]:
    """Yield a scratch path, which replaces `target` only if the block ends without an error."""
    target = Path(target)
    with whole_folder(target.parent, inputs) as scratch:
        yield scratch / target.name


@contextmanager
def whole_folder(target: PathLike, inputs: Iterable[PathLike | None] = ()) -> Iterator[Path]:
    """Yield a scratch folder, whose files move into `target` only if the block ends without an error.

    Other files in `target` stay as they are.
    """
    target = Path(target)
    made = [folder for folder in (target, *target.parents) if not folder.exists()]
    try:
        target.mkdir(parents=True, exist_ok=True)
        scratch = Path(tempfile.mkdtemp(prefix=".antinoise-", dir=target))
    except OSError as error:
        raise InputError(f"{target}: cannot write there ({error.strerror}); choose another folder") from None
    try:
        yield scratch
        moves = {path: target / path.name for path in scratch.iterdir()}
        inputs = list(inputs)
        for destination in moves.values():
            check_destination(destination, inputs)
        for path, destination in moves.items():
            path.replace(destination)
        made = []
    except OSError as error:
        raise InputError(f"{target}: writing failed ({error.strerror}); nothing was changed") from None
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
        with suppress(OSError):  # a failure leaves no empty folder behind
            for folder in made:
                folder.rmdir()


def check_destination(target: PathLike, inputs: Iterable[PathLike | None] = ()) -> None:
    """Refuse a file name that is a folder or one of `inputs`. Call it before long work, too."""
    target = Path(target)
    if target.exists() and not target.is_file():
        raise InputError(f"{target} is a folder or a device; name a file to write")
    if target.exists() and any(p is not None and Path(p).exists() and target.samefile(p) for p in inputs):
        raise InputError(f"{target} is also an input, and would be lost; choose another output")
