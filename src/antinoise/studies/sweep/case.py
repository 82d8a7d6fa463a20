"""One case of a sweep. It carries all its data, so a worker needs no file."""

import hashlib
import math
from dataclasses import dataclass, field
from functools import lru_cache
from importlib.metadata import version
from typing import Any

from antinoise.control.controllers import PAPER_TAPS
from antinoise.errors import InputError
from antinoise.simulation.contenders import contender
from antinoise.simulation.hindsight import bound
from antinoise.simulation.outside.making import is_maker, made, opened
from antinoise.simulation.result import Result
from antinoise.simulation.world import World
from antinoise.studies.sweep.fingerprint import fingerprint
from antinoise.studies.sweep.mishaps import with_mishap

Row = dict[str, Any]

RIG_SETTINGS = ("latency_ms", "drive_limit", "saturation", "microphone_noise_db", "wind_db", "mishap", "seed")
BOUND = "bound"  # in a controller's place: the best filter for each second
MEASURES = (
    "status",
    "mean_reduction_db",
    "worst_second_db",
    "a_weighted_reduction_db",
    "third_octave_mean_db",
    "rebound_db",
    "time_to_10_db_s",
    "louder_bands",
    "drive_peak",
    "clipped_share",
    "diverged_at_s",
    "macs_per_sample",
    "step_size_used",
    "selector_used",
    "message",
)
_VERSION = version("antinoise")


@dataclass(frozen=True)
class Part:
    """A plant, a noise, a controller or a setting's value. Parts with the same content are equal."""

    label: Any = field(compare=False)
    value: Any = field(compare=False)
    fingerprint: str

    @classmethod
    def of(cls, label: Any, value: Any) -> Part:
        return cls(label, value, fingerprint(value))


@dataclass(frozen=True)
class Case:
    plant: Part
    model: Part  # None for the true plant
    noise: Part  # the reference, and the recorded disturbance or None
    controller: Part  # a name, a tuning, or what makes a controller from a model
    settings: dict[str, Part]

    @property
    def parts(self) -> dict[str, Part]:
        return {
            name: getattr(self, name) for name in ("plant", "model", "noise", "controller")
        } | self.settings

    @property
    def key(self) -> str:
        """The same for the same work, whatever its files are called, and different for any other."""
        content = sorted((name, part.fingerprint) for name, part in self.parts.items())
        return hashlib.sha256(repr((_VERSION, content)).encode()).hexdigest()


def run_case(case: Case) -> Row:
    """The case's measures. Whatever goes wrong, even in a user's controller, becomes the row's message."""
    try:
        return _measure(case)
    except Exception as error:
        return failure(str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}")


def failure(message: str) -> Row:
    return dict.fromkeys(MEASURES) | {"status": "failed", "message": " ".join(message.split())}


def _measure(case: Case) -> Row:
    # TOML has no null, so an infinite level stands for none.
    options = {
        n: part.value for n, part in case.settings.items() if part.value not in (None, math.inf, -math.inf)
    }
    rig = {name: options.pop(name) for name in RIG_SETTINGS if name in options}
    latency_ms, drive_limit = rig.pop("latency_ms", 0), rig.pop("drive_limit", None)
    plant = _fitted_out(case.plant, latency_ms, drive_limit)
    model = plant if case.model.value is None else _fitted_out(case.model, 0, drive_limit)
    plant.check_model(model)
    noise, disturbance = case.noise.value
    mishap = rig.pop("mishap", "none")
    world = World(noise, **with_mishap(mishap, noise, plant=plant, disturbance=disturbance, **rig))
    if (choice := case.controller.value) == BOUND:
        best = bound(world, options.get("taps", PAPER_TAPS)).mean_reduction_db
        status = "silent" if best is None else "ok"
        return _rounded(dict.fromkeys(MEASURES) | {"status": status, "mean_reduction_db": best})
    if is_maker(maker := opened(choice), if_unclear=maker is choice):
        choice = made(maker, model, options)
    entry = contender(case.controller.label, choice, model, {"taps": PAPER_TAPS} | options)
    run, settings = entry.play(world, lambda done: None)
    result = Result(run, entry.label, settings=settings)
    diverged, scored = result.diverged_at_s is not None, result.mean_reduction_db is not None
    measures = {
        "status": "diverged" if diverged else "ok" if scored else "silent",
        "louder_bands": int(result.audibly_louder_bands.sum()) if scored else None,
        "step_size_used": settings.get("step_size"),
        "selector_used": settings.get("selector"),
        "message": result.outcome if diverged else None,
    }
    return _rounded(
        {name: measures[name] if name in measures else getattr(result, name) for name in MEASURES}
    )


def _rounded(row: Row) -> Row:
    return {name: float(f"{value:.4g}") if isinstance(value, float) else value for name, value in row.items()}


@lru_cache(maxsize=8)
def _fitted_out(plant: Part, latency_ms: float, drive_limit: float | None) -> Any:
    """The same object for each of a worker's cases, so that they share the bank that is designed for it."""
    delayed = plant.value.with_latency(latency_ms)
    return delayed if drive_limit is None else delayed.replace(drive_limit=drive_limit)
