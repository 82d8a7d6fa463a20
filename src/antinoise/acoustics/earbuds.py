"""A made-up earbud on made-up ears, from a lumped model. It resembles no product."""

from typing import NamedTuple

import numpy as np

from antinoise import limits
from antinoise.acoustics.arrays import Array
from antinoise.acoustics.passive_loss import PassiveLoss
from antinoise.acoustics.plant import Plant
from antinoise.acoustics.spectra import third_octaves

SYNTHETIC = "synthetic"
_RATE, _TAPS = 48_000, 4096
_HZ = np.fft.rfftfreq(_TAPS, 1 / _RATE)
_SEALED_HZ, _LOOSE_HZ = 45.0, 220.0  # below this, sound leaks past the tip


class Earbuds(NamedTuple):
    wearers: dict[str, Plant]
    handled: dict[str, Plant]  # blocked by a finger, and lying open
    passive_loss: PassiveLoss


def synthetic_earbuds(wearers: int = 8, seed: int = 0) -> Earbuds:
    """Ears that differ in their seal and their canal. Of four or more, the last fits loosely."""
    count, rng = limits.whole_number(wearers, "the number of wearers", 1, 256), np.random.default_rng(seed)
    worn = {}
    for number in range(1, count + 1):
        leak, canal, volume, shell = np.exp(rng.normal(0, [0.3, 0.12, 0.12, 0.15]))
        leak_hz = leak * (_LOOSE_HZ if number == count >= 4 else _SEALED_HZ)
        worn[f"{SYNTHETIC} wearer {number}"] = _earbud(leak_hz, 4200 * canal, volume, 330 * shell)
    handled = {
        f"{SYNTHETIC} blocked": _earbud(20, 5500, 0.7, 250),
        f"{SYNTHETIC} open": _earbud(1500, 3200, 1.3, 330),
    }
    hz = third_octaves(_RATE).nominal_hz
    gains = np.median([abs(np.fft.rfft(plant.paths["primary"][0, 0])) for plant in worn.values()], axis=0)
    return Earbuds(worn, handled, PassiveLoss(hz, -20 * np.log10(np.interp(hz, _HZ, gains))))


def _earbud(leak_hz: float, canal_hz: float, volume: float, shell_hz: float) -> Plant:
    canal = _pair(canal_hz, 0.5) / _pair(canal_hz, 0.15)
    seal = _s(leak_hz) / (1 + _s(leak_hz))
    driver = _s(45) ** 2 / _pair(45, 0.8) * (1 + _s(1100)) / (1 + _s(380 / volume)) / _pair(9000, 0.6)
    shell = (1 + _s(2500)) / _pair(shell_hz + leak_hz, 0.9) * (1 + _s(900)) / _pair(7000, 0.7)
    vent = 0.004 * _s(1500) / (1 + _s(1500)) / _pair(8000, 0.5)
    return Plant(
        primary=_taps(shell * canal, delay=5),
        secondary=_taps(1.4 / volume * driver * seal * canal, delay=3),
        feedback=_taps(vent, delay=3),
        sample_rate=_RATE,
    )


def _s(corner_hz: float) -> Array:
    """Laplace's variable over a corner frequency, through the bilinear transform so that paths are causal."""
    return 1j * np.tan(np.pi * _HZ / _RATE) / np.tan(np.pi * corner_hz / _RATE)


def _pair(hz: float, damping: float) -> Array:
    return 1 + 2 * damping * _s(hz) + _s(hz) ** 2


def _taps(response: Array, delay: int) -> Array:
    return np.append(np.zeros(delay), np.fft.irfft(response)[: _TAPS - delay])
