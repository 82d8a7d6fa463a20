"""The two messages between the sample loop and its co-processor."""

from dataclasses import dataclass
from typing import Protocol

from antinoise.acoustics.arrays import Array


@dataclass(frozen=True, slots=True)
class Status:
    """The sample loop's own condition. Counts run from the last reset."""

    bad_samples: int  # non-finite inputs that were ignored
    clipped_samples: int  # drives held at the limit
    ducks: int  # times that the guard turned the drive down
    strikes: int  # against the loop, for running away again soon after a duck; zero once all is well


@dataclass(frozen=True, slots=True)
class Report:
    """Up, each hop. The three signals are (channels, hop), and their columns are simultaneous."""

    reference: Array  # with any known feedback taken out
    error: Array
    drive: Array
    filter: Array  # (speakers, references, taps)
    status: Status


@dataclass(frozen=True, slots=True)
class Command:
    """Down, when there is news. What is None stays as it is."""

    action: str  # for the log: "switched", "refined", "held" or "backed off"
    reason: str
    index: int | None = None  # load this bank filter ...
    filter: Array | None = None  # ... or this one, (speakers, references, taps)
    fade: int = 0  # samples over which the filter and the gain change
    gain: float | None = None
    step_size: float | None = None
    secondary: Array | None = None  # a new model, (microphones, speakers, taps)
    off_gain: float | None = None  # for the guard: error power over reference power with control off
    # For the guard: error peaks up to this power are not our doing. It ends a duck and clears the strikes.
    bystander_power: float | None = None


class Coprocessor(Protocol):
    """The frame-rate half of a controller. It sees reports only, never the true plant."""

    hop: int  # samples from one report to the next
    late: bool  # whether a simulation holds each command back for a hop, as the work would in real time

    def reset(self) -> None: ...

    def respond(self, report: Report) -> Command | None: ...
