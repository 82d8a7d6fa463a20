"""A plain table: every number in it is a value, or stands in a title or a remark, or its line is refused."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NoReturn

import numpy as np

from antinoise.errors import InputError
from antinoise.files.importing.cells import Cell, Row, split
from antinoise.files.importing.columns import Column, table_contents
from antinoise.files.importing.contents import Contents
from antinoise.files.importing.frequency import FREQUENCY_NAME, part_fault
from antinoise.files.importing.sections import is_remark, is_value, refuse_line, sections
from antinoise.files.importing.timing import Timing, is_usual_step, stated_timing

_UNIT = re.compile(r"[(\[]?(?:[muµμ]?s|k?Hz|dB|deg|rad|m?Pa|m?V)[)\]]?", re.IGNORECASE)


def read_table(rows: list[Row], usual_names: Sequence[str] = ()) -> Contents:
    """`usual_names` are the headings of a frequency response that the format implies."""
    titles, body, remarks = sections(rows)
    numeric = sorted({at for row in body for at, cell in enumerate(row.cells) if is_value(cell)})
    by_rows = len(numeric) > len(body)
    names: Sequence[str] = _names(titles, numeric[-1] + 1)
    if usual_names and not any(map(FREQUENCY_NAME.search, names)):
        names = usual_names
    columns = _along_rows(body, numeric) if by_rows else _down_columns(body, numeric, names)
    contents = table_contents(columns, by_rows=by_rows)
    if len(contents.arrays) == len(columns) and len(body) > 1:
        _refuse_numbered_heading(*body[:2])
    if len(columns) == len(titles) == 1 and not by_rows:
        _refuse_blank_start(titles[0], body)
    if len(columns) == 1 and not titles:
        _refuse_bare_step(body[0], columns[0])
    timing, values = contents.timing, np.concatenate(list(contents.arrays.values()))
    for row in titles + remarks:
        timing &= stated_timing(row.text) or Timing()
        # A heading answers for its own column only, and a title for them all.
        heads = len(columns) > 1 and all(column.name and column.name in row.text for column in columns)
        if contents.hz is None and not heads and (fault := part_fault(row.text, values)):
            raise InputError(f"line {row.line}: {fault}")
    return replace(contents, timing=timing)


def _along_rows(body: list[Row], numeric: list[int]) -> list[Column]:
    start = numeric[0] if len(body) > 1 else body[0].labels  # a lone row's empty cell may be its first value
    names = [" ".join(map(str, row.cells[:start])).strip() for row in body]
    return [_column(names[at], at, [row] * len(row.cells), row.cells[start:]) for at, row in enumerate(body)]


def _down_columns(body: list[Row], numeric: list[int], names: Sequence[str]) -> list[Column]:
    """It refuses what would put a value in the wrong column, or at the wrong time."""
    # Columns may end one by one, unless only spaces tell them apart.
    needed = 0 if body[0].separator else numeric[-1]
    ragged = any(len(row.cells) <= numeric[-1] for row in body)
    for row in reversed(body) if ragged else ():
        needed = max([needed, *(at for at in numeric if row.cell(at) != "")])
        if len(row.cells) <= needed:
            raise InputError(f"line {row.line}: a value is missing, or another line has too many; correct it")
    gaps = np.diff([row.line for row in body])
    if len(numeric) == 1 and len(set(gaps)) > 1:
        _refuse_blank(body[np.argmax(gaps > gaps.min())].line + 1)
    _check_words(body, set(numeric), len(names) if body[0].separator else 0)
    return [_column("".join(names[at : at + 1]), at, body, [row.cell(at) for row in body]) for at in numeric]


def _check_words(body: list[Row], numeric: set[int], headings: int) -> None:
    """Labels must be alike. A word beside the first or last value makes it a title, unless it is a note."""
    words = [[str(c) for at, c in enumerate(row.cells) if c != "" and at not in numeric] for row in body]
    if body[0].labels:
        kinds = [re.sub(r"[\d ]", "", "".join(found[:1])) for found in words]
        for row in (row for row, kind in zip(body, kinds, strict=True) if kind != kinds[0]):
            refuse_line(row)
    for end in (0, -1):
        if words[end] and headings < len(body[end].cells) and not all(words):
            refuse_line(body[end])


def _column(name: str, position: int, rows: list[Row], cells: list[Cell]) -> Column:
    """It may end before the others, but it may have no gap, and no length or rate at its ends."""
    while cells[-1] == "":
        cells.pop()
    values, count = np.array([0 if isinstance(cell, str) else cell for cell in cells]), len(cells)
    for row, cell in zip(rows, cells, strict=False):
        if isinstance(cell, str):
            what = f"`{cell[:40]}` is not a plain number" if cell else "a value is missing"
            return Column(name, position, values, f"line {row.line}: {what}; correct it")
    largest = np.abs(values[values != values.round()]).max(initial=0) or np.inf
    for at in (*range(min(4, count)), count - 1):
        value, bare = float(values[at].real), isinstance(cells[at], int)
        counts = value in (count - 1 - at, at) and (bare or largest < 1)
        if value >= 4 and value.is_integer() and (counts or value > (20 if bare else 1000) * largest):
            fault = f"line {rows[at].line}: {value:g} looks like a length or a rate; remove it"
            return Column(name, position, values, fault, in_doubt=True)
    return Column(name, position, values)


def _refuse_blank_start(title: Row, body: list[Row]) -> None:
    """A spreadsheet saves a lone column's missing first value as one blank line under its heading."""
    if not is_remark(title) and [row.line - title.line for row in body[:2]] == [2, 3]:
        _refuse_blank(title.line + 1)


def _refuse_blank(line: int) -> NoReturn:
    raise InputError(f"line {line}: a blank line could be a missing value; remove it, or fill it in")


def _refuse_bare_step(first: Row, column: Column) -> None:
    if not column.name and is_usual_step(step := float(column.values[0].real)):
        raise InputError(
            f"line {first.line}: {step:g} looks like the sample interval; write `dt = {step:g}` on a line of "
            "its own, or if it is the first value, put a heading above it"
        )


def _refuse_numbered_heading(first: Row, second: Row) -> None:
    """Columns get headed 0, 1, 2 or 1, 2, 3. pandas heads a lone one 0, then writes 0.0 or 16 digits."""
    width, written = len(first.cells), list(map(repr, first.cells))
    numbered = width > 1 and any(written == list(map(str, range(n, n + width))) for n in (0, 1))
    if numbered or (written == ["0"] and re.match(r"-?0\.0$|-?[\d.]{18}", second.text)):
        raise InputError(
            f"line {first.line}: `{first.text[:40]}` could be a heading or the first values; "
            "remove it, or write its numbers with a decimal point"
        )


def _names(titles: list[Row], width: int) -> list[str]:
    """Each column's heading, with its unit if a row of units follows."""
    headings = list[list[str]]()
    for row in (row for row in titles[-3:] if not stated_timing(row.text)):
        text = row.text.lstrip("#%*/! ").rstrip()
        own = split(text, row.separator) if row.separator else []
        ways = [split(text, ","), re.split(r"\s\s+", text), re.split(r"\s+(?![(\[\s])", text)]
        fitting = [own] if len(own) >= width else [cells for cells in ways if len(cells) == width]
        headings += fitting[:1] if re.search(r"\w", text) else []
    if len(headings) > 1 and any(map(_UNIT.fullmatch, headings[-1])) and max(map(len, headings[-1])) <= 9:
        units = [f" ({unit.strip('()[]')})" if unit else "" for unit in headings[-1]]
        return [name + unit for name, unit in zip(headings[-2], units, strict=False)]
    return headings[-1] if headings else []
