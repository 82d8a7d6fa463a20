"""The control law one sample at a time, for a caller who supplies the errors."""

import numpy as np

from antinoise.acoustics.arrays import Array
from antinoise.control.loop.law import begin, hear, speak, update_weights
from antinoise.control.loop.state import LoopState, channels
from antinoise.native.compiler import inlined, kernel
from antinoise.native.vectors import address


@inlined
def _sample(loop: LoopState) -> bool:
    """Turn `inputs` into a drive. False if the hop is full: send the report, then call again."""
    state = loop.registers[0]
    if state.listening:
        hear(loop)
    if state.logged == loop.log.shape[1]:
        update_weights(loop)
        return False
    begin(loop, 1)
    speak(loop)
    return True


@kernel
def step_one(loop: LoopState, x: float, e: float) -> float:
    """One sample of one channel. NaN, which is never a drive, if the hop is full."""
    loop.inputs[0, 0], loop.inputs[1, 0] = x, e
    return address(loop.drives, (0, loop.registers[0].cursor))[0] if _sample(loop) else np.nan


@kernel
def step_columns(loop: LoopState, x: Array, e: Array, y: Array, start: int) -> int:
    """Fill y from column `start` on. Returns the column at which the block ended or the hop was full."""
    references, speakers, microphones = channels(loop)
    for n in range(start, x.shape[1]):
        for j in range(references):
            loop.inputs[j, 0] = x[j, n]
        for m in range(microphones):
            loop.inputs[references + m, 0] = e[m, n]
        if not _sample(loop):
            return n
        for k in range(speakers):
            y[k, n] = loop.drives[k, loop.registers[0].cursor]
    return x.shape[1]
