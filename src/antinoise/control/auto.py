"""`Auto`, as a setting of `Controller`."""

from collections.abc import Collection

import numpy as np

from antinoise import limits
from antinoise.acoustics.arrays import Array, fit_length
from antinoise.acoustics.plant import Plant
from antinoise.control.controller import Controller, with_room_to_learn
from antinoise.control.controllers import PAPER_TAPS, check_bank, name_of
from antinoise.control.frame.coprocessor import Frame, work_hop
from antinoise.control.frame.supervisor import State
from antinoise.control.frame.window import hop_samples
from antinoise.control.messages import Command, Report
from antinoise.control.settings import Settings
from antinoise.control.switching import Selector, ask, frame_length
from antinoise.design.bands import band_bank
from antinoise.design.bank import Bank
from antinoise.design.convolution import convolve
from antinoise.design.least_squares import least_squares_filter
from antinoise.design.toeplitz import check_size
from antinoise.dsp.fft import invert
from antinoise.errors import InputError
from antinoise.native.compiler import entry
from antinoise.native.parts import aligned, zeros

PARTS = ("bank", "selector", "refinement", "weighting", "effort", "estimator", "supervisor", "limiter")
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
    ) -> None:
        self.model, self.start, self.bank, self.selector = model, start, bank, selector
        self.settings, self.without = settings, without
        self.hop = hop_samples(model.sample_rate, settings)

    def reset(self) -> None:
        model = with_room_to_learn(self.model, self.settings)
        taps, primary = self.start.shape[2], model.primary
        if primary is None:  # the one that the first filter would cancel
            filters = np.pad(self.start, [(0, 0), (0, 0), (0, model.secondary.shape[2])])
            primary = np.stack([convolve(model.secondary, filters[:, j]) for j in range(model.references)], 1)
        bank = zeros(0, taps) if self.bank is None else aligned(fit_length(self.bank.filters, taps))
        without = self.without | {"selector"} if self.selector else self.without
        self.frame = Frame(model, primary, self.start, bank, self.settings, without)
        self._heard: list[Array] = []
        self._gap = False

    def gap(self) -> None:
        """The next report does not follow on from the last."""
        self._gap = True

    @property
    def state(self) -> State:
        return self.frame.supervisor.state

    def paths(self) -> dict[str, Array]:
        """The estimator's paths now, by name. Feedback is left out if it has found none."""
        estimator, command = self.frame.estimator, self.frame.command
        spectra = {"primary": estimator.primary.foreground, "secondary": estimator.secondary.foreground}
        spectra |= {"feedback": estimator.feedback.response} if estimator.feedback.present else {}
        taps = command.secondary.shape[2]
        lengths = {
            "primary": self.start.shape[2] + taps,
            "secondary": taps,
            "feedback": command.feedback.shape[2],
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
        step_size: Of the FxNLMS that runs between the co-processor's hops on narrow noise. By default
            it is as large as the secondary path's delay allows, up to 0.005.
        bank: To start from and choose from. By default the 15 bands, or none without a primary path.
        selector: Proposes a bank filter once a frame. By default they are all tried in turn.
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
        without: Collection[str] = (),
        settings: Settings | None = None,
    ) -> None:
        off = frozenset(
            _OTHER_NAMES.get(name, name) for name in ([without] if isinstance(without, str) else without)
        )
        if unknown := off.difference(PARTS):
            raise InputError(f"Auto has no part {min(unknown)!r}; its parts are {', '.join(PARTS)}")
        taps, settings = limits.checked_taps(taps), settings or Settings()
        check_size(taps, model.speakers * model.references)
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
            step_size=_stable_step_size(model) if step_size is None else step_size,
            start=start,
            bank=bank,
            coprocessor=AutoCoprocessor(model, start, bank, self.selector, settings, off),
            settings=settings,
            limited="limiter" not in off,
            learns=True,
        )


def _stable_step_size(model: Plant) -> float:
    """On a tone, FxNLMS diverges once its step times the path's delay in samples passes pi."""
    energy = (model.secondary.astype(float) ** 2).sum((0, 1))
    delay = np.arange(len(energy)) @ energy / energy.sum()
    return float(f"{min(0.005, 1.25 / (delay + 1)):.2g}")
