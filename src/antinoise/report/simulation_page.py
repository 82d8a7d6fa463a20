"""The report on a comparison."""

from collections.abc import Mapping

from antinoise.files.output import PathLike
from antinoise.report import figures, wording
from antinoise.report.figures.by_time import styled
from antinoise.report.page import data_url, write_page
from antinoise.report.sounds import excerpts
from antinoise.report.style import NARROW, WIDE
from antinoise.simulation.comparison import Comparison

_LOG_ROWS = 40  # for each controller


def write_report(
    target: PathLike, comparison: Comparison, *, settings: Mapping[str, str] | None = None, command: str = ""
) -> None:
    """Write the page. `settings` and `command` say what made it."""
    results = comparison.results.values()
    sounds, excerpt_s = excerpts(comparison)
    log = [
        [result.label, f"{event.applied_s:.2f} s", event.action, event.reason]
        for result in results
        for event in result.events[:_LOG_ROWS]
    ]
    write_page(
        target,
        "simulation.html",
        comparison=comparison,
        results=results,
        wording=wording,
        figures=figures,
        sizes=(NARROW, WIDE),
        colours={result.label: look.color for result, look in styled(comparison)},
        sounds=[data_url(sound, "audio/flac") for sound in sounds],
        excerpt_s=excerpt_s,
        coprocessors=list(filter(None, map(wording.coprocessor, results))),
        log=log,
        log_is_whole=all(len(result.events) <= _LOG_ROWS for result in results),
        settings=settings or {"plant": repr(comparison.plant)},
        command=command,
    )
