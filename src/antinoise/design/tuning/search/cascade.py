"""Biquads as the search sees them: the frequency and damping of each pair of zeros and of poles.

Coefficients make poor unknowns, since at a chip's rate all low frequencies crowd into their last bits.
A pair is ``s^2 + 2 damping w s + w^2``, with the bilinear transform's ``s = j tan(pi f / rate)``.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from antinoise.acoustics.arrays import Array
from antinoise.design.tuning.chip.formats import numerator_sizes

# A pole's damping is exp(u), so it is stable. A zero's is this times sinh(u), so it can change sign.
_ZERO_DAMPING_UNIT = 0.05
_LEAST_DAMPING, _MOST_DAMPING = 0.06, 10.0
_HIGHEST_POLE, _HIGHEST_ZERO = 2.0, 20.0  # warped
_MOST_GAIN = 14.0  # nepers, either way


def warped(hz: ArrayLike, sample_rate: int) -> Array:
    return np.tan(np.pi * np.minimum(np.asarray(hz, float) / sample_rate, 0.4999))


class Cascade(NamedTuple):
    """`values` is the log of the gain at the warped frequency `anchor`, then four for each section.

    Those are the zeros' log frequency and damping, then the poles'. With no values, the filter is off.
    """

    values: Array
    sign: float = 1.0
    anchor: float = 1.0

    @property
    def sections(self) -> Array:
        return self.values[1:].reshape(-1, 4)

    def with_section(self, frequency: float, damping: float) -> Cascade:
        """The same response, from one more section whose zeros cancel its poles."""
        section = [*zero_values(frequency, damping), np.log(frequency), np.log(damping)]
        return self._replace(values=np.append(self.values, section))

    def with_sections(self, sections: Array) -> Cascade:
        return self._replace(values=np.append(self.values[0], sections))

    def response(self, frequencies: Array) -> Array:
        """At warped frequencies."""
        if not len(self.values):
            return np.zeros(len(frequencies), complex)
        zeros, poles = self._pairs(frequencies)
        shape = (zeros / poles).prod(0)
        return shape[:-1] * (self.sign * np.exp(self.values[0]) / abs(shape[-1]))

    def log_slopes(self, frequencies: Array) -> Array:
        """The derivative of the response's logarithm by each value, (frequencies, values)."""
        slopes = np.ones((len(self.values), len(frequencies) + 1), complex)
        if len(self.values):
            s = 1j * np.append(frequencies, self.anchor)
            (zero, zero_damping, pole, pole_damping), (zeros, poles) = self._roots(), self._pairs(frequencies)
            zeros, poles = 2 * zero / zeros, -2 * pole / poles
            slopes[1::4] = (zero_damping * s + zero) * zeros
            slopes[2::4] = np.hypot(zero_damping, _ZERO_DAMPING_UNIT) * s * zeros
            slopes[3::4] = (pole_damping * s + pole) * poles
            slopes[4::4] = pole_damping * s * poles
            slopes[1:] -= slopes[1:, -1:].real
        return slopes[:, :-1].T

    def bounds(self, lowest_zero: float, lowest_pole: float) -> tuple[Array, Array]:
        """The least and the most of each value."""
        count = len(self.sections)
        least = [*zero_values(lowest_zero, -_MOST_DAMPING), *np.log([lowest_pole, _LEAST_DAMPING])]
        most = [*zero_values(_HIGHEST_ZERO, _MOST_DAMPING), *np.log([_HIGHEST_POLE, _MOST_DAMPING])]
        gain = [_MOST_GAIN][: len(self.values)]
        return np.append(np.negative(gain), least * count), np.append(gain, most * count)

    def unit_sos(self) -> tuple[Array, float]:
        """Sections in SciPy's layout with numerators of size 1, and the gain that multiplies them."""
        zero, zero_damping, pole, pole_damping = (column[:, 0] for column in self._roots())
        b, a = _polynomials(zero, zero_damping), _polynomials(pole, pole_damping)
        (zeros, poles), sizes = self._pairs(np.zeros(0)), numerator_sizes(b)
        gain = self.sign * np.exp(self.values[0]) / abs((zeros / poles).prod()) * (sizes / a[:, 0]).prod()
        return np.hstack([b / sizes[:, None], a / a[:, :1]]), float(gain)

    def _roots(self) -> tuple[Array, Array, Array, Array]:
        zero, zero_damping, pole, pole_damping = self.sections.T[..., None]
        return np.exp(zero), _ZERO_DAMPING_UNIT * np.sinh(zero_damping), np.exp(pole), np.exp(pole_damping)

    def _pairs(self, frequencies: Array) -> tuple[Array, Array]:
        """Each section's numerator and denominator, at `frequencies` and then at the anchor."""
        w = np.append(frequencies, self.anchor)
        zero, zero_damping, pole, pole_damping = self._roots()
        return zero**2 - w**2 + 2j * zero_damping * zero * w, pole**2 - w**2 + 2j * pole_damping * pole * w


Design = tuple[Cascade, ...]  # filters that are fitted together


def zero_values(frequency: float, damping: float) -> list[float]:
    return [np.log(frequency), np.arcsinh(damping / _ZERO_DAMPING_UNIT)]


def section_values(section: Array) -> list[float]:
    """A cascade's four values for one row of coefficients."""
    pole, pole_damping = _frequency_and_damping(section[3:])
    return [*zero_values(*_frequency_and_damping(section[:3])), *np.log([pole, pole_damping])]


def _polynomials(w: Array, damping: Array) -> Array:
    return np.stack([1 + 2 * damping * w + w**2, 2 * (w**2 - 1), 1 - 2 * damping * w + w**2], axis=1)


def _frequency_and_damping(c: Array) -> tuple[float, float]:
    at_nyquist = (c[0] - c[1] + c[2]) or 1e-20
    w = np.sqrt(max(c.sum() / at_nyquist, 1e-20))
    return w, (c[0] - c[2]) / (at_nyquist * w)
