"""The figures for `check`, `identify` and fitted banks: ``python benchmarks/designs.py [TABLE]...``.

The tables are check, steps, identify and banks. They need ANTINOISE_DATA, and take about three minutes.
"""

import logging
import sys
from itertools import product
from pathlib import Path

import numpy as np
from real import DATA, PLANTS, duct, headphone, recording, room
from speed import table

import antinoise as an

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from design.direct import direct_filter, reduction_db, through

RATE = 16_000
NOISES = sorted(file.name for file in (DATA / "noise").iterdir())


def first(seconds, name):
    return an.Signal(recording(f"noise/{name}").samples[:, : seconds * RATE], RATE)


def check():
    noise, rows = first(10, "city_traffic.ogg"), []
    plants = {
        "Duct": (duct(), 1024),
        "Headphone, wearer 1": (headphone(), 1024),
        "Room, 1x4x4": (room(), 512),
    }
    for name, (plant, taps) in plants.items():
        x, d = noise.samples, through(plant.primary, noise.samples)
        direct = reduction_db(x, d, plant.secondary, direct_filter(x, d, plant.secondary, taps))
        rows.append(
            [name, taps, f"{an.check(plant, noise, taps=taps).best_reduction_db:.1f}", f"{direct:.1f}"]
        )
    table(["Plant", "Taps", "`check` (dB)", "Direct (dB)"], rows)


def diverging_step(noise, plant, taps):
    low, high = 1e-4, 4.0
    while high > 1.02 * low:
        step = np.sqrt(low * high)
        run = an.simulate(noise, plant, an.FxNLMS(plant, taps=taps, step_size=step))
        low, high = (step, high) if run.diverged_at_s is None else (low, step)
    return high


def steps():
    logging.getLogger("antinoise").setLevel(logging.ERROR)  # half of these runs diverge
    plants = duct(), an.load_plant("paper"), headphone().replace(feedback=None)
    white = an.Signal(np.random.default_rng(0).normal(0, 0.1, 5 * RATE), RATE)
    noises = [white, *(first(5, name) for name in NOISES[::2])]
    ratios = [
        an.check(plant, noise, taps=taps).largest_step_size / diverging_step(noise, plant, taps)
        for plant, noise, taps in product(plants, noises, (32, 256, 1024, 4096))
    ]
    table(["Cases", "Least", "Median", "Most"], [[len(ratios), *np.percentile(ratios, [0, 50, 100])]])


def identify():
    file, half, rows = PLANTS / "wearable/experiment80(16Khz).mat", 4 * RATE, []
    for name, variables, taps in (
        ("Secondary", ("noise", "errorMic"), 512),
        ("Primary", ("referenceMicPrime", "errorMicPrime"), 2048),
        ("Feedback", ("noise", "referenceMic"), 2048),
    ):
        x, d = (an.import_signal(f"{file}:{each}@{RATE}").samples[:, : 2 * half] for each in variables)
        ours = an.identify(an.Signal(x[:, :half], RATE), an.Signal(d[:, :half], RATE), taps).path
        direct = direct_filter(x[:, :half], d[:, :half], np.ones((1, 1, 1)), taps)
        fits = (d[0, half:].var() / (d - through(path, x))[0, half:].var() for path in (ours, direct))
        rows.append([name, taps, *(f"{10 * np.log10(fit):.2f}" for fit in fits)])
    table(["Path", "Taps", "`identify` (dB)", "Direct (dB)"], rows)


def banks():
    halves = (np.array_split(first(24, name).samples, 2, axis=1) for name in NOISES)
    early, late = ([an.Signal(half, RATE) for half in side] for side in zip(*halves, strict=True))

    def scores(plant, bank, noises):
        selector = an.SpectralSelector(plant, bank)
        runs = (an.simulate(x, plant, an.SFANC(plant, bank=bank, selector=selector)) for x in noises)
        return np.array([run.reduction_db()[1:].mean() for run in runs])

    rows = []
    for name, plant in {"Duct": duct(), "Room, 1x4x4": room()}.items():
        bands, own = (scores(plant, bank, late) for bank in (an.band_bank(plant), an.fit_bank(plant, early)))
        others = np.hstack([scores(plant, an.fit_bank(plant, early[1 - n :: 2]), late[n::2]) for n in (0, 1)])
        figures = bands.mean(), own.mean(), others.mean(), *np.percentile(own - bands, [0, 50, 100])
        rows.append([name, *(f"{figure:z.1f}" for figure in figures)])
    fitted = ["Fitted to the first halves (dB)", "Fitted to other recordings (dB)"]
    table(["Plant", "15 bands (dB)", *fitted, "Least gain", "Median", "Most"], rows)


if __name__ == "__main__":
    tables = {"check": check, "steps": steps, "identify": identify, "banks": banks}
    for name in sys.argv[1:] or tables:
        tables[name]()
