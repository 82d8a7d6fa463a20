"""Compare the controllers on a duct with electronic latency, and write the report."""

import numpy as np

import antinoise as an

RATE = 16_000


def echoes(delay: int, seed: int) -> np.ndarray:
    """A made-up duct: the direct sound, then a dying tail. Use `an.load_plant` for a measured one."""
    tail = 0.1 * np.random.default_rng(seed).standard_normal(200) * np.exp(-np.arange(200) / 40)
    return np.concatenate([np.zeros(delay), [1.0], tail])


duct = an.Plant(primary=echoes(60, seed=1), secondary=echoes(20, seed=2), sample_rate=RATE)
comparison = an.compare(an.synthetic_noise(RATE), duct.with_latency(1.0), taps=256, microphone_noise_db=-50)
print(comparison)
an.write_report("report.html", comparison)
