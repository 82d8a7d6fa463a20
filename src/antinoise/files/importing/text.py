"""Tables of numbers as MATLAB, LabVIEW and spreadsheets save them."""

import re
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import NoReturn

import numpy as np

from antinoise import limits
from antinoise.acoustics.arrays import Array
from antinoise.errors import InputError
from antinoise.files.importing.cells import Cell, Row, split_rows
from antinoise.files.importing.columns import RATE_NAME, table_contents
from antinoise.files.importing.contents import Contents

MOST_TEXT_BYTES = 2**27
_STATED_RATE = re.compile(rf"\b(?:{RATE_NAME})\W*(k?hz)?\W*?(\d+(?:\.\d+)?)(?![.,e]?\+?\d)\s*(khz)?", re.I)
_STATED_STEP = re.compile(r"Delta_X\W+(\d[.,]\d+(?:E-\d+)?)", re.I)  # LabVIEW's
# What a damaged value looks like. It is never passed over as a title, which would shift the path in time.
_DAMAGED = re.compile(
    r"[-+]?(?:\d*[.,]?\d+\S{0,2}|nan|inf(?:inity)?)|#[A-Z/0]{3,}[!?]?|#{3,}|n/?a|null", re.I
)


def read_text(path: Path) -> Contents:
    limits.at_most(path.stat().st_size, MOST_TEXT_BYTES, "bytes of text (save it as WAV, MAT or NPY)")
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    if "\0" in text:
        raise InputError("it is UTF-16 or binary; use MAT, NPY, NPZ, WAV, or a text table saved as UTF-8")
    rows = split_rows(text)
    titles, body = _find_body(rows)
    width = max(len(row.cells) for row in body)
    numeric = [i for i in range(width) if any(_is_number(row, i) for row in body)]
    if len(numeric) > len(body):
        names = [" ".join(map(str, row.cells[: numeric[0]])).strip() for row in body]
        lines = [[(row, cell) for cell in row.cells[numeric[0] : numeric[-1] + 1]] for row in body]
        contents = table_contents([_series(line) for line in lines], names, by_rows=True)
    else:
        _refuse_numbered_heading(body)
        series = [_series([(row, _cell(row, i)) for row in body]) for i in numeric]
        if len(series) == 1:
            _refuse_leading_count(body[0], series[0])
        contents = table_contents(series, _names(titles, numeric), positions=numeric)
    return replace(contents, sample_rate=_stated_rate([*titles, body[0]]) or contents.sample_rate)


def _find_body(rows: list[Row]) -> tuple[list[Row], list[Row]]:
    """The rows above the numbers, and the rows of numbers. Text may follow them, but not interrupt them."""
    labels = [_labels(row) for row in rows]
    counts = Counter[int]()
    for row, label in zip(rows, labels, strict=True):
        if label is not None:
            counts[label] += sum(isinstance(cell, float) for cell in row.cells)
    if not counts:
        raise InputError("it holds no table of numbers; save one value a line, without units")
    # Rows of numbers may all start with labels; otherwise a row that does is a title or a summary.
    usual = 0 if counts[0] >= 3 and 4 * counts[0] > counts.total() - 30 else counts.most_common(1)[0][0]
    inside = [index for index, label in enumerate(labels) if label == usual]
    first, last = inside[0], inside[-1]
    while first < last and _is_heading(rows[first], rows[first + 1]):
        first += 1
    for index in range(max(first - 1, 0), min(last + 2, len(rows))):
        row, within = rows[index], first <= index <= last
        start = str(next(cell for cell in row.cells if cell != ""))
        stray = labels[index] != usual
        if (stray and within) or ((stray or usual) and _DAMAGED.fullmatch(start)):
            _refuse(row, start)
    return rows[:first], rows[first : last + 1]


def _labels(row: Row) -> int | None:
    """How many cells of text come before the row's first number. None if it has no number."""
    count = 0
    for cell in row.cells:
        if isinstance(cell, float):
            return None if row.text.lstrip().startswith(("#", "%", "//")) else count
        count += cell != ""
    return None


def _is_heading(row: Row, below: Row) -> bool:
    """Whether a row is no part of the table: text, a lone number, or numbered columns."""
    if _labels(row) is None:
        return True
    lone = sum(isinstance(cell, float) for cell in row.cells) == 1
    numbered = row.cells[0] == "" != below.cells[0] and row.cells[1:] == list(range(len(row.cells) - 1))
    return numbered or (lone and len(below.cells) > len(row.cells) and row.text[-1] not in ",;|\t")


def _cell(row: Row, index: int) -> Cell:
    return row.cells[index] if index < len(row.cells) else ""


def _is_number(row: Row, index: int) -> bool:
    return isinstance(_cell(row, index), float)


def _series(cells: list[tuple[Row, Cell]]) -> Array:
    """A row's or column's values. It may end before the others, but it may have no gap."""
    while cells[-1][1] == "":
        cells.pop()
    for row, cell in cells:
        if isinstance(cell, str):
            _refuse(row, cell)
    return np.array([cell for _, cell in cells])


def _refuse(row: Row, cell: str) -> NoReturn:
    what = f"`{cell[:40]}` is not a plain number" if cell else "a value is missing"
    raise InputError(f"line {row.line}: {what}; correct it, and keep one table to a file")


def _refuse_leading_count(row: Row, values: Array) -> None:
    first, rest = values[0], values[1:]
    whole = 8 <= first <= limits.MOST_PATH_TAPS and first == np.round(first) and (rest != rest.round()).any()
    if whole and (first == len(rest) or first / 1000 > np.abs(rest).max()):
        raise InputError(
            f"line {row.line}: {first:g} looks like a length or a rate, not a tap; remove that line"
        )


def _refuse_numbered_heading(body: list[Row]) -> None:
    """pandas heads unnamed columns 0, 1, 2. Its values then show their decimal point, or 16 digits."""
    first = body[0]
    numbered = first.text == ",".join(map(str, range(len(first.cells))))
    if numbered and len(body) > 1 and re.match(r"-?0\.0(?:,|$)|-?[\d.]{18}", body[1].text):
        raise InputError(
            f"line {first.line}: `{first.text[:40]}` could be a heading or the first values; "
            "remove it, or write its numbers with a decimal point"
        )


def _names(titles: list[Row], columns: list[int]) -> list[str]:
    """Each column's heading, with its unit if a row of units follows."""
    headings = []
    for row in titles[-2:]:
        cells = [str(cell).lstrip("#%/ ") for cell in row.cells[row.cells[0] in ("#", "%") :]]
        if len(cells) > columns[-1]:
            headings.append([cells[index] for index in columns])
    if (
        len(headings) == 2
        and all(len(unit) <= 5 for unit in headings[1])
        and headings[1][0].endswith(("s", ")"))
    ):
        return [f"{name} ({unit.strip('()')})" for name, unit in zip(*headings, strict=True)]
    return headings[-1] if headings else [""] * len(columns)


def _stated_rate(rows: list[Row]) -> float | None:
    for row in rows:
        if stated := _STATED_RATE.search(row.text[:1000]):
            rate = float(stated[2]) * (1000 if "k" in (stated[1] or stated[3] or "").lower() else 1)
        elif (step := _STATED_STEP.match(row.text)) and (seconds := float(step[1].replace(",", "."))):
            rate = round(1 / seconds, -1) if len(step[1].lstrip("0.,")) >= 5 else 0
        else:
            continue
        if limits.LOWEST_RATE <= rate <= limits.HIGHEST_RATE:
            return rate
    return None
