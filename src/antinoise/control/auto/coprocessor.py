"""`Auto`'s judgement: cancel; at an alarm, listen with the drive down; if it stands, learn the path anew."""

from dataclasses import replace

import numpy as np

from antinoise.control.auto.bands import Bands, Frame
from antinoise.control.auto.canceller import Canceller, Settings
from antinoise.control.auto.probe import Probe, probe_shape
from antinoise.control.auto.watchdog import Alarm, Watchdog
from antinoise.control.auto.window import Window
from antinoise.control.loop.guard import CREST, FAULT_STRIKES, echo_samples
from antinoise.control.messages import Command, Report

HOP_S = 0.032
_LISTENING_FRAMES = 2
_RELAPSE_S = 2.0  # an alarm this soon after a probe makes the next probe longer
_PROBE_VALID_S = 30.0
_FAINT_S = 4.0


class AutoCoprocessor:
    late = True

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.hop = max(16, round(HOP_S * settings.model.sample_rate))
        # A command is a hop late and a frame is two hops long; then the drive's echo must die down.
        self._echo_frames = 3 + echo_samples(settings.model) // self.hop
        self.reset()

    def reset(self) -> None:
        model = self.settings.model
        self._window = Window(model, self.settings.start.shape[2], self.hop)
        self._bands = Bands(self.hop, model.sample_rate)
        self._canceller = Canceller(self.settings, self._window, self._bands)
        self._watchdog = Watchdog(model, self._bands)
        self._alarm: Alarm | None = None
        self._frames: list[Frame] = []  # since the alarm
        self._probe: Probe | None = None
        self._since_probe_s = np.inf
        self._blind = self._relapses = self._ducks = self._runaways = 0

    def gap(self) -> None:
        """Samples were lost. Nothing is learned until the join has left the window."""
        self._blind = -(-self._window.size // self.hop)
        self._canceller.interrupt()
        if self._probe is not None:
            self._probe.drop_samples()

    def respond(self, report: Report) -> Command:
        self._since_probe_s += HOP_S
        self._blind = max(self._blind - 1, 0)
        self._window.push(report)
        ducked, self._ducks = report.status.ducks > self._ducks, report.status.ducks
        strikes = report.status.strikes if ducked else 0
        if self._probe is not None:
            return self._learn(self._probe, strikes)
        frame = self._bands.frame(self._window)
        if self._alarm is not None:
            return self._listen(self._alarm, frame)
        alarm = self._watchdog.watch(frame, self._canceller.relearned, report.status.strikes)
        if alarm is not None and "watchdog" not in self.settings.without:
            repeated = self._since_probe_s < _PROBE_VALID_S
            self._runaways = repeated * self._runaways + 1 if report.status.strikes else 0
            return self._back_off(alarm, frame)
        if self._blind or not report.reference.any():
            self._canceller.interrupt()
            return Command(
                "held", "samples were lost" if self._blind else "the reference is silent", step_size=0.0
            )
        if self._watchdog.doubtful and "watchdog" not in self.settings.without:
            self._canceller.interrupt()
            return Command("held", "it is loud, and not yet clear why", step_size=0.0)
        return self._for_the_guard(self._canceller.cancel(report, frame, ducked or self._watchdog.suspicious))

    def _for_the_guard(self, command: Command) -> Command:
        """Add what the sample loop's guard should expect to hear."""
        if command.secondary is not None:
            self._watchdog.forget()
        bystander = self._watchdog.bystander_power
        if command.step_size is None and bystander is None:
            return command
        peak = None if bystander is None else CREST * bystander
        return replace(command, off_gain=self._watchdog.off_gain, bystander_power=peak)

    def _back_off(self, alarm: Alarm, frame: Frame) -> Command:
        # A band that one probe has not settled will not be settled by another.
        probed = self._since_probe_s < _PROBE_VALID_S
        if not alarm.bands.all() and (probed or (alarm.faint and not self._canceller.muted)):
            # A faint band may be a loud one when the noise changes, so it is soon tried again.
            self._canceller.mute(alarm.bands, round((_PROBE_VALID_S if probed else _FAINT_S) / HOP_S))
            self._watchdog.forget()
            return Command("backed off", f"{alarm.reason}, so that band is left alone")
        self._canceller.interrupt()
        self._alarm, self._frames = alarm, [frame]
        silence = np.zeros_like(self.settings.start)
        return Command("backed off", alarm.reason, filter=silence, fade=self.hop // 2, step_size=0.0)

    def _listen(self, alarm: Alarm, frame: Frame) -> Command:
        self._frames.append(frame)
        if len(self._frames) <= self._echo_frames + _LISTENING_FRAMES:
            # With the filter at zero, the guard has nothing left to hold down.
            return Command("backed off", "listening with the drive down", bystander_power=0.0)
        self._alarm = None
        heard = np.sum([frame.powers for frame in self._frames[-_LISTENING_FRAMES:]], 0)
        if not self._watchdog.confirms(alarm, heard):
            return self._canceller.deliver("held", "it is no quieter with the drive down, so control resumes")
        _, error, anti_noise, _ = self._frames[0].powers.sum(1)
        overshoot = min((1 + np.sqrt(error / (anti_noise + 1e-200))) ** 2, 1e3)
        self._relapses = min(self._relapses + 1, 4) if self._since_probe_s < _RELAPSE_S else 0
        model, window = self.settings.model, self._window
        shape = probe_shape(
            model, self._canceller.secondary, self._bands, self._watchdog.off_level.gains, window.taps
        )
        self._probe = Probe(model, window, shape, overshoot, self._relapses)
        return self._probing(self._probe)

    def _learn(self, probe: Probe, strikes: int) -> Command:
        if strikes >= FAULT_STRIKES:
            probe.quieter()
        secondary = probe.hear(self._canceller.secondary)
        if secondary is None:
            return self._probing(probe)
        self._probe, self._since_probe_s = None, 0.0
        # If it runs away on one learned path after another, the speaker reaches the reference microphone.
        restraint = 4 ** min(max(self._runaways - 2, 0), 4) - 1
        return self._canceller.start_over(secondary, restraint)

    def _probing(self, probe: Probe) -> Command:
        return Command("backed off", "probing the secondary path", filter=probe.filter(), fade=self.hop // 4)
