"""Plants and noises for the design tests."""

import numpy as np
from scipy.signal import butter, sosfilt

from antinoise.acoustics.plant import Plant
from antinoise.acoustics.signal import Signal
from antinoise.files.audio import load_audio
from antinoise.files.importing.assemble import import_plant
from antinoise.files.stored import load_plant

RATE = 8000


def room(references=1, speakers=1, microphones=1, lead=6, seed=0):
    rng = np.random.default_rng(seed)

    def paths(inputs, delay):
        tails = 0.5 * rng.standard_normal((microphones, inputs, 40)) * np.exp(-np.arange(40) / 8)
        tails[..., 0] = 1
        return np.pad(tails, [(0, 0), (0, 0), (delay, 0)])

    return Plant(paths(references, 10 + lead), paths(speakers, 10), RATE)


def band_noise(low_hz, high_hz, seconds=4, channels=1, seed=0):
    white = np.random.default_rng(seed).standard_normal((channels, round(seconds * RATE)))
    sound = sosfilt(butter(2, [low_hz, high_hz], "bandpass", fs=RATE, output="sos"), white)
    return Signal(0.1 * sound / sound.std(), RATE)


def measured(data, name):
    folder = data / "plants"
    if name == "headphone":
        return load_plant(folder / "headphone/wearer01_16k.npz").replace(feedback=None)
    primary, secondary = {
        "duct": ("duct/Pz1.mat", "duct/Sz.mat"),
        "room": ("room_1x4x4/P{microphone}.mat", "room_1x4x4/S{speaker}{microphone}.mat"),
    }[name]
    return import_plant(primary=folder / primary, secondary=folder / secondary, sample_rate=16_000)


def recording(data, name, start_s, stop_s):
    sound = load_audio(data / "noise" / name).pick(0)
    return Signal(
        sound.samples[:, start_s * sound.sample_rate : stop_s * sound.sample_rate], sound.sample_rate
    ).resample(16_000)
