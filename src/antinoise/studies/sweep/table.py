"""The sweep's rows as a CSV file."""

import csv
from pathlib import Path
from typing import Any

from antinoise.studies.sweep.case import Row


def write_csv(path: Path, rows: list[Row]) -> None:
    with path.open("w", encoding="utf-8", errors="replace", newline="") as file:
        csv.writer(file).writerows(map(_inert, cells) for cells in (rows[0], *(row.values() for row in rows)))


def _inert(cell: Any) -> Any:
    """A spreadsheet would run text that starts like a formula. An apostrophe keeps it text."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) else cell
