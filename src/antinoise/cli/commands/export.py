"""``antinoise export``"""

from pathlib import Path
from typing import Annotated

import typer

from antinoise.cli.deploying import BankOption, SelectorOption, StepSizeOption, open_controller
from antinoise.cli.inputs import PlantOption, TapsOption


def command(
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="Write antinoise.h, antinoise.c and the rest here.")
    ],
    plant_file: PlantOption = "paper",
    name: Annotated[
        str, typer.Option("--controller", metavar="NAME", help="auto, hybrid, sfanc, fixed, fxnlms or fxlms.")
    ] = "auto",
    taps: TapsOption = 1024,
    step_size: StepSizeOption = None,
    bank_file: BankOption = None,
    selector_file: SelectorOption = None,
    drive_limit: Annotated[
        float | None, typer.Option(metavar="PEAK", help="The largest drive. Needed unless the plant has one.")
    ] = None,
    prefix: Annotated[
        str, typer.Option("--name", metavar="NAME", help="Starts the names of the files and of the C calls.")
    ] = "antinoise",
) -> None:
    """Write the controller as C99, with its tables and a self-test."""
    from antinoise.deploy.c.export import export
    from antinoise.files.stored import load_plant

    plant = load_plant(plant_file)
    if drive_limit is not None:
        plant = plant.replace(drive_limit=drive_limit)
    controller = open_controller(name, plant, taps, step_size, bank_file, selector_file)
    cost = export(controller, out, name=prefix, inputs=[plant_file, bank_file, selector_file])
    print(f"Wrote {name.lower()} for {plant_file} ({plant.layout} at {plant.sample_rate} Hz) to {out}.")
    print(
        f"It takes {cost.state_bytes:,} bytes of state, {cost.table_bytes:,} of tables, and "
        f"{cost.macs_per_sample:,} multiply-accumulates a sample."
    )
    if cost.most_work_macs_per_hop:
        print(f"Call {prefix}_work from the main loop: it does the learning.")
    print(f"Air adds, so the speaker gets -y. {out / prefix}.md has the rest.")
