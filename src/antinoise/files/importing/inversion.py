"""From a frequency response, on any grid and over any band, to taps that are checked against it."""

import logging

import numpy as np

from antinoise import limits
from antinoise.acoustics.arrays import Array, taper
from antinoise.acoustics.resampling import from_time_zero
from antinoise.errors import InputError

log = logging.getLogger(__name__)

_MOST_TAPS = 2**16  # of a response that is interpolated
_KEPT_BAND = 0.92  # of half the rate, where a real path can have no phase but 0 or 180 degrees
_MOST_CHECKED = 256  # frequencies
_WORST_ERROR_DB = -20
_WORST_GUESS_DB = -15  # from half the frequencies; all of them do better
_TAIL = 1e-7  # the share of the energy that may be cut off the end


def taps_from_spectrum(spectrum: Array, hz: Array | None, rate: int) -> Array:
    """Frequency is the last axis. With no `hz`, it must be the output of an FFT of real taps."""
    if hz is None:
        return _inverse_fft(spectrum)
    if spectrum.shape[-1] != len(hz):
        raise InputError(f"it has {len(hz)} frequencies and {spectrum.shape[-1]} values; check its axes")
    step = (hz[-1] - hz[0]) / (len(hz) - 1)
    size, band = round(rate / step), (hz > -0.01 * step) & (hz < rate / 2 + 0.01 * step)
    two_sided = hz[0] < 0 or abs(hz[-1] + step - rate) < 0.01 * step
    if band.sum() < 4:
        raise InputError(f"under four of its frequencies lie below half of {rate} Hz; check their unit")
    hz, spectrum = hz[band], spectrum[..., band]
    if (band.all() or two_sided) and (paths := _from_bins(spectrum, hz * size / rate, size)) is not None:
        return paths
    log.info(f"The response is known from {hz[0]:g} to {hz[-1]:g} Hz; do not rely on the path outside that.")
    size = int(np.clip(4 * round(rate / np.diff(hz).min()), 1024, _MOST_TAPS))
    limits.at_most(spectrum[..., 0].size * size, limits.MOST_COEFFICIENTS, "taps for these frequencies")
    paths = np.apply_along_axis(_interpolated, -1, spectrum, hz, rate, size)
    remaining = np.cumsum((paths**2).reshape(-1, paths.shape[-1]).sum(0)[::-1])
    paths = paths[..., : max(1, np.count_nonzero(remaining > _TAIL * remaining[-1]))]
    _check(paths, spectrum, hz, rate)
    return paths


def _inverse_fft(spectrum: Array) -> Array:
    taps, negligible = np.fft.ifft(spectrum), 1e-5 * np.abs(spectrum).max()
    if np.abs(spectrum.imag).max() > negligible:
        if np.abs(taps.imag).max() <= 1e-5 * np.abs(taps).max():
            return taps.real
        if np.abs(spectrum[..., [0, -1]].imag).max() <= negligible:
            return np.fft.irfft(spectrum)
    raise InputError("it holds complex numbers and no frequencies; add them in Hz, under the name `freq`")


def _from_bins(spectrum: Array, bins: Array, size: int) -> Array | None:
    """The taps, if these are the bins of their FFT of `size`. Programs often leave out the first or last."""
    known = round(bins[0]) + np.arange(len(bins))
    if np.abs(bins - known).max() > 0.02 or known[0] > 1 or not (size - 1) // 2 <= known[-1] <= size // 2:
        return None
    whole = np.zeros((*spectrum.shape[:-1], size // 2 + 1), complex)
    whole[..., known] = spectrum
    paths = np.fft.irfft(whole, size)
    for missing in {0, size // 2}.difference(known):  # it gets the value that lets the path die away
        wave, tail = (-1.0 if missing else 1.0) ** np.arange(size), slice(size - 2 * (size // 8 + 1), None)
        paths -= wave * (paths * wave)[..., tail].mean(-1, keepdims=True)
    error = np.abs(np.fft.rfft(paths)[..., known] - spectrum).max()
    return paths if error <= 0.01 * np.abs(spectrum).max() else None


def _interpolated(spectrum: Array, hz: Array, rate: int, size: int) -> Array:
    from scipy.interpolate import CubicSpline

    # Without its delay a response turns slowly, even where the frequencies lie far apart.
    delay_s = _delay_s(spectrum, hz)
    slow = spectrum * np.exp(2j * np.pi * hz * delay_s)
    # Every other frequency must foretell the rest, or the curve between them all is a guess.
    missed = CubicSpline(hz[::2], slow[::2])(hz[1:-1:2]) - slow[1:-1:2]
    widths = hz[2::2] - hz[:-2:2]
    if widths @ np.abs(missed) ** 2 > 10 ** (_WORST_GUESS_DB / 10) * (widths @ np.abs(slow[1:-1:2]) ** 2):
        raise InputError("its frequencies lie too far apart to follow it; export more, or export the taps")
    # The mirror image carries the curve down to 0 Hz. Above the band it is held, and fades.
    mirrored = (hz > 0).nonzero()[0][::-1]
    curve = CubicSpline(np.r_[-hz[mirrored], hz], np.r_[slow[mirrored].conj(), slow])
    grid = np.fft.rfftfreq(size, 1 / rate)
    fade, last = np.zeros(len(grid)), min(len(grid), int(1.5 * hz[-1] * size / rate) + 1)
    above = int((grid[:last] > hz[-1] + rate / size).sum())
    fade[:last] = taper(last, 0, above)
    taps = np.fft.irfft(fade * curve(np.minimum(grid, hz[-1])) * np.exp(-2j * np.pi * grid * delay_s), size)
    return from_time_zero(np.roll(taps, size // 4), size // 4, min(_KEPT_BAND, 2 * hz[-1] / rate))


def _delay_s(spectrum: Array, hz: Array) -> float:
    """The mean group delay. The closest frequencies give it roughly, and then all of them refine it."""
    steps, turns, delay_s = np.diff(hz), spectrum[1:] * spectrum[:-1].conj(), 0.0
    for widest in np.quantile(steps, [0.25, 0.5, 0.75, 1]):
        weights = np.abs(turns) * (steps <= 1.01 * widest) * steps
        left = np.angle(turns * np.exp(2j * np.pi * steps * delay_s))
        delay_s -= (weights * left).sum() / (2 * np.pi * (weights * steps).sum() + 1e-300)
    return delay_s


def _check(paths: Array, spectrum: Array, hz: Array, rate: int) -> None:
    last = np.searchsorted(hz[1:], _KEPT_BAND * rate / 2)
    chosen = np.unique(np.linspace(0, last, _MOST_CHECKED).astype(int))
    taps = np.arange(paths.shape[-1])
    found = np.stack([paths @ np.exp(-2j * np.pi * taps * one / rate) for one in hz[chosen]], -1)
    error, whole = (
        np.sum(np.abs(part) ** 2) for part in (found - spectrum[..., chosen], spectrum[..., chosen])
    )
    # Noise aside, only a response that starts before time zero needs more gain than was measured.
    gain = np.abs(np.fft.rfft(paths, 2 * len(taps))).max()
    if error > 10 ** (_WORST_ERROR_DB / 10) * whole or gain > 4 * np.abs(spectrum).max():
        raise InputError(
            f"no causal path at {rate} Hz has this response; export it with its delay left in the phase, "
            "and with more frequencies, or export the taps"
        )
