"""Writing a controller out as C."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from antinoise.control.algorithms import OwnRule
from antinoise.control.controller import Controller
from antinoise.control.gfanc import GFANC
from antinoise.control.tuned import Tuned
from antinoise.deploy.c.chip import for_a_chip
from antinoise.deploy.c.cost import Cost
from antinoise.deploy.c.source import describe, templates
from antinoise.deploy.c.trial import run_trial
from antinoise.deploy.c.tuning import describe_tuning
from antinoise.deploy.deployed import check_deployable
from antinoise.design.tuning.tuning import Tuning
from antinoise.errors import InputError
from antinoise.files import kinds
from antinoise.files.output import PathLike, check_destination, whole_folder
from antinoise.selection.network import NetworkSelector

# File names start with the controller's, so that an export into a firmware folder replaces nothing else.
_SOURCES = ("templates/antinoise.h", "templates/antinoise.c", "templates/antinoise.md")
_SELFTEST = ("runtime/antinoise_selftest.c", "templates/antinoise_vectors.h")
_FOR_TUNINGS = {_SOURCES[2]: "templates/tuning.md", _SELFTEST[0]: "runtime/tuning_selftest.c"}
_SELECTOR = "antinoise_selector.onnx"
_NO_C = {
    OwnRule: "its update rule works on NumPy arrays; run it live, or export a built-in algorithm",
    GFANC: "its weights are worked out in Python; export Generated, which computes its filter on the chip",
}


def export(
    controller: Controller | Tuned | Tuning,
    folder: PathLike,
    *,
    name: str = "antinoise",
    inputs: Iterable[PathLike | None] = (),
) -> Cost:
    """Write the controller as C99, with a note, a self-test and any trained selector.

    The C starts from the filter and the paths that the controller has now, and has the limiter. The
    controller's model must have a drive limit.

    Args:
        name: Starts the names of the files and of all that the header declares, so that several controllers
            can be linked into one program.
        inputs: Files that must not be written over.
    """
    if isinstance(controller, Tuning):
        controller = Tuned(controller)
    for kind, why in _NO_C.items():
        if isinstance(controller, kind):
            raise InputError(f"{type(controller).__name__} cannot be exported, since {why}")
    _check_limited(controller)
    if not re.fullmatch("[a-z][a-z0-9_]{0,31}", name):
        raise InputError(f"the name {name!r} cannot start a C name; use up to 32 small letters, digits and _")
    selector, inputs = getattr(controller, "selector", None), list(inputs)
    network = selector.model if isinstance(selector, NetworkSelector) else None
    facts: dict[str, Any]
    if isinstance(controller, Tuned):
        facts, replaced = describe_tuning(controller), _FOR_TUNINGS
    else:
        chip, replaced = for_a_chip(controller), {}
        engine = controller if getattr(controller, "takes_speed", False) else None
        facts = describe(chip) | {
            "chip": chip,
            "trial": run_trial(chip, engine),
            "kind": type(controller).__name__,
        }
        facts["engine"] = engine
        facts["selector"] = network and _SELECTOR

    def named(text: str) -> str:
        text = re.sub(r"\bantinoise(?=_|\.(?:[ch]|md)\b)", name, text)
        return text.replace("ANTINOISE_", f"{name.upper()}_")

    for source in _SOURCES:
        check_destination(Path(folder, named(Path(source).name)), inputs, kinds.EXPORT)
    # The self-test has a `main`, so it stays out of the way of a build that takes every source in a folder.
    with whole_folder(folder, inputs) as top, whole_folder(Path(folder, "selftest"), inputs) as selftest:
        for scratch, sources in ((top, _SOURCES), (selftest, _SELFTEST)):
            for source in sources:
                text = named(templates.get_template(replaced.get(source, source)).render(facts))
                (scratch / named(Path(source).name)).write_text(text, "utf-8")
        if network:
            (top / named(_SELECTOR)).write_bytes(network)
    return facts["cost"]


def _check_limited(controller: Controller | Tuned) -> None:
    if isinstance(controller, Tuned):
        owner, limit, remedy = "tuning", controller.drive_limit, "Tuned(tuning, drive_limit=PEAK)"
    else:
        limit = check_deployable(controller).model.drive_limit
        owner, remedy = "plant", "plant.replace(drive_limit=PEAK)"
    if limit is None:
        raise InputError(
            f"the {owner} has no drive limit, so the C could send a speaker any level; give the largest safe "
            f"sample with --drive-limit PEAK, or in Python with {remedy}"
        )
