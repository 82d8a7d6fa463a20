"""Times every feature on a small and a large input: ``python benchmarks/speed.py [TABLE]...``.

The tables are peers, library, commands and start. The peers need gcc and the ``bench`` extra.
All four take about three minutes.
"""

import ctypes
import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np

import antinoise as an

PAPER = an.load_plant("paper")
TUNING = "-O3 -march=native -ffast-math -funroll-loops -fvariable-expansion-in-unroller"
FLAGS = [*TUNING.split(), "-fPIC", "-c", *["-mprefer-vector-width=512"] * (os.uname().machine == "x86_64")]
HEAVY_IMPORTS = [sys.executable, "-c", "import numba, scipy.signal, matplotlib.pyplot"]


def best(job, runs=3):
    """The least wall time, in seconds. The job is run once more first, to compile and warm up."""
    times = []
    while len(times) <= runs and sum(times[1:]) < 2:
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return min(times)


def table(columns, rows):
    def text(cell):
        return cell if isinstance(cell, str) else f"{cell:.3g}" if cell < 999 else f"{cell:,.0f}"

    print(f"| {' | '.join(columns)} |\n{'|---' * len(columns)}|")
    for cells in rows:
        print(f"| {' | '.join(map(text, cells))} |", flush=True)
    print()


def noise(seconds, rate=16_000, channels=1):
    piece = an.synthetic_noise(rate, channels=channels).samples
    return an.Signal(np.tile(piece, -(-seconds // 12))[:, : seconds * rate], rate)


def rig(references, speakers, microphones, rate, taps=256):
    rng = np.random.default_rng(0)

    def paths(inputs, delay):
        decaying = rng.standard_normal((microphones, inputs, taps)) * np.exp(-8 * np.arange(taps) / taps)
        return np.pad(decaying, [(0, 0), (0, 0), (delay, 0)])

    return an.Plant(paths(references, taps // 4), paths(speakers, 4), rate)


def c_rivals(x, e):
    with tempfile.TemporaryDirectory() as folder:
        an.export(an.FxNLMS(PAPER.replace(drive_limit=10)), folder)
        sizes = ["-DTAPS=1024", "-DPRIMARY_TAPS=512", "-DSECONDARY_TAPS=256"]
        sources = [Path(__file__).with_name("rivals.c").resolve(), "antinoise.c"]
        subprocess.run(["gcc", *FLAGS, *sizes, "-I.", *sources], cwd=folder, check=True)
        subprocess.run(
            ["gcc", "-shared", "rivals.o", "antinoise.o", "-lm", "-o", "c.so"], cwd=folder, check=True
        )
        library = ctypes.CDLL(f"{folder}/c.so")

    def call(function, *arrays):
        function(len(x), *(ctypes.c_void_p(array.ctypes.data) for array in arrays))

    paths = [path[0, 0, ::-1].astype("f4") for path in (PAPER.primary, PAPER.secondary)]
    padded = np.pad(x, (1024, 0))[1024:]

    def plain():
        call(library.plain_loop, padded, *paths, *np.zeros((3, 1024 + len(x)), "f4")[:, 1024:])

    return plain, partial(call, library.exported, x, e, np.empty_like(x))


def python_peers(x, e, few, each_sample):
    import adafilt
    import padasip
    from pyroomacoustics.adaptive import NLMS

    def block_lms(block):
        lms = adafilt.FastBlockLMSFilter(1024, block)
        for samples, errors in zip(x.reshape(-1, block), e.reshape(-1, block), strict=True):
            lms.filt(samples)
            lms.adapt(samples, errors)

    windows = np.lib.stride_tricks.sliding_window_view(x[: len(few) + 1023], 1024)
    return {
        **{f"adafilt, block LMS, blocks of {n}": (partial(block_lms, n), len(x)) for n in (128, 1024)},
        "pyroomacoustics, NLMS": (each_sample(NLMS(1024, 0.002).update), len(few)),
        "padasip, NLMS": (
            lambda: padasip.filters.FilterNLMS(1024, mu=0.002).run(e[: len(few)], windows),
            len(few),
        ),
    }


def peers():
    """1,024 taps on the paper's plant. The Python peers only adapt a filter: they have no plant."""
    sound = noise(24)
    x, e = sound.samples[0], 0.01 * sound.samples[0, ::-1].copy()
    few = list(zip(x[:16_000].tolist(), e[:16_000].tolist(), strict=True))
    plain, exported = c_rivals(x, e)

    def simulation(kind):
        fresh = [kind(PAPER) for _ in range(4)]
        return lambda: an.simulate(sound, PAPER, fresh.pop())

    def each_sample(step):
        return lambda: [step(*sample) for sample in few]

    jobs = {
        "A tuned C loop: closed-loop FxNLMS": (plain, len(x)),
        **{f"`simulate`, `{k.__name__}`": (simulation(k), len(x)) for k in (an.FxNLMS, an.Hybrid, an.Auto)},
        "`process`, `FxNLMS`": (partial(an.FxNLMS(PAPER).process, x, e), len(x)),
        "`step` from Python, `FxNLMS`": (each_sample(an.FxNLMS(PAPER).step), len(few)),
        "Exported C, with its limiter": (exported, len(x)),
    }
    if all(map(find_spec, ("adafilt", "padasip", "pyroomacoustics"))):
        jobs |= python_peers(x, e, few, each_sample)
    else:
        print("The Python peers are left out, since the bench extra is not installed.\n")
    times = {name: 1e9 * best(job) / samples for name, (job, samples) in jobs.items()}
    plain_ns = next(iter(times.values()))
    table(
        ["Job", "ns a sample", "Over the C loop"], ((name, ns, ns / plain_ns) for name, ns in times.items())
    )


# Name, plant, filter taps, seconds of noise.
SIZES = [
    ("1 s, 64 taps", lambda: rig(1, 1, 1, 16_000, 32), 64, 1),
    ("1 min, 1,024 taps", lambda: PAPER, 1024, 60),
    ("48 kHz, 8,192 taps, 12 s", lambda: rig(1, 1, 1, 48_000, 4096), 8192, 12),
    ("1x4x4, 512 taps, 12 s", lambda: rig(1, 4, 4, 16_000), 512, 12),
    ("4x8x8, 256 taps, 6 s", lambda: rig(4, 8, 8, 16_000, 128), 256, 6),
    ("16x4x4, 4 kHz, 256 taps, 12 s", lambda: rig(16, 4, 4, 4_000, 128), 256, 12),
]


def library():
    """Seconds for each call, making the controller included."""

    def simulation(kind):
        return lambda x, plant, taps: an.simulate(x, plant, kind(plant, taps=taps))

    def identify(x, plant, taps):
        return an.identify(x, an.Signal(np.roll(x.samples, 5, 1), x.sample_rate), taps)

    def export(x, plant, taps):
        with tempfile.TemporaryDirectory() as folder:
            an.export(an.FxNLMS(plant.replace(drive_limit=10), taps=taps), folder)

    jobs = {
        f"`simulate`, `{k.__name__}`": simulation(k) for k in (an.FxNLMS, an.Fixed, an.Hybrid, an.Auto)
    } | {
        "`band_bank`": lambda x, plant, taps: an.band_bank(plant, taps),
        "`fit_bank`": lambda x, plant, taps: an.fit_bank(plant, [x], taps),
        "`check`": lambda x, plant, taps: an.check(plant, x, taps=taps),
        "`identify`": identify,
        "`export`": export,
    }
    cases = [
        (noise(seconds, (p := make()).sample_rate, p.references), p, taps) for _, make, taps, seconds in SIZES
    ]
    for job in jobs.values():  # compiles the versions for one channel and for several
        for plant in (rig(1, 1, 1, 16_000, 32), rig(1, 2, 2, 16_000, 32)):
            job(noise(1), plant, 64)

    rows = ((name, *(best(partial(jobs[name], *case), 0) for case in cases)) for name in jobs)
    table(["Call", *(size[0] for size in SIZES)], rows)


def process(arguments, folder, **environment):
    """Seconds and peak MB of one process."""
    start = time.perf_counter()
    child = subprocess.Popen(
        arguments,
        cwd=folder,
        env=os.environ | environment,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = status
    if status:
        sys.exit(f"{arguments} failed")
    return time.perf_counter() - start, usage.ru_maxrss / 1000


def command_table(lines, runs):
    with tempfile.TemporaryDirectory() as folder:
        for name, seconds in {"1s": 1, "13s": 13, "6min": 360, "1h": 3600}.items():
            if any(f"{name}.wav" in line for line in lines):  # in another process, to keep this one small
                write = f"import speed; speed.an.save_audio('{folder}/{name}.wav', speed.noise({seconds}))"
                process([sys.executable, "-c", write], Path(__file__).parent)
        an.save_plant(f"{folder}/room.npz", rig(1, 4, 4, 16_000).replace(drive_limit=10))
        np.savetxt(f"{folder}/path.csv", PAPER.secondary.ravel())
        Path(folder, "study.toml").write_text(
            'plants = ["paper"]\nnoises = ["13s.wav"]\ncontrollers = ["auto", "hybrid"]'
        )
        yardstick, memory = min(process(HEAVY_IMPORTS, folder) for _ in range(3))

        def rows():
            yield f'`python -c "{HEAVY_IMPORTS[2]}"`', yardstick, 1.0, memory
            for line in lines:
                arguments = [sys.executable, "-m", "antinoise", *line.split()]
                seconds, peak = min(process(arguments, folder) for _ in range(runs))
                yield f"`antinoise {line}`", seconds, seconds / yardstick, peak
            if runs > 1:
                seconds, peak = process(arguments, folder, NUMBA_CACHE_DIR=f"{folder}/empty")
                yield "The same, the first time, which compiles", seconds, seconds / yardstick, peak

        table(["Command", "Seconds", "Over the imports", "Peak MB"], rows())


def start():
    command_table(["--help", "simulate 13s.wav --controller hybrid --json", "simulate 13s.wav --out out"], 3)


def commands():
    command_table(
        [
            *(f"simulate {clip}.wav --controller hybrid --json" for clip in ("1s", "6min")),
            "simulate 6min.wav --controller auto --out out",
            "simulate 1h.wav --controller auto --json",
            "simulate 13s.wav --plant room.npz --taps 512 --out out",
            "import --secondary path.csv --rate 16000 --out rig.npz",
            *(
                f"identify --played {c}.wav --recorded {c}.wav --taps 1024 --out s.npz"
                for c in ("1s", "6min")
            ),
            *(f"check {clip}.wav --plant paper --json" for clip in ("13s", "6min")),
            *(f"design {clip} --plant paper --out bank.npz" for clip in ("", "6min.wav")),
            "export --plant room.npz --out c",
            "sweep study.toml --out study",
        ],
        1,
    )


if __name__ == "__main__":
    # Commands first: a child's peak memory counts that of this process, which the other tables fill.
    for name in sys.argv[1:] or ["start", "commands", "peers", "library"]:
        {"peers": peers, "library": library, "commands": commands, "start": start}[name]()
