"""An earbud's passive loss, from a table of text."""

import numpy as np

from antinoise.acoustics.passive_loss import PassiveLoss
from antinoise.errors import InputError, about
from antinoise.files.importing.cells import split_rows
from antinoise.files.importing.sections import sections
from antinoise.files.importing.text import decoded_text
from antinoise.files.source import PathLike, readable_file


def load_passive_loss(source: PathLike) -> PassiveLoss:
    """Each line holds a frequency in Hz and the loss there in dB. Headings and remarks are skipped."""
    path = readable_file(source)
    with about(path):
        _, body, _ = sections(split_rows(decoded_text(path)))
        pairs = [[cell for cell in row.cells if cell != ""] for row in body]
        for row, pair in zip(body, pairs, strict=True):
            if not row.numbers == len(pair) == 2:
                raise InputError(f"line {row.line}: give two numbers, a frequency in Hz and a loss in dB")
        return PassiveLoss(*np.transpose(pairs))
