"""A tuning with its figures, as numbers and in words."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np

from antinoise.acoustics.arrays import Array
from antinoise.acoustics.passive_loss import PassiveLoss
from antinoise.design.tuning.aim import Aim
from antinoise.design.tuning.audit import Audit, audit
from antinoise.design.tuning.chip.arithmetic import Arithmetic, examine
from antinoise.design.tuning.ears import Ears
from antinoise.design.tuning.hear_through import open_ear_change_db, speech_bands
from antinoise.design.tuning.limits import Limits
from antinoise.design.tuning.music import MUSIC_HZ, music_change_db
from antinoise.design.tuning.presets import PresetResult
from antinoise.design.tuning.tuning import Tuning

FORMAT_VERSION = 1


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class TuningResult:
    """Every figure is predicted from the paths, for the coefficients as rounded.

    Attributes:
        held_out: Each wearer's figures under a tuning that was fitted without them. None for one wearer.
        by_sections_db: The mean reduction for each number of feedforward, then of feedback, sections.
    """

    tuning: Tuning
    ears: Ears
    aim: Aim
    limits: Limits
    seed: int
    held_out: Audit | None
    by_sections_db: Array
    presets: PresetResult | None
    passive_loss: PassiveLoss | None

    @cached_property
    def fitted(self) -> Audit:
        return audit(self.ears, self.aim, self.tuning.feedforward_sos, self.tuning.feedback_sos)

    @property
    def mean_reduction_db(self) -> float:
        return float(self.fitted.reduction_db.mean())

    @cached_property
    def arithmetic(self) -> dict[str, Arithmetic]:
        """For each filter, by name, then for each preset's. Nothing for "float", which is no chip's."""
        tuning = self.tuning
        owners = {"": tuning} | {f"preset {index} ": preset for index, preset in enumerate(tuning.presets)}
        return {
            prefix + name: examine(sos, tuning.sample_rate, tuning.numbers)
            for prefix, owner in owners.items()
            for name, sos in owner.filters.items()
            if tuning.number_format != "float"
        }

    @cached_property
    def music_db(self) -> Array:
        """How much louder music is than with control off, (wearers, `ears.bins.hz`)."""
        tuning = self.tuning
        return music_change_db(self.ears, (tuning.feedforward_sos, tuning.feedback_sos), tuning.music_sos)

    @property
    def music_error_db(self) -> float:
        """The most that the median wearer's music changes, from 50 Hz to 8 kHz."""
        hz = self.ears.bins.hz
        return float(
            abs(np.median(self.music_db[:, (hz >= MUSIC_HZ[0]) & (hz <= MUSIC_HZ[1])], axis=0)).max(initial=0)
        )

    @cached_property
    def hear_through_db(self) -> Array | None:
        """How much louder the outside is than with an open ear, (wearers, third octaves). NaN if unknown."""
        if self.passive_loss is None:
            return None
        change = open_ear_change_db(self.ears, self.aim, self.passive_loss, self.tuning.hear_through_sos)
        return np.where(self.passive_loss.covers(self.aim.bands_hz), change, np.nan)

    @property
    def hear_through_error_db(self) -> float | None:
        """The median wearer's furthest third octave from the open ear, from 100 Hz to 8 kHz."""
        if self.hear_through_db is None:
            return None
        median = np.median(self.hear_through_db[:, speech_bands(self.aim.bands_hz)], axis=0)
        return float(np.nanmax(abs(median), initial=0))

    @property
    def verdict(self) -> str:
        """The findings in plain words, one to a line."""
        return "\n".join([*self._reductions(), *self._safety(), *self._playback()])

    def as_dict(self) -> dict[str, Any]:
        """Ready for JSON. A margin that is unbounded is None."""
        names, presets = self.ears.names, self.presets
        return {
            "format_version": FORMAT_VERSION,
            "mean_reduction_db": self.mean_reduction_db,
            "aim": str(self.aim),
            "limits": asdict(self.limits),
            "seed": self.seed,
            "bands_hz": self.aim.bands_hz.tolist(),
            "plants": _by_plant(self.fitted, names),
            "held_out": self.held_out and _by_plant(self.held_out, names),
            "by_sections_db": self.by_sections_db.tolist(),
            "arithmetic": {name: found._asdict() for name, found in self.arithmetic.items()},
            "music_error_db": self.music_error_db,
            "hear_through_error_db": self.hear_through_error_db,
            "presets": presets
            and {
                "picks": dict(zip(names, presets.picks.tolist(), strict=False)),
                "plants": _by_plant(presets.fitted, names),
                "held_out": _by_plant(presets.held_out, names),
            },
            "verdict": self.verdict,
        }

    def __repr__(self) -> str:
        return f"TuningResult({self.mean_reduction_db:.1f} dB from {self.tuning})"

    def _mean_and_worst(self, found: Audit) -> str:
        each, worst = found.reduction_db, self.ears.names[found.reduction_db.argmin()]
        return f"{each.mean():z.1f} dB on average, and {each.min():z.1f} dB at worst ({worst})"

    def _reductions(self) -> Iterator[str]:
        yield f"The tuning cancels {self._mean_and_worst(self.fitted)}."
        yield f"That is on {self.aim}, predicted from the paths."
        if self.held_out:
            yield f"Wearers who were left out of the fit get {self._mean_and_worst(self.held_out)}."
        else:
            yield "One wearer says little of others; measure several, and each is also scored when left out."
        if self.presets:
            yield f"With a preset each, wearers get {self._mean_and_worst(self.presets.fitted)}."
        table = self.by_sections_db
        for name, without in (("feedforward", table[0, -1]), ("feedback", table[-1, 0])):
            if name in self.tuning.filters and table[-1, -1] < without + 1:
                yield f"The {name} sections add less than 1 dB; check the paths' latency and polarity."

    def _safety(self) -> Iterator[str]:
        yield f"Every limit holds on all {len(self.ears.names)} plant(s)."
        audits = filter(None, [self.held_out, self.presets and self.presets.held_out])
        slacks = [slack for found in audits for slack in found.slacks(self.limits, self.ears.names)]
        if broken := "; ".join(str(slack) for slack in slacks if slack.amount < 0):
            yield f"Left out, some miss a limit: {broken}. Measure more wearers, or raise the allowance."
        if len(self.ears.names) == self.ears.wearers:
            yield "No open or blocked earbud was given to stay stable on, so it may howl when it is handled."
        if self.tuning.number_format == "float":
            yield "Nothing is rounded. Tune for the chip's format, since rounding later can break the limits."

    def _playback(self) -> Iterator[str]:
        if len(self.tuning.music_sos):
            yield f"Music stays within {self.music_error_db:.1f} dB from 50 Hz to 8 kHz on the median wearer."
        elif len(self.tuning.feedback_sos):
            yield f"Feedback changes music by up to {self.music_error_db:.0f} dB; music sections undo that."
        if (error_db := self.hear_through_error_db) is not None:
            yield f"Hear-through is within {error_db:.1f} dB of the open ear for the median wearer."


def _by_plant(found: Audit, names: tuple[str, ...]) -> dict[str, dict[str, Any]]:
    figures = found._asdict() | {"boost_db": found.boost_db}
    plain = {
        key: np.where(np.isfinite(values), values, np.array(None)).tolist() for key, values in figures.items()
    }
    return {
        name: {key: values[index] for key, values in plain.items() if index < len(values)}
        for index, name in enumerate(names[: len(found.sensitivity_db)])
    }
