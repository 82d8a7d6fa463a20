"""The sweep's summary page."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from antinoise.report.page import write_page
from antinoise.report.style import INK, NARROW, OFF, colours_by_label, looks, new_figure, plain
from antinoise.studies.sweep.summary import Summary, means_of

_MOST_DOTS = 300


def spread(summary: Summary) -> Figure:
    """A dot for each case, and a bar at each controller's mean. Of very many cases, even quantiles."""
    figure, (axes,) = new_figure(size=(NARROW[0], 0.9 + 0.42 * len(summary.labels)))
    for lane, (name, look) in enumerate(looks(summary.labels).items()):
        if means := means_of(summary.by_controller[name]):
            dots = np.quantile(means, np.linspace(0, 1, min(len(means), _MOST_DOTS)))
            offsets = 0.2 * np.sin(2.4 * np.arange(len(dots)))
            axes.plot(dots, lane + offsets, look.marker, color=look.color, markersize=4, alpha=0.7)
            axes.vlines(np.mean(means), lane - 0.35, lane + 0.35, color=INK, zorder=3)
    axes.axvline(0, color=OFF, linewidth=1.2)
    axes.set_yticks(range(len(summary.labels)), map(plain, summary.labels.values()))
    axes.set(ylim=(len(summary.labels) - 0.5, -0.5), xlabel="Mean reduction (dB)")
    axes.grid(False, axis="y")
    return figure


def write_summary(path: Path, summary: Summary, settings: Mapping[str, str], command: str) -> None:
    colours = colours_by_label(summary.labels)
    write_page(
        path,
        "sweep.html",
        summary=summary,
        spread=spread(summary),
        colours=colours,
        settings=settings,
        command=command,
    )
