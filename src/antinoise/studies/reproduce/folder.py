"""Writing a reproduction: the figures for print and screen, the numbers, and a page that holds both."""

import json

import matplotlib

from antinoise.files.output import PathLike, whole_folder
from antinoise.report.page import PAGE_FILE, write_page
from antinoise.studies.reproduce.claims import TOLERANCE
from antinoise.studies.reproduce.experiments import AUTHORS_CHOICE, TITLES
from antinoise.studies.reproduce.figures import experiment_figure
from antinoise.studies.reproduce.reproduction import Reproduction


def write_reproduction(folder: PathLike, reproduction: Reproduction, command: str = "") -> None:
    """Write ``report.html``, ``results.json``, and a PDF and a PNG for each experiment: all or none."""
    origin = " (generated stand-in)" if reproduction.generated else ""
    figures = {n: experiment_figure(c, TITLES[n] + origin) for n, c in reproduction.comparisons.items()}
    with whole_folder(folder) as scratch:
        (scratch / "results.json").write_text(json.dumps(reproduction.as_dict(), indent=1, allow_nan=False))
        for name, figure in figures.items():
            figure.savefig(scratch / f"{name}.png", dpi=200)
            figure.set_layout_engine("none")  # it is laid out now, and that is the slow part
            with matplotlib.rc_context({"pdf.fonttype": 42}):  # journals refuse Type 3 fonts
                figure.savefig(scratch / f"{name}.pdf")
        write_page(
            scratch / PAGE_FILE,
            "reproduce.html",
            reproduction=reproduction,
            figures=figures,
            titles=TITLES,
            tolerance=TOLERANCE,
            authors_choice=AUTHORS_CHOICE,
            command=command,
            settings={
                "plant": "the built-in 'paper'",
                "paper's recipe": "1,024 taps, step 0.002, the FxLMS bank, the CNN trained on overlap labels",
                "default hybrid": "the least-squares bank, the CNN trained on reduction labels",
            },
        )
