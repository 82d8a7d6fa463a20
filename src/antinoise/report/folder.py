"""A simulation's output folder: the page, the metrics and the sounds, all of them or none."""

import json
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from antinoise.errors import InputError
from antinoise.files.kinds import SIMULATION_METRICS, SIMULATION_PAGE, SOUND
from antinoise.files.output import PathLike, check_destination, whole_folder
from antinoise.report.page import PAGE_FILE
from antinoise.report.simulation_page import write_report
from antinoise.report.sounds import OFF_FILE, SoundFiles, on_file
from antinoise.simulation.comparison import Comparison
from antinoise.simulation.contenders import BASELINES, DEFAULT

METRICS_FILE = "metrics.json"


def compare_into(
    folder: Path,
    compare: Callable[..., Comparison],
    names: Sequence[str] | None,
    settings: Mapping[str, str],
    command: str,
    inputs: Sequence[PathLike | None],
) -> tuple[Comparison, dict[str, Any]]:
    """Call ``compare(on_run=...)`` for the controllers `names`, and write all that comes of it.

    An earlier run's sounds are removed. A folder that cannot be written, or that would lose any other
    file, is refused before the work.
    """
    check_destination(folder / PAGE_FILE, inputs, SIMULATION_PAGE)
    check_destination(folder / METRICS_FILE, inputs, SIMULATION_METRICS)
    earlier = _earlier_sounds(folder)
    for file in (OFF_FILE, *map(on_file, names or (*DEFAULT, *BASELINES)), *earlier):
        check_destination(folder / file, inputs, SOUND)
        if file not in earlier and (folder / file).exists():
            raise InputError(
                f"{folder / file} is not a sound that the last run there wrote, and would be lost; "
                "choose another output, or delete it first"
            )
    with whole_folder(folder, inputs) as scratch:
        sounds = SoundFiles(scratch)
        comparison = compare(on_run=sounds.add)
        metrics = comparison.as_dict()
        metrics |= {"settings": settings, "command": command, "sounds": sounds.finish()}
        (scratch / METRICS_FILE).write_text(json.dumps(metrics, indent=1, allow_nan=False))
        write_report(scratch / PAGE_FILE, comparison, settings=settings, command=command)
    for file in earlier.difference(metrics["sounds"]["files"]):
        (folder / file).unlink()
    return comparison, metrics


def _earlier_sounds(folder: Path) -> set[str]:
    """The sounds in the folder that its metrics list. A recording with a like name is not among them."""
    try:
        listed = json.loads((folder / METRICS_FILE).read_bytes())["sounds"]["files"]
    except OSError, ValueError, LookupError:
        return set()
    return {path.name for path in folder.glob("*.wav") if path.name in listed}
