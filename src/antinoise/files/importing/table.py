"""A plain table: every number in it is a value, or stands in a title or a remark, or its line is refused."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from antinoise.errors import InputError
from antinoise.files.importing.cells import Cell, Row, split
from antinoise.files.importing.columns import Column, table_contents
from antinoise.files.importing.contents import Contents
from antinoise.files.importing.frequency import part_fault
from antinoise.files.importing.sections import is_value, refuse_line, sections
from antinoise.files.importing.timing import Timing, stated_timing

_UNIT = re.compile(r"[(\[]?(?:[muµμ]?s|k?Hz|dB|deg|rad|m?Pa|m?V)[)\]]?", re.IGNORECASE)


def read_table(rows: list[Row], usual_names: Sequence[str] = ()) -> Contents:
    """`usual_names` are the headings that the format implies."""
    titles, body = sections(rows)
    numeric = sorted({at for row in body for at, cell in enumerate(row.cells) if is_value(cell)})
    names = (
        _names([row for row in titles[-3:] if not stated_timing(row.text)], numeric[-1] + 1) or usual_names
    )
    if by_rows := len(numeric) > len(body):
        start = numeric[0] if len(body) > 1 else body[0].labels
        labels = [" ".join(map(str, row.cells[:start])).strip() for row in body]
        columns = [
            _column(labels[at], at, [(row, c) for c in row.cells[start:]]) for at, row in enumerate(body)
        ]
    else:
        _check_layout(body, numeric, headed=bool(names))
        columns = [
            _column("".join(names[at : at + 1]), at, [(row, row.cell(at)) for row in body]) for at in numeric
        ]
    contents = table_contents(columns, by_rows=by_rows)
    if len(contents.arrays) == len(columns):
        _refuse_numbered_heading(body)
    timing, values = contents.timing, np.concatenate(list(contents.arrays.values()))
    for row in titles:
        timing &= stated_timing(row.text) or Timing()
        # A heading answers for its own column only, and a title for them all.
        heads = len(columns) > 1 and all(column.name and column.name in row.text for column in columns)
        if contents.hz is None and not heads and (fault := part_fault(row.text, values)):
            raise InputError(f"line {row.line}: {fault}")
    return replace(contents, timing=timing)


def _check_layout(body: list[Row], numeric: list[int], headed: bool) -> None:
    """Refuse what would put a value in the wrong column, or at the wrong time."""
    # Columns may end one by one, unless only spaces tell them apart.
    ends = [max(at for at in numeric if row.cell(at) != "") for row in body]
    needed = np.maximum.accumulate(ends[::-1])[::-1] if body[0].separator else [numeric[-1]] * len(body)
    words = [[str(c) for at, c in enumerate(row.cells) if c != "" and at not in numeric] for row in body]
    kinds = [re.sub(r"[\d ]", "", found[0]) if body[0].labels and found else "" for found in words]
    gaps = np.diff([row.line for row in body], prepend=body[0].line)
    spacing = min(gaps[1:], default=1)
    for index, row in enumerate(body):
        if len(row.cells) <= needed[index]:
            raise InputError(
                f"line {row.line}: a value is missing, or another line has one too many; correct it"
            )
        if len(numeric) == 1 and gaps[index] > spacing:
            raise InputError(
                f"line {row.line - 1}: a blank line could be a missing value; remove it, or fill it in"
            )
        if kinds[index] != kinds[0] or (
            index in (0, len(body) - 1) and words[index] and not (headed or all(words))
        ):
            refuse_line(row)


def _column(name: str, position: int, cells: list[tuple[Row, Cell]]) -> Column:
    """It may end before the others, but it may have no gap, and no length or rate at its ends."""
    while cells[-1][1] == "":
        cells.pop()
    values, count = np.array([0 if isinstance(cell, str) else cell for _, cell in cells]), len(cells)
    for row, cell in cells:
        if isinstance(cell, str):
            what = f"`{cell[:40]}` is not a plain number" if cell else "a value is missing"
            return Column(name, position, values, f"line {row.line}: {what}; correct it")
    largest = max((abs(cell) for _, cell in cells if isinstance(cell, float)), default=np.inf)
    for index in (*range(min(4, count)), count - 1):
        row, cell = cells[index]
        if (
            isinstance(cell, int)
            and cell >= 4
            and (cell in (count - 1 - index, index) or cell > 20 * largest)
        ):
            fault = f"line {row.line}: {cell} looks like a length or a rate; remove it, or write {cell}.0"
            return Column(name, position, values, fault, in_doubt=True)
    return Column(name, position, values)


def _refuse_numbered_heading(body: list[Row]) -> None:
    """Columns get headed 0, 1, 2 or 1, 2, 3. pandas heads a lone one 0, then writes 0.0 or 16 digits."""
    cells = body[0].cells
    numbered = set(map(type, cells)) == {int} and cells in [[*range(n, n + len(cells))] for n in (0, 1)]
    if (
        numbered
        and len(body) > 1
        and (len(cells) > 1 or re.match(r"0\s+-?(0\.0\s|[\d.]{18})", f"{body[0].text} {body[1].text} "))
    ):
        raise InputError(
            f"line {body[0].line}: `{body[0].text[:40]}` could be a heading or the first values; "
            "remove it, or write its numbers with a decimal point"
        )


def _names(titles: list[Row], width: int) -> list[str]:
    """Each column's heading, with its unit if a row of units follows."""
    headings = []
    for row in titles:
        text = row.text.lstrip("#%*/! ").rstrip()
        own, spaced = split(text, row.separator), re.split(r"\s+(?![(\[\s])", text)
        ways = [*([own] if row.separator else []), split(text, ","), re.split(r"\s\s+", text), spaced]
        fitting = [cells for cells in ways if len(cells) == width] + [own] * (len(own) > width)
        headings += fitting[:1] if re.search(r"\w", text) else []
    if len(headings) > 1 and any(map(_UNIT.fullmatch, headings[-1])) and max(map(len, headings[-1])) <= 9:
        units = [f" ({unit.strip('()[]')})" if unit else "" for unit in headings[-1]]
        return [name + unit for name, unit in zip(headings[-2], units, strict=False)]
    return headings[-1] if headings else []
