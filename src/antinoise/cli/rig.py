"""The options that make a simulated rig behave like a real one."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from antinoise.errors import InputError, about

if TYPE_CHECKING:
    from antinoise.acoustics.arrays import Array
    from antinoise.acoustics.plant import Plant
    from antinoise.simulation.contenders import Choice

EarsOption = Annotated[
    list[str] | None,
    typer.Option("--ears", metavar="N,...", help="The microphones, from 0, that are there only to measure."),
]


@dataclass(frozen=True)
class Electronics:
    """What the command line adds to the true plant, and to each plant that it changes into."""

    feedback_file: Path | None
    latency_ms: float
    drive_limit: float | None

    def open(self, source: str | Plant) -> Plant:
        from antinoise.files.stored import load_plant

        plant = self.limited(load_plant(source) if isinstance(source, str) else source)
        if self.feedback_file:
            feedback = _feedback_path(self.feedback_file, plant.sample_rate)
            with about(self.feedback_file):
                plant = plant.replace(feedback=feedback)
        return plant.with_latency(self.latency_ms)

    def limited(self, plant: Plant) -> Plant:
        return plant if self.drive_limit is None else plant.replace(drive_limit=self.drive_limit)


def open_controllers(given: list[str]) -> dict[str, Choice]:
    """By their keys in the results. A tuning's is its file's stem, made fit to name a sound file."""
    from antinoise.control.catalogue import CONTROLLERS
    from antinoise.files.tunings import load_tuning, names_a_tuning
    from antinoise.simulation.contenders import BASELINES, known_name, name_for
    from antinoise.simulation.outside.named import names_own, open_own

    chosen: dict[str, Choice] = {}
    for name in dict.fromkeys(given):
        if not names_own(name) and not names_a_tuning(name):
            chosen[known_name(name)] = known_name(name)
            continue
        choice: Choice = open_own(name) if names_own(name) else load_tuning(name)
        stem, taken = (
            re.sub(r"[^\w-]", "_", name_for(choice) if names_own(name) else Path(name).stem),
            {*map(str.lower, chosen), *CONTROLLERS, *BASELINES},
        )
        keys = (stem, *(f"{stem}_{count}" for count in range(2, len(taken) + 2)))
        chosen[next(key for key in keys if key.lower() not in taken)] = choice
    return chosen


def parse_ears(given: list[str] | None) -> list[int]:
    words = " ".join(given or []).replace(",", " ").split()
    if not all(word.isdecimal() for word in words):
        raise InputError(f"--ears {' '.join(words)}: give microphone numbers from 0, as in --ears 0,1")
    return list(map(int, words))


def parse_changes(changes: list[str]) -> dict[float, str]:
    """From ``SECONDS:FILE`` to the plant file for each time."""
    files: dict[float, str] = {}
    for change in changes:
        seconds, _, file = change.partition(":")
        try:
            time_s = float(seconds.strip().removesuffix("s"))
        except ValueError:
            file = ""
        if not file:
            raise InputError(f"--change {change}: give the time and the plant, as in --change 4:other.npz")
        if files.setdefault(time_s, file) != file:
            raise InputError(f"--change {change}: the plant already changes at {time_s:g} s; give one")
    return files


def _feedback_path(file: Path, sample_rate: int) -> Array:
    from antinoise.files.importing.picking import pick
    from antinoise.files.importing.scaling import scaled

    path = pick(file, ("feedback", "path"))
    if path.sample_rate != sample_rate or path.timing.start or path.values.dtype.kind == "c":
        raise InputError(
            f"{file} must state the plant's rate, {sample_rate} Hz, and start at time zero; add any other "
            "path to the plant with `antinoise import --feedback`"
        )
    try:
        return scaled(path.values, 1 if path.ours else None, "feedback")
    except InputError as error:
        raise InputError(f"{file}: {error}, in `antinoise import --feedback`") from None
