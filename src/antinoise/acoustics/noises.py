"""Generated stand-ins for real noise."""

from collections.abc import Callable

import numpy as np

from antinoise import limits
from antinoise.acoustics.arrays import Array
from antinoise.acoustics.signal import Signal


def synthetic_noise(sample_rate: int = 16_000, *, channels: int = 1, seed: int = 0) -> Signal:
    """Six seconds of a synthetic aircraft, then six of synthetic traffic. Channels are independent."""
    rate, rng = limits.checked_rate(sample_rate), np.random.default_rng(seed)
    rows = [np.concatenate([aircraft(6, rate, rng), traffic(6, rate, rng)]) for _ in range(channels)]
    return Signal(np.array(rows), rate)


def aircraft(duration_s: float, sample_rate: int, rng: np.random.Generator) -> Array:
    """A jet passing: a roar that swells, and a fan whine that falls in pitch. RMS 0.1."""
    length = round(duration_s * sample_rate)
    passage = np.linspace(-1, 1, length)
    roar = coloured(length, sample_rate, rng, lambda hz: _between(hz, 60, 700, slope=1))
    hiss = coloured(length, sample_rate, rng, lambda hz: _between(hz, 1200, 4000, slope=2))
    whine = harmonics(1650 * (1 - 0.09 * np.tanh(3 * passage)), (1, 0.4, 0.15), sample_rate, rng)
    turbulence = 1 + 0.15 * coloured(length, sample_rate, rng, lambda hz: _between(hz, 0.5, 4, slope=2))
    swell = 1 / np.hypot(1, 1.8 * passage)
    return _at_level(swell * turbulence * (roar + 0.3 * swell * hiss + 0.2 * whine))


def traffic(duration_s: float, sample_rate: int, rng: np.random.Generator) -> Array:
    """A road: steady rumble, and every two seconds or so a vehicle's engine and tyres. RMS 0.1."""
    length = round(duration_s * sample_rate)
    time = np.arange(length) / sample_rate
    sound = coloured(length, sample_rate, rng, lambda hz: _between(hz, 40, 350, slope=1.5))
    tyres = coloured(length, sample_rate, rng, lambda hz: _between(hz, 500, 1100, slope=3))
    for nearest_s in np.arange(0.5, duration_s, 2.0):
        distance = (time - nearest_s - rng.uniform(-0.4, 0.4)) / rng.uniform(0.4, 0.9)
        near = np.abs(distance) < 8
        firing_hz = rng.uniform(45, 110) * (1 - 0.04 * np.tanh(distance[near]))
        engine = harmonics(firing_hz, tuple(1 / np.arange(1, 9)), sample_rate, rng)
        sound[near] += rng.uniform(0.6, 1.2) * (engine + tyres[near]) / (1 + distance[near] ** 2)
    return _at_level(sound)


def wind(length: int, sample_rate: int, rng: np.random.Generator) -> Array:
    """Turbulence on a microphone: a rumble that falls by 9 dB an octave from 50 Hz, in gusts. RMS 1."""
    whole = max(length, 4 * sample_rate)  # long enough to hold a gust
    rumble = coloured(whole, sample_rate, rng, lambda hz: _between(hz, 5, 50, slope=1.5))
    gusts = np.exp(0.5 * coloured(whole, sample_rate, rng, lambda hz: _between(hz, 0.1, 1, slope=2)))
    sound = (gusts * rumble)[:length]
    return sound / np.sqrt(np.mean(sound**2))


def coloured(
    length: int, sample_rate: int, rng: np.random.Generator, amplitude: Callable[[Array], Array]
) -> Array:
    """Gaussian noise of unit RMS whose spectrum follows `amplitude(hz)`."""
    spectrum = np.fft.rfft(rng.standard_normal(length)) * amplitude(np.fft.rfftfreq(length, 1 / sample_rate))
    noise = np.fft.irfft(spectrum, length)
    return noise / noise.std()


def harmonics(
    pitch_hz: Array, amplitudes: tuple[float, ...], sample_rate: int, rng: np.random.Generator
) -> Array:
    """A tone that follows `pitch_hz`, with those of its overtones that lie below half the rate."""
    phase = (2 * np.pi * (np.cumsum(pitch_hz) / sample_rate % 1)).astype(np.float32)
    tone = np.zeros(len(phase))
    for order, amplitude in enumerate(amplitudes, 1):
        if order * pitch_hz.max() < sample_rate / 2:
            tone += amplitude * np.sin(order * phase + rng.uniform(0, 2 * np.pi))
    return tone


def _between(hz: Array, low_hz: float, high_hz: float, slope: float) -> Array:
    """An amplitude that rises by 12 dB an octave to `low_hz` and falls by 6 x `slope` from `high_hz`."""
    return hz**2 / (hz**2 + low_hz**2) / np.hypot(1, (hz / high_hz) ** slope)


def _at_level(sound: Array) -> Array:
    return 0.1 * sound / sound.std()
