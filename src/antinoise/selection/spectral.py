"""What needs no training: equation 1, evaluated on a frame's spectrum."""

import math

import numpy as np
from numpy.typing import ArrayLike

from antinoise.acoustics.arrays import Array, power_of_two, taper
from antinoise.acoustics.plant import Plant
from antinoise.acoustics.spectra import responses, short_time_spectra
from antinoise.design.filters.bands import OUT_OF_BAND_POWER
from antinoise.design.filters.bank import Bank
from antinoise.errors import InputError

MOST_WEIGHT = 2.0  # of a sub-band filter; the least is 0
_SWEEPS = 20


class _Spectral:
    """
    Attributes:
        macs: Roughly, the multiply-accumulates for a frame of one second.
    """

    name = "spectral"

    def __init__(self, plant: Plant, bank: Bank) -> None:
        plant = plant.at_ears()
        bank.check_fits(plant)
        primary = plant.primary if plant.primary is not None else bank.primary
        if primary is not None and len(primary) != plant.microphones:
            raise InputError(f"the bank was fitted for {len(primary)} microphone(s), not {plant.microphones}")
        span = max(bank.taps + plant.secondary.shape[2], 0 if primary is None else primary.shape[2])
        self._size = size = power_of_two(max(2 * span, plant.sample_rate / 4))
        self._references = plant.references
        self._window = _hann(size)
        self._ends = np.r_[0.5, np.ones(size // 2 - 1), 0.5][:, None, None]  # these have no mirror image
        segments = max(1, np.ceil(2 * plant.sample_rate / size) - 1)
        self.macs = float(segments * plant.references * size * (1 + np.log2(size) + 2 * plant.references))
        secondary = responses(plant.secondary, size)
        cancelled = secondary @ responses(bank.filters, size)
        self._prepare(None if primary is None else responses(primary, size), cancelled)

    def _prepare(self, primary: Array | None, cancelled: Array) -> None:
        """From P, (bins, microphones, references), and each filter's S W."""
        raise NotImplementedError

    def _cross_spectrum(self, frame: ArrayLike) -> Array:
        """(bins, references, references)"""
        samples = np.asarray(frame, np.float32).reshape(self._references, -1)
        length, size = samples.shape[1], self._size
        starts = np.linspace(0, max(length - size, 0), max(math.ceil(2 * length / size) - 1, 1)).astype(int)
        batches = short_time_spectra(samples, self._window if length >= size else _hann(length), starts, size)
        spectra = np.concatenate(list(batches), axis=1, dtype=complex)
        return np.einsum("isf,jsf->fij", spectra, spectra.conj(), order="C") * self._ends


def _hann(length: int) -> Array:
    return taper(length, length / 2, length / 2).astype(np.float32)


class SpectralSelector(_Spectral):
    """Picks the filter that leaves the least power, ``sum |(P - S W) X|^2``, on any plant and bank."""

    def _prepare(self, primary: Array | None, cancelled: Array) -> None:
        if primary is None:
            # All that is known of the primary path is what the filters imitate of it.
            strongest = np.linalg.norm(cancelled, axis=(2, 3)).argmax(0)
            primary = cancelled[strongest, np.arange(len(strongest))]
        residual = np.concatenate([primary - cancelled, primary[None]])  # the last is with control off
        self._gains = (residual.conj().swapaxes(2, 3) @ residual).reshape(len(residual), -1).view(float)
        self.macs += self._gains.size

    def __call__(self, frame: ArrayLike) -> int:
        return int(self._powers(frame)[:-1].argmin())

    def reductions_db(self, frame: ArrayLike) -> Array:
        """The reduction that each filter would give on `frame`, (references, time) or (time,)."""
        powers = np.maximum(self._powers(frame), np.finfo(float).tiny)
        return 10 * (np.log10(powers[-1]) - np.log10(powers[:-1]))

    def _powers(self, frame: ArrayLike) -> Array:
        return self._gains @ self._cross_spectrum(frame).ravel().view(float)


class SpectralWeights(_Spectral):
    """The weights, from 0 to 2, for which the sum of the bank's sub-band filters leaves the least power."""

    def _prepare(self, primary: Array | None, cancelled: Array) -> None:
        whole = cancelled.sum(0)
        self._parts = np.concatenate([[0 * whole if primary is None else primary - whole], -cancelled])
        self.macs += (
            self._parts.size * (4 * self._references + len(self._parts)) + _SWEEPS * len(cancelled) ** 2
        )

    def power_form(self, frame: ArrayLike) -> Array:
        """The matrix G for which the error's power is ``v G v``, where v is 1 and then each weight less 1.

        A faint white floor is added to the frame, so that a band with no noise in it comes to no harm.
        """
        cross = self._cross_spectrum(frame)
        cross += (
            OUT_OF_BAND_POWER * np.einsum("fii->i", cross).real.mean() / len(cross) * np.eye(cross.shape[1])
        )
        rows = len(self._parts)
        heard = np.einsum("afmi,fij->afmj", self._parts, cross, order="C").reshape(rows, -1)
        return heard.view(float) @ self._parts.reshape(rows, -1).view(float).T

    def weights(self, frame: ArrayLike) -> Array:
        """By coordinate descent from the broadband filter, so that no step makes it worse than that."""
        form = self.power_form(frame)
        v = np.eye(len(form))[0]
        for band in np.tile(1 + np.flatnonzero(form.diagonal()[1:] > 0), _SWEEPS):
            v[band] = min(max(v[band] - form[band] @ v / form[band, band], -1), MOST_WEIGHT - 1)
        return 1 + v[1:]
