"""The report's figures. Each takes a `Comparison` and returns a Matplotlib `Figure`."""

from antinoise.report.figures.by_frequency import spectra, spectrograms, third_octave_bars
from antinoise.report.figures.by_time import drive, microphones, reduction_over_time, timeline, waveforms

__all__ = [
    "drive",
    "microphones",
    "reduction_over_time",
    "spectra",
    "spectrograms",
    "third_octave_bars",
    "timeline",
    "waveforms",
]
