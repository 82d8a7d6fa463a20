"""LabVIEW measurement files (.lvm): a header, then segments that each have a header, headings and rows."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from antinoise.errors import InputError
from antinoise.files.importing.cells import Row, split, split_rows
from antinoise.files.importing.columns import Column, table_contents
from antinoise.files.importing.contents import Contents
from antinoise.files.importing.timing import Timing, written_step

SIGNATURE = re.compile(r"\A\s*LabVIEW Measurement")


@dataclass
class _Segment:
    facts: dict[str, list[str]] = field(default_factory=dict)
    rows: list[Row] = field(default_factory=list)

    def numbers(self, name: str) -> list[str]:
        cells = self.facts.get(name, [])
        return [
            c.replace(",", ".") for c in cells if re.fullmatch(r"-?\d{1,20}([.,]\d*)?(E[-+]?\d\d?)?", c, re.I)
        ]

    def number(self, name: str) -> float:
        return float(next(iter(self.numbers(name)), 0))

    def follows(self, earlier: _Segment) -> bool:
        """Whether it starts where `earlier` ends, as closely as a rounded step can show."""
        length_s, passed_s = (
            len(earlier.rows) * self.number("Delta_X"),
            self.number("X0") - earlier.number("X0"),
        )
        return (
            self.facts["X_Value"] == earlier.facts["X_Value"] and abs(passed_s - length_s) < 0.03 * length_s
        )


def read_labview(text: str) -> Contents:
    """Segments that follow on in time are one recording. Others are parts, counted from 0."""
    separator = "," if re.search(r"^Separator\WComma", text, re.M) else "\t"
    runs, earlier = list[_Segment](), None
    for segment in _segments(split_rows(text, [separator])):
        if len(segment.rows) < segment.number("Samples"):
            raise InputError(f"it ends short of its {segment.number('Samples'):g} samples; copy it again")
        if earlier and segment.follows(earlier):
            runs[-1].rows += segment.rows
        else:
            runs.append(replace(segment, rows=list(segment.rows)))
        earlier = segment
    if not runs:
        raise InputError("it holds no rows under LabVIEW's X_Value heading; copy it again")
    if len(runs) == 1:
        return _contents(runs[0])
    return Contents(parts={str(index): partial(_contents, run) for index, run in enumerate(runs)})


def _segments(rows: list[Row]) -> Iterator[_Segment]:
    segment, special = _Segment(), False
    for row in rows:
        key, *cells = split(row.text, row.separator)
        if special or key == "***Start_Special***":
            special = key != "***End_Special***"
        elif "X_Value" in segment.facts and key not in ("Channels", "LabVIEW Measurement", "Notes"):
            segment.rows.append(row)
        elif segment.rows:
            yield segment
            segment = _Segment()
        else:
            segment.facts[key] = cells
    if segment.rows:
        yield segment


def _contents(segment: _Segment) -> Contents:
    names, columns = ["X_Value", *segment.facts["X_Value"]], []
    spectral = "Frequency" in segment.facts.get("X_Dimension", [])
    for row in segment.rows:
        if any(cell != "" for cell in row.cells[len(names) :]) and "Comment" not in names:
            raise InputError(f"line {row.line} has more values than there are headings; correct it")
    for at, name in enumerate(names):
        cells = [row.cells[at] if at < len(row.cells) else "" for row in segment.rows]
        while cells and cells[-1] == "":
            cells.pop()
        if name == "Comment" or not cells:
            continue
        if damaged := [row for row, cell in zip(segment.rows, cells, strict=False) if isinstance(cell, str)]:
            raise InputError(f"line {damaged[0].line}: `{name}` has no plain number; correct it")
        columns.append(Column("Hz" if spectral and name == "X_Value" else name, at, np.array(cells)))
    if spectral and not any(column.name == "Hz" for column in columns):
        hz = segment.number("X0") + segment.number("Delta_X") * np.arange(len(segment.rows))
        columns.insert(0, Column("Hz", 0, hz))
    contents = table_contents(columns)
    timing = contents.timing
    for step in [] if spectral else segment.numbers("Delta_X"):
        timing &= written_step(step)
    if timing.sample_rate and not any(column.name == "X_Value" for column in columns):
        timing &= Timing(
            start=round(segment.number("X0") * timing.sample_rate) * (abs(segment.number("X0")) < 1)
        )
    return replace(contents, timing=timing)
