"""The self-test's vectors: a short closed loop, run by the Python sample loop."""

from dataclasses import dataclass

import numpy as np

from antinoise.acoustics.arrays import Array, fit_length
from antinoise.acoustics.signal import Signal
from antinoise.control.controller import Controller
from antinoise.control.messages import Command, Report
from antinoise.deploy.deployed import deployed
from antinoise.design.timing import onset
from antinoise.simulation.closed_loop import run_in
from antinoise.simulation.world import World

_TOLERANCE = 1e-3  # of the largest drive; rounding gives about a thousandth of that
_TURN_DOWN = Command("backed off", "the self-test", gain=0.75, fade=100)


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
        return _TURN_DOWN


def run_trial(controller: Controller) -> Trial:
    """White noise on the model, with a bad sample, then a command, then a bang at the error microphones."""
    model, rate = controller.model, controller.model.sample_rate
    delay = int(onset(model.secondary).min())
    length = max(2048, controller.taps + 4 * delay)
    bad_at, command_at, bang_at = length // 2, 5 * length // 8, 3 * length // 4
    plant = model
    if model.primary is None:  # any that the speakers can cancel will do
        plant = model.replace(primary=model.secondary[:, [0] * model.references])
    noise = 0.1 * np.random.default_rng(0).standard_normal((model.references, length))
    world = World(Signal(noise, rate), plant)
    world.disturbance[:, bang_at : bang_at + 32] += 8 * np.abs(world.disturbance).max()
    heard = world.reference.copy()
    world.reference[0, bad_at] = np.nan
    run = run_in(world, deployed(controller, _TurnsDown(command_at)))
    if run.diverged_at_s is not None:
        length = max(1, round(run.diverged_at_s * rate))
    feedback = np.zeros((model.references, model.speakers, 1)) if model.feedback is None else model.feedback
    signals = {"NOISE": heard, "DISTURBANCE": world.disturbance, "DRIVE": run.drive}
    return Trial(
        constants={
            "SAMPLES": length,
            "FEEDBACK_TAPS": feedback.shape[2],
            "BAD_SAMPLE_AT": bad_at,
            "COMMAND_AT": command_at,
            "GAIN": _TURN_DOWN.gain or 0,
            "FADE": _TURN_DOWN.fade,
            "TOLERANCE": _TOLERANCE * float(np.abs(run.drive).max()),
        },
        tables={"SECONDARY": model.secondary, "FEEDBACK": feedback}
        | {name: fit_length(signal, length) for name, signal in signals.items()},
    )
