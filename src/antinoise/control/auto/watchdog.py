"""Is control making things worse? An error counts only if it is loud and moves with our own sound."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from antinoise.acoustics.arrays import Array
from antinoise.acoustics.plant import Plant
from antinoise.control.auto import band_watch
from antinoise.control.auto.bands import Bands, Frame
from antinoise.control.auto.coherence import Coherence
from antinoise.control.auto.off_level import OffLevel
from antinoise.control.loop.guard import FAULT_STRIKES

# Powers over the level with control off.
NO_HELP = 0.63  # of the error
LOUDER = 1.4
DOUBTFUL = 2.0
OVERDRIVEN = 25.0  # of the modelled anti-noise

_MEMORY = 0.75
_FAINT = 1e-4  # of the whole noise
# How many hops in a row each condition must hold.
_LOUD_HOPS, _BYSTANDER_HOPS, _OVERDRIVEN_HOPS, _DOUBTFUL_HOPS = 3, 4, 8, 32
_FIRST_PATIENCE, _MOST_PATIENCE = 32, 2048  # with no sign that control helps; doubled at each alarm


class Alarm(NamedTuple):
    """It stands if, in `bands`, `level` is over `margin` times what is then heard with the drive down."""

    reason: str
    bands: Array
    reference: Array  # power in each band, at the time
    level: float
    margin: float
    faint: bool = False  # the bands hold so little of the noise that they are not worth a break


class Watchdog:
    def __init__(self, model: Plant, bands: Bands) -> None:
        self._bands, self._patience, self._strikes = bands, _FIRST_PATIENCE, 0
        self.off_level = OffLevel(model, bands)
        self.forget()

    def forget(self) -> None:
        """Start afresh, but for the level with control off."""
        self._powers = np.zeros((4, len(self._bands)))
        self._all_clear()

    @property
    def suspicious(self) -> bool:
        return self._band_watch.suspicious

    @property
    def doubtful(self) -> bool:
        """Whether it is so loud that adapting might make it worse."""
        return self._streaks["doubtful"] > 0

    @property
    def off_gain(self) -> float | None:
        """Error power over reference power with control off, for the sound that is playing now."""
        reference, error = self._powers[:2]
        off = float(self.off_level.gains @ reference)
        # While the error is loud, the reference may be a howl.
        return off / reference.sum() if error.sum() < 1.1 * off and not self._strikes else None

    @property
    def bystander_power(self) -> float | None:
        """The error's power, if it has been loud for a while and is not of our making."""
        if self._streaks["bystander"] < _BYSTANDER_HOPS:
            return None
        return float(self._powers[1].sum() * (1 - _MEMORY) / self._bands.frame_scale)

    def watch(self, frame: Frame, relearned: bool, strikes: int) -> Alarm | None:
        """Take a hop. `relearned` says that the model is no longer the given one."""
        self._powers, self._strikes = _MEMORY * self._powers + frame.powers, strikes
        self.off_level.follow(frame.powers)
        reference, errors, anti_noises, _ = self._powers
        offs = self.off_level.gains * reference
        error, anti_noise, off = errors.sum(), anti_noises.sum(), offs.sum()
        loud_band = (errors > band_watch.LOUDER * (offs + band_watch.noise_floor(self._bands, offs))).any()
        if not (strikes or loud_band or error > NO_HELP * off or anti_noise > OVERDRIVEN * off):
            if self._streaks:
                self._all_clear()
            return None

        self._coherence.add(frame)
        ours, narrowness = errors @ self._coherence.by_band, self._coherence.narrowness
        # A narrow sound gives few independent readings, so it needs higher coherence, and for longer.
        coherent = ours > (0.25 + 0.5 * narrowness**0.5) * error
        blamed, driven = coherent * min(error, 2 * ours), anti_noise > 0.1 * error
        bystander = self._streak("bystander", ours < 0.1 * error and error > LOUDER * off) >= _BYSTANDER_HOPS
        doubtful = self._streak("doubtful", driven and error > DOUBTFUL * off and not bystander)
        loud = self._streak("loud", blamed > LOUDER * off)
        idle = self._streak("idle", driven and blamed > NO_HELP * off)
        overdriven = self._streak("overdriven", coherent and not relearned and anti_noise > OVERDRIVEN * off)
        failing = self._band_watch.failing(self._powers, offs, self._coherence.by_band)

        whole = np.full(len(offs), True)
        if strikes >= FAULT_STRIKES * (1 if coherent else 2) and error > NO_HELP * off:
            # The guard has kept the error down, so no margin would be met.
            return Alarm("the error keeps running away", whole, reference, error, 0.0)
        if loud >= _LOUD_HOPS + int(12 * narrowness) or doubtful >= _DOUBTFUL_HOPS:
            return Alarm("it is louder than with control off", whole, reference, error, NO_HELP)
        if idle >= self._patience:
            return Alarm("control does not seem to help", whole, reference, error, NO_HELP)
        if failing.any():
            reason = f"the error near {self._bands.centres_hz[failing][0]:.0f} Hz is too loud"
            return Alarm(
                reason, failing, reference, float(errors @ failing), 1.0, offs @ failing < _FAINT * off
            )
        if overdriven >= _OVERDRIVEN_HOPS:
            reason = "the drive is far more than the model says is needed"
            return Alarm(reason, whole, reference, anti_noise, OVERDRIVEN / 2)
        return None

    def confirms(self, alarm: Alarm, heard: Array) -> bool:
        """Take the powers `heard` with the drive down. Does `alarm` stand?"""
        reference, error = heard[:2] @ alarm.bands
        off = error / (reference + 1e-200) * (alarm.reference @ alarm.bands)
        expected = (self.off_level.gains * alarm.reference) @ alarm.bands
        self.off_level.listened(heard)
        self._patience = min(2 * self._patience, _MOST_PATIENCE)
        self.forget()
        # If it has grown loud whatever we do, only doing harm counts against us.
        return bool(alarm.level > (alarm.margin if off < 3 * expected else max(alarm.margin, LOUDER)) * off)

    def _streak(self, condition: str, holds: bool) -> int:
        self._streaks[condition] = self._streaks[condition] + 1 if holds else 0
        return self._streaks[condition]

    def _all_clear(self) -> None:
        self._streaks: Counter[str] = Counter()
        self._coherence, self._band_watch = Coherence(self._bands), band_watch.BandWatch(self._bands)
