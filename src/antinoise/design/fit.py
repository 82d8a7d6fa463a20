"""Exact least-squares FIR fits to recordings.

The Toeplitz normal equations treat a recording as if silence followed it, which biases the fit on
coloured noise. Here they only precondition conjugate gradients on the exact problem. The recording
is read once, so an iteration costs the same however long it is.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike
from scipy import fft

from antinoise import limits
from antinoise.acoustics.arrays import Array, taper
from antinoise.design.convolution import correlate
from antinoise.design.toeplitz import check_size, toeplitz_inverse

# A penalty on the taps, as a share of the input's mean power: just enough to keep the system solvable.
LEAST_RIDGE = 1e-9
_LEAST_LOADING = 1e-8  # with less, rounding spoils the preconditioner of speakers that outnumber microphones
_MOST_ITERATIONS = 100
_SETTLED = 1e-4  # the share of the remaining error that a further step must promise to remove


def fit_filter(
    reference: Array,
    disturbance: Array,
    secondary: Array,
    taps: int,
    *,
    skip: int = 0,
    ridge: float = LEAST_RIDGE,
) -> Array:
    """The control filter that minimises ``|disturbance - secondary * (filter * reference)|^2``.

    Args:
        reference: (references, time), taken to be silent before its start.
        disturbance: (microphones, time).
        secondary: (microphones, speakers, taps).
        skip: How many samples at the start serve only as history. For a clip cut from a longer
            recording, include what came before it and skip that.
        ridge: The penalty on the taps, as a share of the filtered reference's mean power.

    Returns:
        The filter, (speakers, references, taps).
    """
    shape = (secondary.shape[1], len(reference), limits.checked_taps(taps))
    channels = shape[0] * shape[1]
    check_size(taps, channels)
    data = _Covariance(reference, disturbance, taps + secondary.shape[2] - 1, skip)
    if data.silent:
        return np.zeros(shape)
    size, response = data.size, fft.rfft(secondary, data.size)
    penalty = ridge * data.power * (secondary**2).sum() / shape[0]

    def back(correlation: Array) -> Array:
        spectrum = np.einsum("mkf,mjf->kjf", response.conj(), fft.rfft(correlation, size))
        return fft.irfft(spectrum, size)[..., :taps].reshape(1, channels, taps)

    def normal(filters: Array) -> Array:
        spectrum = np.einsum("mkf,kjf->mjf", response, fft.rfft(filters.reshape(shape), size))
        return back(data.times(spectrum)) + penalty * filters

    matrix = filtered_correlation(response.transpose(2, 0, 1), data.tapered.transpose(2, 1, 0), size, taps)
    matrix[0] += penalty * max(1, _LEAST_LOADING / ridge) * np.eye(channels)
    return _conjugate_gradients(normal, back(data.cross), matrix, data.energy.sum()).reshape(shape)


def fit_path(inputs: Array, outputs: Array, taps: int, *, skip: int = 0, ridge: ArrayLike = 0) -> Array:
    """The path, (outputs, inputs, taps), that minimises ``|outputs - path * inputs|^2``.

    The arguments are those of `fit_filter`, but `ridge` may be one value an output.
    """
    check_size(taps, len(inputs))
    data = _Covariance(inputs, outputs, taps, skip)
    if data.silent:
        return np.zeros((len(outputs), len(inputs), taps))
    penalty = np.maximum(ridge, LEAST_RIDGE).reshape(-1, 1, 1) * data.power
    matrix = fft.irfft(data.tapered, data.size)[..., :taps].transpose(2, 1, 0).copy()
    matrix[0] += np.median(penalty) * np.eye(len(inputs))

    def normal(path: Array) -> Array:
        return data.times(fft.rfft(path, data.size)) + penalty * path

    return _conjugate_gradients(normal, data.cross, matrix, data.energy)


def filtered_correlation(secondary: Array, spectrum: Array, size: int, taps: int) -> Array:
    """The filtered references' correlation: (taps, channels, channels), a channel a speaker and reference.

    Args:
        secondary: Its transform of `size` points, (frequencies, microphones, speakers).
        spectrum: The references' cross-spectrum ``conj(X_i) X_j``, (frequencies, i, j).
    """
    gain = secondary.conj().swapaxes(1, 2) @ secondary
    channels = gain.shape[1] * spectrum.shape[1]
    product = gain[:, :, None, :, None] * spectrum[:, None, :, None, :]
    return fft.irfft(product.reshape(-1, channels, channels), size, axis=0)[:taps].copy()


class _Covariance:
    """All that a fit of `span` taps needs to know of a recording.

    The exact covariance of the delayed inputs is their autocorrelation, less what a filter would put
    out before the first sample that counts and after the last.
    """

    def __init__(self, inputs: Array, outputs: Array, span: int, skip: int) -> None:
        self.span, self.size = span, fft.next_fast_len(2 * span, real=True)
        self.cross = correlate(outputs, inputs, span, skip)
        self.energy = np.einsum("ot,ot->o", outputs[:, skip:], outputs[:, skip:], dtype=float)
        history = min(skip, span - 1)
        inputs = inputs[:, skip - history :]
        self.power = np.einsum("it,it->", inputs, inputs, dtype=float) / len(inputs)
        self.silent = self.power == 0 or not self.energy.any()
        length = inputs.shape[1]
        tail = min(span - 1, length)
        self._edges = [
            (fft.rfft(inputs[:, edge].astype(float), self.size), outside)
            for edge, outside in (
                (slice(history), slice(history)),
                (slice(length - tail, length), slice(tail, tail + span - 1)),
            )
            if outside.stop > (outside.start or 0)
        ]
        correlation = correlate(inputs, inputs, span)
        self._whole = self._spectrum(correlation)
        # With its ends faded, the recording leaks nothing into its weak bands, and preconditions well.
        fade = min(span, length // 2)
        rise, reach = min(history, fade), min(length, fade + span)
        if length < 2 * reach:
            self.tapered = self._spectrum(_autocorrelation(inputs * taper(length, rise, fade), span))
            return
        for end, window in ((inputs[:, :reach], (rise, 0)), (inputs[:, -reach:], (0, fade))):
            correlation += _autocorrelation(end * taper(reach, *window), span) - _autocorrelation(end, span)
        self.tapered = self._spectrum(correlation)

    def times(self, spectrum: Array) -> Array:
        """The covariance times paths whose transform is `spectrum`: (outputs, inputs, span)."""
        product = np.einsum("oif,ijf->ojf", spectrum, self._whole)
        for edge, outside in self._edges:
            excess = np.zeros((len(spectrum), self.size))
            excess[:, outside] = fft.irfft(np.einsum("oif,if->of", spectrum, edge), self.size)[:, outside]
            product -= fft.rfft(excess)[:, None] * edge.conj()
        return fft.irfft(product, self.size)[..., : self.span]

    def _spectrum(self, correlation: Array) -> Array:
        """``X_i conj(X_j)``, (i, j, frequencies), from the lags from zero up."""
        half = fft.rfft(correlation, self.size)
        return half + half.conj().swapaxes(0, 1) - correlation[..., :1]


def _autocorrelation(signal: Array, lags: int) -> Array:
    return correlate(signal, signal, lags)


def _conjugate_gradients(
    normal: Callable[[Array], Array], right: Array, toeplitz: Array, energy: Array
) -> Array:
    """Solve ``normal(w) = right`` for several problems at once, (problems, channels, taps).

    `toeplitz` is the preconditioner, and `energy` each problem's error with w at zero.
    """
    inverse = toeplitz_inverse(toeplitz)

    def dot(a: Array, b: Array) -> Array:
        return (a * b).sum((1, 2), keepdims=True)

    def ratio(a: Array, b: Array) -> Array:
        return np.divide(a, b, out=np.zeros_like(a), where=b > 0)

    energy = np.reshape(energy, (-1, 1, 1))
    solution, direction, residual = np.zeros_like(right), np.zeros_like(right), right.copy()
    error, promised = energy, np.zeros_like(energy)
    for _ in range(_MOST_ITERATIONS):
        step = inverse(residual.T).T
        earlier, promised = promised, dot(residual, step)
        if (promised <= _SETTLED * np.maximum(error, 1e-12 * energy)).all():
            break
        direction = step + ratio(promised, earlier) * direction
        change = normal(direction)
        length = ratio(promised, dot(direction, change))
        solution += length * direction
        residual -= length * change
        error = error - length * promised
    return solution
