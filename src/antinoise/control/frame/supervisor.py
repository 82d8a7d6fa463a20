"""When to cancel, when to stop and learn, and when to stay quiet."""

from enum import IntEnum
from typing import Final

from antinoise.control.events import Reason
from antinoise.control.frame.doubt import Doubt
from antinoise.control.messages import Report
from antinoise.control.settings import Settings, power_ratio
from antinoise.native.compiler import compiled
from antinoise.native.numbers import count_up
from antinoise.native.parts import Part

_STRAIN_MEMORY = 0.8  # so that a tenth off for long counts as much as half off for a hop


class State(IntEnum):
    CANCELLING = 0
    LEARNING = 1
    QUIET = 2


class Supervisor(Part):
    watching: Final[bool]  # whether it ever stops cancelling
    held_back: Final[float]
    harm: Final[float]
    unsure: Final[float]
    sure: Final[float]
    sure_enough: Final[float]
    missing: Final[float]
    most_hops: Final[int]
    state: State
    reason: Reason
    hops: int  # in this state
    strain: float  # the gain that looking ahead has taken off, summed over the last hops

    def __init__(self, settings: Settings, *, watching: bool, lenient: bool) -> None:
        self.watching, self.held_back = watching, power_ratio(settings.held_back_db / 2)
        self.harm = power_ratio(settings.swell_db)
        self.sure_enough = power_ratio(settings.sure_enough_db)
        self.sure = self.sure_enough if lenient else power_ratio(settings.sure_db)
        self.unsure, self.missing = power_ratio(settings.unsure_db), power_ratio(settings.missing_db)
        self.most_hops = round(settings.most_learning_s / settings.hop_s)
        self.state, self.reason = State.LEARNING, Reason.STARTING  # no model is played before it is heard


@compiled
def _enter(supervisor: Supervisor, state: State, reason: Reason) -> None:
    if state != supervisor.state:
        supervisor.hops = 0
    supervisor.state = state
    supervisor.reason = reason


@compiled
def supervise(supervisor: Supervisor, doubt: Doubt, report: Report) -> None:
    supervisor.hops = count_up(supervisor.hops)
    settled = supervisor.state == State.CANCELLING and supervisor.hops > 4  # a new drive may overshoot
    memory = _STRAIN_MEMORY if settled else 0.0
    supervisor.strain = memory * supervisor.strain + 1 - report.passed
    audible = doubt.audible > supervisor.missing
    if supervisor.state == State.CANCELLING:
        if not supervisor.watching:
            _enter(supervisor, State.CANCELLING, Reason.REFINED)
        elif report.strikes > 0 or doubt.harm > supervisor.harm:
            _enter(supervisor, State.LEARNING, Reason.RAN_AWAY)
        elif supervisor.strain > 1 - supervisor.held_back:
            _enter(supervisor, State.LEARNING, Reason.REFERENCE_JUMPED)
        elif doubt.overall > supervisor.unsure or not audible:
            _enter(supervisor, State.LEARNING, Reason.PATHS_CHANGED)
        else:
            _enter(supervisor, State.CANCELLING, Reason.REFINED)
        return
    overdue = supervisor.state == State.QUIET or supervisor.hops >= supervisor.most_hops
    sure = doubt.overall < (supervisor.sure_enough if overdue else supervisor.sure)
    if supervisor.reason == Reason.NO_SPEAKER:
        if doubt.audible > 2 * supervisor.missing:
            _enter(supervisor, State.LEARNING, Reason.SPEAKER_IS_BACK)
    elif (audible and sure) or (overdue and not supervisor.watching):
        _enter(supervisor, State.CANCELLING, Reason.LEARNED)
    elif overdue:
        _enter(supervisor, State.QUIET, Reason.UNKNOWN_SPEAKER if audible else Reason.NO_SPEAKER)
