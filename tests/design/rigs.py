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


def hard_rig(seed, most_unknowns=768):
    """A plant of up to 1x8x8 whose speakers are weak in some bands and much alike, a noise, and taps."""
    rng = np.random.default_rng(seed)
    speakers, microphones = rng.integers(1, 9, 2)

    def paths(inputs, delay):
        echoes = rng.standard_normal((microphones, inputs, 64)) * np.exp(-np.arange(64) / rng.uniform(2, 20))
        echoes = echoes[:, :1] + 10 ** rng.uniform(-2, 1) * echoes
        band = butter(
            rng.integers(1, 4), [rng.uniform(20, 200), rng.uniform(600, 3900)], "band", fs=RATE, output="sos"
        )
        return sosfilt(band, np.pad(echoes, [(0, 0), (0, 0), (delay, 32)]))

    plant = Plant(paths(1, rng.integers(0, 30)), paths(speakers, rng.integers(0, 15)), RATE)
    time, low = np.arange(RATE) / RATE, rng.uniform(60, 1000)
    band = butter(rng.integers(2, 7), [low, low * rng.uniform(1.05, 2)], "band", fs=RATE, output="sos")
    narrow = sosfilt(band, rng.standard_normal(RATE))
    tones = sum(np.sin(2 * np.pi * low * k * time + k) / k for k in range(1, rng.integers(2, 5)))
    sound = [narrow / narrow.std(), tones, tones + 0.1 * narrow / narrow.std()][seed % 3]
    sound = sound + rng.choice([0, 1e-5, 1e-3]) * rng.standard_normal(RATE)
    return plant, Signal(0.1 * sound, RATE), int(min(rng.choice([32, 128, 512]), most_unknowns // speakers))
