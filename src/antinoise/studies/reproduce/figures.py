"""One figure an experiment, laid out for the full width of a two-column page."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from antinoise.report.style import INK, LOOKS, OFF, Look, add_legend, new_figure
from antinoise.simulation.comparison import Comparison
from antinoise.studies.reproduce.experiments import AS_IN_THE_PAPER, BESIDE

_SIZE = (7.2, 5.4)
_LOOKS = LOOKS | {"hybrid_paper": Look(INK, "s")}


def experiment_figure(comparison: Comparison, title: str) -> Figure:
    """Above, the sound under the paper's three controllers. Below, their reductions, and ours beside."""
    figure, panels = new_figure(1, 5, _SIZE)
    grid = figure.add_gridspec(2, 6, height_ratios=(1, 1.9))
    places = (grid[0, :2], grid[0, 2:4], grid[0, 4:], grid[1, :3], grid[1, 3:])
    titles = (*AS_IN_THE_PAPER.values(), "The paper's controllers", "Others, on the same noise")
    for axes, place, letter, text in zip(panels, places, "abcde", titles, strict=True):
        axes.set_subplotspec(place)
        axes.set_title(f"({letter}) {text}", loc="left", fontsize=10)
        axes.set(xlim=(0, comparison.off.duration_s), xlabel="Time (s)")
        for change_s in comparison.changes_s:
            axes.axvline(change_s, color=INK, linewidth=0.8, linestyle=(0, (2, 3)), zorder=1)
    for axes, name in zip(panels, AS_IN_THE_PAPER, strict=False):
        off = _sound(axes, comparison, name)
    lines = _reductions(panels[3], comparison, AS_IN_THE_PAPER) + _reductions(panels[4], comparison, BESIDE)
    for first, *others in (panels[:3], panels[3:]):
        for axes in others:
            axes.sharey(first)
            axes.tick_params(labelleft=False)
        first.autoscale(axis="y")
    panels[0].set_ylabel("Error signal")
    panels[3].set_ylabel("Reduction in each second (dB)")
    figure.suptitle(title, fontsize=11)
    add_legend(figure, [*lines, off], [*AS_IN_THE_PAPER.values(), *BESIDE.values(), "Control off"])
    return figure


def _sound(axes: Axes, comparison: Comparison, name: str) -> object:
    times_s = np.linspace(0, comparison.off.duration_s, comparison.off.envelope.shape[1])
    off = axes.fill_between(times_s, *comparison.off.envelope, color=OFF, alpha=0.6, linewidth=0)
    axes.fill_between(times_s, *comparison[name].on.envelope, color=_LOOKS[name].color, linewidth=0.4)
    return off


def _reductions(axes: Axes, comparison: Comparison, names: dict[str, str]) -> list[Line2D]:
    lines: list[Line2D] = []
    for name in names:
        reductions = comparison[name].reduction_db
        times_s = np.arange(len(reductions)) + 0.5
        # Markers take turns, so that a curve stays visible where another lies on it.
        every = (len(lines), len(names)) if len(reductions) > 25 else 1
        look = _LOOKS[name]._asdict()
        lines += axes.plot(times_s, reductions, linewidth=1.2, markersize=3.5, markevery=every, **look)
    return lines
