"""The sample loop: its parts, in the order in which a sample passes them.

Each block of samples is `begin_block`, then `next_drive` and `take_errors` for each sample. The drive is
the same for any block size: longer blocks are only faster, and need the references in advance.
"""

from typing import Final

import numpy as np

from antinoise import limits
from antinoise.acoustics.arrays import LARGEST_VALUE, Array, fit_length
from antinoise.control.rig import Rig
from antinoise.control.sample import branch as branches
from antinoise.control.sample.branch import Branch, BranchFactory, add_branch, rebuild
from antinoise.control.sample.error_map import ErrorMap, RemoteMicrophones, begin_mapping, map_errors
from antinoise.control.sample.filter import ControlFilter, blend, filter_references, weights_of
from antinoise.control.sample.limiter import Limiter, begin_limiting, guess_errors, listen, look_ahead
from antinoise.control.sample.output import Output, shape_drives
from antinoise.control.sample.reference import Reference, take_references
from antinoise.control.sample.sensors import Sensors, read
from antinoise.control.settings import Settings
from antinoise.control.updates.margin import WithinMargin
from antinoise.control.updates.rule import Rule, RuleFactory, Wiring, adapt, apply_updates, prepare_updates
from antinoise.design.filters.bank import Bank
from antinoise.dsp.arithmetic import mix
from antinoise.dsp.fir import LONGEST_BLOCK, Fir, Line, advance, at, put
from antinoise.native.compiler import compiled, inlined
from antinoise.native.numbers import MOST_COUNT, count_up, within
from antinoise.native.parts import Floats, Part, Rows, aligned, zeros


class Loop(Part):
    """J references, K speakers, M microphones. With no references and no branch, x is the residual."""

    references: Final[int]  # the inputs that come before the errors: J, and a branch's speed
    speakers: Final[int]
    microphones: Final[int]  # that it hears
    hop: Final[int]
    limited: Final[bool]  # whether it has the limiter, and takes the sensors' offsets off
    open_loop: Final[bool]  # whether the limiter must do without the error microphones
    adaptive: Final[bool]  # whether it has the update rule
    blockwise: bool  # whether its parts now allow a block of more than one sample
    logging: Final[bool]  # whether a co-processor reads what it hears
    learns: Final[bool]  # whether that sends it feedback paths and probe noise
    branched: Final[bool]  # whether it has the branch
    internal: Final[bool]  # whether the filter itself reads the residual
    mapped: Final[bool]  # whether it has the error map
    drive_limit: Final[float]
    reference: Reference
    filter: ControlFilter
    output: Output
    limiter: Limiter
    errors: Sensors
    error_map: ErrorMap
    branch: Branch
    residual: Rows
    update: Rule
    secondary: Fir  # the model, which the limiter and the update rule share
    drives: Line  # y
    bank: Final[Rows]  # (filters, K, J, taps)
    inputs: Rows  # (J + M,): the block's raw x, and in column 0 the newest raw e
    log: Rows  # (2, the rows of a report, hop): see `Report`. One fills while the other is read.
    log_slot: int
    logged: int  # samples of this hop that are complete
    done: int  # and of this block
    waiting: bool  # a drive has gone out, and its error has not come back
    passed: float  # the sum of the limiter's look-ahead gain over this hop
    clipped_samples: int  # drives held at the limit
    overflowed: bool  # the filter has blown up, and the drive is held at zero

    def __init__(
        self,
        rig: Rig,
        start: Array,
        bank: Bank | None,
        hop: int,
        *,
        rule: RuleFactory | None,
        branch: BranchFactory | None,
        limiter: Settings | None,
        logging: bool,
        learns: bool,
        open_loop: bool = False,
    ) -> None:
        model, (speakers, references, taps) = rig.aimed, start.shape
        self.speakers, self.microphones, self.hop = speakers, rig.heard.microphones, hop
        self.branched, self.internal = branch is not None, references > model.references
        self.mapped = rig.observation is not None
        self.limited, self.adaptive = limiter is not None, rule is not None
        self.logging, self.learns, self.open_loop = logging, learns, open_loop
        self.drive_limit = min(model.drive_limit or np.inf, LARGEST_VALUE)
        rate, model_taps = model.sample_rate, model.secondary.shape[2]
        lines = 2 * (model.microphones * start.size + references * model_taps)
        limits.at_most(
            lines, limits.MOST_COEFFICIENTS, "samples in the delay lines (use fewer taps or channels)"
        )
        feedback = np.zeros((references, speakers, 1)) if model.feedback is None else model.feedback
        sensors = Sensors(references, rate, centred=self.limited and not self.internal)
        self.reference = Reference(
            sensors,
            Fir(feedback, replaceable=learns),
            max(taps + 2 * LONGEST_BLOCK, model_taps * self.adaptive),
        )
        self.filter, self.output = ControlFilter(start), Output(speakers, hop * learns)
        self.errors = Sensors(self.microphones, rate, centred=self.limited)
        self.secondary, self.residual = Fir(model.secondary), zeros(model.microphones, LONGEST_BLOCK)
        if rig.observation is not None:
            self.error_map = RemoteMicrophones(rig.observation, rig.heard.secondary, self.secondary)
        if branch is not None:
            self.branch = branch(model, self.secondary)
        self.references = model.references + (self.branch.speeds if self.branched else 0)
        if limiter is not None:
            self.limiter = Limiter(model, self.secondary, limiter, closed=self.branched or self.internal)
        self.drives = Line(speakers, max(model_taps, feedback.shape[2]))
        if rule is not None:
            primary = None if self.internal else model.primary
            wiring = Wiring(self.filter, self.reference.line, self.secondary, self.drives, rate, primary)
            self.update = WithinMargin(wiring, rule(wiring)) if self.internal else rule(wiring)
        self.blockwise = not (self.branched or self.internal)
        self.bank = zeros(0, taps) if bank is None else aligned(fit_length(bank.filters, taps))
        self.inputs = zeros(self.references + self.microphones, LONGEST_BLOCK)
        rows = 2 * references + self.microphones + 2 * speakers + model.microphones * self.branched
        self.log = zeros(2, rows, hop * logging)


@inlined
def flush(loop: Loop) -> None:
    """Bring the filter up to date with the errors that have been taken."""
    if loop.adaptive:
        apply_updates(loop.update)


@inlined
def set_step_size(loop: Loop, step_size: float) -> None:
    loop.update.step_size = step_size
    loop.blockwise = (loop.update.blockwise or step_size == 0) and not (loop.branched or loop.internal)


@inlined
def begin_block(loop: Loop, count: int) -> None:
    """Take the next `count` samples of each reference from `inputs`, and filter them."""
    flush(loop)
    advance(loop.drives, loop.done)
    take_references(
        loop.reference, loop.residual if loop.internal else loop.inputs, count, loop.done, loop.drives
    )
    filter_references(loop.filter, loop.reference.line, count)
    if loop.adaptive:
        prepare_updates(loop.update, count, loop.done)
    if loop.branched:
        advance(loop.branch.drives, loop.done)
    if loop.mapped:
        begin_mapping(loop.error_map, loop.drives, count, loop.done)
    if loop.limited:
        begin_limiting(loop.limiter, loop.drives, count, loop.done)
    loop.done = 0


@inlined
def next_drive(loop: Loop) -> None:
    """Put the block's next drive sample in `drives`."""
    t, wanted, gain = loop.done, loop.filter.outputs, 1.0
    blend(loop.filter, t)
    if loop.branched:
        add_branch(loop.branch, loop.inputs[loop.filter.references][0], wanted)
    volume = shape_drives(loop.output, wanted, t)
    if loop.limited:
        gain = look_ahead(loop.limiter, wanted, t, 0.0 if loop.internal else loop.reference.heard_power[t])
        loop.passed += 1 - loop.limiter.duck * (1 - loop.limiter.ceiling)
    for k in range(loop.speakers):
        y = gain * wanted[k][t]
        loop.output.noise[k] *= gain
        if not within(y, loop.drive_limit):
            loop.clipped_samples = count_up(loop.clipped_samples)
            loop.overflowed = loop.overflowed or not within(y, LARGEST_VALUE)
            y = (loop.drive_limit if y > 0 else -loop.drive_limit) if within(y, LARGEST_VALUE) else 0.0
        put(loop.drives, k, t, y)
        if loop.branched:  # it takes the blame for any clipping, so that the residual holds none
            put(loop.branch.drives, k, t, y - gain * (wanted[k][t] - volume * loop.branch.wanted[k]))
    loop.waiting = True


@inlined
def log_sample(loop: Loop, references: Floats, errors: Floats, drives: Floats) -> None:
    """Put the last complete sample in its column of three signals, each (channels, hop)."""
    t, now = loop.done - 1, loop.logged - 1
    for j in range(loop.filter.references):
        references[j * loop.hop + now] = at(loop.reference.line, j, t)[0]
    for m in range(loop.microphones):
        errors[m * loop.hop + now] = loop.errors.samples[m]
    for k in range(loop.speakers):
        drives[k * loop.hop + now] = at(loop.drives, k, t)[0]


@inlined
def _log(loop: Loop) -> None:
    references, now = loop.filter.references, loop.logged - 1
    drives = 2 * references + loop.microphones
    log = loop.log[loop.log_slot * (len(loop.log) // 2) :]
    log_sample(loop, log[0], log[2 * references], log[drives])
    for j in range(references):
        log[references + j][now] = loop.reference.leak[j][loop.done - 1]
    for k in range(loop.speakers):
        log[drives + loop.speakers + k][now] = loop.output.noise[k]
    if loop.branched:
        for m in range(len(loop.residual)):
            log[drives + 2 * loop.speakers + m][now] = loop.residual[m][0]


@compiled
def bad_samples(loop: Loop) -> int:
    return (
        min(loop.reference.sensors.bad_samples, MOST_COUNT - loop.errors.bad_samples)
        + loop.errors.bad_samples
    )


@inlined
def take_errors(loop: Loop) -> None:
    """Take from `inputs` the errors that followed the last drive."""
    t, errors, free = loop.done, loop.errors.samples, True
    power = read(loop.errors, loop.inputs[loop.references :], 0)
    if loop.mapped:
        power = map_errors(loop.error_map, errors, loop.drives, t)
        errors = loop.error_map.errors
    if loop.open_loop:
        power = guess_errors(loop.limiter, errors)
    if loop.internal:
        rebuild(loop.residual, errors, loop.secondary, loop.drives)
    if loop.branched:
        rebuild(loop.residual, errors, loop.secondary, loop.branch.drives)
        branches.listen(loop.branch, loop.residual)
    if loop.limited:
        free = loop.limiter.ceiling * loop.limiter.duck == 1
        struck = listen(loop.limiter, errors, power, loop.drives, t)
        if loop.branched and struck:
            branches.forget(loop.branch)
            loop.branch.level = loop.branch.goal = 0.0
        if loop.adaptive and struck and loop.update.step_size > 0:
            # What it has learned was wrong. The gain is at zero now, so this cannot click.
            weights = weights_of(loop.filter, loop.filter.current)
            mix(weights, 0.0, loop.limiter.strike, weights)
            ahead = loop.filter.outputs[: loop.speakers]  # the rest of the block is already filtered
            mix(ahead, 0.0, loop.limiter.strike, ahead)
    if loop.adaptive:
        adapt(loop.update, errors, t, free)
    loop.done += 1
    loop.logged += 1
    loop.waiting = False
    if loop.logging:
        _log(loop)
