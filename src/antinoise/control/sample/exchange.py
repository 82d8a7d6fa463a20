"""The sample loop's side of the two messages.

What takes time, `read_report` and `stage_command`, touches nothing that a sample uses, so the audio may
interrupt it. What the audio's own context does, `end_hop` and `commit_command`, only swaps buffers.
"""

from antinoise.control.messages import LEASE_HOPS, UNCHANGED, Command, Report
from antinoise.control.sample import branch
from antinoise.control.sample.filter import commit_filter, stage_filter
from antinoise.control.sample.limiter import clear_strikes, commit_lookahead, stage_lookahead
from antinoise.control.sample.loop import Loop, flush, set_step_size
from antinoise.control.sample.output import commit_probe, fade_gain, stage_probe
from antinoise.dsp.arithmetic import mix
from antinoise.dsp.fir import commit_responses, stage_responses
from antinoise.native.compiler import compiled
from antinoise.native.parts import Part


class Exchange(Part):
    """The numbers of the last hop's report, and of the command that is staged."""

    loop: Loop
    own_step_size: float
    lease_left: int
    lost: bool  # the last hop was
    follows_gap: bool
    strikes: int
    passed: float
    keep: float
    fade: int
    gain: float
    branch_gain: float
    step_size: float
    lease: int
    off_gain: float
    bystander_power: float
    clear_strikes: bool

    def __init__(self, loop: Loop) -> None:
        self.loop, self.lease_left = loop, LEASE_HOPS * loop.learns


@compiled
def end_hop(exchange: Exchange, wanted: bool) -> None:
    """Start the next hop. If it is `wanted`, put the last aside for `read_report`; otherwise it is lost."""
    loop = exchange.loop
    flush(loop)
    if wanted:
        exchange.strikes = loop.limiter.strikes if loop.limited else 0
        exchange.passed = loop.passed / loop.hop if loop.limited else 1.0
        exchange.follows_gap = exchange.lost
        loop.log_slot = 1 - loop.log_slot
    exchange.lost = not wanted
    loop.logged = 0
    loop.passed = 0.0
    if loop.adaptive and exchange.lease_left == 1:  # FxNLMS stands in for a co-processor that has stalled
        set_step_size(loop, exchange.own_step_size)
    exchange.lease_left = max(exchange.lease_left - 1, 0)


@compiled
def read_report(exchange: Exchange, report: Report) -> None:
    loop = exchange.loop
    log = loop.log[(1 - loop.log_slot) * (len(loop.log) // 2) :]
    references = loop.filter.references
    errors = 2 * references
    drives = errors + loop.microphones
    mix(report.reference, 0.0, 1.0, log[:references])
    mix(report.leak, 0.0, 1.0, log[references:errors])
    mix(report.error, 0.0, 1.0, log[errors:drives])
    mix(report.drive, 0.0, 1.0, log[drives : drives + loop.speakers])
    mix(report.probe, 0.0, 1.0, log[drives + loop.speakers : drives + 2 * loop.speakers])
    mix(report.residual, 0.0, 1.0, log[drives + 2 * loop.speakers : len(loop.log) // 2])
    report.follows_gap = exchange.follows_gap
    report.step_size = exchange.own_step_size
    report.strikes = exchange.strikes
    report.passed = exchange.passed


@compiled
def stage_command(exchange: Exchange, command: Command) -> None:
    """Copy a command whole. `commit_command` must follow before the next."""
    loop = exchange.loop
    if command.new_filter:
        stage_filter(loop.filter, command.filter)
    elif command.index != UNCHANGED:
        stage_filter(loop.filter, loop.bank[command.index * loop.speakers * loop.references :])
    if command.new_secondary:
        stage_responses(loop.secondary, command.secondary)
        if loop.limited:
            stage_lookahead(loop.limiter, command.secondary)
        if loop.branched:
            branch.stage_path(loop.branch, command.secondary)
    if loop.mapped and command.new_monitors:
        stage_responses(loop.error_map.monitors, command.monitors)
    if loop.branched and command.new_branch_filter:
        branch.stage_weights(loop.branch, command.branch_filter)
    if loop.learns and command.new_feedback:
        stage_responses(loop.reference.feedback, command.feedback)
    if loop.learns and command.new_probe:
        stage_probe(loop.output, command.probe)
    exchange.keep = command.keep
    exchange.fade = command.fade
    exchange.gain = command.gain
    exchange.branch_gain = command.branch_gain
    exchange.step_size = command.step_size
    exchange.lease = command.lease
    exchange.off_gain = command.off_gain
    exchange.bystander_power = command.bystander_power
    exchange.clear_strikes = command.clear_strikes


@compiled
def commit_command(exchange: Exchange) -> None:
    """Carry out the staged command, between two samples. The delay lines are kept."""
    loop = exchange.loop
    flush(loop)
    commit_filter(loop.filter, exchange.fade, exchange.keep)
    commit_responses(loop.secondary)
    if loop.learns:
        commit_responses(loop.reference.feedback)
        commit_probe(loop.output)
    if loop.mapped:
        commit_responses(loop.error_map.monitors)
    if loop.branched:
        branch.commit(loop.branch, exchange.fade)
        if exchange.branch_gain != UNCHANGED and not (loop.limited and loop.limiter.strikes > 0):
            loop.branch.goal = exchange.branch_gain
            loop.branch.slope = 1 / max(exchange.fade, 1)
    if exchange.gain != UNCHANGED:
        fade_gain(loop.output, exchange.gain, exchange.fade)
    if loop.adaptive and exchange.step_size != UNCHANGED:
        set_step_size(loop, exchange.step_size)
        exchange.lease_left = exchange.lease
    if loop.limited:
        commit_lookahead(loop.limiter)
        if exchange.off_gain != UNCHANGED:
            loop.limiter.off_gain = exchange.off_gain
        if loop.limiter.strikes == 0 and not loop.limiter.holding:  # or it may have been its own sound
            loop.limiter.double_talk = max(loop.limiter.double_talk, exchange.bystander_power)
        if exchange.clear_strikes:
            clear_strikes(loop.limiter)
