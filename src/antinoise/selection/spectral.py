"""The selector that needs no training: equation 1, evaluated on a frame's spectrum."""

import numpy as np
from numpy.typing import ArrayLike

from antinoise.acoustics.arrays import Array, fit_length, power_of_two
from antinoise.acoustics.plant import Plant
from antinoise.design.bank import Bank
from antinoise.errors import InputError


class SpectralSelector:
    """Picks the filter that leaves the least power, ``sum |(P - S W) X|^2``, on any plant and bank."""

    name = "spectral"

    def __init__(self, plant: Plant, bank: Bank) -> None:
        bank.check_fits(plant)
        primary = plant.primary if plant.primary is not None else bank.primary
        if primary is not None and len(primary) != plant.microphones:
            raise InputError(f"the bank was fitted for {len(primary)} microphone(s), not {plant.microphones}")
        span = max(bank.taps + plant.secondary.shape[2], 0 if primary is None else primary.shape[2])
        self._size = size = power_of_two(max(2 * span, plant.sample_rate / 4))
        self._references = plant.references
        self._window = np.sin(np.pi * (np.arange(size) + 0.5) / size).astype(np.float32) ** 2
        secondary = np.fft.rfft(plant.secondary, size).transpose(2, 0, 1)
        cancelled = secondary @ np.fft.rfft(bank.filters, size).transpose(0, 3, 1, 2)
        if primary is None:
            # All that is known of the primary path is what the filters imitate of it.
            strongest = np.linalg.norm(cancelled, axis=(2, 3)).argmax(0)
            target = cancelled[strongest, np.arange(len(strongest))]
        else:
            target = np.fft.rfft(primary, size).transpose(2, 0, 1)
        residual = np.concatenate([target - cancelled, target[None]])  # the last is with control off
        residual[:, [0, -1]] *= np.sqrt(0.5)  # these two frequencies have no mirror image
        self._gains = (residual.conj().swapaxes(2, 3) @ residual).reshape(len(residual), -1).view(float)

    def __call__(self, frame: ArrayLike) -> int:
        return int(self._powers(frame)[:-1].argmin())

    def reductions_db(self, frame: ArrayLike) -> Array:
        """The reduction that each filter would give on `frame`, (references, time) or (time,)."""
        powers = np.maximum(self._powers(frame), np.finfo(float).tiny)
        return 10 * (np.log10(powers[-1]) - np.log10(powers[:-1]))

    def _powers(self, frame: ArrayLike) -> Array:
        samples = np.asarray(frame, np.float32).reshape(self._references, -1)
        length, size = samples.shape[1], self._size
        if length < size:
            segments = fit_length(samples * np.hanning(length + 2)[1:-1], size)[None]
        else:
            starts = np.linspace(0, length - size, int(np.ceil(2 * length / size)) - 1).astype(int)
            segments = np.stack([samples[:, start : start + size] for start in starts]) * self._window
        spectra = np.fft.rfft(segments).astype(complex)
        cross = np.einsum("sif,sjf->fij", spectra, spectra.conj(), order="C")
        return self._gains @ cross.ravel().view(float)
