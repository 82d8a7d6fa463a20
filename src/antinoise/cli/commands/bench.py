"""``antinoise bench``"""

import shlex
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from antinoise.cli.console import notice, print_json, print_table, progress_bar
from antinoise.cli.inputs import SEVERAL_PLANTS, JsonOption
from antinoise.errors import InputError


def command(
    noise_files: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[NOISE]...", help="Your own. By default, generated noises."),
    ] = None,
    plant_files: Annotated[
        list[str] | None,
        typer.Option("--plant", metavar=SEVERAL_PLANTS, help="Your own. By default, generated rigs."),
    ] = None,
    controllers: Annotated[
        list[str] | None,
        typer.Option(
            "--controller",
            metavar="NAME",
            help="As for simulate, such as auto, module:Name or network.onnx; repeatable. "
            "`usual` stands for the default set.",
        ),
    ] = None,
    mishaps: Annotated[
        list[str] | None,
        typer.Option(
            "--mishap",
            metavar="NAME",
            help="none, model-error, path-change, late-speaker, saturation, feedback, wind or bystander; "
            "repeatable. By default, all.",
        ),
    ] = None,
    study_file: Annotated[
        Path | None,
        typer.Option("--study", metavar="FILE", help="Take what it states from a sweep's study file."),
    ] = None,
    taps: Annotated[int | None, typer.Option(help="Length of the control filters. By default, 256.")] = None,
    rigs: Annotated[int, typer.Option(help="How many rigs, or noises for your plants, to generate.")] = 12,
    seed: Annotated[int, typer.Option(help="For all that is generated.")] = 0,
    rate: Annotated[int, typer.Option(metavar="HZ", help="Of the generated rigs.")] = 16_000,
    layout: Annotated[str, typer.Option(help="Their references x speakers x microphones.")] = "1x1x1",
    duration: Annotated[float, typer.Option(metavar="SECONDS", help="Of each generated noise.")] = 8,
    out: Annotated[Path, typer.Option(metavar="DIR", help="For the page and the tables.")] = Path(
        "bench-results"
    ),
    workers: Annotated[
        int | None, typer.Option(help="Local processes. By default, one for each core.")
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Rank controllers over many rigs, noises and mishaps. If interrupted, run it again to carry on."""
    from antinoise.cli.rig import open_controllers
    from antinoise.files.noise import load_noise
    from antinoise.files.stored import load_plant
    from antinoise.studies.bench.run import LATEX_FILE, PAGE_FILE, USUAL, bench
    from antinoise.studies.sweep.study_file import load_study

    study: dict[str, Any] = load_study(study_file, defaults=False) if study_file else {}
    names = [name for given in controllers or [] for name in (USUAL if given.lower() == "usual" else [given])]
    typed: dict[str, dict[str, Any]] = {
        "noises": {str(file): load_noise(file) for file in noise_files or []},
        "plants": {file: load_plant(file) for file in plant_files or []},
        "controllers": open_controllers(names),
        "settings": {} if taps is None else {"taps": taps},
    }
    study |= {name: (study.get(name) or {}) | more for name, more in typed.items() if more}
    if "plants" in study and (rate, layout) != (16_000, "1x1x1"):
        raise InputError("--rate and --layout are for generated rigs; leave them out with your own plants")
    study["inputs"] = [*study.get("inputs", []), *(noise_files or []), *(plant_files or [])]
    try:
        with progress_bar("Benching") as progress:
            ranking = bench(
                **study,
                mishaps=mishaps or None,
                rigs=rigs,
                seed=seed,
                sample_rate=rate,
                layout=layout,
                duration_s=duration,
                out=out,
                workers=workers,
                scheduler=scheduler,
                progress=progress,
                command=shlex.join(["antinoise", *sys.argv[1:]]),
            )
    except KeyboardInterrupt:
        notice(f"Interrupted. The finished cases are kept in {out}; the same command carries on.")
        raise
    if as_json:
        print_json(ranking.as_dict())
    else:
        print_table(*ranking.table())
        print(f"\n{ranking.headline}", *(f"Warning: {sentence}" for sentence in ranking.warnings), sep="\n")
    (notice if as_json else print)(
        f"Wrote {out / PAGE_FILE} and {out / LATEX_FILE}, with every case beside them."
    )
    if not any(standing.rank for standing in ranking.standings):
        raise InputError(ranking.warnings[0] if ranking.warnings else ranking.headline)
