"""A rig as a sound card meets it. Its air adds."""

import time
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

import antinoise as an
from antinoise.acoustics.arrays import fit_length
from antinoise.deploy.card.sound_card import SoundCard
from antinoise.deploy.card.stream import Stream

RATE = 16_000


def path(delay, *taps):
    return np.r_[np.zeros(delay), taps]


SPEAKER = path(5, -0.9, 0.35, 0.1, -0.05)
DUCT = (0.6, 0.3, -0.2, 0.1)


def rig(lead, **more):
    """The acoustic paths alone. The noise takes `lead` samples from one microphone to the other."""
    return an.Plant(path(lead, *DUCT), SPEAKER, RATE, **more)


def with_card(plant, block):
    """The plant that a controller sees through a card that plays each block a block late."""
    return plant.with_latency(1000 * block / RATE)


def hiss(level=0.05, seed=1):
    rng = np.random.default_rng(seed)
    return lambda n: level * rng.standard_normal(len(n))


def tone(hz=310, level=0.1):
    return lambda n: level * np.sin(2 * np.pi * hz / RATE * n)


def silence(n):
    return np.zeros(len(n))


class Through:
    """Paths, (outputs, inputs, taps), a block at a time."""

    def __init__(self, paths):
        self.paths, self.past = paths, np.zeros((paths.shape[1], paths.shape[2] - 1))

    def __call__(self, block):
        sound = np.hstack([self.past, block])
        self.past = sound[:, block.shape[1] :]
        return np.array(
            [sum(np.convolve(s, p, "valid") for s, p in zip(sound, row, strict=True)) for row in self.paths]
        )


class Air:
    """From the speakers' block to the microphones': references, then errors."""

    def __init__(self, plant, noise=silence, floor=1e-5, keep=True):
        self.plant, self.noise, self.floor, self.keep = plant, noise, floor, keep
        self.paths = {name: Through(paths) for name, paths in plant.paths.items()}
        self.samples, self.started, self.log, self.rng = 0, 0, [], np.random.default_rng(0)

    def __call__(self, played):
        n = self.samples + np.arange(played.shape[1])
        reference = np.array([self.noise(n) for _ in range(self.plant.references)])
        off = self.paths["primary"](reference)
        on = off + self.paths["secondary"](played)
        if "feedback" in self.paths:
            reference = reference + self.paths["feedback"](played)
        self.samples += len(n)
        if self.keep:
            self.log.append((off, on, played.copy()))
        heard = np.vstack([reference, on])
        return heard + self.floor * self.rng.standard_normal(heard.shape)

    def tracks(self):
        """The error microphones with control off and on, and the speakers."""
        return [np.hstack(track) for track in zip(*list(self.log), strict=True)]

    def reduction_db(self, last_s=1.0, skip_s=0.1):
        """Over the end of the time for which the speakers played, less their fading out."""
        off, on, played = self.tracks()
        end = np.flatnonzero(played.any(0))[-1] - round(skip_s * RATE)
        part = slice(end - round(last_s * RATE), end)
        return 10 * np.log10(np.sum(off[:, part] ** 2) / np.sum(on[:, part] ** 2))


@dataclass(frozen=True)
class AirCard(SoundCard):
    """A card whose callback runs whenever its stream is waited on, `pause_s` apart.

    `meddle(number, block)` may change what is heard. The blocks whose numbers are in `dropped` are lost.
    Those numbers and the air's log start afresh when the stream gets another callback.
    """

    block_size: int = 64
    air: Air = None
    dropped: tuple = ()
    meddle: object = None
    pause_s: float = 0.0

    def check(self, sample_rate):
        pass

    def likely_rate(self):
        return RATE

    @contextmanager
    def stream(self, sample_rate, process):
        yield _AirStream(self, process)


class _AirStream(Stream):
    def __init__(self, card, process):
        super().__init__(card.inputs, card.speakers, process)
        self.card, self.first_process = card, process
        self.played = np.zeros((card.block_size, max(card.speakers, default=0) + 1), np.float32)

    def wait(self, seconds):
        for _ in range(max(1, round(seconds * RATE / self.card.block_size))):
            self.run_block()
        super().wait(self.card.pause_s)

    def run_block(self):
        card = self.card
        if self.process != self.first_process:  # `live` has measured the latency, and starts its loop
            self.first_process, card.air.log, card.air.started = self.process, [], card.air.samples
        number = (card.air.samples - card.air.started) // card.block_size
        heard = np.zeros((card.block_size, max(card.inputs) + 1), np.float32)
        speakers = list(card.speakers) or [0]
        heard[:, card.inputs] = card.air(self.played[:, speakers].T)[: len(card.inputs)].T
        if card.meddle:
            card.meddle(number, heard)
        self.played[:] = 0 if number in card.dropped else np.nan  # a buffer holds anything at first
        if number not in card.dropped:
            self.duplex(heard, self.played, card.block_size, None, number - 1 in card.dropped)
        assert not np.delete(self.played, speakers, 1).any()


def until(condition, seconds=20):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)


def misalignment_db(found, expected):
    taps = max(found.shape[-1], expected.shape[-1])
    difference = fit_length(found, taps) - fit_length(expected, taps)
    return 10 * np.log10(np.sum(difference**2) / np.sum(expected**2))
