"""Writing a controller out as C."""

from collections.abc import Iterable
from pathlib import Path

import jinja2
import numpy as np

from antinoise.acoustics.arrays import Array
from antinoise.control.controller import Controller
from antinoise.deploy.c.tables import Cost, describe
from antinoise.deploy.c.trial import run_trial
from antinoise.deploy.deployed import deployed
from antinoise.errors import InputError
from antinoise.files.output import PathLike, whole_folder
from antinoise.selection.network import NetworkSelector

# Every name starts with the project's, so that an export into a firmware folder replaces nothing else.
_SOURCES = ("templates/antinoise.h", "templates/antinoise.c", "templates/antinoise.md")
_SELFTEST = ("runtime/antinoise_selftest.c", "templates/antinoise_vectors.h")
_SELECTOR = "antinoise_selector.onnx"
_IDLE_HOP_S = 0.032  # the reports of a controller that has no co-processor of its own
_VALUES_IN_A_ROW = 6


def export(controller: Controller, folder: PathLike, *, inputs: Iterable[PathLike | None] = ()) -> Cost:
    """Write the controller's sample loop as C99, with a note, a self-test and any trained selector.

    The C starts as the controller does after `reset`, and always has the guard. No file in `inputs` is
    written over. The controller's model must have a drive limit.
    """
    loop = deployed(controller)
    if loop.model.drive_limit is None:
        raise InputError(
            "the plant has no drive limit, so the C could send a speaker any level; give the largest safe "
            "sample with --drive-limit PEAK, or in Python with plant.replace(drive_limit=PEAK)"
        )
    idle_hop = round(_IDLE_HOP_S * loop.model.sample_rate)
    facts = describe(loop, idle_hop if controller.coprocessor is None else controller.hop)
    selector = getattr(controller, "selector", None)
    network = selector.model if isinstance(selector, NetworkSelector) else None
    facts |= {
        "name": type(controller).__name__,
        "start": _start_in_words(loop),
        "selector": network and _SELECTOR,
        "trial": run_trial(loop),
    }
    templates, inputs = _templates(), list(inputs)
    # The self-test has a `main`, so it stays out of the way of a build that takes every source in a folder.
    with whole_folder(folder, inputs) as top, whole_folder(Path(folder, "selftest"), inputs) as selftest:
        for scratch, names in ((top, _SOURCES), (selftest, _SELFTEST)):
            for name in names:
                (scratch / Path(name).name).write_text(templates.get_template(name).render(facts), "utf-8")
        if network:
            (top / _SELECTOR).write_bytes(network)
    return facts["cost"]


def _start_in_words(loop: Controller) -> str:
    if not loop.start.any():
        return "zeros"
    return "the broadband filter" if loop.step_size else "its fixed filter"


def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters |= {"literal": repr, "definition": _definition}
    return templates


def _definition(table: Array, name: str) -> str:
    """A flat array of floats. Nine digits bring single precision back exactly."""
    values = [f"{value:.8e}f," for value in table.astype(np.float32).ravel().tolist()]
    rows = (" ".join(values[at : at + _VALUES_IN_A_ROW]) for at in range(0, len(values), _VALUES_IN_A_ROW))
    shape = "".join(f"[{size}]" for size in table.shape)
    return f"static const float {name}[{table.size}] = {{ /* {shape} */\n    " + "\n    ".join(rows) + "\n};"
