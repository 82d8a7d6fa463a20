"""Which kind of output a file is, judged by its content, since a name can be anything."""

import re
import zipfile
from pathlib import Path

PLANT, BANK, PATH, TUNING = "a plant file", "a bank file", "an identified path", "a tuning file"
SOUND, SELECTOR, EXPORT = "a sound file", "a selector", "an exported file"
SIMULATION_PAGE, SIMULATION_METRICS = "a report from `simulate`", "metrics from `simulate`"
CHECK_PAGE = "a report from `check`"
SWEEP_PAGE, SWEEP_TABLE, SWEEP_JOURNAL = "a summary from `sweep`", "a table from `sweep`", "a sweep's journal"
TUNING_PAGE, TUNING_METRICS = "a report from `tune`", "figures from `tune`"
COEFFICIENT_JSON, COEFFICIENT_TABLE = "a tuning's coefficients", "a table of a tuning's coefficients"
BENCH_PAGE, BENCH_TABLE = "a report from `bench`", "a table from `bench`"
FOREIGN = "a file that antinoise did not write"

_ARCHIVES = {"secondary": PLANT, "filters": BANK, "path": PATH, "feedforward_sos": TUNING}
_PAGE = rb"(?s)<!doctype html>.*?<title>antinoise: .*?<body>\s*<p[^>]*>\s*"
_JSON = rb'\s*\{\s*"format_version": \d+,\s*'
_OPENINGS = {
    SOUND: rb"(?s)(?:RIF[FX]|RF64)....WAVE|riff|fLaC|OggS|ID3|FORM....AIF|caff|\.snd|"
    rb"\xff[\xe2\xe3\xf2\xf3\xfa\xfb]",
    SIMULATION_PAGE: _PAGE + rb"Simulated",
    SWEEP_PAGE: _PAGE + rb"A sweep",
    BENCH_PAGE: _PAGE + rb"A bench",
    BENCH_TABLE: rb"% A table from antinoise bench",
    "a report from `reproduce`": _PAGE + rb"Luo",
    TUNING_PAGE: _PAGE + rb"A tuning",
    CHECK_PAGE: _PAGE,
    SWEEP_JOURNAL: _JSON + rb'"key"',
    "results from `reproduce`": _JSON + rb'"noises"',
    SIMULATION_METRICS: _JSON + rb'[^{]*"controllers"',
    TUNING_METRICS: _JSON + rb'"mean_reduction_db": [^,]*,\s*"aim"',
    COEFFICIENT_JSON: _JSON + rb'"number_format"',
    COEFFICIENT_TABLE: rb"filter,preset,section,",
    "results from `check`": _JSON,
    SWEEP_TABLE: rb"plant,model,noise,controller,",
    "a PNG figure": rb"(?s)\x89PNG.{,100}Matplotlib",
    "a PDF figure": rb"%PDF",
    EXPORT: rb".*(?:exported by antinoise|compares each drive with Python's)",
}
_OPENING_BYTES = 2**16
_SELECTOR_STAMP = b'{"antinoise_selector"'  # ONNX keeps its metadata last


def kind_of(path: Path) -> str:
    """The kind, in words that fit a message."""
    with path.open("rb") as file:
        opening = file.read(_OPENING_BYTES)
        file.seek(max(0, path.stat().st_size - 2**20))
        ending = file.read()
    if opening.startswith(b"PK\3\4"):
        return _archive_kind(path)
    matches = (kind for kind, pattern in _OPENINGS.items() if re.match(pattern, opening))
    return next(matches, SELECTOR if _SELECTOR_STAMP in ending else FOREIGN)


def is_sound(opening: bytes) -> bool:
    return bool(re.match(_OPENINGS[SOUND], opening))


def _archive_kind(path: Path) -> str:
    try:
        with zipfile.ZipFile(path) as archive:
            names = {name.lower().removesuffix(".npy") for name in archive.namelist()}
    except zipfile.BadZipFile, NotImplementedError, ValueError:
        return FOREIGN
    return next((kind for name, kind in _ARCHIVES.items() if {name, "sample_rate"} <= names), FOREIGN)
