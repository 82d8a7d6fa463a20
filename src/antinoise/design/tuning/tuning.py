"""The coefficients for a headphone chip."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from antinoise import limits
from antinoise.acoustics.arrays import Array, frozen, real_array
from antinoise.acoustics.plant import Plant
from antinoise.design.tuning.chip.biquads import OFF, largest_pole
from antinoise.design.tuning.chip.formats import Format, named_format
from antinoise.design.tuning.rule import Rule
from antinoise.errors import InputError

FILTERS = ("feedforward", "feedback", "music", "hear_through")
MOST_STORED_SECTIONS, MOST_PRESETS = 64, 8


@dataclass(frozen=True, eq=False, repr=False)
class Tuning:
    """Biquads in SciPy's layout, (sections, 6), as rounded. A filter with no sections is off.

    The drive is ``feedforward * x + feedback * (e - music * m)``, from the reference x, the error e and the
    music m. The speaker gets m less the drive. In hear-through mode the drive is ``hear_through * x``.

    Attributes:
        sample_rate: The chip's.
        number_format: The name of a format that holds every coefficient exactly.
        latency_ms: The chip's, which the design added to the plants' own.
        presets: Tunings for kinds of fit, among which `rule` picks. This one is for a fit that is not known.
        wearer: The most typical of those that it was tuned for. It is the limiter's model.
    """

    feedforward_sos: Array
    feedback_sos: Array
    sample_rate: int
    number_format: str = "float"
    latency_ms: float = 0.0
    music_sos: Array = field(default_factory=lambda: OFF)
    hear_through_sos: Array = field(default_factory=lambda: OFF)
    presets: tuple[Tuning, ...] = ()
    rule: Rule | None = None
    wearer: Plant | None = None

    def __post_init__(self) -> None:
        vars(self).update(
            {f"{name}_sos": _sections(getattr(self, f"{name}_sos"), name, self.numbers) for name in FILTERS},
            sample_rate=limits.checked_rate(self.sample_rate),
            number_format=self.numbers.name,
            latency_ms=checked_latency(self.latency_ms),
        )
        if not self.filters:
            raise InputError("a tuning needs at least one section")
        if self.wearer is not None:
            check_one_ear(self.wearer)
        rule = self.rule or Rule(np.zeros(0), np.zeros((0, 0)))
        if rule.hz.ndim != 1 or rule.levels_db.shape != (len(self.presets), len(rule.hz)):
            raise InputError("the rule needs a level for each preset at each of its frequencies")

    @property
    def numbers(self) -> Format:
        return named_format(self.number_format)

    @property
    def filters(self) -> dict[str, Array]:
        """Those that have sections, by name."""
        return {name: sos for name in FILTERS if len(sos := getattr(self, f"{name}_sos"))}

    def for_plant(self, plant: Plant) -> Tuning:
        """The preset that the rule picks from this plant's secondary path; with no presets, this tuning."""
        return self.presets[self.rule.pick(plant)] if self.rule else self

    @property
    def summary(self) -> str:
        counts = ", ".join(f"{len(sos)} {name.replace('_', '-')}" for name, sos in self.filters.items())
        presets = f", {len(self.presets)} presets" if self.presets else ""
        return f"{counts} sections at {self.sample_rate} Hz in {self.number_format}{presets}"

    def __repr__(self) -> str:
        return f"Tuning({self.summary})"


def check_one_ear(plant: Plant, name: str = "the plant") -> None:
    if plant.layout not in ("1x1x1", "0x1x1"):
        raise InputError(f"{name} is {plant.layout}, and a tuning is for one ear; import each ear apart")


def checked_latency(latency_ms: float) -> float:
    if not 0 <= latency_ms <= 1000:
        raise InputError(f"the latency must be from 0 to 1,000 ms, not {latency_ms}")
    return float(latency_ms)


def _sections(values: ArrayLike, name: str, numbers: Format) -> Array:
    what = f"the {name} filter"
    if not np.size(values):
        return OFF
    sos = np.atleast_2d(real_array(values, what, float))
    limits.at_most(len(sos), MOST_STORED_SECTIONS, f"sections in {what}")
    if sos.shape[1:] != (6,) or (sos[:, 3] != 1).any():
        raise InputError(f"{what} must have a row b0, b1, b2, 1, a1, a2 for each section")
    if largest_pole(sos) >= 1:
        raise InputError(f"{what} is unstable; check the signs of a1 and a2, which are SciPy's")
    if not numbers.holds(sos):
        raise InputError(f"{what} has coefficients that {numbers.name} cannot hold; tune it for that format")
    return frozen(sos)
