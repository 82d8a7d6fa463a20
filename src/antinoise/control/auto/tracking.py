"""Mending the model at no cost to the ear, from the changes that refinement makes anyway."""

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from antinoise.acoustics.arrays import Array
from antinoise.acoustics.plant import Plant
from antinoise.control.auto.path_estimate import PathEstimate
from antinoise.control.auto.window import Window, through
from antinoise.design.convolution import convolve
from antinoise.design.fit import fit_path

_RECORD = 7  # times as long as the paths that are fitted
_SHORTEST_S = 0.5
_LONGEST_FIT = 2**13  # taps
_HELD_OUT = 0.15
_CLEARLY_BETTER = 0.4  # the share of the held-out misfit that the mended model may leave
_LEAST_CHANGE = 0.05
_SLIP_STAGES, _SLIP_HOPS, _SLIP = 4, 12, 0.12  # half a decibel a stage
_MOST_WAIT = 32  # half records between attempts that find nothing


class _Hop(NamedTuple):
    samples: Array
    filter: Array
    moving: bool
    troubled: bool


class Tracker:
    """A right model settles in a few hops. When the filter keeps moving, the model is checked."""

    def __init__(self, model: Plant, window: Window) -> None:
        # The error's response to the reference is as long as the filter and the path together.
        self._window, self._taps = window, window.taps + model.secondary.shape[2]
        samples = max((_RECORD - 1 + model.references) * self._taps, round(_SHORTEST_S * model.sample_rate))
        self._length = -(-samples // window.hop)
        affordable = model.references * self._taps <= _LONGEST_FIT
        self._hops: deque[_Hop] = deque(maxlen=self._length if affordable else 0)
        self._left: deque[float] = deque(maxlen=_SLIP_STAGES * _SLIP_HOPS)
        self._wait, self._rest = 1, 0

    def forget(self) -> None:
        self._hops.clear()
        self._left.clear()

    def record(self, present_filter: Array, moving: bool, troubled: bool, left: float) -> None:
        """`left` is the error's share of the disturbance, by the model."""
        self._hops.append(_Hop(self._window.newest, present_filter, moving, troubled))
        self._rest -= 1
        self._left.append(math.log(left + 1e-9))

    def correction(self, present: Array) -> Array | None:
        """A better model than `present`, if the last hops show one."""
        if len(self._hops) < self._length or not (
            self._slipping() or (self._rest <= 0 and self._worth_a_look())
        ):
            return None
        self._left.clear()
        secondary = self._checked(present)
        self._wait = min(2 * self._wait, _MOST_WAIT) if secondary is None else 1
        self._rest = self._wait * self._length // 2
        return secondary

    def _slipping(self) -> bool:
        """Whether cancellation has worsened stage by stage, as it does when a band slowly diverges."""
        if len(self._left) < _SLIP_STAGES * _SLIP_HOPS or not self._hops[-1].moving:
            return False
        return bool((np.diff(np.reshape(self._left, (_SLIP_STAGES, -1)).mean(1)) > _SLIP).all())

    def _worth_a_look(self) -> bool:
        hops, window = self._hops, self._window
        if sum(hop.troubled for hop in hops) > self._length // 4:
            return True
        if not hops[0].moving or sum(hop.moving for hop in hops) < self._length // 2:
            return False
        # Only a move that is loud beside the error can tell anything.
        self._rest = self._length // 4
        move = through(window.transform(hops[-1].filter - hops[self._length // 4].filter), window.reference)
        return window.power(window.in_time(through(window.secondary, move))) > window.power(window.e)

    def _checked(self, present: Array) -> Array | None:
        """Fit on most of the record, and keep the result only if it predicts the rest far better."""
        x, e, y = self._window.split(hop.samples for hop in self._hops)
        skip, split = self._window.taps, round((1 - _HELD_OUT) * x.shape[1])
        variation = y - convolve(fit_path(x[:, :split], y[:, :split], skip, skip=skip), x)
        estimate = PathEstimate(x[:, skip:], variation[:, skip:], e[:, skip:], self._taps, split - skip)
        mended = estimate.mended(present)
        unexplained = (e - convolve(estimate.residual_path, x))[:, split:]
        before, after = (convolve(path, variation)[:, split:] for path in (present, mended))
        missed_before, missed_after = ((unexplained + heard).var(1).sum() for heard in (before, after))
        worthwhile = (after - before).var(1).sum() > _LEAST_CHANGE * after.var(1).sum()
        return mended if worthwhile and missed_after < _CLEARLY_BETTER * missed_before else None
