"""The control law, equations 6 and 7, in the paper's symbols.

Each block of 1 to `LANES` samples is `begin`, then `speak` and `hear` for each sample. The drive is
the same for any block size: longer blocks are only faster, and need the references in advance.
"""

import numpy as np

from antinoise.acoustics.arrays import LARGEST_VALUE
from antinoise.control.loop.guard import FILTER_CUT, STEP_CUT, next_offset_rate, watch
from antinoise.control.loop.lags import correct_outputs, tabulate_lags
from antinoise.control.loop.state import LoopState, channels
from antinoise.native.compiler import inlined
from antinoise.native.fir import add_correlation, add_filtered, clear, rewind
from antinoise.native.vectors import LANES, address

_ZERO = np.float32(0)
LEAST_POWER = 1e-22  # 1 / this, times the largest error, still fits in single precision


@inlined
def begin(loop: LoopState, count: int) -> None:
    """Take the next `count` samples of each reference from `inputs`, and filter them."""
    state = loop.registers[0]
    references, speakers, microphones = channels(loop)
    update_weights(loop)
    _advance(loop, count)
    _take_references(loop)
    now, taps, model_taps = state.cursor, state.taps, loop.secondary.shape[2]
    for k in range(speakers):
        y, leaving = address(loop.outputs, (0, k, 0)), address(loop.outputs, (1, k, 0))
        clear(y)
        clear(leaving)
        for j in range(references):
            past = address(loop.references, (j, now + 1 - taps))
            add_filtered(y, count, address(loop.weights, (k, j, 0)), taps, past)
            if state.fade_left > 0:
                add_filtered(leaving, count, address(loop.fading, (k, j, 0)), taps, past)
            past = address(loop.references, (j, now + 1 - model_taps))
            for m in range(microphones):
                r = address(loop.filtered, (m, k, j, now))
                clear(r)
                add_filtered(r, count, address(loop.secondary, (m, k, 0)), model_taps, past)
    if count > 1 and state.step_size > 0:
        tabulate_lags(loop)
    else:
        state.lag_age = 0


@inlined
def speak(loop: LoopState) -> None:
    """Put the next drive sample, ``y = w . x``, at ``drives[:, cursor + heard]``."""
    state = loop.registers[0]
    references, speakers, microphones = channels(loop)
    leaving = _ZERO
    if state.fade_left > 0:
        state.fade_left -= 1
        leaving = np.float32(state.fade_left) * state.fade_slope
    guard = loop.guard[0]
    duck = np.float32(guard.duck)
    gain = (state.gain - leaving * state.gain_change) * duck
    for k in range(speakers):
        outputs = address(loop.outputs, (0, k, state.heard))
        y = gain * (outputs[0] + leaving * outputs[speakers * LANES])
        if guard.enabled and abs(y) <= LARGEST_VALUE:
            # A drive can be huge where the speaker is all but mute, and cutting that off would thump.
            bass = address(loop.bass, (k,))
            bass[0] += np.float32(guard.bass_rate) * (y - bass[0])
            y += (np.float32(1) - duck) * bass[0]
        if not abs(y) <= min(state.drive_limit, np.float32(LARGEST_VALUE)):
            state.clipped_samples += 1
            state.overflowed |= not abs(y) <= LARGEST_VALUE
            y = np.copysign(state.drive_limit, y) if abs(y) <= LARGEST_VALUE else _ZERO
        address(loop.drives, (k, state.cursor))[state.heard] = y
        address(loop.log, (references + microphones + k, 0))[state.logged] = y
    state.listening = 1


@inlined
def hear(loop: LoopState) -> None:
    """Take from `inputs` the errors that followed the last drive: ``w += mu e r / (beta + r . r)``."""
    state = loop.registers[0]
    references, speakers, microphones = channels(loop)
    u = state.heard
    now = state.cursor + u
    loudness = 0.0
    for j in range(references):
        loudness += np.float64(address(loop.references, (j, now))[0]) ** 2
        for m in range(microphones):
            for k in range(speakers):
                r = address(loop.filtered, (m, k, j, now))
                state.power += np.float64(r[0]) ** 2 - np.float64(r[-state.taps]) ** 2
    # Beta follows the reference's recent peak, so that the level drops out of the result.
    state.regulariser = max(state.regulariser * state.regulariser_decay, state.regulariser_scale * loudness)
    guard, error_power = loop.guard[0], 0.0
    step = state.step_size if guard.duck == 1 else 0.0
    if state.normalised:
        step = step / (max(state.power, 0.0) + state.regulariser + LEAST_POWER)
    for m in range(microphones):
        error = _clean(
            loop, references + m, address(loop.inputs, (references + m, 0))[0], guard.error_offset_rate
        )
        error_power += np.float64(error) ** 2
        address(loop.log, (references + m, 0))[state.logged] = error
        gain = np.float32(step) * error
        address(loop.gains, (m, 0))[u] = gain
        if state.lag_age > 0:
            correct_outputs(loop, m, u, gain)
    if guard.enabled:
        guard.error_offset_rate, guard.error_level = next_offset_rate(
            loop.guard, guard.error_offset_rate, guard.error_level, error_power
        )
        drive_power = 0.0
        for k in range(speakers):
            drive_power += np.float64(address(loop.drives, (k, now))[0]) ** 2
        if watch(loop.guard, loudness, error_power, drive_power):
            state.step_size *= STEP_CUT
            state.shrinking = 1
    state.adapting = step > 0 or (u > 0 and state.adapting > 0)
    state.heard += 1
    state.logged += 1
    state.listening = 0


@inlined
def update_weights(loop: LoopState) -> None:
    """Add the last block's updates to w. Kernels also call it before they return to Python."""
    state = loop.registers[0]
    references, speakers, microphones = channels(loop)
    if state.adapting:
        for k in range(speakers):
            for j in range(references):
                for m in range(microphones):
                    w, gains = address(loop.weights, (k, j, 0)), address(loop.gains, (m, 0))
                    r = address(loop.filtered, (m, k, j, state.cursor + 1 - state.taps))
                    add_correlation(w, state.taps, gains, state.heard, r)
    state.adapting = 0
    if state.shrinking and loop.guard[0].duck == 0:  # after a strike, once it cannot click
        state.shrinking = 0
        weights = address(loop.weights, (0, 0, 0))
        for i in range(loop.weights.size):
            weights[i] *= np.float32(FILTER_CUT)


@inlined
def _advance(loop: LoopState, count: int) -> None:
    state = loop.registers[0]
    state.cursor += state.heard
    state.heard, state.count = 0, count
    capacity = loop.references.shape[1]
    if state.cursor + 2 * LANES > capacity:
        now, history = state.cursor, state.history
        filtered = address(loop.filtered, (0, 0, 0, 0))
        rewind(address(loop.references, (0, 0)), loop.references.size, capacity, now, history)
        rewind(address(loop.drives, (0, 0)), loop.drives.size, capacity, now, history)
        rewind(filtered, loop.filtered.size, capacity, now, history)
        state.cursor = history
        power = 0.0  # summed afresh, so that a loud past leaves no rounding error in it
        for line in range(history - state.taps, loop.filtered.size, capacity):
            for i in range(state.taps):
                power += np.float64(filtered[line + i]) ** 2
        state.power = power


@inlined
def _take_references(loop: LoopState) -> None:
    """Store the references, less what the speakers leak into them. Feedback needs blocks of one."""
    state = loop.registers[0]
    references, speakers, _ = channels(loop)
    guard, feedback_taps = loop.guard[0], loop.feedback.shape[2]
    for j in range(references):
        line = address(loop.references, (j, state.cursor))
        clear(line)
        if feedback_taps:
            for k in range(speakers):
                past = address(loop.drives, (k, state.cursor - feedback_taps))
                add_filtered(line, 1, address(loop.feedback, (j, k, 0)), feedback_taps, past)
    for t in range(state.count):
        power = 0.0
        for j in range(references):
            line = address(loop.references, (j, state.cursor))
            sample = _clean(loop, j, line[t] + address(loop.inputs, (j, 0))[t], guard.reference_offset_rate)
            line[t] = address(loop.log, (j, state.logged))[t] = sample
            power += np.float64(sample) ** 2
        if guard.enabled:
            guard.reference_offset_rate, guard.reference_level = next_offset_rate(
                loop.guard, guard.reference_offset_rate, guard.reference_level, power
            )


@inlined
def _clean(loop: LoopState, sensor: int, sample: np.float32, offset_rate: float) -> np.float32:
    """Zero in place of a sample that is no number; under the guard, the sample less its sensor's offset."""
    if not abs(sample) <= LARGEST_VALUE:
        loop.registers[0].bad_samples += 1
        return _ZERO
    if not loop.guard[0].enabled:
        return sample
    offset = address(loop.offsets, (sensor,))
    centred = sample - offset[0]
    offset[0] += offset_rate * centred
    return np.float32(centred)
