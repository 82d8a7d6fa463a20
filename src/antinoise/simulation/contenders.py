"""Who takes part in a comparison: our controllers by name, the two baselines, tunings, and users' own."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any

from antinoise.acoustics.plant import Plant
from antinoise.control.catalogue import CONTROLLERS, make_controller, options_of
from antinoise.control.controller import Controller
from antinoise.control.controllers import Hybrid
from antinoise.control.tuned import Tuned
from antinoise.design.bands import band_bank
from antinoise.design.tuning.tuning import Tuning
from antinoise.errors import InputError
from antinoise.simulation.closed_loop import Progress, run_in, with_remedy
from antinoise.simulation.drivers import Steps
from antinoise.simulation.hindsight import best_fixed_run
from antinoise.simulation.run import Run
from antinoise.simulation.tuning import tuned_step_size
from antinoise.simulation.world import World

DEFAULT = tuple(name for name in ("auto", "hybrid", "sfanc", "fixed", "fxnlms") if name in CONTROLLERS)
NEED_FILTERS = ("hybrid", "sfanc", "fixed")
BASELINES = {"fxnlms_tuned": "FxNLMS, tuned", "best_fixed": "Best fixed filter"}

Choice = str | Steps | Tuning
Choices = Iterable[Choice] | Mapping[str, Choice]
Played = tuple[Run, dict[str, Any]]  # a run, and the settings that gave it

# Plants never change, so controllers and sweep cases with one model can share its bank.
_default_bank = lru_cache(maxsize=8)(band_bank)


@dataclass(frozen=True)
class Contender:
    label: str
    play: Callable[[World, Progress], Played]


def known_name(name: str) -> str:
    """The usual spelling of a controller's or a baseline's name."""
    spelled = name.strip().lower().replace("-", "_")
    if spelled not in (known := [*CONTROLLERS, *BASELINES]):
        raise InputError(f"there is no controller {name!r}; choose from {', '.join(known)}, or a tuning")
    return spelled


def label_of(name: str) -> str:
    return BASELINES.get(name) or (CONTROLLERS[name].__name__ if name in CONTROLLERS else name)


def options_taken(name: str) -> set[str]:
    return {"taps"} if name in BASELINES else options_of(name)


def by_name(choices: Choices) -> dict[str, Choice]:
    """Give each choice a key of its own: its name, the mapping's key, or its class's name."""
    if isinstance(choices, Mapping):
        return {str(key): known_name(c) if isinstance(c, str) else c for key, c in choices.items()}
    named: dict[str, Choice] = {}
    for choice in choices if isinstance(choices, Iterable) and not isinstance(choices, str) else [choices]:
        if isinstance(choice, str):
            choice = known_name(choice)
            if choice in named.values():
                continue
        name = choice if isinstance(choice, str) else type(choice).__name__
        name = name.lower() if name.lower() in CONTROLLERS else name
        keys = (name, *(f"{name} {count}" for count in range(2, len(named) + 2)))
        named[next(key for key in keys if key not in named)] = choice
    return named


def contender(key: str, choice: Choice, model: Plant, options: dict[str, Any]) -> Contender:
    """Build the controller now, so that a bad option is refused before anything runs."""
    if isinstance(choice, str):
        if choice in BASELINES:
            play = partial(_tuned, model) if choice == "fxnlms_tuned" else _best_fixed
            return Contender(label_of(key), partial(play, options["taps"]))  # type: ignore[arg-type]
        if issubclass(CONTROLLERS[choice], Hybrid) and options.get("bank") is None:
            options = options | {"bank": _default_bank(model, options["taps"])}
        choice = make_controller(choice, model, **options)
    if isinstance(choice, Tuning):
        choice = Tuned(choice, model)
    return Contender(label_of(key), partial(_plain, choice))


def _plain(controller: Steps, world: World, progress: Progress) -> Played:
    run = with_remedy(run_in(world, controller, progress), world, controller)
    if isinstance(controller, Tuned):
        return run, {"tuning": controller.tuning.summary, "preset": controller.preset}
    if not isinstance(controller, Controller):
        return run, {}
    return run, _settings(controller.taps, controller.step_size, controller.selector_name)


def _tuned(model: Plant, taps: int, world: World, _: Progress) -> Played:
    step_size, run = tuned_step_size(world, model, taps)
    return run, _settings(taps, step_size)


def _best_fixed(taps: int, world: World, _: Progress) -> Played:
    return best_fixed_run(world, taps), _settings(taps, 0)


def _settings(taps: int, step_size: float, selector: str | None = None) -> dict[str, Any]:
    return {"taps": taps, "step_size": step_size or None, "selector": selector}
