"""What commands print. Results go to standard output; notices and progress go to standard error."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any


def notice(message: str) -> None:
    print(message, file=sys.stderr)


def print_json(result: Any) -> None:
    print(json.dumps(result, allow_nan=False))


def print_table(columns: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Cells are printed as plain text, never read as markup."""
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table

    table = Table(*(Column(name, overflow="fold") for name in columns), box=box.SIMPLE_HEAD, show_edge=False)
    for row in rows:
        table.add_row(*row)
    Console(markup=False, emoji=False, highlight=False, width=None if sys.stdout.isatty() else 160).print(
        table
    )


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[float], None]]:
    """Yield a function that takes the fraction done. A terminal gets a bar; a log, a line every 10 s."""
    if sys.stderr.isatty():
        from rich.console import Console
        from rich.markup import escape
        from rich.progress import Progress

        with Progress(console=Console(stderr=True), transient=True) as bar:
            task = bar.add_task(escape(label), total=1)
            yield lambda done: bar.update(task, completed=done)
        return

    from time import monotonic

    last = monotonic()

    def log(done: float) -> None:
        nonlocal last
        if monotonic() - last > 10:
            last = monotonic()
            notice(f"{label}: {done:.0%}")

    yield log
