"""The record of finished cases, a line each, from which an interrupted sweep resumes."""

import json
from contextlib import suppress
from pathlib import Path

from antinoise.studies.sweep.case import MEASURES, Row

FORMAT_VERSION = 1


def read_journal(path: Path) -> dict[str, Row]:
    """Each finished case's measures, by key. A line that a crash cut short is passed over."""
    rows = {}
    for line in path.read_bytes().splitlines() if path.exists() else ():
        with suppress(ValueError, KeyError, TypeError):
            entry = json.loads(line)
            if entry["format_version"] == FORMAT_VERSION:
                rows[entry["key"]] = {name: entry[name] for name in MEASURES}
    return rows


def add_to_journal(path: Path, key: str, row: Row) -> None:
    """The line break comes first, so that an entry never runs on from a line that was cut short."""
    with path.open("a") as file:
        file.write("\n" + json.dumps({"format_version": FORMAT_VERSION, "key": key} | row))
