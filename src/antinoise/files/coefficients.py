"""A tuning's coefficients as firmware takes them: JSON, CSV and a C header."""

import csv
import io
import json
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from antinoise.acoustics.arrays import Array
from antinoise.design.tuning.chip.formats import WORD_BITS, Format
from antinoise.design.tuning.tuning import Tuning
from antinoise.files.kinds import COEFFICIENT_JSON, COEFFICIENT_TABLE, EXPORT
from antinoise.files.output import whole_folder
from antinoise.files.source import PathLike

FORMAT_VERSION = 1
COEFFICIENT_FILES = {
    "coefficients.json": COEFFICIENT_JSON,
    "coefficients.csv": COEFFICIENT_TABLE,
    "coefficients.h": EXPORT,
}


def write_coefficients(folder: PathLike, tuning: Tuning) -> None:
    """Write `COEFFICIENT_FILES` in `folder`, laid out for the tuning's format."""
    content = _content(tuning)
    texts = (json.dumps(content, indent=1), _table(content), _header(content, tuning.numbers))
    with whole_folder(folder) as scratch:
        for name, text in zip(COEFFICIENT_FILES, texts, strict=True):
            (scratch / name).write_text(text, encoding="ascii", newline="\n")


def _content(tuning: Tuning) -> dict[str, Any]:
    numbers, rule = tuning.numbers, tuning.rule
    sign = "+" if numbers.cmsis else "-"

    def filters(owner: Tuning) -> dict[str, Any]:
        return {name: _rows(sos, numbers).tolist() for name, sos in owner.filters.items()}

    return {
        "format_version": FORMAT_VERSION,
        "number_format": numbers.name,
        "sample_rate": tuning.sample_rate,
        "fraction_bits": numbers.fraction_bits or None,
        "post_shift": WORD_BITS - 1 - numbers.fraction_bits
        if numbers.cmsis and numbers.fraction_bits
        else None,
        "columns": ["b0", "b1", "b2", "a1", "a2"],
        "equation": f"y[n] = b0 x[n] + b1 x[n-1] + b2 x[n-2] {sign} a1 y[n-1] {sign} a2 y[n-2]",
        "filters": filters(tuning),
        "presets": [filters(preset) for preset in tuning.presets],
        "rule": rule and {"hz": rule.hz.tolist(), "levels_db": rule.levels_db.tolist()},
    }


def _rows(sos: Array, numbers: Format) -> Array:
    signed = sos * [1, 1, 1, 1, -1, -1] + 0.0 if numbers.cmsis else sos
    return numbers.integers(signed) if numbers.fraction_bits else np.delete(signed, 3, axis=1)


def _table(content: dict[str, Any]) -> str:
    text, stated = io.StringIO(), ("number_format", "sample_rate", "fraction_bits")
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["filter", "preset", "section", *content["columns"], *stated])
    for preset, filters in [("", content["filters"]), *enumerate(content["presets"])]:
        for name, rows in filters.items():
            writer.writerows([name, preset, n, *row, *map(content.get, stated)] for n, row in enumerate(rows))
    return text.getvalue()


def _header(content: dict[str, Any], numbers: Format) -> str:
    single = numbers.dtype is np.float32
    source = Path(__file__).with_name("coefficients.h.jinja").read_text(encoding="ascii")
    template = jinja2.Template(
        source, trim_blocks=True, keep_trailing_newline=True, undefined=jinja2.StrictUndefined
    )
    return template.render(
        content,
        cmsis=numbers.cmsis,
        type="int32_t" if numbers.fraction_bits else "float" if single else "double",
        literals=lambda row: ", ".join(f"{value!r}{'f' * single}" for value in row),
    )
