"""The limiter on a headphone chip, where it can afford to run at only one sample in many.

Those samples are taken with no low-pass filter. Aliasing keeps the power of a howl at any pitch.
"""

import math
from typing import Final

from antinoise.acoustics.earbuds import synthetic_earbuds
from antinoise.acoustics.plant import Plant
from antinoise.acoustics.resampling import path_behind_chip
from antinoise.control.sample.limiter import (
    Limiter,
    begin_limiting,
    commit_lookahead,
    listen,
    look_ahead,
    stage_lookahead,
)
from antinoise.control.sample.sensors import Sensors, read
from antinoise.control.settings import Settings
from antinoise.design.fitting.timing import onset
from antinoise.design.tuning.tuning import Tuning
from antinoise.dsp.fir import Fir, Line, advance, put
from antinoise.native.compiler import compiled
from antinoise.native.parts import Part, Rows, aligned, zeros

_RATE = 16_000
_MODEL_S = 0.016  # of the secondary path, from its onset


class ChipLimiter(Part):
    stride: Final[int]  # the chip's samples to one of the limiter's
    limiter: Limiter
    sensors: Sensors  # the reference, the error and the drive: a chip's arithmetic adds an offset too
    inputs: Rows
    wanted: Rows
    drives: Line
    gain: float
    wait: int  # samples until the gain is renewed

    def __init__(self, tuning: Tuning, wearer: Plant | None) -> None:
        """The model is `wearer`, or else the tuning's own, or else a generic earbud."""
        wearer = wearer or tuning.wearer or next(iter(synthetic_earbuds(1).wearers.values()))
        self.stride = max(1, round(tuning.sample_rate / _RATE))
        rate = round(tuning.sample_rate / self.stride)
        path = path_behind_chip(wearer.secondary, "modelled", wearer.sample_rate, rate, tuning.latency_ms)
        path = aligned(path[..., : onset(path).item() + math.ceil(_MODEL_S * rate)])
        self.sensors, self.drives = Sensors(3, rate, centred=True), Line(1, path.size)
        self.inputs, self.wanted = zeros(3, 1), zeros(1, 1)
        # Not `closed`, which is for a loop through an internal model. Biquads have none to be misled by.
        model = Plant(secondary=path, sample_rate=rate)
        self.limiter = Limiter(model, Fir(path, replaceable=False), Settings(), closed=False)
        _set_lookahead(self.limiter, path)

    @property
    def macs(self) -> int:
        """For each renewal of the gain."""
        return self.limiter.secondary.responses.size + self.limiter.lookahead.responses.size


@compiled
def _set_lookahead(limiter: Limiter, secondary: Rows) -> None:
    stage_lookahead(limiter, secondary)
    commit_lookahead(limiter)


@compiled
def renew_gain(chip: ChipLimiter, x: float, e: float, wanted: float) -> None:
    chip.inputs[0][0], chip.inputs[1][0], chip.inputs[2][0] = x, e, wanted
    read(chip.sensors, chip.inputs, 0)
    heard = chip.sensors.samples
    chip.wanted[0][0] = heard[2]
    advance(chip.drives, 1)
    begin_limiting(chip.limiter, chip.drives, 1, 1)
    chip.gain = look_ahead(chip.limiter, chip.wanted, 0, heard[0] ** 2)
    put(chip.drives, 0, 0, chip.gain * heard[2])
    listen(chip.limiter, heard[1:], heard[1] ** 2, chip.drives, 0)
    chip.wait = chip.stride
