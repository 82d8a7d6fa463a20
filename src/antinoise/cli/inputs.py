"""Opening a command's recordings so that they fit its plant, and saying what that took."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from antinoise.cli.console import notice
from antinoise.errors import InputError, about

if TYPE_CHECKING:
    from antinoise.acoustics.signal import Signal

SEVERAL_PLANTS = "FILE..."  # an option with this metavar also takes the .npz files that follow its value
PlantOption = Annotated[
    str, typer.Option("--plant", metavar="FILE", help="A plant file, or the built-in 'paper'.")
]
TapsOption = Annotated[int, typer.Option("--taps", help="Length of the control filter.")]
JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON object and nothing else.")]
ChannelOption = Annotated[
    list[int] | None,
    typer.Option(
        "--channel", help="The recording's channel to use, from 0. Repeat it for several references."
    ),
]


def open_recording(path: Path, sample_rate: int, count: int, channels: list[int] | None = None) -> Signal:
    """Read `count` channels (by default the first) of ``FILE[:NAME][@HZ]``, at `sample_rate`."""
    from antinoise.files.noise import load_noise

    signal = load_noise(path)
    chosen = channels or list(range(count))
    if len(chosen) != count:
        raise InputError(f"{path}: the plant takes {count} channel(s) and {len(chosen)} were chosen")
    if not 0 <= min(chosen) <= max(chosen) < signal.channels:
        raise InputError(
            f"{path} has {signal.channels} channel(s), counted from 0, but channel(s) "
            f"{', '.join(map(str, chosen))} are needed; use a recording that has them"
        )
    if chosen != list(range(signal.channels)):
        notice(f"{path}: using channel {', '.join(map(str, chosen))} of {signal.channels} (counted from 0).")
        signal = signal.pick(*chosen)
    if signal.sample_rate != sample_rate:
        notice(f"{path}: resampled from {signal.sample_rate} to {sample_rate} Hz.")
    with about(path):
        return signal.resample(sample_rate)
