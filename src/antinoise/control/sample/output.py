"""Between the filter and the limiter: the co-processor's probe noise is added, and its gain applied."""

from typing import Final

from antinoise.dsp.arithmetic import mix
from antinoise.native.compiler import compiled, inlined
from antinoise.native.parts import Floats, Part, Rows, zeros


class Output(Part):
    speakers: Final[int]
    gain: float  # that it is fading to
    resting: bool  # it leaves the drives as they are
    gain_slope: float
    fade_left: int
    probe: Rows  # (2, speakers, hop): the one that plays, and the next
    noise: Floats  # of that, in the last sample
    probe_slot: int
    probe_left: int  # samples
    probe_staged: bool

    def __init__(self, speakers: int, hop: int) -> None:
        self.speakers, self.gain, self.probe = speakers, 1, zeros(2, speakers, hop)
        self.noise = zeros(speakers)


@inlined
def shape_drives(output: Output, drives: Rows, t: int) -> float:
    """Returns the gain."""
    if output.resting:
        return 1.0
    output.fade_left = max(output.fade_left - 1, 0)
    gain = output.gain + output.fade_left * output.gain_slope
    output.resting = output.fade_left + output.probe_left == 0 and gain == 1
    for k in range(output.speakers):
        noise = 0.0
        if output.probe_left > 0:
            row = output.probe[output.probe_slot * output.speakers + k]
            noise = row[output.probe.shape[1] - output.probe_left]
        output.noise[k] = gain * noise
        drives[k][t] = gain * (drives[k][t] + noise)
    output.probe_left = max(output.probe_left - 1, 0)
    return gain


@inlined
def fade_gain(output: Output, gain: float, fade: int) -> None:
    """The fade starts from what sounds now, even in the middle of another."""
    output.gain_slope = (output.gain + output.fade_left * output.gain_slope - gain) / max(fade, 1)
    output.gain = gain
    output.fade_left = fade
    output.resting = False


@compiled
def stage_probe(output: Output, noise: Rows) -> None:
    mix(output.probe[(1 - output.probe_slot) * output.speakers :], 0.0, 1.0, noise)
    output.probe_staged = True


@inlined
def commit_probe(output: Output) -> None:
    if output.probe_staged:
        output.probe_slot = 1 - output.probe_slot
        output.probe_left = output.probe.shape[1]
        output.probe_staged = False
        output.resting = False
