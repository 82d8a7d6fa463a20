"""From the speakers to the microphones, and the loop closed around a controller."""

import math
from typing import Final

import numpy as np

from antinoise.acoustics import spool
from antinoise.acoustics.arrays import Array
from antinoise.acoustics.plant import Plant
from antinoise.control.sample.loop import Loop, begin_block, flush, next_drive, take_errors
from antinoise.dsp.fir import Fir, Line, add_onset, advance, at, filter_block, put
from antinoise.native.compiler import inlined, per_sample
from antinoise.native.parts import Part, Rows, Words, zeros
from antinoise.native.vectors import BLOCK, load_block, load_some, store


class Air(Part):
    """The true paths, and the sound under way."""

    saturation: Final[float]
    runaway: Final[float]
    secondary: Fir
    feedback: Fir
    played: Line  # what the speakers put out
    history: int
    done: int  # samples of this block
    arriving: Rows  # the anti-noise that is due in it
    leaking: Rows  # and what the references hear of the speakers
    diverged: bool

    def __init__(self, plant: Plant, played: Array, saturation: float | None, runaway: float) -> None:
        """`played`, (speakers, time), is what the speakers put out before now: at least a path's length."""
        self.saturation, self.runaway, self.history = saturation or 0, runaway, played.shape[1]
        feedback = (
            np.zeros((plant.references, plant.speakers, 1)) if plant.feedback is None else plant.feedback
        )
        self.secondary, self.feedback = Fir(plant.secondary), Fir(feedback)
        self.played = line = Line(plant.speakers, self.history)
        line.samples[:, line.now - self.history : line.now] = played
        self.arriving, self.leaking = zeros(plant.microphones, BLOCK), zeros(plant.references, BLOCK)

    @property
    def recently_played(self) -> Array:
        end = self.played.now + self.done
        return self.played.samples[:, end - self.history : end].copy()


class Tracks(Part):
    """A whole run's signals, (channels, time)."""

    references: Final[int]
    microphones: Final[int]
    mapped: Final[bool]  # whether any of them is an ear
    reference: Rows  # no rows if the controller takes none
    speed: Rows  # likewise
    disturbance: Rows
    extra: Rows  # heard by the error microphones but not scored; no columns if there is none
    drive: Rows
    error: Rows
    place: Words  # of each microphone among the errors that the controller gets; -1 for an ear
    heard: Rows  # for a controller in Python, its next references, speed and errors

    def __init__(
        self, plant: Plant, reference: Array, speed: Array, disturbance: Array, extra: Array
    ) -> None:
        self.reference, self.speed, self.disturbance, self.extra = reference, speed, disturbance, extra
        self.references, self.microphones = len(reference), len(disturbance)
        self.drive = spool.silence(plant.speakers, disturbance.shape[1])
        self.error = spool.silence(*disturbance.shape)
        self.mapped = bool(plant.ears)
        self.place = np.full(plant.microphones, -1, np.int32)
        self.place[list(plant.monitors)] = range(len(plant.monitors))
        self.heard = zeros(len(reference) + len(speed) + len(plant.monitors), BLOCK)


@inlined
def _sound_ahead(air: Air, tracks: Tracks, n: int, count: int, inputs: Rows) -> None:
    """Put a block's references and speed in `inputs`, and work out what earlier drives add to its errors."""
    advance(air.played, air.done)
    air.done = 0
    filter_block(air.arriving, count, air.secondary, air.played)
    filter_block(air.leaking, count, air.feedback, air.played)
    for j in range(tracks.references):
        store(inputs[j], 0, load_some(tracks.reference[j][n:], count) - load_block(air.leaking[j], 0))
    for j in range(len(tracks.speed)):
        store(inputs[tracks.references + j], 0, load_some(tracks.speed[j][n:], count))


@inlined
def _play(air: Air, tracks: Tracks, n: int, speakers: int, errors: Rows) -> bool:
    """Play drive n, and put what the controller hears of it in column 0 of `errors`. False at a runaway."""
    t = air.done
    for k in range(speakers):
        y = tracks.drive[k][n]
        if air.saturation > 0:
            y = air.saturation * math.tanh(y / air.saturation)
        put(air.played, k, t, y)
    air.done += 1
    for m in range(tracks.microphones):
        anti_noise = 0.0
        for k in range(speakers):
            y = at(air.played, k, t)[0]
            anti_noise = add_onset(air.arriving[m], air.secondary, m * speakers + k, t, y)
        error = tracks.disturbance[m][n] - anti_noise
        if not abs(error) <= air.runaway:
            air.diverged = True
            return False
        tracks.error[m][n] = error
        place = tracks.place[m] if tracks.mapped else m
        if place >= 0:
            errors[place][0] = error + tracks.extra[m][n] if tracks.extra.shape[1] > 0 else error
    return True


@per_sample
def close_loop(loop: Loop, air: Air, tracks: Tracks, start: int, stop: int) -> int:
    """Equation 6. Returns `stop`, or the sample at which the hop was full or the loop diverged."""
    # With feedback, each reference sample depends on the drive before it.
    block = BLOCK if loop.blockwise and air.feedback.taps == 0 and loop.reference.feedback.taps == 0 else 1
    n, stop = start, min(stop, start + loop.hop - loop.logged)
    while n < stop:
        count = min(block, stop - n)
        _sound_ahead(air, tracks, n, count, loop.inputs)
        begin_block(loop, count)
        for _ in range(count):
            next_drive(loop)
            for k in range(loop.speakers):
                tracks.drive[k][n] = at(loop.drives, k, loop.done)[0]
            if loop.overflowed or not _play(air, tracks, n, loop.speakers, loop.inputs[loop.references :]):
                air.diverged = True
                return n
            take_errors(loop)
            n += 1
    flush(loop)
    return n


@per_sample
def play_sample(air: Air, tracks: Tracks, n: int, driven: bool) -> bool:
    """For a controller in Python: put reference n in `heard`, after drive n - 1's error if it is `driven`.

    False if the loop diverged.
    """
    errors = tracks.heard[tracks.references + len(tracks.speed) :]
    if driven and not _play(air, tracks, n - 1, len(tracks.drive), errors):
        return False
    if n < tracks.error.shape[1]:
        _sound_ahead(air, tracks, n, 1, tracks.heard)
    return True
