"""Mending the model at no cost to the ear, from the changes that refinement makes anyway."""

from collections import deque

from antinoise.acoustics.arrays import Array
from antinoise.acoustics.plant import Plant
from antinoise.control.auto.path_estimate import PathEstimate
from antinoise.control.auto.window import Window
from antinoise.design.convolution import convolve
from antinoise.design.fit import fit_path

RECORD = 7
_HELD_OUT = 0.15
_CLEARLY_BETTER = 0.4
_LEAST_CHANGE = 0.05
_MOST_WAIT = 16  # records' lengths between attempts that find nothing
_UNSETTLED_SHARE = 0.6


class Tracker:
    """A right model settles in a few hops. When the filter keeps moving, the model is checked."""

    def __init__(self, model: Plant, window: Window) -> None:
        self._window, taps, hop = window, window.taps, window.hop
        # The error's response to the reference is as long as the filter and the path together.
        self._filter_taps, self._taps = taps, taps + model.secondary.shape[2]
        hops = -(-max(RECORD * self._taps, round(0.5 * model.sample_rate)) // hop)
        self._record: deque[Array] = deque(maxlen=hops)
        self._unsettled: deque[bool] = deque(maxlen=hops)
        self._hops, self._wait, self._rest = hops, 1, 0

    def forget(self) -> None:
        self._record.clear()
        self._unsettled.clear()

    def correction(self, unsettled: bool, present: Array) -> Array | None:
        """A better model than `present`, if the last hops show one."""
        self._record.append(self._window.newest)
        self._unsettled.append(unsettled)
        self._rest -= 1
        moving = self._unsettled[0] and sum(self._unsettled) >= _UNSETTLED_SHARE * self._hops
        if self._rest > 0 or len(self._record) < self._hops or not moving:
            return None
        x, e, y = self._window.split(self._record)
        secondary = self._checked(x, y, e, present)
        self._wait = min(2 * self._wait, _MOST_WAIT) if secondary is None else 1
        self._rest = self._wait * self._hops // 2
        return secondary

    def _checked(self, x: Array, y: Array, e: Array, present: Array) -> Array | None:
        """Fit on most of the record, and keep the result only if it predicts the rest far better."""
        skip, split = self._filter_taps, round((1 - _HELD_OUT) * x.shape[1])
        variation = y - convolve(fit_path(x[:, :split], y[:, :split], skip, skip=skip), x)
        estimate = PathEstimate(x[:, skip:split], variation[:, skip:split], e[:, skip:split], self._taps)
        mended = estimate.mended(present)
        unexplained = e - convolve(estimate.residual_path, x)
        before, after = (convolve(path, variation)[:, split:] for path in (present, mended))
        missed_before, missed_after = (
            (unexplained[:, split:] + heard).var(1).sum() for heard in (before, after)
        )
        worthwhile = (after - before).var(1).sum() > _LEAST_CHANGE * after.var(1).sum()
        return mended if worthwhile and missed_after < _CLEARLY_BETTER * missed_before else None
