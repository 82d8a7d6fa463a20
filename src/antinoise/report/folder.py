"""A simulation's output folder: the page, the metrics and the sounds, all of them or none."""

import json
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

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

    A folder that cannot be written, or that would lose one of `inputs`, is refused before the work.
    """
    for file in (PAGE_FILE, METRICS_FILE, OFF_FILE, *map(on_file, names or (*DEFAULT, *BASELINES))):
        check_destination(folder / file, inputs)
    with whole_folder(folder, inputs) as scratch:
        sounds = SoundFiles(scratch)
        comparison = compare(on_run=sounds.add)
        metrics = comparison.as_dict() | {"settings": settings, "command": command, "sounds": sounds.finish()}
        (scratch / METRICS_FILE).write_text(json.dumps(metrics, indent=1, allow_nan=False))
        write_report(scratch / PAGE_FILE, comparison, settings=settings, command=command)
    return comparison, metrics
