"""How much the error counts in each band, so that total power is not bought with hiss."""

import math
from typing import Final

import numpy as np

from antinoise.control.frame.window import Window
from antinoise.control.settings import Settings, power_ratio
from antinoise.dsp.bands import Bands, overall
from antinoise.native.compiler import compiled
from antinoise.native.numbers import TINY, clip
from antinoise.native.parts import Floats, Part, aligned, zeros

_FAINT = 1e-9  # bands this far under the whole disturbance are not worth any cancellation elsewhere
_BASS_HZ = 2500.0  # the ear is less keen below here, so a band must be stronger to matter


class Weighting(Part):
    """The cost is log(total error) plus `band_weight` times the mean over octaves of log(band error)."""

    bands: Bands
    band_weight: Final[float]
    enough: Final[float]
    most_boost: Final[float]  # in nepers, as is the boost
    floors: Final[Floats]
    octaves: Final[Floats]  # each band's share of them
    boost: Floats
    weights: Floats

    def __init__(self, window: Window, sample_rate: int, settings: Settings) -> None:
        self.bands, self.band_weight = window.bands, settings.band_weight
        self.enough, self.most_boost = (
            power_ratio(-settings.enough_db),
            math.log(power_ratio(settings.most_boost_db)),
        )
        widths = window.bands.widths.astype(float)
        hz = (np.cumsum(widths) - widths / 2) * sample_rate / 2
        self.floors = aligned(_FAINT * np.minimum(1 + (_BASS_HZ / hz) ** 4, 3e5) / widths)
        octaves = np.minimum(widths / hz, 0.26 * 2 / sample_rate)
        self.octaves = aligned(octaves / octaves.sum())
        self.boost, self.weights = zeros(len(widths)), aligned(np.ones(len(widths)))


@compiled
def reweigh(weighting: Weighting, error: Floats, disturbance: Floats) -> None:
    """From their power densities in each band."""
    bands = weighting.bands
    whole_error, whole = overall(bands, error), overall(bands, disturbance)
    for band in range(bands.count):
        floor = weighting.floors[band] * whole + TINY
        louder = math.log((error[band] + floor) / (disturbance[band] + floor))
        # The boost is an integrator, with a leak so that a band that has to be louder shares that out.
        boost = clip(0.995 * weighting.boost[band] + 0.1 * clip(louder, -0.3, 2.0), 0.0, weighting.most_boost)
        weighting.boost[band] = boost
        if boost > 0:
            boost = clip(boost + 1.5 * clip(louder, -1.0, 1.0), 0.0, weighting.most_boost)
        left = bands.widths[band] * (error[band] + floor + weighting.enough * disturbance[band])
        weighting.weights[band] = (
            1 + weighting.band_weight * weighting.octaves[band] * whole_error / left
        ) * math.exp(boost)
