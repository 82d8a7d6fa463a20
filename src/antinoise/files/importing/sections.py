"""Which lines of a table are titles, which are values, and which are remarks below them.

A line that could be either is refused, since a value that is dropped or added shifts the path in time.
"""

import re
from collections import Counter
from typing import NoReturn

from antinoise.errors import InputError
from antinoise.files.importing.cells import Cell, Row
from antinoise.files.importing.timing import stated_timing

_COMMENT = re.compile(r"[\s\"]*(?:#|%|//|\*|!)")
_NO_VALUE = re.compile(
    r"[-+]?(?:nan|inf(?:inity)?|n/?a|null|none|missing|#[A-Z/0]{3,}[!?]?|#{3,}|[-?.]{1,2})", re.IGNORECASE
)
# A number with something wrong in or beside it, as long as it is no date or time of day.
_LIKE_A_VALUE = re.compile(r"(?!\d{1,4}([-/.])\d\d?\1\d\d|\d\d?:\d\d)[^\w\s#%*/!]* ?(?:\d|\w?[.,]\d)")
_COUNTED_TITLE = re.compile(r"[1-9]\d*[ -]?[a-z]{2}", re.IGNORECASE)  # 512 taps, 2nd run


def sections(rows: list[Row]) -> tuple[list[Row], list[Row]]:
    """The titles and the values. The rows of values all start with labels, or none does."""
    labels = [row.labels if row.numbers and not _COMMENT.match(row.text) else None for row in rows]
    weights = Counter[int | None]()
    for row, label in zip(rows, labels, strict=True):
        weights[label] += 0 if label is None else row.numbers * (1 if label else 4)
    if not weights.total():
        raise InputError("it holds no table of numbers; save one value a line, without units")
    usual = max(weights, key=weights.__getitem__)
    inside = [index for index, label in enumerate(labels) if label == usual]
    first, last = next((index for index in inside if not _is_heading(rows, index)), inside[0]), inside[-1]
    for index, (row, label) in enumerate(zip(rows, labels, strict=True)):
        if first <= index <= last:
            stray = label != usual or (label and _NO_VALUE.fullmatch(row.opening))
        else:
            many = label is not None and row.numbers > max(4, rows[first].numbers) + len(row.cells) // 4
            beside = index in (first - 1, last + 1) and not stated_timing(row.text)
            title = index < first and _is_heading(rows, index)
            stray = not title and (many or label == 0 or (beside and _could_be_values(row, rows[first])))
        if stray and not (index < first and stated_timing(row.text)):
            refuse_line(row)
    return rows[:first], rows[first : last + 1]


def is_value(cell: Cell) -> bool:
    """Whether it is a number, or was meant as one."""
    return not isinstance(cell, str) or bool(_LIKE_A_VALUE.match(cell) or _NO_VALUE.fullmatch(cell))


def refuse_line(row: Row) -> NoReturn:
    if not row.opening:
        raise InputError(f"line {row.line}: a value is missing; fill it in")
    shown = row.opening if _NO_VALUE.fullmatch(row.opening) else row.text.strip()[:40]
    raise InputError(
        f"line {row.line}: `{shown}` is not a row of plain numbers like the rest; correct it, and keep one "
        "table to a file, with a # before each title"
    )


def _is_heading(rows: list[Row], index: int) -> bool:
    """A title that starts with a number, or the numbers that pandas puts above unnamed columns."""
    cells, below = rows[index].cells, [row.cells[0] for row in rows[index + 1 : index + 3]]
    return bool(_COUNTED_TITLE.match(rows[index].text)) or (
        cells == ["", *range(len(cells) - 1)] and below == [0, 1]
    )


def _could_be_values(row: Row, first: Row) -> bool:
    """Whether a line next to the values could be one of their rows, damaged."""
    if not row.opening or _NO_VALUE.fullmatch(row.opening):
        return True
    beside_a_word = (
        row.line < first.line and len(row.cells) == len(first.cells) and float in map(type, row.cells)
    )
    return not _COMMENT.match(row.text) and (beside_a_word or is_value(row.opening))
