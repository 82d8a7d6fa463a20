"""How loud each third octave is on each of several plants, with control off and on."""

from functools import cached_property

import numpy as np
from scipy import fft, sparse

from antinoise.acoustics.arrays import Array, power_of_two
from antinoise.acoustics.plant import Plant
from antinoise.acoustics.spectra import responses, third_octaves

_FINEST_HZ = 2
FAINT = 1e-7  # of the whole noise: a band that stays below this is not heard, however much it grew


class BandLevels:
    """Predicts levels from the paths. They are (plants, 1 + bands), and the first band is the total.

    A noise is a cross-spectrum ``conj(X_i) X_j`` at `hz`: (frequencies, references, references), or
    (frequencies, 1, 1) for references that are independent and equally loud.

    Args:
        joined: The `joined_plant` of `count` plants.
    """

    def __init__(self, joined: Plant, count: int, taps: int) -> None:
        assert joined.primary is not None
        rate, longest = joined.sample_rate, max(joined.primary.shape[2], taps + joined.secondary.shape[2])
        self.count, self.size = count, power_of_two(max(2 * longest, rate / _FINEST_HZ))
        self.hz = fft.rfftfreq(self.size, 1 / rate)
        self.primary, self.secondary = (
            responses(path, self.size) for path in (joined.primary, joined.secondary)
        )
        self.nominal_hz, _, edges = third_octaves(rate)
        # The lowest bands are only a few bins wide, so a bin on an edge is shared.
        inside = np.diff(np.clip((edges[:, None] - self.hz) / self.hz[1] + 0.5, 0, 1), axis=0)
        self.bands = sparse.csr_array(np.vstack([np.ones(len(self.hz)), inside]))

    @cached_property
    def products(self) -> tuple[Array, Array]:
        """``S^H S`` and ``S^H P`` on each plant: (frequencies, plants, speakers, speakers or references)."""
        p, s = (
            path.reshape(len(path), self.count, -1, path.shape[2]) for path in (self.primary, self.secondary)
        )
        return s.conj().mT @ s, s.conj().mT @ p

    def left(self, filters: Array) -> Array:
        """From the references to the errors, (frequencies, microphones, references)."""
        return self.primary - self.secondary @ responses(filters, self.size)

    def levels(self, paths: Array, noise: Array) -> Array:
        """Of `noise` through `paths`, such as `primary` or `left`."""
        each = (len(paths), self.count, -1)
        return (self.bands @ np.vecdot(paths.reshape(each), heard_with(paths, noise).reshape(each)).real).T

    def audible(self, off: Array) -> Array:
        """The levels with control off, raised to what is just heard."""
        return np.maximum(off, FAINT * off[..., :1] + 1e-300)


def heard_with(paths: Array, noise: Array) -> Array:
    """The cross-spectrum ``D conj(X)`` of the sound that `paths` make of `noise`, with that noise."""
    return paths * noise if noise.shape[1] == 1 else paths @ noise.swapaxes(1, 2)
