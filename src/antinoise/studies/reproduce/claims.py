"""What the paper's text says of its figures 5 to 7, each as a number that can be measured."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from antinoise.acoustics.arrays import Array

TOLERANCE = 1.5  # dB, or seconds


class Curves(NamedTuple):
    """The reduction in each second, in dB."""

    fxnlms: Array
    sfanc: Array
    hybrid: Array


class Finding(NamedTuple):
    value: float | None
    verdict: str  # "holds" or "fails"; against a figure, "larger" or "smaller" if it is further off


@dataclass(frozen=True)
class Claim:
    """`paper` is the paper's figure, or None where it claims only that the quantity is above zero."""

    experiment: str
    quantity: str
    paper: float | None
    measure: Callable[[Curves], float]
    unit: str = "dB"

    def test(self, curves: Curves) -> Finding:
        value = float(self.measure(curves))
        if np.isnan(value):
            return Finding(None, "fails")
        if self.paper is None:
            return Finding(value, "holds" if value > 0 else "fails")
        if abs(value - self.paper) <= TOLERANCE:
            return Finding(value, "holds")
        return Finding(value, "larger" if value > self.paper else "smaller")


def _seconds_to_reach(reductions: Array, level_db: float) -> float:
    reached = np.flatnonzero(reductions >= level_db)
    return reached[0] if len(reached) else np.nan


CLAIMS = (
    Claim("cascade", "Hybrid over SFANC, 10-11 s", 6, lambda c: c.hybrid[10] - c.sfanc[10]),
    Claim("cascade", "Hybrid over FxNLMS, 10-11 s", 15, lambda c: c.hybrid[10] - c.fxnlms[10]),
    Claim(
        "cascade",
        "Hybrid's least lead over both, after 1 s",
        None,
        lambda c: (c.hybrid - np.maximum(c.sfanc, c.fxnlms))[1:].min(),
    ),
    Claim("mix", "SFANC's reduction, 1-2 s", 18, lambda c: c.sfanc[1]),
    Claim("mix", "FxNLMS's time to reach 18 dB", 10, lambda c: _seconds_to_reach(c.fxnlms, 18), "s"),
    Claim("mix", "FxNLMS over SFANC, 12-13 s", None, lambda c: c.fxnlms[12] - c.sfanc[12]),
    Claim("mix", "Hybrid over SFANC, 0-1 s", None, lambda c: c.hybrid[0] - c.sfanc[0]),
    Claim("mix", "Hybrid over SFANC, 12-13 s", 10, lambda c: c.hybrid[12] - c.sfanc[12]),
    Claim("mix", "Hybrid over FxNLMS, 12-13 s", 10, lambda c: c.hybrid[12] - c.fxnlms[12]),
    Claim(
        "changing_path",
        "SFANC and hybrid over FxNLMS, 1-5 s",
        None,
        lambda c: (np.minimum(c.sfanc, c.hybrid) - c.fxnlms)[1:5].mean(),
    ),
    Claim("changing_path", "Hybrid over SFANC, last second", None, lambda c: c.hybrid[-1] - c.sfanc[-1]),
    Claim("changing_path", "FxNLMS over SFANC, last second", None, lambda c: c.fxnlms[-1] - c.sfanc[-1]),
)
