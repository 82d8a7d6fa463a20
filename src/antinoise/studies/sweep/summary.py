"""Means and worst cases of a sweep's rows."""

from collections import defaultdict
from collections.abc import Iterable
from statistics import fmean

from antinoise.report.wording import NONE, counted, number
from antinoise.simulation.contenders import label_of
from antinoise.studies.sweep.case import MEASURES, Row

Table = tuple[list[str], list[list[str]]]
_LISTED = 20


class Summary:
    """A mean covers the cases that gave a result, so those that did not are always counted beside it."""

    def __init__(self, rows: list[Row]) -> None:
        self.rows, self.by_controller = rows, _groups(rows, "controller")
        self.labels = {name: label_of(name) for name in self.by_controller}
        columns = [name for name in rows[0] if name not in (*MEASURES, "controller")]
        self.varied = [name for name in columns if len(_groups(rows, name).keys() - {None}) > 1]

    @property
    def headline(self) -> str:
        """Names the controller that least often goes wrong and, among those, has the best mean."""
        scored = {name: rows for name, rows in self.by_controller.items() if means_of(rows)}
        if not scored:
            return f"No result came of {counted(len(self.rows), 'case')}."
        name = min(
            scored, key=lambda n: (len(_troubled(scored[n])) / len(scored[n]), -fmean(means_of(scored[n])))
        )
        means, troubled = means_of(scored[name]), _troubled(scored[name])
        does = "does best, with" if len(self.by_controller) > 1 else "gives"
        caveat = f", but {len(troubled)} of its cases went wrong" if troubled else ""
        result = f"{fmean(means):.1f} dB on average and {min(means):.1f} dB at worst"
        return f"{self.labels[name]} {does} {result}{caveat}."

    @property
    def warnings(self) -> list[str]:
        counts = {status: _count(self.rows, status) for status in ("diverged", "failed", "silent")}
        return [
            f"{count} of {counted(len(self.rows), 'case')} {status.replace('silent', 'had silent noise')}; "
            "the means leave them out."
            for status, count in counts.items()
            if count
        ]

    def overall(self) -> Table:
        return ["Controller", "Cases", "Mean dB", "Worst dB", "Diverged", "Failed"], [
            [
                self.labels[name],
                str(len(rows)),
                number(fmean(means) if (means := means_of(rows)) else None),
                number(min(means, default=None)),
                *(str(_count(rows, status)) for status in ("diverged", "failed")),
            ]
            for name, rows in self.by_controller.items()
        ]

    def by(self, column: str) -> Table:
        """For each value of `column` and each controller that takes it: the mean, then the worst."""
        groups = {
            v: _groups(rows, "controller") for v, rows in _groups(self.rows, column).items() if v is not None
        }
        names = [name for name in self.by_controller if any(name in group for group in groups.values())]
        return [column, *(self.labels[name] for name in names)], [
            [str(value), *(_cell(group.get(name, [])) for name in names)] for value, group in groups.items()
        ]

    def worst(self) -> Table:
        """Each controller's worst cases, among those that gave a result."""
        ranked = (
            sorted((row for row in rows if row["status"] == "ok"), key=lambda row: row["mean_reduction_db"])
            for rows in self.by_controller.values()
        )
        return ["Controller", "Case", "Mean dB"], [
            [*self._describe(row), number(row["mean_reduction_db"])] for rows in ranked for row in rows[:3]
        ]

    def troubles(self) -> Table:
        """The first cases that diverged or failed."""
        rows = [[*self._describe(row), row["message"]] for row in _troubled(self.rows)[:_LISTED]]
        return ["Controller", "Case", "What happened"], rows

    def _describe(self, row: Row) -> list[str]:
        where = [f"{name} {row[name]}" for name in self.varied or ["noise"] if row[name] is not None]
        return [self.labels[row["controller"]], ", ".join(where)]


def means_of(rows: Iterable[Row]) -> list[float]:
    return [row["mean_reduction_db"] for row in rows if row["status"] == "ok"]


def _cell(rows: list[Row]) -> str:
    means, troubled = means_of(rows), _troubled(rows)
    if not means:
        return troubled[0]["status"] if troubled else NONE
    if troubled:
        return f"{number(fmean(means))} ({len(troubled)} went wrong)"
    return number(means[0]) if len(means) == 1 else f"{number(fmean(means))} ({number(min(means))})"


def _troubled(rows: Iterable[Row]) -> list[Row]:
    return [row for row in rows if row["status"] in ("diverged", "failed")]


def _count(rows: Iterable[Row], status: str) -> int:
    return sum(row["status"] == status for row in rows)


def _groups(rows: Iterable[Row], column: str) -> dict[str, list[Row]]:
    groups = defaultdict(list)
    for row in rows:
        groups[row[column]].append(row)
    return dict(groups)
