"""Whatever gives a live sample loop its commands. It runs beside the audio callback, which never waits."""

from collections import deque

from antinoise.control.messages import Command, Report

_COMMANDS_KEPT = 64


class Partner:
    """No co-processor at all, and what the others build on.

    Attributes:
        commands: Those that have arrived, oldest first, for the callback to take.
    """

    def __init__(self) -> None:
        self.commands: deque[Command] = deque(maxlen=_COMMANDS_KEPT)

    @property
    def condition(self) -> str:
        """A few words for the display."""
        return "none"

    def offer(self, report: Report, spoiled: bool) -> None:
        """Take a report from the callback. It is `spoiled` if it has a dropout in it."""

    def close(self) -> None:
        pass
