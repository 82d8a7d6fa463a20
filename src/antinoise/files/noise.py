"""Opening a noise for a command: from any form that is read, and without a DC offset."""

import logging

import numpy as np

from antinoise.acoustics.arrays import Array
from antinoise.acoustics.signal import Signal
from antinoise.files.importing.assemble import import_signal
from antinoise.files.source import PathLike

_BLOCKS = 32
_SIGNIFICANT = 4  # standard errors
_FAINTEST = 1e-3  # of the RMS


def load_noise(source: PathLike) -> Signal:
    """No speaker plays DC and no ear hears it, so it would only count as noise that was not cancelled."""
    signal = import_signal(source)
    offsets = np.array([_offset(channel) for channel in signal.samples], np.float32)
    if not offsets.any():
        return signal
    logging.getLogger("antinoise").info(
        f"{source}: took off a DC offset of {', '.join(f'{offset:.3g}' for offset in offsets)}."
    )
    return Signal(signal.samples - offsets[:, None], signal.sample_rate)


def _offset(samples: Array) -> float:
    """The mean, if all through the sound it stands clear of what the sound itself gives by chance."""
    length = len(samples) // _BLOCKS
    if length < 4:
        return 0
    blocks = samples[: _BLOCKS * length].reshape(_BLOCKS, length)
    window = np.hanning(length).astype(np.float32)  # a tone leaks into a plain mean
    means = (blocks @ window / window.sum()).astype(float)
    rms = np.sqrt(np.einsum("bt,bt->b", blocks, blocks).mean(dtype=float) / length)
    least = max(_SIGNIFICANT * means.std() / np.sqrt(_BLOCKS), _FAINTEST * rms)
    return means.mean() if abs(means.mean()) > least else 0
