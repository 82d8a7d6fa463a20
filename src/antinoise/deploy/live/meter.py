"""Levels and reduction of a live run, and the signals that a simulation can replay."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from antinoise.acoustics.arrays import LARGEST_VALUE, Array
from antinoise.acoustics.metrics import MOST_REDUCTION_DB, ratio_db
from antinoise.acoustics.plant import Plant
from antinoise.control.messages import Status
from antinoise.design.convolution import convolve


@dataclass(frozen=True)
class Reading:
    """A live run's last half second. Levels are RMS, over all channels, in dB of full scale.

    Attributes:
        muted_error_db: The error's level when it was last heard with the speakers muted.
        reduction_db: An estimate, and None in silence. The disturbance cannot be heard while control is
            on, so it is rebuilt through the model of the secondary path.
        dropouts: Since the start, as are the counts in `status`.
        coprocessor: Its condition, in a few words.
    """

    time_s: float
    reference_db: float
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

    @property
    def levels_db(self) -> tuple[float, float, float]:
        """Of the reference, the error and the drive. A sensor's DC offset is no sound."""
        x, _, e, y = (level_db(track.var(1, dtype=float).mean()) for track in self)
        return x, e, y

    @property
    def reduction_db(self) -> float | None:
        off, on = (track.var(1, dtype=float).sum() for track in (self.disturbance, self.error))
        return float(ratio_db(off, on)) if off > 0 else None


def level_db(power: float) -> float:
    return float(10 * np.log10(max(power, 10 ** (-MOST_REDUCTION_DB / 10))))


class Meter:
    """Takes the speakers back out of what the microphones heard."""

    def __init__(self, model: Plant) -> None:
        self._model = model
        history = max(path.shape[2] for name, path in model.paths.items() if name != "primary")
        self._drives = np.zeros((model.speakers, history), np.float32)

    def tracks(self, sound: Array, secondary: Array) -> Tracks:
        """From the next of the references, errors and drives, and the secondary path as now modelled."""
        model, history = self._model, self._drives.shape[1]
        sound = np.where(np.abs(sound) <= LARGEST_VALUE, sound, 0)
        reference, error, drive = np.split(sound, [model.references, -model.speakers])
        drives = np.hstack([self._drives, drive])
        self._drives = drives[:, -history:]
        if model.feedback is not None:
            leak = model.feedback * (np.arange(model.feedback.shape[2]) > 0)  # from its second tap on
            reference = reference + convolve(leak, drives)[:, history:]
        return Tracks(reference, error + convolve(secondary, drives)[:, history:], error, drive)
