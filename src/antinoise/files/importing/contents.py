"""What a file holds, in one form for every format."""

from collections.abc import Callable
from dataclasses import dataclass, field

from antinoise.acoustics.arrays import Array
from antinoise.files.importing.timing import Timing


@dataclass(frozen=True)
class Contents:
    """
    Attributes:
        arrays: Variables, or the columns of a table without its time or frequency column, by name.
        positions: For a table, each column's place in the file, from 0.
        by_rows: Whether the table's series run along its rows.
        hz: The frequencies of the arrays that are complex.
        faults: Why an array cannot be used. That matters only once it is picked.
        parts: Sheets, groups or measurements, which are read once they are picked.
        ours: Whether the axes are known to be in antinoise's order.
    """

    arrays: dict[str, Array] = field(default_factory=dict)
    timing: Timing = field(default_factory=Timing)
    positions: dict[str, int] = field(default_factory=dict)
    by_rows: bool = False
    hz: Array | None = None
    faults: dict[str, str] = field(default_factory=dict)
    parts: dict[str, Callable[[], Contents]] = field(default_factory=dict)
    ours: bool = False

    @property
    def table(self) -> bool:
        """Whether `arrays` are columns, which may also be picked by position or taken together."""
        return bool(self.positions)
