"""``antinoise reproduce``"""

import shlex
import sys
from pathlib import Path
from typing import Annotated

import typer

from antinoise.cli.console import notice, print_json, print_table, progress_bar
from antinoise.cli.inputs import JsonOption


def command(
    recordings: Annotated[
        Path | None,
        typer.Option(
            metavar="FOLDER",
            help="Holds the authors' recordings and, if you have it, their bank. "
            "Without it, generated noises stand in.",
        ),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write the figures, report.html and results.json.")
    ] = None,
    seed: Annotated[int, typer.Option(help="For the stand-ins and the changes of path.")] = 0,
    as_json: JsonOption = False,
) -> None:
    """Run the three experiments of the hybrid SFANC-FxNLMS paper, and test its claims."""
    from antinoise.studies.reproduce.reproduction import reproduce

    with progress_bar("Running the experiments") as progress:
        reproduction = reproduce(recordings, seed=seed, progress=progress)
    notice(reproduction.note)
    if out:
        from antinoise.studies.reproduce.folder import write_reproduction

        write_reproduction(out, reproduction, shlex.join(["antinoise", *sys.argv[1:]]))
        notice(f"Wrote the figures and report.html to {out}.")
    if as_json:
        print_json(reproduction.as_dict())
    else:
        print_table(*reproduction.claims_table())
        print()
        print_table(*reproduction.means_table())
