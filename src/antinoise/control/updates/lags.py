"""What makes a block of samples give the same drive as one sample at a time. The C has no need of it.

A block is filtered with the weights that it starts with. The update made at sample u, ``g r(u)``,
would have added ``g r(u) . x(t)`` to the drive at each later sample t. Those dot products are running
correlations of r with x, and cost two multiplications a lag, whatever the filter's length.
"""

from antinoise.dsp.arithmetic import fill
from antinoise.dsp.fir import Line, add_correlation, at
from antinoise.native.compiler import compiled, inlined
from antinoise.native.parts import Part, Rows, zeros
from antinoise.native.vectors import BLOCK, load_block, repeat_block, store

_STALE_AGE = 256  # running sums gather rounding error, so they start afresh after this, or the filter's taps


class Lags(Part):
    anchors: Rows  # for each microphone and speaker, the sums of the products that have entered, and left
    table: Rows  # for each microphone and speaker, a block of zeros and then a row for each sample
    age: int  # of the anchors; zero if this block is one sample, and needs none of this

    def __init__(self, pairs: int) -> None:
        self.anchors, self.table = zeros(pairs, 2 * BLOCK), zeros(pairs, (1 + BLOCK) * BLOCK)


@compiled
def tabulate_lags(lags: Lags, filtered: Line, references: Line, taps: int, count: int, broken: bool) -> None:
    """Set row u, lag l, to ``r(u) . x(u + 1 + l)``, summed over references.

    Lags that reach past the block hold garbage, which no drive uses. `broken` says that r has had a gap,
    or that the last block was short, so that the anchors hold such lags.
    """
    if count == 1:
        lags.age = 0
        return
    stale = broken or not 0 < lags.age < max(_STALE_AGE, taps)
    lags.age = count if stale else lags.age + count
    inputs, entering = len(references.samples), taps if stale else BLOCK
    for pair in range(len(lags.anchors)):
        table, entered, left = lags.table[pair][BLOCK:], lags.anchors[pair], lags.anchors[pair][BLOCK:]
        if stale:
            fill(entered, 0.0, 2 * BLOCK)
        for j in range(inputs):
            r, x = at(filtered, pair * inputs + j, -entering), at(references, j, 1 - entering)
            add_correlation(entered, BLOCK, r, entering, x)
            if not stale:
                add_correlation(left, BLOCK, r[-taps:], BLOCK, x[-taps:])
        for j in range(inputs):
            r, x = at(filtered, pair * inputs + j, -taps), at(references, j, 1 - taps)
            row = load_block(entered, 0) - load_block(left, 0) if j == 0 else repeat_block(0.0)
            for u in range(count):
                row += r[u + taps] * load_block(x, u + taps) - r[u] * load_block(x, u)
                store(table, u * BLOCK, row if j == 0 else row + load_block(table, u * BLOCK))


@inlined
def correct_outputs(lags: Lags, outputs: Rows, speakers: int, microphone: int, u: int, gain: float) -> None:
    """Add the effect of sample u's update to the block's later drives."""
    if lags.age > 0:
        for k in range(speakers):
            later = load_block(lags.table[microphone * speakers + k], (1 + u) * BLOCK - 1 - u)
            store(outputs[k], 0, load_block(outputs[k], 0) + gain * later)
