"""A Newton step on the filter each hop, as long as fresh samples bear it out."""

import math

import numpy as np

from antinoise.acoustics.arrays import Array
from antinoise.control.auto.preconditioner import Preconditioner
from antinoise.control.auto.window import Window, energy, through

MOST_STEP = 0.8  # of the Newton step
IDLE_STEP = 0.1  # taken without evidence, if the error is small beside the anti-noise ...
TRUSTED_ERROR = 0.03  # ... namely this share of its power
_EVIDENCE_MEMORIES = np.array([0.75, 0.97])  # for a gross misfit, and for a faint one
_EVIDENCE_GAIN = 1.5
# Standard errors taken off the evidence: few when the error is small, many when it may be a bystander's.
LEAST_DOUBT, MOST_DOUBT = 2.0, 4.5
# A steady tone that is not in the reference can be chased a little, at the cost of noise beside it.
LEAST_CORRELATION = 0.1
_FIRST_DRIVE = 10.0  # in power, over what a speaker of mean gain would need
_PIECES = 8


class Evidence:
    """Whether the last directions would have lowered the error on samples that they had not seen.

    Sound that is not in the reference scatters the test around zero, however loud it is.
    """

    def __init__(self) -> None:
        self._agreement, self._variance, self._power, self._error = np.zeros((4, len(_EVIDENCE_MEMORIES)))

    def add(self, change: Array, error: Array) -> None:
        """`change` is what the direction does to the anti-noise, and `error` the residual without it."""
        products = (change * error).sum(0)
        pieces = np.add.reduceat(products, np.arange(_PIECES) * len(products) // _PIECES)
        self._agreement = _EVIDENCE_MEMORIES * self._agreement + pieces.sum()
        self._variance = _EVIDENCE_MEMORIES**2 * self._variance + pieces @ pieces
        self._power = _EVIDENCE_MEMORIES * self._power + energy(change)
        self._error = _EVIDENCE_MEMORIES * self._error + energy(error)

    @property
    def promising(self) -> bool:
        return bool(self._agreement[0] > self._variance[0] ** 0.5)

    def step(self, trust: float) -> float:
        """The share of a Newton step that the evidence supports."""
        doubt = min(LEAST_DOUBT - math.log10(trust + 1e-9), MOST_DOUBT)
        margins = self._agreement - np.array([doubt, MOST_DOUBT]) * np.sqrt(self._variance)
        margins -= (1 - trust) * LEAST_CORRELATION * np.sqrt(self._power * self._error)
        return _EVIDENCE_GAIN * max(float((margins / (self._power + 1e-200)).max()), 0.0)


class Refiner:
    """Minimises the weighted power of ``d - s * w * x`` over the window, plus a penalty on the drive.

    Attributes:
        filter: (speakers, references, taps).
        trust: From 0 to 1: how far the error may be taken to come from the filter's own misfit.
    """

    def __init__(self, window: Window, start: Array) -> None:
        self._window, self._preconditioner = window, Preconditioner(window)
        self.trust = 0.0
        self.restart(start)

    def restart(self, start: Array) -> None:
        self.filter, self._response = start.astype(float), self._window.transform(start)
        self.evidence = Evidence()
        self._direction: Array | None = None
        self._taken = 0.0

    def renew(self, weighting: Array, penalty: Array) -> None:
        """Take up a new error weighting, and a new penalty on the drive at each frequency."""
        self._weighting, self._secondary = weighting, self._window.secondary * weighting
        # The penalty is summed over frequency, which counts the whole window evenly.
        self._effort = penalty * self._window.weights.mean()
        self._adjoint = self._secondary.conj().swapaxes(0, 1)
        self._preconditioner.renew(self._secondary, penalty)

    def scale(self, factor: float) -> None:
        self.filter, self._response = factor * self.filter, factor * self._response

    def cost(self, candidate: Array) -> float:
        """The weighted error that another filter would have left in the window."""
        window = self._window
        drive = through(window.transform(candidate), window.reference)
        return window.power(
            window.in_time(self._weighting * window.disturbance - through(self._secondary, drive))
        )

    def refine(self, fresh: int, least_step: float) -> float:
        """Take a step, `fresh` samples after the last. Returns its share of the Newton step."""
        window, x = self._window, self._window.reference
        fresh = min(fresh, window.span)
        drive = through(self._response, x)
        residual = window.in_time(self._weighting * window.disturbance - through(self._secondary, drive))
        if self._direction is not None:
            change = window.in_time(through(self._secondary, through(self._direction, x)))[:, -fresh:]
            self.evidence.add(change, residual[:, -fresh:] + self._taken * change)

        back = through(self._adjoint, window.transform(residual * window.weights)) - self._effort * drive
        gradient = window.in_time(back[:, None] * x.conj())[..., : window.taps]
        direction = self._preconditioner.direction(gradient)
        response = window.transform(direction)
        extra_drive = through(response, x)
        curvature = window.power(window.in_time(through(self._secondary, extra_drive)))
        curvature += np.vdot(extra_drive, self._effort * extra_drive).real * 2 / window.size
        if not curvature > 0:
            return 0.0
        length = np.vdot(gradient, direction) / curvature

        cancelled = window.power(window.anti_noise) / (window.power(window.e) + 1e-200)
        self.trust = min(1.0, TRUSTED_ERROR * cancelled)
        step = min(
            MOST_STEP,
            max(IDLE_STEP * self.trust, least_step * min(1.0, cancelled)) + self.evidence.step(self.trust),
        )
        # However wrong the model, one step may not multiply the drive.
        room = energy(drive) + _FIRST_DRIVE * energy(window.disturbance) / window.speaker_gain
        step = min(step, math.sqrt(room / (length**2 * energy(extra_drive) + 1e-200)))
        self._direction, self._taken = length * response, step
        self.filter = self.filter + step * length * direction
        self._response = self._response + step * self._direction
        return step
