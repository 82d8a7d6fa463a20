"""The best filter for a recording, scored only on sound that it was not fitted to."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice, pairwise

import numpy as np
from numpy.typing import ArrayLike

from antinoise.acoustics.arrays import Array, fit_length
from antinoise.acoustics.metrics import ratio_db
from antinoise.design.filters.frames import FrameFitter, Spectra
from antinoise.design.fitting.convolution import convolver

_MOST_FRAMES = 256
_RIDGES = (1e-7, 1e-5, 1e-3, 1e-1)


class HeldOut:
    """Cuts a recording into frames. A filter fitted to the even ones plays the odd ones, and the reverse.

    Such a pair of filters is (2, speakers, references, taps). The recording's first and last moments,
    where a filter lacks its past or its look-ahead, are not scored.

    Args:
        unexplained: See `FrameFitter.frames`.
        frame: The length to aim for, in samples.

    Attributes:
        disturbance: The part of it that is scored.
        power: Its mean square, summed over the microphones.
        best: The best pair.
    """

    def __init__(
        self, fitter: FrameFitter, reference: Array, disturbance: Array, unexplained: Array | None, frame: int
    ) -> None:
        self._fitter, self._reference, length = fitter, reference, reference.shape[1]
        count = 2 * int(np.clip(round(length / frame / 2), 1, _MOST_FRAMES // 2))
        self._edges = np.arange(count + 1) * (length // count)
        self._edges[0] = min(fitter.size // 2, length // count // 2)
        self._edges[-1] -= min(fitter.reach, length // count // 2)
        self.disturbance = disturbance[:, self._edges[0] : self._edges[-1]]
        self._energy = np.einsum("mt,mt->", self.disturbance, self.disturbance, dtype=float)
        self.power = self._energy / self.disturbance.shape[1]

        frames = fitter.frames(reference, unexplained, count)
        self._halves = list(islice(frames, 2))
        for index, spectra in enumerate(frames):
            self._halves[index % 2] = Spectra.stack([self._halves[index % 2], spectra]).mix(np.ones(2))

        # Sound that changes, or that is nearly a tone, needs a more cautious filter, or a shorter one.
        self._score, self._ridge, self._taps = -np.inf, _RIDGES[0], fitter.taps
        for ridge in _RIDGES:
            if not self._improves(ridge, fitter.taps):
                break
        while self._taps > 1 and self._improves(self._ridge, self._taps // 2):
            pass

    def _improves(self, ridge: float, taps: int) -> bool:
        """Try these settings, and keep them if they do better."""
        solvers = [self._fitter.equations(half, ridge, taps=taps).solver() for half in self._halves]
        (pair,) = self._pairs(solvers, [0])
        if (score := self.reductions_db([pair])[0]) < self._score + 0.05:
            return False
        self._score, self.best, self._ridge, self._taps, self._solvers = score, pair, ridge, taps, solvers
        return True

    def _pairs(self, solvers: list[Callable[[ArrayLike], Array]], latencies: ArrayLike) -> list[Array]:
        return list(fit_length(np.stack([solve(latencies) for solve in solvers], 1), self._fitter.taps))

    def with_latencies(self, latencies: Array) -> Array:
        """The best reduction with each number of samples of latency added."""
        return self.reductions_db(self._pairs(self._solvers, latencies), latencies)

    def fit(self, *, taps: int | None = None, effort: float = 0) -> Array:
        """The best pair with fewer taps, or with a penalty on the drive."""
        taps = min(taps or self._taps, self._taps)
        solvers = [self._fitter.equations(half, self._ridge, effort, taps).solver() for half in self._halves]
        return self._pairs(solvers, [0])[0]

    def reductions_db(self, pairs: Sequence[Array], latencies: ArrayLike = 0) -> Array:
        """The total reduction that each pair gives, with its latency added."""
        latencies = np.broadcast_to(latencies, len(pairs))
        ahead, behind = -latencies.min(initial=0), latencies.max(initial=0)
        paths = [
            np.pad(self._fitter.heard(pair), [(0, 0)] * 3 + [(ahead + latency, behind - latency)])
            for pair, latency in zip(pairs, latencies, strict=True)
        ]
        errors = self._errors(np.concatenate(paths, axis=1), ahead)
        energy = np.sum([np.einsum("pmt,pmt->p", error, error, dtype=float) for error in errors], axis=0)
        return np.nan_to_num(ratio_db(self._energy, energy))

    def error(self, pair: Array) -> Array:
        return np.hstack([error[0] for error in self._errors(self._fitter.heard(pair))])

    def drive(self, pair: Array) -> Array:
        return np.hstack(list(self._play(pair)))

    def _errors(self, paths: Array, ahead: int = 0) -> Iterator[Array]:
        """Each frame's errors, (trials, microphones, time), for the trials' paths to the microphones."""
        for start, sound in zip(self._edges[:-1] - self._edges[0], self._play(paths, ahead), strict=True):
            length = sound.shape[1]
            yield self.disturbance[:, start : start + length] - sound.reshape(
                -1, len(self.disturbance), length
            )

    def _play(self, pair: Array, ahead: int = 0) -> Iterator[Array]:
        """Each frame of the reference, `ahead` samples early, through the paths that the other half gave."""
        history = pair.shape[3] - 1
        halves = [convolver(paths, history + self._edges[1], self._reference.dtype) for paths in pair]
        for index, (start, stop) in enumerate(pairwise(self._edges)):
            first = start + ahead - history
            known = np.pad(self._reference[:, max(first, 0) : stop + ahead], [(0, 0), (max(-first, 0), 0)])
            yield halves[1 - index % 2](fit_length(known, history + stop - start))[:, history:]
