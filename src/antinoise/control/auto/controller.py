"""`Auto`, as a setting of `Controller`."""

from collections.abc import Collection

import numpy as np

from antinoise import limits
from antinoise.acoustics.arrays import fit_length
from antinoise.acoustics.plant import Plant
from antinoise.control.auto.canceller import Settings
from antinoise.control.auto.coprocessor import AutoCoprocessor
from antinoise.control.controller import Controller
from antinoise.control.controllers import PAPER_STEP_SIZE, PAPER_TAPS, check_bank, name_of
from antinoise.control.messages import Command
from antinoise.control.switching import Selector
from antinoise.design.bands import band_bank
from antinoise.design.bank import Bank
from antinoise.design.least_squares import least_squares_filter
from antinoise.errors import InputError
from antinoise.selection.spectral import SpectralSelector

PARTS = ("bank", "selector", "refinement", "weighting", "effort", "tracking", "watchdog", "guard")
SPARE_DELAY_S = 0.008  # room in the model for a secondary path that turns out to be later


class Auto(Controller):
    """The recommended controller: it needs no tuning, copes with a wrong model, and guards the ear.

    Args:
        step_size: Of the FxNLMS that runs between the co-processor's hops.
        bank: To start from and choose from. By default the 15 bands, or none without a primary path.
        selector: By default the spectral one.
        without: Names from `PARTS` to switch off, for studying what each adds.
    """

    def __init__(
        self,
        model: Plant,
        *,
        taps: int = PAPER_TAPS,
        step_size: float = PAPER_STEP_SIZE,
        bank: Bank | None = None,
        selector: Selector | None = None,
        without: Collection[str] = (),
    ) -> None:
        off = frozenset([without] if isinstance(without, str) else without)
        if unknown := off.difference(PARTS):
            raise InputError(f"Auto has no part {min(unknown)!r}; its parts are {', '.join(PARTS)}")
        taps = limits.checked_taps(taps)
        start = np.zeros((model.speakers, model.references, taps))
        if "bank" in off:
            bank = selector = None
        elif bank is not None:
            start = fit_length(bank.filters[0], taps)
        elif model.primary is not None:
            # The broadband filter without its 20 Hz edges, outside which it may add rumble.
            bank, start = band_bank(model, taps), least_squares_filter(model, taps)
        if bank is not None:
            check_bank(bank, model, taps, selector)
            if selector is None:
                selector = SpectralSelector(model, bank)
        elif selector is not None:
            raise InputError(
                "a selector needs a bank to choose from; give one, or a plant with a primary path"
            )
        self.selector = None if "selector" in off else selector
        self.selector_name = None if self.selector is None else name_of(self.selector)
        length = model.secondary.shape[2] + round(SPARE_DELAY_S * model.sample_rate)
        model = model.replace(secondary=fit_length(model.secondary, length))
        super().__init__(
            model,
            taps=taps,
            step_size=step_size,
            start=start,
            bank=bank,
            coprocessor=AutoCoprocessor(Settings(model, start, step_size, bank, self.selector, off)),
            guarded="guard" not in off,
        )

    def reset(self) -> None:
        super().reset()
        self.loop.obey(Command("held", "FxNLMS waits until the model is seen to work", step_size=0.0))
