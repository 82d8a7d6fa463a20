"""Everything that the sample loop remembers."""

from typing import NamedTuple

import numpy as np

from antinoise import limits
from antinoise.acoustics.arrays import Array
from antinoise.acoustics.plant import Plant
from antinoise.control.loop.guard import new_guard
from antinoise.native.buffers import aligned_zeros, oldest_first, round_up
from antinoise.native.compiler import inlined
from antinoise.native.vectors import LANES

REGISTERS = np.dtype(
    [
        # Settings.
        ("taps", "i8"),
        ("history", "i8"),  # samples that the delay lines keep
        ("normalised", "i8"),  # FxNLMS rather than FxLMS
        ("step_size", "f8"),
        ("drive_limit", "f4"),
        ("regulariser_scale", "f8"),
        ("regulariser_decay", "f8"),
        # Where the loop is.
        ("cursor", "i8"),  # in the delay lines, of the block's first sample
        ("count", "i8"),  # samples in the block
        ("heard", "i8"),  # errors heard in the block
        ("logged", "i8"),  # samples of this hop that are complete
        ("listening", "i8"),  # a drive has gone out, and its error has not come back
        ("adapting", "i8"),  # `gains` holds updates that `weights` lacks
        ("shrinking", "i8"),  # the guard has asked for a smaller filter
        ("lag_age", "i8"),  # samples since `lag_anchor` was computed afresh
        # Equation 7's denominator.
        ("power", "f8"),
        ("regulariser", "f8"),
        # A change of filter and of output gain under way.
        ("fade_left", "i8"),
        ("fade_slope", "f4"),
        ("gain", "f4"),
        ("gain_change", "f4"),
        # Counts for the status.
        ("bad_samples", "i8"),
        ("clipped_samples", "i8"),
        ("overflowed", "i8"),  # the filter has blown up, and the drive is held at zero
    ],
    align=True,
)


class LoopState(NamedTuple):
    """J references, K speakers, M microphones, L taps. Filters are stored oldest tap first."""

    several: tuple[bool, ...]  # empty for 1x1x1, so that case compiles with no channel loops
    registers: Array  # one record of REGISTERS
    guard: Array  # one record of GUARD
    offsets: Array  # (J + M,): each sensor's DC offset, followed only under the guard
    bass: Array  # (K,): each drive's slowest part, which a duck lets down gently
    weights: Array  # (K, J, L): w
    fading: Array  # (K, J, L): the filter that is leaving, minus w
    secondary: Array  # (M, K, taps): the model of the secondary path
    feedback: Array  # (J, K, taps): the model of the feedback path, from its second tap on
    references: Array  # (J, capacity): delay lines of x
    filtered: Array  # (M, K, J, capacity): delay lines of r
    drives: Array  # (K, capacity): delay lines of y
    log: Array  # (J + M + K, hop): this hop's x, e and y
    inputs: Array  # (J + M, LANES): the block's raw x, and in column 0 the newest raw e
    gains: Array  # (M, LANES): each sample's step times its error
    outputs: Array  # (2, K, LANES): the block through `weights` and through `fading`
    lag_anchor: Array  # (M, K, J, LANES): see `lags`
    lag_table: Array  # (M, K, 1 + LANES, LANES): see `lags`


def new_state(model: Plant, taps: int, hop: int, *, normalised: bool, guarded: bool) -> LoopState:
    references, speakers, microphones = model.references, model.speakers, model.microphones
    feedback = np.zeros((references, speakers, 1)) if model.feedback is None else model.feedback
    history = round_up(max(taps + 2 * LANES, model.secondary.shape[2], feedback.shape[2]), LANES)
    capacity = 2 * history + 1024 + LANES
    lines = microphones * speakers * references * capacity
    limits.at_most(lines, limits.MOST_COEFFICIENTS, "samples in the delay lines (use fewer taps or channels)")
    registers = np.zeros(1, REGISTERS)
    registers["taps"], registers["normalised"] = taps, normalised
    registers["history"] = registers["cursor"] = history
    registers["drive_limit"] = model.drive_limit or np.inf
    registers["regulariser_decay"] = 0.5 ** (1 / model.sample_rate)
    registers["gain"] = 1
    return LoopState(
        several=() if references == speakers == microphones == 1 else (True,),
        registers=registers,
        guard=new_guard(model, guarded),
        offsets=np.zeros(references + microphones),
        bass=aligned_zeros(speakers),
        weights=aligned_zeros(speakers, references, round_up(taps, LANES)),
        fading=aligned_zeros(speakers, references, taps),
        secondary=oldest_first(model.secondary),
        feedback=oldest_first(feedback[..., 1:]),
        references=aligned_zeros(references, capacity),
        filtered=aligned_zeros(microphones, speakers, references, capacity),
        drives=aligned_zeros(speakers, capacity),
        log=aligned_zeros(references + microphones + speakers, hop),
        inputs=aligned_zeros(references + microphones, LANES),
        gains=aligned_zeros(microphones, LANES),
        outputs=aligned_zeros(2, speakers, LANES),
        lag_anchor=aligned_zeros(microphones, speakers, references, LANES),
        lag_table=aligned_zeros(microphones, speakers, 1 + LANES, LANES),
    )


@inlined
def channels(loop: LoopState) -> tuple[int, int, int]:
    """(references, speakers, microphones)."""
    if len(loop.several) == 0:
        return 1, 1, 1
    return len(loop.references), len(loop.drives), len(loop.gains)
