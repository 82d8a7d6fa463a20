"""From text to cells: which separator and which decimal mark a table uses."""

import csv
import re
import unicodedata
from collections.abc import Sequence
from itertools import pairwise, takewhile
from typing import NamedTuple

from antinoise.errors import InputError

Cell = int | float | complex | str  # an int was written without decimals, and an empty cell is ""

_SEPARATORS = ("\t", ";", "|", ",", None)  # None is any run of spaces
_MOST_LINES_JUDGED = 4000  # for the separator and the decimal mark, evenly spread
_UNSIGNED = r"(?:\d+(?:\.\d*)?|\.\d+)(?:[ed][-+]?\d+)?"
_NUMBER = rf"[-+]?{_UNSIGNED}|\(?(?:[-+]?{_UNSIGNED} ?(?=[-+]))?[-+]? ?{_UNSIGNED}[ij]\)?"
_NUMBERS = {mark: re.compile(_NUMBER.replace(r"\.", f"[{mark}]"), re.I | re.ASCII) for mark in ".,"}
_DECIMAL = re.compile(r"-?\d+\.\d+(?:[eE][-+]\d+)?", re.ASCII)
_DIGIT = re.compile(r"\d")
_WORDS_OR_DATE = re.compile(r"[^\W\d]{2}|\d:\d|\d([-/])\d\d?\1\d|(?<![\d.])\d+\.\d+\.\d")


class Row(NamedTuple):
    line: int
    text: str
    cells: list[Cell]
    separator: str | None

    @property
    def numbers(self) -> int:
        return len(self.cells) - list(map(type, self.cells)).count(str)

    @property
    def labels(self) -> int:
        """How many cells come before the numbers, up to the last that holds text."""
        if self.cells and not isinstance(self.cells[0], str):
            return 0
        before = takewhile(lambda cell: isinstance(cell, str), self.cells)
        return max((at + 1 for at, cell in enumerate(before) if cell), default=0)

    @property
    def opening(self) -> str:
        return next((str(cell) for cell in self.cells if cell != ""), "")

    def cell(self, at: int) -> Cell:
        return self.cells[at] if at < len(self.cells) else ""


def plain_text(text: str) -> str:
    """With ASCII for typographic digits, spaces and minus signs, and one kind of line break."""
    return re.sub(r"\r\n?", "\n", unicodedata.normalize("NFKC", text).replace("\N{MINUS SIGN}", "-"))


def split_rows(text: str, separators: Sequence[str | None] = _SEPARATORS) -> list[Row]:
    """Every line that is not blank. A lone ``""`` is not: that is how a missing value is written."""
    lines = text.split("\n")
    separator, mark = _dialect([line for line in lines if line.strip()], separators)
    rows = (
        Row(number, line, [parse(cell, mark) for cell in split(line, separator)], separator)
        for number, line in enumerate(lines, 1)
    )
    return [row for row in rows if row.cells.count("") < len(row.cells) or row.text.strip() == '""']


def split(line: str, separator: str | None) -> list[str]:
    cells = line.split(separator)
    if '"' in line and len(line) < csv.field_size_limit():
        cells = next(csv.reader([line.strip(" ")], delimiter=separator or " ", skipinitialspace=True))
    return [cell.strip().strip("'") for cell in cells]


def parse(cell: str, mark: str = ".") -> Cell:
    if mark == "." and _DECIMAL.fullmatch(cell):  # nearly every cell of a long table
        return float(cell)
    if not _NUMBERS[mark].fullmatch(cell):
        return cell
    if len(cell) < 16 and cell.lstrip("+-").isdigit():
        return int(cell)
    plain = cell.lower().replace(",", ".").replace("d", "e")
    return complex(re.sub("[ ()]", "", plain).replace("i", "j")) if plain[-1] in "ij)" else float(plain)


def _dialect(lines: list[str], separators: Sequence[str | None]) -> tuple[str | None, str]:
    """The separator and decimal mark under which the most digits belong to numbers."""
    some = lines[:: len(lines) // _MOST_LINES_JUDGED + 1]
    plain = _plain(some)
    # Rows with labels have words too, and titles have digits, but far fewer.
    digits_in = [len(_DIGIT.findall(line[:4000])) for line in some]
    most = max(digits_in, default=0)
    fullest = [line for line, count in zip(some, digits_in, strict=True) if 2 * count > most]
    source = plain if 4 * sum(map(len, plain)) > sum(digits_in) else fullest
    sample = [line[:4000] for line in source[:: len(source) // 400 + 1]]
    found = {
        (separator, mark): [c for line in sample for c in split(line, separator) if number.fullmatch(c)]
        for separator in separators
        for mark, number in _NUMBERS.items()
    }
    digits = {dialect: sum(map(str.isdigit, "".join(cells))) for dialect, cells in found.items()}
    separator, mark = max(digits, key=digits.__getitem__)
    if mark == "," and separator != "," and digits.get((",", ".")) == digits[separator, mark]:
        plain = _plain(lines)
        heading = lines[max([line.strip() for line in lines].index(plain[0]) - 1, 0)] if plain else ""
        if _comma_separates([line.split(",") for line in plain], heading):
            return ",", "."
    marked = [cell for cell in found[separator, mark] if mark in cell and (mark == "," or separator == ";")]
    if marked and all(re.fullmatch(r"[-+]?[1-9]\d{0,2}[.,]\d{3}", cell) for cell in marked):
        raise InputError(
            f"`{marked[0]}` could have a decimal mark or a thousands separator; "
            "save the numbers without thousands separators, or with another number of decimals"
        )
    return separator, mark


def _plain(lines: list[str]) -> list[str]:
    return [line.strip() for line in lines if not _WORDS_OR_DATE.search(line) and _DIGIT.search(line)]


def _comma_separates(pairs: list[list[str]], heading: str) -> bool:
    """Whether lines like ``3,25`` are two whole numbers rather than one with a decimal comma."""
    if not pairs or any(len(pair) != 2 or pair[0] == "-0" or re.match(r"0\d", pair[1]) for pair in pairs):
        return False
    if re.fullmatch(r"[^,\d][^,]*,[^,\d ][^,]*", heading):
        return True
    counts = all(a[0].isdigit() and b[0] == str(int(a[0][:9]) + 1) for a, b in pairwise(pairs))
    if counts or all(pair[1] in ("0", "1") for pair in pairs):
        raise InputError(
            f"`{','.join(pairs[0])[:40]}` could be two columns or one number with a decimal comma; "
            "save it with decimal points, or with semicolons between columns"
        )
    return False
