"""The plants' frequency responses, with the chip's latency, on the grids of the search and the audit."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from antinoise import limits
from antinoise.acoustics.arrays import Array, fit_length, power_of_two
from antinoise.acoustics.plant import Plant
from antinoise.design.tuning.tuning import check_one_ear
from antinoise.errors import InputError

Plants = Plant | Sequence[Plant] | Mapping[str, Plant]
MOST_PLANTS = 256
_MOST_POINTS = 2**25  # over all plants, on the fine grid
_BIN_HZ = 1.5  # finer than the sharpest resonance that a filter may have at 20 Hz
CIRCULAR_S = 0.15  # a primary path this long may have come from a circular measurement
_FINE_HZ = 0.5
_OVERSAMPLING = 4
_STEP = 0.12  # between points of a thinned grid: how far a path may move, as a fraction of its size
_STEP_OCTAVES = 1 / 16
_FAINT = 0.15  # of a path's peak; what is fainter barely moves the loop, and is often measurement noise
_FAINT_LEAK = 0.02  # of the secondary paths' peak


class Paths(NamedTuple):
    """Responses, (plants, frequencies). `feedback` is the acoustic path from speaker to reference."""

    hz: Array
    secondary: Array
    feedback: Array

    def loop(self, feedforward: Array, feedback: Array) -> Array:
        """The gain around the loop, opened at the drive, given the filters' responses."""
        return self.secondary * feedback + self.feedback * feedforward

    def pick(self, plants: Array | slice = slice(None), points: Array | slice = slice(None)) -> Paths:
        return Paths(self.hz[points], self.secondary[plants][:, points], self.feedback[plants][:, points])

    def with_feedforward_off(self) -> Paths:
        """These plants, then those whose feedback path is loud enough to count, again without it."""
        loud = self.secondary[abs(self.feedback).max(1) > _FAINT_LEAK * abs(self.secondary).max()]
        return Paths(self.hz, np.vstack([self.secondary, loud]), np.vstack([self.feedback, 0 * loud]))

    def thinned(self, most: int) -> Paths:
        """At most about `most` points, closest where some path changes fastest."""
        size = abs(self.secondary)
        size = np.maximum(size, _FAINT * size.max(1, keepdims=True))
        moves = (abs(np.diff(self.secondary)) / size[:, 1:]).max(0) / _STEP
        octaves = np.diff(np.log2(self.hz + 4 * _FINE_HZ)) / _STEP_OCTAVES
        distance = np.append(0, np.cumsum(np.maximum(moves, octaves)))
        marks = np.linspace(0, distance[-1], min(most, int(distance[-1]) + 2))
        return self.pick(points=np.unique(np.searchsorted(distance, marks)))


@dataclass(frozen=True, eq=False)
class Ears:
    """The wearers, and after them the plants that need only stay stable."""

    names: tuple[str, ...]
    chip_rate: int
    fine: Paths  # of every plant, dense enough to follow the loop around the origin
    bins: Paths  # of the wearers
    primary: Array  # (wearers, bins)

    @property
    def wearers(self) -> int:
        return len(self.primary)

    @property
    def top_hz(self) -> float:
        return float(self.fine.hz[-1])

    def beyond(self, margin_db: float) -> tuple[Array, float]:
        """Frequencies above the measurements, and the most gain that a filter may have there.

        Nothing is known of them, so the speaker is taken to stay as loud as it is in the top octave.
        """
        loudest = abs(self.fine.secondary[:, len(self.fine.hz) // 2 :]).max()
        return np.geomspace(self.top_hz, self.chip_rate / 2, 12), 10 ** (-margin_db / 20) / (loudest + 1e-30)

    def without(self, wearers: Array) -> Ears:
        kept = np.delete(np.arange(len(self.names)), wearers)
        worn = kept[kept < self.wearers]
        return replace(
            self,
            names=tuple(self.names[index] for index in kept),
            fine=self.fine.pick(kept),
            bins=self.bins.pick(worn),
            primary=self.primary[worn],
        )


def named_plants(plants: Plants, noun: str) -> dict[str, Plant]:
    if isinstance(plants, Mapping):
        return dict(plants)
    several = [plants] if isinstance(plants, Plant) else plants
    return {f"{noun} {number}": plant for number, plant in enumerate(several, 1)}


def measure_ears(
    wearers: Mapping[str, Plant], others: Mapping[str, Plant], chip_rate: int, latency_ms: float
) -> Ears:
    """A wearer with no primary path is taken to hear the noise as it is."""
    named = [*wearers.items(), *((name, plant) for name, plant in others.items() if name not in wearers)]
    if not wearers:
        raise InputError("give at least one plant")
    limits.at_most(len(named), MOST_PLANTS, "plants")
    rate = named[0][1].sample_rate
    for name, plant in named:
        check_one_ear(plant, name)
        if plant.sample_rate != rate:
            raise InputError(
                f"{name} is at {plant.sample_rate} Hz and {named[0][0]} at {rate} Hz; import them at one rate"
            )
    plants = [plant for _, plant in named]
    taps = max(path.shape[2] for plant in plants for path in plant.paths.values())
    fine_size = power_of_two(max(rate / _FINE_HZ, _OVERSAMPLING * (taps + latency_ms * rate / 1000)))
    limits.at_most(len(plants) * fine_size // 2, _MOST_POINTS, "plants times frequencies (use shorter paths)")
    size = power_of_two(max(rate / _BIN_HZ, taps))

    def spectra(paths: list[Array | None], size: int, missing: float) -> Array:
        rows = [fit_length(np.array([missing]) if path is None else path.ravel(), size) for path in paths]
        return np.fft.rfft(rows)[:, : int(size * min(1, chip_rate / rate)) // 2 + 1]

    def paths(plants: list[Plant], size: int) -> Paths:
        secondary = spectra([plant.secondary for plant in plants], size, 0.0)
        hz = np.arange(secondary.shape[1]) * (rate / size)
        delay = np.exp(-2j * np.pi * hz * latency_ms / 1000)
        return Paths(hz, delay * secondary, delay * spectra([plant.feedback for plant in plants], size, 0.0))

    worn = list(wearers.values())
    return Ears(
        tuple(name for name, _ in named),
        chip_rate,
        paths(plants, fine_size),
        paths(worn, size),
        spectra([_unwrapped(plant.primary, rate, size) for plant in worn], size, 1.0),
    )


def lead_in(primary: Array, sample_rate: int) -> int:
    """How many of a long path's last taps come before time zero: those after the quietest part of its tail.

    Measured as a ratio of spectra, a path is circular.
    """
    if primary.size < CIRCULAR_S * sample_rate:
        return 0
    taps = primary.ravel()
    start = max(len(taps) // 2, int(abs(taps).argmax()))
    blocks = np.array_split(np.arange(start, len(taps)), min(16, len(taps) - start))
    quietest = min(blocks, key=lambda block: np.mean(taps[block] ** 2))
    return len(taps) - 1 - int(quietest[-1]) if taps[quietest[-1] + 1 :].any() else 0


def _unwrapped(primary: Array | None, sample_rate: int, size: int) -> Array | None:
    """The path padded to `size`, with its lead-in still last."""
    if primary is None:
        return None
    return np.insert(primary, primary.size - lead_in(primary, sample_rate), np.zeros(size - primary.size))
