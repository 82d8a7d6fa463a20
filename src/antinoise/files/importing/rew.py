"""Room EQ Wizard's impulse response export: remarks after *, facts as ``value // name``, then the taps."""

import re

import numpy as np

from antinoise.errors import InputError
from antinoise.files.importing.cells import parse
from antinoise.files.importing.contents import Contents
from antinoise.files.importing.timing import Timing

SIGNATURE = re.compile(r"// *(?:Sample interval|Response length|Peak index)", re.I)
_ALTERED = re.compile(r"\* *IR is the min\w* phase", re.I)


def read_rew(text: str) -> Contents:
    facts, taps = dict[str, float](), list[float]()
    for number, line in enumerate(text.split("\n"), 1):
        if _ALTERED.match(line):
            raise InputError(
                f"line {number}: the minimum-phase version has lost the delay; export the measured one"
            )
        written, _, name = (part.strip() for part in line.partition("//"))
        if written.startswith("*") or not written:
            continue
        value = parse(written.replace(",", "."))
        if not isinstance(value, int | float) or not np.isfinite(value) or (name and taps):
            raise InputError(
                f"line {number}: `{line.strip()[:40]}` is not a tap; keep one response to a file"
            )
        if name:
            facts[" ".join(name.lower().split()[:2])] = value
        else:
            taps.append(value)
    if not facts.get("sample interval", 0) >= 1e-9 or "start time" not in facts or not taps:
        raise InputError("REW's sample interval, start time or taps are missing; export it again")
    if (length := facts.get("response length", len(taps))) != len(taps):
        raise InputError(f"its header promises {length:g} taps, and it holds {len(taps)}; export it again")
    values, step_s = np.array(taps, float), facts["sample interval"]
    if re.search(r"\* *IR is normali[sz]ed", text, re.I):
        if not facts.get("peak value"):
            raise InputError("it is normalised, and lacks its peak value; export it without normalising")
        values *= abs(facts["peak value"])
    start = round(np.clip(facts["start time"] / step_s, -1e9, 1e9))
    return Contents({"0": values}, Timing.at(round(1 / step_s), start), {"0": 0})
