"""`Auto`'s judgement: cancel; at an alarm, listen with the drive down; if it stands, learn the path anew."""

from dataclasses import replace

import numpy as np

from antinoise.acoustics.arrays import Array, fit_length
from antinoise.acoustics.plant import Plant
from antinoise.control.auto.bands import Bands, Frame
from antinoise.control.auto.effort import Effort
from antinoise.control.auto.probe import Probe, probe_shape
from antinoise.control.auto.refiner import IDLE_STEP, Refiner
from antinoise.control.auto.tracking import Tracker
from antinoise.control.auto.watchdog import Alarm, Watchdog
from antinoise.control.auto.weighting import Weighting
from antinoise.control.auto.window import Window
from antinoise.control.loop.guard import CREST, FAULT_STRIKES
from antinoise.control.messages import Command, Report
from antinoise.control.switching import Selector, ask, frame_length
from antinoise.design.bank import Bank

HOP_S = 0.032
CLEARLY_BETTER = 0.7  # the selector's choice must leave at most this share of the error
UNSETTLED_STEP = 0.25
SETTLED_ERROR = 0.003
_RENEWAL_HOPS = 4
_LISTENING_FRAMES = 2
_PATIENCE_S = 1.0  # with no sign that control helps; doubled each time that it is checked
_MUTE_S = 30.0
_CALM_S = 2.0  # an alarm this soon after relearning makes the next probe longer


class AutoCoprocessor:
    late = True

    def __init__(
        self,
        model: Plant,
        start: Array,
        step_size: float,
        bank: Bank | None,
        selector: Selector | None,
        without: frozenset[str],
    ) -> None:
        self.model, self.start, self.step_size = model, start, step_size
        self.bank, self.selector, self.without = bank, selector, without
        self.hop = max(16, round(HOP_S * model.sample_rate))
        self.reset()

    def reset(self) -> None:
        model = self.model
        self._window = Window(model, self.start.shape[2], self.hop)
        self._bands = Bands(self.hop, model.sample_rate)
        self._weighting = Weighting(self._bands, self._window)
        self._effort = Effort(model, self._window, self._bands)
        self._refiner = Refiner(self._window, self.start)
        self._watchdog = Watchdog(model, self._bands, round(_PATIENCE_S / HOP_S))
        # The changes of several speakers' filters go together, and would not tell their paths apart.
        tracked = model.speakers == 1 and "tracking" not in self.without
        self._tracker = Tracker(model, self._window) if tracked else None
        self._step = 0.0
        self._frame: list[Array] = []  # references, for the selector
        self._alarm: Alarm | None = None
        self._probe: Probe | None = None
        self._relearned, self._secondary = False, model.secondary
        self._steps = self._hops = self._blind = self._relapses = self._ducks = 0
        self._relearned_at = -np.inf

    def gap(self) -> None:
        """Samples were lost. Nothing is learned until the join has left the window."""
        self._blind = -(-self._window.size // self.hop)
        self._break_record()
        if self._probe is not None:
            self._probe.drop_samples()

    def respond(self, report: Report) -> Command:
        self._hops += 1
        self._blind = max(self._blind - 1, 0)
        self._window.push(report)
        ducked, self._ducks = report.status.ducks > self._ducks, report.status.ducks
        if self._probe is not None:
            return self._learn(self._probe, report, ducked)
        frame = self._bands.frame(self._window)
        if self._alarm is not None:
            return self._listen(self._alarm, frame)
        alarm = self._watchdog.watch(frame, self._relearned)
        if ducked and report.status.strikes > FAULT_STRIKES:
            alarm = self._watchdog.runaway()
        if alarm is None or "watchdog" in self.without:
            return self._cancel(report, frame)
        if alarm.bands.all() or (self._hops - self._relearned_at) * HOP_S > _MUTE_S:
            return self._back_off(alarm, frame)
        # A probe has not settled this band, and another would not.
        self._effort.mute(alarm.bands, round(_MUTE_S / HOP_S))
        self._watchdog.forget()
        self._steps = 0
        return Command("backed off", f"{alarm.reason}, so that band is left alone")

    def _cancel(self, report: Report, frame: Frame) -> Command:
        if self._blind:
            return Command("held", "samples were lost", step_size=0.0)
        if not report.reference.any():
            self._break_record()
            return Command("held", "the reference is silent", step_size=0.0)
        refiner = self._refiner
        mended = None
        if self._tracker is not None:
            _, error, _, disturbance = frame.powers.sum(1)
            unsettled = (
                self._step > UNSETTLED_STEP and error > SETTLED_ERROR * disturbance
            ) or self._watchdog.suspicious
            mended = self._tracker.correction(unsettled, self._secondary)
            if mended is not None:
                self._adopt(mended)
        self._weighting.update(frame)
        if (
            "effort" not in self.without
            and (excess := self._effort.update(report.drive, self._relearned)) > 0
        ):
            refiner.scale(np.exp(-0.2 * excess))
        if self._steps < _RENEWAL_HOPS or self._steps % _RENEWAL_HOPS == 0:
            self._renew()
        self._steps += 1
        if mended is not None:
            return replace(
                self._deliver("refined", "mended the model of the secondary path"), secondary=mended
            )
        index = self._better_choice(report)
        if index is not None:
            return self._deliver("switched", f"filter {index} is clearly better", index)
        self._step = step = (
            0.0 if "refinement" in self.without else refiner.refine(self.hop, 0.3 * self._effort.active)
        )
        if step < IDLE_STEP / 20:
            return self._deliver("held", "the reference does not explain the error")
        return self._deliver("refined", "the reference explains some of the error")

    def _break_record(self) -> None:
        if self._tracker is not None:
            self._tracker.forget()

    def _renew(self) -> None:
        flat = "weighting" in self.without
        self._refiner.renew(np.ones(1) if flat else self._weighting.response(), self._effort.spectrum)

    def _deliver(self, action: str, reason: str, index: int | None = None) -> Command:
        bystander = self._watchdog.bystander_power
        return Command(
            action,
            reason,
            index=index,
            filter=None if index is not None else self._refiner.filter,
            fade=self.hop // 2,
            step_size=self.step_size * self._refiner.trust,
            off_gain=self._watchdog.off_gain,
            bystander_power=None if bystander is None else CREST * bystander,
        )

    def _better_choice(self, report: Report) -> int | None:
        """Once a frame, try the selector's choice against the present filter, and take it if it wins."""
        if self.selector is None or self.bank is None:
            return None
        self._frame.append(report.reference)
        length = frame_length(self.selector, self.model.sample_rate)
        if len(self._frame) * self.hop < length:
            return None
        index = ask(self.selector, np.hstack(self._frame)[:, -length:], self.bank)
        self._frame.clear()
        choice, refiner = fit_length(self.bank.filters[index], self._window.taps), self._refiner
        if self._effort.active or not refiner.cost(choice) < CLEARLY_BETTER * refiner.cost(refiner.filter):
            return None
        refiner.restart(choice)
        return index

    def _back_off(self, alarm: Alarm, frame: Frame) -> Command:
        _, error, anti_noise, _ = frame.powers.sum(1)
        self._break_record()
        self._alarm, self._heard = alarm, np.zeros_like(frame.powers)
        self._overshoot = min((1 + np.sqrt(error / (anti_noise + 1e-200))) ** 2, 1e3)
        # The command is a hop late and takes half of one; then a frame's worth must be clear of the echo.
        self._frames_to_skip = 3
        self._frames_to_hear = _LISTENING_FRAMES
        return Command("backed off", alarm.reason, filter=0 * self.start, fade=self.hop // 8, step_size=0.0)

    def _listen(self, alarm: Alarm, frame: Frame) -> Command:
        if self._frames_to_skip:
            self._frames_to_skip -= 1
        else:
            self._heard += frame.powers
            self._frames_to_hear -= 1
        if self._frames_to_hear:
            return Command("backed off", "listening with the drive down")
        self._alarm = None
        self._watchdog.patience = min(2 * self._watchdog.patience, round(60 / HOP_S))
        if not self._watchdog.confirms(alarm, self._heard):
            return self._deliver("held", "it is no quieter with the drive down, so control resumes")
        relapse = (self._hops - self._relearned_at) * HOP_S < _CALM_S
        self._relapses = min(self._relapses + 1, 4) if relapse else 0
        shape = probe_shape(
            self.model, self._secondary, self._bands, self._watchdog.off_gains, self._window.taps
        )
        self._probe = Probe(self.model, self._window, shape, self._overshoot, self._relapses)
        return self._probing(self._probe)

    def _learn(self, probe: Probe, report: Report, ducked: bool) -> Command:
        if ducked and report.status.strikes >= FAULT_STRIKES:
            probe.quieter()
        estimate = probe.hear()
        if estimate is None:
            return self._probing(probe)
        self._probe, self._relearned_at = None, self._hops
        secondary = estimate.after_probe(self.model.secondary, self._secondary)
        self._adopt(secondary)
        self._effort.mute(np.full(len(self._bands), True), 0)
        self._weighting = Weighting(self._bands, self._window)
        self._weighting.update(self._bands.frame(self._window))
        self._renew()
        refiner = self._refiner
        refiner.restart(min((0 * self.start, self.start, refiner.filter), key=refiner.cost))
        reason = "learned the secondary path anew"
        return Command("refined", reason, filter=refiner.filter, fade=self.hop, secondary=secondary)

    def _adopt(self, secondary: Array) -> None:
        self._secondary, self._relearned, self._steps = secondary, True, 0
        self._window.set_secondary(secondary)
        self._window.analyse()
        self._watchdog.forget()

    def _probing(self, probe: Probe) -> Command:
        return Command("backed off", "probing the secondary path", filter=probe.filter(), fade=self.hop // 4)
