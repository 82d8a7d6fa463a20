"""What a selector file says about itself: its network, its frame, and the bank that it belongs to."""

import json
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from antinoise.acoustics.arrays import Array, fit_length
from antinoise.design.filters.bank import Bank
from antinoise.errors import InputError
from antinoise.selection.features import FEATURES

FORMAT_VERSION = 1
WEIGHTS = "weights"  # the labels of a network for GFANC
# How far, relative to its size, a filter may lie from the one that the network was trained for.
BANK_TOLERANCE = 3e-3
_SKETCH_LENGTH = 16


@dataclass(frozen=True)
class Stamp:
    network: str
    labels: str
    features: str
    sample_rate: int
    frame_length: int
    bank_shape: list[int]
    bank_sketch: list[list[float]]
    macs: int | None = None  # multiply-accumulates for a frame; early files do not say

    def to_json(self) -> str:
        return json.dumps({"antinoise_selector": FORMAT_VERSION} | asdict(self))

    def mismatch(self, bank: Bank) -> str | None:
        """How `bank` differs from the one that the network was trained for, or None if it does not."""
        if bank.sample_rate != self.sample_rate:
            return f"was trained at {self.sample_rate} Hz, and the bank is at {bank.sample_rate} Hz"
        if bank.filters.shape != tuple(self.bank_shape):
            return (
                f"was trained for a bank of {tuple(self.bank_shape)} (filters, speakers, references, taps), "
                f"and this one is {bank.filters.shape}"
            )
        distance = np.linalg.norm(sketch(bank) - self.bank_sketch, axis=1)
        if (distance > BANK_TOLERANCE * np.linalg.norm(self.bank_sketch, axis=1)).any():
            return "was trained for a bank with other filters"
        return None


def sketch(bank: Bank) -> Array:
    """Sixteen numbers a filter. Unlike a hash, they move only about as far as the filter does."""
    filters = (bank.filters if bank.unlimited is None else bank.unlimited).reshape(len(bank), -1)
    length = -(-filters.shape[1] // _SKETCH_LENGTH) * _SKETCH_LENGTH
    scrambled = fit_length(filters, length) * np.cos(np.arange(length, dtype=float) ** 2)
    return scrambled.reshape(len(bank), -1, _SKETCH_LENGTH).sum(1)


def read_stamp(text: str) -> Stamp:
    """The inverse of `Stamp.to_json`."""
    newer = False
    try:
        fields: dict[str, Any] = dict(json.loads(text))
        newer = fields.pop("antinoise_selector") > FORMAT_VERSION
        stamp = Stamp(**fields)
        filters, _, _, _ = stamp.bank_shape
        sketched = np.array(stamp.bank_sketch, float).shape == (filters, _SKETCH_LENGTH)
        if not newer and sketched and stamp.features in FEATURES and stamp.frame_length == stamp.sample_rate:
            return stamp
    except ValueError, TypeError, KeyError:
        pass
    if newer:
        raise InputError("it was written by a newer antinoise; upgrade to open it")
    raise InputError("its description is damaged; copy it or train it again")
