"""The audio callback."""

import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from antinoise.acoustics.arrays import Array
from antinoise.errors import InputError

# From the microphones' block, (references + error microphones, time), and whether samples were lost
# before it, to what the speakers play, (speakers, time).
Process = Callable[[Array, bool], Array]

_PATIENCE_S = 5.0


class Stream:
    """Maps channels to and from `process`, which may be replaced while the stream runs.

    An error in it mutes the speakers, and `wait` raises it.
    """

    def __init__(self, inputs: Sequence[int], speakers: Sequence[int], process: Process) -> None:
        self._inputs, self._speakers = np.array(inputs), np.array(speakers, int)
        self.process = process
        self._error: BaseException | None = None
        self._calls, self._called_s = 0, time.monotonic()

    def duplex(self, heard: Array, played: Array, frames: int, times: Any, status: Any) -> None:
        played.fill(0)
        if self._error is None:
            try:
                # Many devices flag their very first block, before which there was nothing to lose.
                block = self.process(heard.T[self._inputs], bool(status) and self._calls > 0)
                played[:, self._speakers] = block.T
            except BaseException as error:
                self._error = error
        self._calls, self._called_s = self._calls + 1, time.monotonic()

    def record(self, heard: Array, frames: int, times: Any, status: Any) -> None:
        self.duplex(heard, heard[:, :0].copy(), frames, times, status)

    def wait(self, seconds: float) -> None:
        """Let the stream run for a while."""
        time.sleep(seconds)
        if self._error is None and time.monotonic() - self._called_s > _PATIENCE_S and not self.answers():
            self._error = InputError("the sound card has stopped; check that it is still connected")
        if self._error is not None:
            raise self._error

    def answers(self) -> bool:
        """Whether the device still calls."""
        calls, deadline = self._calls, max(self._called_s + _PATIENCE_S, time.monotonic() + 0.5)
        while self._calls == calls and time.monotonic() < deadline:
            time.sleep(0.005)
        return self._calls > calls
