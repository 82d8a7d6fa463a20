"""Tuning files: NumPy archives, like plant files."""

from dataclasses import replace
from typing import Any

from antinoise import limits
from antinoise.acoustics.arrays import real_array
from antinoise.acoustics.plant import Plant
from antinoise.design.tuning.chip.biquads import OFF
from antinoise.design.tuning.rule import Rule
from antinoise.design.tuning.tuning import MOST_PRESETS, Tuning
from antinoise.errors import InputError
from antinoise.files.source import PathLike
from antinoise.files.stored import save_arrays, stored_fields

_REQUIRED = ("feedforward_sos", "feedback_sos", "sample_rate")
_OWN = ("number_format", "latency_ms", "music_sos", "hear_through_sos")
_PRESET_FILTERS = ("feedforward_sos", "feedback_sos", "music_sos")
_PRESETS = ("rule_hz", "rule_levels_db", *(f"preset_{name}" for name in _PRESET_FILTERS))
_WEARER = {f"wearer_{name}": name for name in ("secondary", "sample_rate", "primary", "feedback")}


def save_tuning(target: PathLike, tuning: Tuning) -> None:
    fields = {name: getattr(tuning, name) for name in (*_REQUIRED, *_OWN)}
    if tuning.rule:
        stacks = ([getattr(preset, name) for preset in tuning.presets] for name in _PRESET_FILTERS)
        fields |= dict(zip(_PRESETS, (*tuning.rule, *stacks), strict=True))
    if tuning.wearer:
        fields |= {key: getattr(tuning.wearer, name) for key, name in _WEARER.items()}
    save_arrays(target, **fields)


def names_a_tuning(controller: str) -> bool:
    """Whether what a user gave as a controller is a file's name, and not a controller's."""
    return any(mark in controller for mark in "./\\")


def load_tuning(source: PathLike) -> Tuning:
    """Open a tuning file. One with only `feedforward_sos`, `feedback_sos` and `sample_rate` is valid."""
    with stored_fields(source, "tuning", _REQUIRED, (*_OWN, *_PRESETS, *_WEARER), "tune") as fields:
        presets = [fields.pop(name) for name in _PRESETS if name in fields]
        wearer = {name: fields.pop(key) for key, name in _WEARER.items() if key in fields}
        tuning = Tuning(**fields, wearer=Plant(**wearer) if wearer else None)
        return _with_presets(tuning, presets) if presets else tuning


def _with_presets(tuning: Tuning, fields: list[Any]) -> Tuning:
    counts = {stack.shape[:1] for stack in fields[1:]}
    if len(fields) < len(_PRESETS) or len(counts) > 1 or () in counts:
        raise InputError(f"its presets need all of {', '.join(_PRESETS)}, for as many presets; tune it again")
    hz, levels_db, *stacks = fields
    limits.at_most(len(levels_db), MOST_PRESETS, "presets")
    presets = (
        replace(tuning, hear_through_sos=OFF, **dict(zip(_PRESET_FILTERS, row, strict=True)))
        for row in zip(*stacks, strict=True)
    )
    rule = Rule(real_array(hz, "the rule", float), real_array(levels_db, "the rule", float))
    return replace(tuning, presets=tuple(presets), rule=rule)
