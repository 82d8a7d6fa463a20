"""The figures in docs/tune.md, on the measured earbuds in ANTINOISE_DATA. About ten minutes."""

import os
import time
from pathlib import Path

import numpy as np

import antinoise as an

FOLDER = Path(os.environ["ANTINOISE_DATA"]) / "plants/earbuds"
WEARERS, HANDLED = (
    {file.stem: an.load_plant(file) for file in sorted(FOLDER.glob(f"{kind}*.npz"))}
    for kind in ("wearer", "handled")
)
CASES: dict[str, dict] = {
    "4 + 3": {},
    "Seed 1": {"seed": 1},
    "Seed 2": {"seed": 2},
    "No allowance": {"limits": an.Limits(allowance=0)},
    "20 µs of latency": {"latency_ms": 0.02},
    "cmsis-q31": {"number_format": "cmsis-q31"},
    "cmsis-f32": {"number_format": "cmsis-f32"},
    "4 + 0": {"feedback_sections": 0},
    "0 + 3": {"feedforward_sections": 0},
    "8 + 6": {"feedforward_sections": 8, "feedback_sections": 6},
    "3 presets, music": {"presets": 3, "music_sections": 8},
}


def tune(wearers: dict[str, an.Plant], **options: object) -> an.TuningResult:
    return an.tune(
        wearers, **{"also_stable": HANDLED, "chip_rate": 384_000, "number_format": "q27"} | options
    )


print("| Case | Mean | Worst wearer | Mean left out | Boost | Left out | Sensitivity | Left out | CPU (s) |")
for name, options in CASES.items():
    start = time.process_time()
    result = tune(WEARERS, **options)
    fitted, left_out = result.fitted, result.held_out
    figures = [fitted.reduction_db.mean(), fitted.reduction_db.min(), left_out.reduction_db.mean()]
    figures += [
        getattr(found, key).max() for key in ("boost_db", "sensitivity_db") for found in (fitted, left_out)
    ]
    print(
        f"| {name} |",
        *(f"{figure:.1f} |" for figure in figures),
        f"{time.process_time() - start:.0f} |",
        flush=True,
    )

print("Presets:", result.presets.picks, result.presets.fitted.reduction_db.round(1))
print("Left out:", result.presets.held_out.reduction_db.round(1), result.presets.held_out.boost_db.round(1))
print(f"Music: median {result.music_error_db:.2f} dB;", result.arithmetic)
hz = result.ears.bins.hz
print("Each wearer:", np.abs(result.music_db[:, (hz >= 50) & (hz <= 8000)]).max(1).round(1))
