"""What a file shows of its sample rate, and of when its first sample was taken."""

import math
import re
from dataclasses import dataclass
from decimal import Decimal

from antinoise import limits
from antinoise.errors import InputError

RATE_NAME = r"(?:f_?s|sr|sampl(?:e|ing)[ _-]?(?:rate|freq(?:uency)?))(?:_?hz)?"
SECONDS = {1.0: r"s|secs?|seconds?", 1e-3: r"ms|msecs?|milliseconds?", 1e-6: r"[uµμ]s|usecs?|microseconds?"}
_HERTZ = r"(?P<prefix>[km]?)(?:hz|sa?/s(?:ec)?|sps|samples(?:/| per )s(?:ec(?:ond)?)?|(?<=k))"
_STEP_NAME = r"dt|delta[ _]?t|(?:sampl(?:e|ing)|time)[ _-]?(?:interval|period|step)"
# A name, a number, and a unit on either side of that number. Alone, `rate` must open its line.
_STATEMENT = re.compile(
    rf"(?:(?<![a-z])(?:(?P<step>{_STEP_NAME})|(?P<rate>{RATE_NAME}))|^\W*rate)"
    r"(?:\W{0,3}?[(\[](?P<before>[\w/]+)[)\]]|\W(?:in )?(?P<bare>k?hz|[mu]?s)\b)?"
    r"(?:[\s:=,;|\"']|\bis\b|\bof\b){0,60}"
    r"(?P<number>\d+(?:[.,']\d+| \d{3}\b)*(?:e[-+]?\d{1,2})?)(?!\d)"
    r"(?:[\s,;|\"(\[]{0,9}?(?P<after>samples per second|[^\W\d][\w/]*))?",
    re.IGNORECASE,
)
_CHANGED = re.compile(r"(?:(?:re|down|up)-?sampled|decimated) (?:to|by)|original", re.IGNORECASE)
_PLAIN = re.compile(r"\d+[.,]?\d*(?:e.*)?", re.IGNORECASE)
_THOUSANDS = re.compile(r"(\d{1,3}(?:[,' ]\d{3})+|\d{1,2}\.\d{3})(?:[.,]0+)?")
# The rates that converters run at, for a step that was rounded too far to single one out.
_USUAL_RATES = {base << octave for base in (1, 25, 125, 375, 625, 3125, 11_025) for octave in range(20)}
_NEAR = 1.02


@dataclass(frozen=True)
class Timing:
    """The rate lies from `lowest` to `highest`, and the first value is sample number `start`."""

    lowest: float = 0
    highest: float = math.inf
    start: int = 0

    @classmethod
    def at(cls, sample_rate: float, start: int = 0) -> Timing:
        return cls(sample_rate, sample_rate, start)

    @classmethod
    def of_step(cls, step_s: float, doubt_s: float, start: int = 0) -> Timing:
        doubt_s += 1e-7 * step_s  # single precision
        return cls(1 / (step_s + doubt_s), 1 / max(step_s - doubt_s, 1e-9), start)

    @property
    def sample_rate(self) -> float | None:
        """The rate, if the bounds leave one whole number, or are close and leave one usual rate."""
        if self.lowest == self.highest:
            return self.lowest
        if not self.highest <= _NEAR * self.lowest:
            return None
        whole = range(math.ceil(self.lowest), math.floor(self.highest) + 1)
        rates = list(whole) if len(whole) == 1 else [rate for rate in _USUAL_RATES if rate in whole]
        return rates[0] if len(rates) == 1 else None

    def allows(self, sample_rate: float) -> bool:
        return self.lowest - 1 <= sample_rate <= self.highest + 1

    def __and__(self, other: Timing) -> Timing:
        lowest, highest = max(self.lowest, other.lowest), min(self.highest, other.highest)
        if lowest > highest:
            raise InputError(f"it shows two sample rates, {self} and {other}; keep the true one only")
        return Timing(lowest, highest, self.start or other.start)

    def __str__(self) -> str:
        rate = self.sample_rate
        return f"{rate:g} Hz" if rate else f"{self.lowest:.6g} to {self.highest:.6g} Hz"


def written_step(number: str, unit_s: float = 1) -> Timing:
    """From a time step as it was written, which is sure only to half its last digit."""
    step = Decimal(number.replace(",", "."))
    if not 0.5 / limits.HIGHEST_RATE <= float(step) * unit_s <= 1 / limits.LOWEST_RATE:
        return Timing()
    return Timing.of_step(float(step) * unit_s, 0.5 * 10.0 ** int(step.as_tuple().exponent) * unit_s)


def is_usual_step(value: float) -> bool:
    """Whether it is the sample interval of a usual rate, in seconds, to three digits or more."""
    digits = f"{value:.6g}"
    rate = written_step(digits).sample_rate if 0 < value < 1e-3 else None
    return rate in _USUAL_RATES and len(Decimal(digits).as_tuple().digits) >= 3


def stated_timing(line: str) -> Timing | None:
    """What a title such as ``Sample rate: 16 kS/s`` or ``dt = 62.5 us`` says. None if it is no such title."""
    line, timing = line[:1000], None
    for stated in _STATEMENT.finditer(line):
        units = [unit for unit in stated.group("before", "bare", "after") if unit]
        if found := (_stated_step if stated["step"] else _stated_rate)(stated, units):
            if _CHANGED.search(line) or re.match(r" ?[*/] ?\d", line[stated.end() :]):
                raise InputError(f"`{line.strip()[:80]}` leaves the rate in doubt; state only the final one")
            timing = (timing or Timing()) & found
    return timing


def _stated_step(stated: re.Match[str], units: list[str]) -> Timing | None:
    seconds = [
        s for s, words in SECONDS.items() for unit in units if re.fullmatch(words, unit, re.IGNORECASE)
    ]
    return written_step(stated["number"], *seconds[:1]) if _PLAIN.fullmatch(stated["number"]) else None


def _stated_rate(stated: re.Match[str], units: list[str]) -> Timing | None:
    hertz = next(filter(None, (re.fullmatch(_HERTZ, unit, re.IGNORECASE) for unit in units)), None)
    scale = {"k": 1000, "m": 10**6}.get(hertz["prefix"].lower(), 1) if hertz else 1
    grouped = scale == 1 and _THOUSANDS.fullmatch(stated["number"])
    number, name = (
        re.sub(r"\D", "", grouped[1]) if grouped else stated["number"],
        (stated["rate"] or "").lower(),
    )
    if not _PLAIN.fullmatch(number):
        return None
    rate = float(Decimal(number.replace(",", ".")) * scale)
    # A short name may mean something else, as in `FS 1000 mV` or `Rate: 1200`.
    sure = hertz or name.startswith("sampl") or (not units and (name or rate in _USUAL_RATES))
    if not sure or rate < limits.LOWEST_RATE:
        return None
    if name in ("fs", "f_s") and rate < 1000:
        raise InputError(
            f"`{stated[0]}` could be a rate or a speaker's resonance; write `Sample rate`, or none"
        )
    return Timing.at(rate)
