"""What the newest samples hold in each third-octave band."""

from typing import NamedTuple

import numpy as np
from scipy import fft

from antinoise.acoustics.arrays import Array
from antinoise.control.auto.window import Window

_BASS_HZ = 500.0


class Frame(NamedTuple):
    """Two hops under a Hann window."""

    powers: Array  # (4, bands), summed over channels: reference, error, anti-noise, disturbance
    error: Array  # spectra, (microphones, bins)
    anti_noise: Array


class Bands:
    """Third octaves, merged at the bottom until each is two bins wide."""

    def __init__(self, hop: int, sample_rate: int) -> None:
        self._window = np.hanning(2 * hop + 2)[1:-1]
        hz = fft.rfftfreq(2 * hop, 1 / sample_rate)
        starts = [0]
        for start in np.searchsorted(hz, 1000 * 10 ** (np.arange(-19.5, 26) / 10)):
            if starts[-1] + 2 <= start < 0.93 * len(hz):
                starts.append(int(start))
        self._starts = np.array(starts)
        self.centres_hz = (self._starts + np.append(self._starts[1:], len(hz)) - 1) / 2 * hz[1]
        # The ear is less keen in the bass, so a band there must be this much stronger to matter.
        self.deafness = np.minimum(1 + (_BASS_HZ / self.centres_hz) ** 4, 1e3)
        self.frame_scale = hop * float(self._window @ self._window)  # a frame's total over its mean square

    def __len__(self) -> int:
        return len(self._starts)

    def total(self, per_bin: Array) -> Array:
        """(..., bins) summed into (..., bands)."""
        return np.add.reduceat(per_bin, self._starts, axis=-1)

    def gain(self, paths: Array) -> Array:
        """The mean power gain of `paths`, (outputs, inputs, taps), from one input to all outputs."""
        finer = -(-paths.shape[2] // len(self._window))
        power = (np.abs(fft.rfft(paths, finer * len(self._window))) ** 2).sum(0).mean(0)
        starts = finer * self._starts
        return np.add.reduceat(power, starts) / np.diff(starts, append=len(power))

    def frame(self, window: Window) -> Frame:
        length, references, microphones = len(self._window), len(window.x), len(window.e)
        rows = np.concatenate([signal[:, -length:] for signal in (window.x, window.e, window.anti_noise)])
        spectra = fft.rfft(rows * self._window)
        error, anti_noise = spectra[references:-microphones], spectra[-microphones:]
        spectra = np.concatenate([spectra, error + anti_noise])
        groups = (0, references, references + microphones, references + 2 * microphones)
        return Frame(
            np.add.reduceat(self.total(spectra.real**2 + spectra.imag**2), groups), error, anti_noise
        )
