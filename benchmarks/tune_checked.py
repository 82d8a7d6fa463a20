"""Two checks on the figures that `tune` predicts, on the earbuds in ANTINOISE_DATA. About three minutes."""

import os
import time
from pathlib import Path

import numpy as np

import antinoise as an
from antinoise.acoustics.noises import coloured
from antinoise.design.tuning.audit import audit

FOLDER = Path(os.environ["ANTINOISE_DATA"]) / "plants/earbuds"
WEARERS, HANDLED = (
    [an.load_plant(file) for file in sorted(FOLDER.glob(f"{kind}*.npz"))] for kind in ("wearer", "handled")
)
RATE, PERIOD, SETTLING = 48_000, 2**17, 24_000
OPTIONS: dict = {"also_stable": HANDLED, "chip_rate": 384_000, "number_format": "q27"}


def simulated_db(tuning: an.Tuning, plant: an.Plant) -> np.ndarray:
    """In each third octave, for pink noise at -40 dBFS. It repeats, so one period's spectra are exact."""
    noise = coloured(PERIOD, RATE, np.random.default_rng(0), lambda hz: (hz > 17) / np.sqrt(hz + 1))
    repeated = 0.01 * np.r_[noise[-SETTLING:], noise, noise[:SETTLING]]
    run = an.simulate(an.Signal(repeated, RATE), plant, tuning)
    power = abs(np.fft.rfft(np.vstack([run.disturbance, run.error])[:, SETTLING:-SETTLING])) ** 2
    edges = np.searchsorted(np.fft.rfftfreq(PERIOD, 1 / RATE), an.spectra.third_octaves(RATE)[2])
    off, on = np.add.reduceat(power, edges, axis=1)[:, :-1]
    return 10 * np.log10(off / on)


result = an.tune(WEARERS, **OPTIONS)
aimed = (result.aim.bands_hz >= 50) & (result.aim.bands_hz <= 1000)
start = time.process_time()
simulated = np.array([simulated_db(result.tuning, wearer) for wearer in WEARERS])
pace = (time.process_time() - start) / len(WEARERS) / ((PERIOD + 2 * SETTLING) / RATE)
means = simulated[:, aimed].mean(1)
print("Simulated less predicted, by wearer:", (means - result.fitted.reduction_db).round(2))
print(f"Mean {means.mean():.2f} against {result.mean_reduction_db:.2f} dB; {pace:.2f} s for each second")
print("Largest in a band:", abs(simulated - result.fitted.band_reduction_db).max(0).round(1), flush=True)

unusual = int(result.held_out.boost_db.argmax())
others = [wearer for index, wearer in enumerate(WEARERS) if index % 6 != unusual % 6]
for allowance in (1, 1.5):
    tuning = an.tune(others, limits=an.Limits(allowance=allowance), **OPTIONS).tuning
    found = audit(result.ears, result.aim, tuning.feedforward_sos, tuning.feedback_sos)
    print(f"A whole search without wearer {unusual}'s sixth, allowance {allowance}:", end=" ")
    print(f"boost {found.boost_db[unusual]:.1f} dB, mean {found.reduction_db.mean():.1f} dB", flush=True)
