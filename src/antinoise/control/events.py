"""The log of what a co-processor did, and why."""

from collections.abc import MutableSequence
from typing import NamedTuple


class Event(NamedTuple):
    """One decision, or the same one at several hops in a row."""

    made_s: float  # it rests on the samples before this time
    applied_s: float  # and acts on the drive from this time
    action: str
    reason: str
    index: int | None = None  # type: ignore[assignment]  # the bank filter, if one was loaded
    hops: int = 1


def record(log: MutableSequence[Event], event: Event) -> None:
    if log and log[-1][2:5] == event[2:5]:
        log[-1] = log[-1]._replace(hops=log[-1].hops + 1)
    else:
        log.append(event)
