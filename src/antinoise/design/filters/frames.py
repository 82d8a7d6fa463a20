"""Least-squares filters for any choice of a recording's frames, from the frames' spectra."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import repeat

import numpy as np
from scipy import fft

from antinoise.acoustics.arrays import Array, taper
from antinoise.acoustics.plant import Plant
from antinoise.acoustics.spectra import responses, short_time_spectra
from antinoise.design.fitting.equations import Equations, filtered_correlation
from antinoise.design.fitting.spectra import Spectrum
from antinoise.design.fitting.toeplitz import check_size


@dataclass(frozen=True)
class Spectra:
    """All that a filter's error on some sound depends on. Frames may be stacked along a first axis.

    Attributes:
        auto: ``conj(X_i) X_j`` of the references, (frequencies, i, j).
        cross: ``D conj(X)`` with the disturbance, (frequencies, microphones, references).
        energy: The disturbance's.
    """

    auto: Array
    cross: Array
    energy: Array

    @classmethod
    def stack(cls, frames: list[Spectra]) -> Spectra:
        return cls(*(np.stack(parts) for parts in zip(*(vars(f).values() for f in frames), strict=True)))

    def mix(self, weights: Array) -> Spectra:
        """The weighted sum of stacked frames."""
        return Spectra(*(np.tensordot(weights, part, 1) for part in vars(self).values()))


class FrameFitter:
    """Fits filters of up to `taps` to spectra, with up to `reach` samples of latency added or removed."""

    def __init__(self, plant: Plant, taps: int, reach: int = 0) -> None:
        assert plant.primary is not None
        check_size(taps, plant.speakers * plant.references)
        self.primary, self.secondary, self.taps, self.reach = plant.primary, plant.secondary, taps, reach
        self.size = 2 * fft.next_fast_len(taps + plant.secondary.shape[2] + reach, real=True)
        self._response = responses(plant.secondary, self.size)
        self._period = 1 / plant.sample_rate

    def frames(
        self,
        reference: Array,
        unexplained: Array | None,
        count: int,
        weight: Spectrum = np.ones_like,
    ) -> Iterator[Spectra]:
        """The spectra of `count` equal frames.

        Each frame is faded in and out before it goes through the primary path, so that fading does not
        bias the path.

        Args:
            unexplained: The part of a recorded disturbance that the primary path does not give.
            weight: How much each frequency counts.
        """
        length = reference.shape[1] // count
        size = fft.next_fast_len(length + max(self.size, self.primary.shape[2]), real=True)
        fade = min(length // 2, 2 * self.size)
        window, primary = taper(length, fade, fade), fft.rfft(self.primary, size)
        gain = np.sqrt(weight(fft.rfftfreq(size, self._period)))

        def each_frame(sound: Array) -> Iterator[Array]:
            for batch in short_time_spectra(sound, window, np.arange(count) * length, size):
                yield from gain * batch.swapaxes(0, 1)

        rests = repeat(0) if unexplained is None else each_frame(unexplained)
        for x, rest in zip(each_frame(reference), rests, strict=False):
            d = np.einsum("mjf,jf->mf", primary, x) + rest
            yield self._shortened(x.conj()[:, None] * x, d[:, None] * x.conj(), np.abs(d) ** 2, size)

    def steady(self, weight: Spectrum, noise: Spectrum = np.ones_like) -> Spectra:
        """The spectra of independent references, each with the spectrum `noise`."""
        size = fft.next_fast_len(2 * self.size + self.primary.shape[2], real=True)
        hz = fft.rfftfreq(size, self._period)
        power, primary = weight(hz) * noise(hz), fft.rfft(self.primary, size)
        auto = np.eye(primary.shape[1])[..., None] * power
        return self._shortened(auto, primary * power, np.abs(primary) ** 2 * power, size)

    def equations(
        self, spectra: Spectra, ridge: float, effort: float = 0, taps: int | None = None
    ) -> Equations:
        """Those of the best filter for `spectra`.

        Args:
            ridge: The penalty on the taps, as a share of the filtered reference's mean power.
            effort: The penalty on the drive's power, relative to the speaker's mean power gain.
        """
        taps, speakers, references = taps or self.taps, self.secondary.shape[1], self.primary.shape[1]
        gain = (self.secondary**2).sum() / speakers
        level = self._total(np.trace(spectra.auto, axis1=1, axis2=2).real) / references
        # Each speaker's drive is heard by a further microphone that should hear nothing.
        meters = np.broadcast_to(np.eye(speakers), (len(self._response), speakers, speakers))
        response = np.hstack([self._response, np.sqrt(effort * gain) * meters])
        matrix = filtered_correlation(response, spectra.auto, self.size, taps)
        matrix[0] += ridge * (1 + effort) * gain * (level or 1) * np.eye(speakers * references)
        right = fft.irfft(self._response.conj().swapaxes(1, 2) @ spectra.cross, self.size, axis=0)
        return Equations(matrix, right, float(spectra.energy))

    def heard(self, filters: Array) -> Array:
        """The paths from the references, through `filters` and the speakers, to the microphones."""
        spectrum = np.einsum("fmk,...kjf->...mjf", self._response, fft.rfft(filters, self.size))
        return fft.irfft(spectrum, self.size)[..., : self.taps + self.secondary.shape[2] - 1]

    def errors(self, frames: Spectra, filters: Array) -> Array:
        """The error's energy in each of stacked `frames` with each of `filters`: (frames, filters)."""
        heard = self._response @ responses(filters, self.size)
        weighted = heard * _parseval(self.size)[:, None, None]

        def dot(spectra: Array, gains: Array) -> Array:
            return (spectra.reshape(len(spectra), -1) @ gains.reshape(len(gains), -1).T).real

        sound = dot(frames.auto, weighted.conj().swapaxes(2, 3) @ heard)
        return frames.energy[:, None] - 2 * dot(frames.cross, weighted.conj()) + sound

    def _total(self, spectrum: Array) -> float:
        return float(spectrum @ _parseval(self.size))

    def _shortened(self, auto: Array, cross: Array, power: Array, size: int) -> Spectra:
        """Spectra of `size` points, frequency last, cut to the lags that a filter can reach."""
        lags = np.r_[: self.size // 2, -self.size // 2 : 0]
        auto, cross = (fft.rfft(fft.irfft(s, size)[..., lags]).transpose(2, 0, 1) for s in (auto, cross))
        return Spectra(auto, cross, (power @ _parseval(size)).sum())


def _parseval(size: int) -> Array:
    """The weights that turn a one-sided spectrum of `size` points into a sum over time."""
    bins = np.arange(size // 2 + 1)
    return np.where((bins == 0) | (2 * bins == size), 1, 2) / size


def within_limit(fit: Callable[[float], Array], peak: Callable[[Array], float], limit: float | None) -> Array:
    """`fit(effort)` at about the least effort penalty that keeps the drive's `peak` to `limit`."""
    filters = fit(0)
    if limit is None or peak(filters) <= limit:
        return filters
    low, high = -6.0, 2.0  # the penalty's logarithm
    while (excess := peak(filters := fit(10**high)) / limit) > 1:  # far up, the drive falls as it rises
        low, high = high, high + np.log10(excess) + 0.5
    while high - low > 0.05 and excess < 0.93:
        trial = fit(10 ** (middle := (low + high) / 2))
        if (ratio := peak(trial) / limit) <= 1:
            high, filters, excess = middle, trial, ratio
        else:
            low = middle
    return filters
