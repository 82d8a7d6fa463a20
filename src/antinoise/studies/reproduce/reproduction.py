"""The experiments' results, held against the paper's claims."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from antinoise import limits
from antinoise.files.output import PathLike
from antinoise.simulation.closed_loop import Progress
from antinoise.simulation.comparison import Comparison
from antinoise.studies.reproduce.claims import CLAIMS, Claim, Curves, Finding
from antinoise.studies.reproduce.experiments import LABELS, TITLES, run_experiments
from antinoise.studies.reproduce.material import authors_material, stand_ins

FORMAT_VERSION = 1
Table = tuple[list[str], list[list[str]]]

# For each source of filters and choices: its heading, and its FxNLMS, SFANC and hybrid.
_SETUPS = {
    "authors": ("Authors' bank and choice", ("fxnlms", "sfanc_authors", "hybrid_authors")),
    "ours": ("Our bank and network", ("fxnlms", "sfanc", "hybrid_paper")),
}


@dataclass(frozen=True)
class Reproduction:
    comparisons: dict[str, Comparison]  # by experiment
    generated: bool  # whether the noises were stand-ins
    note: str

    def findings(self, claim: Claim) -> dict[str, Finding]:
        """With ``"ours"`` for bank and network and, if it was given, with the ``"authors"``' bank."""
        results = self.comparisons[claim.experiment].results
        return {
            setup: claim.test(Curves(*(results[name].reduction_db for name in names)))
            for setup, (_, names) in _SETUPS.items()
            if results.keys() >= set(names)
        }

    def claims_table(self) -> Table:
        rows = [
            [
                TITLES[claim.experiment],
                claim.quantity,
                "positive" if claim.paper is None else f"{claim.paper:g} {claim.unit}",
                *(_cell(finding, claim.unit) for finding in self.findings(claim).values()),
            ]
            for claim in CLAIMS
        ]
        origin = ", on stand-ins" if self.generated else ""
        setups = [_SETUPS[setup][0] + origin for setup in self.findings(CLAIMS[0])]
        return ["Experiment", "Claim", "Paper", *setups], rows

    def means_table(self) -> Table:
        rows = []
        for name in self.comparisons["mix"].results:
            results = [comparison[name] for comparison in self.comparisons.values()]
            cells = [
                r.outcome if r.mean_reduction_db is None else f"{r.mean_reduction_db:.1f}" for r in results
            ]
            rows.append([LABELS[name], *cells])
        return ["Mean reduction (dB)", *TITLES.values()], rows

    def as_dict(self) -> dict[str, Any]:
        claims = [
            {"experiment": c.experiment, "quantity": c.quantity, "unit": c.unit, "paper": c.paper}
            | {setup: finding._asdict() for setup, finding in self.findings(c).items()}
            for c in CLAIMS
        ]
        return {
            "format_version": FORMAT_VERSION,
            "noises": "generated" if self.generated else "recorded",
            "claims": claims,
            "experiments": {name: comparison.as_dict() for name, comparison in self.comparisons.items()},
        }


def reproduce(
    recordings: PathLike | None = None, *, seed: int = 0, progress: Progress = lambda done: None
) -> Reproduction:
    """Run the paper's three experiments.

    Args:
        recordings: The folder of the authors' files. Without it, generated noises stand in.
        seed: For the stand-ins, and for the noise that is added to the primary path.
    """
    seed = limits.whole_number(seed, "the seed", 0, 2**32 - 1)
    material = stand_ins(seed) if recordings is None else authors_material(Path(recordings))
    return Reproduction(run_experiments(material, seed, progress), recordings is None, material.note)


def _cell(finding: Finding, unit: str) -> str:
    if finding.value is None:
        return f"not reached: {finding.verdict}"
    return f"{finding.value:.{0 if unit == 's' else 1}f} {unit}: {finding.verdict}"
