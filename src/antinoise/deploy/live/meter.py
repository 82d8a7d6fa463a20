"""Levels and reduction of a live run, and the signals that a simulation can replay."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from antinoise.acoustics.arrays import Array, numbers_only, power_of_two
from antinoise.acoustics.metrics import MOST_REDUCTION_DB, ratio_db
from antinoise.acoustics.plant import Plant
from antinoise.control.messages import Status
from antinoise.design.filters.virtual_sensing import observation_filter
from antinoise.design.fitting.convolution import convolve
from antinoise.design.fitting.recordings import without_offset
from antinoise.design.fitting.spectra import variance_spectrum

_RESOLUTION_HZ = 32
_KNOWN_RISE = 10.0  # of the reference in a band; past this, the noise there is another than was heard muted


@dataclass(frozen=True)
class Reading:
    """A live run's last half second. Levels are RMS, over all channels, in dB of full scale.

    Attributes:
        reference_db: None if there are no references.
        muted_error_db: The error's level as it was heard at the start, with the speakers muted.
        reduction_db: See `OffLevel`, or with ears `EarLevel`. None in silence, and when it is unknown.
        dropouts: Since the start, as are the counts in `status`.
        coprocessor: Its condition, in a few words.
    """

    time_s: float
    reference_db: float | None
    error_db: float
    drive_db: float
    muted_error_db: float
    reduction_db: float | None
    dropouts: int
    status: Status
    coprocessor: str


class Tracks(NamedTuple):
    """Each is (channels, time). The first two are as they would have been with control off."""

    reference: Array
    disturbance: Array
    error: Array
    drive: Array
    tachometer: Array  # no rows if there is none

    @property
    def levels_db(self) -> tuple[float | None, float, float]:
        """Of the reference, the error and the drive. A sensor's DC offset is no sound."""

        def of(track: Array) -> float:
            return level_db(track.var(1, dtype=float).mean())

        return of(self.reference) if len(self.reference) else None, of(self.error), of(self.drive)


def level_db(power: float) -> float:
    return float(10 * np.log10(max(power, 10 ** (-MOST_REDUCTION_DB / 10))))


class Meter:
    """Takes the speakers back out of what the microphones heard."""

    def __init__(self, model: Plant) -> None:
        self._model = model
        history = max(path.shape[2] for name, path in model.paths.items() if name != "primary")
        self._drives = np.zeros((model.speakers, history), np.float32)

    def tracks(self, sound: Array, secondary: Array) -> Tracks:
        """From the next of the card's inputs and drives, and the secondary path as now modelled."""
        model, history = self._model, self._drives.shape[1]
        cuts = [model.references, model.references + model.microphones, -model.speakers]
        reference, error, tachometer, drive = np.split(numbers_only(sound), cuts)
        drives = np.hstack([self._drives, drive])
        self._drives = drives[:, -history:]
        if model.feedback is not None:
            leak = model.feedback * (np.arange(model.feedback.shape[2]) > 0)  # from its second tap on
            reference = reference + convolve(leak, drives)[:, history:]
        return Tracks(reference, error + convolve(secondary, drives)[:, history:], error, drive, tachometer)


class OffLevel:
    """How loud the error microphones would be with control off, which cannot be heard while it is on.

    There are two witnesses, and the lower counts. The disturbance that is rebuilt through the secondary
    path's model is wrong when that model is. What was heard with the speakers muted, scaled band by band
    with the reference, needs no such model, but is wrong once a sound that it held has ended. With no
    reference to scale it by, only the first is left.
    """

    def __init__(self, model: Plant, muted: Array) -> None:
        """`muted` is what the reference and the error microphones heard."""
        self._size = max(8, power_of_two(model.sample_rate / _RESOLUTION_HZ))
        self._reference, self._error = map(self._spectrum, np.split(muted, [model.references]))
        self.error_db = level_db(self._error.sum() / model.microphones)
        self._primary_gain = None
        if model.primary is not None:
            fine = self._size * power_of_two(model.primary.shape[2] / self._size)
            response = np.fft.rfft(model.primary, fine)[..., :: fine // self._size]
            self._primary_gain = (np.abs(response) ** 2).sum(0).mean(0)

    def reduction_db(self, tracks: Tracks) -> float | None:
        reference, rebuilt, error = map(self._spectrum, tracks[:3])
        if not len(tracks.reference):
            return float(ratio_db(rebuilt.sum(), error.sum())) if rebuilt.any() else None
        known = reference <= _KNOWN_RISE * self._reference
        if self._primary_gain is None and reference[~known].sum() > reference[known].sum():
            return None
        scaled = self._error * reference / np.maximum(self._reference, 1e-300)
        other = error if self._primary_gain is None else self._primary_gain * reference
        off = min(rebuilt.sum(), np.where(known, scaled, other).sum())
        return float(ratio_db(off, error.sum())) if off > 0 else None

    def _spectrum(self, track: Array) -> Array:
        return variance_spectrum(track, self._size).sum(0)


class EarLevel:
    """The reduction at the ears. Nothing hears it, so it is predicted, and is only as right as the model."""

    def __init__(self, model: Plant) -> None:
        self._observation, self._secondary = observation_filter(model), model.at_ears().secondary

    def reduction_db(self, tracks: Tracks) -> float | None:
        filters, delay = self._observation
        settled = min(max(filters.shape[2], self._secondary.shape[2] + delay), tracks.drive.shape[1] // 2)
        off = convolve(filters, without_offset(tracks.disturbance))
        on = off - np.roll(convolve(self._secondary, tracks.drive), delay, axis=1)
        powers = [sound[:, settled:].var(1, dtype=float).sum() for sound in (off, on)]
        return float(ratio_db(*powers)) if powers[0] > 0 else None
