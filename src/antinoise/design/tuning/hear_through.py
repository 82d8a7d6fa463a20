"""The filter that lets the outside in. It stands in for the feedforward filter, with feedback off."""

import numpy as np

from antinoise.acoustics.arrays import Array
from antinoise.acoustics.passive_loss import PassiveLoss
from antinoise.design.tuning.aim import Aim
from antinoise.design.tuning.audit import RUMBLE_HZ, audit, residual
from antinoise.design.tuning.chip.biquads import OFF
from antinoise.design.tuning.ears import Ears
from antinoise.design.tuning.limits import Limits, Slack
from antinoise.design.tuning.search.cells import gather
from antinoise.design.tuning.search.matching import Matching
from antinoise.design.tuning.search.problem import Chip

SPEECH_HZ = (100.0, 8000.0)
_OUTSIDE = 0.3  # how much an error outside that range counts


def hear_through_problem(ears: Ears, aim: Aim, chip: Chip, limits: Limits, loss: PassiveLoss) -> Matching:
    """Bring each third octave to the open ear's level, with no howl through the feedback path.

    The limit on boost is over the open ear, or over control off where that is louder.
    """
    cells, open_ear, off = gather(ears, aim), _open_ear(ears, aim, loss), _band_power(ears, aim, OFF)
    allowed = np.maximum(open_ear, off)

    def judge(sos: Array) -> list[Slack]:
        below_db = 10 * np.log10(allowed / _band_power(ears, aim, sos))
        return audit(ears, aim, sos, OFF)._replace(band_reduction_db=below_db).slacks(limits, ears.names)

    # A loop that stays within this circle keeps all three margins.
    radius = min(10 ** (-limits.gain_margin_db / 20), 1 - 10 ** (-limits.sensitivity_db / 20)) + 1e-9
    starts = np.unique(np.searchsorted(ears.fine.hz, cells.paths.hz[:-1]))
    leak = np.maximum.reduceat(abs(ears.fine.feedback).max(0), starts) + 1e-30
    rumble_hz, (beyond_hz, beyond) = RUMBLE_HZ[::3], ears.beyond(0)
    ceilings = [
        np.full(len(rumble_hz), 10 ** (limits.rumble_gain_db / 20)),
        radius / leak,
        np.full(len(beyond_hz), beyond),
    ]
    # Where the speaker fades, more gain than speech needs would buy little but hiss and overload.
    needed = np.sqrt(open_ear / np.median(cells.weight @ cells.bands.T, axis=0))
    most_gain = 2 * needed[aim.bands_hz <= SPEECH_HZ[1]].max()
    return Matching(
        chip=chip,
        limits=limits,
        lowest_hz=SPEECH_HZ[0] / 4,
        span_hz=(SPEECH_HZ[0], min(1.5 * SPEECH_HZ[1], 0.8 * ears.top_hz)),
        start_gains=(1 / abs(cells.paths.secondary).max(),),
        hz=cells.paths.hz,
        weight=cells.weight,
        ideal=cells.ideal,
        rest=cells.rest,
        bands=cells.bands,
        wanted=open_ear,
        most=allowed * 10 ** (limits.boost_db / 10),
        importance=np.where(speech_bands(aim.bands_hz), 1, _OUTSIDE) * loss.covers(aim.bands_hz),
        order=2,
        ceiling_hz=np.concatenate([rumble_hz, ears.fine.hz[starts], beyond_hz]),
        ceiling=np.minimum(np.concatenate(ceilings), most_gain),
        judge=judge,
    )


def open_ear_change_db(ears: Ears, aim: Aim, loss: PassiveLoss, sos: Array) -> Array:
    """How much louder the outside is than with an open ear, (wearers, third octaves)."""
    return 10 * np.log10(_band_power(ears, aim, sos) / _open_ear(ears, aim, loss))


def speech_bands(bands_hz: Array) -> Array:
    return (bands_hz >= SPEECH_HZ[0]) & (bands_hz <= SPEECH_HZ[1])


def _open_ear(ears: Ears, aim: Aim, loss: PassiveLoss) -> Array:
    """The loss is taken to be the median wearer's, and all open ears to be alike."""
    return np.median(_band_power(ears, aim, OFF), axis=0) * 10 ** (loss.at(aim.bands_hz) / 10)


def _band_power(ears: Ears, aim: Aim, sos: Array) -> Array:
    return abs(residual(ears, sos, OFF)) ** 2 @ aim.bands.T
