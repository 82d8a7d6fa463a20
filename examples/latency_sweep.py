"""How much latency can each controller bear? A sweep on all cores, into latency/results.csv."""

import antinoise as an

rows = an.sweep(
    plants={"paper": an.load_plant("paper")},
    controllers=["fixed", "fxnlms"],
    settings={"latency_ms": [0, 6, 12], "step_size": 0.02},
    out="latency",
)
for row in rows:
    print(f"{row['controller']} with {row['latency_ms']} ms: {row['mean_reduction_db']} dB")
