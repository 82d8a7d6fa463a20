"""One case of a sweep. It carries all its data, so a worker needs no file."""

import hashlib
import inspect
import math
import pickle
import uuid
from dataclasses import dataclass, field
from functools import lru_cache
from importlib.metadata import version
from typing import Any

from antinoise.control.controllers import PAPER_TAPS
from antinoise.errors import InputError
from antinoise.simulation.contenders import contender
from antinoise.simulation.result import Result
from antinoise.simulation.world import World

Row = dict[str, Any]

RIG_SETTINGS = ("latency_ms", "drive_limit", "saturation", "microphone_noise_db", "wind_db", "seed")
MEASURES = (
    "status",
    "mean_reduction_db",
    "worst_second_db",
    "a_weighted_reduction_db",
    "time_to_10_db_s",
    "louder_bands",
    "drive_peak",
    "clipped_share",
    "diverged_at_s",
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
    def of(cls, label: Any, value: Any) -> "Part":
        return cls(label, value, _fingerprint(value))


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
    world = World(noise, plant, disturbance=disturbance, **rig)
    choice = case.controller.value
    if callable(choice):
        choice = choice(model, **options)
    entry = contender(case.controller.label, choice, model, {"taps": PAPER_TAPS} | options)
    run, settings = entry.play(world, lambda done: None)
    result = Result(run, entry.label)
    diverged, scored = result.diverged_at_s is not None, result.mean_reduction_db is not None
    measures = {
        "status": "diverged" if diverged else "ok" if scored else "silent",
        "louder_bands": int(result.audibly_louder_bands.sum()) if scored else None,
        "step_size_used": settings.get("step_size"),
        "selector_used": settings.get("selector"),
        "message": result.outcome if diverged else None,
    }
    row = {name: measures[name] if name in measures else getattr(result, name) for name in MEASURES}
    return {name: float(f"{value:.4g}") if isinstance(value, float) else value for name, value in row.items()}


@lru_cache(maxsize=8)
def _fitted_out(plant: Part, latency_ms: float, drive_limit: float | None) -> Any:
    """The same object for each of a worker's cases, so that they share the bank that is designed for it."""
    delayed = plant.value.with_latency(latency_ms)
    return delayed if drive_limit is None else delayed.replace(drive_limit=drive_limit)


def _fingerprint(value: Any) -> str:
    """A digest of the content and, for a user's own code, of the file that holds it."""
    code = getattr(value, "func", value)
    module = inspect.getmodule(code if inspect.isroutine(code) or inspect.isclass(code) else type(code))
    try:
        digest = hashlib.sha256(pickle.dumps(value, protocol=5))
        if module is None or module.__name__.partition(".")[0] not in ("antinoise", "builtins", "numpy"):
            digest.update(inspect.getsource(module).encode())  # type: ignore[arg-type]
    except (pickle.PicklingError, AttributeError, TypeError, OSError):
        return uuid.uuid4().hex  # a lambda, or a notebook's class: there is no telling if it changed
    return digest.hexdigest()
