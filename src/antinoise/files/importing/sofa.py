"""SOFA (AES69) files: impulse or frequency responses by measurement and receiver."""

import logging
from functools import partial
from pathlib import Path

import numpy as np

from antinoise import limits
from antinoise.acoustics.arrays import Array, real_array
from antinoise.errors import InputError
from antinoise.files.importing.contents import Contents
from antinoise.files.importing.frequency import frequencies
from antinoise.files.importing.timing import Timing

_FIELDS = ("Data.IR", "Data.Delay", "Data.SamplingRate", "Data.Real", "Data.Imag", "N")


def read_sofa(path: Path) -> Contents:
    """An array of (measurements, receivers, taps), and each measurement as a table of its receivers."""
    import h5py

    try:
        with h5py.File(path) as file:
            found = {name: file[name] for name in _FIELDS if name in file}
            claimed = sum(dataset.size for dataset in found.values())
            limits.at_most(claimed, limits.MOST_COEFFICIENTS, "values that the file claims")
            data = {name: np.asarray(dataset, float) for name, dataset in found.items()}
        if "Data.IR" in data:
            (rate,) = np.unique(data["Data.SamplingRate"])
            values, timing, hz = (
                _delayed(data["Data.IR"], data.get("Data.Delay", np.zeros(1))),
                Timing.at(rate),
                None,
            )
        else:
            values, timing, hz = (
                data["Data.Real"] + 1j * data["Data.Imag"],
                Timing(),
                frequencies(data["N"], "Hz"),
            )
    except InputError:
        raise
    except (OSError, KeyError, ValueError, TypeError, AttributeError, RuntimeError) as error:
        raise InputError(
            f"damaged, or not SOFA with FIR or TF data ({str(error)[:100]}); save it so"
        ) from None
    if values.ndim != 3:
        raise InputError("it has several emitters in a measurement; save one measurement for each")
    parts = {str(index): partial(_measurement, paths, timing, hz) for index, paths in enumerate(values)}
    if len(values) == 1:
        return _measurement(values[0], timing, hz)
    return Contents({"all": values}, timing, hz=hz, parts=dict(parts))


def _delayed(responses: Array, delays: Array) -> Array:
    """The format keeps each response's leading delay apart, in samples."""
    delays = real_array(delays, "the delay", np.float64)
    responses = responses[..., 0] if responses.shape[3:] == (1,) else responses
    if not delays.any() or responses.ndim != 3:
        return responses
    whole = np.broadcast_to(np.round(delays.reshape(len(delays), -1)), responses.shape[:2])
    if whole.min() < 0:
        raise InputError("a delay is negative; save the responses with their delays in them")
    if np.abs(delays - delays.round()).max() > 0.01:
        logging.getLogger(__name__).warning("Warning: the SOFA file's delays are rounded to whole samples.")
    taps = responses.shape[2]
    limits.at_most(whole.size * (taps + whole.max()), limits.MOST_COEFFICIENTS, "taps once they are delayed")
    delayed = np.zeros((*whole.shape, taps + int(whole.max())))
    np.put_along_axis(delayed, whole.astype(int)[..., None] + np.arange(taps), responses, 2)
    return delayed


def _measurement(paths: Array, timing: Timing, hz: Array | None) -> Contents:
    positions = {str(index): index for index in range(len(paths))}
    return Contents(dict(zip(positions, paths, strict=True)), timing, positions, hz=hz)
