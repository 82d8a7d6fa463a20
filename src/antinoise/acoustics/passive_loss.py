"""How much an earbud takes off with its electronics off."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from antinoise.acoustics.arrays import Array, frozen, real_array
from antinoise.errors import InputError

_MOST_DB = 80


@dataclass(frozen=True, eq=False, init=False)
class PassiveLoss:
    """At each of `hz`, the level in the open ear less that with the earbud in, in dB."""

    hz: Array
    loss_db: Array

    def __init__(self, hz: ArrayLike, loss_db: ArrayLike) -> None:
        at, loss = (real_array(values, "the passive loss", float) for values in (hz, loss_db))
        if at.ndim != 1 or at.shape != loss.shape or at[0] < 0 or (np.diff(at) <= 0).any():
            raise InputError(
                "the passive loss needs one value in dB for each frequency in Hz, and those must rise"
            )
        if at[-1] < 4 * max(at[0], 100):
            raise InputError(
                f"the passive loss spans {at[0]:g} to {at[-1]:g} Hz; give at least two octaves, in Hz"
            )
        if loss.mean() < 0 or abs(loss).max() > _MOST_DB:
            raise InputError(
                f"the passive loss runs from {loss.min():g} to {loss.max():g} dB; give how much quieter the "
                f"earbud makes it, as positive numbers up to {_MOST_DB}"
            )
        vars(self).update(hz=frozen(at), loss_db=frozen(loss))

    def at(self, hz: Array) -> Array:
        """Straight between its points on a logarithmic axis, and level beyond them."""
        return np.interp(np.log(hz), np.log(np.maximum(self.hz, 1e-3)), self.loss_db)

    def covers(self, hz: Array) -> Array:
        return (hz >= self.hz[0]) & (hz <= self.hz[-1])
