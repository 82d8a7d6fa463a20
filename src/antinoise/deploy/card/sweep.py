"""Playing a sweep from each speaker, and recording what the microphones hear."""

import numpy as np

from antinoise.acoustics.arrays import Array
from antinoise.deploy.card.sound_card import SoundCard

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


def play_and_record(card: SoundCard, sample_rate: int, played: Array) -> tuple[Array, int]:
    """What the card's inputs hear while it plays `played`, (speakers, time), and how many dropouts it had.

    Both are counted in the callback's own samples, as a controller counts them, so the card's latency is
    in the recording.
    """
    length = played.shape[1]
    heard = np.zeros((len(card.inputs), length), np.float32)
    done = dropouts = 0

    def process(block: Array, dropped: bool) -> Array:
        nonlocal done, dropouts
        count = min(block.shape[1], length - done)
        out = np.zeros((len(played), block.shape[1]), np.float32)
        out[:, :count], heard[:, done : done + count] = played[:, done : done + count], block[:, :count]
        done, dropouts = done + count, dropouts + (dropped and count > 0)
        return out

    with card.stream(sample_rate, process) as stream:
        while done < length:
            stream.wait(0.05)
    return heard, dropouts
