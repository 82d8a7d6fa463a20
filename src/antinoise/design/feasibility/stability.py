"""When FxNLMS is stable: how large its step may be, and how wrong its model."""

import numpy as np
from scipy import fft

from antinoise.acoustics.arrays import Array, power_of_two, taper
from antinoise.acoustics.spectra import responses

_MOMENTS = 48
_MEMORY = 2048  # samples over which the loop is taken to be steady
_MUTE_DB = 40  # below the speaker's peak gain, a mode adapts too slowly to matter


def largest_step_size(reference: Array, secondary: Array, taps: int) -> float:
    """Estimate the FxNLMS step size at which the loop starts to diverge, with an exact model.

    An error changes the filter, and comes back through the references' correlation with their filtered
    past and through the secondary path. Nyquist's criterion bounds that loop's gain at moments all over
    the recording. One bad moment passes, so the bound that four in five keep to is taken. To that adds
    the bound for white noise, ``2 / (1 + 2 delay / taps)``.
    """
    memory = min(_MEMORY, reference.shape[1] // 2)
    length = min(reference.shape[1], secondary.shape[2] + 2 * memory)
    size = fft.next_fast_len(length + 2 * secondary.shape[2], real=True)
    response, fade = fft.rfft(secondary, size), taper(memory, 0, memory)
    fade[0] = 0  # an error acts from the next sample on
    gains = []
    for start in np.linspace(0, reference.shape[1] - length, _MOMENTS).astype(int):
        stretch = reference[:, start : start + length].astype(float)
        whole, recent = fft.rfft([stretch, stretch * (np.arange(length) >= length - memory)], size)
        overlap = (recent * whole.conj()).sum(0)
        filtered = fft.irfft(response[:, :, None] * whole, size)[..., length - memory : length]
        if (power := (filtered**2).sum()) > 0:
            correlation = fft.irfft(overlap * response.conj(), size)[..., :memory] * fade
            loop = (response * fft.rfft(correlation, size)).sum((0, 1)) / power
            gains.append(np.max(-loop.real[:-1][loop.imag[:-1] * loop.imag[1:] <= 0], initial=0))
    energy = (secondary**2).sum((0, 1))
    delay = np.average(np.arange(len(energy)), weights=energy)
    return float(1 / (0.5 + delay / taps + np.percentile(gains or [0], 80)))


def phase_error(secondary: Array, model: Array, sample_rate: int) -> tuple[Array, Array]:
    """Frequencies, and the model's phase error there in degrees; NaN where the speaker is all but mute.

    With several channels it is the largest angle among the eigenvalues of ``model^H secondary``.
    Past 90 degrees, FxLMS diverges at any step size.
    """
    size = power_of_two(max(sample_rate / 8, secondary.shape[2], model.shape[2]))
    true, told = (responses(path, size) for path in (secondary, model))
    modes = np.linalg.eigvals(told.conj().swapaxes(1, 2) @ true)
    audible = np.abs(modes) > np.abs(modes).max() * 10 ** (-_MUTE_DB / 10)
    error = np.where(audible, np.degrees(np.abs(np.angle(modes))), 0).max(1)
    return fft.rfftfreq(size, 1 / sample_rate), np.where(audible.any(1), error, np.nan)


def ranges(hz: Array, inside: Array) -> Array:
    """The first and last frequency of each run of `inside`: (runs, 2)."""
    edges = np.flatnonzero(np.diff(inside, prepend=False, append=False))
    return hz[edges.reshape(-1, 2) - np.arange(2)]
