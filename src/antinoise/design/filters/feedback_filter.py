"""The fixed filter of internal model control, for a rig with no references.

The controller rebuilds the disturbance, ``x(n) = e(n - 1) + (s * y)(n - 1)``, and plays ``y = w * x``.
With a true model the error is ``(1 - z^-1 S W) d``. A model that is off by D divides that by ``1 + D W``.
So the loop is stable if ``|D W| < 1`` at every frequency, and boosts by at most B if
``|1 - z^-1 S W| + B |D W| <= B``. The error and both limits are convex in w, and the
alternating direction method of multipliers finds the best w with one Toeplitz factorisation.
"""

import numpy as np
from scipy import fft

from antinoise import limits
from antinoise.acoustics.arrays import Array, power_of_two
from antinoise.acoustics.plant import Plant
from antinoise.acoustics.spectra import responses
from antinoise.design.filters.boost import checked_boost
from antinoise.design.fitting.spectra import Spectrum, power_spectrum, segment_size
from antinoise.design.fitting.toeplitz import ToeplitzInverse, check_size, predictors
from antinoise.errors import InputError

MOST_BOOST_DB = 4.0
# The model may be off by this gain and this delay at once, and by this share of its peak at any frequency.
GAIN_ERROR_DB, DELAY_ERROR_SAMPLES, MODEL_FLOOR_DB = 3.0, 2, -26.0
MOST_LOOP_GAIN = 0.7  # with the largest such error
_CORNER_HZ, _LOWEST_HZ = 200, 20
_LEAST_STIFFNESS = 1.0  # of the noise's mean power: how firmly the limits pull where there is no noise
_MOST_ROUNDS, _RELAXATION, _SETTLED = 400, 1.7, 0.003


def low_pitched(hz: Array) -> Array:
    """A generic noise of machines and traffic: flat from 20 to 200 Hz, then 12 dB an octave less."""
    return hz**2 / (hz**2 + _LOWEST_HZ**2) / (1 + (hz / _CORNER_HZ) ** 2) ** 2


def spectrum_of(sound: Array, sample_rate: int) -> Spectrum:
    """The shape of the spectrum of a recording, (microphones, time), for `feedback_filter`."""
    size = 2 * segment_size(sound.shape[1], sample_rate)
    power = power_spectrum(sound - sound.mean(1, dtype=float, keepdims=True), size).sum(0)
    return lambda hz: np.interp(hz, fft.rfftfreq(size, 1 / sample_rate), power / (power.mean() or 1))


def internal_reference(disturbance: Array) -> Array:
    """What a controller with a true model rebuilds of the `disturbance`: that of one sample ago."""
    return np.pad(disturbance[:, :-1], [(0, 0), (1, 0)])


def feedback_filter(
    model: Plant, taps: int = 1024, noise: Spectrum | None = None, *, most_boost_db: float = MOST_BOOST_DB
) -> Array:
    """The filter, (speakers, microphones, taps), that leaves the least of `noise` within the limits.

    Args:
        noise: The disturbance's power at each microphone, as a function of Hz. `low_pitched` by default.
        most_boost_db: No frequency is made louder by more than this, even if the model is off.
    """
    if model.ears:
        raise InputError(
            "a fixed feedback filter quiets the microphones that it hears, and not ears; use Auto or FxNLMS"
        )
    taps, most = limits.checked_taps(taps), 10 ** (checked_boost(most_boost_db) / 20)
    check_size(taps, model.speakers)
    size = power_of_two(4 * (taps + model.secondary.shape[2]))
    power = (noise or low_pitched)(fft.rfftfreq(size, 1 / model.sample_rate))[:, None, None]
    if not (np.isfinite(power).all() and power.min() >= 0 and power.any()):
        raise InputError("the noise's spectrum must be finite and not negative, and the noise not silent")
    power = power / power.mean()
    path = responses(np.pad(model.secondary, [(0, 0), (0, 0), (1, 0)]), size)
    doubt, stiffness = model_error(path) / MOST_LOOP_GAIN, power + _LEAST_STIFFNESS
    through = np.zeros((2, len(path), max(path.shape[1:]), model.speakers), complex)
    through[0, :, : model.microphones], through[1, :, : model.speakers] = path, doubt
    back = through.conj().swapaxes(2, 3)
    gain = power * (back[0] @ through[0]) + stiffness * (back @ through).sum(0)
    inverse = ToeplitzInverse(*predictors(fft.irfft(gain, size, axis=0)[:taps]), taps)
    # The limits are on how far S W lies from 1, and D W from 0.
    centres = np.eye(through.shape[2], model.microphones) * np.reshape([1, 0], (2, 1, 1, 1))
    allowed, pull = np.zeros((2, *through.shape[:3], model.microphones), complex)
    for _ in range(_MOST_ROUNDS):
        right = power * (back[0] @ centres[0]) + stiffness * (back @ (allowed - pull)).sum(0)
        filters = inverse(fft.irfft(right, size, axis=0)[:taps])
        loops = through @ fft.rfft(filters, size, axis=0)
        wanted, before = allowed + _RELAXATION * (loops - allowed) + pull, allowed
        allowed = centres + _within_limits(wanted - centres, most)
        pull = wanted - allowed
        if max(np.abs(loops - allowed).max(), np.abs(allowed - before).max()) < _SETTLED:
            break
    # Silence is inside both limits, so turning the filter down takes up what the iteration left.
    left, loop_gain = np.linalg.norm(loops - centres, 2, axis=(2, 3))
    boost = (left + most * MOST_LOOP_GAIN * loop_gain).max()
    return filters.transpose(1, 2, 0) / max(1, loop_gain.max(), (boost - 1) / (most - 1))


def relative_error(radians: Array) -> Array:
    """How far the path may be from the model, over the model, at each frequency in radians a sample."""
    turn = np.minimum(radians * DELAY_ERROR_SAMPLES, np.pi)
    return np.abs(10 ** (GAIN_ERROR_DB / 20) * np.exp(1j * turn) - 1)


def model_error(path: Array) -> Array:
    """D, (frequencies, speakers, speakers): no drive's sound is further than ``|D y|`` from the model's."""
    share = relative_error(np.linspace(0, np.pi, len(path)))[:, None, None]
    gain, each = path.conj().swapaxes(1, 2) @ path, np.eye(path.shape[2])
    floor = 10 ** (MODEL_FLOOR_DB / 10) * np.abs(gain).max() * each
    # Speakers may be off together, or one at a time: then sounds that cancel in the model no longer do.
    gain = gain + (1 - 1 / len(each)) * gain * each
    return np.linalg.cholesky(share**2 * gain + floor).conj().swapaxes(1, 2)


def _within_limits(pairs: Array, most: float) -> Array:
    """The error and the loop gain, (2, frequencies, rows, microphones), each clipped to its `_radii`."""
    gram, clipped = pairs.conj().swapaxes(2, 3) @ pairs, pairs.copy()
    bounds = np.sqrt(np.abs(gram).sum(3).max(2))  # on the singular values, by Gershgorin's theorem
    if pairs.shape[3] == 1:
        return pairs / np.maximum(bounds / _radii(bounds, most), 1)[..., None, None]
    large = (bounds > _radii(bounds, most)).any(0)
    values, vectors = np.linalg.eigh(gram[:, large])
    sizes = np.sqrt(np.maximum(values, 0))
    excess = np.maximum(sizes / _radii(sizes[..., -1], most)[..., None], 1)
    clipped[:, large] @= vectors / excess[..., None, :] @ vectors.conj().swapaxes(2, 3)
    return clipped


def _radii(sizes: Array, most: float) -> Array:
    """How the room under the boost limit is shared, so that the two sizes need move the least."""
    (left, loop_gain), slope = sizes, most * MOST_LOOP_GAIN
    excess = np.maximum(left + slope * loop_gain - most, 0)
    loop_gain = np.clip(loop_gain - slope * excess / (1 + slope**2), 1e-30, 1)
    return np.array([most - slope * loop_gain, loop_gain])
