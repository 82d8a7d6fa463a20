"""Single bands that diverge, or stay far too loud, while the whole is still being cancelled."""

import numpy as np

from antinoise.acoustics.arrays import Array
from antinoise.control.auto.bands import Bands

LOUDER = 2.0  # error power over the band's level with control off
_NEGLIGIBLE = 1e-7  # of the whole noise
_COHERENT = 0.5
_MAJOR = 0.2  # of the whole error
_GROWTH = 2.0  # of both the error and the anti-noise
_MAJOR_HOPS = 8
_MINOR_HOPS = 16  # a minor band can wait for the model to be mended without a break
_STUCK_HOPS = 40


def noise_floor(bands: Bands, off: Array) -> Array:
    """The power below which a band does not matter."""
    return _NEGLIGIBLE * bands.deafness * off.sum() + 1e-200


class BandWatch:
    """`suspicious` says that some band is too loud and has begun to grow."""

    def __init__(self, bands: Bands) -> None:
        self._bands, self.suspicious = bands, False
        self._streak, self._stuck = np.zeros((2, len(bands)))
        self._least = np.zeros((2, len(bands)))

    def failing(self, powers: Array, off: Array, coherence: Array) -> Array:
        """Take a hop's smoothed powers. Returns a mask of the bands that call for action."""
        _, error, anti_noise, disturbance = powers
        floor, major = noise_floor(self._bands, off), error > _MAJOR * error.sum()
        excess = np.array([error, anti_noise]) / (off + floor)
        loud = (excess[0] > LOUDER) & (coherence > _COHERENT)
        # Where the model itself says that a minor band is louder, the weighting will see to it.
        suspect = loud & (major | (disturbance > error))
        self._streak = (self._streak + 1) * suspect
        self._least = np.where(self._streak <= 1, excess, np.minimum(self._least, excess))
        self.suspicious = bool((suspect & (excess > _GROWTH**0.5 * self._least).all(0)).any())
        lasting = self._streak >= np.where(major, _MAJOR_HOPS, _MINOR_HOPS)
        far_too_loud = loud & (excess[0] > LOUDER**2) & (off > floor)
        self._stuck = np.maximum(self._stuck + np.where(far_too_loud, 1, -2), 0)
        return (lasting & (excess > _GROWTH * self._least).all(0)) | (self._stuck >= _STUCK_HOPS)
