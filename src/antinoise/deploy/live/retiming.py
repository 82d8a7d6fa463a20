"""A controller for a latency other than the one that it was made for."""

import io
import math
import pickle
from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import fft

from antinoise.acoustics.arrays import Array, fit_length, power_of_two
from antinoise.acoustics.plant import Plant
from antinoise.control.controller import Controller
from antinoise.control.rig import Rig, rig_of
from antinoise.design.filters.bands import band_spectrum
from antinoise.design.filters.bank import Bank
from antinoise.design.filters.feedback_filter import feedback_filter, spectrum_of
from antinoise.design.filters.least_squares import least_squares_filter
from antinoise.design.fitting.convolution import convolve
from antinoise.design.fitting.spectra import segment_size, variance_spectrum

_EFFORT = 1e-4  # on the change of a filter, so that it gains little where the speaker is weak
_UNHEARD_POWER = 0.1  # of the mean: noise that was not heard at the start may still come
_RINGING = 32  # taps that a fractional delay adds to a path


def retimed(controller: Controller, delays: dict[str, float], reference: Array) -> Controller:
    """A copy whose model's paths are later by `delays`, and whose filters make the same sound as before.

    Where a filter cannot act early enough for that, it comes closest in its own band, or else for noise
    like `reference`, (references, time). With no references that is the microphones' noise, and a feedback
    filter is designed afresh for it, since no filter that was moved keeps its stability margin.
    """
    old, bank = controller.model, controller.bank
    model = old.replace(**{name: _delayed(old.paths[name], delay) for name, delay in delays.items()})
    size = segment_size(reference.shape[1], old.sample_rate)
    power = variance_spectrum(reference, size).sum(0)
    power = power / (power.mean() + 1e-300) + _UNHEARD_POWER

    def heard(hz: Array) -> Array:
        return np.interp(hz, np.fft.rfftfreq(size, 1 / old.sample_rate), power)

    def refitted(control: Array, spectrum: Callable[[Array], Array]) -> Array:
        if not control.any():
            return control
        if not model.references:
            return feedback_filter(model, control.shape[2], spectrum_of(reference, old.sample_rate))
        moved = fit_length(_delayed(control, -delays["secondary"]), control.shape[2])
        length = control.shape[2] + model.secondary.shape[2]
        lost = _cascade(old.secondary, control, length) - _cascade(model.secondary, moved, length)
        return moved + least_squares_filter(model.replace(primary=lost), control.shape[2], spectrum, _EFFORT)

    start, new_bank = refitted(controller.start, heard).astype(controller.start.dtype), None
    if bank is not None:
        bands = bank.bands_hz
        spectra = [heard if bands is None else partial(band_spectrum, bands[n]) for n in range(len(bank))]
        filters = np.array(list(map(refitted, bank.filters, spectra, strict=True)))
        new_bank = Bank(filters, bank.sample_rate, bands, bank.primary)

    def substitute(part: object) -> object:
        if isinstance(part, np.ndarray):
            return start.astype(part.dtype) if np.array_equal(part, controller.start) else None
        if isinstance(part, Rig):
            room = controller.settings if controller.learns else None
            return rig_of(model, feedforward=controller.feedforward, room=room)
        if isinstance(part, Plant | Bank):
            return model if isinstance(part, Plant) else new_bank
        return part if callable(part) else None  # a selector's index means the same in the new bank

    copy = _copied(controller, substitute)
    copy.reset()
    return copy


def _copied(controller: Controller, substitute: Callable[[object], object]) -> Controller:
    """A deep copy in which each part that has a `substitute` is replaced, in the co-processor too."""
    substitutes: list[object] = []

    class Writer(pickle.Pickler):
        def persistent_id(self, part: object) -> int | None:
            if (new := substitute(part)) is None:
                return None
            substitutes.append(new)
            return len(substitutes) - 1

    class Reader(pickle.Unpickler):
        def persistent_load(self, number: int) -> object:
            return substitutes[number]

    buffer = io.BytesIO()
    Writer(buffer).dump(controller)
    return Reader(io.BytesIO(buffer.getvalue())).load()


def _delayed(paths: Array, delay: float) -> Array:
    """What a negative delay moves before time zero is cut off."""
    taps = paths.shape[2] + max(0, math.ceil(delay)) + (_RINGING if delay % 1 else 0)
    size = power_of_two(2 * (taps + abs(delay)))
    turn = np.exp(-2j * np.pi * fft.rfftfreq(size) * delay)
    return fft.irfft(fft.rfft(paths.astype(float), size) * turn, size)[..., :taps]


def _cascade(secondary: Array, control: Array, length: int) -> Array:
    """From each reference through the filter and the speakers: (microphones, references, length)."""
    drives = fit_length(control.astype(float), length).swapaxes(0, 1)
    return np.stack([convolve(secondary, drive) for drive in drives], 1)
