"""The filter that hides music from the feedback loop, which would otherwise cancel it like any noise.

Its output is taken from the error before the feedback filter, so music changes by
``(1 + FB music) / (1 + FB S)``. An equaliser in the music's path would need the loop's gain as headroom.
"""

import numpy as np

from antinoise.acoustics.arrays import Array
from antinoise.design.tuning.aim import Aim
from antinoise.design.tuning.audit import RUMBLE_HZ
from antinoise.design.tuning.chip.biquads import sos_response
from antinoise.design.tuning.ears import Ears
from antinoise.design.tuning.limits import Limits
from antinoise.design.tuning.search.cells import gather
from antinoise.design.tuning.search.matching import Matching
from antinoise.design.tuning.search.problem import NEPER_DB, Chip, Filters

MUSIC_HZ = (50.0, 8000.0)
_OUTSIDE = 0.3  # how much an error outside that range counts


def music_problem(ears: Ears, aim: Aim, chip: Chip, limits: Limits, cancelling: Filters) -> Matching:
    """Leave music's level as it is with control off, for the median wearer at each frequency."""
    paths = gather(ears, aim).paths
    feedforward, feedback = (sos_response(sos, paths.hz, chip.sample_rate) for sos in cancelling)
    wanted = np.median(abs(1 + paths.loop(feedforward, feedback)), axis=0) ** 2
    ceiling_hz = np.append(RUMBLE_HZ[::6], ears.beyond(0)[0])
    loudest = abs(paths.secondary).max()
    return Matching(
        chip=chip,
        limits=limits,
        lowest_hz=MUSIC_HZ[0] / 6,
        span_hz=(MUSIC_HZ[0] / 2, min(1.5 * MUSIC_HZ[1], 0.8 * ears.top_hz)),
        start_gains=(loudest / 4,),
        hz=paths.hz,
        weight=abs(feedback[None]) ** 2,
        ideal=-1 / (feedback[None] + 1e-30),
        rest=np.zeros((1, len(paths.hz))),
        bands=np.eye(len(paths.hz)),
        wanted=wanted,
        most=wanted[None] * 10 ** (max(limits.boost_db, 1) / 10),
        importance=np.where((paths.hz > 0.9 * MUSIC_HZ[0]) & (paths.hz < 1.1 * MUSIC_HZ[1]), 1, _OUTSIDE),
        order=4,
        ceiling_hz=ceiling_hz,
        ceiling=np.full(len(ceiling_hz), loudest),
    )


def music_change_db(ears: Ears, cancelling: Filters, music_sos: Array) -> Array:
    """How much louder music is than with control off, (wearers, bins)."""
    bins = ears.bins
    feedforward, feedback, music = (
        sos_response(sos, bins.hz, ears.chip_rate) for sos in (*cancelling, music_sos)
    )
    return NEPER_DB * np.log(abs((1 + feedback * music) / (1 + bins.loop(feedforward, feedback))) + 1e-30)
