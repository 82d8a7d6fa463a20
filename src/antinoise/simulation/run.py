"""The record of one simulation."""

from dataclasses import dataclass

import numpy as np

from antinoise.acoustics import metrics
from antinoise.acoustics.arrays import Array
from antinoise.control.events import Event
from antinoise.pictures import Pictured
from antinoise.simulation.history import History


@dataclass(frozen=True, eq=False, repr=False)
class Run(Pictured):
    """Signals are float32, (channels, time).

    A run that diverges is switched off there: from then on the drive is zero, and there is no reduction
    to report.
    """

    disturbance: Array  # at the ears, or else at all error microphones, with control off
    drive: Array
    error: Array  # with control on
    sample_rate: int
    events: tuple[Event, ...] = ()  # what the co-processor did
    clipped_samples: int = 0  # drives held at the limit
    diverged_at_s: float | None = None
    stable_step_size: float | None = None  # for a diverged run, a step size that was seen to hold
    history: History | None = None  # the estimator's paths and the supervisor's states, for `Auto`
    speed: Array | None = None  # the engine's, (1, time), if one was given
    monitor_disturbance: Array | None = None  # at the microphones that stay, if the plant has ears
    monitor_error: Array | None = None

    def reduction_db(self, window_s: float = 1.0) -> Array:
        """The reduction in each whole window. NaN where it was silent, and from a divergence on."""
        reductions = metrics.reduction_db(self.disturbance, self.error, self.sample_rate, window_s)
        if self.diverged_at_s is not None:
            reductions[int(self.diverged_at_s / window_s) :] = np.nan
        return reductions

    @property
    def mean_reduction_db(self) -> float | None:
        """The mean of the per-second reductions. None for a silent run or a diverged one."""
        return None if self.diverged_at_s is not None else metrics.mean_db(self.reduction_db())

    @property
    def outcome(self) -> str:
        """The result in a few words."""
        if self.diverged_at_s is not None:
            step = self.stable_step_size
            causes = "check the model's polarity, and whether so many taps can cancel this noise"
            remedy = f"a step size of {step:g} holds" if step else f"no smaller step helps, so {causes}"
            return f"diverged at {self.diverged_at_s:.2f} s; {remedy}"
        mean = self.mean_reduction_db
        return "silent" if mean is None else f"{mean:.1f} dB mean reduction"

    def __repr__(self) -> str:
        return f"Run({self.error.shape[1] / self.sample_rate:.3g} s: {self.outcome})"
