"""``antinoise simulate``"""

import shlex
import sys
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from antinoise.cli.console import notice, print_json, print_table, progress_bar
from antinoise.cli.deploying import WithFeedbackOption
from antinoise.cli.engine import BroadbandOption, OrdersOption, OrderTargetOption, PulsesOption, order_options
from antinoise.cli.inputs import ChannelOption, JsonOption, TapsOption, open_recording
from antinoise.cli.pairs import DisturbanceChannelOption, open_disturbance
from antinoise.cli.rig import Electronics, open_controllers, parse_changes
from antinoise.errors import InputError

if TYPE_CHECKING:
    from antinoise.acoustics.plant import Plant
    from antinoise.acoustics.signal import Signal
    from antinoise.simulation.comparison import Comparison

_SYNTHETIC_CHANGE_S = 6.0
# A chip's full scale is over 120 dB SPL, and its filters have much gain. This makes the noise -50 dBFS.
_TUNING_NOISE_DB = -30


def _file(name: str, text: str) -> Any:
    return typer.Option(name, metavar="FILE", help=text)


def _number(name: str, unit: str, text: str) -> Any:
    return typer.Option(name, metavar=unit, help=text)


def command(
    noise_file: Annotated[
        Path | None,
        typer.Argument(metavar="[NOISE]", help="A sound file, or FILE:NAME. By default, a synthetic noise."),
    ] = None,
    plant_file: Annotated[
        str | None,
        _file(
            "--plant",
            "A plant file, 'paper', 'cabin', or the earbud 'synthetic'. By default 'paper'; for engine "
            "orders, the cabin; for a tuning, its own typical wearer.",
        ),
    ] = None,
    model_file: Annotated[
        str | None,
        _file("--model", "All that the controllers are told. By default, the true plant as it starts."),
    ] = None,
    controllers: Annotated[
        list[str] | None,
        typer.Option(
            "--controller",
            metavar="NAME",
            help="auto, orders, hybrid, sfanc, gfanc, generated, fixed, fxnlms, fxlms, modifiedfxlms, fxap, "
            "fxrls, frequencyfxlms, fxnlms_tuned, best_fixed, a tuning file, or your own as module:Name or "
            "network.onnx; repeatable.",
        ),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write report.html, metrics.json and the sounds here.")
    ] = None,
    as_json: JsonOption = False,
    taps: TapsOption = 1024,
    step_size: Annotated[float | None, typer.Option(help="For the controllers that adapt.")] = None,
    bank_file: Annotated[Path | None, _file("--bank", "A bank from `antinoise design`.")] = None,
    selector_file: Annotated[Path | None, _file("--selector", "A selector from `antinoise train`.")] = None,
    with_feedback: WithFeedbackOption = False,
    speed_file: Annotated[
        Path | None, _file("--speed", "The engine's speed: a table of time and rpm, or FILE:CHANNEL.")
    ] = None,
    orders: OrdersOption = None,
    order_targets: OrderTargetOption = None,
    pulses_per_turn: PulsesOption = None,
    broadband: BroadbandOption = False,
    channel: ChannelOption = None,
    disturbance_file: Annotated[
        Path | None, _file("--disturbance", "The error microphones, recorded along with NOISE.")
    ] = None,
    disturbance_channel: DisturbanceChannelOption = None,
    latency_ms: Annotated[float, _number("--latency", "MS", "Electronic latency to add.")] = 0,
    feedback_file: Annotated[
        Path | None, _file("--feedback", "The path from the speakers to the reference microphones.")
    ] = None,
    drive_limit: Annotated[float | None, _number("--drive-limit", "PEAK", "The largest drive.")] = None,
    saturation: Annotated[
        float | None, _number("--saturation", "PEAK", "The speakers put out PEAK x tanh(drive / PEAK).")
    ] = None,
    microphone_noise_db: Annotated[
        float | None, _number("--microphone-noise", "DB", "Hiss in every microphone, such as -40.")
    ] = None,
    wind_db: Annotated[
        float | None, _number("--wind", "DB", "Gusts that only the references hear, relative to the noise.")
    ] = None,
    bystander_file: Annotated[
        Path | None, _file("--bystander", "Sound that only the error microphones hear.")
    ] = None,
    changes: Annotated[
        list[str] | None, _number("--change", "SECONDS:FILE", "The true plant from then on; repeatable.")
    ] = None,
    mishap: Annotated[
        str,
        _number(
            "--mishap",
            "NAME",
            "A fault that no controller is told of: model_error, path_change, late_speaker, saturation, "
            "feedback, wind or bystander.",
        ),
    ] = "none",
    noise_changes_s: Annotated[
        list[float] | None, _number("--noise-change", "SECONDS", "Measure recovery from here; repeatable.")
    ] = None,
) -> None:
    """Compare controllers in a closed loop, on your noise and your plant."""
    from antinoise.acoustics.earbuds import SYNTHETIC
    from antinoise.acoustics.engine import CABIN, FOUR_CYLINDERS
    from antinoise.acoustics.noises import synthetic_noise
    from antinoise.acoustics.signal import Signal
    from antinoise.files.stored import load_bank, load_plant
    from antinoise.files.tunings import load_tuning, names_a_tuning
    from antinoise.selection.network import load_selector
    from antinoise.simulation.comparison import compare
    from antinoise.simulation.outside.named import names_own
    from antinoise.studies.sweep.mishaps import known_mishap, with_mishap

    mishap = known_mishap(mishap)
    chosen = open_controllers(controllers or [])
    tuning_files = [name for name in controllers or [] if names_a_tuning(name) and not names_own(name)]
    options = order_options(orders, order_targets, None, broadband)  # pulses are timed at their file's rate
    engine = bool(options or speed_file or "orders" in chosen)
    if pulses_per_turn is not None and not speed_file:
        raise InputError("--pulses-per-turn goes with a recording of the pulses; give it as --speed FILE")
    if engine and disturbance_file and not noise_file:
        chosen = chosen or {"orders": "orders"}  # the others need a reference
    wearer = None if plant_file or not tuning_files else load_tuning(tuning_files[0]).wearer
    plant_file = plant_file or (SYNTHETIC if tuning_files else CABIN if engine else "paper")
    electronics, change_files = (
        Electronics(feedback_file, latency_ms, drive_limit),
        parse_changes(changes or []),
    )
    plant = electronics.open(wearer or plant_file)
    rate = plant.sample_rate
    if channel and not noise_file:
        raise InputError("--channel goes with a recording; give it as NOISE")
    noise = open_recording(noise_file, rate, plant.noise_channels, channel) if noise_file else None
    beside, taken = (noise_file, channel) if noise_file or not speed_file else _file_and_channel(speed_file)
    disturbance = open_disturbance(disturbance_file, disturbance_channel, beside, taken, plant)
    listed, speed = options.get("orders", FOUR_CYLINDERS), None
    if engine:
        noise, disturbance, speed = _engine(noise, disturbance, plant, speed_file, pulses_per_turn, listed)
    elif noise is None:
        noise = synthetic_noise(rate, channels=plant.noise_channels)
        noise = Signal(noise.samples * 10 ** (_TUNING_NOISE_DB / 20), rate) if tuning_files else noise
        noise_changes_s = noise_changes_s or [_SYNTHETIC_CHANGE_S]
    names, heard = list(chosen) or None, noise or disturbance
    assert heard is not None
    conditions = {
        "speed": speed,
        "disturbance": disturbance,
        "changes": {time_s: electronics.open(file) for time_s, file in change_files.items()},
        "saturation": saturation,
        "microphone_noise_db": microphone_noise_db,
        "wind_db": wind_db,
        "bystander": open_recording(bystander_file, rate, 1) if bystander_file else None,
    }
    befallen = with_mishap(mishap, noise, plant=plant, **conditions)
    if any(given not in (None, {}) and befallen[name] is not given for name, given in conditions.items()):
        raise InputError(f"--mishap {mishap} would replace what another option sets; give only one of them")
    run = partial(
        compare,
        noise,  # type: ignore[arg-type]
        controllers=chosen or None,
        model=electronics.limited(load_plant(model_file)) if model_file else plant,
        baselines=not names,
        bound=not names or out is not None,
        taps=taps,
        step_size=step_size,
        bank=load_bank(bank_file) if bank_file else None,
        selector=load_selector(selector_file) if selector_file else None,
        noise_changes_s=noise_changes_s or (),
        options=options | ({"feedback": True} if with_feedback else {}),
        **befallen,
    )
    generated = "a synthetic engine" if engine else "synthetic aircraft, then traffic"
    stated = {
        "noise": f"{noise_file or disturbance_file or generated} ({heard.duration_s:,.1f} s)",
        "speed": speed and f"{speed_file or 'a run-up'} (up to {speed.samples.max():,.0f} rpm)",
        "orders": engine and ", ".join(f"{order:g}" for order in listed),
        "order_targets": order_targets and ", ".join(f"{target} dB" for target in order_targets),
        "pulses_per_turn": pulses_per_turn and f"{pulses_per_turn:g}",
        "broadband": broadband and "beside the orders",
        "feedback_control": with_feedback and "beside feedforward",
        "channel": channel and ", ".join(map(str, channel)),
        "disturbance": disturbance_file,
        "plant": f"{'the typical wearer' if wearer else plant_file} ({plant.layout} at {rate} Hz)",
        "ears": plant.ears and "microphone(s) " + ", ".join(map(str, plant.ears)),
        "latency": latency_ms and f"{round(latency_ms * rate / 1000)} sample(s) added, for {latency_ms:g} ms",
        "feedback": feedback_file,
        "drive_limit": plant.drive_limit,
        "model": f"{model_file}, as it is" if model_file else "the true plant, with its latency and feedback",
        "changes": "; ".join(f"to {file} at {time_s:g} s" for time_s, file in change_files.items()),
        "mishap": mishap != "none" and mishap.replace("_", " "),
        "saturation": saturation,
        "microphone_noise": microphone_noise_db is not None and f"{microphone_noise_db:g} dB",
        "wind": wind_db is not None and f"{wind_db:g} dB",
        "bystander": bystander_file,
        "tuning": ", ".join(tuning_files),
        "taps": (broadband or names != ["orders"]) and taps,
        "step_size": step_size,
        "bank": bank_file,
        "selector": selector_file,
    }
    settings = {name: str(value) for name, value in stated.items() if value}
    untold = {"changes", "mishap", "saturation", "microphone_noise", "wind", "bystander"}
    for name in settings.keys() & untold:
        settings[name] += " (not in the model)"
    files = [noise_file, plant_file, model_file, bank_file, selector_file, disturbance_file, feedback_file]
    comparison, metrics = _run(
        run, settings, out, names, [*files, speed_file, bystander_file, *change_files.values(), *tuning_files]
    )
    if as_json:
        print_json(metrics)
    else:
        _print(comparison, settings)
    if out:
        (notice if as_json else print)(f"Wrote {out / 'report.html'}, with metrics.json and the sounds.")


def _file_and_channel(source: Path) -> tuple[Path, list[int] | None]:
    """So that the disturbance can be the other channels of the speed's file."""
    from antinoise.files.source import split_source

    path, name = split_source(source)
    return (path, [int(name)]) if name and name.isdecimal() else (source, None)


def _engine(
    noise: Signal | None,
    disturbance: Signal | None,
    plant: Plant,
    speed_file: Path | None,
    pulses_per_turn: float | None,
    orders: Sequence[float],
) -> tuple[Signal | None, Signal | None, Signal]:
    """The noise, the disturbance and the speed. Without a recording, a synthetic engine follows the speed."""
    from antinoise.acoustics.engine import engine_noise, run_up
    from antinoise.files.speed import load_speed

    recorded, rate = noise or disturbance, plant.sample_rate
    if speed_file:
        length = recorded.length if recorded else None
        speed = load_speed(speed_file, rate, length=length, pulses_per_turn=pulses_per_turn)
    elif recorded:
        raise InputError("engine orders need the speed that goes with the recording; give it as --speed FILE")
    else:
        speed = run_up(rate).speed
    if not recorded:
        noise = engine_noise(speed, orders, channels=plant.noise_channels)
        if plant.primary is None and plant.references:
            disturbance = engine_noise(speed, orders, channels=plant.microphones, seed=1)
    return noise, disturbance, speed


def _run(
    run: Callable[..., Comparison],
    settings: dict[str, str],
    out: Path | None,
    names: list[str] | None,
    inputs: list[Any],
) -> tuple[Comparison, dict[str, Any]]:
    with progress_bar("Simulating") as progress:
        if out:
            from antinoise.report.folder import compare_into

            command = shlex.join(["antinoise", *sys.argv[1:]])
            return compare_into(out, partial(run, progress=progress), names, settings, command, inputs)
        comparison = run(progress=progress, on_run=lambda name, run: None)
        return comparison, comparison.as_dict() | {"settings": settings}


def _print(comparison: Comparison, settings: dict[str, str]) -> None:
    from antinoise.report import wording

    for name, value in settings.items():
        print(f"{name.replace('_', ' ').capitalize()}: {value}")
    print()
    print_table(*wording.table(comparison.results.values()))
    if comparison.orders:
        from antinoise.report.simulation_page import order_table

        if by_order := order_table(comparison):
            print()
            print_table(*by_order)
    print("\n" + wording.headline(comparison), *wording.context(comparison), sep="\n")
    for sentence in filter(None, map(wording.coprocessor, comparison.results.values())):
        print(sentence)
    for sentence in wording.warnings(comparison):
        print(f"Warning: {sentence}")
