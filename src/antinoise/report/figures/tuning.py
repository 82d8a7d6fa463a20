"""What a tuning does: to the noise, to the loop, to music and to the outside."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Circle

from antinoise.acoustics.arrays import Array
from antinoise.design.tuning.chip.biquads import audio_to_nyquist, sos_response
from antinoise.design.tuning.music import music_change_db
from antinoise.design.tuning.result import TuningResult
from antinoise.report.style import INK, OFF, add_legend, frequency_axis, new_figure

_WORN, _WARNING, _OTHER = "#0072B2", "#D55E00", "#009E73"
_MOST_CURVES, _MOST_POINTS = 24, 700


def reduction_by_frequency(result: TuningResult) -> Figure:
    """The median wearer, the range of all, and the one who gets the least."""
    figure, (axes,) = new_figure()
    hz, bands = result.aim.bands_hz, result.fitted.band_reduction_db
    axes.axvspan(*result.aim.range_hz, color=OFF, alpha=0.15, linewidth=0)
    _spread(axes, hz, bands, "Reduction (dB)")
    axes.plot(hz, bands[result.fitted.reduction_db.argmin()], "--", color=_WARNING, label="Worst wearer")
    if result.held_out:
        axes.plot(
            hz, np.median(result.held_out.band_reduction_db, axis=0), ":", color=INK, label="Median, left out"
        )
    return _with_legend(figure, axes)


def boost_by_frequency(result: TuningResult) -> Figure:
    """The most that each third octave gets louder, on any wearer."""
    figure, (axes,) = new_figure()
    hz = result.aim.bands_hz
    boost = np.maximum(-result.fitted.band_reduction_db.min(0), 0)
    axes.bar(hz * 0.91, boost, hz * 0.19, align="edge", color=_WORN, label="Fitted")
    if result.held_out:
        left_out = -result.held_out.band_reduction_db.min(0)
        axes.plot(hz[left_out > 0], left_out[left_out > 0], "o", color=INK, markersize=4, label="Left out")
    axes.axhline(result.limits.boost_db, color=_WARNING, linestyle="--", label="Limit")
    axes.set(xlabel="Frequency (Hz)", ylabel="Boost (dB)")
    frequency_axis(axes, hz[0] / 1.2, hz[-1] * 1.2)
    return _with_legend(figure, axes)


def reduction_by_sections(result: TuningResult) -> Figure:
    """One curve for each number of feedback sections, or along that number if there are no others."""
    figure, (axes,) = new_figure()
    table = result.by_sections_db
    along, curves = ("Feedforward", table.T) if len(table) > 1 else ("Feedback", table)
    for count, curve in enumerate(curves):
        axes.plot(curve, "o-", color=_WORN, alpha=0.3 + 0.7 * (count + 1) / len(curves), markersize=4)
        if len(curves) > 1:
            axes.annotate(
                f"{count} feedback",
                (len(curve) - 1, curve[-1]),
                (6, 0),
                textcoords="offset points",
                va="center",
                fontsize=8,
            )
    axes.set(xticks=range(curves.shape[1]), xlabel=f"{along} sections", ylabel="Mean reduction (dB)")
    return figure


def loop_bode(result: TuningResult) -> Figure:
    """The loop's gain and phase on each plant."""
    figure, (gain, phase) = new_figure(2, size=(5.0, 4.4), sharex=True)
    hz, loops, colours = _loops(result)
    for loop, colour in zip(loops[:, 1:], colours, strict=True):
        degrees = np.degrees(np.angle(loop))
        gain.plot(hz[1:], 20 * np.log10(abs(loop) + 1e-9), color=colour, linewidth=0.7)
        phase.plot(
            hz[1:],
            np.where(abs(np.diff(degrees, prepend=degrees[0])) > 180, np.nan, degrees),
            color=colour,
            linewidth=0.5,
        )
    gain.axhline(0, color=INK, linewidth=1)
    gain.axhline(-result.limits.gain_margin_db, color=_WARNING, linestyle="--")
    for sign in (1, -1):
        phase.axhspan(
            sign * 180, sign * (180 - result.limits.phase_margin_deg), color=_WARNING, alpha=0.15, linewidth=0
        )
    gain.set(ylim=(-40, max(gain.get_ylim()[1], 10)), ylabel="Gain (dB)")
    phase.set(
        ylim=(-180, 180), yticks=range(-180, 181, 90), xlabel="Frequency (Hz)", ylabel="Phase (degrees)"
    )
    frequency_axis(phase, 4, hz[-1])
    figure.align_ylabels()
    return figure


def loop_nyquist(result: TuningResult) -> Figure:
    """The loop near -1, with the disc of the peak sensitivity and the marks of the two margins."""
    figure, (axes,) = new_figure(size=(5.0, 4.4))
    (_, loops, colours), limits = _loops(result), result.limits
    for loop, colour in zip(loops, colours, strict=True):
        axes.plot(loop.real, loop.imag, color=colour, linewidth=0.6)
    axes.add_patch(
        Circle((-1, 0), 10 ** (-limits.sensitivity_db / 20), color=_WARNING, alpha=0.2, linewidth=0)
    )
    axes.add_patch(Circle((0, 0), 1, color=INK, fill=False, linestyle=":"))
    turn = np.exp(1j * np.radians(limits.phase_margin_deg))
    marks = -np.array([10 ** (-limits.gain_margin_db / 20), turn, turn.conjugate()])
    axes.plot(marks.real, marks.imag, "o", color=_WARNING)
    axes.plot(-1, 0, "+", color=INK, markersize=10)
    axes.set(xlim=(-2.2, 1.6), ylim=(-1.7, 1.7), aspect="equal", xlabel="Real", ylabel="Imaginary")
    return figure


def filter_gains(result: TuningResult) -> Figure:
    """Each filter's own gain, which its microphone's hiss gets too."""
    figure, (axes,) = new_figure()
    rate = result.tuning.sample_rate
    hz = audio_to_nyquist(rate)[1:]
    looks = zip((_WORN, _WARNING, _OTHER, INK), ("-", "--", "-.", ":"), strict=True)
    for (name, sos), (colour, dashes) in zip(result.tuning.filters.items(), looks, strict=False):
        gains_db = 20 * np.log10(abs(sos_response(sos, hz, rate)) + 1e-3)
        axes.plot(hz, gains_db, dashes, color=colour, label=name.replace("_", "-").capitalize())
    axes.set(xlabel="Frequency (Hz)", ylabel="Gain (dB)")
    frequency_axis(axes, 4, hz[-1])
    return _with_legend(figure, axes)


def music_change(result: TuningResult) -> Figure:
    """Music's level over that with control off."""
    figure, (axes,) = new_figure()
    hz, tuning = result.ears.bins.hz, result.tuning
    shown = np.unique(np.geomspace(max(1, 20 / hz[1]), len(hz) - 1, _MOST_POINTS).astype(int))
    _spread(axes, hz[shown], result.music_db[:, shown], "Change (dB)")
    if len(tuning.music_sos):
        bare = music_change_db(
            result.ears, (tuning.feedforward_sos, tuning.feedback_sos), tuning.music_sos[:0]
        )
        axes.plot(
            hz[shown], np.median(bare[:, shown], axis=0), "--", color=_WARNING, label="Without the filter"
        )
    return _with_legend(figure, axes)


def hear_through_change(result: TuningResult) -> Figure:
    """The outside's level over that in an open ear."""
    assert result.hear_through_db is not None and result.passive_loss is not None
    figure, (axes,) = new_figure()
    hz, loss = result.aim.bands_hz, result.passive_loss
    _spread(axes, hz, result.hear_through_db, "Over the open ear (dB)")
    axes.plot(
        hz[loss.covers(hz)], -loss.at(hz[loss.covers(hz)]), "--", color=_WARNING, label="Without the filter"
    )
    return _with_legend(figure, axes)


def _spread(axes: Axes, hz: Array, wearers: Array, label: str) -> None:
    axes.plot(hz, np.median(wearers, axis=0), color=_WORN, linewidth=2, label="Median")
    axes.fill_between(
        hz, wearers.min(0), wearers.max(0), color=_WORN, alpha=0.2, linewidth=0, label="All wearers"
    )
    axes.axhline(0, color=OFF, linewidth=1.2)
    axes.set(xlabel="Frequency (Hz)", ylabel=label)
    frequency_axis(axes, hz[0], hz[-1] * 1.01)


def _with_legend(figure: Figure, axes: Axes) -> Figure:
    add_legend(figure, *axes.get_legend_handles_labels())
    return figure


def _loops(result: TuningResult) -> tuple[Array, Array, list[str]]:
    """Of many plants, those nearest to instability."""
    ears, tuning = result.ears, result.tuning
    shown = np.sort(np.argsort(-result.fitted.sensitivity_db)[:_MOST_CURVES])
    paths = ears.fine.pick(shown).thinned(_MOST_POINTS)
    responses = (
        sos_response(sos, paths.hz, ears.chip_rate) for sos in (tuning.feedforward_sos, tuning.feedback_sos)
    )
    return paths.hz, paths.loop(*responses), [_WORN if index < ears.wearers else _OTHER for index in shown]
