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
    r"(?:[-+]?nan|[-+]?inf(?:inity)?|n/?a|null|none|missing|#[A-Z/0]{3,}[!?]?|#{3,}|[-?.]{1,2})",
    re.IGNORECASE,
)
# A number with something wrong in or beside it, as long as it is no date or time of day.
_LIKE_A_VALUE = re.compile(r"(?!\d{1,4}([-/.])\d\d?\1\d\d|\d\d?:\d\d)[^\w\s#%*/!]* ?(?:\d|\w?[.,]\d)")
_CLOSING_DECIMAL = re.compile(r"(?<![\w.:])(\d+[.,]\d+(?:e[-+]?\d+)?)(?=\"?(?:[,;|\t]| *$))", re.IGNORECASE)
_JOINT = re.compile(r"[,;|\s]+")
_RUN = re.compile(r"\d[-+\d.eE,;|\s]*\d")
_COUNTED_TITLE = re.compile(r"[1-9]\d*[ -]?[a-z]{2}", re.IGNORECASE)  # 512 taps, 2nd run


def sections(rows: list[Row]) -> tuple[list[Row], list[Row], list[Row]]:
    """The titles, the values and the remarks. The rows of values all start with labels, or none does."""
    labels, weights = list[int | None](), Counter[int | None]()
    for row in rows:
        numbers = 0 if _COMMENT.match(row.text) else row.numbers
        labels.append(row.labels if numbers else None)
        weights[labels[-1]] += numbers * (1 if labels[-1] else 4)  # or titles could outweigh a short table
    if not weights.total():
        raise InputError("it holds no table of numbers; save one value a line, without units")
    usual = max(weights, key=weights.__getitem__)
    inside = [index for index, label in enumerate(labels) if label == usual]
    first = next((index for index in inside if not _is_heading(rows, index)), inside[0])
    body = rows[first : inside[-1] + 1]
    for index, (row, label) in enumerate(zip(rows, labels, strict=True)):
        if first <= index <= inside[-1]:
            stray = label != usual or (bool(label) and bool(_NO_VALUE.fullmatch(row.opening)))
        elif _holds_a_series(row, body[0]):
            stray = True
        elif stated_timing(row.text) or (index < first and _is_heading(rows, index)):
            stray = False
        else:
            stray = label == 0 or (index in (first - 1, inside[-1] + 1) and _could_be_values(row, body))
        if stray:
            refuse_line(row)
    return rows[:first], body, rows[inside[-1] + 1 :]


def is_value(cell: Cell) -> bool:
    """Whether it is a number, or was meant as one."""
    return not isinstance(cell, str) or bool(_LIKE_A_VALUE.match(cell) or _NO_VALUE.fullmatch(cell))


def is_remark(row: Row) -> bool:
    """Whether a title is plainly no column's heading."""
    return bool(_COMMENT.match(row.text) or stated_timing(row.text))


def refuse_line(row: Row) -> NoReturn:
    if not row.opening:
        raise InputError(f"line {row.line}: a value is missing; fill it in")
    shown = row.opening if _NO_VALUE.fullmatch(row.opening) else row.text.strip()[:40]
    raise InputError(
        f"line {row.line}: `{shown}` is not a row of plain numbers; correct it, keep one table to a file, "
        "and put titles above it, after a #"
    )


def _is_heading(rows: list[Row], index: int) -> bool:
    """A title that starts with a number or states the rate, or pandas' numbers above unnamed columns."""
    row, below = rows[index], [row.cells[0] for row in rows[index + 1 : index + 3]]
    numbered = row.cells == ["", *range(len(row.cells) - 1)] and below == [0, 1]
    return bool(numbered or _COUNTED_TITLE.match(row.text) or stated_timing(row.text))


def _holds_a_series(row: Row, first: Row) -> bool:
    """Whether a line outside the table has more numbers in a run than a title, a heading or a total would."""
    own, usual = (max(map(len, map(_JOINT.findall, _RUN.findall(r.text))), default=0) for r in (row, first))
    return not _COMMENT.match(row.text) and own > max(4, usual + 2)


def _could_be_values(row: Row, body: list[Row]) -> bool:
    """Whether a line next to the values could be one of their rows, damaged or behind a word."""
    if not row.opening or _NO_VALUE.fullmatch(row.opening):
        return True
    if _COMMENT.match(row.text):
        return False
    if len(row.cells) > 1 and row.numbers and all(str(cell)[-1:].isdigit() for cell in row.cells):
        return True
    decimals = _CLOSING_DECIMAL.findall(row.text) if row.line < body[0].line else []
    values = (abs(cell) for one in body for cell in one.cells if not isinstance(cell, str))
    like_a_tap = decimals and min(float(one.replace(",", ".")) for one in decimals) <= 2 * max(values)
    return bool(like_a_tap) or is_value(row.opening)
