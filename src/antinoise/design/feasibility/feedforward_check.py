"""How much of a noise can be cancelled on a plant, and what stands in the way."""

from collections.abc import Callable
from typing import Any

import numpy as np

from antinoise import limits
from antinoise.acoustics.arrays import Array, power_of_two
from antinoise.acoustics.metrics import ratio_db
from antinoise.acoustics.plant import Plant
from antinoise.acoustics.signal import Signal
from antinoise.acoustics.spectra import responses
from antinoise.design.feasibility import stability
from antinoise.design.feasibility.causality import causality
from antinoise.design.feasibility.findings import Feasibility
from antinoise.design.feasibility.held_out import HeldOut
from antinoise.design.feasibility.ranking import rank_references
from antinoise.design.filters.frames import FrameFitter, within_limit
from antinoise.design.fitting.convolution import convolve
from antinoise.design.fitting.recordings import (
    UNHEARD,
    check_recording,
    heard_at_ears,
    primary_taps,
    without_offset,
)
from antinoise.design.fitting.spectra import octaves, power_spectrum, segment_size, unexplained_spectrum
from antinoise.design.fitting.timing import ONSET_DB
from antinoise.design.fitting.toeplitz import check_size
from antinoise.design.identification.path_fit import fit_early_path
from antinoise.errors import InputError

_LEAD_S = 0.02  # how much earlier than the reference a recorded disturbance is looked for
_LATENCY_REACH_S = 0.016
_FEWEST_TAPS = 8
_EVIDENT_DB = 1.0
# A modest drive would make at most this much more sound than the noise, at the speakers' mean gain.
_MODEST_DRIVE_DB = 20.0


def check(
    plant: Plant,
    noise: Signal | None = None,
    *,
    disturbance: Signal | None = None,
    model: Plant | None = None,
    taps: int = 1024,
    keep: int | None = None,
    spare: int | None = None,
) -> Feasibility:
    """What `antinoise.check` finds of feedforward without running a controller.

    `spare` is the most samples of latency that could be taken away, if there is such a limit.
    """
    taps, rate = limits.checked_taps(taps), plant.sample_rate
    if keep is not None:
        keep = limits.whole_number(keep, "the number of references to keep", 1, plant.references)
    check_size(taps, plant.speakers * (keep or plant.references))
    if disturbance is not None and noise is None:
        raise InputError("a recorded disturbance needs the noise that the reference microphone heard with it")
    found = phase_error(plant, model)
    plant, disturbance = plant.at_ears(), disturbance and heard_at_ears(plant, disturbance)
    reference = noise or _white_noise(plant, taps)
    length = check_recording(plant, reference, disturbance, taps, keep)
    x, size = reference.samples[:, :length], segment_size(length, rate)
    centres, bands = octaves(size, rate)

    if disturbance is None:
        assert plant.primary is not None
        d = convolve(plant.primary, x)
    else:
        d = disturbance.samples[:, :length]
    if plant.references > 1 and spare is None:
        found["ranking"] = ranking = rank_references(plant, x, d, taps)
    if keep is not None:
        found["kept_references"] = kept = (
            np.sort(ranking.references[:keep]) if "ranking" in found else np.arange(1)
        )
        if keep < plant.references:  # the others' noise is still there, as if it were recorded
            plant, x, disturbance = plant.with_references(kept), x[kept], Signal(d, rate)

    if disturbance is None:
        known, unexplained = plant, None
    else:
        x = without_offset(x)
        known, d, unexplained, spectra, shown = _learn_primary(plant, x, d, taps, size)
        found["coherence_limit_db"] = float(np.nan_to_num(ratio_db(*spectra.sum(1))))
        found["band_coherence_limit_db"] = ratio_db(*spectra @ bands)
    assert known.primary is not None
    if not known.primary.any():
        raise InputError(UNHEARD)

    timing = causality(known, taps) if disturbance is None or shown else None
    latencies = _latencies(rate, [timing.margin, -timing.excess] if timing else [])
    if spare is not None:
        latencies = np.unique(np.r_[-spare, latencies[latencies > -spare]])
    fitter = FrameFitter(known, taps, int(np.abs(latencies).max()))
    trial = HeldOut(fitter, x, d, unexplained, frame=max(rate, 8 * taps))
    by_latency = np.maximum(trial.with_latencies(latencies), 0)  # a filter of zeros does no harm
    best_db = float(by_latency[latencies == 0][0])
    # A narrow noise smears the path that it shows, so lateness counts only if it costs something there.
    late_db = by_latency[latencies <= 0].max() - best_db
    if timing and (disturbance is None or timing.margin >= 0 or late_db > _EVIDENT_DB):
        found |= {
            "causality_margin_ms": 1000 * timing.margin / rate,
            "broadband_reduction_db": timing.broadband_db,
            "tone_reduction_db": timing.tones_db,
            "excess_latency_ms": 1000 * timing.excess / rate,
            "mended_reduction_db": timing.mended_db,
        }
    fewer = [2**power for power in range(17) if _FEWEST_TAPS <= 2**power < taps]
    off, on = (power_spectrum(sound, size).sum(0) for sound in (trial.disturbance, trial.error(trial.best)))
    return Feasibility(
        sample_rate=rate,
        taps=taps,
        recorded_noise=noise is not None,
        best_reduction_db=best_db,
        bands_hz=centres,
        band_reduction_db=ratio_db(off @ bands, on @ bands),
        band_share=off @ bands / (off.sum() or 1),
        added_latency_ms=1000 * latencies / rate,
        latency_reduction_db=by_latency,
        tap_counts=np.array([*fewer, taps]),
        taps_reduction_db=np.maximum(
            trial.reductions_db([*(trial.fit(taps=n) for n in fewer), trial.best]), 0
        ),
        feedback_loop_gain=None if plant.feedback is None else _loop_gain(plant.feedback, trial.best[0]),
        largest_step_size=stability.largest_step_size(x, plant.secondary, taps),
        **_drive(trial, x, plant, plant.drive_limit if noise else None),  # white noise has no real level
        **found,
    )


def _white_noise(plant: Plant, taps: int) -> Signal:
    length = max(2**16, 64 * taps * plant.references)
    return Signal(
        0.1 * np.random.default_rng(0).standard_normal((plant.references, length)), plant.sample_rate
    )


def _learn_primary(
    plant: Plant, x: Array, d: Array, taps: int, size: int
) -> tuple[Plant, Array, Array, Array, bool]:
    """Identify the primary path, which may start before time zero.

    The disturbance and the secondary path are both delayed, so that it fits; nothing else changes.

    Returns:
        That plant and disturbance, what the path leaves unexplained, the power spectra of the
        disturbance and of its incoherent part, and whether the path's onset is known.
    """
    length = x.shape[1]
    lead = round(_LEAD_S * plant.sample_rate)
    span = primary_taps(x, lead + taps + plant.secondary.shape[2])
    lead = min(lead, span // 2)
    fit = fit_early_path(x, d, span - lead, lead)
    shown = _halves_agree(x, d, fit.path, lead)
    d = np.pad(without_offset(d), [(0, 0), (lead, 0)])[:, :length]
    freedom = 1 - span * len(x) / (length - span)
    incoherent = unexplained_spectrum(x[:, span:], fit.residual[:, span:], size).sum(0) / freedom
    total = power_spectrum(d[:, span:], size).sum(0)
    known = plant.replace(primary=fit.path, secondary=np.pad(plant.secondary, [(0, 0), (0, 0), (lead, 0)]))
    return known, d, fit.residual, np.array([total, np.minimum(incoherent, total)]), shown


def _halves_agree(x: Array, d: Array, path: Array, lead: int) -> bool:
    """Whether the recording's two halves give paths so alike that no error can pass for an onset."""
    halves = zip(np.array_split(x, 2, axis=1), np.array_split(d, 2, axis=1), strict=True)
    first, second = (fit_early_path(*half, path.shape[2] - lead, lead).path for half in halves)
    error = np.abs(first - second).max(2) / 2
    return bool((error < 0.5 * 10 ** (-ONSET_DB / 20) * np.abs(path).max(2)).all())


def _latencies(sample_rate: int, marks: list[int]) -> Array:
    """Samples to add: doubling steps each way, and `marks`."""
    reach = min(max([_LATENCY_REACH_S * sample_rate, *(2 * mark for mark in marks)]), sample_rate)
    steps = 2 ** np.arange(int(np.log2(max(reach, 4))) + 1)
    marks = [mark for mark in marks if abs(mark) <= sample_rate]
    return np.unique(np.r_[-steps[:-1], 0, steps, marks].astype(int))


def _drive(trial: HeldOut, reference: Array, plant: Plant, limit: float | None) -> dict[str, Any]:
    """What the best filter asks of the speakers, and what less gives: the limit, or else a modest drive."""

    def peak(pair: Array) -> float:
        return float(np.abs(trial.drive(pair)).max())

    def rms(pair: Array) -> float:
        return float(trial.drive(pair).std(1, dtype=float).max())

    def gain_db(level: float) -> float:
        return 20 * float(np.log10(max(level / (reference.std(dtype=float) or 1), 1e-15)))

    def within(measure: Callable[[Array], float], most: float) -> Array:
        return within_limit(lambda effort: trial.fit(effort=effort), measure, most)

    level, highest = rms(trial.best), peak(trial.best)
    found: dict[str, Any] = {"drive_rms": level, "drive_peak": highest, "drive_limit": limit}
    found["drive_gain_db"] = gain_db(level)
    speaker_gain = (plant.secondary**2).sum() / plant.speakers
    modest = np.sqrt(trial.power / speaker_gain) * 10 ** (_MODEST_DRIVE_DB / 20)
    if limit is not None and highest > limit:
        found["limited_reduction_db"] = float(trial.reductions_db([within(peak, limit)])[0])
    elif limit is None and level > modest > 0:
        pairs = [trial.best, *(within(rms, most) for most in np.geomspace(level, modest, 4)[1:])]
        gains_db, reductions_db = np.array([gain_db(rms(pair)) for pair in pairs]), trial.reductions_db(pairs)
        found |= {"drive_steps_db": gains_db, "drive_reduction_db": reductions_db}
        found |= {
            "modest_drive_gain_db": float(gains_db[-1]),
            "modest_reduction_db": float(reductions_db[-1]),
        }
    return found


def _loop_gain(feedback: Array, filters: Array) -> float:
    size = power_of_two(2 * (feedback.shape[2] + filters.shape[2]))
    leak, control = (responses(path, size) for path in (feedback, filters))
    return float(np.abs(np.linalg.eigvals(leak @ control)).max())


def phase_error(plant: Plant, model: Plant | None) -> dict[str, Any]:
    """The fields of `Feasibility` that compare a model with the plant."""
    if model is None:
        return {}
    if (model.sample_rate, model.secondary.shape[:2]) != (plant.sample_rate, plant.secondary.shape[:2]):
        raise InputError(
            f"the model is {model.layout} at {model.sample_rate} Hz and the plant is {plant.layout} at "
            f"{plant.sample_rate} Hz; import them alike"
        )
    hz, degrees = stability.phase_error(plant.secondary, model.secondary, plant.sample_rate)
    return {"phase_hz": hz, "phase_error_deg": degrees, "unstable_hz": stability.ranges(hz, degrees > 90)}
