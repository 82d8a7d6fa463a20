"""How plants, runs and comparisons show themselves in a notebook."""

from collections.abc import Sequence
from functools import singledispatch

from matplotlib.figure import Figure

from antinoise.acoustics.plant import Plant
from antinoise.report import figures, wording
from antinoise.report.page import render
from antinoise.simulation.comparison import Comparison
from antinoise.simulation.result import Result
from antinoise.simulation.run import Run


@singledispatch
def picture_html(thing: object) -> str:
    raise NotImplementedError


@picture_html.register
def plant_html(plant: Plant) -> str:
    """Its channels, and its paths in time and in frequency."""
    rows = [
        [name, f"{path.shape[2]:,}", f"{1000 * path.shape[2] / plant.sample_rate:.1f} ms"]
        for name, path in plant.paths.items()
    ]
    limit = "" if plant.drive_limit is None else f", with a drive limit of {plant.drive_limit:g}"
    drawings = [figures.impulse_responses(plant), figures.frequency_responses(plant)]
    return _card(f"Plant: {wording.channels(plant)}{limit}", [], (["Path", "Taps", "Length"], rows), drawings)


@picture_html.register
def run_html(run: Run) -> str:
    """Its outcome and measures, its waveforms, and its reduction over time."""
    result = Result(run, "Run")
    sentences = list(filter(None, [wording.coprocessor(result)]))
    return _card(f"Run: {run.outcome}", sentences, wording.table([result]), [figures.run_overview(result)])


@picture_html.register
def comparison_html(comparison: Comparison) -> str:
    """The verdict, the table, and the reduction over time."""
    sentences = [*wording.context(comparison), *wording.warnings(comparison)]
    table = wording.table(comparison.results.values())
    return _card(wording.headline(comparison), sentences, table, [figures.reduction_over_time(comparison)])


def _card(title: str, sentences: Sequence[str], table: wording.Table, drawings: Sequence[Figure]) -> str:
    return render("notebook.html", title=title, sentences=sentences, table=table, drawings=drawings)
