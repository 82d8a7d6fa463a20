"""A tuning's figures as tables, for the terminal and the page."""

import numpy as np

from antinoise.acoustics.arrays import Array
from antinoise.design.tuning.result import TuningResult

Table = tuple[list[str], list[list[str]]]
_SILENT_DBFS = -200


def plant_table(result: TuningResult) -> Table:
    """A row for each wearer, then for each plant that need only stay stable."""
    found, presets = result.fitted, result.presets
    columns = {"Reduction (dB)": _cells(found.reduction_db)}
    if result.held_out:
        columns["Left out (dB)"] = _cells(result.held_out.reduction_db)
    if presets:
        columns["Preset"] = _cells(presets.picks, 0)
        columns["With it (dB)"] = _cells(presets.fitted.reduction_db)
        columns["With presets, left out (dB)"] = _cells(presets.held_out.reduction_db)
    columns |= {
        "Boost (dB)": _cells(found.boost_db),
        "Peak sensitivity (dB)": _cells(found.sensitivity_db),
        "Gain margin (dB)": _cells(found.gain_margin_db),
        "Phase margin (degrees)": _cells(found.phase_margin_deg, 0),
    }
    rows = [
        [name, *(cells[index] if index < len(cells) else "" for cells in columns.values())]
        for index, name in enumerate(result.ears.names)
    ]
    return ["Plant", *columns], rows


def limit_table(result: TuningResult) -> Table:
    """Each limit, beside the worst that any plant gives."""
    limits, audits = result.limits, {"Worst plant": result.fitted, "Worst wearer, left out": result.held_out}
    shown = {title: found for title, found in audits.items() if found}
    rows = (
        ("Peak sensitivity, at most (dB)", "sensitivity_db", np.max),
        ("Gain margin, at least (dB)", "gain_margin_db", np.min),
        ("Phase margin, at least (degrees)", "phase_margin_deg", np.min),
        ("Boost, at most (dB)", "boost_db", np.max),
        ("Feedforward gain below 20 Hz, at most (dB)", "rumble_gain_db", np.max),
    )
    return ["Figure", "Limit", *shown], [
        [
            title,
            f"{getattr(limits, key):g}",
            *_cells(np.array([worst(getattr(found, key)) for found in shown.values()])),
        ]
        for title, key, worst in rows
    ]


def arithmetic_table(result: TuningResult) -> Table:
    titles = [
        "Filter",
        "Noise (dBFS, A)",
        "Limit cycle (dBFS, A)",
        "Offset (dBFS)",
        "Overloads at (dBFS)",
        "Headroom (dB)",
    ]
    return titles, [
        [
            name.replace("_", "-").capitalize(),
            *("none" if value < _SILENT_DBFS else f"{value:z.1f}" for value in found),
        ]
        for name, found in result.arithmetic.items()
    ]


def _cells(values: Array, digits: int = 1) -> list[str]:
    """A margin is unbounded where the loop never reaches the crossing that defines it."""
    return [f"{value:z.{digits}f}" if np.isfinite(value) else "-" for value in values]
