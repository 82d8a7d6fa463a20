"""What a headphone chip does at each of its samples: ``drive = FF x + FB (e - M m)``, and limits it."""

from typing import Final

import numpy as np

from antinoise.acoustics.arrays import LARGEST_VALUE
from antinoise.control.sample.chip_limiter import ChipLimiter, renew_gain
from antinoise.design.tuning.chip.running import biquads_at_rest
from antinoise.design.tuning.tuning import Tuning
from antinoise.dsp.biquads import WORD_SCALE, Biquads, filter_double, filter_single, filter_word
from antinoise.native.compiler import compiled, inlined
from antinoise.native.numbers import MOST_COUNT, clip, clip_wide, count_up, double, wide, within
from antinoise.native.parts import Floats, Part

_BELOW_ONE: Final = 1 - 2.0**-24  # the last single-precision number that fits in a word
_GAIN_BITS: Final = 24


class Earbud(Part):
    """A tuning's filters."""

    feedforward: Biquads
    feedback: Biquads
    music: Biquads
    drive_limit: Final[float]
    word_limit: Final[int]  # the same, for integer arithmetic
    clipped_samples: int  # drives held at the limit
    limited: bool  # whether the limiter is on
    limiter: ChipLimiter
    gain_word: int  # its gain, for integer arithmetic

    def __init__(self, tuning: Tuning, drive_limit: float | None, limiter: ChipLimiter | None) -> None:
        if limiter is not None:
            self.limited, self.limiter = True, limiter
        filters = tuning.feedforward_sos, tuning.feedback_sos, tuning.music_sos
        self.feedforward, self.feedback, self.music = (biquads_at_rest(f, tuning.numbers) for f in filters)
        self.drive_limit = min(drive_limit or np.inf, LARGEST_VALUE)
        self.word_limit = int(min(self.drive_limit * WORD_SCALE, WORD_SCALE - 1))


@inlined
def _cleaned(sample: float) -> float:
    return sample if within(sample, LARGEST_VALUE) else 0.0


@inlined
def _word(sample: float) -> int:
    return int(clip(_cleaned(sample), -1.0, _BELOW_ONE) * WORD_SCALE)


@inlined
def _gain_is_due(earbud: Earbud) -> bool:
    earbud.limiter.wait -= 1
    return earbud.limiter.wait <= 0


@compiled
def drive_word(earbud: Earbud, x: int, e: int, music: int) -> int:
    """One sample in 32-bit integers, with full scale at 2^31. The speaker gets the music less the result."""
    noise = clip_wide(e - filter_word(earbud.music, music), -WORD_SCALE, WORD_SCALE - 1)
    y = filter_word(earbud.feedforward, x)
    y += filter_word(earbud.feedback, noise)
    if earbud.limited:
        if _gain_is_due(earbud):
            renew_gain(earbud.limiter, x / WORD_SCALE, noise / WORD_SCALE, y / WORD_SCALE)
            earbud.gain_word = int(earbud.limiter.gain * (1 << _GAIN_BITS))
        y = y * earbud.gain_word >> _GAIN_BITS
    if not -earbud.word_limit < y < earbud.word_limit:
        earbud.clipped_samples = count_up(earbud.clipped_samples)
    return int(clip_wide(y, -earbud.word_limit, earbud.word_limit))


@inlined
def _limited(earbud: Earbud, x: float, noise: float, y: float) -> float:
    if not earbud.limited:
        return y
    if _gain_is_due(earbud):
        renew_gain(earbud.limiter, x, noise, y)
    return earbud.limiter.gain * y


@inlined
def _unclipped(earbud: Earbud, x: float, e: float, music: float) -> float:
    if earbud.feedback.single:
        forward = filter_single(earbud.feedforward, x)
        e -= filter_single(earbud.music, music)
        return _limited(earbud, x, e, forward + filter_single(earbud.feedback, e))
    noise = double(e) - filter_double(earbud.music, music)
    precise = filter_double(earbud.feedforward, x)
    return _limited(earbud, x, float(noise), float(precise + filter_double(earbud.feedback, noise)))


@compiled
def drive_sample(earbud: Earbud, x: float, e: float, music: float) -> float:
    """One sample, with full scale at 1. An input that is no number counts as zero."""
    if earbud.feedback.shift > 0:
        return drive_word(earbud, _word(x), _word(e), _word(music)) / WORD_SCALE
    y = _unclipped(earbud, _cleaned(x), _cleaned(e), _cleaned(music))
    if not within(y, earbud.drive_limit):
        earbud.clipped_samples = count_up(earbud.clipped_samples)
    return clip(_cleaned(y), -earbud.drive_limit, earbud.drive_limit)


@compiled
def step(earbud: Earbud, x: Floats, e: Floats, y: Floats) -> None:
    """One sample: the newest reference x and the newest error e give the drive y.

    Air adds, so SEND -y TO THE SPEAKER.
    """
    y[0] = drive_sample(earbud, x[0], e[0], 0.0)


@compiled
def clipped_samples(earbud: Earbud) -> int:
    """How many drives have been held at the limit."""
    return earbud.clipped_samples


@compiled
def ducks(earbud: Earbud) -> int:
    """How many times the limiter has turned the drive down."""
    return earbud.limiter.limiter.ducks if earbud.limited else 0


@compiled
def bypass_limiter(earbud: Earbud) -> None:
    """To measure the bare filters on a bench, until the next start. NEVER ON AN EAR."""
    earbud.limited = False


@compiled
def overflows(earbud: Earbud) -> int:
    """How many times a section's integer sum has passed full scale."""
    total = wide(earbud.feedforward.overflows) + earbud.feedback.overflows + earbud.music.overflows
    return int(clip_wide(total, 0, MOST_COUNT))


@compiled
def drive_block(earbud: Earbud, x: Floats, e: Floats, music: Floats, y: Floats, count: int) -> None:
    """`count` samples, with the music that plays meanwhile. The speaker gets the music less y."""
    for n in range(count):
        y[n] = drive_sample(earbud, x[n], e[n], music[n])
