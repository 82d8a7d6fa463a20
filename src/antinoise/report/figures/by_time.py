"""What happened, when and where."""

from collections.abc import Iterator

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullLocator

from antinoise.acoustics import metrics
from antinoise.acoustics.arrays import Array
from antinoise.report.style import INK, NARROW, OFF, Look, add_legend, looks, new_figure, plain
from antinoise.simulation.comparison import Comparison
from antinoise.simulation.result import Result

_MOST_POINTS = 120
_FEWEST_SECONDS = 4  # a shorter run is shown in tenths of a second
_TIMELINE_COLUMNS = 300
_MOST_NUMBERED = 26


def reduction_over_time(comparison: Comparison, size: tuple[float, float] = (7.0, 3.6)) -> Figure:
    """Each controller's reduction, against the bound."""
    figure, (axes,) = new_figure(size=size)
    handles, labels, duration_s = [], [], comparison.off.duration_s
    if comparison.bound and comparison.bound.mean_reduction_db is not None:
        times_s = np.minimum(comparison.bound.seconds + 0.5, duration_s / 2 if duration_s < 1 else np.inf)
        handles += axes.plot(times_s, comparison.bound.reduction_db, ".:", color=INK, markersize=4)
        labels.append("Bound")
    for place, (result, look) in enumerate(styled(comparison)):
        times_s, reductions = _curve(result)
        every = max(1, len(times_s) // 10)
        handles += axes.plot(
            times_s, reductions, **look._asdict(), markersize=5, markevery=every, zorder=20 - place
        )
        labels.append(result.label + ("" if result.diverged_at_s is None else " (diverged)"))
        if result.diverged_at_s is not None:
            axes.axvline(result.diverged_at_s, color=look.color, linewidth=5, alpha=0.3)
    axes.axhline(0, color=OFF, linewidth=1.2)
    axes.set_ylabel("Reduction (dB); higher is quieter")
    _time_axis(axes, comparison)
    add_legend(figure, handles, labels)
    return figure


def waveforms(comparison: Comparison) -> Figure:
    """A lane for each controller: the sound with control on, over the sound with it off."""
    figure, (axes,) = new_figure(size=(NARROW[0], lanes_height(comparison)))
    off, scale = comparison.off.envelope, 0.3 / (comparison.off.peak or 1)
    times_s = np.linspace(0, comparison.off.duration_s, off.shape[1])
    for lane, (result, look) in enumerate(styled(comparison)):
        axes.fill_between(times_s, *(scale * off - lane), color=OFF, alpha=0.6, linewidth=0)
        running = times_s <= (
            np.inf if result.diverged_at_s is None else result.diverged_at_s + times_s[-1] / 400
        )
        on = np.clip(scale * result.on.envelope[:, running], -0.36, 0.36)
        axes.fill_between(times_s[running], *(on - lane), color=look.color, linewidth=0.6)
        ending = "" if result.diverged_at_s is None else ": diverged, and was switched off"
        axes.text(0.01, 0.4 - lane, plain(result.label + ending), transform=axes.get_yaxis_transform())
    axes.set(yticks=[], ylim=(0.5 - len(comparison.results), 0.65), ylabel="Sound, on one scale")
    _time_axis(axes, comparison)
    return figure


def drive(comparison: Comparison) -> Figure:
    """The peak that the speakers are sent, over time, against the drive limit."""
    figure, (axes,) = new_figure()
    handles, labels = [], []
    for result, look in styled(comparison):
        peaks = np.abs(result.drive_envelope).max(0)
        peaks = np.array([span.max() for span in np.array_split(peaks, min(40, len(peaks)))])
        times_s = (np.arange(len(peaks)) + 0.5) * comparison.off.duration_s / len(peaks)
        shown = np.where(peaks > 1e-3 * result.drive_peak, peaks, np.nan)
        handles += axes.plot(times_s, shown, **look._asdict(), linewidth=1.2, markersize=4, markevery=5)
        labels.append(result.label)
    if comparison.plant.drive_limit:
        handles.append(axes.axhline(comparison.plant.drive_limit, color=INK, linestyle=":"))
        labels.append("Drive limit")
    highest = [result.drive_peak for result in comparison.results.values() if result.drive_peak]
    if highest and max(highest) > 20 * min(highest):
        axes.set_yscale("log")
        axes.yaxis.set(major_formatter=FuncFormatter(lambda y, _: f"{y:g}"), minor_locator=NullLocator())
    else:
        axes.set_ylim(bottom=0)
    axes.set_ylabel("Peak drive")
    _time_axis(axes, comparison)
    add_legend(figure, handles, labels)
    return figure


def timeline(comparison: Comparison) -> Figure:
    """A lane for each thing that a co-processor did. A switch carries its bank filter's number."""
    lanes = [(result, look, action) for result, look in styled(comparison) for action in result.actions]
    figure, (axes,) = new_figure(size=(NARROW[0], 1.0 + 0.38 * len(lanes)))
    column_s = comparison.off.duration_s / _TIMELINE_COLUMNS
    for lane, (result, look, action) in enumerate(lanes):
        busy = np.zeros(_TIMELINE_COLUMNS + 1, bool)
        last_s = comparison.off.duration_s if result.diverged_at_s is None else result.diverged_at_s
        ends_s = [event.applied_s for event in result.events[1:]] + [last_s]
        for event, end_s in zip(result.events, ends_s, strict=True):
            if event.action == action:
                first = int(event.applied_s / column_s)
                busy[first : max(first + 1, int(end_s / column_s) if event.hops > 1 else 0)] = True
        edges = np.flatnonzero(np.diff(busy, prepend=False, append=False)).reshape(-1, 2) * column_s
        spans = [(start, stop - start) for start, stop in edges]
        axes.broken_barh(spans, (lane - 0.15, 0.4), color=look.color, alpha=0.45 if action == "held" else 1)
        switches = [e for e in result.events if e.action == action and e.index is not None]
        free_s = 0.0
        for event in switches if len(switches) <= _MOST_NUMBERED else ():
            if event.applied_s >= free_s:
                axes.text(event.applied_s, lane - 0.2, str(event.index), ha="center", fontsize=9)
                free_s = event.applied_s + comparison.off.duration_s / 26
    axes.set_yticks(range(len(lanes)), [plain(f"{result.label} {action}") for result, _, action in lanes])
    axes.set_ylim(len(lanes) - 0.5, -0.7)
    axes.grid(False, axis="y")
    _time_axis(axes, comparison)
    return figure


def microphones(comparison: Comparison) -> Figure:
    """The mean reduction at each error microphone."""
    figure, (axes,) = new_figure()
    count, handles, ears = len(comparison.results), [], comparison.plant.ears
    for place, (result, look) in enumerate(styled(comparison)):
        at = np.array(ears or range(comparison.plant.microphones)) + 0.7 * ((place + 0.5) / count - 0.5)
        axes.vlines(at, 0, np.nan_to_num(result.microphone_reduction_db), color=look.color)
        handles += axes.plot(at, result.microphone_reduction_db, look.marker, color=look.color)
    axes.axhline(0, color=OFF, linewidth=1.2)
    axes.set(xlabel="Microphone at an ear" if ears else "Error microphone", ylabel="Mean reduction (dB)")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.grid(False, axis="x")
    add_legend(figure, handles, [result.label for result in comparison.results.values()])
    return figure


def run_overview(result: Result) -> Figure:
    """One run, ``Result(run, label)``: the sound with control off and on, above the reduction."""
    figure, (sound, reduction) = new_figure(2, size=(7.0, 3.6), sharex=True)
    times_s = np.linspace(0, result.off.duration_s, result.off.envelope.shape[1])
    bands = [
        sound.fill_between(times_s, *s.envelope, color=c) for s, c in ((result.off, OFF), (result.on, INK))
    ]
    reduction.plot(*_curve(result), ".-", color=INK)
    sound.set_ylabel("Sound")
    reduction.set(xlim=(0, times_s[-1]), xlabel="Time (s)", ylabel="Reduction (dB)")
    add_legend(figure, bands, ["Control off", "Control on"])
    return figure


def styled(comparison: Comparison) -> Iterator[tuple[Result, Look]]:
    return zip(comparison.results.values(), looks(comparison.results).values(), strict=True)


def lanes_height(comparison: Comparison) -> float:
    return 1.3 + 0.8 * len(comparison.results)


def _curve(result: Result) -> tuple[Array, Array]:
    """Times and reductions, neither too few nor too many to read."""
    if min(result.on.duration_s, result.diverged_at_s or np.inf) < _FEWEST_SECONDS:
        reductions, window_s = result.tick_reduction_db, result.on.tick_s
        if result.diverged_at_s is not None:
            reductions = reductions[: int(result.diverged_at_s / window_s) + 1]
    else:
        reductions, window_s = result.reduction_db, 1.0
    each = -(-len(reductions) // _MOST_POINTS)
    starts = np.arange(0, len(reductions), each)
    means = np.array([metrics.mean_db(reductions[start : start + each]) for start in starts], float)
    return (starts + each / 2) * window_s, means


def _time_axis(axes: Axes, comparison: Comparison) -> None:
    axes.set(xlim=(0, comparison.off.duration_s), xlabel="Time (s)")
    for change_s in comparison.changes_s:
        axes.axvline(change_s, color=INK, linewidth=0.8, linestyle=(0, (2, 3)), zorder=1)
    if comparison.changes_s:
        axes.annotate(
            "change",
            (comparison.changes_s[0], 1),
            (0, 2),
            xycoords=axes.get_xaxis_transform(),
            textcoords="offset points",
            ha="center",
            fontsize=9,
        )
