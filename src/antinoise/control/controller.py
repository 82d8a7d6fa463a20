"""A sample loop and a co-processor, joined."""

from collections import deque
from typing import Any, TypeGuard

import numpy as np
from numpy.typing import ArrayLike

from antinoise import limits
from antinoise.acoustics.arrays import Array, fit_length
from antinoise.acoustics.plant import Plant
from antinoise.control.events import Event, record
from antinoise.control.loop.stepping import step_columns, step_one
from antinoise.control.messages import Command, Coprocessor
from antinoise.control.sample_loop import SampleLoop
from antinoise.design.bank import Bank
from antinoise.errors import InputError
from antinoise.native.compiler import entry_point

_IDLE_HOP = 16_384  # how often the log is emptied when no co-processor reads it
_EVENTS_KEPT = 64


class Controller:
    """What the six controllers are settings of.

    Args:
        model: All that the controller knows of the plant.
        taps: Length of the control filter.
        step_size: Equation 7's mu. Zero holds the filter.
        start: The filter to start from, (speakers, references, taps). Zeros by default.
        bank: The filters that a command's index refers to.
        coprocessor: The frame-rate half, if any.
        normalised: Whether the step is divided by the filtered reference's power.
        guarded: Whether the sample loop removes sensor offsets, fades in, and ducks a runaway.
    """

    selector_name: str | None = None

    def __init__(
        self,
        model: Plant,
        *,
        taps: int,
        step_size: float,
        start: Array | None = None,
        bank: Bank | None = None,
        coprocessor: Coprocessor | None = None,
        normalised: bool = True,
        guarded: bool = False,
    ) -> None:
        if not 0 <= step_size < np.inf:
            raise InputError(f"the step size must be zero or more, not {step_size}")
        self.model, self.bank, self.coprocessor = model, bank, coprocessor
        self.normalised, self.guarded = normalised, guarded
        self.taps, self.step_size = limits.checked_taps(taps), float(step_size)
        zeros = np.zeros((model.speakers, model.references, 1), np.float32)
        self.start = fit_length(zeros if start is None else start, self.taps)
        self.hop = _IDLE_HOP if coprocessor is None else coprocessor.hop
        self.reset()

    def reset(self) -> None:
        """Forget everything heard and learned."""
        self.loop = SampleLoop(
            self.model, self.taps, self.hop, self.bank, normalised=self.normalised, guarded=self.guarded
        )
        self.loop.obey(Command("started", "reset", filter=self.start, step_size=self.step_size))
        self.events: deque[Event] = deque(maxlen=_EVENTS_KEPT)  # the latest; a Run has all of its own
        self.echo: Any = None  # the sound still in the air when the last simulation ended
        self._hops = 0
        self._held_back: Command | None = None
        self._step: Any = None
        self._step_columns: Any = None
        if self.coprocessor is not None:
            self.coprocessor.reset()

    @property
    def filter(self) -> Array:
        """The control filter now, (speakers, references, taps)."""
        return self.loop.filter

    @property
    def elapsed_s(self) -> float:
        """The time since the last reset."""
        return (self._hops * self.hop + int(self.loop.state.registers["logged"][0])) / self.model.sample_rate

    def step(self, x: Any, e: Any) -> Any:
        """The drive for one sample, from the reference now and the error one sample ago.

        Floats for a one-channel plant; otherwise arrays, (references,), (microphones,) and (speakers,).
        Air adds, so the speaker gets the negative of the result.
        """
        try:
            y = self._step(self.loop.state, x, e)
        except TypeError:  # arrays, several channels, or the first call
            return self._step_any(x, e)
        if y != y:
            self.exchange()
            y = self._step(self.loop.state, x, e)
        return y

    def process(self, x: ArrayLike, e: ArrayLike) -> Array:
        """`step` on each column of `x`, (references, time), and `e`, (microphones, time)."""
        model, flat = self.model, np.ndim(x) == 1
        x, e = (np.array(block, np.float32, order="C", ndmin=2) for block in (x, e))
        length = x.shape[-1]
        if x.shape != (model.references, length) or e.shape != (model.microphones, length):
            raise InputError(
                f"this controller takes {model.references} reference(s) and {model.microphones} error(s), "
                f"as (channels, time) and equally long, not {x.shape} and {e.shape}"
            )
        y = np.empty((model.speakers, length), np.float32)
        state, done = self.loop.state, 0
        if self._step_columns is None:
            self._step_columns = entry_point(step_columns, state, x, e, y, done)
        while (done := self._step_columns(state, x, e, y, done)) < length:
            self.exchange()
        return y[0] if flat and model.speakers == 1 else y

    def exchange(self) -> Event | None:
        """At the end of a hop: send the report up, and carry out the command that is due."""
        report = self.loop.report()
        self._hops += 1
        if self.coprocessor is None:
            return None
        command = self.coprocessor.respond(report)
        if self.coprocessor.late:
            command, self._held_back = self._held_back, command
        if command is None:
            return None
        self.loop.obey(command)
        hop_s = self.hop / self.model.sample_rate
        made_s = (self._hops - self.coprocessor.late) * hop_s
        event = Event(made_s, self._hops * hop_s, command.action, command.reason, command.index)
        record(self.events, event)
        return event

    def _step_any(self, x: ArrayLike, e: ArrayLike) -> Any:
        if self.loop.state.several or np.ndim(x) or np.ndim(e):
            y = self.process(np.asarray(x).reshape(-1, 1), np.asarray(e).reshape(-1, 1))[:, 0]
            return y if self.loop.state.several or np.ndim(x) else float(y[0])
        self._step = entry_point(step_one, self.loop.state, 0.0, 0.0)
        return Controller.step(self, float(x), float(e))  # type: ignore[arg-type]

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_step": None, "_step_columns": None}  # machine code cannot be pickled

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.model.layout}, {self.taps} taps, step size {self.step_size:g})"


def is_built_in(controller: object) -> TypeGuard[Controller]:
    """Whether the compiled sample loop is all that runs at each sample: no `step` of the user's own."""
    return isinstance(controller, Controller) and type(controller).step is Controller.step
