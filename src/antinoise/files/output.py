"""Outputs are written whole or not at all, never over an input, and only over a file of their own kind."""

import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from antinoise.errors import InputError
from antinoise.files.kinds import kind_of
from antinoise.files.source import PathLike, split_source

_SCRATCH = ".antinoise-"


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
    target, inputs = Path(target), list(inputs)
    with _scratch_folder(target) as scratch:
        try:
            yield scratch
            moves = {path: target / path.name for path in scratch.iterdir()}
            for path, destination in moves.items():
                check_destination(destination, inputs, kind_of(path))
            for path, destination in moves.items():
                path.replace(destination)
        except OSError as error:
            raise InputError(f"{target}: writing failed ({error.strerror}); nothing was changed") from None


def check_destination(
    target: PathLike, inputs: Iterable[PathLike | None] = (), kind: str | None = None
) -> None:
    """Refuse a folder, one of `inputs`, or a file that is not of `kind`. Call it before long work, too."""
    target = Path(target)
    if not target.exists():
        return
    if not target.is_file():
        raise InputError(f"{target} is a folder or a device; name a file to write")
    files = [split_source(source)[0] for source in inputs if source is not None]
    if any(file.exists() and target.samefile(file) for file in files):
        raise InputError(f"{target} is also an input, and would be lost; choose another output")
    if kind and target.stat().st_size and (found := kind_of(target)) != kind:
        raise InputError(
            f"{target} is {found}, and {kind} would replace it; choose another output, or delete it first"
        )


@contextmanager
def _scratch_folder(target: Path) -> Iterator[Path]:
    """A hidden folder in `target`. Its lock, which dies with the process, says that it is in use."""
    made = [folder for folder in (target, *target.parents) if not folder.exists()]
    scratch = target / f"{_SCRATCH}{secrets.token_hex(4)}"
    try:
        target.mkdir(parents=True, exist_ok=True)
        for abandoned in target.glob(_SCRATCH + 8 * "[a-z0-9_]"):
            with suppress(OSError), _locked(abandoned):  # a run that is still alive holds its lock
                pass
        with _locked(scratch):
            scratch.mkdir()
            yield scratch
        made = []
    except OSError as error:
        raise InputError(f"{target}: cannot write there ({error.strerror}); choose another folder") from None
    finally:
        with suppress(OSError):  # a failure leaves no empty folder behind
            for folder in made:
                folder.rmdir()


@contextmanager
def _locked(scratch: Path) -> Iterator[None]:
    """Take the folder's lock or raise `TimeoutError`, and in the end remove both."""
    from filelock import FileLock

    lock_file = scratch.with_name(f"{scratch.name}.lock")
    lock = FileLock(lock_file, timeout=0)
    lock.acquire()
    try:
        yield
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
        lock.release()
        with suppress(OSError):
            lock_file.unlink()
