"""The selector's part in `Auto`: it proposes a bank filter once a frame."""

import numpy as np

from antinoise.acoustics.arrays import Array
from antinoise.control.switching import Selector, ask, frame_length
from antinoise.design.bank import Bank


class Chooser:
    def __init__(self, selector: Selector, bank: Bank) -> None:
        self._selector, self.bank = selector, bank
        self._length = frame_length(selector, bank.sample_rate)
        self._hops: list[Array] = []

    def proposal(self, reference: Array) -> int | None:
        """Take a hop of the references. The selector's choice, if that completes a frame."""
        self._hops.append(reference)
        if len(self._hops) * reference.shape[1] < self._length:
            return None
        frame = np.hstack(self._hops)[:, -self._length :]
        self._hops.clear()
        return ask(self._selector, frame, self.bank)
