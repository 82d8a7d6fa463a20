"""The text of a controller's C: the translated parts, between the little that is written by hand."""

import re
from pathlib import Path
from typing import Any

import jinja2

from antinoise import limits
from antinoise.acoustics.arrays import LARGEST_VALUE
from antinoise.control import generated
from antinoise.control.auto import AutoCoprocessor
from antinoise.control.controller import Controller
from antinoise.control.frame import coprocessor
from antinoise.control.messages import UNCHANGED
from antinoise.control.sample import exchange, filter, loop, stepping
from antinoise.control.work import step_macs, work_macs
from antinoise.deploy.c.cost import Cost
from antinoise.deploy.c.translator.program import Program
from antinoise.deploy.c.translator.state import State, definition
from antinoise.deploy.c.translator.statements import translate
from antinoise.native.parts import Part

MOST_TABLE_VALUES = 2**24
_CALLS_BYTES = 128  # the hand-written calls' own members, and room to align the state
_SAMPLE_LOOP = (
    *(stepping.set_inputs, stepping.hop_is_full, stepping.drive_one, stepping.get_drives),
    *(loop.log_sample, loop.bad_samples, filter.copy_filter),
    *(exchange.end_hop, exchange.stage_command, exchange.commit_command),
)
# A compiled co-processor's `frame` has a `report`, a `command`, and a `stage` that is 0 between hops.
_WORK: dict[type, Any] = {AutoCoprocessor: coprocessor.work, generated.Generating: generated.work}

templates = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parent),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    keep_trailing_newline=True,
)
templates.filters |= {
    "literal": repr,
    "definition": definition,
    "declaration": lambda table: table.partition(" = ")[0] + ";",
}


def describe(chip: Controller) -> dict[str, Any]:
    """What the templates need to know."""
    model, filters = chip.model, 0 if chip.bank is None else len(chip.bank)
    values = (1 + filters) * chip.start.size + sum(path.size for path in model.paths.values())
    limits.at_most(values, MOST_TABLE_VALUES, "values in the C tables (use fewer taps or filters)")
    roots: dict[str, Part] = {"loop": chip.loop, "exchange": chip.mailbox}
    routines: list[Any] = list(_SAMPLE_LOOP)
    if isinstance(chip.coprocessor, AutoCoprocessor | generated.Generating):
        roots["frame"] = chip.coprocessor.frame
        routines += [exchange.read_report, _WORK[type(chip.coprocessor)]]
    program = Program(roots)
    *_, last = [translate(program, routine) for routine in routines]
    program.macro("loop", "adaptive", chip.adaptive)
    program.macro("the", "unchanged", UNCHANGED)
    program.macro("the", "largest_value", LARGEST_VALUE)
    state = State(program, "antinoise")
    rows = max(chip.loop.filter.references, 1)  # C has no empty arrays
    report_floats = (
        rows + chip.loop.microphones + model.speakers
    ) * chip.hop + model.speakers * rows * chip.taps
    slices = work_macs(chip)
    cost = Cost(
        state.size + _CALLS_BYTES,
        state.table_bytes,
        4 * report_floats + 48,
        *map(round, (*step_macs(chip), max(slices, default=0), sum(slices))),
    )
    calls = templates.get_template("runtime/calls.c").render(work="frame" in roots and last)
    sizes = {
        "SAMPLE_RATE": model.sample_rate,
        "REFERENCES": chip.loop.references,
        "SPEAKERS": model.speakers,
        "MICROPHONES": chip.loop.microphones,
        "EARS": chip.rig.aimed.microphones,
        "FILTER_INPUTS": chip.loop.filter.references,
        "TAPS": chip.taps,
        "SECONDARY_TAPS": chip.loop.secondary.responses.shape[2],
        "FILTERS": filters,
        "HOP": chip.hop,
        "STATE_BYTES": cost.state_bytes,
    }
    primitives = primitives_for("".join([*program.functions.values(), calls]))
    return {
        "program": program,
        "state": state,
        "calls": calls,
        "primitives": primitives,
        "sizes": sizes,
        "rows": "ANTINOISE_FILTER_INPUTS" if chip.loop.filter.references else rows,
        "cost": cost,
    }


def primitives_for(code: str) -> str:
    """Those that it calls, since compilers warn of the others."""
    paragraphs = templates.get_template("runtime/primitives.c").render().strip().split("\n\n")
    names = [re.search(r"^static [^(]*?(\w+)\(", paragraph, re.MULTILINE) for paragraph in paragraphs]
    return "\n\n".join(
        p for p, name in zip(paragraphs, names, strict=True) if not name or re.search(rf"\b{name[1]}\(", code)
    )
