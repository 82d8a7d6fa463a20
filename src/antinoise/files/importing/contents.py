"""What a file holds, in one form for every format."""

from dataclasses import dataclass, field

from antinoise.acoustics.arrays import Array


@dataclass(frozen=True)
class Contents:
    """
    Attributes:
        arrays: Variables, or the columns of a table without its time column, by name.
        sample_rate: If the file states or implies one.
        table: Whether `arrays` are columns, which may also be picked by position or taken together.
        positions: Each column's place in the file, from 0.
        by_rows: Whether the table's series run along its rows.
        start: The sample at which a time column starts.
        ours: Whether the axes are known to be in antinoise's order.
    """

    arrays: dict[str, Array]
    sample_rate: float | None = None
    table: bool = False
    positions: dict[str, int] = field(default_factory=dict)
    by_rows: bool = False
    start: int = 0
    ours: bool = False
