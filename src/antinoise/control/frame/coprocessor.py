"""One hop of `Auto`'s co-processor, in stages that a small processor can run one at a time."""

from collections.abc import Collection
from enum import IntEnum
from typing import Any, Final

from antinoise.acoustics.arrays import Array
from antinoise.control.events import Reason
from antinoise.control.frame.addition import Addition, design, follow, instruct
from antinoise.control.frame.doubt import Doubt, attribute_change, begin_doubt, distrust, sum_up
from antinoise.control.frame.ears import Ears
from antinoise.control.frame.estimator import (
    Estimator,
    choose,
    learn_primary,
    measure_levels,
    predict,
)
from antinoise.control.frame.feedback import learn_feedback
from antinoise.control.frame.path import in_time
from antinoise.control.frame.predictor import Predictor
from antinoise.control.frame.probe import Probe, make_probe
from antinoise.control.frame.refiner import Refiner, refine, renew, restart, set_cost, try_filter
from antinoise.control.frame.speaker import learn_secondary, take_better_copy
from antinoise.control.frame.supervisor import State, Supervisor, supervise
from antinoise.control.frame.window import push, tapered
from antinoise.control.messages import LEASE_HOPS, UNCHANGED, Command, Report
from antinoise.control.rig import Rig
from antinoise.control.settings import Settings
from antinoise.dsp.arithmetic import energy, erase, fill, mix
from antinoise.dsp.bands import overall
from antinoise.native.compiler import compiled
from antinoise.native.numbers import TINY, clip
from antinoise.native.parts import Part, Rows, aligned, zeros

CLEARLY_BETTER = 0.7  # a bank filter must leave at most this share of the cost
_RENEWAL_HOPS = 4  # the costly jobs take turns, so that no hop has them all
_SETTLED = 0.1  # of the cost
_CLEARLY_SURE = 0.01  # a doubt
_ALARM = 0.08  # the variance that an alarm leaves, where only the speaker's gain is checked
_CREST = 3.0  # of double-talk's peaks over its mean
_NEWS = 1e-3  # a path is sent to the sample loop once it has changed by this share of its energy


class Stage(IntEnum):
    IDLE = 0
    PREDICT = 1
    CHOOSE = 2
    LEARN_PRIMARY = 3
    ATTRIBUTE = 4
    LEARN_SECONDARY = 5
    LEARN_FEEDBACK = 6
    SUPERVISE = 7
    DESIGN_FEEDBACK = 8
    SET_COST = 9
    RENEW = 10
    REFINE = 11
    COMMAND = 12


class Frame(Part):
    estimator: Estimator
    doubt: Doubt
    supervisor: Supervisor
    refiner: Refiner
    probe: Probe
    ears: Addition
    predictor: Addition
    report: Report
    command: Command
    bank: Final[Rows]
    candidates: Final[int]  # the bank filters that it tries in turn
    feedforward: Final[bool]  # whether there are references
    refining: Final[bool]
    narrow: Final[float]
    carry: Final[float]
    stage: int  # a `Stage`
    started: bool
    blind_hops: int  # until a break in the samples has left the window
    proposal: int  # a selector's choice, to be tried
    turn: int
    sweeping: float
    first: Final[Rows]  # the filter to start from
    sent: Rows  # the filter of the last command

    def __init__(
        self,
        rig: Rig,
        start: Array,
        bank: Rows,
        settings: Settings,
        without: Collection[str],
        *,
        branched: bool,
        feedback_taps: int,
    ) -> None:
        """With no references, `start` has none, and the estimator is given one that is always silent."""
        (heard, aimed, observation), taps = rig, start.shape[2]
        self.feedforward, self.refining = heard.references > 0, "refinement" not in without
        self.estimator = estimator = Estimator(
            rig, start, settings, tracking="estimator" not in without, branched=branched
        )
        self.doubt, hop, speakers = Doubt(estimator, settings), estimator.window.hop, heard.speakers
        self.supervisor = Supervisor(
            settings, watching="supervisor" not in without, lenient=not self.feedforward
        )
        self.probe = Probe(self.doubt, settings)
        self.ears = self.predictor = Addition()
        paths: Estimator | Ears = estimator
        if observation is not None:
            self.ears = paths = Ears(rig, self.doubt, settings)
        if feedback_taps:
            self.predictor = Predictor(aimed, self.doubt, paths.secondary, feedback_taps, settings)
        self.refiner = Refiner(
            self.doubt, aimed, paths.primary, paths.secondary, estimator.spectrum, taps, settings, without
        )
        self.report = Report(heard.references, speakers, heard.microphones, hop, aimed.microphones * branched)
        arrays: dict[str, Any] = {
            "filter": self.refiner.filter,
            "branch_filter": zeros(speakers, aimed.microphones, feedback_taps),
            "probe": zeros(speakers, hop),
            "secondary": aimed.secondary,
            "monitors": heard.secondary[: heard.microphones * (observation is not None)],
            "feedback": zeros(0, 1) if heard.feedback is None else heard.feedback,
        }
        self.command = Command(lease=LEASE_HOPS, **arrays)
        self.bank, self.candidates = bank, 0 if "selector" in without else len(bank)
        self.narrow, self.carry = (
            2 * settings.narrow_hz / heard.sample_rate,
            settings.memory(settings.carry_s),
        )
        self.proposal, self.first, self.sent = UNCHANGED, aligned(start), aligned(self.refiner.filter)


@compiled
def _listen(frame: Frame) -> bool:
    """Take the report. False, with the command complete, if there is nothing to learn from it."""
    window, command = frame.estimator.window, frame.command
    # The first command silences the sample loop's own filter, before the limiter has let it play.
    command.new_filter, command.fade = not frame.started, window.hop // 2 if frame.started else 0
    if not frame.started:
        begin_doubt(frame.doubt)
        frame.started, command.branch_gain = True, 0.0
    if frame.report.follows_gap:  # nothing is learned across it
        frame.blind_hops = (window.fft.size - window.span) // window.hop + 1
    push(window, frame.report)
    command.new_secondary = command.new_feedback = command.new_probe = False
    command.new_monitors = command.new_branch_filter = command.clear_strikes = False
    command.index = UNCHANGED
    command.step_size = 0.0
    sound = energy(frame.report.error if frame.estimator.branched else frame.report.reference)
    if frame.blind_hops > 0 or sound < TINY:
        command.reason = Reason.SAMPLES_LOST if frame.blind_hops > 0 else Reason.SILENT
        frame.blind_hops = max(frame.blind_hops - 1, 0)
        window.heard = 0
        return False
    return True


@compiled
def _supervise(frame: Frame) -> None:
    supervisor, estimator = frame.supervisor, frame.estimator
    sum_up(frame.doubt, supervisor.state != State.CANCELLING)
    quiet = supervisor.state == State.QUIET
    supervise(supervisor, frame.doubt, frame.report)
    if quiet and supervisor.state == State.CANCELLING and not frame.feedforward:
        take_better_copy(estimator, frame.doubt.overall)
    frame.command.reason = supervisor.reason
    if supervisor.state == State.LEARNING and supervisor.hops == 0:
        distrust(frame.doubt, 1.0)
        sum_up(frame.doubt, False)
        erase(estimator.check)
        harmed = supervisor.reason == Reason.RAN_AWAY or supervisor.reason == Reason.PATHS_CHANGED
        if harmed and not frame.feedforward:  # each further alarm says more clearly that the taps are wrong
            estimator.rough = 3 * estimator.rough + _ALARM
        mix(estimator.primary.foreground, 0.0, 1.0, frame.doubt.trusted)
        mix(estimator.primary.background, 0.0, 1.0, frame.doubt.trusted)
        estimator.checked, estimator.confirmed = 0, 1.0
        restart(frame.refiner)
        erase(estimator.steady_filter)
        estimator.spectrum.weight = 0.0
        estimator.window.heard = -estimator.window.hop  # the old filter still plays for a hop
    elif supervisor.reason == Reason.NO_SPEAKER:  # that explains the alarm, and it may come back at any time
        estimator.rough = min(estimator.rough, _ALARM / 2)
        distrust(frame.doubt, 1e-3)


@compiled
def _resting(frame: Frame) -> bool:
    """Whether the refiner may sit this hop out: its last step gained little, and no path has moved."""
    estimator, bands = frame.estimator, frame.estimator.window.bands
    moved = overall(bands, estimator.primary.explained) > _SETTLED * overall(bands, estimator.error_level)
    settled = frame.refiner.progress < _SETTLED and frame.supervisor.hops > _RENEWAL_HOPS
    return settled and not moved and frame.supervisor.hops % 2 == 0


@compiled
def _try_bank(frame: Frame) -> None:
    index = frame.proposal
    frame.proposal = UNCHANGED
    if index == UNCHANGED and frame.candidates > 0 and frame.supervisor.hops % _RENEWAL_HOPS == 3:
        frame.turn = (frame.turn + 1) % frame.candidates
        index = frame.turn
    rows = len(frame.sent)
    if index != UNCHANGED and try_filter(frame.refiner, frame.bank[index * rows :], CLEARLY_BETTER):
        frame.command.reason = Reason.BETTER_FILTER
        frame.command.index = index


@compiled
def _command(frame: Frame) -> None:
    estimator, command, state = frame.estimator, frame.command, frame.supervisor.state
    bands, cancelling = estimator.window.bands, frame.supervisor.state == State.CANCELLING
    # Tones that sweep have moved on by the time that a command acts, so FxNLMS follows them in between.
    # It also finishes a steady tone, which looks less predictable than it is in so short a window.
    lag = min(2 * overall(bands, estimator.left_level) / (overall(bands, estimator.off_level) + TINY), 0.11)
    lag = lag if frame.doubt.overall < _CLEARLY_SURE else 0.0
    for band in range(bands.count):
        lag += frame.doubt.weights[band] * estimator.primary.share[band]
    working = overall(bands, estimator.error_level) < frame.doubt.off_peak / 2  # with a wrong s it diverges
    narrow = estimator.spectrum.width < frame.narrow and not estimator.feedback.learned
    lag = lag if cancelling and narrow and working else 0.0
    frame.sweeping += 0.1 * (lag - frame.sweeping) + TINY
    estimator.sweeping = clip(10 * frame.sweeping - 1, 0.0, 1.0) if cancelling else 0.0
    command.step_size = frame.report.step_size * estimator.sweeping
    command.keep = frame.carry if command.step_size > 0 else 0.0
    mix(command.filter, 0.0, 1.0, frame.refiner.filter)
    mix(command.filter, 1.0, -command.keep, frame.sent)
    mix(frame.sent, 0.0, 1.0, frame.refiner.filter)
    command.new_filter = True
    if estimator.speaker_change > _NEWS and (not cancelling or frame.supervisor.hops % 2 == 1):
        estimator.speaker_change = 0.0
        frame.doubt.held = in_time(estimator.work, command.secondary, frame.refiner.secondary.foreground)
        command.new_secondary = True
        if estimator.feedback.present:
            in_time(estimator.work, command.feedback, estimator.feedback.response)
            command.new_feedback = True
    if estimator.tracking:
        struck = frame.report.strikes > 0 and frame.supervisor.hops > 2  # not what ended the cancelling
        make_probe(frame.probe, frame.doubt, state, struck, command.probe)
        command.new_probe = True
    command.off_gain = frame.doubt.off_gain if frame.doubt.off_gain > 0 else UNCHANGED
    # Other sound is vouched for only while all is clearly well.
    well = frame.doubt.overall < _CLEARLY_SURE and frame.doubt.harm < 0.25
    # So is an error well under the noise, which may have grown unheard. With feedback, that could be a howl.
    harmless = 0.0 if estimator.feedback.present else frame.doubt.off_peak / 4
    command.bystander_power = max(_CREST * frame.doubt.double_talk, harmless) if cancelling and well else 0.0
    command.clear_strikes = not cancelling and frame.supervisor.hops > 0
    command.branch_gain = 1.0 if cancelling else 0.0
    instruct(frame.predictor, command, cancelling)
    instruct(frame.ears, command, cancelling)


@compiled
def _learn_feedback(frame: Frame, learning: bool) -> None:
    estimator, probe = frame.estimator, frame.estimator.recent_novelty
    if not learning:  # the filter's own motion is made of the references, and would bias the fit
        tapered(estimator.window, probe, estimator.window.probe)
        mix(probe, 0.0, -1.0, probe)
    if learn_feedback(estimator.feedback, estimator.recent_reference, probe, 1.0 if learning else 0.2):
        estimator.speaker_change = 1.0
    if frame.doubt.audible < frame.supervisor.missing:  # a speaker that is off says nothing of how it leaks
        fill(estimator.feedback.sums, 0.0, 2)


@compiled
def work(frame: Frame) -> bool:
    """Run the next stage, on `report` if that was `IDLE`. False once `command` is complete."""
    estimator, refiner, stage = frame.estimator, frame.refiner, frame.stage
    learning = frame.supervisor.state != State.CANCELLING
    # The windows overlap five times over, so while all is well s loses little by every other hop.
    tracking = estimator.tracking and (learning or frame.supervisor.hops % 2 == 0)
    frame.stage = stage + 1
    if stage == Stage.IDLE:
        if not _listen(frame):
            frame.stage = Stage.IDLE
        elif estimator.window.heard <= 0:
            frame.stage = Stage.COMMAND
    elif stage == Stage.PREDICT:
        predict(estimator, refiner.response)
    elif stage == Stage.CHOOSE:
        choose(estimator, tracking)
    elif stage == Stage.LEARN_PRIMARY:
        if frame.feedforward:
            learn_primary(estimator, learning)
    elif stage == Stage.ATTRIBUTE:
        measure_levels(estimator)
        follow(frame.ears, frame.report)
        follow(frame.predictor, frame.report)
        attribute_change(frame.doubt, learning)
    elif stage == Stage.LEARN_SECONDARY:
        if tracking:
            # With no reference to take the noise out of the probe's way, taps are learned as a last resort.
            gain_only = not frame.feedforward and frame.supervisor.reason != Reason.UNKNOWN_SPEAKER
            learn_secondary(estimator, learning, gain_only)
    elif stage == Stage.LEARN_FEEDBACK:
        if tracking and frame.feedforward:
            _learn_feedback(frame, learning)
    elif stage == Stage.SUPERVISE:
        _supervise(frame)
        if frame.supervisor.state != State.CANCELLING:
            frame.stage = Stage.COMMAND
    elif stage == Stage.DESIGN_FEEDBACK:
        design(frame.predictor, frame.report, frame.supervisor.hops)
        if not frame.feedforward or _resting(frame):
            frame.stage = Stage.COMMAND
    elif stage == Stage.SET_COST:
        set_cost(refiner, frame.report.drive)
        if frame.supervisor.hops == 0:
            try_filter(refiner, frame.first, CLEARLY_BETTER)
        _try_bank(frame)
        if not frame.refining or frame.supervisor.hops == 0:
            frame.stage = Stage.COMMAND
    elif stage == Stage.RENEW:
        if frame.supervisor.hops % _RENEWAL_HOPS == 1 or frame.supervisor.hops == 3 or not refiner.ready:
            renew(refiner)
    elif stage == Stage.REFINE:
        refine(refiner)
    else:
        _command(frame)
        frame.stage = Stage.IDLE
    return frame.stage != Stage.IDLE


@compiled
def work_hop(frame: Frame) -> None:
    more = True
    while more:
        more = work(frame)
