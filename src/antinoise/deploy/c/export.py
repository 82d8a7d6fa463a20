"""Writing a controller out as C."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from antinoise.control.controller import Controller
from antinoise.deploy.c.chip import for_a_chip
from antinoise.deploy.c.cost import Cost
from antinoise.deploy.c.source import describe, templates
from antinoise.deploy.c.trial import run_trial
from antinoise.deploy.deployed import check_deployable
from antinoise.errors import InputError
from antinoise.files import kinds
from antinoise.files.output import PathLike, check_destination, whole_folder
from antinoise.selection.network import NetworkSelector

# File names start with the controller's, so that an export into a firmware folder replaces nothing else.
_SOURCES = ("templates/antinoise.h", "templates/antinoise.c", "templates/antinoise.md")
_SELFTEST = ("runtime/antinoise_selftest.c", "templates/antinoise_vectors.h")
_SELECTOR = "antinoise_selector.onnx"


def export(
    controller: Controller,
    folder: PathLike,
    *,
    name: str = "antinoise",
    inputs: Iterable[PathLike | None] = (),
) -> Cost:
    """Write the controller as C99, with a note, a self-test and any trained selector.

    The C starts from the filter and the paths that the controller has now, and always has the limiter. The
    controller's model must have a drive limit.

    Args:
        name: Starts the names of the files and of all that the header declares, so that several controllers
            can be linked into one program.
        inputs: Files that must not be written over.
    """
    if check_deployable(controller).model.drive_limit is None:
        raise InputError(
            "the plant has no drive limit, so the C could send a speaker any level; give the largest safe "
            "sample with --drive-limit PEAK, or in Python with plant.replace(drive_limit=PEAK)"
        )
    if not re.fullmatch("[a-z][a-z0-9_]{0,31}", name):
        raise InputError(f"the name {name!r} cannot start a C name; use up to 32 small letters, digits and _")
    chip, inputs = for_a_chip(controller), list(inputs)
    selector = getattr(controller, "selector", None)
    network = selector.model if isinstance(selector, NetworkSelector) else None
    facts: dict[str, Any] = describe(chip) | {
        "chip": chip,
        "kind": type(controller).__name__,
        "selector": network and _SELECTOR,
    }
    facts["trial"] = run_trial(chip)

    def named(text: str) -> str:
        text = re.sub(r"\bantinoise(?=_|\.(?:[ch]|md)\b)", name, text)
        return text.replace("ANTINOISE_", f"{name.upper()}_")

    for source in _SOURCES:
        check_destination(Path(folder, named(Path(source).name)), inputs, kinds.EXPORT)
    # The self-test has a `main`, so it stays out of the way of a build that takes every source in a folder.
    with whole_folder(folder, inputs) as top, whole_folder(Path(folder, "selftest"), inputs) as selftest:
        for scratch, sources in ((top, _SOURCES), (selftest, _SELFTEST)):
            for source in sources:
                text = named(templates.get_template(source).render(facts))
                (scratch / named(Path(source).name)).write_text(text, "utf-8")
        if network:
            (top / named(_SELECTOR)).write_bytes(network)
    return facts["cost"]
