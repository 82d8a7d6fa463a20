"""Which frequencies got quieter, and which louder."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from antinoise.acoustics import metrics
from antinoise.acoustics.arrays import Array
from antinoise.acoustics.spectra import LOWEST_HZ, fine_edges_hz, level_db, third_octaves
from antinoise.report.figures.by_time import lanes_height, styled
from antinoise.report.style import INK, NARROW, OFF, add_legend, frequency_axis, new_figure, octaves, plain
from antinoise.simulation.comparison import Comparison
from antinoise.simulation.result import Sound

_RANGE_DB = 80
_POINTER = [(-0.55, 0.2), (0.55, 0.2), (0, 1.2), (-0.55, 0.2)]  # a triangle that stands above its point


def spectra(comparison: Comparison) -> Figure:
    """The spectrum with control off, and with each controller that did not diverge."""
    figure, (axes,) = new_figure()
    edges = fine_edges_hz(comparison.plant.sample_rate)
    hz, off = np.sqrt(edges[1:] * edges[:-1]), _mean_levels(comparison.off)
    handles, labels = axes.plot(hz, off, color=OFF, linewidth=4), ["Control off"]
    for place, (result, look) in enumerate(styled(comparison)):
        if result.diverged_at_s is None:
            thin: dict[str, Any] = {
                "linewidth": 1.1,
                "markersize": 4,
                "markevery": (2 * place, 16),
                "zorder": 20 - place,
            }
            handles += axes.plot(hz, _mean_levels(result.on), **look._asdict(), **thin)
            labels.append(result.label)
    bottom, top = axes.get_ylim()
    axes.set(ylim=(max(bottom, top - _RANGE_DB), top), xlabel="Frequency (Hz)", ylabel="Level (dB in 1 Hz)")
    frequency_axis(axes, LOWEST_HZ, edges[-1])
    add_legend(figure, handles, labels)
    return figure


def third_octave_bars(comparison: Comparison) -> Figure:
    """The reduction in each third octave. A triangle marks a louder band, hollow if it stays faint."""
    size = (NARROW[0], lanes_height(comparison))
    figure, grid = new_figure(len(comparison.results), size=size, sharex=True, sharey=True)
    bands = third_octaves(comparison.plant.sample_rate)
    for axes, (result, look) in zip(grid, styled(comparison), strict=True):
        reductions, louder = np.nan_to_num(result.band_reduction_db), result.louder_bands
        audible = result.audibly_louder_bands
        colours = np.where(audible, INK, look.color)
        axes.vlines(bands.centres_hz, 0, reductions, colours.tolist(), linewidth=230 / len(colours))
        axes.axhline(0, color=OFF, linewidth=1)
        for marked, fill in ((audible, INK), (louder & ~audible, "white")):
            hz = bands.centres_hz[marked]
            axes.plot(
                hz,
                0 * hz,
                linestyle="",
                marker=_POINTER,
                markersize=11,
                color=INK,
                markerfacecolor=fill,
                markeredgewidth=0.7,
            )
        remark = ": diverged" if result.diverged_at_s is not None else ""
        axes.set_title(plain(result.label + remark), loc="left", fontsize=10, pad=2, y=1)
        axes.tick_params(bottom=axes is grid[-1])
        axes.spines["bottom"].set_visible(axes is grid[-1])
        axes.grid(False, axis="x")
    grid[-1].yaxis.set_major_locator(MaxNLocator(3, steps=[1, 2, 5, 10]))
    grid[-1].set_xlabel("Frequency (Hz)")
    frequency_axis(grid[-1], bands.edges_hz[0], bands.edges_hz[-1])
    figure.supylabel("Reduction (dB)", fontsize=10)
    return figure


def spectrograms(comparison: Comparison, name: str | None = None) -> Figure:
    """Control off above control on, on one scale. By default, for the verdict's controller."""
    result = comparison[name or comparison.featured or next(iter(comparison.results))]
    figure, grid = new_figure(2, size=(NARROW[0], 3.9), sharex=True, sharey=True)
    top_db = float(np.nan_to_num(level_db(comparison.off.spectrogram.max())))
    top_hz = comparison.plant.sample_rate / 2
    # The rows are even in octaves, so the image needs no warping.
    extent = (0, comparison.off.duration_s, np.log2(LOWEST_HZ), np.log2(top_hz))
    for axes, sound, title in zip(
        grid, (comparison.off, result.on), ("Control off", result.label), strict=True
    ):
        levels = np.nan_to_num(level_db(sound.spectrogram), nan=top_db - _RANGE_DB).T
        image = axes.imshow(
            levels, "magma", aspect="auto", origin="lower", extent=extent, interpolation="none"
        )
        image.set_clim(top_db - _RANGE_DB, top_db)
        axes.set_title(plain(title), loc="left", fontsize=10, pad=3, y=1)
        axes.set_ylabel("Hz")
        axes.grid(False)
    ticks = list(octaves(LOWEST_HZ, top_hz).items())[::-2]
    grid[-1].set_yticks([np.log2(hz) for hz, _ in ticks], [label for _, label in ticks])
    grid[-1].set_xlabel("Time (s)")
    figure.colorbar(image, ax=grid, label="Level (dB in 1 Hz)", aspect=30, pad=0.02)
    return figure


def _mean_levels(sound: Sound) -> Array:
    return np.array([metrics.mean_db(band) for band in level_db(sound.spectra.density).T], float)
