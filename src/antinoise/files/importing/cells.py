"""From text to cells: which separator and which decimal mark a table uses."""

import csv
import re
import unicodedata
from dataclasses import dataclass
from itertools import pairwise

from antinoise.errors import InputError

Cell = float | str  # an empty cell is ""

_SEPARATORS = ("\t", ";", "|", ",", None)  # None is any run of spaces
_NUMBER = {
    ".": re.compile(r"[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:[ed][-+]?\d+)?", re.IGNORECASE | re.ASCII),
    ",": re.compile(r"[-+]?(?:\d+(?:,\d+)?|,\d+)(?:[ed][-+]?\d+)?", re.IGNORECASE | re.ASCII),
}
_WORD = re.compile(r"[^\W\d]{2}")
_TYPOGRAPHY = str.maketrans({"\N{MINUS SIGN}": "-", "[": " ", "]": " "})
_SAMPLE_LINES, _SAMPLE_CHARACTERS = 400, 4000


@dataclass(frozen=True)
class Row:
    line: int
    text: str
    cells: list[Cell]


def split_rows(text: str) -> list[Row]:
    """Every line that is not blank, with its numbers parsed."""
    lines = [
        line.rstrip(" ") for line in unicodedata.normalize("NFKC", text).translate(_TYPOGRAPHY).split("\n")
    ]
    separator, mark = _dialect([line for line in lines if line.strip()])
    rows = []
    for number, line in enumerate(lines, 1):
        cells = [_parse(cell, mark) for cell in _split(line, separator)]
        while cells and cells[-1] == "":
            cells.pop()
        if cells:
            rows.append(Row(number, line, cells))
    return rows


def _split(line: str, separator: str | None) -> list[str]:
    if '"' in line:
        try:
            cells = next(csv.reader([line], delimiter=separator or " ", skipinitialspace=True))
        except csv.Error:
            cells = [line]
    else:
        cells = line.split(separator)
    return [cell.strip().strip("'") for cell in cells]


def _parse(cell: str, mark: str) -> Cell:
    return float(cell.lower().replace(",", ".").replace("d", "e")) if _NUMBER[mark].fullmatch(cell) else cell


def _dialect(lines: list[str]) -> tuple[str | None, str]:
    """The separator and decimal mark under which the most digits belong to numbers."""
    plain = [line for line in lines if not _WORD.search(line) and re.search(r"\d", line)]
    source = plain if 2 * sum(map(len, plain)) > sum(map(len, lines)) else lines
    sample = [line[:_SAMPLE_CHARACTERS] for line in source[:: len(source) // _SAMPLE_LINES + 1]]

    def numbers(separator: str | None, mark: str) -> list[str]:
        return [cell for line in sample for cell in _split(line, separator) if _NUMBER[mark].fullmatch(cell)]

    found = {(separator, mark): numbers(separator, mark) for separator in _SEPARATORS for mark in ".,"}
    digits = {dialect: sum(map(str.isdigit, "".join(cells))) for dialect, cells in found.items()}
    separator, mark = max(digits, key=digits.__getitem__)
    if mark == "," and separator != "," and digits[",", "."] == digits[separator, mark]:
        return (",", ".") if _comma_separates(lines, plain) else (separator, mark)
    if mark == "," or separator == ";":
        _refuse_thousands([cell for cell in found[separator, mark] if mark in cell])
    return separator, mark


def _comma_separates(lines: list[str], plain: list[str]) -> bool:
    """Whether lines like ``3,25`` are two whole numbers rather than one with a decimal comma."""
    pairs = [line.strip().split(",") for line in plain]
    if any(pair[0] == "-0" or (len(pair) > 1 and re.match(r"0\d", pair[1])) for pair in pairs):
        _refuse_thousands([line.strip() for line in plain if "," in line])
        return False
    above = lines[max(lines.index(plain[0]) - 1, 0)] if plain else ""
    if re.fullmatch(r"[^,\d][^,]*,[^,\d ][^,]*", above) and all(len(pair) == 2 for pair in pairs):
        return True
    firsts = [int(pair[0]) for pair in pairs if re.fullmatch(r"\d{1,9}", pair[0])]
    if len(firsts) == len(pairs) and all(later == first + 1 for first, later in pairwise(firsts)):
        raise InputError(
            f"`{(plain or lines)[0][:40]}` could be two columns or one number with a decimal comma; "
            "save it with decimal points, or with semicolons between columns"
        )
    _refuse_thousands([line.strip() for line in plain if "," in line])
    return False


def _refuse_thousands(cells: list[str]) -> None:
    if cells and all(re.fullmatch(r"[-+]?[1-9]\d{0,2}[.,]\d{3}", cell) for cell in cells):
        raise InputError(
            f"`{cells[0]}` could have a decimal mark or a thousands separator; "
            "save the numbers without thousands separators, or with another number of decimals"
        )
