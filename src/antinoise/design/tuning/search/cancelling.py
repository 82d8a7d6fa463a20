"""The cost and the limits of a feedforward and a feedback filter, with their derivatives."""

import numpy as np

from antinoise.acoustics.arrays import Array
from antinoise.design.tuning.aim import Aim
from antinoise.design.tuning.audit import RUMBLE_HZ, audit, phase_crossover_gains, reductions_db
from antinoise.design.tuning.ears import Ears
from antinoise.design.tuning.limits import Limits, Slack
from antinoise.design.tuning.search.cascade import Design, warped
from antinoise.design.tuning.search.cells import gather
from antinoise.design.tuning.search.loop_limits import LoopLimits
from antinoise.design.tuning.search.problem import NEPER_DB, Chip, Filters, Point, Slopes
from antinoise.design.tuning.search.strangers import (
    BOOST_DEVIATIONS,
    isolation_doubt_db,
    path_doubt,
    with_loose_fits,
)

_FAIRNESS_DB = 15.0  # a wearer who gets this much less than another counts e times as much
_MOST_LOOP_POINTS = 1500
# Below 20 Hz the speaker fades, so the loop cannot hold a footstep or an offset down, and feedback gain
# only overloads the drive. This is over the inverse of the speaker's gain in the range.
_MOST_FEEDBACK_RUMBLE = 100.0
_TONES_HZ = 45.0  # below, one hum fills a third octave, so boost is limited at each frequency
_FEEDBACK_CURVATURE = 0.1  # a level in dB is nearly linear in the loop's, so Gauss and Newton overrate it


class Cancelling:
    """The mean level that is left on the wearers who are `fitted`, under limits that hold on every plant."""

    def __init__(self, ears: Ears, aim: Aim, chip: Chip, limits: Limits, fitted: Array | None = None) -> None:
        self.ears, self.aim, self.chip, self.limits = ears, aim, chip, limits
        self.fitted = np.ones(ears.wearers, bool) if fitted is None else fitted
        self.cells, paths = gather(ears, aim), ears.fine.thinned(_MOST_LOOP_POINTS)
        self.doubt = limits.allowance * path_doubt(paths.secondary[: ears.wearers])
        self.paths = with_loose_fits(paths, ears.wearers, limits.allowance).with_feedforward_off()
        hz = self.cells.paths.hz
        self.bands = np.vstack([self.cells.bands, np.eye(len(hz))[hz < _TONES_HZ]])
        self.row_off, self.band_off = self.cells.off @ self.cells.rows.T, self.cells.off @ self.bands.T
        thirds = self.cells.bands
        doubt_db = isolation_doubt_db(self.cells.weight @ thirds.T, self.cells.off @ thirds.T)
        self.isolation = 10 ** (limits.allowance * np.outer(self.fitted, doubt_db[thirds.argmax(0)]) / 20)
        low, high = aim.range_hz
        self.lowest_hz, self.span_hz = low / 6, (0.6 * low, min(8 * high, 0.8 * ears.top_hz))
        speaker, leak = abs(paths.secondary).max(), abs(paths.feedback).max()
        self.start_gains: tuple[float, ...] = (1 / (speaker + 4 * leak), 0.4 / speaker)
        rumble_hz, (beyond_hz, beyond) = RUMBLE_HZ[::3], ears.beyond(limits.gain_margin_db)
        aimed = abs(self.cells.paths.secondary[:, self.cells.rows.any(0)]).max(0).mean()
        rumbles = 10 ** (limits.rumble_gain_db / 20), _MOST_FEEDBACK_RUMBLE / aimed
        self.ceilings = np.log(
            [np.repeat([rumble, beyond], [len(rumble_hz), len(beyond_hz)]) for rumble in rumbles]
        )
        self.high = np.arange(self.ceilings.shape[1]) >= len(rumble_hz)
        grids = (hz, paths.hz, np.append(rumble_hz, beyond_hz))
        self.frequencies = warped(np.concatenate(grids), ears.chip_rate)
        ends = np.cumsum([0, *map(len, grids)])
        self.on_cells, self.on_loop, self.on_bounds = map(slice, ends[:-1], ends[1:], strict=True)

    def score(self, filters: Filters) -> float:
        return float(reductions_db(self.ears, self.aim, *filters)[0][self.fitted].mean())

    def slacks(self, filters: Filters) -> list[Slack]:
        return audit(self.ears, self.aim, *filters).slacks(self.limits, self.ears.names)

    def at(self, design: Design) -> Point:
        responses = [cascade.response(self.frequencies) for cascade in design]
        feedforward, feedback = (response[self.on_cells] for response in responses)
        # Two ways in which a stranger may be boosted more. Guarding against both at once costs too much.
        levels = _Levels(self, feedforward, feedback, isolation=1.0, deviations=BOOST_DEVIATIONS)
        strangers = _Levels(self, feedforward, feedback, isolation=self.isolation, deviations=0.0)
        loop = LoopLimits(
            self.paths, self.doubt, self.limits, *(response[self.on_loop] for response in responses)
        )
        fits = [np.where(self.high, self.chip.most_gain(len(cascade.sections)), np.inf) for cascade in design]
        gains = np.log(abs(np.array(responses)[:, self.on_bounds]) + 1e-30)
        parts = (
            levels.boost_excess(self.limits.boost_db),
            strangers.boost_excess(self.limits.boost_db),
            loop.sensitivity_excess,
            loop.margin_excess,
            *(gains - np.minimum(self.ceilings, fits)),
        )

        def slopes(near: Array) -> Slopes:
            logs = [cascade.log_slopes(self.frequencies) for cascade in design]
            on_cells, on_loop = ([log[grid] for log in logs] for grid in (self.on_cells, self.on_loop))
            starts = np.cumsum([0, *map(len, parts)])
            boost, feared, sensitivity, margin, *bounds = (
                picked - start
                for picked, start in zip(
                    np.split(near, np.searchsorted(near, starts[1:-1])), starts, strict=False
                )
            )
            rows = [
                levels.boost_slopes(boost, on_cells),
                strangers.boost_slopes(feared, on_cells),
                loop.sensitivity_slopes(sensitivity, on_loop),
                loop.margin_slopes(margin, on_loop),
                _diagonal(
                    *(log[self.on_bounds][picked].real for log, picked in zip(logs, bounds, strict=True))
                ),
            ]
            return Slopes(*self.cost_slopes(levels, on_cells), np.vstack(rows))

        cost = self.cost(levels) if phase_crossover_gains(loop.gain).max() < 1 else np.inf
        return Point(cost, np.concatenate(parts), slopes)

    def cost(self, levels: _Levels) -> float:
        return _FAIRNESS_DB * float(np.log(self._needs(levels).sum() / self.fitted.sum()))

    def _needs(self, levels: _Levels) -> Array:
        return self.fitted * np.exp(levels.row_db.mean(1) / _FAIRNESS_DB)

    def cost_slopes(self, levels: _Levels, logs: list[Array]) -> tuple[Array, Array]:
        """The gradient, and Gauss and Newton's curvature for each filter alone."""
        needs = self._needs(levels)[:, None]
        weights = (
            NEPER_DB * (needs / (needs.sum() * len(self.cells.rows)) / levels.row_power) @ self.cells.rows
        )
        gradient = [
            ((weights * pull).sum(0) @ log).real for pull, log in zip(levels.pulls(), logs, strict=True)
        ]
        bends = (
            self.cells.weight * abs(levels.feedforward) ** 2 * levels.sensitivity,
            _FEEDBACK_CURVATURE
            * levels.power
            * abs(self.cells.paths.secondary * levels.feedback) ** 2
            * levels.sensitivity,
        )
        blocks = [
            ((log.conj().T * (weights * bend).sum(0)) @ log).real
            for bend, log in zip(bends, logs, strict=True)
        ]
        return np.concatenate(gradient), _diagonal(*blocks)


def _diagonal(first: Array, second: Array) -> Array:
    both = np.zeros(np.add(first.shape, second.shape))
    both[: len(first), : first.shape[1]], both[len(first) :, first.shape[1] :] = first, second
    return both


class _Levels:
    """What each wearer hears, in dB over control off, if their earbud let in `isolation` times less noise."""

    def __init__(
        self,
        problem: Cancelling,
        feedforward: Array,
        feedback: Array,
        isolation: Array | float,
        deviations: float,
    ) -> None:
        self.cells = cells = problem.cells
        self.bands = problem.bands
        self.deviations = problem.limits.allowance * deviations * problem.fitted[:, None]
        self.feedforward, self.feedback, self.isolation = feedforward, feedback, isolation
        self.closed = 1 / (1 + cells.paths.loop(feedforward, feedback))
        self.sensitivity, self.miss = abs(self.closed) ** 2, isolation * feedforward - cells.ideal
        self.power = (cells.weight * abs(self.miss) ** 2 + cells.rest) * self.sensitivity
        self.row_power = self.power @ cells.rows.T
        self.row_db = 10 * np.log10(self.row_power / problem.row_off)
        self.band_gain = np.sqrt(self.power @ self.bands.T / problem.band_off)
        # A stranger may be boosted more than any wearer, and the more so the more the wearers differ.
        self.feared_gain = self.band_gain + self.deviations * self.band_gain.std(0)

    def pulls(self) -> tuple[Array, Array]:
        """A change d in a filter's log response changes the power by ``2 Re(pull d)``."""
        paths, through_loop = self.cells.paths, self.power * self.closed
        direct = self.cells.weight * self.sensitivity * self.miss.conj() * self.isolation
        return (
            direct - through_loop * paths.feedback
        ) * self.feedforward, -through_loop * paths.secondary * self.feedback

    def slopes(self, rows: Array, logs: list[Array]) -> Array:
        """Of the rows' levels in dB, (wearers, rows, values)."""
        which, cells = np.nonzero(rows)  # a band has only a few cells
        pairs = zip(self.pulls(), logs, strict=True)
        by_cell = np.concatenate([(pull[:, cells, None] * log[cells]).real for pull, log in pairs], axis=2)
        weights = rows[which, cells] * (which == np.arange(len(rows))[:, None])
        return NEPER_DB * (weights @ by_cell) / (self.power @ rows.T)[..., None]

    def boost_excess(self, limit_db: float) -> Array:
        return np.log(self.feared_gain).ravel() - limit_db / NEPER_DB

    def boost_slopes(self, picked: Array, logs: list[Array]) -> Array:
        wearers, bands = np.divmod(picked, len(self.bands))
        bands, which = np.unique(bands, return_inverse=True)
        gains = self.band_gain[:, bands, None]
        slopes = gains * self.slopes(self.bands[bands], logs) / NEPER_DB
        spread = ((gains - gains.mean(0)) / (gains.std(0) + 1e-12) * slopes).mean(0)
        return (slopes + self.deviations[..., None] * spread)[wearers, which] / self.feared_gain.ravel()[
            picked, None
        ]
