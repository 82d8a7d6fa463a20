"""The solver behind every least-squares filter and path, which checks what it returns.

Levinson's recursion is fast, but is never trusted: it only preconditions conjugate gradients, which end when
the residual of the true equations shows that nothing is left to gain. Filters are (problems, channels, taps).

A large system starts with the recursion cut short, which makes more steps but far less work. If those steps
come to cost as much as the whole recursion would, it is done after all.
"""

import logging
import math
from collections.abc import Callable

import numpy as np
from scipy import fft

from antinoise.acoustics.arrays import Array
from antinoise.design.fitting.toeplitz import ToeplitzInverse, check_size, predictors
from antinoise.errors import InputError

Operator = Callable[[Array], Array]

_LOADINGS = (0, *np.logspace(-12, 0, 7))  # of the diagonal, tried in turn until the recursion holds
_MOST_ITERATIONS = 500
_LARGE = (
    2**26
)  # taps^2 x channels^3: the recursion then takes some 40 ms, unless it is the one for one channel
_SHORTER = 3  # times
_WEIGHTS_A_STEP = 70  # the recursion costs as much as one step for every so many unknowns
_SETTLED = 1e-5  # the share of the remaining error that a further step must promise to remove
_RESOLVED = 1e-9  # an error below this share of the energy is mostly rounding
# A fit is in doubt if its error, while above this share, fell to that share in its last quarter of steps.
_AUDIBLE, _STILL_FALLING = 1e-7, 0.98


class Solver:
    """Solves normal equations that are block Toeplitz, or nearly so, for any number of right sides.

    Args:
        correlation: The Toeplitz matrix's first block column, (taps, channels, channels).
        normal: The true matrix times filters, if it is not that one.
    """

    def __init__(self, correlation: Array, normal: Operator | None = None) -> None:
        taps, channels, _ = correlation.shape
        check_size(taps, channels)
        self._correlation, self._normal = correlation, normal or _product(correlation)
        large = channels > 1 and taps**2 * channels**3 >= _LARGE
        self._inverse = _sound_inverse(correlation, math.ceil(taps / _SHORTER) if large else taps)
        self._steps_left = taps * channels / _WEIGHTS_A_STEP if large else math.inf

    def __call__(self, right: Array, energy: Array | float) -> Array:
        """The w that minimises the error, ``energy - 2 w right + w normal(w)``.

        `energy` has a value for each problem, or a total for each of several equal runs of problems.
        """
        runs = np.size(energy)

        def for_each(values: Array | float) -> Array:
            return np.repeat(values, len(right) // runs).reshape(-1, 1, 1)

        def dot(a: Array, b: Array) -> Array:
            return for_each(np.vecdot(a.reshape(runs, -1), b.reshape(runs, -1)))

        energy = for_each(energy)

        solution, direction, residual = np.zeros_like(right), np.zeros_like(right), right.copy()
        promised, errors = dot(solution, solution), []
        for _ in range(_MOST_ITERATIONS):
            self._steps_left -= math.sqrt(len(right))  # problems are cheaper together
            if self._steps_left < 0:
                self._inverse = _sound_inverse(self._correlation, len(self._correlation))
                self._steps_left, promised = math.inf, 0 * promised  # which restarts the directions
            step = self._inverse(residual.T).T
            earlier, promised = promised, dot(residual, step)
            error = np.maximum(energy - dot(solution, right + residual), _RESOLVED * energy)
            errors.append(error)
            if (np.abs(promised) <= _SETTLED * error).all():
                return solution
            direction = step + _ratio(promised, earlier) * direction
            change = self._normal(direction)
            length = _ratio(dot(residual, direction), dot(direction, change))
            solution += length * direction
            residual -= length * change
        if ((error < _STILL_FALLING * errors[len(errors) * 3 // 4 - 1]) & (error > _AUDIBLE * energy)).any():
            logging.getLogger("antinoise").warning(
                "Warning: a least-squares fit did not settle, so a filter may do better than is shown."
            )
        return solution


def _sound_inverse(correlation: Array, order: int) -> ToeplitzInverse:
    """The inverse from `order` lags, with a diagonal loaded no more than it takes to pass a test."""
    taps, channels, _ = correlation.shape
    trial = np.random.default_rng(0).standard_normal((1, channels, order))
    for loading in _LOADINGS:
        loaded = correlation[:order].copy()
        loaded[0] += loading * correlation[0].trace() / channels * np.eye(channels)
        product = _product(loaded)
        try:
            with np.errstate(all="ignore"):
                inverse = ToeplitzInverse(*(found := predictors(loaded)), order)
                # A random filter must come back from its right side, in its weak directions too.
                missed = trial - inverse(product(trial).T).T
                if np.linalg.norm(missed) < 0.3 * np.linalg.norm(trial):
                    return inverse if order == taps else ToeplitzInverse(*found, taps)
        except np.linalg.LinAlgError:
            continue
    raise InputError("no filter can be fitted: the sound or the paths are too faint or too loud for it")


def _product(correlation: Array) -> Operator:
    taps, size = len(correlation), fft.next_fast_len(2 * len(correlation), real=True)
    half = fft.rfft(correlation, size, axis=0)
    spectrum = half + half.conj().swapaxes(1, 2) - correlation[0]
    return lambda w: fft.irfft((spectrum @ fft.rfft(w, size).T).T, size)[..., :taps]


def _ratio(a: Array, b: Array) -> Array:
    return np.divide(a, b, out=np.zeros_like(a), where=b > 0)
