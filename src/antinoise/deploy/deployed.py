"""What a controller becomes when it drives a real speaker."""

import math
from typing import Any

from antinoise.acoustics.plant import Plant
from antinoise.control.controller import Controller, is_built_in
from antinoise.control.messages import Coprocessor
from antinoise.errors import InputError

DRIVE_LIMIT = 0.5  # of a sound card's full scale, for a plant that has none


def deployed(
    controller: Controller, coprocessor: Coprocessor | None = None, model: Plant | None = None, **changes: Any
) -> Controller:
    """A fresh sample loop like that of `controller`, with a limiter, under another co-processor or none.

    One that would wait in silence for its co-processor's first choice starts from the broadband filter,
    since that choice may never come.
    """
    start = check_deployable(controller).start
    if controller.coprocessor is not None and controller.bank is not None and not start.any():
        start = controller.bank.filters[0]
    names = ("taps", "step_size", "bank", "rule", "settings", "learns", "branch", "feedforward", "open_loop")
    options: dict[str, Any] = {name: getattr(controller, name) for name in names} | {
        "start": start,
        "limited": True,
    }
    return Controller(model or controller.model, coprocessor=coprocessor, **options | changes)


def check_deployable(controller: object) -> Controller:
    if not is_built_in(controller):
        raise InputError(
            f"only the built-in sample loop can be deployed, as in Auto(plant), and not {controller!r}"
        )
    return controller


def limited(model: Plant) -> Plant:
    """The model with a drive limit that a sound card can keep."""
    return model.replace(drive_limit=min(model.drive_limit or DRIVE_LIMIT, 1))


def checked_drive_limit(limit: float) -> float:
    if not 0 < limit <= 1:
        raise InputError(f"a sound card's drive limit must be above 0 and at most 1, full scale, not {limit}")
    return limit


def checked_duration(seconds: float | None) -> float:
    """None is for ever."""
    if seconds is not None and not seconds > 0:
        raise InputError(f"a time must be above zero seconds, not {seconds}")
    return math.inf if seconds is None else seconds
