"""``antinoise check``"""

import json
import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from antinoise.cli.console import notice, print_json, print_table
from antinoise.cli.inputs import ChannelOption, JsonOption, TapsOption, open_recording
from antinoise.cli.pairs import DisturbanceChannelOption, open_disturbance
from antinoise.cli.rig import Electronics
from antinoise.errors import InputError, about

if TYPE_CHECKING:
    from antinoise.acoustics.arrays import Array
    from antinoise.acoustics.plant import Plant
    from antinoise.acoustics.signal import Signal
    from antinoise.design.feasibility.findings import Feasibility
    from antinoise.design.tuning.outlook import FeedbackOutlook

_SLOW = 2**37  # taps^2 x filters^3
_KEPT_FILES = "kept-plant.npz", "kept-references.wav", "kept-disturbance.wav"


def command(
    noise_file: Annotated[
        Path | None,
        typer.Argument(
            metavar="[NOISE]",
            help="The references' sound, or with none the microphones'. By default, a made-up noise.",
        ),
    ] = None,
    plant_files: Annotated[
        list[str] | None,
        typer.Option("--plant", metavar="FILE", help="A plant file, or 'paper'. Repeat it to check several."),
    ] = None,
    disturbance_file: Annotated[
        Path | None,
        typer.Option(
            "--disturbance", metavar="FILE", help="The error microphones, recorded along with NOISE."
        ),
    ] = None,
    model_file: Annotated[
        str | None, typer.Option("--model", metavar="FILE", help="A plant whose phase to compare with it.")
    ] = None,
    taps: TapsOption = 1024,
    latency_ms: Annotated[
        float, typer.Option("--latency", metavar="MS", help="Electronic latency to add.")
    ] = 0,
    drive_limit: Annotated[float | None, typer.Option(metavar="PEAK", help="The largest drive.")] = None,
    channel: ChannelOption = None,
    disturbance_channel: DisturbanceChannelOption = None,
    keep: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            help="Check only the best N references. --out then gets a plant and sounds with those.",
        ),
    ] = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Write report.html and check.json.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Say how much can be cancelled on a plant, and what stands in the way."""
    from antinoise.files.kinds import CHECK_PAGE, PLANT, SOUND
    from antinoise.files.output import check_destination, whole_folder
    from antinoise.files.stored import load_plant
    from antinoise.simulation.checking import check

    electronics = Electronics(None, latency_ms, drive_limit)
    plants = {file: electronics.open(file) for file in plant_files or ["paper"]}
    model = load_plant(model_file) if model_file else None
    inputs = [noise_file, disturbance_file, *plants, model_file]
    if out:
        check_destination(out / "report.html", inputs, CHECK_PAGE)
        for file in _KEPT_FILES if keep else ():
            check_destination(out / file, inputs, SOUND if file.endswith(".wav") else PLANT)
    if keep and len(plants) > 1:
        raise InputError("--keep chooses the references of one rig; give one --plant")
    findings = {}
    sounds: dict[Any, tuple[Signal | None, ...]] = {}
    for name, plant in plants.items():
        if (kind := (plant.sample_rate, plant.layout)) not in sounds:
            sounds[kind] = (
                open_recording(noise_file, plant.sample_rate, plant.noise_channels, channel)
                if noise_file
                else None,
                open_disturbance(disturbance_file, disturbance_channel, noise_file, channel, plant),
            )
        noise, disturbance = sounds[kind]
        if not keep and taps**2 * (plant.speakers * plant.references) ** 3 > _SLOW:
            notice(f"{name}: so many filters may take minutes; fewer --taps, or --keep N, is far quicker.")
        with about(", ".join(map(str, filter(None, (noise_file, disturbance_file, name, model_file))))):
            findings[name] = check(plant, noise, disturbance=disturbance, model=model, taps=taps, keep=keep)
    feedback = _feedback(plants, sounds)
    worst = min(findings, key=lambda name: findings[name].practical_reduction_db)
    result = findings[worst].as_dict() | {"feedback_reduction_db": feedback and feedback.reduction_db}
    if len(plants) > 1:
        result |= {"worst_plant": worst, "plants": {name: one.as_dict() for name, one in findings.items()}}
    if out:
        from antinoise.report.check_page import write_check_report

        with whole_folder(out, inputs) as scratch:
            (scratch / "check.json").write_text(json.dumps(result, indent=1, allow_nan=False))
            typed = shlex.join(["antinoise", *sys.argv[1:]])
            write_check_report(scratch, findings[worst], plants[worst], typed, findings, feedback)
            kept = findings[worst].kept_references
            more = [] if kept is None else _write_kept(scratch, kept, load_plant(worst), noise, disturbance)
        notice(f"Wrote {out / 'report.html'} and {', '.join(['check.json', *more])}.")
    if as_json:
        print_json(result)
        return
    if len(plants) > 1:
        from antinoise.design.feasibility.findings import plant_table

        print_table(*plant_table(findings))
        print(f"\nEach has a filter of its own. What follows is for the worst, {worst}.\n")
    _print(findings[worst], feedback)


def _write_kept(
    folder: Path, kept: Array, plant: Plant, noise: Signal | None, disturbance: Signal | None
) -> list[str]:
    """The disturbance is written too, since it holds the noise of the references that were dropped."""
    from antinoise.design.fitting.recordings import as_recorded
    from antinoise.files.audio import save_audio
    from antinoise.files.stored import save_plant

    save_plant(folder / _KEPT_FILES[0], plant.with_references(kept))
    if noise is None:
        return [_KEPT_FILES[0]]
    if disturbance is None and plant.primary is not None:
        disturbance = as_recorded(plant, noise)
    assert disturbance is not None
    for file, sound in zip(_KEPT_FILES[1:], (noise.pick(*kept), disturbance), strict=True):
        save_audio(folder / file, sound)
    return list(_KEPT_FILES)


def _feedback(
    plants: dict[str, Plant], sounds: dict[Any, tuple[Signal | None, ...]]
) -> FeedbackOutlook | None:
    """None where `tune` would refuse the plants, as it does several channels or rates."""
    from antinoise.design.tuning.outlook import check_feedback

    noise, disturbance = next(iter(sounds.values()))
    try:
        if not all(plant.references for plant in plants.values()):
            return None  # feedback is all that was checked
        if disturbance:  # it is already what the error microphone hears
            return check_feedback(
                {name: p.replace(primary=None) for name, p in plants.items()}, [disturbance]
            )
        return check_feedback(plants, [noise] if noise else [])
    except InputError:
        return None


def _print(found: Feasibility, feedback: FeedbackOutlook | None) -> None:
    from antinoise.design.feasibility.feedback_check import FeedbackFeasibility

    for table in (part.table for part in (found.ranking, found.ears) if part):
        print_table(*table)
        print()
    by_band = {"Reduction (dB)": found.band_reduction_db, "Share of the noise (%)": 100 * found.band_share}
    if found.band_coherence_limit_db is not None:
        by_band["Coherence limit (dB)"] = found.band_coherence_limit_db
    _print_curve("Octave (Hz)", found.bands_hz.round(), by_band)
    latency, curves = found.added_latency_ms, {"Reduction (dB)": found.latency_reduction_db}
    if isinstance(found, FeedbackFeasibility) and found.stable_reduction_db is not None:
        curves["With a margin (dB)"] = found.stable_latency_reduction_db
    for title, side in (("Latency added (ms)", latency >= 0), ("Latency removed (ms)", latency <= 0)):
        order = abs(latency[side]).argsort()
        _print_curve(
            title,
            abs(latency[side])[order].round(2),
            {name: curve[side][order] for name, curve in curves.items()},
        )
    _print_curve("Taps", found.tap_counts, {"Reduction (dB)": found.taps_reduction_db})
    if found.drive_steps_db is not None and found.drive_reduction_db is not None:
        _print_curve("Drive (dB)", found.drive_steps_db.round(), {"Reduction (dB)": found.drive_reduction_db})

    if found.causality_margin_ms is not None:
        print(f"Causality margin: {found.causality_margin_ms:.2f} ms")
    if found.coherence_limit_db is not None:
        print(f"Coherence limit: {found.coherence_limit_db:.1f} dB")
    level = f", RMS {found.drive_rms:.3g}, peak {found.drive_peak:.3g}" if found.recorded_noise else ""
    print(f"Drive: {found.drive_gain_db:+.1f} dB relative to {found.input_name}{level}")
    if feedback:
        print(feedback.verdict)
    print(f"\n{found.verdict}")


def _print_curve(title: str, steps: Array, rows: dict[str, Array]) -> None:
    print_table(
        [title, *(f"{step:g}" for step in steps)],
        [[name, *(f"{value:z.1f}".replace("nan", "-") for value in values)] for name, values in rows.items()],
    )
    print()
