"""Is control making things worse?

The rebuilt disturbance cannot tell, since it comes from the very model that is in doubt. The error is
held against the level with control off instead, as the reference predicts it band by band. That
prediction starts from the primary path, and is corrected only by what is heard with the drive down.
"""

from typing import NamedTuple

import numpy as np

from antinoise.acoustics.arrays import Array
from antinoise.acoustics.plant import Plant
from antinoise.control.auto.bands import Bands, Frame
from antinoise.control.loop.guard import FAULT_STRIKES

RUNAWAY = "the error keeps running away"
LOUDER = 1.4  # error power over the level with control off
NO_HELP = 0.63
BAND_LOUDER = 2.0
OVERDRIVEN = 16.0  # modelled anti-noise power over the level with control off
_UNDRIVEN = 0.003  # likewise: a band with less anti-noise than this is heard as it is
_COHERENT = 0.25
_MEMORY = 0.75
_FIRST_PATIENCE, _MOST_PATIENCE = 32, 2048  # hops with no sign that control helps; doubled at each alarm
_LOUD_HOPS = 3
_BAND_HOPS = 8
_MINOR_BAND_HOPS = 16  # a faint band can wait for the model to be mended without a break
_STUCK_HOPS = 40
_GROWTH = 2.0  # of both the error and the anti-noise in a band that diverges
_BYSTANDER_HOPS = 4
_MOST_RISE = 10.0
_FAINT = 1e-3
_NEGLIGIBLE = 1e-7  # of the whole disturbance


class Alarm(NamedTuple):
    """In `bands`, a quantity passed `margin` times the level with control off."""

    reason: str
    bands: Array
    reference: Array  # power in each band, at the time
    level: float
    margin: float
    faint: bool = False  # the bands hold so little of the noise that they are not worth a break


class Watchdog:
    def __init__(self, model: Plant, bands: Bands) -> None:
        self._bands, self._patience = bands, _FIRST_PATIENCE
        self.off_gains = np.zeros(len(bands)) if model.primary is None else bands.gain(model.primary)
        self._negligible = _NEGLIGIBLE * bands.deafness
        self._known = np.full(len(bands), model.primary is not None)
        self._heard = np.zeros((2, len(bands)))  # reference and error, while undriven
        self._struck = False
        self.forget()

    def forget(self) -> None:
        """Start afresh, but for the level with control off."""
        self._powers = np.zeros((4, len(self._bands)))
        self._sums: Array | float = 0.0
        self._squares: Array | float = 0.0
        self._loud = self._idle = self._overdriven = self._bystander = 0
        self.suspicious = False  # whether some band is too loud, and growing
        self.doubtful = False  # whether it is so loud that adapting might make it worse
        self._stuck = np.zeros(len(self._bands))
        self._band_streak, self._band_start = np.zeros(len(self._bands)), np.zeros((2, len(self._bands)))

    @property
    def off_gain(self) -> float | None:
        """Error power over reference power with control off, for the sound that is playing now."""
        reference, error = self._powers[:2]
        off = float(self.off_gains @ reference)
        # While the error is loud, the reference may be a howl.
        return off / reference.sum() if error.sum() < 1.1 * off and not self._struck else None

    @property
    def bystander_power(self) -> float | None:
        """The error's power, if it has been loud for a while and is not of our making."""
        if self._bystander < _BYSTANDER_HOPS:
            return None
        return float(self._powers[1].sum() * (1 - _MEMORY) / self._bands.frame_scale)

    def watch(self, frame: Frame, relearned: bool, strikes: int) -> Alarm | None:
        self._powers = _MEMORY * self._powers + frame.powers
        reference, error, anti_noise, disturbance = self._powers
        self._struck = strikes > 0
        self._follow_undriven_bands(frame)
        off = self.off_gains * reference
        if not self._may_be_loud(error, anti_noise, off):
            return None
        coherence = self._coherence(frame)
        ours, whole = error * coherence, np.ones(len(off), bool)
        level, total_off = error.sum(), off.sum()
        # A narrow sound gives few independent readings, so it needs higher coherence, and for longer.
        narrowness = float(((self._bin_powers / self._bin_powers.sum()) ** 2).sum())
        coherent = ours.sum() > (_COHERENT + 0.5 * narrowness**0.5) * level

        self._loud = (self._loud + 1) * (coherent and min(level, 2 * ours.sum()) > LOUDER * total_off)
        driven = anti_noise.sum() > 0.1 * level
        self._idle = (self._idle + 1) * (
            coherent and driven and min(level, 2 * ours.sum()) > NO_HELP * total_off
        )
        overdriven = coherent and not relearned and anti_noise.sum() > OVERDRIVEN * total_off
        self._overdriven = (self._overdriven + 1) * overdriven
        self._bystander = (self._bystander + 1) * (ours.sum() < 0.1 * level and level > LOUDER * total_off)
        self.doubtful = driven and level > 2 * total_off and self._bystander < _BYSTANDER_HOPS
        excess = np.array([error, anti_noise]) / (off + self._negligible * total_off + 1e-200)
        # Where the model itself says that a minor band is louder, the weighting will see to it.
        telling = (disturbance > error) | (error > 0.2 * level)
        loud = (excess[0] > BAND_LOUDER) & (coherence > 0.5)
        suspect = loud & telling
        far_too_loud = loud & (excess[0] > BAND_LOUDER**2) & (off > self._negligible * total_off)
        self._stuck = np.maximum(self._stuck + np.where(far_too_loud, 1, -2), 0)
        self._band_streak = (self._band_streak + 1) * suspect
        self._band_start = np.where(self._band_streak <= 1, excess, np.minimum(self._band_start, excess))
        growing = (self._band_streak >= np.where(error > 0.2 * level, _BAND_HOPS, _MINOR_BAND_HOPS)) & (
            excess > _GROWTH * self._band_start
        ).all(0)
        growing |= self._stuck >= _STUCK_HOPS
        self.suspicious = bool((suspect & (excess > _GROWTH**0.5 * self._band_start).all(0)).any())

        if strikes >= FAULT_STRIKES and coherent and level > NO_HELP * total_off:
            # The guard has kept the error down, so this stands unless it is loud with the drive down too.
            return Alarm(RUNAWAY, whole, reference, level, 0.0)
        if self._loud >= _LOUD_HOPS + int(12 * narrowness):
            return Alarm("it is louder than with control off", whole, reference, level, NO_HELP)
        if self._idle >= self._patience:
            return Alarm("control does not seem to help", whole, reference, level, NO_HELP)
        if growing.any():
            reason = f"the error near {self._bands.centres_hz[growing][0]:.0f} Hz is too loud"
            faint = off[growing].sum() < _FAINT * total_off
            return Alarm(reason, growing, reference, error[growing].sum(), BAND_LOUDER / 2, faint)
        if self._overdriven >= _BAND_HOPS:
            reason = "the drive is far more than the model says is needed"
            return Alarm(reason, whole, reference, anti_noise.sum(), OVERDRIVEN / 2)
        return None

    def confirms(self, alarm: Alarm, heard: Array) -> bool:
        """Take the level with control off from powers `heard` with the drive down. Does `alarm` stand?"""
        self._patience = min(2 * self._patience, _MOST_PATIENCE)
        believed = np.where(self._known, self.off_gains, 1e100)
        self._heard = heard[:2].copy()
        self._adopt(heard[0] > 0)
        reference, error = heard[:2, alarm.bands].sum(1)
        off = error / (reference + 1e-200) * alarm.reference[alarm.bands].sum()
        expected = (believed * alarm.reference)[alarm.bands].sum()
        # If it has grown loud whatever we do, only doing harm counts against us.
        stands = alarm.level > (alarm.margin if off < 3 * expected else max(alarm.margin, LOUDER)) * off
        # It may have been a bystander that was heard, or the microphone's own noise.
        self.off_gains = np.minimum(self.off_gains, _MOST_RISE * believed)
        self._heard[1] = self.off_gains * self._heard[0]
        self.forget()
        return bool(stands)

    def _follow_undriven_bands(self, frame: Frame) -> None:
        reference, error, anti_noise, _ = frame.powers
        off = np.where(self._known, self.off_gains * reference, error)
        undriven = (anti_noise <= _UNDRIVEN * off) & (reference > 0)
        if undriven.any():
            self._heard = np.where(undriven, 0.9 * self._heard + frame.powers[:2], self._heard)
            self._adopt(undriven)

    def _adopt(self, bands: Array) -> None:
        self.off_gains[bands] = self._heard[1, bands] / self._heard[0, bands]
        self._known |= bands

    def _may_be_loud(self, error: Array, anti_noise: Array, off: Array) -> bool:
        """Most hops are plainly fine, and need no coherence."""
        total_off = off.sum()
        if (
            self._struck
            or error.sum() > NO_HELP * total_off
            or anti_noise.sum() > OVERDRIVEN * total_off
            or (error > BAND_LOUDER * (off + self._negligible * total_off)).any()
        ):
            return True
        self._sums = self._squares = 0.0
        self._loud = self._idle = self._overdriven = self._bystander = 0
        self.suspicious = self.doubtful = False
        self._band_streak[:] = self._stuck[:] = 0
        return False

    def _coherence(self, frame: Frame) -> Array:
        """In each band, the share of the error that moves with the anti-noise.

        Each frame's product with itself is left out, so that a few frames give no bias.
        """
        error, anti_noise = frame.error, frame.anti_noise
        terms = np.array([error * anti_noise.conj(), np.abs(error) ** 2, np.abs(anti_noise) ** 2])
        self._sums = sums = _MEMORY * self._sums + terms
        self._squares = squares = _MEMORY**2 * self._squares + np.abs(terms[0]) ** 2
        shared, possible = np.abs(sums[0]) ** 2 - squares, (sums[1] * sums[2]).real - squares
        by_bin = shared / (np.maximum(possible, 1e-3 * squares) + 1e-300)
        self._bin_powers = power = sums[1].real + 1e-300
        return self._bands.total((by_bin * power).sum(0)) / self._bands.total(power.sum(0))
