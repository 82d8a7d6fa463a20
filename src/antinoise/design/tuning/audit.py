"""The verdict on finished coefficients, taken on the full grids."""

from typing import NamedTuple

import numpy as np

from antinoise.acoustics.arrays import Array
from antinoise.design.tuning.aim import Aim
from antinoise.design.tuning.chip.biquads import sos_response
from antinoise.design.tuning.ears import Ears
from antinoise.design.tuning.limits import Limits, Slack

RUMBLE_HZ = np.append(0, np.geomspace(1, 20, 189))  # every third, which the search takes, has both ends


class Audit(NamedTuple):
    """Reductions are for the wearers. The loop's figures are for every plant, with feedforward on or off."""

    reduction_db: Array  # (wearers,)
    band_reduction_db: Array  # (wearers, third octaves)
    sensitivity_db: Array  # (plants,)
    gain_margin_db: Array  # negative if the loop is unstable at this gain or at any lower one
    phase_margin_deg: Array  # the least wherever the loop's gain is 1 or more
    rumble_gain_db: Array  # the same for every plant, unless they have different presets

    @property
    def boost_db(self) -> Array:
        return -self.band_reduction_db.min(1)

    def slacks(self, limits: Limits, names: tuple[str, ...]) -> list[Slack]:
        """Each limit, on the plant that comes closest to it."""
        rooms = (
            (self.gain_margin_db, -1, limits.gain_margin_db, "a gain margin of {:g} dB"),
            (self.sensitivity_db, 1, limits.sensitivity_db, "a peak sensitivity of {:g} dB"),
            (self.phase_margin_deg, -1, limits.phase_margin_deg, "a phase margin of {:g} degrees"),
            (self.boost_db, 1, limits.boost_db, "a boost of {:g} dB"),
        )
        slacks = [rumble_slack(self.rumble_gain_db.max(), limits)]
        for values, sign, limit, text in rooms:
            room = sign * (limit - values) / max(limit, 1)
            at = room.argmin()
            slacks.append(Slack(room[at], text.format(limit), f"on {names[at]} ({values[at]:z.1f})"))
        return slacks


def audit(ears: Ears, aim: Aim, feedforward_sos: Array, feedback_sos: Array) -> Audit:
    fine = ears.fine
    loops = [fine.secondary * sos_response(feedback_sos, fine.hz, ears.chip_rate)]
    if len(feedforward_sos) and fine.feedback.any():
        loops.append(loops[0] + fine.feedback * sos_response(feedforward_sos, fine.hz, ears.chip_rate))
    with np.errstate(divide="ignore"):
        return Audit(
            *reductions_db(ears, aim, feedforward_sos, feedback_sos),
            -20 * np.log10(np.min([abs(1 + loop).min(1) for loop in loops], axis=0)),
            -20 * np.log10(np.max([phase_crossover_gains(loop) for loop in loops], axis=0)),
            np.min([_phase_margins_deg(loop) for loop in loops], axis=0),
            np.full(len(ears.names), rumble_gain_db(feedforward_sos, ears.chip_rate)),
        )


def reductions_db(ears: Ears, aim: Aim, feedforward_sos: Array, feedback_sos: Array) -> tuple[Array, Array]:
    """Each wearer's on the aim, and in each third octave."""
    on, off = abs(residual(ears, feedforward_sos, feedback_sos)) ** 2, abs(ears.primary) ** 2
    aimed, bands = (10 * np.log10((off @ rows.T) / (on @ rows.T + 1e-300)) for rows in (aim.rows, aim.bands))
    return aimed.mean(1), bands


def residual(ears: Ears, feedforward_sos: Array, feedback_sos: Array) -> Array:
    """From the noise at the reference to the error, (wearers, bins)."""
    bins = ears.bins
    feedforward, feedback = (
        sos_response(sos, bins.hz, ears.chip_rate) for sos in (feedforward_sos, feedback_sos)
    )
    left = ears.primary - (bins.secondary - ears.primary * bins.feedback) * feedforward
    return left / (1 + bins.loop(feedforward, feedback))


def rumble_gain_db(sos: Array, sample_rate: int) -> float:
    with np.errstate(divide="ignore"):
        return float(20 * np.log10(abs(sos_response(sos, RUMBLE_HZ, sample_rate)).max()))


def rumble_slack(gain_db: float, limits: Limits) -> Slack:
    room = (limits.rumble_gain_db - gain_db) / max(abs(limits.rumble_gain_db), 1)
    return Slack(room, f"a gain of {limits.rumble_gain_db:g} dB below 20 Hz", "from the reference")


def phase_crossover_gains(loop: Array) -> Array:
    """For each plant, how far out the loop meets the negative real axis.

    Under 1, the curve cannot encircle -1, so by Nyquist's criterion the loop is stable at every lower gain.
    """
    above = loop.imag > 0
    plants, points = np.nonzero(above[:, 1:] != above[:, :-1])
    before, after = loop[plants, points], loop[plants, points + 1]
    crossings = before.real + (after.real - before.real) * before.imag / (before.imag - after.imag)
    gains = np.maximum(0, -loop[:, [0, -1]].real.min(1))  # at both ends it joins its mirror image
    np.maximum.at(gains, plants, -crossings)
    return np.abs(gains)


def _phase_margins_deg(loop: Array) -> Array:
    outside = abs(loop) >= 1
    counted = outside.copy()  # with the neighbours, since the crossover lies between two points
    counted[:, 1:] |= outside[:, :-1]
    counted[:, :-1] |= outside[:, 1:]
    angles = np.full(loop.shape, np.inf)
    angles[counted] = np.degrees(abs(np.angle(-loop[counted])))
    return angles.min(1)
