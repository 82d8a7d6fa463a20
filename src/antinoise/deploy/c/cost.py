"""What an exported controller needs of its processor."""

import math
from dataclasses import dataclass

from antinoise.control.auto import AutoCoprocessor
from antinoise.control.controller import Controller

STACK_BYTES = 2048  # the C has no recursion and no local arrays, so this does not grow with the rig


@dataclass(frozen=True)
class Cost:
    """The bytes hold for any word size. Work is counted in multiply-accumulates."""

    state_bytes: int
    table_bytes: int
    report_bytes: int
    macs_per_sample: int  # in a usual `antinoise_step`
    most_macs_per_step: int  # during a fade, with FxNLMS running and a command due
    most_macs_per_work: int  # in one `antinoise_work`
    most_work_macs_per_hop: int
    stack_bytes: int = STACK_BYTES  # for each of the two calls


def step_macs(controller: Controller) -> tuple[int, int]:
    """The usual sample's, and the worst."""
    loop, model = controller.loop, controller.model
    weights, feedback = controller.start.size, loop.reference.feedback
    secondary = model.microphones * model.speakers * loop.secondary.responses.shape[2]
    update = model.microphones * weights + model.references * secondary if controller.adaptive else 0
    limiter = secondary + loop.limiter.lookahead.responses.size if controller.limited else 0
    usual = (
        weights
        + limiter
        + feedback.outputs * feedback.inputs * feedback.taps
        + update * (not controller.learns)
    )
    return usual, 4 * weights + limiter + update + feedback.responses.size


def work_macs(controller: Controller) -> tuple[int, int]:
    """The worst slice of `Auto`'s co-processor, and its worst hop: one in which it cancels and renews all."""
    if not isinstance(controller.coprocessor, AutoCoprocessor):
        return 0, 0
    frame, model = controller.coprocessor.frame, controller.model
    j, k, m = model.references, model.speakers, model.microphones
    window, system, limiter = frame.estimator.window, frame.refiner.system, controller.loop.limiter
    large, small, solver = (
        2 * fft.bins * math.log2(fft.size) for fft in (window.fft, window.hop_fft, system.fft)
    )
    product, taps = 4 * window.fft.bins, frame.command.secondary.shape[2]  # one complex product for each bin
    learning = 2 * large + 5 * product  # for each estimated path
    slices = [
        (5 * j + 2 * k + m) * large + 2 * m * small + (j * j + 3 * j * k + m * (j + k) + 4 * j) * product,
        3 * m * large + 2 * m * small + m * (3 * j + 3 * k + 2 * j * k + 4) * product,
        m * j * learning + (j**3 + 4 * m * j + 8 * m) * product,
        (j * k + 5 * m * j + m * k + 5 * m) * product,
        m * k * learning + 2 * k * large + 3 * m * k * product,
        2 * j * k * large + (4 * m * j * k + 3 * j * k + 4 * m * k) * product,
        j * k * large + (4 * m * j * (j + k) + 4 * j * j * k + 4 * k) * product,
        (j * k) ** 2 * (large + product + 2 * solver) + 2 * (j * k) ** 3 * system.order**2,
        2 * j * k * (large + 3 * solver)
        + (2 * m * j * k + m * j * j + 2 * j * j * k + 2 * (j * k) ** 2) * product,
        (m + j) * k * large + k * small,
        k * taps * (m * taps / 2 + 2 * limiter.lookahead.responses.shape[2]),
    ]
    return round(max(slices)), round(sum(slices))
