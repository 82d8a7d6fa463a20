"""The errors that a program may want to catch."""

from collections.abc import Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """Input that cannot be used. The message is one line: what, why, and what to do."""


class RunawayError(RuntimeError):
    """A loop on a sound card made the noise louder again and again, and its speakers were muted."""


@contextmanager
def about(source: object) -> Iterator[None]:
    """Put the name of a file, or of another source, before any `InputError`."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{source}: {error}") from None
