"""The numbers that the C runtime is built with, all read from a Python sample loop."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from antinoise import limits
from antinoise.acoustics.arrays import LARGEST_VALUE, Array, fit_length
from antinoise.control.controller import Controller
from antinoise.control.loop import guard
from antinoise.control.loop.law import LEAST_POWER
from antinoise.control.sample_loop import REGULARISER

MOST_TABLE_VALUES = 2**24
_SCALAR_BYTES = 512  # room for the state's single values, its padding and its alignment


@dataclass(frozen=True)
class Cost:
    """What an exported controller needs of its processor. The bytes hold for any word size."""

    state_bytes: int
    table_bytes: int
    report_bytes: int
    macs_per_sample: int


def describe(controller: Controller, hop: int) -> dict[str, Any]:
    """What the templates need to know of a fresh, guarded `controller`."""
    model, state, bank = controller.model, controller.loop.state, controller.bank
    filters = 0 if bank is None else len(bank)
    limits.at_most(
        (1 + filters) * controller.start.size + model.secondary.size + state.feedback.size,
        MOST_TABLE_VALUES,
        "values in the C tables (use fewer taps or filters)",
    )
    tables = {
        "START": controller.start,
        "SECONDARY": model.secondary,
        "BANK": np.zeros(1) if bank is None else fit_length(bank.filters, controller.taps),
    }
    if state.feedback.size:
        tables["FEEDBACK"] = state.feedback[..., ::-1]
    cost = _cost(controller, tables, hop)
    sizes = {
        "SAMPLE_RATE": model.sample_rate,
        "REFERENCES": model.references,
        "SPEAKERS": model.speakers,
        "MICROPHONES": model.microphones,
        "TAPS": controller.taps,
        "SECONDARY_TAPS": model.secondary.shape[2],
        "FILTERS": filters,
        "HOP": hop,
        "STATE_BYTES": cost.state_bytes,
    }
    return {
        "model": model,
        "sizes": sizes,
        "constants": _constants(controller),
        "guard": _fields(state.guard),
        "tables": tables,
        "cost": cost,
    }


def _constants(controller: Controller) -> dict[str, float]:
    state = controller.loop.state
    registers = _fields(state.registers)
    taken = ("normalised", "step_size", "regulariser_scale", "regulariser_decay")
    return {
        "FEEDBACK_TAPS": state.feedback.shape[2],
        "DRIVE_LIMIT": min(registers["drive_limit"], LARGEST_VALUE),
        "LARGEST_VALUE": LARGEST_VALUE,
        "LEAST_POWER": LEAST_POWER,
        "REGULARISER": REGULARISER,
        **{name.upper(): registers[name] for name in taken},
        **{
            name: value
            for name, value in vars(guard).items()
            if name.isupper() and type(value) in (int, float)
        },
    }


def _fields(record: Array) -> dict[str, Any]:
    return dict(zip(record.dtype.names or (), record[0].item(), strict=True))


def _cost(controller: Controller, tables: dict[str, Array], hop: int) -> Cost:
    model, state, weights = controller.model, controller.loop.state, controller.start.size
    history = max(controller.taps, model.secondary.shape[2])
    lines = model.references * history + model.microphones * weights
    lines += model.speakers * max(state.feedback.shape[2], 1)
    floats = 3 * weights + 2 * model.secondary.size + 2 * lines + model.speakers
    updates = model.microphones * weights if controller.step_size else 0
    return Cost(
        state_bytes=4 * floats + state.guard.nbytes + state.offsets.nbytes + _SCALAR_BYTES,
        table_bytes=4 * sum(table.size for table in tables.values()),
        report_bytes=4 * (len(state.log) * hop + weights) + 48,
        macs_per_sample=weights + model.references * model.secondary.size + state.feedback.size + updates,
    )
