"""``antinoise tune``"""

import shlex
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from antinoise.cli.console import notice, print_json, print_table, progress_bar
from antinoise.cli.inputs import SEVERAL_PLANTS, ChannelOption, JsonOption, open_recording
from antinoise.errors import InputError

if TYPE_CHECKING:
    from antinoise.acoustics.plant import Plant
    from antinoise.design.tuning.result import TuningResult


def _option(name: str, metavar: str, text: str) -> Any:
    return typer.Option(name, metavar=metavar, help=text)


def command(
    noise_files: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[NOISE]...", help="Recordings to aim at. With none, pink noise."),
    ] = None,
    plant_files: Annotated[
        list[str] | None,
        _option("--plant", SEVERAL_PLANTS, "One for each wearer. By default, 'synthetic' earbuds."),
    ] = None,
    stable_files: Annotated[
        list[str] | None,
        _option("--also-stable", SEVERAL_PLANTS, "Plants that need only stay stable: open, blocked."),
    ] = None,
    range_hz: Annotated[
        tuple[float, float] | None,
        _option("--range", "LOW HIGH", "The Hz to cancel: 50 1000, or all of NOISE."),
    ] = None,
    feedforward_sections: Annotated[int, typer.Option(metavar="N", help="Biquads on the reference.")] = 4,
    feedback_sections: Annotated[int, typer.Option(metavar="N", help="Biquads on the error.")] = 3,
    chip_rate: Annotated[int | None, typer.Option(metavar="HZ", help="By default, the plants' rate.")] = None,
    number_format: Annotated[
        str, _option("--format", "NAME", "float, q8 to q30, cmsis-f32 or cmsis-q31.")
    ] = "float",
    latency_ms: Annotated[
        float, _option("--latency", "MS", "The chip's, if the plants do not include it.")
    ] = 0,
    sensitivity_db: Annotated[float, _option("--max-sensitivity", "DB", "The loop's peak sensitivity.")] = 6,
    gain_margin_db: Annotated[float, _option("--gain-margin", "DB", "The least gain margin.")] = 6,
    phase_margin_deg: Annotated[float, _option("--phase-margin", "DEGREES", "The least phase margin.")] = 30,
    boost_db: Annotated[float, _option("--max-boost", "DB", "The most that a third octave gets louder.")] = 6,
    rumble_gain_db: Annotated[float, _option("--max-rumble-gain", "DB", "Of feedforward, below 20 Hz.")] = 14,
    noise_dbfs: Annotated[float, _option("--max-noise", "DBFS", "The arithmetic's, A-weighted.")] = -90,
    offset_dbfs: Annotated[
        float, _option("--max-offset", "DBFS", "What the arithmetic leaves in silence.")
    ] = -40,
    allowance: Annotated[
        float, typer.Option(metavar="X", help="Room for unmeasured wearers, from 0 to 2.")
    ] = 1,
    music_sections: Annotated[int, typer.Option(metavar="N", help="Biquads that keep music unchanged.")] = 0,
    loss_file: Annotated[
        str | None,
        _option("--passive-loss", "FILE", "Hz and dB, or 'synthetic'. Adds a hear-through filter."),
    ] = None,
    hear_through_sections: Annotated[int, typer.Option(metavar="N", help="Biquads in that filter.")] = 6,
    presets: Annotated[int, typer.Option(metavar="N", help="Also tune for so many kinds of fit.")] = 1,
    seed: Annotated[int, typer.Option(metavar="N", help="The same seed gives the same file.")] = 0,
    channel: ChannelOption = None,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="The tuning file to write.")] = None,
    report: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Write report.html, and coefficients as C, CSV and JSON."),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Design an earbud's feedforward and feedback biquads, safe on every wearer, in the chip's format."""
    from antinoise.acoustics.earbuds import SYNTHETIC, synthetic_earbuds
    from antinoise.design.tuning.limits import Limits
    from antinoise.design.tuning.tuner import tune
    from antinoise.files.importing.passive_loss import load_passive_loss
    from antinoise.files.kinds import TUNING
    from antinoise.files.output import check_destination, whole_file, whole_folder
    from antinoise.files.tunings import save_tuning

    limits = Limits(
        sensitivity_db=sensitivity_db,
        gain_margin_db=gain_margin_db,
        phase_margin_deg=phase_margin_deg,
        boost_db=boost_db,
        rumble_gain_db=rumble_gain_db,
        noise_dbfs=noise_dbfs,
        offset_dbfs=offset_dbfs,
        allowance=allowance,
    )
    noise_files, plant_files, stable_files = noise_files or [], plant_files or [SYNTHETIC], stable_files or []
    inputs = [*noise_files, *plant_files, *stable_files, loss_file]
    if out:
        check_destination(out, inputs, TUNING)
    if report:
        from antinoise.report.tuning_page import REPORT_FILES, write_tuning_report

        for name, kind in REPORT_FILES.items():
            check_destination(report / name, inputs, kind)
        if out and out.resolve() in (report.resolve(), *(report.resolve() / name for name in REPORT_FILES)):
            raise InputError(f"{out} is also where the report goes; choose another output")
    family = synthetic_earbuds()
    short = len({Path(file).parent for file in plant_files + stable_files}) == 1
    wearers, handled = _open(plant_files, short, family.wearers), _open(stable_files, short, family.handled)
    if family.wearers.keys() <= wearers.keys():
        handled |= family.handled
    rate = next(iter(wearers.values())).sample_rate
    noises = [open_recording(file, rate, 1, channel) for file in noise_files]
    loss = (
        None
        if loss_file is None
        else family.passive_loss
        if loss_file == SYNTHETIC
        else load_passive_loss(loss_file)
    )
    with ExitStack() as outputs:  # opened first, so that a place that cannot be written is refused at once
        scratch = out and outputs.enter_context(whole_file(out, inputs))
        folder = report and outputs.enter_context(whole_folder(report, inputs))
        result = tune(
            wearers,
            noises,
            also_stable=handled,
            feedforward_sections=feedforward_sections,
            feedback_sections=feedback_sections,
            chip_rate=chip_rate,
            number_format=number_format,
            latency_ms=latency_ms,
            range_hz=range_hz,
            limits=limits,
            music_sections=music_sections,
            passive_loss=loss,
            hear_through_sections=hear_through_sections,
            presets=presets,
            seed=seed,
            progress=outputs.enter_context(progress_bar("Tuning")),
        )
        if scratch:
            save_tuning(scratch, result.tuning)
        if folder:
            write_tuning_report(folder, result, shlex.join(["antinoise", *sys.argv[1:]]))
    if as_json:
        print_json(result.as_dict())
    else:
        _print(result)
    if out:
        notice(f"Wrote {out}: {result.tuning.summary}.")
    if report:
        notice(f"Wrote {report / 'report.html'}, with the coefficients beside it.")
    if not (out or report):
        notice(
            "Nothing was written; --out FILE keeps the tuning, and --report DIR its report and coefficients."
        )


def _open(files: list[str], short: bool, synthetic: dict[str, Plant]) -> dict[str, Plant]:
    """By name, which has no folder if `short`. The built-in name stands for all of `synthetic`."""
    from antinoise.acoustics.earbuds import SYNTHETIC
    from antinoise.files.stored import load_plant

    plants: dict[str, Plant] = {}
    for file in files:
        name = Path(file).name if short else file
        plants |= synthetic if file.lower() == SYNTHETIC else {name: load_plant(file)}
    return plants


def _print(result: TuningResult) -> None:
    from antinoise.report.tuning_tables import arithmetic_table, plant_table

    for table in (plant_table(result), arithmetic_table(result)):
        if table[1]:
            print_table(*table)
            print()
    print(result.verdict)
