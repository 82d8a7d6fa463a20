"""All of a simulation but its controller: the noise, the true plant, and what else is heard."""

import copy
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import NamedTuple, TypedDict

import numpy as np

from antinoise import limits
from antinoise.acoustics import spool
from antinoise.acoustics.arrays import LARGEST_VALUE, Array, fit_length
from antinoise.acoustics.noises import wind
from antinoise.acoustics.plant import Plant
from antinoise.acoustics.signal import Signal
from antinoise.errors import InputError
from antinoise.simulation.air.convolve import convolve_into


class Stretch(NamedTuple):
    """Samples `start` to `stop`, during which the true plant is `plant`."""

    start: int
    stop: int
    plant: Plant


class Conditions(TypedDict, total=False):
    """`World`'s keywords, which `simulate` and `compare` pass on when they are given a noise and a plant."""

    speed: Signal | None
    disturbance: Signal | None
    changes: Mapping[float, Plant] | None
    saturation: float | None
    microphone_noise_db: float | None
    wind_db: float | None
    bystander: Signal | None
    seed: int


class World:
    """A case in which any number of controllers can be run, by `simulate` or `compare`.

    Args:
        noise: At the reference microphones, at the plant's rate. With no references, at the error
            microphones. It may be None if there is a `disturbance` and only a `speed` is needed.
        plant: The true one.
        speed: The engine's, for `Orders`.
        disturbance: A recording of the error microphones, in place of the primary path.
        changes: The true plant from each time on, in seconds.
        saturation: The speakers put out ``saturation * tanh(drive / saturation)``.
        microphone_noise_db: White noise in every microphone, relative to its RMS with control off.
        wind_db: Gusts that only the references hear, relative to their RMS without them.
        bystander: Double-talk: sound that only the error microphones hear. It is not scored.
        seed: For the microphone noise and the wind.

    Attributes:
        noise: At the references, (references, time). No rows if there are none, or only a speed was given.
        reference: That, as the reference microphones hear it.
        speed: The engine's, (1, time), or no rows.
        disturbance: At all microphones, the ears too.
        extra: What the error microphones hear besides, and is not scored. No columns if there is none.
    """

    def __init__(
        self,
        noise: Signal | None,
        plant: Plant,
        *,
        speed: Signal | None = None,
        disturbance: Signal | None = None,
        changes: Mapping[float, Plant] | None = None,
        saturation: float | None = None,
        microphone_noise_db: float | None = None,
        wind_db: float | None = None,
        bystander: Signal | None = None,
        seed: int = 0,
    ) -> None:
        if not isinstance(plant, Plant):
            raise InputError(f"the plant must be a Plant, as from load_plant, not {type(plant).__name__}")
        if saturation is not None and not 0 < saturation <= LARGEST_VALUE:
            raise InputError(f"the saturation level must be above zero, not {saturation}")
        if noise is not None or disturbance is None:
            kind = "reference" if plant.references else "microphone"
            _check_signal(noise, "noise", plant, plant.noise_channels, kind)
        if noise is not None and not plant.references:
            if disturbance is not None:
                raise InputError(
                    "with no references, the noise is what the error microphones hear; give that recording "
                    "as the noise, and no disturbance"
                )
            noise, disturbance = None, noise
        self.plant, self.saturation, self.sample_rate = plant, saturation, plant.sample_rate
        self.length = _common_length(plant, noise, disturbance, speed)
        widest = max(plant.microphones, plant.speakers)
        limits.at_most(widest * self.length, limits.MOST_SAMPLES, "samples over all channels")
        self.stretches = _stretches(plant, changes or {}, self.length)
        self.noise = self.reference = self._track(noise)
        self.speed = self._track(speed)
        self._before, self._recorded = self.noise[:, :0], disturbance is not None
        if disturbance is None:
            self.disturbance = self._through_primary(lambda path, rate: 0)
        else:
            self.disturbance = self._track(plant.lined_up(disturbance))
        self.extra = np.zeros((plant.microphones, 0), np.float32)
        if microphone_noise_db is not None:
            if not -200 <= microphone_noise_db <= 60:
                raise InputError(f"microphone noise must be from -200 to 60 dB, not {microphone_noise_db}")
            rng = np.random.default_rng(seed)
            hiss = _hiss(self.noise, microphone_noise_db, rng)
            self.reference = spool.computed(self.length, lambda part: self.noise[:, part] + hiss[:, part])
            self.extra = _hiss(self.disturbance, microphone_noise_db, rng)
        if wind_db is not None:
            if not -200 <= wind_db <= 60:
                raise InputError(f"the wind must be from -200 to 60 dB, not {wind_db}")
            if not len(self.noise):
                raise InputError("wind is heard only by reference microphones, and there are none here")
            rng = np.random.default_rng([seed, 1])  # apart from the hiss, which it leaves as it is
            gusts = [
                level * wind(self.length, self.sample_rate, rng) for level in _levels(self.noise, wind_db)
            ]
            self.reference = self.reference + np.array(gusts, np.float32)
        if bystander is not None:
            _check_signal(bystander, "bystander", plant, plant.microphones if bystander.channels > 1 else 1)
            if not self.extra.size:
                self.extra = spool.silence(*self.disturbance.shape)
            for part in spool.chunks(min(self.length, bystander.length)):
                self.extra[:, part] += bystander.samples[:, part]

    def _track(self, signal: Signal | None) -> Array:
        return (
            spool.silence(0, self.length) if signal is None else spool.shortened(signal.samples, self.length)
        )

    def after(self, noise: Array) -> World:
        """This world, if the end of an earlier `noise`, (references, time), is still in the air."""
        if self._recorded or len(noise) != len(self.noise):
            return self
        world = copy.copy(self)
        world._before = noise
        world.disturbance = world._through_primary(lambda path, rate: 0)
        vars(world).pop("scored", None)
        return world

    @cached_property
    def scored(self) -> Array:
        """The disturbance where results are taken: at the ears, or else at all microphones."""
        return spool.rows(self.disturbance, self.plant.ears) if self.plant.ears else self.disturbance

    @property
    def path_taps(self) -> int:
        """The length of the longest true path."""
        return max(path.shape[2] for stretch in self.stretches for path in stretch.plant.paths.values())

    def disturbance_with(self, lead_in: Callable[[Array, int], int]) -> Array:
        """The disturbance if the last ``lead_in(path, sample_rate)`` taps of a primary path come first."""
        return self.disturbance if self._recorded else self._through_primary(lead_in)

    def _through_primary(self, lead_in: Callable[[Array, int], int]) -> Array:
        disturbance = spool.silence(self.plant.microphones, self.length)
        for start, stop, plant in self.stretches:
            if plant.primary is None:
                raise InputError(
                    "the plant has no primary path; give a recording of the error microphones as the "
                    "disturbance (--disturbance FILE)"
                )
            primary, noise, before = plant.primary, self.noise, self._before
            if lead := lead_in(primary, self.sample_rate):
                early, noise = np.hsplit(fit_length(noise, self.length + lead), [lead])
                primary, before = np.roll(primary, lead, axis=2), np.hstack([before, early])
            convolve_into(disturbance, primary, noise, start, stop, before)
        return disturbance

    def __repr__(self) -> str:
        return f"World({self.length / self.sample_rate:.3g} s on {self.plant})"


def world_of(noise: Signal | World, plant: Plant, conditions: Conditions, *, for_orders: bool) -> World:
    """The world that a call names. `for_orders`, the `noise` may be the whole x, with the speed last."""
    if isinstance(noise, World):
        if conditions:
            raise InputError(f"{', '.join(conditions)}: give that to World, and not beside it")
        return noise
    unsplit = for_orders and conditions.get("disturbance") is not None and conditions.get("speed") is None
    if not (unsplit and isinstance(noise, Signal)):
        return World(noise, plant, **conditions)
    last = noise.channels - 1
    return World(
        noise.pick(*range(last)) if last else None, plant, **conditions | {"speed": noise.pick(last)}
    )


def _check_signal(signal: object, what: str, plant: Plant, channels: int, kind: str = "microphone") -> None:
    if not isinstance(signal, Signal):
        raise InputError(f"the {what} must be a Signal(samples, sample_rate), not {type(signal).__name__}")
    if signal.sample_rate != plant.sample_rate:
        raise InputError(
            f"the {what} is at {signal.sample_rate} Hz and the plant at {plant.sample_rate} Hz; "
            f"use .resample({plant.sample_rate})"
        )
    if signal.channels != channels:
        raise InputError(
            f"the {what} has {signal.channels} channel(s) and the plant {channels} {kind}(s); "
            "choose channels with .pick(...)"
        )


def _common_length(
    plant: Plant, noise: Signal | None, disturbance: Signal | None, speed: Signal | None
) -> int:
    if disturbance is not None:
        _check_signal(disturbance, "disturbance", plant, plant.microphones)
    if speed is not None:
        _check_signal(speed, "speed", plant, 1, "speed signal")
    given = {"noise": noise, "disturbance": disturbance, "speed": speed}
    (first, sound), *others = ((name, signal) for name, signal in given.items() if signal is not None)
    for name, signal in others:
        if abs(sound.length - signal.length) > plant.sample_rate / 100:
            raise InputError(
                f"the {first} lasts {sound.duration_s:.2f} s and the {name} {signal.duration_s:.2f} s; "
                "they must be recorded together, so cut them to the same span"
            )
    return min(signal.length for signal in given.values() if signal is not None)


def _stretches(plant: Plant, changes: Mapping[float, Plant], length: int) -> list[Stretch]:
    plants = {0: plant}
    for time_s, changed in sorted(changes.items()):
        if (changed.layout, changed.sample_rate, changed.ears) != (
            plant.layout,
            plant.sample_rate,
            plant.ears,
        ):
            raise InputError(
                f"the plant from {time_s:g} s on, {changed}, must have the channels and rate of {plant}"
            )
        if not 0 <= time_s < length / plant.sample_rate:
            raise InputError(
                f"a change at {time_s:g} s lies outside the {length / plant.sample_rate:g} s of noise"
            )
        plants[round(time_s * plant.sample_rate)] = changed
    return list(map(Stretch, plants, [*list(plants)[1:], length], plants.values(), strict=True))


def _hiss(signal: Array, level_db: float, rng: np.random.Generator) -> Array:
    """White noise, `level_db` relative to each channel's RMS."""
    hiss = spool.silence(*signal.shape)
    for row, level in zip(hiss, _levels(signal, level_db), strict=True):
        for part in spool.chunks(len(row)):
            row[part] = level * rng.standard_normal(part.stop - part.start, np.float32)
    return hiss


def _levels(signal: Array, level_db: float) -> Array:
    """Each channel's RMS, raised by `level_db`."""
    return np.sqrt(spool.energies(signal) / signal.shape[1]) * 10 ** (level_db / 20)
