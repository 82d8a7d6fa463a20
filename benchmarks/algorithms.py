"""The standard algorithms: ``python benchmarks/algorithms.py [reduction | quiet | peers | own]...``.

`reduction` and `quiet` need the measured data, and `peers` the ``bench`` extra. Times are processor times.
"""

import sys
import time
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
from speed import PAPER, noise, table

import antinoise as an

ADAPTIVE = (an.FxNLMS, an.ModifiedFxLMS, an.FxAP, an.FrequencyFxLMS, an.FxRLS)
SEEDS = range(10, 14)


def reduction():
    """Mean reductions with the defaults and 256 taps, on medleys of real noise."""
    import real

    headphone, medleys = real.headphone(), [real.medley(seed) for seed in SEEDS]
    rigs = {
        "Headphone": (headphone, headphone),
        "Headphone, another wearer's model": (real.headphone("wearer12"), headphone),
        "Duct": (real.duct(),) * 2,
    }

    def row(kind):
        yield f"`{kind.__name__}`"
        for truth, model in rigs.values():
            runs = [an.simulate(medley, truth, kind(model, taps=256)) for medley in medleys]
            diverged = sum(run.diverged_at_s is not None for run in runs)
            yield (
                f"{diverged} diverged" if diverged else f"{np.mean([r.mean_reduction_db for r in runs]):.1f}"
            )
        yield an.macs_per_sample(kind(headphone, taps=256))

    table(["Controller", *rigs, "Multiply-accumulates"], map(row, (*ADAPTIVE, an.Fixed, an.Generated)))


def quiet():
    """How much louder than with control off a noise starts, after 2 s of other sound in a quiet room."""
    import real

    def onsets(kind):
        for seed, plant in product(SEEDS, (real.headphone(), real.duct())):
            other, sound = real.medley(seed, clips=2).samples.reshape(2, -1)[:, :32_000]
            hiss = 1e-5 * np.random.default_rng(seed).standard_normal(32_000)
            reference = an.Signal(np.r_[hiss, sound[:8000]], 16_000)
            for level_db in range(10, 60, 10):
                heard = np.pad(1e-5 * 10 ** (level_db / 20) * other / other.std(), (0, 8000))
                run = an.simulate(reference, plant, kind(plant, taps=256), bystander=an.Signal(heard, 16_000))
                on, off = (
                    each[0, 32_000:].reshape(-1, 160).std(1).max() for each in (run.error, run.disturbance)
                )
                yield 20 * np.log10(on / off)

    table(
        ["Controller", "Worst dB"], ((f"`{kind.__name__}`", f"{max(onsets(kind)):.1f}") for kind in ADAPTIVE)
    )


def in_turn(*jobs, rounds=7):
    """Each job's least time, in ns a sample. A job is a function that prepares a run, and its samples."""
    times = np.empty((rounds, len(jobs)))
    for turn, index in np.ndindex(times.shape):
        prepare, samples = jobs[index]
        run, start = prepare(), time.process_time()
        run()
        times[turn, index] = 1e9 * (time.process_time() - start) / samples
    return times.min(0)


def ours(kind, taps, samples, **options):
    sound = an.Signal(noise(12).samples[:, :samples], 16_000)
    return lambda: partial(an.simulate, sound, PAPER, kind(PAPER, taps=taps, **options)), samples


def peers():
    """Ours close the loop on the paper's plant. The peers only adapt a filter."""
    import adafilt
    import padasip
    from pyroomacoustics import adaptive

    x = noise(12).samples[0].astype(float)
    d = np.convolve(x, PAPER.primary[0, 0])[: len(x)]

    def windowed(kind, taps, samples, **options):
        windows = np.lib.stride_tricks.sliding_window_view(x[: samples + taps - 1], taps)
        return lambda: partial(kind(taps, **options).run, d[:samples], windows), samples

    def stepwise(kind, taps, samples):
        def run(peer):
            for pair in zip(x[:samples], d, strict=False):
                peer.update(*pair)

        return lambda: partial(run, kind(taps)), samples

    def blockwise(taps):
        def run(peer):
            for samples, wanted in zip(x.reshape(-1, 256), d.reshape(-1, 256), strict=True):
                peer.adapt(samples, wanted - peer.filt(samples))

        return lambda: partial(run, adafilt.FastBlockLMSFilter(taps, 256)), len(x)

    def rows(taps):
        few = 2**25 // taps**2
        pairs = {
            ("FxNLMS", "pyroomacoustics NLMS"): (len(x), stepwise(adaptive.NLMS, taps, 4000)),
            ("FxAP", "padasip FilterAP"): (
                32_000,
                windowed(padasip.filters.FilterAP, taps, 2000, mu=0.01, order=4),
            ),
            ("FxRLS", "pyroomacoustics RLS"): (20 * few, stepwise(adaptive.RLS, taps, few)),
            ("FrequencyFxLMS", "adafilt FastBlockLMSFilter"): (len(x), blockwise(taps)),
        }
        for (name, peer), (samples, job) in pairs.items():
            own, other = in_turn(ours(getattr(an, name), taps, samples), job)
            yield f"`{name}`", taps, own, peer, other, other / own

    table(["Ours", "Taps", "ns a sample", "Peer", "ns a sample", "Ratio"], [*rows(256), *rows(1024)])


def own():
    """The example's leaky FxNLMS against the built-in one."""
    sys.path.append(str(Path(__file__).parents[1] / "examples"))
    from own_update_rule import Leaky

    def row(taps):
        times = in_turn(*(ours(kind, taps, 192_000, leak=1e-5) for kind in (an.FxNLMS, Leaky)), rounds=25)
        return taps, *times, times[1] / times[0]

    table(["Taps", "Built in, ns a sample", "Own rule", "Ratio"], map(row, (256, 1024)))


if __name__ == "__main__":
    for name in sys.argv[1:] or ["reduction", "quiet", "peers", "own"]:
        {"reduction": reduction, "quiet": quiet, "peers": peers, "own": own}[name]()
