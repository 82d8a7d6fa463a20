"""How well Auto cancels: ``python benchmarks/auto.py [cases] [parts] [drift]``. Prints Markdown tables."""

import sys

import numpy as np
import real

import antinoise as an
from antinoise.control.auto import PARTS
from antinoise.design.fitting.convolution import convolve

HISS_DB = -50  # in each microphone


def generated_room(seed, rate, speakers=1, microphones=1):
    """Sparse echoes that die away in 60 ms, through a speaker that is mute in the deep bass."""
    rng, taps = np.random.default_rng(seed), round(0.06 * rate)

    def paths(inputs, delay_ms):
        echoes = rng.standard_normal((microphones, inputs, taps)) * (
            rng.random((microphones, inputs, taps)) < 0.1
        )
        echoes *= 0.3 * np.exp(-6 * np.arange(taps) / taps)
        echoes[..., 0] = rng.uniform(0.6, 1, (microphones, inputs)) + np.eye(microphones, inputs)
        return np.pad(echoes, [(0, 0), (0, 0), (round(delay_ms * rate / 1000), 0)])

    pole = 1 - 2 * np.pi * 60 / rate
    speaker = np.diff(pole ** np.arange(taps // 2), prepend=0)
    return an.Plant(paths(1, 6), np.apply_along_axis(np.convolve, 2, paths(speakers, 1.5), speaker), rate)


def bound(noise, plant, disturbance, taps):
    """The mean reduction of the least-squares fixed filter for each clip, given the true paths."""
    clip, history, seconds = real.CLIP_S * plant.sample_rate, taps + plant.secondary.shape[2], []
    for start in range(0, noise.length, clip):
        span, skip = slice(max(0, start - history), start + clip), min(start, history)
        x, d = noise.samples[:, span], disturbance[:, span]
        error = d - convolve(
            plant.secondary, convolve(an.fit_filter(x, d, plant.secondary, taps, skip=skip), x)
        )
        seconds.extend(an.metrics.reduction_db(d[:, skip:], error[:, skip:], plant.sample_rate))
    return np.mean(seconds)


def noisy(noise, plant):
    """The disturbance with a floor that nothing can cancel."""
    clean = convolve(plant.primary, noise.samples)
    floor = np.random.default_rng(0).standard_normal(clean.shape) * clean.std() * 10 ** (HISS_DB / 20)
    return an.Signal(clean + floor, plant.sample_rate)


def loudest_db(run):
    on, off = (an.metrics.window_power(s, run.sample_rate // 100).max() for s in (run.error, run.disturbance))
    return 10 * np.log10(on / off)


def row(*cells):
    print(
        "|", " | ".join(f"{cell:.1f}" if isinstance(cell, float) else cell for cell in cells), "|", flush=True
    )


def header(*cells):
    row(*cells)
    print("|---" * len(cells) + "|")


def cases():
    """Three medleys on each plant."""
    worn = real.headphone
    header("Plant", "Model", "Fixed", "Hybrid", "Auto", "Bound", "Loudest 10 ms")
    for seed, (name, truth, told, model, taps) in enumerate(
        [
            ("Duct", real.duct(), "exact", real.duct(), 1024),
            ("Duct at 8 kHz", *(p := real.duct().resample(8000), "exact", p), 1024),
            ("Duct at 4 kHz", *(p := real.duct().resample(4000), "exact", p), 256),
            ("Headphone at 48 kHz", *(p := worn(rate="48k"), "exact", p), 1024),
            ("Headphone, wearer 2", worn("wearer02"), "wearer 1", worn(), 1024),
            ("Headphone, wearer 1", worn(), "wearer 2", worn("wearer02"), 1024),
            ("Headphone, loose", worn("wearer12"), "wearer 2", worn("wearer02"), 1024),
            ("Headphone, wearer 1", worn(), "loose", worn("wearer12"), 1024),
            ("Room 1x4x4", real.room(), "exact", real.room(), 512),
            ("Generated room", *(p := generated_room(1, 16_000), "exact", p), 1024),
            (
                "Generated room, 8 kHz",
                *(p := generated_room(2, 8000), "no primary path", p.replace(primary=None)),
                1024,
            ),
            ("Generated room 1x2x2, 4 kHz", *(p := generated_room(3, 4000, 2, 2), "exact", p), 512),
        ]
    ):
        means, loudest = [], []
        for noise in (real.medley(3000 + 100 * seed + take, truth.sample_rate) for take in range(3)):
            disturbance = noisy(noise, truth)
            kinds = [an.Auto] if model.primary is None else [an.Fixed, an.Hybrid, an.Auto]
            recorded = an.Signal(np.roll(disturbance.samples, -truth.lead_in, 1), truth.sample_rate)
            runs = [an.simulate(noise, truth, kind(model, taps=taps), disturbance=recorded) for kind in kinds]
            figures = [np.nan if run.mean_reduction_db is None else run.mean_reduction_db for run in runs]
            means.append([*figures, bound(noise, truth, disturbance.samples, taps)])
            loudest.append(loudest_db(runs[-1]))
        row(name, told, *[""] * (3 - len(kinds)), *np.mean(means, 0), max(loudest))


def parts():
    """Each part of Auto switched off in turn."""
    duct, worn, noise = real.duct(), real.headphone(), real.medley(7)
    rate, car = 48_000, real.PLANTS / "car"
    road, cabin = (an.load_audio(car / f"{name}.wav").pick(0) for name in ("reference", "disturbance"))
    seat = an.Plant(secondary=np.load(car / "secondary_path.npy"), sample_rate=rate)
    limited, leak = duct.replace(drive_limit=0.25), 0.1 * np.pad(duct.secondary.ravel(), (40, 0))

    def mean(run):
        return "diverges" if run.mean_reduction_db is None else run.mean_reduction_db

    def worst_band(run):
        off, on = (
            an.spectra.spectra_by_second(s, run.sample_rate).third_octave[1:].sum(0)
            for s in (run.disturbance, run.error)
        )
        return float(an.metrics.ratio_db(off, on).min())

    def peak(run):
        return "diverges" if run.diverged_at_s else float(loudest_db(run))

    columns = {
        "Duct": (noise, duct, duct, mean),
        "Loose fit": (noise, real.headphone("wearer12"), worn, mean),
        "Reversed speaker": (noise, duct.replace(secondary=-duct.secondary), duct, mean),
        "Car, worst band": (road, seat, seat, worst_band),
        "Drive limit": (noise, limited, limited, mean),
        "Howl, loudest 10 ms": (noise, duct.replace(feedback=leak), duct, peak),
    }
    header("Switched off", *columns)
    for name, options in {
        "nothing": {},
        **{p: {"without": [p]} for p in PARTS},
        "FxNLMS": {"step_size": 0},
    }.items():
        runs = (
            measure(
                an.simulate(
                    x, truth, an.Auto(model, **options), disturbance=cabin if x is road else noisy(x, truth)
                )
            )
            for x, truth, model, measure in columns.values()
        )
        row(name, *runs)


def drift():
    """Ten minutes: one medley of 24 s, 25 times."""
    header("Plant", "Second pass", "Last pass", "Worst pass")
    noise = an.Signal(np.tile(real.medley(8).samples, 25), 16_000)
    for name, truth, model in [
        ("Duct", real.duct(), real.duct()),
        ("Loose fit", real.headphone("wearer12"), real.headphone()),
    ]:
        run = an.simulate(noise, truth, an.Auto(model), disturbance=noisy(noise, truth))
        passes = run.reduction_db().reshape(25, -1).mean(1)
        row(name, passes[1], passes[-1], passes[1:].min())


if __name__ == "__main__":
    for table in sys.argv[1:] or ["cases", "parts", "drift"]:
        {"cases": cases, "parts": parts, "drift": drift}[table]()
        print()
