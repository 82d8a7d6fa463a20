"""Whether a file's numbers are taps as they stand, and the factor that makes them so."""

import math
import re

import numpy as np

from antinoise.acoustics.arrays import Array
from antinoise.errors import InputError
from antinoise.files.importing.frequency import NO_PHASE, like_decibels

Scale = float | str

_LARGEST_TYPED_TAP = 16  # whole numbers up to this are a delay or a gain that someone typed


def scaled(taps: Array, scale: Scale | None, role: str) -> Array:
    """`scale` is a factor, or ``qN`` for integers over 2^N. Without one, what needs one is refused."""
    if scale is not None:
        return taps * _factor(scale)
    if like_decibels(taps):
        raise InputError(
            f"its values look like decibels, and {NO_PHASE} as linear values; "
            f"if these are the taps, add --{role}-scale 1"
        )
    if (peak := np.abs(taps).max()) > _LARGEST_TYPED_TAP and (taps == taps.round()).all():
        raise InputError(
            f"its taps are integers, up to {peak:.0f}, which need their scale; add --{role}-scale q15 "
            "for integers over 2^15, or any other factor"
        )
    return taps


def _factor(scale: Scale) -> float:
    if bits := re.fullmatch(r"q(\d\d?)", str(scale).strip(), re.IGNORECASE):
        return 2.0 ** -int(bits[1])
    try:
        factor = float(scale)
    except ValueError:
        factor = 0
    if not factor or not math.isfinite(factor):
        raise InputError(f"a scale is a number other than zero, or a format such as q15, not {scale}")
    return factor
