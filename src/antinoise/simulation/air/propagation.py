"""From the speakers to the microphones, and the loop closed around a controller."""

from typing import NamedTuple

import numpy as np

from antinoise.acoustics.arrays import Array
from antinoise.acoustics.plant import Plant
from antinoise.control.loop.law import begin, hear, speak, update_weights
from antinoise.control.loop.state import LoopState, channels
from antinoise.native.buffers import aligned_zeros, oldest_first, round_up
from antinoise.native.compiler import inlined, kernel
from antinoise.native.fir import add_filtered, clear, rewind
from antinoise.native.vectors import LANES, add_product, address, load, store

_REGISTERS = np.dtype(
    [("cursor", "i8"), ("history", "i8"), ("saturation", "f4"), ("runaway", "f4"), ("diverged", "i8")],
    align=True,
)


class Air(NamedTuple):
    """The true paths and the sound under way. J references, K speakers, M microphones."""

    registers: Array
    secondary: Array  # (M, K, taps), oldest tap first
    onset: Array  # (M, K, 2 LANES): zeros, then the secondary path's first taps in order
    feedback: Array  # (J, K, taps), oldest tap first, without the first
    played: Array  # (K, capacity): delay lines of what the speakers put out
    arriving: Array  # (M, LANES): the anti-noise due in this block


class Tracks(NamedTuple):
    """A whole run's signals, (channels, time)."""

    reference: Array
    disturbance: Array
    extra: Array  # heard by the error microphones but not scored; no columns if there is none
    drive: Array
    error: Array


def new_air(plant: Plant, played: Array, saturation: float | None, runaway: float) -> Air:
    """`played`, (speakers, time), is what the speakers put out before now: at least a path's length."""
    history = round_up(played.shape[1], LANES)
    lines = aligned_zeros(plant.speakers, 2 * history + 1024 + LANES)
    lines[:, history - played.shape[1] : history] = played
    onset = aligned_zeros(plant.microphones, plant.speakers, 2 * LANES)
    onset[..., LANES : LANES + plant.secondary.shape[2]] = plant.secondary[..., :LANES]
    feedback = np.zeros((plant.references, plant.speakers, 1)) if plant.feedback is None else plant.feedback
    registers = np.array([(history, history, saturation or 0, runaway, 0)], _REGISTERS)
    arriving = aligned_zeros(plant.microphones, LANES)
    return Air(
        registers, oldest_first(plant.secondary), onset, oldest_first(feedback[..., 1:]), lines, arriving
    )


def recently_played(air: Air) -> Array:
    state = air.registers[0]
    return air.played[:, state["cursor"] - state["history"] : state["cursor"]].copy()


@kernel
def close_loop(loop: LoopState, air: Air, tracks: Tracks, start: int, stop: int) -> int:
    """Equation 6. Returns `stop`, or the sample at which the hop was full or the loop diverged."""
    state, shape = loop.registers[0], channels(loop)
    speakers = shape[1]
    # With feedback, each reference sample depends on the drive before it.
    block = 1 if air.feedback.size or loop.feedback.size else LANES
    n, stop = start, min(stop, start + loop.log.shape[1] - state.logged)
    while n < stop:
        count = min(block, stop - n)
        _sound_ahead(air, tracks, shape, n, count, loop.inputs)
        begin(loop, count)
        for t in range(count):
            speak(loop)
            for k in range(speakers):
                address(tracks.drive, (k, n))[0] = address(loop.drives, (k, state.cursor))[t]
            if state.overflowed or not _play(air, tracks, shape, n, t, loop.inputs):
                air.registers[0].diverged = 1
                return n
            hear(loop)
            n += 1
    update_weights(loop)
    return n


@kernel
def play_sample(air: Air, tracks: Tracks, n: int, spoken: bool, inputs: Array) -> bool:
    """For a controller in Python: put reference n in `inputs`, after drive n - 1's error if it is `spoken`.

    False if the loop diverged.
    """
    shape = len(tracks.reference), len(tracks.drive), len(tracks.error)
    if spoken and not _play(air, tracks, shape, n - 1, 0, inputs):
        return False
    if n < tracks.error.shape[1]:
        _sound_ahead(air, tracks, shape, n, 1, inputs)
    return True


@inlined
def _sound_ahead(
    air: Air, tracks: Tracks, shape: tuple[int, int, int], n: int, count: int, inputs: Array
) -> None:
    """Put a block's references in `inputs`, and work out what earlier drives add to its errors."""
    state = air.registers[0]
    references, speakers, microphones = shape
    capacity, taps, feedback_taps = air.played.shape[1], air.secondary.shape[2], air.feedback.shape[2]
    if state.cursor + 2 * LANES > capacity:
        rewind(address(air.played, (0, 0)), air.played.size, capacity, state.cursor, state.history)
        state.cursor = state.history
    for k in range(speakers):
        clear(address(air.played, (k, state.cursor)))
    for m in range(microphones):
        arriving = address(air.arriving, (m, 0))
        clear(arriving)
        for k in range(speakers):
            past = address(air.played, (k, state.cursor + 1 - taps))
            add_filtered(arriving, count, address(air.secondary, (m, k, 0)), taps, past)
    for j in range(references):
        x, noise = address(inputs, (j, 0)), address(tracks.reference, (j, n))
        clear(x)
        if feedback_taps:
            for k in range(speakers):
                past = address(air.played, (k, state.cursor - feedback_taps))
                add_filtered(x, 1, address(air.feedback, (j, k, 0)), feedback_taps, past)
        for t in range(count):
            x[t] = noise[t] - x[t]


@inlined
def _play(air: Air, tracks: Tracks, shape: tuple[int, int, int], n: int, t: int, inputs: Array) -> bool:
    """Play drive n, the block's sample t, and put what each error microphone hears in `inputs`."""
    state = air.registers[0]
    references, speakers, microphones = shape
    for k in range(speakers):
        y = address(tracks.drive, (k, n))[0]
        if state.saturation > 0:
            y = state.saturation * np.tanh(y / state.saturation)
        address(air.played, (k, state.cursor))[0] = y
        for m in range(microphones):
            arriving, onset = address(air.arriving, (m, 0)), address(air.onset, (m, k, LANES))
            store(arriving, 0, add_product(load(arriving, 0), y, load(onset, -t)))
    state.cursor += 1
    for m in range(microphones):
        error = address(tracks.disturbance, (m, n))[0] - address(air.arriving, (m, 0))[t]
        if not abs(error) <= state.runaway:
            state.diverged = 1
            return False
        address(tracks.error, (m, n))[0] = error
        if tracks.extra.size:
            error += address(tracks.extra, (m, n))[0]
        address(inputs, (references + m, 0))[0] = error
    return True
