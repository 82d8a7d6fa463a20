"""The earliest response that has a given magnitude, by Schur's algorithm."""

import math

from antinoise.dsp.arithmetic import add_scaled, dot, erase, fill, set_scaled
from antinoise.native.compiler import compiled
from antinoise.native.parts import Floats, Part, Rows, zeros

_NOISE_FLOOR = 1e-5  # keeps the recursion away from the edge of single precision


class MinimumPhase(Part):
    responses: Rows
    generators: Rows

    def __init__(self, inputs: int, taps: int) -> None:
        self.responses, self.generators = zeros(inputs, taps), zeros(2, 2 * taps)


@compiled
def _factorise(out: Floats, taps: int, generators: Rows) -> None:
    """The first `taps` of the response whose autocorrelation is ``generators[0]``, faded out at the end."""
    ahead, behind, count = generators[0], generators[1], generators.shape[1]
    fill(out, 0.0, taps)
    if not ahead[0] > 0:
        return
    ahead[0] *= 1 + _NOISE_FLOOR
    for lag in range(count):
        behind[lag] = ahead[lag + 1] if lag + 1 < count else 0.0
    for done in range(taps):
        reflection, needed = behind[done] / ahead[0], count - done
        if not abs(reflection) < 1:
            break
        add_scaled(ahead, -reflection, behind[done:], needed)
        set_scaled(behind[done:], 1 - reflection * reflection, behind[done:], needed)
        add_scaled(behind[done:], -reflection, ahead, needed)
    scale = 1 / math.sqrt(ahead[0])
    for lag in range(taps):
        out[lag] = scale * ahead[lag] * min(1.0, 2.0 * (taps - lag) / taps)


@compiled
def earliest_responses(room: MinimumPhase, paths: Rows) -> Rows:
    """For each input of `paths`, (outputs, inputs, taps), one with the power of all its outputs together."""
    inputs, count = len(room.responses), paths.shape[1]
    for i in range(inputs):
        erase(room.generators)
        for row in range(i, len(paths), inputs):
            for lag in range(min(count, room.generators.shape[1])):
                room.generators[0][lag] += dot(paths[row], paths[row][lag:], count - lag)
        _factorise(room.responses[i], room.responses.shape[1], room.generators)
    return room.responses
