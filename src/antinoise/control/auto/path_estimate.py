"""The true secondary path, from samples in which the drive varied apart from the reference.

With a steady filter the drive is a function of the reference, and nothing tells the two paths apart.
What tells them apart is the `variation`: the drive less what a steady filter would have made.
"""

import numpy as np
import scipy  # its ndimage loads on first use, which most runs never come to
from scipy import fft

from antinoise.acoustics.arrays import Array, fit_length, taper
from antinoise.acoustics.plant import Plant
from antinoise.design.convolution import convolve
from antinoise.design.fit import fit_path

_MOST_UNKNOWNS = 2**13
_SHORTEST_S = 0.4
_MOST_CHANGE = 40.0  # in power, that is believed without a probe
_PLAIN = 3.0  # the answer to a variation, over the noise
_TELLING = 150.0  # likewise, summed over all frequencies
_SMOOTH = 0.4  # the share of a change that neighbouring frequencies must have in common
_CLOSE = 0.05  # a relative squared error of -13 dB


def fitted_taps(model: Plant, taps: int) -> int:
    """How long the paths are taken to be."""
    reach = min(taps, round(0.064 * model.sample_rate)) if model.primary is None else model.primary.shape[2]
    return min(max(model.secondary.shape[2], reach), _MOST_UNKNOWNS // (model.references + model.speakers))


def samples_needed(model: Plant, fitted: int) -> int:
    unknowns = (model.references + model.speakers) * fitted
    return fitted + round(max(_SHORTEST_S * model.sample_rate, 3.5 * unknowns))


class PathEstimate:
    """The least-squares fit of ``error = q * reference - secondary * variation``, and how far to believe it.

    Attributes:
        residual_path: q.
        heard: The power that the variation made at the error microphones.
    """

    def __init__(
        self, reference: Array, variation: Array, error: Array, taps: int, split: int | None = None
    ) -> None:
        """Samples from `split` on are not fitted, and show how far the fit can be believed."""
        inputs = np.concatenate([reference, variation], dtype=float)
        scale = inputs.std(1, keepdims=True) + 1e-100
        paths = fit_path(inputs[:, :split] / scale, error[:, :split], taps, skip=taps) / scale
        self.residual_path, secondary = paths[:, : len(reference)], -paths[:, len(reference) :]
        residual, variation = (error - convolve(paths, inputs))[:, taps:], inputs[len(reference) :]
        self.heard = float(convolve(secondary, variation).var(1).sum())
        length = (split or error.shape[1]) - taps
        residual, unseen = residual[:, :length], residual[:, length:]
        # Each tap that is fitted soaks up one sample's worth of what the fit cannot explain.
        self._soaked = taps / (length - len(inputs) * taps)

        self._size = size = fft.next_fast_len(length, True)
        self._smoothing = max(3, 3 * size // taps)
        fade = taper(length, length // 8, length // 8)
        noise = self._smooth(fft.rfft(residual * fade, size))
        # A geometric mean, since a tone tells nothing of the frequencies beside it.
        power = np.abs(fft.rfft(variation[:, taps:split] * fade, size)) ** 2 + 1e-200
        self._excitation = np.exp(self._average(np.log(power)) + np.euler_gamma)
        if count := unseen.shape[1]:
            unseen_noise = self._smooth(fft.rfft(unseen * np.hanning(count), size)) * 2 * length / count
            noise = np.maximum(noise, unseen_noise)
        self._noise = noise[:, None] / (self._excitation + 1e-200) + 1e-200  # in terms of the path
        # The fit flattens the path where the variation was all but absent, and that is no measurement.
        self._reached = self._excitation > 1e-7 * self._excitation.mean(1, keepdims=True)
        self._found = fft.rfft(secondary, size)
        self._counts = self._excitation / (noise + noise.mean() + 1e-200)[:, None]
        # The expected squared error of the path, relative.
        self._misalignment = (
            self._soaked * self._loudness(self._noise**0.5) / (self._loudness(self._found) + 1e-200)
        )

    def after_probe(self, given: Array, present: Array) -> Array | None:
        """The path, or None if the probe was too faint to tell.

        Where the fit is unclear, the given path stands in if only its gain and delay have changed, and
        otherwise the present one. Those two numbers show through far more noise than a whole path does.
        """
        if not self.heard > 0:
            return None
        rescaled = self._rescaled(given)
        if (self._reached * np.abs(rescaled) ** 2 / self._noise).sum() > _TELLING and self._fits(rescaled):
            prior = rescaled
        elif self._misalignment < _CLOSE:
            prior = fft.rfft(present, self._size)
        else:
            return None
        believed = self._measurable(prior, 10 * self._soaked)
        return self._blended(prior, believed, given.shape[2], doubt=2 * self._soaked)

    def mended(self, present: Array) -> Array:
        """The present model, changed only at frequencies where the error plainly answered the variation.

        Unlike a probe's, this variation may be the filter following a primary path that moves. The error
        then hardly answers it, which would read as a dead speaker.
        """
        prior, found = fft.rfft(present, self._size), self._smooth(self._found)
        modelled = self._smooth(prior)
        plausible = (found > modelled / _MOST_CHANGE) & (found < modelled * _MOST_CHANGE)
        # A real change, such as another fit, varies slowly with frequency. A fit to noise does not.
        change = (self._found - prior) * prior.conj()
        smooth = np.abs(self._average(self._average(change))) ** 2 > _SMOOTH * self._average(
            self._smooth(change)
        )
        believed = self._measurable(prior, _PLAIN) & plausible & smooth
        return self._blended(prior, believed, present.shape[2], doubt=1.0)

    def _measurable(self, prior: Array, margin: float) -> Array:
        """Where the path stands `margin` above the noise, and the prior too: a fit to noise is huge."""
        return self._reached & (
            np.minimum(self._smooth(self._found), self._smooth(prior)) > margin * self._noise
        )

    def _blended(self, prior: Array, where: Array, taps: int, doubt: float) -> Array:
        """Move `prior` to the path found, as far as the change stands out from `doubt` times the noise."""
        change = self._found - prior
        share = where * np.maximum(1 - doubt * self._noise / (self._smooth(change) + 1e-200), 0)
        return fit_length(fft.irfft(prior + self._average(share) * change, self._size), taps)

    def _rescaled(self, given: Array) -> Array:
        """The response of `given` at the delay, and the gain for each speaker, that fit best."""
        size, taps, found = self._size, given.shape[2], self._found
        prior = fft.rfft(given, size)
        weights = self._reached / (self._soaked * self._noise + 0.01 * self._smooth(found))
        match = fft.irfft((weights * found * prior.conj()).sum(0), size) * size / 2  # (speakers, delays)
        strength = (weights * np.abs(prior) ** 2).sum((0, 2))[:, None] + 1e-200
        delays = np.arange(-(taps // 8), taps // 2 + 1)
        # A tone fits many delays equally well, and then the least is the likeliest.
        fit = (match[:, delays] ** 2 / strength).sum(0) * (1 - 0.3 * np.abs(delays) / taps)
        delay = delays[fit.argmax()]
        prior *= (match[:, delay, None] / strength) * np.exp(-2j * np.pi * fft.rfftfreq(size) * delay)
        return prior

    def _fits(self, path: Array) -> bool:
        """Whether a frequency response differs from the one found by little more than the noise."""
        misfit = np.maximum(self._smooth(self._found - path) - 2 * self._soaked * self._noise, 0)
        return self._loudness(misfit**0.5) < 2 * _CLOSE * self._loudness(path)

    def _loudness(self, path: Array) -> float:
        """The variation's power through a frequency response. A loud narrow bystander counts for little."""
        return float((self._counts * np.abs(path) ** 2).sum())

    def _smooth(self, values: Array) -> Array:
        return self._average(np.abs(values) ** 2)

    def _average(self, values: Array) -> Array:
        """Over the frequencies that the fit cannot tell apart."""
        return scipy.ndimage.convolve1d(values, np.full(self._smoothing, 1 / self._smoothing))
