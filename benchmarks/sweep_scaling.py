"""Time a sweep of 500 cases on one worker and on two, through the command line. Needs two idle cores."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

STUDY = """
controllers = ["hybrid", "fxnlms"]

[settings]
step_size = [0.001, 0.002, 0.005, 0.01, 0.02]
latency_ms = [0, 0.5, 1, 1.5, 2]
microphone_noise_db = [-60, -50, -40, -30, -20]
seed = [0, 1]
"""


def antinoise(*arguments: object) -> float:
    start = time.perf_counter()
    subprocess.run([sys.executable, "-m", "antinoise", *map(str, arguments)], check=True, capture_output=True)
    return time.perf_counter() - start


if __name__ == "__main__":
    antinoise("simulate", "--controller", "hybrid")  # so that neither sweep pays for compiling
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "study.toml").write_text(STUDY)
        one, two = (
            antinoise("sweep", folder / "study.toml", "--workers", n, "--out", folder / n) for n in "12"
        )
        first, second = ((folder / n / "results.csv").read_text() for n in "12")
    cases = len(first.splitlines()) - 1
    print(f"{cases} cases: {one:.1f} s on one worker, {two:.1f} s on two, {one / two:.2f} times as fast")
    sys.exit(0 if first == second else "the two tables differ")
