"""The self-test's vectors: a short closed loop, run in Python."""

import copy
from dataclasses import dataclass
from typing import Any

import numpy as np

from antinoise.acoustics.arrays import LARGEST_VALUE, Array, fit_length
from antinoise.acoustics.signal import Signal
from antinoise.control.controller import Controller
from antinoise.control.messages import Command, Report
from antinoise.deploy.deployed import deployed
from antinoise.design.fitting.convolution import convolve
from antinoise.design.fitting.timing import onset
from antinoise.simulation.closed_loop import run_in
from antinoise.simulation.drivers import inputs_of
from antinoise.simulation.world import World

_TOLERANCE = 0.01  # of the largest drive
_HOPS = 13  # of a co-processor: over many more, rounding tips one of its decisions
_GAIN, _FADE = 0.75, 100
_TONE = 5  # times the noise


@dataclass(frozen=True)
class Trial:
    constants: dict[str, float]
    tables: dict[str, Array]


@dataclass
class _TurnsDown:
    hop: int
    late: bool = False

    def reset(self) -> None:
        pass

    def respond(self, report: Report) -> Command:
        return Command(gain=_GAIN, fade=_FADE)


def run_trial(chip: Controller, engine: Any = None) -> Trial:
    """Noise on a plant a little off the model, with a bad sample, a command, and then a bang.

    With a co-processor on the chip, that gives the commands. `engine` is the `Orders` that it was made from.
    """
    model, monitors = chip.model, list(chip.model.monitors)
    delay = int(onset(model.secondary).min())
    length = _HOPS * chip.hop if chip.coprocessor else max(2048, chip.taps + 4 * delay)
    bad_at, command_at, bang_at = length // 2, -1 if chip.coprocessor else 5 * length // 8, 7 * length // 8
    world = _world(chip, length, engine)
    world.disturbance[:, bang_at : bang_at + 32] += 8 * np.abs(world.disturbance).max()
    inputs = [track for track in inputs_of(chip, world) if len(track)]
    x = np.vstack([*inputs, np.zeros((int(not inputs), length))])  # C has no empty arrays
    if inputs:
        inputs[0][0, bad_at] = np.nan
    else:
        world.extra = np.zeros_like(world.disturbance)
        world.extra[monitors[0], bad_at - 1] = 2 * LARGEST_VALUE  # as much no number as NaN is
    run = run_in(world, deployed(chip, copy.deepcopy(chip.coprocessor) or _TurnsDown(command_at)))
    if run.diverged_at_s is not None:
        length = max(1, round(run.diverged_at_s * model.sample_rate))
    leak = (
        model.feedback
        if chip.feedforward and model.feedback is not None
        else np.zeros((0, model.speakers, 1))
    )
    feedback = np.pad(leak, [(0, len(x) - len(leak)), (0, 0), (0, 0)])
    signals = {"NOISE": x, "DISTURBANCE": world.disturbance[monitors], "DRIVE": run.drive}
    return Trial(
        constants={
            "SAMPLES": length,
            "SECONDARY_TAPS": model.secondary.shape[2],
            "FEEDBACK_TAPS": feedback.shape[2],
            "BAD_SAMPLE_AT": bad_at,
            "COMMAND_AT": command_at,
            "GAIN": _GAIN,
            "FADE": _FADE,
            "TOLERANCE": _TOLERANCE * float(np.abs(run.drive).max()),
        },
        tables={"SECONDARY": model.secondary[monitors], "FEEDBACK": feedback}
        | {name: fit_length(signal, length) for name, signal in signals.items()},
    )


def _world(chip: Controller, length: int, engine: Any) -> World:
    """White noise, and for a loop through the error microphones a tone, which it can predict."""
    model, rate = chip.model, chip.model.sample_rate
    noise = 0.1 * np.random.default_rng(0).standard_normal((max(model.references, 1), length))
    # With no primary path, any that the speakers can cancel will do.
    primary = model.secondary[:, [0] * len(noise)] if model.primary is None else 0.8 * model.primary
    sound, speed = convolve(primary, noise), None
    if chip.loop.branched or chip.loop.internal:
        hz = np.geomspace(rate / 128, rate / 16, 32)
        turns = np.exp(-2j * np.pi / rate * np.outer(np.arange(model.secondary.shape[2]), hz))
        loudest = np.linalg.norm(response := model.secondary[:, 0] @ turns, axis=0).argmax()
        cycles = hz[loudest] / rate * np.arange(length)
        tone = (response[:, loudest, None] * np.exp(2j * np.pi * cycles)).real
        sound += tone * _TONE * sound.std() / (tone.std() or 1)
        if engine:
            order, pulses = engine.orders[0], engine.pulses_per_turn
            rpm = np.full(length, 60 * hz[loudest] / order)
            speed = Signal(np.sin(2 * np.pi * pulses * cycles / order) if pulses else rpm, rate)
    references = Signal(noise, rate) if model.references else None
    return World(references, model, speed=speed, disturbance=Signal(sound, rate))
