"""Plants, banks and recordings from what was picked."""

import logging
import math
from dataclasses import replace

import numpy as np

from antinoise import limits
from antinoise.acoustics.arrays import Array
from antinoise.acoustics.plant import Plant
from antinoise.acoustics.signal import Signal
from antinoise.design.bank import Bank
from antinoise.errors import InputError
from antinoise.files.importing.patterns import pick_each, places
from antinoise.files.importing.picking import Picked, pick
from antinoise.files.output import PathLike

log = logging.getLogger(__name__)

AXES = {
    "primary": ("microphone", "reference", "tap"),
    "secondary": ("microphone", "speaker", "tap"),
    "feedback": ("reference", "speaker", "tap"),
    "bank": ("filter", "speaker", "reference", "tap"),
}
_USUAL_NAMES = {
    "bank": ("filters",),
    **{role: (role, "path") for role in ("primary", "secondary", "feedback")},
}
_SHORT_NAMES = {"mic": "microphone", "ref": "reference", "time": "tap"}
_RINGING = 64  # samples, at the lowest rate, that resampling spreads an impulse ahead


def import_plant(
    *,
    secondary: PathLike,
    primary: PathLike | None = None,
    feedback: PathLike | None = None,
    sample_rate: float | None = None,
    axes: dict[str, str | None] | None = None,
    references: int | None = None,
    drive_limit: float | None = None,
) -> Plant:
    """A plant from MAT, NPY, NPZ, WAV or text files.

    Each path is ``FILE``, ``FILE:NAME``, ``FILE:NUMERATOR/DENOMINATOR``, or a pattern such as
    ``S{speaker}{microphone}.mat``.

    Args:
        sample_rate: The plant's. Files that state no rate are at it, and the others are resampled to it.
        axes: The order of each array of several paths: ``{"secondary": "tap,speaker,microphone"}``.
    """
    sources = {"primary": primary, "secondary": secondary, "feedback": feedback}
    picked = {
        role: _arranged(s, role, (axes or {}).get(role)) for role, s in sources.items() if s is not None
    }
    rate = _common_rate(list(picked.values()), sample_rate)
    rates = {role: limits.checked_rate(one.sample_rate or rate) for role, one in picked.items()}
    # Time columns that start elsewhere than at zero hold part of the delay.
    earliest_s = min(0, *(one.start / rates[role] for role, one in picked.items()))
    paths = {}
    for role, one in picked.items():
        delay = round(one.start - earliest_s * rates[role])
        paths[role] = np.pad(one.values, [(0, 0), (0, 0), (delay, 0)])
        delayed = f", after {delay} zeros to match its time column" if delay else ""
        resampled = f", resampled to {rate} Hz" if rates[role] != rate else ""
        log.info(f"{role}: {one.origin}: {one.values.shape[2]} taps at {rates[role]} Hz{delayed}{resampled}.")
    try:
        if len(set(rates.values())) > 1:
            paths, rates = _at_one_rate(paths, rates, rate), {"secondary": rate}
        plant = Plant(
            paths.get("primary"),
            paths["secondary"],
            rates["secondary"],
            paths.get("feedback"),
            drive_limit,
            references,
        )
        return plant.resample(rate)
    except InputError as error:
        raise InputError(f"{' and '.join(one.origin for one in picked.values())}: {error}") from None


def import_bank(source: PathLike, *, sample_rate: float | None = None, axes: str | None = None) -> Bank:
    """A bank of control filters. In a matrix with no stated `axes`, a far longer side is the taps."""
    one = _arranged(source, "bank", axes)
    rate = _common_rate([one], sample_rate)
    if one.sample_rate not in (None, rate):
        raise InputError(f"{one.origin} is at {one.sample_rate:g} Hz; design a bank for {rate} Hz instead")
    log.info(f"bank: {one.origin}.")
    try:
        return Bank(one.values, rate)
    except InputError as error:
        raise InputError(f"{one.origin}: {error}") from None


def import_signal(source: PathLike, *, sample_rate: float | None = None) -> Signal:
    """A recording, with time along its longer axis. `sample_rate` is needed if the file states none."""
    one = pick(source)
    rate, samples = _common_rate([one], sample_rate), np.atleast_2d(one.values.squeeze())
    if one.sample_rate not in (None, rate):
        raise InputError(
            f"{one.origin} is at {one.sample_rate:g} Hz, not {rate}; the sample rates are unequal"
        )
    try:
        return Signal(samples.T if samples.shape[0] > samples.shape[-1] else samples, rate)
    except InputError as error:
        raise InputError(f"{one.origin}: {error}") from None


def _common_rate(picked: list[Picked], sample_rate: float | None) -> int:
    stated = {one.sample_rate: one.origin for one in picked if one.sample_rate is not None}
    unstated = [one.origin for one in picked if one.sample_rate is None]
    found = ", ".join(f"{origin} is at {rate:g} Hz" for rate, origin in stated.items())
    if sample_rate is None and unstated:
        raise InputError(f"{unstated[0]} states no sample rate{f' ({found})' * bool(found)}; add --rate HZ")
    if sample_rate is None and len(stated) > 1:
        raise InputError(f"the sample rates differ: {found}; add --rate HZ to bring them to one")
    if unstated and stated and sample_rate not in stated:
        raise InputError(
            f"{found}, so the rate of {unstated[0]} is in doubt; give its own as --rate, "
            "and the plant's as --resample"
        )
    return limits.checked_rate(next(iter(stated)) if sample_rate is None else sample_rate)


def _arranged(source: PathLike, role: str, axes: str | None) -> Picked:
    """What `source` names, with its axes in antinoise's order."""
    order, pattern = AXES[role], places(source)
    one = (pick_each if pattern else pick)(source, _USUAL_NAMES[role])
    values, long = one.values, one.values.squeeze()
    if pattern or axes:
        words = [*pattern, "tap"] if pattern else str(axes).replace(",", " ").split()
        names = [_SHORT_NAMES.get(word, word) for word in (word.lower().removesuffix("s") for word in words)]
    elif long.ndim <= 1:
        names = ["tap"]
    elif one.ours and values.ndim == len(order):
        names = list(order)
    elif role == "bank" and long.ndim == 2 and max(long.shape) >= 4 * min(long.shape):
        names = ["filter", "tap"] if long.shape[0] < long.shape[1] else ["tap", "filter"]
    else:
        example = list(order[: long.ndim - 1])
        example.insert(int(np.argmax(long.shape)), "tap")
        choose = f"choose one with {one.choices}, or " if one.choices else ""
        raise InputError(
            f"{one.origin} is {'x'.join(map(str, long.shape))}, more than one path; {choose}"
            f"state the order of its axes, such as --{role}-axes {','.join(example)}"
        )
    if len(set(names) & set(order)) != len(names) or "tap" not in names:
        raise InputError(f"{one.origin}: the axes of a {role} are {', '.join(order)}, not {', '.join(names)}")
    values = values if values.ndim == len(names) else np.atleast_1d(long)
    if values.ndim != len(names):
        raise InputError(
            f"{one.origin} is {'x'.join(map(str, values.shape))}, but {len(names)} axes were named; "
            "name each one that is longer than 1"
        )
    names += [name for name in order if name not in names]
    values = values.reshape(values.shape + (1,) * (len(order) - values.ndim))
    return replace(one, values=values.transpose([names.index(name) for name in order]))


def _at_one_rate(paths: dict[str, Array], rates: dict[str, int], rate: int) -> dict[str, Array]:
    """Resample paths of different rates. All wait the same time first, so their relative delays hold."""
    shared, lowest = math.gcd(rate, *rates.values()), min(rate, *rates.values())
    wait_s, moved = math.ceil(_RINGING * shared / lowest) / shared, {}
    start = round(wait_s * rate)
    for role, path in paths.items():
        late = np.pad(path, [(0, 0), (0, 0), (round(wait_s * rates[role]), 0)])
        moved[role] = Plant(secondary=late, sample_rate=rates[role]).resample(rate).secondary
        energy = np.cumsum((moved[role] ** 2).sum((0, 1)))
        start = min(start, int(np.searchsorted(energy, 1e-5 * energy[-1])))
    return {role: path[..., start:] for role, path in moved.items()}
