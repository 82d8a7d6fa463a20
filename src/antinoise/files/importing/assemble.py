"""Plants, banks and recordings from what was picked."""

import logging
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np

from antinoise import limits
from antinoise.acoustics.arrays import Array
from antinoise.acoustics.plant import Plant
from antinoise.acoustics.resampling import resampled_paths
from antinoise.acoustics.signal import Signal
from antinoise.design.filters.bank import Bank
from antinoise.design.fitting.timing import onset
from antinoise.design.tuning.ears import CIRCULAR_S
from antinoise.errors import InputError, about
from antinoise.files.audio import load_audio
from antinoise.files.importing.arranging import arranged, delayed
from antinoise.files.importing.formats import holds_audio, read_contents
from antinoise.files.importing.inversion import taps_from_spectrum
from antinoise.files.importing.picking import Picked, pick_from
from antinoise.files.importing.scaling import Scale, scaled
from antinoise.files.source import PathLike, is_file, split_rate, split_source
from antinoise.files.stored import load_plant

log = logging.getLogger(__name__)


def import_plant(
    *,
    secondary: PathLike,
    primary: PathLike | None = None,
    feedback: PathLike | None = None,
    sample_rate: float | None = None,
    axes: Mapping[str, str | None] | None = None,
    scales: Mapping[str, Scale | None] | None = None,
    references: int | None = None,
    drive_limit: float | None = None,
) -> Plant:
    """A plant from impulse or frequency responses, in any format that is read.

    Each path is ``FILE``, ``FILE:NAME``, ``FILE:NUMERATOR/DENOMINATOR``, or a pattern such as
    ``S{speaker}{microphone}.mat``. ``@HZ`` after it gives the rate of a file that states none. A plant
    file's secondary path brings that plant's drive limit, references, ears and calibration.

    Args:
        sample_rate: The plant's. Files that state no rate are at it, and the others are resampled to it.
        axes: The order of each array of several paths: ``{"secondary": "tap,speaker,microphone"}``.
        scales: A factor for each path, or ``"q15"`` and the like for integers: ``{"secondary": "q15"}``.
    """
    axes, scales = axes or {}, scales or {}
    sources = {"primary": primary, "secondary": secondary, "feedback": feedback}
    for role in (role for role, source in sources.items() if source is None):
        if axes.get(role) or scales.get(role) is not None:
            raise InputError(f"the axes or scale of a {role} path are given, and no --{role}; add it")
    read = lru_cache(1)(read_contents)  # the paths often share a file
    picked = {role: arranged(s, role, axes.get(role), read) for role, s in sources.items() if s is not None}
    rate = _common_rate(list(picked.values()), sample_rate)
    rates = {role: limits.checked_rate(one.sample_rate or rate) for role, one in picked.items()}
    paths = {role: _taps(one, role, rates[role], scales.get(role)) for role, one in picked.items()}
    starts = {role: one.timing.start for role, one in picked.items()}
    with about(" and ".join(one.origin for one in picked.values())):
        for role, one in picked.items():
            # No filter reaches either end of a long primary path, and `tune` wants it as it was measured.
            circular = role == "primary" and paths[role].shape[2] >= CIRCULAR_S * rates[role]
            if not (one.ours or circular) and (early := _wrapped_taps(paths[role])):
                log.info(f"{role}: its last {early} taps are a lead-in that an FFT has wrapped around.")
                paths[role], starts[role] = np.roll(paths[role], early, axis=2), starts[role] - early
        lead_s = max(_lead(paths[role], starts[role]) / rates[role] for role in picked)
        for role, one in picked.items():
            delay = round(starts[role] + lead_s * rates[role])
            log.info(f"{role}: {one.origin}: {_account(paths[role], rates[role], delay, rate)}.")
            paths[role] = delayed(paths[role], delay)
        if lead_s:
            log.warning(
                f"Warning: the response starts before time zero, so its true latency is not in the file; "
                f"every path is delayed by {1000 * lead_s:.2f} ms."
            )
        facts = _facts_beside(secondary, paths, rate)
        facts["lead_in"] += round(lead_s * rate) if primary else 0
        if set(rates.values()) != {rate}:
            paths, added = resampled_paths(paths, rates, rate)
            facts["lead_in"] += added
        given = {"drive_limit": drive_limit, "references": references}
        facts |= {name: value for name, value in given.items() if value is not None}
        facts |= paths
        return Plant(sample_rate=rate, **facts)


def import_bank(
    source: PathLike, *, sample_rate: float | None = None, axes: str | None = None, scale: Scale | None = None
) -> Bank:
    """A bank of control filters. In a matrix with no stated `axes`, a far longer side is the taps."""
    one = arranged(source, "bank", axes)
    rate = _common_rate([one], sample_rate)
    if one.sample_rate not in (None, rate):
        raise InputError(f"{one.origin} is at {one.sample_rate:g} Hz; design a bank for {rate} Hz instead")
    log.info(f"bank: {one.origin}.")
    filters = _taps(one, "bank", rate, scale)
    with about(one.origin):
        return Bank(delayed(filters, max(one.timing.start, 0)), rate)


def import_signal(source: PathLike, *, sample_rate: float | None = None) -> Signal:
    """A recording, with time along its longer axis. A rate that the file lacks goes here, or as ``@HZ``."""
    file, name = split_source(source)
    if sample_rate is None and is_file(source) and holds_audio(file):
        return load_audio(file)  # which spares a long recording a copy
    contents = read_contents(file)
    if contents.ours and name is None:
        raise InputError(f"{file} holds paths or filters, and not audio; name a recording")
    one = pick_from(contents, file, name, (), split_rate(source)[1])
    if one.values.dtype.kind == "c":
        raise InputError(f"{one.origin} is a spectrum, and not audio; name a recording")
    if one.sample_rate is None and sample_rate is None:
        raise InputError(f"{one.origin} states no sample rate; put it after the name, as in {source}@16000")
    rate, samples = _common_rate([one], sample_rate), np.atleast_2d(one.values.squeeze())
    if one.sample_rate not in (None, rate):
        raise InputError(
            f"{one.origin} is at {one.sample_rate:g} Hz, not {rate}; the sample rates are unequal"
        )
    with about(one.origin):
        return Signal(samples.T if samples.shape[0] > samples.shape[-1] else samples, rate)


def _common_rate(picked: list[Picked], sample_rate: float | None) -> int:
    stated = {one.sample_rate: one.origin for one in picked if one.sample_rate is not None}
    unstated = [one.origin for one in picked if one.sample_rate is None]
    found = ", ".join(f"{origin} is at {rate:g} Hz" for rate, origin in stated.items())
    if sample_rate is None and unstated:
        raise InputError(f"{unstated[0]} states no sample rate{f' ({found})' * bool(found)}; add --rate HZ")
    if sample_rate is None and len(stated) > 1:
        raise InputError(f"the sample rates differ: {found}; add --rate HZ to bring them to one")
    rate = limits.checked_rate(next(iter(stated)) if sample_rate is None else sample_rate)
    for one in (one for one in picked if one.sample_rate is None):
        if not one.timing.allows(rate):
            found = f"the time step in {one.origin} shows {one.timing}"
        elif not stated or rate in stated:
            continue
        raise InputError(
            f"{found}, so the rate of {one.origin} is in doubt; give its own as --rate, "
            "and the plant's as --resample"
        )
    return rate


def _taps(one: Picked, role: str, rate: int, scale: Scale | None) -> Array:
    with about(one.origin):
        if one.values.dtype.kind == "c":
            return scaled(taps_from_spectrum(one.values, one.hz, rate), 1 if scale is None else scale, role)
        return one.values if one.ours and scale is None else scaled(one.values, scale, role)


def _facts_beside(secondary: PathLike, paths: dict[str, Array], rate: int) -> dict[str, Any]:
    """What else a plant file says of its rig, if the secondary path comes from one."""
    try:
        stored = load_plant(split_source(secondary)[0].absolute())
    except InputError:  # any other kind of file
        return {"lead_in": 0}
    recorded = None if stored.calibration is None else Signal(stored.calibration, stored.sample_rate)
    return {
        "drive_limit": stored.drive_limit,
        "references": stored.references if len(paths) == 1 else None,  # or else another path shows it
        "ears": stored.ears,
        "calibration": recorded and recorded.resample(rate),
        "lead_in": round(stored.lead_in * rate / stored.sample_rate),
    }


def _lead(paths: Array, start: int) -> int:
    """How many taps before time zero the response starts to rise. Any before those are only noise."""
    level = np.abs(paths).max((0, 1))
    first = int(onset(level))
    if first + start >= 0:
        return 0
    quiet = np.flatnonzero(level[:first] < 1e-3 * level.max())
    return -start - (quiet[-1] + 1 if len(quiet) else 0)


def _account(paths: Array, own_rate: int, delay: int, rate: int) -> str:
    moved = f", after {delay} zeros to match its times" if delay > 0 else f", less {-delay} before time zero"
    return f"{paths.shape[2]} taps at {own_rate} Hz{moved * bool(delay)}" + f", resampled to {rate} Hz" * (
        rate != own_rate
    )


def _wrapped_taps(paths: Array) -> int:
    """How many last taps come before time zero, if a path is loud at both ends and has died away between."""
    taps = paths.shape[2]
    if taps < 16:
        return 0
    level, edge = np.abs(paths), int(np.clip(taps // 16, 2, 64))
    floor = 3 * level[..., taps // 2 : 3 * taps // 4].max(2, keepdims=True)
    ends = np.minimum(level[..., :edge].max(2, keepdims=True), level[..., -edge:].max(2, keepdims=True))
    peak = level.max(2, keepdims=True)
    wrapped = (ends > np.maximum(floor, 0.005 * peak)) & (level > np.maximum(floor, 0.001 * peak))
    last = wrapped[..., 3 * taps // 4 :].any((0, 1))
    return len(last) - int(last.argmax()) if last.any() else 0
