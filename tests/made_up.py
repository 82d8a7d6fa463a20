"""Generated plants and noises for the tests of the controllers."""

import numpy as np
from scipy import signal

import antinoise as an

RATE = 8000


def echoing(rng, shape, delay, taps=48):
    """Paths with a clear first arrival after `delay` samples, and a decaying tail."""
    paths = 0.3 * rng.standard_normal((*shape, taps)) * np.exp(-np.arange(taps) / (taps / 8))
    paths[..., 0] = np.eye(*shape) + 0.3
    return np.pad(paths, [(0, 0), (0, 0), (delay, 0)])


def room(references=1, speakers=1, microphones=1, *, seed=0, rate=RATE, **more):
    rng = np.random.default_rng(seed)
    primary, secondary = echoing(rng, (microphones, references), 24), echoing(rng, (microphones, speakers), 4)
    return an.Plant(primary, secondary, rate, **more)


def rumble(seconds, channels=1, *, seed=1, rate=RATE):
    """Noise that falls with frequency, at RMS 0.1."""
    white = np.random.default_rng(seed).standard_normal((channels, round(seconds * rate)))
    noise = signal.lfilter([1], [1, -0.8], white)
    return an.Signal(0.1 * noise / noise.std(), rate)


def stepped(controller):
    """The same controller, seen only through `step`."""

    class Wrapper:
        step = controller.step

    return Wrapper()
