"""``antinoise identify``"""

from pathlib import Path
from typing import Annotated

import typer

from antinoise.cli.console import print_json
from antinoise.cli.identification import print_identification, warn_of_faults
from antinoise.cli.inputs import JsonOption
from antinoise.errors import about


def command(
    played: Annotated[str, typer.Option(metavar="FILE[:NAME]", help="The sweep or noise that went in.")],
    recorded: Annotated[
        list[str],
        typer.Option(
            metavar="FILE[:NAME]", help="What came out, a channel a microphone. Repeat for repeats."
        ),
    ],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The path file to write, which `import` reads.")],
    taps: Annotated[
        int | None, typer.Option(help="Length of the path, its latency included. By default, what it needs.")
    ] = None,
    rate: Annotated[float | None, typer.Option(metavar="HZ", help="For files that state none.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Find a path from what was played and what was recorded, and say what is wrong with the measurement.

    NAME picks a variable, or channels from 0, as in take.wav:1,2.
    """
    from antinoise.design.identification.identify import identify
    from antinoise.files.importing.assemble import import_signal
    from antinoise.files.kinds import PATH
    from antinoise.files.output import check_destination
    from antinoise.files.stored import save_arrays

    check_destination(out, [played, *recorded], PATH)
    sound, *takes = (import_signal(source, sample_rate=rate) for source in (played, *recorded))
    with about(f"{played} to {', '.join(recorded)}"):
        result = identify(sound, takes, taps)
        result.check_usable()
    save_arrays(
        out, path=result.path, sample_rate=result.sample_rate, hz=result.hz, coherence=result.coherence
    )
    if as_json:
        print_json(result.as_dict())
    else:
        print_identification(result)
        print(f"\nWrote {out}: {result.path.shape[2]} taps at {result.sample_rate} Hz.")
    warn_of_faults(result)
