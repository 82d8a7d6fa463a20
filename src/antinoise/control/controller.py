"""A sample loop and a co-processor, joined."""

import copy
from collections import deque
from typing import Any, TypeGuard

import numpy as np
from numpy.typing import ArrayLike

from antinoise import limits
from antinoise.acoustics.arrays import Array, fit_length
from antinoise.acoustics.plant import Plant
from antinoise.control.events import Event, describe, record
from antinoise.control.messages import Command, Coprocessor, Report, Status
from antinoise.control.rig import rig_of
from antinoise.control.sample.branch import BranchFactory
from antinoise.control.sample.exchange import Exchange, commit_command, end_hop, read_report, stage_command
from antinoise.control.sample.loop import Loop, bad_samples
from antinoise.control.sample.stepping import step_columns, step_one
from antinoise.control.settings import Settings
from antinoise.control.updates.fxlms import FxLms
from antinoise.control.updates.rule import RuleFactory
from antinoise.design.filters.bank import Bank
from antinoise.errors import InputError
from antinoise.native.compiler import entry

_IDLE_HOP = 2**24  # with no co-processor, a hop only counts time
_EVENTS_KEPT = 64


class Controller:
    """What the controllers are settings of.

    Args:
        model: All that the controller knows of the plant.
        taps: Length of the control filter.
        step_size: Equation 7's mu. Zero holds the filter.
        start: The filter to start from, (speakers, references, taps). Zeros by default.
        bank: The filters that a command's index refers to.
        coprocessor: The frame-rate half, if any.
        rule: Makes the update rule, FxNLMS by default. With None the sample loop has none at all.
        branch: Makes a branch that closes a loop through the error microphones.
        feedforward: Whether it takes the model's references. With neither, its filter gives feedback.
        limited: Whether the sample loop has the limiter, and removes the sensors' offsets.
        learns: Whether the co-processor sends paths, probe noise and step sizes.
        open_loop: Whether the limiter must do without the error microphones.
        hop: Samples between reports, if there is no co-processor to say.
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
        rule: RuleFactory | None = FxLms,
        branch: BranchFactory | None = None,
        feedforward: bool = True,
        settings: Settings | None = None,
        limited: bool = False,
        learns: bool = False,
        open_loop: bool = False,
        hop: int = _IDLE_HOP,
    ) -> None:
        self.model, self.bank, self.coprocessor, self.settings = (
            model,
            bank,
            coprocessor,
            settings or Settings(),
        )
        self.rule, self.limited, self.learns, self.adaptive = rule, limited, learns, rule is not None
        self.taps, self._step_size = limits.checked_taps(taps), step_size
        self.branch, self.feedforward, self.open_loop = branch, feedforward, open_loop
        self.rig = rig_of(model, feedforward=feedforward, room=self.settings if learns else None)
        inputs = self.rig.aimed.references or (0 if branch else self.rig.aimed.microphones)
        zeros = np.zeros((model.speakers, inputs, 1), np.float32)
        self.start = fit_length(zeros if start is None else start, self.taps)
        self.hop = hop if coprocessor is None else coprocessor.hop
        self.reset()

    def reset(self) -> None:
        """Forget everything heard and learned."""
        self.loop = loop = Loop(
            self.rig,
            self.start,
            self.bank,
            self.hop,
            rule=self.rule,
            branch=self.branch,
            limiter=self.settings if self.limited else None,
            logging=self.coprocessor is not None,
            learns=self.learns,
            open_loop=self.open_loop,
        )
        self.mailbox = Exchange(self.loop)
        self._report = Report(
            loop.filter.references,
            loop.speakers,
            loop.microphones,
            loop.log.shape[2],
            len(loop.residual) * loop.branched,
        )
        self.events: deque[Event] = deque(maxlen=_EVENTS_KEPT)  # the latest; a Run has all of its own
        self._hops = 0
        self._staged: tuple[str, str, int | None] | None = None  # the words for a command that waits
        self._step: Any = None
        if self.limited:
            self.apply_command(Command(secondary=self.secondary))  # the limiter looks ahead through it
        if self.coprocessor is not None:
            self.coprocessor.reset()
        self.step_size = self._step_size

    @property
    def step_size(self) -> float:
        """Equation 7's mu. A new value acts from the next sample, or for `Auto` from the next command."""
        return self._step_size

    @step_size.setter
    def step_size(self, step_size: float) -> None:
        if not 0 <= step_size < np.inf:
            raise InputError(f"the step size must be zero or more, not {step_size}")
        self._step_size = self.mailbox.own_step_size = float(step_size)
        if self.adaptive and not self.learns:
            self.apply_command(Command(step_size=step_size))

    @property
    def filter(self) -> Array:
        """The control filter now, (speakers, references, taps)."""
        return self.loop.filter.coefficients

    @property
    def status(self) -> Status:
        loop = self.loop
        ducks, strikes = (loop.limiter.ducks, loop.limiter.strikes) if self.limited else (0, 0)
        return Status(entry(bad_samples)(loop), loop.clipped_samples, ducks, strikes)

    @property
    def elapsed_s(self) -> float:
        """The time since the last reset."""
        return (self._hops * self.hop + self.loop.logged) / self.model.sample_rate

    def step(self, x: Any, e: Any) -> Any:
        """The drive for one sample, from the reference now and the error one sample ago.

        Floats for a one-channel plant; otherwise arrays, (references,), (microphones,) and (speakers,).
        Air adds, so the speaker gets the negative of the result.
        """
        try:
            y = self._step(self.loop, x, e)
        except TypeError:  # arrays, several channels, or the first call
            return self._step_any(x, e)
        if y != y:
            self.exchange()
            y = self._step(self.loop, x, e)
        return y

    def process(self, x: ArrayLike, e: ArrayLike) -> Array:
        """`step` on each column of `x`, (references, time), and `e`, (microphones, time)."""
        loop, flat = self.loop, np.ndim(e if np.size(x) == 0 else x) == 1
        x, e = (np.array(block, np.float32, order="C", ndmin=2) for block in (x, e))
        length = e.shape[-1]
        x = x if x.size or loop.references else x.reshape(0, length)
        if x.shape != (loop.references, length) or e.shape != (loop.microphones, length):
            raise InputError(
                f"this controller takes {loop.references} reference(s) and {loop.microphones} error(s), "
                f"as (channels, time) and equally long, not {x.shape} and {e.shape}"
            )
        y = np.empty((loop.speakers, length), np.float32)
        done = 0
        while (done := step_columns(self.loop, x, e, y, done)) < length:
            self.exchange()
        return y[0] if flat and loop.speakers == 1 else y

    def apply_command(self, command: Command) -> None:
        """Carry out a command at once. No other may be waiting for the end of a hop."""
        entry(stage_command)(self.mailbox, command)
        entry(commit_command)(self.mailbox)

    def suspend_adaptation(self) -> Command:
        """Hold the filter. Returns the command that undoes this."""
        resume = Command(step_size=self.loop.update.step_size, lease=self.mailbox.lease_left)
        self.apply_command(Command(step_size=0))
        return resume

    @property
    def secondary(self) -> Array:
        """The sample loop's model of the secondary path now, which a co-processor may have renewed."""
        return self.loop.secondary.responses

    def exchange(self) -> Event | None:
        """At the end of a hop: send the report up, and carry out the command that is due."""
        exchange, coprocessor = self.mailbox, self.coprocessor
        entry(end_hop)(exchange, True)
        self._hops += 1
        if coprocessor is None:
            return None
        entry(read_report)(exchange, self._report)
        words, self._staged = self._staged, None
        if words is not None:
            entry(commit_command)(exchange)
        if (command := coprocessor.respond(self._report)) is not None:
            entry(stage_command)(exchange, command)
            self._staged = describe(command.reason, command.index)
            if not coprocessor.late:
                entry(commit_command)(exchange)
                words, self._staged = self._staged, None
        if words is None:
            return None
        hop_s = self.hop / self.model.sample_rate
        event = Event((self._hops - coprocessor.late) * hop_s, self._hops * hop_s, *words)
        record(self.events, event)
        return event

    def _step_any(self, x: ArrayLike, e: ArrayLike) -> Any:
        several = (self.loop.references, self.loop.speakers, self.loop.microphones) != (1, 1, 1)
        if several or np.ndim(x) or np.ndim(e):
            y = self.process(np.asarray(x).reshape(-1, 1), np.asarray(e).reshape(-1, 1))[:, 0]
            return y if several or np.ndim(x) else float(y[0])
        self._step = entry(step_one, self.loop)
        return Controller.step(self, float(x), float(e))  # type: ignore[arg-type]

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_step": None}  # machine code cannot be pickled

    def __copy__(self) -> Controller:
        return copy.deepcopy(self)  # two that shared one state would each hear the other's samples

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.model.layout}, {self.taps} taps, step size {self.step_size:g})"


def is_built_in(controller: object) -> TypeGuard[Controller]:
    """Whether the compiled sample loop is all that runs at each sample: no `step` of the user's own."""
    return isinstance(controller, Controller) and type(controller).step is Controller.step
