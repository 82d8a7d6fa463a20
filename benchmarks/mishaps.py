"""How loud Auto gets when something goes wrong: ``python benchmarks/mishaps.py``. Prints a Markdown table."""

import numpy as np
import real
from auto import generated_room, header, noisy, row
from scipy import ndimage, signal

import antinoise as an

SECONDS, TAKES = 8, 3


def later(paths, rate, seconds):
    return np.pad(paths, [(0, 0), (0, 0), (round(seconds * rate), 0)])


def scenes(plant, noise, other_noise):
    """For each mishap, what differs from a plain run. Those that pass last from 2 to 5 s."""
    rate, x, s = plant.sample_rate, noise.samples, plant.secondary
    time_s = np.arange(noise.length) / rate
    during = (time_s >= 2) & (time_s < 5)
    leak = (
        later(s[:1], rate, 0.002) / np.abs(np.fft.rfft(plant.primary, 8192)).max()
    )  # a loop gain of about 1
    leaky = plant.replace(feedback=0.5 * leak)
    white = np.random.default_rng(0).standard_normal(x.shape)
    wind = signal.sosfilt(signal.butter(2, 150, fs=rate, output="sos"), white)
    talk = np.repeat(other_noise.samples / other_noise.samples.std(), plant.microphones, 0)
    return {
        "None": {},
        "Speaker reversed": {"plant": plant.replace(secondary=-s)},
        "Speaker 20 dB louder": {"plant": plant.replace(secondary=10 * s)},
        "Speaker 40 dB louder": {"plant": plant.replace(secondary=100 * s)},
        "Speaker 0.1 s later": {"plant": plant.replace(secondary=later(s, rate, 0.1))},
        "Unmodelled feedback": {"plant": plant.replace(feedback=leak)},
        "Amplifier off, with modelled feedback": {
            "plant": leaky,
            "model": leaky,
            "changes": {2: plant.replace(secondary=1e-6 * s), 5: leaky},
        },
        "Reference 30 dB down": {"noise": an.Signal(x * np.where(during, 0.03, 1), rate)},
        "Wind on the reference, 15 dB over": {
            "noise": an.Signal(x + 5.6 * x.std() * wind / wind.std() * during, rate)
        },
        "Other sound, as loud": {
            "bystander": an.Signal(talk * noisy(noise, plant).samples.std() * during, rate)
        },
    }


def figures(run):
    on, off = (
        ndimage.uniform_filter1d((sound**2.0).sum(0), run.sample_rate // 100)
        for sound in (run.error, run.disturbance)
    )
    blast = 10 * np.log10((on / ndimage.maximum_filter1d(off, run.sample_rate)).max())
    return run.reduction_db()[-2:].mean(), -run.reduction_db(0.5).min(), blast


def excerpt(seed, rate):
    """Without the recordings' offsets and what lies below 20 Hz."""
    samples = real.medley(seed, rate).samples[:, : SECONDS * rate]
    return an.Signal(
        signal.sosfilt(signal.butter(2, 20, "high", fs=rate, output="sos"), samples - samples.mean()), rate
    )


if __name__ == "__main__":
    plants = [
        real.duct(),
        real.headphone(),
        generated_room(11, 4000),
        generated_room(12, 8000, 2, 2),
        generated_room(13, 32_000),
    ]
    found = {}
    for number, plant in enumerate(plants):
        for seed in range(7000 + 100 * number, 7000 + 100 * number + 2 * TAKES, 2):
            noise, other = (excerpt(seed + n, plant.sample_rate) for n in (0, 1))
            for name, scene in scenes(plant, noise, other).items():
                scene = {
                    "noise": noise,
                    "plant": plant,
                    "model": plant,
                    "disturbance": noisy(noise, plant),
                } | scene
                run = an.simulate(controller=an.Auto(scene.pop("model")), **scene)
                found.setdefault(name, []).append(figures(run))
    header("Mishap", "Reduction in the last 2 s, median", "Worst half second", "Loudest 10 ms")
    for name, rows in found.items():
        reductions, halves, blasts = np.array(rows, float).T
        row(name, np.median(reductions), halves.max(), blasts.max())
