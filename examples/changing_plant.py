"""The primary path changes half-way through. Who recovers, and how soon?"""

import numpy as np

import antinoise as an

before = an.load_plant("paper")
after = before.replace(primary=np.pad(before.primary, [(0, 0), (0, 0), (3, 0)]))  # 6 cm further
hiss = an.Signal(0.1 * np.random.default_rng(0).standard_normal(8 * 16_000), 16_000)

comparison = an.compare(hiss, before, ["auto", "hybrid", "fixed"], changes={4: after})
for result in comparison.results.values():
    seconds = result.recoveries[0].to_10_db_s
    print(
        f"{result.label}: " + ("never back to 10 dB" if seconds is None else f"10 dB again after {seconds} s")
    )
an.figures.reduction_over_time(comparison).savefig("changing_plant.png", dpi=150)
