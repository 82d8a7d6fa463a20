"""A tuning as a controller."""

import numpy as np
from numpy.typing import ArrayLike

from antinoise.acoustics.arrays import Array
from antinoise.acoustics.plant import Plant
from antinoise.control.sample.chip_limiter import ChipLimiter
from antinoise.control.sample.earbud import Earbud, drive_block, drive_sample
from antinoise.design.tuning.tuning import Tuning, check_one_ear
from antinoise.errors import InputError
from antinoise.native.compiler import entry


class Tuned:
    """A headphone chip that runs a tuning, at the tuning's rate and in its arithmetic.

    Args:
        model: Picks the preset, is the limiter's model, and may give the drive limit. With none, the main
            tuning runs, and the limiter takes the tuning's typical wearer.
        drive_limit: The largest drive, in place of the model's.
        limiter: Whether it has the limiter, as its exported C always does and a vendor's chip does not.
    """

    def __init__(
        self,
        tuning: Tuning,
        model: Plant | None = None,
        *,
        drive_limit: float | None = None,
        limiter: bool = False,
    ) -> None:
        if not isinstance(tuning, Tuning):
            raise InputError(f"Tuned takes a tuning first, such as load_tuning opens, and not {tuning!r}")
        if drive_limit is not None and not drive_limit > 0:
            raise InputError(f"the drive limit must be above zero, not {drive_limit}")
        if model is not None:
            check_one_ear(model)
        self.tuning = tuning if model is None else tuning.for_plant(model)
        self.preset = None if self.tuning is tuning else tuning.presets.index(self.tuning)
        limit = drive_limit or (None if model is None else model.drive_limit)
        self.drive_limit = None if limit == np.inf else limit
        self.model, self.limiter = model, limiter
        self.reset()

    def reset(self) -> None:
        limiter = ChipLimiter(self.tuning, self.model) if self.limiter else None
        self.earbud = Earbud(self.tuning, self.drive_limit, limiter)

    def step(self, x: float, e: float, music: float = 0.0) -> float:
        """The drive for one of the chip's samples, from the newest of each input.

        The speaker gets the music less the result.
        """
        return entry(drive_sample)(self.earbud, float(x), float(e), float(music))

    def process(self, x: ArrayLike, e: ArrayLike, music: ArrayLike | None = None) -> Array:
        """`step` on each sample of signals that are (time,) or (1, time)."""
        y = np.zeros(np.shape(x), np.float32)
        inputs = [np.array(each, np.float32, order="C") for each in (x, e, y if music is None else music)]
        if y.shape not in ((y.size,), (1, y.size)) or any(each.shape != y.shape for each in inputs):
            raise InputError("a tuning takes one channel of each signal, all equally long")
        drive_block(self.earbud, inputs[0], inputs[1], inputs[2], y, y.size)
        return y

    def __repr__(self) -> str:
        return f"Tuned({self.tuning.summary})"
