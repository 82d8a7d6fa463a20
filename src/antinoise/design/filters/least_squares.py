"""The best causal filter for a plant and a noise spectrum."""

from collections.abc import Callable

import numpy as np

from antinoise import limits
from antinoise.acoustics.arrays import Array, power_of_two
from antinoise.acoustics.plant import Plant
from antinoise.acoustics.spectra import responses
from antinoise.design.fitting.equations import Equations
from antinoise.design.fitting.recordings import check_references
from antinoise.errors import InputError

# A penalty on the drive, relative to the speaker's mean power gain. It keeps the filter from
# spending huge gain where the speaker is all but mute.
LEAST_EFFORT = 1e-6


def least_squares_filter(
    plant: Plant,
    taps: int = 1024,
    spectrum: Callable[[Array], Array] = np.ones_like,
    effort: float = LEAST_EFFORT,
) -> Array:
    """Minimise, over frequency, ``spectrum |P - S W|^2 + effort mean(spectrum) mean|S|^2 |W|^2``.

    If the plant has ears, P and S are the paths to those.

    Args:
        spectrum: The power of each (independent) reference, as a function of Hz. White by default.

    Returns:
        The filter, (speakers, references, taps).
    """
    return normal_equations(plant, taps, spectrum, effort).solve()


def normal_equations(plant: Plant, taps: int, spectrum: Callable[[Array], Array], effort: float) -> Equations:
    """Those of `least_squares_filter`."""
    check_references(plant)
    plant = plant.at_ears()
    if plant.primary is None:
        raise InputError(
            "this plant has no primary path, so no filter can be designed from it alone; "
            "fit a bank to recordings with `antinoise design`, or use Auto or FxNLMS"
        )
    if not 0 < effort <= 1e6:
        raise InputError(f"the effort penalty must be above 0 and at most 1e6, not {effort}")
    taps = limits.checked_taps(taps)
    size = power_of_two(2 * (taps + max(plant.primary.shape[2], plant.secondary.shape[2])))
    power = spectrum(np.fft.rfftfreq(size, 1 / plant.sample_rate))[:, None, None]
    primary, secondary = (responses(p, size) for p in (plant.primary, plant.secondary))
    adjoint = secondary.conj().swapaxes(1, 2)
    penalty = effort * (plant.secondary**2).sum() / plant.speakers * np.eye(plant.speakers)
    correlation = np.fft.irfft(power * (adjoint @ secondary) + power.mean() * penalty, size, axis=0)[:taps]
    energy = np.fft.irfft((power * np.abs(primary) ** 2).sum((1, 2)), size)[0]
    return Equations(correlation, np.fft.irfft(power * (adjoint @ primary), size, axis=0), energy)
