"""Delay lines, and FIR filters that read them a block of samples at a time.

Coefficients are stored oldest tap first, so that filtering is a correlation.
"""

import math
from typing import Any, Final

from numpy.typing import NDArray

from antinoise.dsp.arithmetic import dot, energy
from antinoise.native.compiler import compiled, inlined
from antinoise.native.parts import Floats, Part, Rows, zeros
from antinoise.native.vectors import (
    BLOCK,
    LANES,
    SPAN,
    Span,
    load_block,
    load_span,
    repeat_block,
    repeat_span,
    slide,
    store,
)

LONGEST_BLOCK: Final = BLOCK  # tables are laid out for this, also where blocks are shorter
_QUARTER: Final = SPAN // 4


class Line(Part):
    """A ring buffer that holds each sample twice, so that the past is always one contiguous run."""

    samples: Rows
    ring: Final[int]
    now: int  # where the present block starts

    def __init__(self, channels: int, history: int) -> None:
        self.ring = self.now = whole_blocks(history) + 2 * LONGEST_BLOCK
        self.samples = zeros(channels, 2 * self.ring + 2 * LONGEST_BLOCK)


def whole_blocks(count: int) -> int:
    return math.ceil(count / LONGEST_BLOCK) * LONGEST_BLOCK


@inlined
def advance(line: Line, count: int) -> None:
    """Start a block of zeros, `count` samples after the last one."""
    line.now += count
    if line.now >= 2 * line.ring:
        line.now -= line.ring
    for channel in range(len(line.samples)):
        store(line.samples[channel], line.now, repeat_block(0.0))


@inlined
def put(line: Line, channel: int, t: int, sample: float) -> None:
    """Set the block's sample t."""
    samples = line.samples[channel]
    samples[line.now + t - line.ring] = sample
    samples[line.now + t] = sample


@inlined
def mirror(line: Line, channel: int) -> None:
    """In place of `put`, once the whole block has been written through `at`."""
    store(line.samples[channel], line.now - line.ring, load_block(line.samples[channel], line.now))


@inlined
def at(line: Line, channel: int, t: int) -> Floats:
    """The samples from the block's sample t on. A negative t reaches into the past."""
    return line.samples[channel][line.now + t :]


@inlined
def _add_two_taps(sums: Span, coefficients: Floats, samples: Floats, start: int) -> Span:
    span, later = load_span(samples, start), load_span(samples, start + SPAN)
    return sums + coefficients[0] * span + coefficients[LANES] * slide(span, later, 2)


@inlined
def _add_four_spans(out: Floats, coefficients: Floats, taps: int, samples: Floats) -> None:
    """For whole blocks of taps. Taps a register apart share their samples, with no shuffling."""
    first, second = load_span(out, 0), load_span(out, SPAN)
    third, fourth = load_span(out, 2 * SPAN), load_span(out, 3 * SPAN)
    for block in range(0, taps, BLOCK):
        for phase in range(LANES):
            for i in range(0, BLOCK, SPAN):
                some, x = coefficients[block + phase + i :], samples[block + phase + i :]
                first = _add_two_taps(first, some, x, 0)
                second = _add_two_taps(second, some, x, SPAN)
                third = _add_two_taps(third, some, x, 2 * SPAN)
                fourth = _add_two_taps(fourth, some, x, 3 * SPAN)
    store(out, 0, first)
    store(out, SPAN, second)
    store(out, 2 * SPAN, third)
    store(out, 3 * SPAN, fourth)


@inlined
def _add_two_spans(out: Floats, coefficients: Floats, taps: int, samples: Floats) -> None:
    """Likewise, for whole spans of taps. Each span has two sums, which hides the adder's latency."""
    first, second = load_span(out, 0), load_span(out, SPAN)
    first_odd, second_odd = repeat_span(0.0), repeat_span(0.0)
    for phase in range(LANES):
        span, later, i = load_span(samples, phase), load_span(samples, phase + SPAN), 0
        while i < taps:
            last, some = load_span(samples[phase:], i + 2 * SPAN), coefficients[phase + i :]
            first += some[0] * span
            second += some[0] * later
            first_odd += some[LANES] * slide(span, later, 2)
            second_odd += some[LANES] * slide(later, last, 2)
            span, later, i = later, last, i + SPAN
    store(out, 0, first + first_odd)
    store(out, SPAN, second + second_odd)


@inlined
def _add_one_span(out: Floats, coefficients: Floats, taps: int, samples: Floats) -> None:
    """Likewise, with four sums. Taps a quarter of a span apart share their samples, by shuffling them."""
    first, second, third, fourth = load_span(out, 0), repeat_span(0.0), repeat_span(0.0), repeat_span(0.0)
    for phase in range(_QUARTER):
        span, i = load_span(samples, phase), 0
        while i < taps:
            later, some = load_span(samples[phase:], i + SPAN), coefficients[phase + i :]
            first += some[0] * span
            second += some[_QUARTER] * slide(span, later, 1)
            third += some[2 * _QUARTER] * slide(span, later, 2)
            fourth += some[3 * _QUARTER] * slide(span, later, 3)
            span, i = later, i + SPAN
    store(out, 0, first + second + (third + fourth))


@compiled
def add_correlation(out: Floats, outputs: int, coefficients: Floats, taps: int, samples: Floats) -> None:
    """``out[t] += sum(coefficients[i] * samples[t + i])`` for t below `outputs`, rounded up to spans.

    Loads set the pace, and one that straddles two cache lines counts twice. So as many outputs as fit stay in
    registers, and several taps share each load. That reads up to half a span of samples more than it uses.
    """
    whole, t = taps - taps % SPAN, 0
    while outputs - t > 3 * SPAN and whole % BLOCK == 0:
        _add_four_spans(out[t:], coefficients, whole, samples[t:])
        t += 4 * SPAN
    while outputs - t > SPAN:
        _add_two_spans(out[t:], coefficients, whole, samples[t:])
        t += 2 * SPAN
    if t < outputs:
        _add_one_span(out[t:], coefficients, whole, samples[t:])
    for t in range(0, outputs if whole < taps else 0, SPAN):
        rest = load_span(out, t)
        for i in range(whole, taps):
            rest += coefficients[i] * load_span(samples, t + i)
        store(out, t, rest)


@inlined
def add_filtered(out: Floats, count: int, coefficients: Floats, taps: int, line: Line, channel: int) -> None:
    """Add the line's block of `count` samples, filtered, to `out`."""
    if BLOCK > 1 and count > 1:
        add_correlation(out, count, coefficients, taps, at(line, channel, 1 - taps))
    else:
        out[0] += dot(coefficients, at(line, channel, 1 - taps), taps)


class Fir(Part):
    """Impulse responses from several inputs to several outputs, which can be replaced in an instant."""

    outputs: Final[int]
    inputs: Final[int]
    coefficients: Rows  # (2, outputs, inputs, taps): those in use, and the next
    onsets: Rows  # likewise: a block of zeros, then the first taps in order
    slot: int  # which of the two is in use
    taps: int  # of those in use, without a tail of zeros
    gain: float  # their energy
    staged_taps: int  # of the next; -1 if there are none
    staged_gain: float

    def __init__(self, responses: NDArray[Any], *, replaceable: bool = True) -> None:
        self.outputs, self.inputs, taps = responses.shape
        self.coefficients = zeros(1 + replaceable, self.outputs, self.inputs, taps)
        self.onsets = zeros(1 + replaceable, self.outputs, self.inputs, 2 * LONGEST_BLOCK)
        self.coefficients[0] = responses[..., ::-1]
        self.onsets[0, ..., LONGEST_BLOCK : LONGEST_BLOCK + taps] = responses[..., :LONGEST_BLOCK]
        self.gain = (responses**2).sum()
        self.taps, self.staged_taps = responses.nonzero()[2].max(initial=-1) + 1, -1

    @property
    def responses(self) -> NDArray[Any]:
        """A copy of those in use, (outputs, inputs, taps)."""
        return self.coefficients[self.slot, ..., ::-1].copy()


@compiled
def stage_responses(fir: Fir, responses: Rows) -> None:
    """Lay out the next responses, (outputs, inputs, taps), while the present ones stay in use."""
    taps, used = fir.coefficients.shape[1], 0
    for pair in range(len(responses)):
        response, row = responses[pair], (1 - fir.slot) * len(responses) + pair
        for i in range(taps):
            fir.coefficients[row][taps - 1 - i] = response[i]
            if response[i] != 0:
                used = max(used, i + 1)
        for i in range(min(taps, LONGEST_BLOCK)):
            fir.onsets[row][LONGEST_BLOCK + i] = response[i]
    fir.staged_gain = energy(responses)
    fir.staged_taps = used


@inlined
def commit_responses(fir: Fir) -> None:
    if fir.staged_taps >= 0:
        fir.slot = 1 - fir.slot
        fir.taps = fir.staged_taps
        fir.gain = fir.staged_gain
        fir.staged_taps = -1


@inlined
def _in_use(fir: Fir, pair: int) -> Floats:
    return fir.coefficients[fir.slot * fir.outputs * fir.inputs + pair][
        fir.coefficients.shape[1] - fir.taps :
    ]


@inlined
def response_at(fir: Fir, pair: int, line: Line, channel: int, t: int) -> float:
    """Like `add_response`, for the block's sample t alone."""
    return dot(_in_use(fir, pair), at(line, channel, t + 1 - fir.taps), fir.taps)


@inlined
def add_response(out: Floats, count: int, fir: Fir, pair: int, line: Line, channel: int) -> None:
    """`add_filtered` with one of the responses. `pair` is ``output * inputs + input``."""
    add_filtered(out, count, _in_use(fir, pair), fir.taps, line, channel)


@compiled
def filter_block(out: Rows, count: int, fir: Fir, line: Line) -> None:
    """Set each row of `out` to one output's block.

    In a closed loop the block's own samples are not known yet, and are zero. `add_onset` adds each later.
    """
    for output in range(fir.outputs):
        store(out[output], 0, repeat_block(0.0))
        if fir.taps > 0:
            for channel in range(fir.inputs):
                add_response(out[output], count, fir, output * fir.inputs + channel, line, channel)


@inlined
def add_onset(out: Floats, fir: Fir, pair: int, t: int, sample: float) -> float:
    """Add what the input's sample t does to the rest of a block of output. Returns the new ``out[t]``."""
    onset = fir.onsets[fir.slot * fir.outputs * fir.inputs + pair]
    now = out[t] + sample * onset[LONGEST_BLOCK]  # to read it back from the block would take longer
    store(out, 0, load_block(out, 0) + sample * load_block(onset, LONGEST_BLOCK - t))
    return now
