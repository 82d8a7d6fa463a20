"""``antinoise design``"""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from antinoise.cli.console import notice, print_table, progress_bar
from antinoise.cli.inputs import ChannelOption, TapsOption, open_recording
from antinoise.cli.pairs import DisturbanceChannelOption, open_disturbance
from antinoise.cli.rig import Electronics
from antinoise.errors import InputError

if TYPE_CHECKING:
    from antinoise.acoustics.plant import Plant
    from antinoise.acoustics.signal import Signal
    from antinoise.design.bank import Bank

_SECONDS_SCORED = 120


class Method(StrEnum):
    LEAST_SQUARES = "least-squares"
    FXLMS = "fxlms"


def command(
    out: Annotated[Path, typer.Option(metavar="FILE", help="The bank file to write.")],
    noise_files: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[NOISE]...", help="Recordings to fit. With none, the paper's 15 bands."),
    ] = None,
    plant_files: Annotated[
        list[str] | None,
        typer.Option("--plant", metavar="FILE", help="A plant file, or 'paper'. Repeat it to suit several."),
    ] = None,
    disturbance_files: Annotated[
        list[Path] | None,
        typer.Option("--disturbance", metavar="FILE", help="The error microphones; one for each NOISE."),
    ] = None,
    taps: TapsOption = 1024,
    count: Annotated[int | None, typer.Option("--filters", help="The most to fit. By default, 15.")] = None,
    range_hz: Annotated[
        tuple[float, float] | None, typer.Option("--range", metavar="LOW HIGH", help="The Hz to cancel.")
    ] = None,
    drive_limit: Annotated[
        float | None, typer.Option(metavar="PEAK", help="The largest drive on NOISE.")
    ] = None,
    effort: Annotated[
        float | None, typer.Option(help="A penalty on the drive's power, such as 0.01.")
    ] = None,
    latency_ms: Annotated[
        float, typer.Option("--latency", metavar="MS", help="Electronic latency to add.")
    ] = 0,
    method: Annotated[
        Method, typer.Option(case_sensitive=False, help="fxlms trains the 15 bands as the paper does.")
    ] = Method.LEAST_SQUARES,
    channel: ChannelOption = None,
    disturbance_channel: DisturbanceChannelOption = None,
) -> None:
    """Design a bank of control filters: for the paper's bands, or fitted to your recordings."""
    from antinoise.design.bands import band_bank
    from antinoise.design.fitted_bank import fit_bank
    from antinoise.design.robust import joined_plant
    from antinoise.files.output import check_destination
    from antinoise.files.stored import save_bank

    noise_files, plant_files, heard_files = (
        noise_files or [],
        plant_files or ["paper"],
        disturbance_files or [],
    )
    if not noise_files and (heard_files or count or drive_limit):
        raise InputError("--disturbance, --filters and --drive-limit need recordings; give them as NOISE")
    if method is Method.FXLMS and (noise_files or effort):
        raise InputError("--method fxlms trains the paper's bands; leave it out to use NOISE or --effort")
    if heard_files and len(heard_files) != len(noise_files):
        raise InputError(f"give one --disturbance for each of the {len(noise_files)} NOISE files, in order")
    files = [*map(str, noise_files + heard_files), *plant_files]
    check_destination(out, files)
    plants = [Electronics(None, latency_ms, drive_limit).open(file) for file in plant_files]
    first = plants[0]
    noises = [open_recording(file, first.sample_rate, first.references, channel) for file in noise_files]
    pairs = zip(heard_files, noise_files, strict=False)
    heard = [open_disturbance(file, disturbance_channel, noise, channel, first) for file, noise in pairs]
    try:
        with progress_bar("Designing") as progress:
            if noises:
                bank = fit_bank(
                    plants,
                    noises,
                    taps,
                    disturbances=[signal for signal in heard if signal],
                    count=15 if count is None else count,
                    range_hz=range_hz,
                    effort=effort or 0,
                    progress=progress,
                )
            elif method is Method.FXLMS:
                from antinoise.simulation.fxlms_bank import fxlms_bank

                bank = fxlms_bank(joined_plant(plants), taps, range_hz=range_hz, progress=progress)
            else:
                bank = band_bank(plants, taps, range_hz=range_hz, **({"effort": effort} if effort else {}))
    except InputError as error:
        raise InputError(f"{', '.join(files)}: {error}") from None
    save_bank(out, bank)
    if noises:
        _print_scores(
            bank, dict(zip(plant_files, plants, strict=True)), dict(zip(noise_files, noises, strict=True))
        )
    elif first.drive_limit is not None:
        notice("Bands have no level, so the drive limit played no part; give recordings to design under it.")
    print(f"Wrote {out}: {bank}.")


def _print_scores(bank: "Bank", plants: "dict[str, Plant]", noises: "dict[Path, Signal]") -> None:
    """The mean reduction that the model predicts, for each plant and recording."""
    import numpy as np

    from antinoise.selection.spectral import SpectralSelector

    rows, rate = [], bank.sample_rate
    for name, plant in plants.items():
        selector = SpectralSelector(plant if bank.primary is None else plant.replace(primary=None), bank)
        for file, noise in noises.items():
            starts = np.arange(max(1, noise.length // rate)) * rate
            seconds = [
                noise.samples[:, at : at + rate] for at in starts[:: len(starts) // _SECONDS_SCORED + 1]
            ]
            table = np.array([selector.reductions_db(second) for second in seconds])
            used = ", ".join(map(str, np.unique(table.argmax(1))))
            rows.append(
                [str(file), name, f"{table[:, 0].mean():z.1f} dB", f"{table.max(1).mean():z.1f} dB", used]
            )
    print_table(["Noise", "Plant", "Filter 0", "Best filter each second", "Filters used"], rows)
    print("\nThese are predicted from the paths, on the noise that was fitted; `simulate` other noise too.")
