"""``antinoise sweep``"""

import shlex
import sys
from pathlib import Path
from typing import Annotated

import typer

from antinoise.cli.console import notice, print_table, progress_bar
from antinoise.errors import InputError


def command(
    study_file: Annotated[
        Path,
        typer.Argument(
            metavar="STUDY", help="A TOML file of plants, models, noises, controllers and settings."
        ),
    ],
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="By default, a folder beside STUDY: its name, then -results."),
    ] = None,
    workers: Annotated[
        int | None, typer.Option(help="Local processes. By default, one for each core.")
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster, such as tcp://host:8786.")
    ] = None,
) -> None:
    """Simulate every combination into a table and a summary. If interrupted, run it again to carry on."""
    from antinoise.studies.sweep.run import SUMMARY_FILE, TABLE_FILE, sweep
    from antinoise.studies.sweep.study_file import load_study
    from antinoise.studies.sweep.summary import Summary

    study = load_study(study_file)
    out = out or study_file.with_name(f"{study_file.stem}-results")
    typed = shlex.join(["antinoise", *sys.argv[1:]])
    try:
        with progress_bar("Sweeping") as progress:
            rows = sweep(
                **study, out=out, workers=workers, scheduler=scheduler, progress=progress, command=typed
            )
    except KeyboardInterrupt:
        notice(f"Interrupted. The finished cases are kept in {out}; the same command carries on.")
        raise
    summary = Summary(rows)
    print_table(*summary.overall())
    print(f"\n{summary.headline}", *summary.warnings, sep="\n")
    print(f"Wrote {out / TABLE_FILE} and {out / SUMMARY_FILE}.")
    if all(row["status"] == "failed" for row in rows):
        raise InputError(f"{study_file}: every case failed, the first because {rows[0]['message']}")
