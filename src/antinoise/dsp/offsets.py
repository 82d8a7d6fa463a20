"""Taking the DC offset off a group of sensors.

An offset is a running mean in which each sample counts inversely to the level at the time. So it is found
soon, as 1 / n, and a loud passage leaves nothing behind in the quiet that follows.
"""

from antinoise.native.compiler import inlined
from antinoise.native.numbers import TINY, clip
from antinoise.native.parts import Floats, Part, zeros

_SHORTEST_S, _USUAL_S, _LONGEST_S = 0.02, 2.0, 170.0  # that the mean spans
_RELEASE_S = 0.1
_NO_OFFSET = 1e-18


class Offsets(Part):
    means: Floats
    rate: float  # at which they follow now
    level: float  # the recent peak power
    least_rate: float
    usual_rate: float
    most_rate: float
    release: float

    def __init__(self, channels: int, sample_rate: int) -> None:
        self.means, self.release = zeros(channels), 1 - 1 / (_RELEASE_S * sample_rate)
        self.rate = self.most_rate = 1 / (_SHORTEST_S * sample_rate)
        self.usual_rate, self.least_rate = 1 / (_USUAL_S * sample_rate), 1 / (_LONGEST_S * sample_rate)


@inlined
def follow_offsets(offsets: Offsets, centred: Floats, channels: int, power: float) -> None:
    """Take a sample of each channel, less its mean, and their power."""
    level = max(offsets.level * offsets.release, power + TINY)
    share = offsets.rate * (offsets.level / level if offsets.level > 2 * TINY else 1.0)
    offsets.rate = clip(share / (share + 1 - offsets.usual_rate), offsets.least_rate, offsets.most_rate)
    offsets.level = level
    for channel in range(
        channels
    ):  # at the new rate, or a click would count as much as the silence before it
        step = offsets.rate if abs(centred[channel]) > _NO_OFFSET else 1.0
        offsets.means[channel] += step * centred[channel]
