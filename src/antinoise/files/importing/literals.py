"""Arrays as C, MATLAB, Python and JSON write them. Nothing is run, so any arithmetic is refused."""

import math
import re
from dataclasses import replace
from typing import Any, NoReturn

import numpy as np

from antinoise.acoustics.arrays import Array
from antinoise.errors import InputError
from antinoise.files.importing.cells import parse
from antinoise.files.importing.contents import Contents
from antinoise.files.importing.timing import Timing, stated_timing
from antinoise.files.importing.variables import variables

_COMMENT = re.compile(r"/\*(?s:.*?)\*/|^ *%\{(?s:.*?)%\}|(?://|%|#(?! *define\b)).*", re.M)
_OPENING = re.compile(
    r"""
    (?: (?<![\w.]) \.? (?P<name>[A-Za-z_][\w.]*) "? [ \t]*
        (?P<sizes> (?:\[[\w +*]*\] [ \t]*)* )
        (?: (?:[A-Z_]+\b | __\w+) [()\w ]* )?       # PROGMEM, or an attribute
        (?: [=:] \s* | (?<=\]) (?=\{) )
      | ^[ \t]* )                                   # or no name at all
    (?: [\w.]+\( \s* )?                             # np.array(
    (?P<bracket> [\[{] ) (?= [\s\[{]* (?:\.\.\.\s*)? [-+]?\.?\d )
    """,
    re.MULTILINE | re.VERBOSE,
)
_SCALAR = re.compile(  # a number that is a statement of its own, and no part of a title
    r"""
    (?: \#\ *define\ + | (?:^|(?<=[;,{])) [ \t]* [".]? | \b (?=[\w.]+ \ *= [^;\n]* ;) )
    ([A-Za-z_][\w.]*) "? (?: [ \t]*[=:][ \t]* | [ \t]+ )
    \(? ([-+]?[\d.]+ (?:e[-+]?\d+)?) [ful]* \)? [ \t]* (?=[;,}]|$)
    """,
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)
_TOKEN = re.compile(r"[\[\]{};,\n]|[^\s\[\]{};,]+(?: [-+] [\d.e+-]+[ij]\b)?")
_CLOSING = re.compile(r"(?:\.?')?(?:, *dtype=[\w.]+)?\)?(?:\.?')?[ \t]*(?:[;,}]|$)", re.M)
_WORDS = re.compile(r"\"[^\"\n]*\"|'[^'\n]*'|^[ \t]*(?:extern|import|from)\b.*", re.M)


def holds_literal(text: str) -> bool:
    """Whether its numbers are in brackets, and not in a table under a title such as ``band = [20 2000]``."""
    code = _blanked(_COMMENT, text) if "[" in text or "{" in text else ""
    lines = [code[found.start("bracket") :].partition("\n")[0] for found in [_OPENING.search(code)] if found]
    spread = re.search(r"[\[{][^\]}]*\n", code)
    return bool(lines and (spread or not re.search(r"^[ \t]*[-+]?\.?\d", code, re.M)))


def read_literals(text: str, matlab: bool) -> Contents:
    """In MATLAB, a line break ends a row even after a comma."""
    code, spans, declared = _blanked(_COMMENT, text), list[tuple[int, int]](), {}
    arrays, rows = dict[str, Array](), list[Array]()
    while opening := _OPENING.search(code, spans[-1][1] if spans else 0):
        array, end = _array(code, opening, matlab)
        if not (closing := _CLOSING.match(code, end)) or opening["name"] in arrays:
            _refuse(code, end, "the array is changed after it is written; save its final values")
        spans.append((opening.start(), closing.end()))
        if not opening["name"]:
            rows.append(array)
            continue
        # These types say what their integers mean.
        fixed = re.search(r"\bq(7|15|31)_t\b[\w ]*$", code[max(0, opening.start() - 80) : opening.start()])
        arrays[opening["name"]] = array / 2 ** int(fixed[1]) if fixed else array
        declared[opening["name"]] = opening
    if len({row.shape for row in rows}) > 1:
        raise InputError("it holds several arrays with no names; name them, or keep one to a file")
    arrays |= {"values": np.squeeze(rows)} if rows else {}
    kept = zip([0, *(end for _, end in spans)], [*(start for start, _ in spans), len(code)], strict=True)
    scalars, timing = dict[str, Any](), Timing()
    for start, end in kept:
        scalars |= {found[1]: parse(found[2]) for found in _SCALAR.finditer(code, start, end)}
        _refuse_other_numbers(code, start, end, arrays)
    for name, opening in declared.items():
        arrays[name] = _as_declared(arrays[name], opening, scalars, code)
    for remark in (*_COMMENT.findall(text), code[: spans[0][0]]):
        for line in remark.split("\n"):
            timing &= stated_timing(line) or Timing()
    contents = variables({name: np.array(value) for name, value in scalars.items()} | arrays)
    return replace(contents, timing=timing & contents.timing)


def _array(code: str, opening: re.Match[str], matlab: bool) -> tuple[Array, int]:
    """The values from an opening bracket on, and where they end."""
    stack, last = list[list[list[Any]]](), ""  # for each open bracket, its rows
    for found in _TOKEN.finditer(code, opening.start("bracket")):
        token = found[0]
        if token in "[{":
            stack.append([[]])
        elif token in "]}":
            rows = [row for row in stack.pop() if row]
            flat = len({len(row) for row in rows}) != 1 and not matlab  # long lines, wrapped
            if not (flat or matlab or opening["name"]) and min(len(rows), len(rows[0])) > 1:
                cause = "these lines could be rows, or one wrapped path; end each with ; or with a comma"
                _refuse(code, opening.start("bracket"), cause)
            values = [value for row in rows for value in row] if flat or len(rows) == 1 else rows
            if stack:
                stack[-1][-1].append(values)
                last = token
                continue
            try:
                return np.array(values), found.end()
            except ValueError:
                _refuse(code, found.start(), "the array's rows differ in length; correct them")
        elif token == ";" or (
            token == "\n" and opening["bracket"] == "[" and last not in "...]" and (matlab or last != ",")
        ):
            stack[-1].append([])
            matlab |= token == ";"
        elif token == "," and last in ",[{":
            _refuse(code, found.start(), "a value is missing; correct it")
        elif token not in ",\n":
            continued = (
                token.endswith("...")
                and opening["name"]
                and code[found.end() : found.end() + 200].lstrip(" ")[:1] == "\n"
            )
            written = token.removesuffix("...") if continued else token
            value = parse(re.sub(r"(?<=[\d.])[fFuUlL]+$", "", written))
            if isinstance(value, str) and value:
                _refuse(code, found.start(), f"`{token[:40]}` is not a plain number; write out every value")
            stack[-1][-1] += [value] if written else []
            token = "..." if continued else token
        last = last if token == "\n" else token
    _refuse(code, opening.start("bracket"), "the array that starts here never ends; copy the file again")


def _as_declared(array: Array, opening: re.Match[str], scalars: dict[str, Any], code: str) -> Array:
    sizes = [
        scalars.get(size.strip(), parse(size.strip())) for size in re.findall(r"\[(.*?)\]", opening["sizes"])
    ]
    if not sizes or not all(isinstance(size, int) and size > 0 for size in sizes):
        return array
    if math.prod(sizes) != array.size:
        cause = (
            f"`{opening['name']}` is declared with {math.prod(sizes)} values and has {array.size}; correct it"
        )
        _refuse(code, opening.start(), cause)
    return array.reshape(sizes)


def _refuse_other_numbers(code: str, start: int, end: int, arrays: dict[str, Array]) -> None:
    """Between the arrays there may be declarations and single numbers, and above them titles."""
    rest = _blanked(_WORDS, _blanked(_SCALAR, code[start:end]))
    if start == 0:
        rest = _blanked(re.compile(r"^[A-Za-z][^=(\[{\n]*$", re.M), rest)
    changed = (
        found
        for found in re.finditer(r"(?<![\w.])([\w.]+) *(?:\([^()\n]*\))? *[-+*/]?=", rest)
        if start and found[1] in arrays
    )
    if other := next(changed, None) or re.search(r"(?<![\w.])\.?\d", rest):
        _refuse(
            code, start + other.start(), "only plain arrays and single numbers are read; remove that line"
        )


def _blanked(pattern: re.Pattern[str], text: str) -> str:
    """With spaces for what matches, so that every line keeps its number."""
    return pattern.sub(lambda found: re.sub(".", " ", found[0]), text)


def _refuse(code: str, at: int, cause: str) -> NoReturn:
    line = code.count("\n", 0, at) + 1
    raise InputError(f"line {line}: {cause}")
