"""The reference source: the microphones, less what the speakers leak into them."""

from antinoise.control.sample.sensors import Sensors, read
from antinoise.dsp.fir import LONGEST_BLOCK, Fir, Line, advance, filter_block, put
from antinoise.native.compiler import inlined
from antinoise.native.parts import Floats, Part, Rows, zeros


class Reference(Part):
    sensors: Sensors
    feedback: Fir  # the model. While it is not zero, a block must be one sample.
    line: Line  # x
    leak: Rows  # what was added to the block to undo the feedback
    heard_power: Floats  # of each sample of the block, before that

    def __init__(self, sensors: Sensors, feedback: Fir, history: int) -> None:
        self.sensors, self.feedback, self.line = sensors, feedback, Line(sensors.count, history)
        self.leak, self.heard_power = zeros(sensors.count, LONGEST_BLOCK), zeros(LONGEST_BLOCK)


@inlined
def take_references(reference: Reference, inputs: Rows, count: int, done: int, drives: Line) -> None:
    """Take a block of `count` samples, after one of `done`. Its drives are still zero."""
    advance(reference.line, done)
    filter_block(reference.leak, count, reference.feedback, drives)
    for t in range(count):
        reference.heard_power[t] = read(reference.sensors, inputs, t)
        for j in range(reference.sensors.count):
            put(reference.line, j, t, reference.sensors.samples[j] + reference.leak[j][t])
