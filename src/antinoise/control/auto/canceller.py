"""`Auto` while all is well: refine the filter, try the selector's choice, and keep the model true."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from antinoise.acoustics.arrays import Array, fit_length
from antinoise.acoustics.plant import Plant
from antinoise.control.auto.bands import Bands, Frame
from antinoise.control.auto.choice import Chooser
from antinoise.control.auto.effort import Effort
from antinoise.control.auto.refiner import IDLE_STEP, Refiner
from antinoise.control.auto.tracking import Tracker
from antinoise.control.auto.weighting import Weighting
from antinoise.control.auto.window import Window
from antinoise.control.messages import Command, Report
from antinoise.control.switching import Selector
from antinoise.design.bank import Bank

CLEARLY_BETTER = 0.7  # the selector's choice must leave at most this share of the error
# While steps are this small, or the error this far below the disturbance, a step is taken only every
# two filter lengths.
SETTLED_STEP, SETTLED_ERROR = 0.3, 1e-3
POOR_ERROR = 0.05  # above this, a mere hint of evidence is enough to keep working
MOST_RESTING_HOPS = 4
_WAKING = 2.5  # a rise of the error, or a change of the reference, that ends a rest
_MUTING = 30.0
_RENEWAL_STEPS = 4
_EFFORT_STEP = 0.3  # the evidence does not speak for the penalty on the drive


class Settings(NamedTuple):
    model: Plant
    start: Array  # the first filter
    step_size: float
    bank: Bank | None
    selector: Selector | None
    without: frozenset[str]


class Canceller:
    """
    Attributes:
        secondary: The model of the secondary path that is in use.
        relearned: Whether that is no longer the one that was given.
    """

    def __init__(self, settings: Settings, window: Window, bands: Bands) -> None:
        model, start, _, bank, selector, without = self._settings = settings
        self._window, self._bands = window, bands
        self.secondary, self.relearned = model.secondary, False
        self._weighting, self._effort = Weighting(bands, window), Effort(model, window, bands)
        self._refiner = Refiner(window, start)
        self._chooser = None if bank is None or selector is None else Chooser(selector, bank)
        # The changes of several speakers' filters go together, and would not tell their paths apart.
        self._tracker = Tracker(model, window) if model.speakers == 1 and "tracking" not in without else None
        self._resting_hops = min(round(2 * window.taps / window.hop), MOST_RESTING_HOPS)
        self._last = Command("held", "nothing has been heard yet")
        self._levels = np.zeros(2)  # of the reference and the error, at the last steps
        self._step, self._steps, self._rested = 1.0, 0, 0

    @property
    def muted(self) -> bool:
        """Whether some band is being left alone."""
        return self._effort.muted

    def interrupt(self) -> None:
        """The next hop will not follow on from the last."""
        self._step = 1.0
        if self._tracker is not None:
            self._tracker.forget()

    def mute(self, bands: Array, hops: int) -> None:
        self._effort.mute(bands, _MUTING, hops)
        self._steps = 0

    def deliver(self, action: str, reason: str) -> Command:
        """The command that carries the present filter."""
        step_size = self._settings.step_size * self._refiner.trust
        self._last = Command(action, reason)
        return Command(
            action, reason, filter=self._refiner.filter, fade=self._window.hop // 2, step_size=step_size
        )

    def cancel(self, report: Report, frame: Frame, troubled: bool) -> Command:
        """One hop's work. `troubled` says that a band is growing, or that the guard has ducked."""
        refiner, without = self._refiner, self._settings.without
        levels = frame.powers[:2].sum(1)
        loudest_band = self._weighting.update(frame)
        self._rested += 1
        proposal = None if self._chooser is None else self._chooser.proposal(report.reference)
        left = levels[1] / (frame.powers[3].sum() + 1e-200)
        moving = left > SETTLED_ERROR and (
            self._step > SETTLED_STEP or (left > POOR_ERROR and refiner.evidence.promising)
        )
        if self._tracker is not None:
            self._tracker.record(refiner.filter, moving, troubled, left)
        excess = (
            0.0 if "effort" in without else self._effort.update(report.drive, loudest_band, self.relearned)
        )
        steady = (levels < _WAKING * self._levels).all() and _WAKING * levels[0] > self._levels[0]
        settled = steady and not (moving or troubled or excess > 0)
        if settled and self._rested < self._resting_hops and proposal is None:
            return self._last
        self._levels += 0.5 * (levels - self._levels)
        fresh, self._rested = self._rested * self._window.hop, 0

        self._window.analyse()
        if excess > 0:
            refiner.scale(np.exp(-0.2 * excess))
        if self._tracker is not None and (mended := self._tracker.correction(self.secondary)) is not None:
            self._adopt(mended)
            return replace(
                self.deliver("refined", "mended the model of the secondary path"), secondary=mended
            )
        if self._steps < _RENEWAL_STEPS or self._steps % _RENEWAL_STEPS == 0:
            self._renew()
        self._steps += 1
        if proposal is not None and self._wins(proposal):
            return replace(
                self.deliver("switched", f"filter {proposal} is clearly better"), index=proposal, filter=None
            )
        self._step = (
            0.0 if "refinement" in without else refiner.refine(fresh, _EFFORT_STEP * self._effort.active)
        )
        if self._step < IDLE_STEP / 20:
            return self.deliver("held", "the reference does not explain the error")
        return self.deliver("refined", "the reference explains some of the error")

    def start_over(self, secondary: Array, restraint: float) -> Command:
        """Take up a path that a probe has found, from whichever known filter suits it best.

        For a time the filter is held to ``1 / (1 + restraint)`` of what it would be.
        """
        self._effort.unmute()
        if restraint:
            self._effort.mute(np.full(len(self._bands), True), restraint)
        self._weighting = Weighting(self._bands, self._window)
        self._adopt(secondary)
        self._weighting.update(self._bands.frame(self._window))
        self._renew()
        refiner, start = self._refiner, self._settings.start
        refiner.restart(min((0 * start, start, refiner.filter), key=refiner.cost) / (1 + restraint))
        return replace(self.deliver("refined", "learned the secondary path anew"), secondary=secondary)

    def _adopt(self, secondary: Array) -> None:
        self.secondary, self.relearned = secondary, True
        self._step, self._steps = 1.0, 0
        self._window.set_secondary(secondary)
        self._window.analyse()

    def _renew(self) -> None:
        flat = "weighting" in self._settings.without
        weighting = np.ones(1) if flat else self._weighting.response()
        self._refiner.renew(weighting, self._effort.spectrum(weighting))

    def _wins(self, index: int) -> bool:
        """Try a bank filter against the present one, and take it if it is clearly better."""
        assert self._chooser is not None
        refiner, choice = self._refiner, fit_length(self._chooser.bank.filters[index], self._window.taps)
        if self._effort.active or not refiner.cost(choice) < CLEARLY_BETTER * refiner.cost(refiner.filter):
            return False
        refiner.restart(choice)
        self._step = 1.0
        return True
