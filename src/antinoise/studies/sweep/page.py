"""The sweep's summary page."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from antinoise.report.page import write_page
from antinoise.report.style import INK, NARROW, OFF, Look, looks, new_figure, plain
from antinoise.studies.sweep.summary import Summary

_MOST_LANES = 20
_MOST_DOTS = 300


def write_summary(path: Path, summary: Summary, settings: Mapping[str, str], command: str) -> None:
    styles = _looks(summary)
    colours = {entrant.label: styles[entrant.controller].color for entrant in summary.entrants}
    context = {"summary": summary, "spread": spread(summary), "colours": colours}
    write_page(path, "sweep.html", **context, settings=settings, command=command)


def spread(summary: Summary) -> Figure:
    """For the best entrants, a mark for each case and a bar at the mean. Of very many cases, quantiles."""
    entrants, styles = (
        [entrant for entrant in summary.entrants if entrant.means][:_MOST_LANES],
        _looks(summary),
    )
    figure, (axes,) = new_figure(size=(NARROW[0], 0.8 + 0.5 * len(entrants)))
    for lane, entrant in enumerate(entrants):
        look, means = styles[entrant.controller], entrant.means
        name = axes.text(0.01, lane - 0.2, plain(entrant.label), transform=axes.get_yaxis_transform())
        name.set_in_layout(False)  # a long name must not squeeze the axes
        dots = np.quantile(means, np.linspace(0, 1, min(len(means), _MOST_DOTS)))
        offsets = 0.12 + 0.12 * np.sin(2.4 * np.arange(len(dots)))
        axes.plot(dots, lane + offsets, look.marker, color=look.color, markersize=4, alpha=0.7)
        axes.vlines(np.mean(means), lane - 0.1, lane + 0.34, color=INK, zorder=3)
    axes.axvline(0, color=OFF, linewidth=1)
    axes.set(yticks=[], ylim=(max(len(entrants), 1) - 0.5, -0.5), xlabel="Mean reduction (dB)")
    return figure


def _looks(summary: Summary) -> dict[str, Look]:
    return looks(dict.fromkeys(row["controller"] for row in summary.rows))
