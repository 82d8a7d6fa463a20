"""The card's latency as it is now, measured in the stream that the controller will run in."""

import logging
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import fft
from scipy.ndimage import uniform_filter1d

from antinoise.acoustics.arrays import Array, fit_length, numbers_only, taper
from antinoise.acoustics.plant import Plant
from antinoise.deploy.card.stream import Stream
from antinoise.deploy.card.sweep import Take
from antinoise.design.fitting.convolution import convolve
from antinoise.design.fitting.spectra import segment_size, variance_spectrum
from antinoise.errors import InputError

_SETTLING_S, _LISTENING_S = 0.1, 0.5
_MOST_LATER_S = 0.3  # than the plant says
_RAMP_S = 0.02
# In standard deviations of the match. The phase is then known to one radian over this.
_CLEAR, _HEARD = 20.0, 7.0
_SIGNIFICANT = 3.5  # what a correction must gain, in the same unit
_FINE = 12  # steps in a sample: a card that resamples moves by fractions of one
_SMOOTHED_BINS = 33
_MOST_CORRECTIONS = 3


class Match(NamedTuple):
    """By how many samples a sound is later than its model says, and in standard deviations how surely."""

    delay: float
    strength: float


class _Probe(NamedTuple):
    seconds: float
    strength: float  # it is as loud as the model says that this needs ...
    most_share: float  # ... up to this RMS at the error microphones, relative to the noise
    least_level: float  # RMS of full scale, for a silent room


# The next is played only if the last was not heard clearly.
_PROBES = _Probe(0.4, 300, 0.5, 0.002), _Probe(0.8, 3000, 1, 0.006), _Probe(2, 30_000, 2, 0.02)


class Calibration:
    """Plays a faint noise, and finds it in what the microphones hear."""

    def __init__(self, model: Plant) -> None:
        self._model, self._rate = model, model.sample_rate
        self._inputs = model.references + model.microphones
        self._rng = np.random.default_rng(0)
        self._take = Take(np.zeros((model.speakers, 0)), self._inputs)
        self._dropouts = 0

    def process(self, heard: Array, dropped: bool) -> Array:
        self._dropouts += dropped
        return self._take.process(heard[: self._inputs], dropped)  # a tachometer comes last

    def listen(self, stream: Stream) -> Array:
        """What the reference and the error microphones hear with the speakers silent."""
        silence = np.zeros((self._model.speakers, round((_SETTLING_S + _LISTENING_S) * self._rate)))
        return self._record(stream, silence)[:, round(_SETTLING_S * self._rate) :]

    def corrections(self, stream: Stream, quiet: Array) -> Iterator[dict[str, float]]:
        """Yield the samples by which each path is later than the model, if any is.

        Acting on that takes time, and a dropout meanwhile can move the latency, so it is then measured again.
        """
        delays = {name: 0.0 for name in self._model.paths if name != "primary"}
        for _ in range(_MOST_CORRECTIONS):
            found, dropouts = self._delays(stream, quiet, delays), self._dropouts
            if found == delays:
                return
            delays = found
            late = delays["secondary"]
            logging.getLogger("antinoise").warning(
                "The latency is now %.4g sample(s) (%.2f ms) %s than the plant's; the model is corrected.",
                *(abs(late), 1000 * abs(late) / self._rate, "less" if late < 0 else "more"),
            )
            yield delays
            stream.wait(_RAMP_S)  # the next block flags a dropout
            if self._dropouts == dropouts:
                return
        raise InputError("the sound card's latency keeps changing; use one card, and a larger block size")

    def _delays(self, stream: Stream, quiet: Array, expected: dict[str, float]) -> dict[str, float]:
        model = self._model
        for settings in _PROBES:
            probe = self._probe(settings, quiet[model.references :])
            references, errors = np.split(self._record(stream, probe), [model.references])
            match = best_match(convolve(model.secondary, probe), errors, expected["secondary"])
            if match.strength >= _CLEAR and not self._take.dropouts:
                break
        if match.strength < _HEARD:
            raise InputError(
                "the error microphones do not hear the speakers as the plant says they would; "
                "check the amplifier, the wiring and the channel map, or measure the plant again"
            )
        delays = {"secondary": match.delay}
        if model.feedback is not None:
            leak = best_match(convolve(model.feedback, probe), references, match.delay)
            delays["feedback"] = leak.delay if leak.strength >= _CLEAR else match.delay
        return delays

    def _probe(self, settings: _Probe, noise: Array) -> Array:
        """Noise where each speaker is within 10 dB of its best, and silence until it has died away."""
        model, ramp, length = self._model, round(_RAMP_S * self._rate), round(settings.seconds * self._rate)
        echo = max(path.shape[2] for name, path in model.paths.items() if name != "primary")
        size = fft.next_fast_len(max(length, echo), real=True)
        gains = np.linalg.norm(fft.rfft(model.secondary, size), axis=0)
        shape = np.minimum(gains / (gains.max(1, keepdims=True) + 1e-300), 0.3)
        burst = fft.irfft(shape * fft.rfft(self._rng.standard_normal((model.speakers, size))), size)
        burst = burst[:, :length] * taper(length, ramp, ramp)
        probe = np.pad(burst, [(0, 0), (ramp, echo + round(_MOST_LATER_S * self._rate))])
        segment = segment_size(noise.shape[1], self._rate)
        sound = variance_spectrum(convolve(model.secondary, probe), segment) * probe.shape[1] / length
        noise_power = variance_spectrum(noise, segment) + 1e-100
        gain = min(
            settings.strength / np.sqrt(length * (sound / noise_power).mean(1).sum()),
            settings.most_share * np.sqrt(noise_power.sum() / sound.sum()),
        )
        limit = min(model.drive_limit or 1, 1)
        return probe * min(max(gain, settings.least_level / burst.std()), limit / np.abs(burst).max())

    def _record(self, stream: Stream, played: Array) -> Array:
        self._take = Take(played, self._inputs)
        self._take.finish(stream)
        return numbers_only(self._take.heard.astype(float))


def best_match(predicted: Array, heard: Array, expected: float) -> Match:
    """The most likely delay of `predicted` in `heard`, both (channels, time), whatever its gain and sign.

    It is `expected`, or else a whole number, unless another is significantly more likely.
    """
    length = heard.shape[1]
    size = fft.next_fast_len(2 * length, real=True)
    window = taper(length, length // 100, length // 100)
    x = fft.rfft(fit_length(predicted, length), size)
    d = fft.rfft((heard - heard.mean(1, keepdims=True)) * window, size)
    noise = d
    for _ in range(2):  # the first pass takes all that was heard for noise
        power = uniform_filter1d(np.abs(noise) ** 2, _SMOOTHED_BINS)
        weighted = x.conj() / np.maximum(power, 1e-6 * power.mean() + 1e-100)
        energy = (weighted * x).real.sum() + 1e-300
        cross = fft.irfft((weighted * d).sum(0), _FINE * size) * _FINE * size / 2
        best = int(np.abs(cross).argmax())
        delay = (best / _FINE + size / 2) % size - size / 2
        noise = d - cross[best] / energy * x * np.exp(-2j * np.pi * fft.rfftfreq(size) * delay)
    # Padding to twice the length doubles the bins, and a real gain has half of a complex one's variance.
    scores = cross**2 / energy
    enough = scores[best] - _SIGNIFICANT**2
    simplest = next(d for d in (expected, round(delay), delay) if scores[round(d * _FINE)] >= enough)
    return Match(float(simplest), float(np.sqrt(scores[best])))
