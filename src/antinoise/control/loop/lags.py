"""What makes a block of samples give the same drive as one sample at a time.

A block is filtered with the weights that it starts with. The update made at sample u, ``g r(u)``,
would have added ``g r(u) . x(t)`` to the drive at each later sample t. Those dot products are running
correlations of r with x, and cost two multiplications a lag, whatever the filter's length.
"""

import numpy as np

from antinoise.control.loop.state import LoopState, channels
from antinoise.native.compiler import inlined
from antinoise.native.fir import add_correlation, clear
from antinoise.native.vectors import LANES, add_product, address, load, store

# Running sums gather rounding error, so they start afresh after this many samples.
STALE_AGE = 256


@inlined
def tabulate_lags(loop: LoopState) -> None:
    """Set ``lag_table[m, k, 1 + u, l]`` to ``r(u) . x(u + 1 + l)``, summed over references.

    Lags that reach past the block hold garbage, which no drive uses. `lag_anchor` trails by a block,
    so that all of its lags are known.
    """
    state = loop.registers[0]
    references, speakers, microphones = channels(loop)
    taps, count, first = state.taps, state.count, state.cursor - LANES
    stale = not 0 < state.lag_age < STALE_AGE
    state.lag_age = count if stale else state.lag_age + count
    for m in range(microphones):
        for k in range(speakers):
            table = address(loop.lag_table, (m, k, 1, 0))
            for j in range(references):
                anchor = address(loop.lag_anchor, (m, k, j, 0))
                r_old = address(loop.filtered, (m, k, j, first - taps))
                x_old = address(loop.references, (j, first - taps + 1))
                if stale:
                    clear(anchor)
                    add_correlation(anchor, LANES, r_old, taps, x_old)
                row = load(anchor, 0)
                for u in range(LANES + count):
                    row = add_product(row, r_old[u + taps], load(x_old, u + taps))
                    row = add_product(row, -r_old[u], load(x_old, u))
                    if u == count - 1:
                        store(anchor, 0, row)
                    if u >= LANES:
                        at = (u - LANES) * LANES
                        store(table, at, row if j == 0 else add_product(row, 1.0, load(table, at)))


@inlined
def correct_outputs(loop: LoopState, microphone: int, u: int, gain: np.float32) -> None:
    """Add the effect of sample u's update to the block's later drives."""
    for k in range(channels(loop)[1]):
        outputs = address(loop.outputs, (0, k, 0))
        lags = load(address(loop.lag_table, (microphone, k, 1 + u, 0)), -1 - u)
        store(outputs, 0, add_product(load(outputs, 0), gain, lags))
