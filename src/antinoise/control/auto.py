"""`Auto`, as a setting of `Controller`."""

from collections.abc import Collection

import numpy as np

from antinoise import limits
from antinoise.acoustics.arrays import Array, fit_length
from antinoise.acoustics.plant import Plant
from antinoise.control.controller import Controller
from antinoise.control.controllers import PAPER_TAPS, check_bank, name_of
from antinoise.control.frame.coprocessor import Frame, work_hop
from antinoise.control.frame.supervisor import State
from antinoise.control.frame.window import hop_samples
from antinoise.control.messages import Command, Report
from antinoise.control.rig import rig_of
from antinoise.control.sample.branch import BranchFactory
from antinoise.control.sample.feedback import FeedbackOf
from antinoise.control.settings import Settings
from antinoise.control.switching import Selector, ask, frame_length
from antinoise.control.updates.modified import ModifiedFxLms
from antinoise.design.filters.bands import band_bank
from antinoise.design.filters.bank import Bank
from antinoise.design.filters.least_squares import least_squares_filter
from antinoise.design.fitting.toeplitz import check_size
from antinoise.dsp.fft import invert
from antinoise.errors import InputError
from antinoise.native.compiler import entry
from antinoise.native.parts import aligned, zeros

PARTS = ("bank", "selector", "refinement", "weighting", "effort", "estimator", "supervisor", "limiter")
_STEP_SIZE = 0.1
_OTHER_NAMES = {"tracking": "estimator", "watchdog": "supervisor", "guard": "limiter"}


class AutoCoprocessor:
    """`frame` does the work, compiled. This adds only a selector that is a Python callable."""

    late = True

    def __init__(
        self,
        model: Plant,
        start: Array,
        bank: Bank | None,
        selector: Selector | None,
        settings: Settings,
        without: frozenset[str],
        branch: BranchFactory | None = None,
    ) -> None:
        self.model, self.start, self.bank, self.selector = model, start, bank, selector
        self.settings, self.without, self.branch = settings, without, branch
        self.hop = hop_samples(model.sample_rate, settings)

    def reset(self) -> None:
        _, references, taps = self.start.shape
        self.frame = Frame(
            rig_of(self.model, feedforward=references > 0, room=self.settings),
            self.start,
            zeros(0, taps) if self.bank is None else aligned(fit_length(self.bank.filters, taps)),
            self.settings,
            self.without | {"selector"} if self.selector else self.without,
            branched=self.branch is not None,
            feedback_taps=self.branch.taps if isinstance(self.branch, FeedbackOf) else 0,
        )
        self._heard: list[Array] = []
        self._gap = False

    def gap(self) -> None:
        """The next report does not follow on from the last."""
        self._gap = True

    @property
    def state(self) -> State:
        return self.frame.supervisor.state

    def paths(self) -> dict[str, Array]:
        """The estimator's paths now, by name. They lead to the microphones that it hears.

        Feedback is left out if it has found none.
        """
        estimator, command = self.frame.estimator, self.frame.command
        spectra = {"primary": estimator.primary.foreground} if self.frame.feedforward else {}
        spectra |= {"secondary": estimator.secondary.foreground}
        spectra |= {"feedback": estimator.feedback.response} if estimator.feedback.present else {}
        taps = (command.monitors if self.model.ears else command.secondary).shape[2]
        lengths = {
            "primary": self.start.shape[2] + taps,
            "secondary": taps,
            "feedback": command.feedback.shape[-1],
        }
        paths = {name: np.empty_like(each) for name, each in spectra.items()}
        for name, each in spectra.items():
            invert(estimator.window.fft, paths[name], each)
        return {name: path[..., : lengths[name]].copy() for name, path in paths.items()}

    def respond(self, report: Report) -> Command:
        frame = self.frame
        if frame.report is not report:
            frame.report = report
        if self._gap:
            report.follows_gap, self._gap = True, False
        if self.selector is not None and self.bank is not None:
            self._heard.append(report.reference.copy())
            length = frame_length(self.selector, self.model.sample_rate)
            if len(self._heard) * self.hop >= length:
                frame.proposal = ask(self.selector, np.hstack(self._heard)[:, -length:], self.bank)
                self._heard.clear()
        entry(work_hop)(frame)
        return frame.command


class Auto(Controller):
    """The recommended controller: it needs no tuning, copes with a wrong model, and guards the ear.

    Args:
        step_size: Of the modified FxNLMS that runs between the co-processor's hops on narrow noise.
        bank: To start from and choose from. By default the 15 bands, or none without a primary path.
        selector: Proposes a bank filter once a frame. By default they are all tried in turn.
        feedback: Also cancel what the references miss, by feedback from the error microphones. A plant
            with no references always has that.
        without: Names from `PARTS` to switch off, for studying what each adds.
        settings: Every tuned number.
    """

    coprocessor: AutoCoprocessor

    def __init__(
        self,
        model: Plant,
        *,
        taps: int = PAPER_TAPS,
        step_size: float | None = None,
        bank: Bank | None = None,
        selector: Selector | None = None,
        feedback: bool = False,
        without: Collection[str] = (),
        settings: Settings | None = None,
    ) -> None:
        taps = limits.checked_taps(taps)
        branch = FeedbackOf(taps) if feedback or not model.references else None
        if branch is not None:
            check_size(taps, model.speakers * model.at_ears().microphones)
        self._assemble(
            model, model.references > 0, branch, taps, step_size, bank, selector, without, settings
        )

    def _assemble(
        self,
        model: Plant,
        feedforward: bool,
        branch: BranchFactory | None,
        taps: int,
        step_size: float | None = None,
        bank: Bank | None = None,
        selector: Selector | None = None,
        without: Collection[str] = (),
        settings: Settings | None = None,
    ) -> None:
        off = frozenset(
            _OTHER_NAMES.get(name, name) for name in ([without] if isinstance(without, str) else without)
        )
        if unknown := off.difference(PARTS):
            raise InputError(f"Auto has no part {min(unknown)!r}; its parts are {', '.join(PARTS)}")
        taps, settings = limits.checked_taps(taps), settings or Settings()
        check_size(taps, model.speakers * max(model.references * feedforward, 1))
        start = np.zeros((model.speakers, model.references * feedforward, taps))
        if not feedforward and (bank or selector):
            raise InputError(
                "a bank's filters need references, and this controller has none; leave the bank out"
            )
        if "bank" in off or not feedforward:
            bank = selector = None
        elif bank is not None:
            start = fit_length(bank.filters[0], taps)
        elif model.primary is not None:
            # The broadband filter without its 20 Hz edges, outside which it may add rumble.
            bank, start = band_bank(model, taps, most_boost_db=np.inf), least_squares_filter(model, taps)
        if bank is not None:
            check_bank(bank, model, taps, selector)
        elif selector is not None:
            raise InputError(
                "a selector needs a bank to choose from; give one, or a plant with a primary path"
            )
        self.selector = None if "selector" in off else selector
        if bank is not None and "selector" not in off:
            self.selector_name = "spectral" if selector is None else name_of(selector)
        super().__init__(
            model,
            taps=taps,
            step_size=_STEP_SIZE if step_size is None else step_size,
            start=start,
            bank=bank,
            coprocessor=AutoCoprocessor(model, start, bank, self.selector, settings, off, branch),
            branch=branch,
            feedforward=feedforward,
            rule=ModifiedFxLms if feedforward else None,
            settings=settings,
            limited="limiter" not in off,
            learns=True,
        )
