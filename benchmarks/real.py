"""The measured paths and recordings in the folder that ANTINOISE_DATA names."""

import os
import sys
from pathlib import Path

import numpy as np

import antinoise as an

DATA = Path(os.environ.get("ANTINOISE_DATA") or sys.exit("set ANTINOISE_DATA to the data folder"))
PLANTS = DATA / "plants"
CLIP_S = 4


def duct():
    return an.import_plant(
        primary=PLANTS / "duct/Pz1.mat", secondary=PLANTS / "duct/Sz.mat", sample_rate=16_000
    )


def room():
    folder = PLANTS / "room_1x4x4"
    return an.import_plant(
        primary=folder / "P{microphone}.mat",
        secondary=folder / "S{speaker}{microphone}.mat",
        sample_rate=16_000,
    )


def headphone(fit="wearer01", rate="16k"):
    return an.load_plant(PLANTS / f"headphone/{fit}_{rate}.npz")


def recording(name, rate=16_000):
    return an.load_audio(DATA / name).pick(0).resample(rate)


def medley(seed, rate=16_000, clips=6):
    """Clips from random places in randomly chosen recordings, at levels up to 12 dB apart."""
    rng, names, parts = np.random.default_rng(seed), sorted(p.name for p in (DATA / "noise").iterdir()), []
    sounds = {}
    for name in rng.choice(names, clips, replace=clips > len(names)):
        if name not in sounds:
            sounds[name] = recording(f"noise/{name}", rate).samples[0]
        start = rng.integers(max(1, len(sounds[name]) - CLIP_S * rate))
        clip = np.resize(sounds[name][start:], CLIP_S * rate)
        parts.append(clip / clip.std() * 0.1 * 2 ** rng.uniform(-1, 1))
    return an.Signal(np.concatenate(parts), rate)
