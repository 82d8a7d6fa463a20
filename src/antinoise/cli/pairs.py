"""Opening a recorded disturbance beside the noise that it was recorded with."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from antinoise.cli.inputs import open_recording
from antinoise.errors import InputError

if TYPE_CHECKING:
    from antinoise.acoustics.plant import Plant
    from antinoise.acoustics.signal import Signal

DisturbanceChannelOption = Annotated[
    list[int] | None, typer.Option("--disturbance-channel", help="Like --channel, for the disturbance.")
]


def open_disturbance(
    file: Path | None,
    channels: list[int] | None,
    noise_file: Path | None,
    noise_channels: list[int] | None,
    plant: Plant,
) -> Signal | None:
    """In the noise's own file, the disturbance is by default the channels that the noise does not use."""
    from antinoise.files.source import split_source

    if not file:
        if channels:
            raise InputError("--disturbance-channel goes with --disturbance FILE")
        return None
    if not noise_file:
        raise InputError("--disturbance goes with a recording of the reference; give it as NOISE")
    (path, name), (noise_path, noise_name) = split_source(file), split_source(noise_file)
    shared = not channels and path.is_file() and path.samefile(noise_path)
    if shared and noise_name and not name:
        raise InputError(f"{file} holds the noise too; name the disturbance's part of it, as in {path}:1")
    if shared and name == noise_name:
        taken = noise_channels or range(plant.noise_channels)
        channels = [c for c in range(len(taken) + plant.microphones) if c not in taken][: plant.microphones]
    return open_recording(file, plant.sample_rate, plant.microphones, channels)
