"""Playing a sweep from each speaker, and recording what the microphones hear."""

import numpy as np

from antinoise.acoustics.arrays import Array
from antinoise.deploy.card.sound_card import SoundCard
from antinoise.deploy.card.stream import Stream

_KNEE = 1 / 40  # of half the rate


def sweep(length: int, sample_rate: int, level: float) -> Array:
    """A sine that rises from 0 Hz to half the rate, and fades in and out.

    It is exponential, which spends little time on what is shrill, but linear below the knee, which spends
    little on what a small speaker cannot play.
    """
    time = np.arange(length)
    cycles_per_sample = 0.5 * _KNEE * np.expm1(np.log1p(1 / _KNEE) * time / length)
    fade = np.minimum(time / (0.02 * sample_rate), time[::-1] / (0.001 * sample_rate)).clip(0, 1)
    return (level * fade * np.sin(2 * np.pi * np.cumsum(cycles_per_sample))).astype(np.float32)


class Take:
    """Plays `played`, (speakers, time), from a stream's callback, and then silence.

    Both it and `heard` are counted in the callback's own samples, as a controller counts them, so the
    card's latency is in the recording.
    """

    def __init__(self, played: Array, inputs: int) -> None:
        self._played = played
        self.heard = np.zeros((inputs, played.shape[1]), np.float32)
        self._done = self.dropouts = 0

    def process(self, block: Array, dropped: bool) -> Array:
        done, count = self._done, min(block.shape[1], self.heard.shape[1] - self._done)
        out = np.zeros((len(self._played), block.shape[1]), np.float32)
        out[:, :count] = self._played[:, done : done + count]
        self.heard[:, done : done + count] = block[:, :count]
        self.dropouts += dropped and count > 0
        self._done += count
        return out

    def finish(self, stream: Stream) -> None:
        while self._done < self.heard.shape[1]:
            stream.wait(0.02)


def play_and_record(card: SoundCard, sample_rate: int, played: Array) -> tuple[Array, int]:
    """What the card's inputs hear while it plays `played`, (speakers, time), and how many dropouts it had."""
    take = Take(played, len(card.inputs))
    with card.stream(sample_rate, take.process) as stream:
        take.finish(stream)
    return take.heard, take.dropouts
