"""``antinoise import``"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from antinoise.cli.console import notice, print_table
from antinoise.cli.rig import EarsOption, parse_ears
from antinoise.errors import InputError, about

if TYPE_CHECKING:
    from antinoise.acoustics.plant import Plant

_LONGEST_CALIBRATION_S = 60  # it is stored in the plant, and fitted whenever a controller is made


def _source(text: str) -> Any:
    return typer.Option(metavar="FILE[:NAME]", help=text)


def _axes(example: str) -> Any:
    return typer.Option(metavar="ORDER", help=f"The order of an array's axes, such as {example}.")


def _scale() -> Any:
    return typer.Option(metavar="FACTOR", help="Multiply the taps by this. q15 means integers over 2^15.")


def command(
    out: Annotated[Path, typer.Option(metavar="FILE", help="The plant or bank file to write.")],
    primary: Annotated[str | None, _source("Reference microphone to error microphone.")] = None,
    secondary: Annotated[str | None, _source("Controller output to error microphone.")] = None,
    feedback: Annotated[str | None, _source("Controller output to reference microphone.")] = None,
    bank: Annotated[str | None, _source("Control filters, in place of paths.")] = None,
    rate: Annotated[
        float | None,
        typer.Option(metavar="HZ", help="The rate of files that state none. Others are resampled to it."),
    ] = None,
    resample: Annotated[
        float | None, typer.Option(metavar="HZ", help="Then change the plant's rate.")
    ] = None,
    latency_ms: Annotated[
        float, typer.Option("--latency", metavar="MS", help="Electronic latency that the paths lack.")
    ] = 0,
    drive_limit: Annotated[float | None, typer.Option(metavar="PEAK", help="The largest drive.")] = None,
    references: Annotated[
        int | None, typer.Option(help="How many there are, if no path shows it; 0 for feedback control.")
    ] = None,
    ears: EarsOption = None,
    calibration: Annotated[
        str | None, _source("The noise at all microphones, the ears too, with control off.")
    ] = None,
    primary_axes: Annotated[str | None, _axes("tap,microphone")] = None,
    secondary_axes: Annotated[str | None, _axes("tap,speaker,microphone")] = None,
    feedback_axes: Annotated[str | None, _axes("tap,speaker,reference")] = None,
    bank_axes: Annotated[str | None, _axes("filter,tap")] = None,
    primary_scale: Annotated[str | None, _scale()] = None,
    secondary_scale: Annotated[str | None, _scale()] = None,
    feedback_scale: Annotated[str | None, _scale()] = None,
    bank_scale: Annotated[str | None, _scale()] = None,
) -> None:
    """Make a plant file, or a bank file, from impulse or frequency responses.

    It reads MAT, NPY, NPZ, WAV, SOFA, TDMS, workbooks, text tables, REW and LabVIEW text, and arrays in
    C or MATLAB source.

    NAME picks a variable, or a column by its heading or its position from 0. FILE:B/A is a pole-zero
    model. For one file a path, write the numbers as places: 'S{speaker}{microphone}.mat'.
    """
    from antinoise.files.importing.assemble import import_bank, import_plant
    from antinoise.files.importing.patterns import source_files
    from antinoise.files.kinds import BANK, PLANT
    from antinoise.files.output import check_destination
    from antinoise.files.stored import save_bank, save_plant

    sources = [source for source in (primary, secondary, feedback, bank, calibration) if source is not None]
    inputs = [file for source in sources for file in source_files(source)]
    check_destination(out, inputs, PLANT if bank is None else BANK)
    axes = {"primary": primary_axes, "secondary": secondary_axes, "feedback": feedback_axes}
    scales = {"primary": primary_scale, "secondary": secondary_scale, "feedback": feedback_scale}
    if bank is not None:
        if len(sources) > 1 or any(
            (
                resample,
                latency_ms,
                drive_limit,
                references is not None,
                ears,
                *axes.values(),
                *scales.values(),
            )
        ):
            raise InputError(
                "--bank takes only --rate, --bank-axes and --bank-scale; import the plant in another command"
            )
        filters = import_bank(bank, sample_rate=rate, axes=bank_axes, scale=bank_scale)
        save_bank(out, filters)
        print(f"Wrote {out}: {filters}.")
        return
    if bank_axes or bank_scale:
        raise InputError("--bank-axes and --bank-scale go with --bank FILE")
    if secondary is None:
        raise InputError(
            "give --secondary FILE, the path from the speaker to the error microphone, or --bank"
        )
    plant = import_plant(
        primary=primary,
        secondary=secondary,
        feedback=feedback,
        sample_rate=rate,
        axes=axes,
        scales=scales,
        references=references,
        drive_limit=drive_limit,
    )
    if resample is not None:
        plant = plant.resample(resample)
    plant = plant.with_latency(latency_ms)
    if ears is not None:
        chosen = parse_ears(ears)
        plant = plant.replace(ears=chosen, calibration=plant.calibration if chosen else None)
    if calibration:
        plant = _calibrated(plant, calibration)
    save_plant(out, plant)
    _print(plant)
    print(f"\nWrote {out}: {plant.layout} (references x speakers x microphones) at {plant.sample_rate} Hz.")
    if plant.ears:
        ears_at, stay = (", ".join(map(str, some)) for some in (plant.ears, plant.monitors))
        print(f"The ears are microphone(s) {ears_at}, counted from 0. A controller hears {stay}.")
        if plant.primary is None and plant.calibration is None:
            notice("Warning: nothing shows how the ears hear the noise; add --primary or --calibration.")
    if not plant.references:
        notice("With no references, the NOISE of `check` and `simulate` is what the error microphones hear.")
    elif plant.primary is None:
        notice("With no primary path, give `check`, `design` and `simulate` a recording with --disturbance.")


def _calibrated(plant: Plant, source: str) -> Plant:
    from antinoise.acoustics.signal import Signal
    from antinoise.files.noise import load_noise

    if not plant.ears:
        raise InputError("--calibration is for predicting ears; name them with --ears")
    sound = load_noise(source)
    if sound.channels != plant.microphones:
        raise InputError(
            f"{source} has {sound.channels} channel(s) and the plant {plant.microphones} microphones; "
            "give one for each, the ears too, in order; pick them from a wider file as in FILE:1,2,3"
        )
    if sound.duration_s > _LONGEST_CALIBRATION_S:
        notice(f"{source}: using the first {_LONGEST_CALIBRATION_S} s.")
    sound = Signal(sound.samples[:, : _LONGEST_CALIBRATION_S * sound.sample_rate], sound.sample_rate)
    with about(source):
        return plant.replace(calibration=sound.resample(plant.sample_rate))


def _print(plant: Plant) -> None:
    import numpy as np

    from antinoise.design.fitting.timing import onset

    rows = []
    for name, path in plant.paths.items():
        start = onset(path).min()
        gain = np.abs(np.fft.rfft(path, 2 * path.shape[2])).max()
        rows.append(
            [
                name,
                f"{len(path)} x {path.shape[1]}",
                str(path.shape[2]),
                f"tap {start} ({1000 * start / plant.sample_rate:.2f} ms)" if gain else "none",
                f"{path.flat[np.abs(path).argmax()]:.4g}",
                f"{20 * np.log10(gain):+.1f} dB" if gain else "silent",
            ]
        )
    print_table(["Path", "Outputs x inputs", "Taps", "Onset", "Largest tap", "Peak gain"], rows)
