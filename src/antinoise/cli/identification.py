"""Showing a measured path."""

from typing import TYPE_CHECKING

from antinoise.cli.console import notice, print_table

if TYPE_CHECKING:
    from antinoise.design.identification.identify import Identification


def print_identification(result: Identification) -> None:
    """Each recorded channel's delay, fit and coherence, and the coherence in each octave."""
    from antinoise.design.fitting.spectra import octaves

    centres, bands = octaves(2 * len(result.hz) - 2, result.sample_rate)
    by_octave = result.coherence @ bands / bands.sum(0)
    rows = [
        [
            str(channel),
            ", ".join(f"{delay} ({1000 * delay / result.sample_rate:.2f} ms)" for delay in delays),
            f"{result.fit_db[channel]:z.1f} dB",
            f"{result.mean_coherence[channel]:.3f}",
        ]
        for channel, delays in enumerate(result.delays)
    ]
    print_table(["Channel", "Delay in samples", "Fit", "Coherence"], rows)
    print()
    print_table(
        ["Coherence at (Hz)", *(f"{hz:.0f}" for hz in centres)],
        [[f"channel {channel}", *(f"{value:.2f}" for value in row)] for channel, row in enumerate(by_octave)],
    )


def warn_of_faults(result: Identification) -> None:
    for diagnosis in result.diagnoses:
        notice(f"Warning: {diagnosis.message}.")
