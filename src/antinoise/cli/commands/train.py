"""``antinoise train``"""

from dataclasses import asdict, replace
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from antinoise.cli.console import print_json, print_table, progress_bar
from antinoise.cli.inputs import ChannelOption, JsonOption, PlantOption, TapsOption, open_recording
from antinoise.errors import InputError

if TYPE_CHECKING:
    from antinoise.training.assessment import Assessment


def command(
    out: Annotated[Path, typer.Option(metavar="FILE", help="The selector to write, such as selector.onnx.")],
    noises: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="[NOISE]...", help="Your own recordings, to train on beside generated tracks."
        ),
    ] = None,
    network: Annotated[str, typer.Option(help="compact, paper, m3, m5, m11, m18 or m34-res.")] = "compact",
    labels: Annotated[
        str,
        typer.Option(
            help="reduction (the filter that cancels most), overlap (the nearest band) or weights (GFANC)."
        ),
    ] = "reduction",
    plant_file: PlantOption = "paper",
    bank_file: Annotated[
        Path | None, typer.Option("--bank", metavar="FILE", help="By default, the plant's 15-band bank.")
    ] = None,
    taps: TapsOption = 1024,
    recipe: Annotated[str, typer.Option(help="quick, thorough, or the paper's 30 epochs: paper.")] = "quick",
    tracks: Annotated[int | None, typer.Option(help="Tracks in an epoch, in place of the recipe's.")] = None,
    epochs: Annotated[int | None, typer.Option(help="Epochs, in place of the recipe's.")] = None,
    test_tracks: Annotated[int, typer.Option(help="Fresh tracks to test on.")] = 10_000,
    recorded_share: Annotated[
        float, typer.Option(help="The share of tracks cut from the recordings; 1 for those alone.")
    ] = 0.5,
    channel: ChannelOption = None,
    seed: Annotated[int, typer.Option(help="Seeds the tracks and the first weights.")] = 0,
    device: Annotated[str, typer.Option(help="cpu, cuda, or auto for CUDA where there is one.")] = "auto",
    as_json: JsonOption = False,
) -> None:
    """Train a selector for a plant and its bank. If it is interrupted, the same command carries on."""
    from antinoise.design.fitting.recordings import check_references
    from antinoise.files.kinds import SELECTOR
    from antinoise.files.output import check_destination
    from antinoise.files.stored import load_bank, load_plant
    from antinoise.training.recipes import preset

    if not all(map(find_spec, ("torch", "onnx", "onnxscript"))):
        raise InputError("training needs PyTorch and ONNX; in antinoise's clone, run pip install '.[train]'")
    check_destination(out, [plant_file, bank_file, *(noises or [])], SELECTOR)
    network, labels = network.lower(), labels.lower()
    budget = {name: value for name, value in (("tracks", tracks), ("epochs", epochs)) if value is not None}
    chosen = replace(preset(recipe.lower(), network, labels), **budget)  # type: ignore[arg-type]
    plant = load_plant(plant_file)
    check_references(plant)
    bank = load_bank(bank_file) if bank_file else None
    recordings = {
        str(n): open_recording(n, plant.sample_rate, plant.references, channel) for n in noises or []
    }

    from antinoise.training.trainer import train_selector

    with progress_bar("Training") as progress:
        trained = train_selector(
            plant,
            out,
            bank=bank,
            taps=taps,
            network=network,
            labels=labels,
            recipe=chosen,
            recordings=recordings,
            recorded_share=recorded_share,
            test_tracks=test_tracks,
            seed=seed,
            device=device.lower(),
            progress=progress,
        )
    if as_json:
        about = {"network": network, "labels": labels, "parameters": trained.parameters}
        tests = {name: asdict(assessment) for name, assessment in trained.assessments.items()}
        print_json(
            about | {"recipe": asdict(chosen), "training_cpu_s": trained.training_cpu_s, "tests": tests}
        )
        return
    for name, assessment in trained.assessments.items():
        _print_assessment(name, assessment)
    print(f"Wrote {out}: {trained.selector.name}, {trained.parameters:,} parameters.")


def _print_assessment(name: str, result: Assessment) -> None:
    if result.accuracy is None:
        print(
            f"On {result.tracks:,} {name} tracks that it was not trained on, it loses "
            f"{result.mean_loss_db:.2f} dB against the best weights ({result.worst_loss_db:.1f} dB at "
            f"worst); the broadband filter loses {result.constant_loss_db:.2f} dB."
        )
        return
    print(f"On {result.tracks:,} {name} tracks that it was not trained on (rows: label; columns: choice):")
    filters = [str(index) for index in range(len(result.confusion))]
    rows = (
        [f, *(str(count or ".") for count in row)] for f, row in zip(filters, result.confusion, strict=True)
    )
    print_table(["", *filters], rows)
    print(
        f"Accuracy {result.accuracy:.2%}. It loses {result.mean_loss_db:.2f} dB against the best choice "
        f"({result.worst_loss_db:.1f} dB at worst); "
        f"the best single filter loses {result.constant_loss_db:.2f} dB.\n"
    )
