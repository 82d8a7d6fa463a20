"""``antinoise design``"""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from antinoise.cli.console import notice, print_table, progress_bar
from antinoise.cli.inputs import ChannelOption, TapsOption, open_recording
from antinoise.cli.pairs import DisturbanceChannelOption, open_disturbance
from antinoise.cli.rig import Electronics
from antinoise.errors import InputError, about

if TYPE_CHECKING:
    from antinoise.acoustics.plant import Plant
    from antinoise.acoustics.signal import Signal
    from antinoise.design.filters.scores import Score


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
    most_boost_db: Annotated[
        float | None,
        typer.Option("--max-boost", metavar="DB", help="The most that a band may get louder; usually 3."),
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
    from antinoise.design.filters.bands import band_bank
    from antinoise.design.filters.boost import MOST_BOOST_DB
    from antinoise.design.filters.fitted_bank import fit_bank
    from antinoise.design.filters.least_squares import LEAST_EFFORT
    from antinoise.design.filters.robust import joined_plant
    from antinoise.design.filters.scores import score_bands, score_recordings
    from antinoise.files.kinds import BANK
    from antinoise.files.output import check_destination
    from antinoise.files.stored import save_bank

    noise_files, plant_files, heard_files = (
        noise_files or [],
        plant_files or ["paper"],
        disturbance_files or [],
    )
    if not noise_files and (heard_files or count or drive_limit):
        raise InputError("--disturbance, --filters and --drive-limit need recordings; give them as NOISE")
    if method is Method.FXLMS and (noise_files or effort or most_boost_db is not None):
        raise InputError(
            "--method fxlms trains as the paper does; leave it out to use NOISE, --effort or --max-boost"
        )
    if heard_files and len(heard_files) != len(noise_files):
        raise InputError(f"give one --disturbance for each of the {len(noise_files)} NOISE files, in order")
    files = [*map(str, noise_files + heard_files), *plant_files]
    check_destination(out, files, BANK)
    plants = [Electronics(None, latency_ms, drive_limit).open(file) for file in plant_files]
    first = plants[0]
    noises = [open_recording(file, first.sample_rate, first.noise_channels, channel) for file in noise_files]
    if not first.references:
        if (
            len(plants) > 1
            or heard_files
            or count
            or range_hz
            or effort
            or drive_limit
            or method is Method.FXLMS
        ):
            raise InputError(
                f"{plant_files[0]} has no references, so it gets one feedback filter; that takes one "
                "--plant, and only NOISE, --taps, --max-boost and --latency"
            )
        _design_feedback(out, first, noises, taps, most_boost_db)
        return
    boost_db = MOST_BOOST_DB if most_boost_db is None else most_boost_db
    pairs = zip(heard_files, noise_files, strict=False)
    heard = [open_disturbance(file, disturbance_channel, noise, channel, first) for file, noise in pairs]
    with about(", ".join(files)), progress_bar("Designing") as progress:
        if noises:
            bank = fit_bank(
                plants,
                noises,
                taps,
                disturbances=[signal for signal in heard if signal],
                count=15 if count is None else count,
                range_hz=range_hz,
                effort=effort or 0,
                most_boost_db=boost_db,
                progress=progress,
            )
        elif method is Method.FXLMS:
            from antinoise.simulation.fxlms_bank import fxlms_bank

            bank = fxlms_bank(joined_plant(plants), taps, range_hz=range_hz, progress=progress)
        else:
            bank = band_bank(
                plants,
                taps,
                range_hz=range_hz,
                effort=effort or LEAST_EFFORT,
                most_boost_db=boost_db,
            )
    save_bank(out, bank)
    if noises:
        known = [plant.replace(primary=None) for plant in plants] if heard else plants
        scores = dict(
            zip(("Filter 0", "Best each second"), score_recordings(bank, known, noises), strict=True)
        )
        _print_scores(scores, plant_files, list(map(str, noise_files)))
    else:
        names = [f"filter {index}" for index in range(len(bank))]
        _print_scores({"Each in its band": score_bands(bank, plants)}, plant_files, names)
        if first.drive_limit is not None:
            notice(
                "Bands have no level, so the drive limit played no part; give recordings to design under it."
            )
    print(f"Wrote {out}: {bank}.")


def _design_feedback(
    out: Path, plant: Plant, noises: list[Signal], taps: int, most_boost_db: float | None
) -> None:
    from antinoise.design.filters.bank import Bank
    from antinoise.design.filters.feedback_filter import MOST_BOOST_DB, feedback_filter, spectrum_of
    from antinoise.files.stored import save_bank

    # Each recording counts as much as the others, however loud or long it is.
    spectra = [spectrum_of(noise.samples, noise.sample_rate) for noise in noises]
    filters = feedback_filter(
        plant,
        taps,
        (lambda hz: sum((spectrum(hz) for spectrum in spectra), 0 * hz)) if spectra else None,
        most_boost_db=MOST_BOOST_DB if most_boost_db is None else most_boost_db,
    )
    save_bank(out, Bank(filters[None], plant.sample_rate))
    print(f"Wrote {out}: one feedback filter of {taps} taps. Use it with --controller fixed --bank {out}.")


def _print_scores(scores: dict[str, Score], plants: list[str], noises: list[str]) -> None:
    import numpy as np

    rows = []
    for title, score in scores.items():
        by_plant = score.mean_db.mean(1)
        plant, noise, band = np.unravel_index(score.band_db.argmin(), score.band_db.shape)
        worst_db = score.band_db.min()
        change = f"{abs(worst_db):.1f} dB {'louder' if worst_db < 0 else 'quieter'}"
        rows.append(
            [
                title,
                f"{by_plant.mean():z.1f} dB",
                f"{by_plant.min():z.1f} dB, {plants[by_plant.argmin()]}",
                f"{change} at {score.bands_hz[band]:g} Hz, {plants[plant]}, {noises[noise]}",
            ]
        )
    print_table(["Filters", "Mean reduction", "Worst plant", "Worst band"], rows)
    print("\nThese are predicted from the paths, on the noise that was fitted; `simulate` other noise too.")
