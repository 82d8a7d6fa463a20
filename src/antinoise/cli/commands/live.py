"""``antinoise live``"""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from antinoise.cli.console import notice
from antinoise.cli.deploying import (
    BankOption,
    BlockSizeOption,
    DeviceOption,
    DurationOption,
    MicrophoneOption,
    ReferenceOption,
    SelectorOption,
    SpeakerOption,
    StepSizeOption,
    WithFeedbackOption,
    open_card,
    open_controller,
    stopping_gently,
    wiring,
)
from antinoise.cli.engine import BroadbandOption, OrdersOption, OrderTargetOption, PulsesOption, order_options
from antinoise.cli.inputs import TapsOption

if TYPE_CHECKING:
    from antinoise.deploy.live.meter import Reading


def command(
    plant_file: Annotated[
        str, typer.Option("--plant", metavar="FILE", help="From `antinoise measure`, on this sound card.")
    ],
    name: Annotated[
        str | None,
        typer.Option(
            "--controller",
            metavar="NAME",
            help="As for `simulate`. By default auto; hybrid with --listen, and orders with --orders.",
        ),
    ] = None,
    device: DeviceOption = None,
    reference: ReferenceOption = None,
    microphone: MicrophoneOption = None,
    speaker: SpeakerOption = None,
    tachometer: Annotated[
        int | None, typer.Option(metavar="N", help="The input of the engine's pulses, from 0, for --orders.")
    ] = None,
    block_size: BlockSizeOption = 0,
    drive_limit: Annotated[
        float | None,
        typer.Option(metavar="PEAK", help="The largest drive, up to 1. By default the plant's, or else 0.5."),
    ] = None,
    duration_s: DurationOption = None,
    record: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the run as a WAV that `simulate` can replay.")
    ] = None,
    listen: Annotated[
        str | None,
        typer.Option(metavar="[HOST:]PORT", help="Take indices by UDP; on loopback unless HOST is given."),
    ] = None,
    taps: TapsOption = 1024,
    step_size: StepSizeOption = None,
    bank_file: BankOption = None,
    selector_file: SelectorOption = None,
    with_feedback: WithFeedbackOption = False,
    orders: OrdersOption = None,
    order_targets: OrderTargetOption = None,
    pulses_per_turn: PulsesOption = None,
    broadband: BroadbandOption = False,
) -> None:
    """Cancel noise through a sound card, until Ctrl-C."""
    from antinoise.deploy.deployed import checked_drive_limit, limited
    from antinoise.deploy.live.block_loop import as_heard
    from antinoise.deploy.live.session import live
    from antinoise.files.stored import load_plant

    plant = load_plant(plant_file)
    if drive_limit is not None:
        plant = plant.replace(drive_limit=checked_drive_limit(drive_limit))
    plant = limited(plant)
    engine = order_options(orders, order_targets, pulses_per_turn, broadband)
    name = name or ("orders" if engine else "auto" if listen is None else "hybrid")
    controller = open_controller(
        name, plant, taps, step_size, bank_file, selector_file, feedback=with_feedback or None, **engine
    )
    heard = as_heard(controller, plant)
    counts = heard.references, heard.microphones, heard.speakers
    card = open_card(device, reference, microphone, speaker, block_size, counts, tachometer)
    notice(f"{wiring(card)} Drive limit {plant.drive_limit:g}. Ctrl-C stops.")
    inputs, show = [plant_file, bank_file, selector_file], partial(_show, " at the ears" * bool(plant.ears))
    with stopping_gently():
        last = live(
            controller, card, duration_s=duration_s, listen=listen, record=record, inputs=inputs, show=show
        )
    if last:
        status = last.status
        print(
            f"Muted, after {last.dropouts} dropout(s), {status.ducks} duck(s), {status.clipped_samples} "
            f"drive(s) at the limit and {status.bad_samples} bad sample(s)."
        )
    if record and record.exists() and not plant.ears and tachometer is None:
        disturbance = f" --disturbance {record}" * bool(plant.references)
        print(f"Replay it with: antinoise simulate {record}{disturbance} --plant {plant_file}")


def _show(where: str, reading: Reading) -> None:
    reduction = "unknown" if reading.reduction_db is None else f"about {reading.reduction_db:z4.1f} dB"
    reference = "" if reading.reference_db is None else f"reference {reading.reference_db:4.0f}, "
    print(
        f"{reading.time_s:6.1f} s | {reference}drive {reading.drive_db:4.0f}, "
        f"error {reading.error_db:4.0f} dBFS ({reading.muted_error_db:.0f} muted) | "
        f"reduction {reduction}{where} | {reading.dropouts} dropout(s), {reading.status.ducks} duck(s) | "
        f"co-processor {reading.coprocessor}",
        flush=True,
    )
