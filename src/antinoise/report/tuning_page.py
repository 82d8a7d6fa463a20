"""The report on a tuning, with its figures and its coefficients."""

import json

from antinoise.design.tuning.result import TuningResult
from antinoise.files.coefficients import COEFFICIENT_FILES, write_coefficients
from antinoise.files.kinds import TUNING_METRICS, TUNING_PAGE
from antinoise.files.output import whole_folder
from antinoise.files.source import PathLike
from antinoise.report import tuning_tables
from antinoise.report.figures import tuning as figures
from antinoise.report.page import PAGE_FILE, write_page

_METRICS_FILE = "tuning.json"
REPORT_FILES = {PAGE_FILE: TUNING_PAGE, _METRICS_FILE: TUNING_METRICS, **COEFFICIENT_FILES}


def write_tuning_report(folder: PathLike, result: TuningResult, command: str = "") -> None:
    """Write `REPORT_FILES` in `folder`: the page, its figures as JSON, and the coefficients."""
    (headline, *findings), tuning = result.verdict.splitlines(), result.tuning
    settings = {
        "filters": tuning.summary,
        "added_latency": f"{tuning.latency_ms:g} ms",
        "aim": result.aim,
        "allowance": f"{result.limits.allowance:g}",
        "seed": result.seed,
    }
    with whole_folder(folder) as scratch:
        write_coefficients(scratch, tuning)
        (scratch / _METRICS_FILE).write_text(json.dumps(result.as_dict(), indent=1, allow_nan=False))
        write_page(
            scratch / PAGE_FILE,
            "tuning.html",
            headline=headline,
            findings=findings,
            result=result,
            tuning=tuning,
            tables=tuning_tables,
            figures=figures,
            settings=settings,
            command=command,
        )
