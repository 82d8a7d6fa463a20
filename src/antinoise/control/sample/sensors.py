"""What is done to a microphone's samples before anything else sees them."""

from typing import Final

from antinoise.acoustics.arrays import LARGEST_VALUE
from antinoise.dsp.offsets import Offsets, follow_offsets
from antinoise.native.compiler import inlined
from antinoise.native.numbers import count_up, within
from antinoise.native.parts import Floats, Part, Rows, zeros


class Sensors(Part):
    """The reference microphones, or the error microphones. For the latter this is the error map."""

    count: Final[int]
    centred: Final[bool]
    offsets: Offsets
    samples: Floats  # the last that were read
    bad_samples: int  # that were no number, and counted as zero

    def __init__(self, count: int, sample_rate: int, *, centred: bool) -> None:
        self.count, self.centred, self.samples = count, centred, zeros(count)
        self.offsets = Offsets(count, sample_rate)


@inlined
def read(sensors: Sensors, inputs: Rows, t: int) -> float:
    """Clean column t of `inputs` into `samples`. Returns their power."""
    power = 0.0
    for channel in range(sensors.count):
        sample = inputs[channel][t]
        if not within(sample, LARGEST_VALUE):
            sensors.bad_samples = count_up(sensors.bad_samples)
            sample = 0.0
        elif sensors.centred:
            sample -= sensors.offsets.means[channel]
        sensors.samples[channel] = sample
        power += sample * sample
    if sensors.centred:
        follow_offsets(sensors.offsets, sensors.samples, sensors.count, power)
    return power
