"""Deciding, with no model, that control makes it louder than silence would.

The sample loop's guard acts within milliseconds, but lets an error that is only a few decibels too loud
carry on. This check is slower, and trusts only what is heard with the speakers muted.
"""

import numpy as np

from antinoise.acoustics.arrays import Array
from antinoise.deploy.live.block_loop import BlockLoop
from antinoise.deploy.live.latency import latency
from antinoise.errors import InputError

LOUDER = 2.0  # error power over its power with the speakers muted
# How long it must stay loud before each trial. They differ, so that no burst of noise ends at all three.
_LOUD_S = (0.2, 0.4, 0.8)
LISTENING_S = 0.1
_FORGIVEN_S = 10.0
_OURS = 0.4  # the share of a loud error that must move with the drive; a bystander's does not
_SEGMENT_S = 0.032


class RunawayCheck:
    """When the error stays loud, mute for a moment. If that brings quiet three times, give up.

    Attributes:
        off_power: The error's, as last heard with the speakers muted.
    """

    def __init__(self, loop: BlockLoop) -> None:
        model = loop.controller.model
        self._loop, self._rate = loop, model.sample_rate
        self._latency, self._echo = latency(model), model.secondary.shape[2]
        self.off_power = self._off_reference = self._on_power = 0.0
        self._offset = np.zeros((model.microphones, 1))  # as heard when muted, since a drive can stick at DC
        self._loud: list[tuple[Array, Array]] = []
        self._verdicts = self._tried_at = 0

    def hear(self, reference: Array, error: Array, drive: Array) -> None:
        """Take the sound that has just been taken from the loop."""
        loop = self._loop
        if not loop.muted:
            self._watch(reference, error - self._offset, drive)
        elif loop.silent_from is not None:
            clear = loop.taken - loop.silent_from - self._echo
            if min(clear, error.shape[1]) >= LISTENING_S * self._rate:
                self._offset = error[:, -clear:].mean(1, dtype=float, keepdims=True)
                self._judge(_variance(reference[:, -clear:]), _variance(error[:, -clear:]))

    def _watch(self, reference: Array, error: Array, drive: Array) -> None:
        # A quieter reference lowers what is expected. A louder one may be a howl, and excuses nothing.
        expected = self.off_power * min(1, _variance(reference) / (self._off_reference or 1))
        if _power(error) <= LOUDER * expected:
            self._loud.clear()
            return
        if self._loop.taken - self._tried_at > _FORGIVEN_S * self._rate:
            self._verdicts = 0
        self._loud.append((error, drive))
        errors, drives = (np.hstack(track) for track in zip(*self._loud, strict=True))
        if errors.shape[1] >= max(_LOUD_S[self._verdicts] * self._rate, 2 * self._latency):
            self._loud.clear()
            if self._shared(errors, drives) > _OURS:
                self._on_power, self._loop.muted = _power(errors), True

    def _judge(self, reference_power: float, error_power: float) -> None:
        guilty = self._on_power > LOUDER * error_power
        self._verdicts, self._tried_at = (self._verdicts + 1) * guilty, self._loop.taken
        if self._verdicts == len(_LOUD_S):
            raise InputError(
                f"the error ran away, and the speakers were muted at {self._tried_at / self._rate:.1f} s; "
                "measure the plant again, with the same device, block size, wiring and volume"
            )
        self._off_reference, self.off_power = reference_power, error_power
        self._loop.muted = False

    def _shared(self, errors: Array, drives: Array) -> float:
        """The share of the errors' power that is coherent with a drive."""
        length = errors.shape[1] - self._latency
        size = max(2, min(round(_SEGMENT_S * self._rate), length // 4))
        e, y = (_spectra(track, size) for track in (errors[:, self._latency :], drives[:, :length]))
        cross = np.abs(np.einsum("msf,ksf->mkf", e, y.conj())) ** 2
        explained = cross / ((np.abs(y) ** 2).sum(1) + 1e-300)
        return explained.max(1).sum() / ((np.abs(e) ** 2).sum() + 1e-300)


def _power(track: Array) -> float:
    return float((track**2).mean(1).sum())


def _variance(track: Array) -> float:
    return float(track.var(1, dtype=float).sum())


def _spectra(track: Array, size: int) -> Array:
    segments = np.lib.stride_tricks.sliding_window_view(track, size, axis=1)[:, :: size // 2]
    return np.fft.rfft(segments * np.hanning(size))
