"""A set of control filters to choose from."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from antinoise import limits
from antinoise.acoustics.arrays import Array, frozen, real_array
from antinoise.acoustics.plant import Plant
from antinoise.errors import InputError


@dataclass(frozen=True, eq=False, init=False, repr=False)
class Bank:
    """Pre-designed control filters. Index 0 is the all-round one, which `Fixed` and `Auto` start from.

    Args:
        filters: (filters, speakers, references, taps), or (filters, taps) for one channel.
        sample_rate: In Hz.
        bands_hz: Each filter's band, (filters, 2), if it was designed for one.
        primary: The primary path that the filters were fitted for, (microphones, references, taps).
            The spectral selector uses it on a plant that has none.
        unlimited: The filters before their boost was limited. A trained selector knows its bank by these.
    """

    filters: Array
    sample_rate: int
    bands_hz: Array | None
    primary: Array | None
    unlimited: Array | None

    def __init__(
        self,
        filters: ArrayLike,
        sample_rate: float,
        bands_hz: ArrayLike | None = None,
        primary: ArrayLike | None = None,
        unlimited: ArrayLike | None = None,
    ) -> None:
        array = real_array(filters, "the bank", np.float32)
        if array.ndim <= 2:
            array = array.reshape(-1, 1, 1, array.shape[-1])
        if array.ndim != 4:
            raise InputError(
                f"a bank is (filters, taps) or (filters, speakers, references, taps), not {array.shape}"
            )
        limits.at_most(len(array), limits.MOST_FILTERS, "filters in the bank")
        limits.at_most(array.size, limits.MOST_COEFFICIENTS, "taps over the whole bank")
        limits.checked_taps(array.shape[3])
        bands = None if bands_hz is None else frozen(real_array(bands_hz, "the bank's bands", np.float64))
        if bands is not None and bands.shape != (len(array), 2):
            raise InputError(f"the bank's bands must be ({len(array)}, 2), not {bands.shape}")
        path = None if primary is None else frozen(real_array(primary, "the bank's primary path", np.float64))
        if path is not None and (path.ndim != 3 or path.shape[1] != array.shape[2]):
            raise InputError(f"the bank's primary path must be (microphones, {array.shape[2]}, taps)")
        first = None if unlimited is None else frozen(real_array(unlimited, "the bank", np.float32))
        if first is not None and first.shape != array.shape:
            raise InputError(f"the bank's unlimited filters must be {array.shape}, not {first.shape}")
        rate = limits.checked_rate(sample_rate)
        vars(self).update(
            filters=frozen(array), sample_rate=rate, bands_hz=bands, primary=path, unlimited=first
        )

    def __len__(self) -> int:
        return len(self.filters)

    @property
    def taps(self) -> int:
        return self.filters.shape[3]

    def check_fits(self, plant: Plant) -> None:
        """Refuse a plant at another rate, or with other channels."""
        if self.sample_rate != plant.sample_rate:
            raise InputError(
                f"the bank is for {self.sample_rate} Hz and the plant is at {plant.sample_rate} Hz; "
                "design a bank for this plant"
            )
        speakers, references = self.filters.shape[1:3]
        inputs = plant.references or len(plant.monitors)  # a feedback filter has one for each microphone
        if (speakers, references) != (plant.speakers, inputs):
            raise InputError(
                f"the bank is for {speakers} speaker(s) and {references} reference(s), and the plant has "
                f"{plant.speakers} and {inputs}; design a bank for this plant"
            )

    def __repr__(self) -> str:
        return f"Bank({len(self)} filters of {self.taps} taps at {self.sample_rate} Hz)"
