"""The acoustic paths of a rig."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from antinoise import limits
from antinoise.acoustics import spool
from antinoise.acoustics.arrays import Array, frozen, real_array
from antinoise.acoustics.resampling import resampled_paths
from antinoise.acoustics.signal import Signal
from antinoise.errors import InputError
from antinoise.pictures import Pictured

_AXES = {
    "primary": "(microphones, references, taps)",
    "secondary": "(microphones, speakers, taps)",
    "feedback": "(references, speakers, taps)",
}


@dataclass(frozen=True, eq=False, init=False, repr=False)
class Plant(Pictured):
    """Impulse responses, with ``error = primary * reference - secondary * drive``.

    Args:
        primary: Reference microphone to error microphone, (microphones, references, taps), or None.
        secondary: Controller output to error microphone, (microphones, speakers, taps).
        sample_rate: In Hz.
        feedback: Controller output to reference microphone, (references, speakers, taps).
        drive_limit: The largest drive sample that a speaker may be sent.
        references: How many there are. Needed only when no path shows it: for several, or 0 for a rig
            with error microphones alone, which gets feedback control.
        ears: The microphones, from 0, that were there only to measure. Controllers quiet these, and
            hear only the others, the `monitors`.
        calibration: A recording of the noise at all microphones with control off, (microphones, time).
            The ears are predicted from it if it is given, and otherwise from the primary path.
        lead_in: The samples by which importing or resampling has delayed every path. A recorded
            disturbance is delayed as much, so that it still lines up.

    A one-channel path may be given as (taps,).
    """

    primary: Array | None
    secondary: Array
    sample_rate: int
    feedback: Array | None
    drive_limit: float | None
    references: int
    ears: tuple[int, ...]
    calibration: Array | None
    lead_in: int

    def __init__(
        self,
        primary: ArrayLike | None = None,
        secondary: ArrayLike | None = None,
        sample_rate: float | None = None,
        feedback: ArrayLike | None = None,
        drive_limit: float | None = None,
        references: int | None = None,
        ears: ArrayLike | None = None,
        calibration: ArrayLike | Signal | None = None,
        lead_in: int = 0,
    ) -> None:
        if secondary is None:
            raise InputError("a plant needs a secondary path, from the speaker to the error microphone")
        s = _path(secondary, "secondary")
        p = None if primary is None else _path(primary, "primary")
        f = None if feedback is None else _path(feedback, "feedback")
        if not s.any():
            raise InputError(
                "the secondary path is all zeros, so the speaker cannot be heard; measure it again"
            )
        if references is None:
            references = p.shape[1] if p is not None else len(f) if f is not None else 1
        references = limits.whole_number(references, "the number of references", 0, limits.MOST_CHANNELS)
        if not references and (p is not None or f is not None):
            raise InputError(
                "a plant with no references has no primary or feedback path, since both need a reference "
                "microphone; leave them out"
            )
        expected = {"primary": (len(s), references), "feedback": (references, s.shape[1])}
        for name, path in (("primary", p), ("feedback", f)):
            if path is not None and path.shape[:2] != expected[name]:
                raise InputError(
                    f"the {name} path is {path.shape}, but with a secondary path of {s.shape} its "
                    f"{_AXES[name]} must start with {expected[name]}"
                )
        if drive_limit is not None and not float(drive_limit) > 0:
            raise InputError(f"the drive limit must be above zero, not {drive_limit}")
        rate, ears = limits.checked_rate(sample_rate), _ears(ears, len(s))
        vars(self).update(
            primary=p,
            secondary=s,
            sample_rate=rate,
            feedback=f,
            drive_limit=None if drive_limit in (None, np.inf) else float(drive_limit),
            references=references,
            ears=ears,
            calibration=None if calibration is None else _calibration(calibration, len(s), ears, rate),
            lead_in=limits.whole_number(lead_in, "the lead-in", 0, limits.MOST_PATH_TAPS),
        )

    @property
    def microphones(self) -> int:
        return self.secondary.shape[0]

    @property
    def monitors(self) -> tuple[int, ...]:
        """The microphones that a controller hears: all but the ears."""
        return tuple(m for m in range(self.microphones) if m not in self.ears)

    @property
    def noise_channels(self) -> int:
        """A noise is what the references hear, or if there are none, what the error microphones hear."""
        return self.references or self.microphones

    @property
    def speakers(self) -> int:
        return self.secondary.shape[1]

    @property
    def layout(self) -> str:
        """References x speakers x microphones, such as ``1x4x4``."""
        return f"{self.references}x{self.speakers}x{self.microphones}"

    @property
    def paths(self) -> dict[str, Array]:
        """The paths that this plant has, by name."""
        return {name: getattr(self, name) for name in _AXES if getattr(self, name) is not None}

    def check_model(self, model: Plant) -> None:
        """Refuse a model of this plant that has other channels, or another rate."""
        if (model.layout, model.sample_rate) != (self.layout, self.sample_rate):
            raise InputError(
                f"the model is {model.layout} at {model.sample_rate} Hz and the plant {self.layout} at "
                f"{self.sample_rate} Hz; import both with the same channels and rate"
            )
        if model.ears != self.ears:
            raise InputError(
                f"the model's ears are {list(model.ears)} and the plant's {list(self.ears)}, counted from 0; "
                "import both with the same ears"
            )

    def at_ears(self) -> Plant:
        """The rig that is to be made quiet, as if it had microphones at the ears and no others."""
        return self._at(self.ears) if self.ears else self

    def at_monitors(self) -> Plant:
        """The rig that a controller hears."""
        return self._at(self.monitors) if self.ears else self

    def _at(self, microphones: tuple[int, ...]) -> Plant:
        rows = {name: path[list(microphones)] for name, path in self.paths.items() if name != "feedback"}
        return self.replace(**rows, ears=None, calibration=None)

    def lined_up(self, disturbance: Signal) -> Signal:
        """A recording of the microphones, with the paths' lead-in."""
        if not self.lead_in:
            return disturbance
        samples = disturbance.samples
        blocks = (samples[:, part] for part in spool.chunks(disturbance.length))
        silence = np.zeros((len(samples), self.lead_in), samples.dtype)
        return Signal(spool.gathered(chain([silence], blocks), *samples.shape), disturbance.sample_rate)

    def with_references(self, kept: Iterable[int]) -> Plant:
        """The plant with only these references, counted from 0, in this order."""
        kept = [limits.whole_number(j, "a reference, counted from 0,", 0, self.references - 1) for j in kept]
        axes = {"primary": 1, "feedback": 0}
        paths = {n: p.take(kept, axes[n]) if kept else None for n, p in self.paths.items() if n in axes}
        return self.replace(**paths, references=len(kept))

    def replace(self, **changes: Any) -> Plant:
        """A copy with some of the constructor's arguments changed."""
        return Plant(**vars(self) | changes)

    def with_latency(self, latency_ms: float) -> Plant:
        """The plant with electronic latency, rounded to samples, added behind the controller's output."""
        if not 0 <= latency_ms <= 1000:
            raise InputError(f"the latency must be from 0 to 1,000 ms, not {latency_ms}")
        delay = [(0, 0), (0, 0), (round(latency_ms * self.sample_rate / 1000), 0)]
        return self.replace(**{n: np.pad(path, delay) for n, path in self.paths.items() if n != "primary"})

    def resample(self, sample_rate: float) -> Plant:
        """The plant at another rate, with the same gains and relative delays.

        With a primary path, all paths may get the same short lead-in; without one, no delay is added.
        """
        rate = limits.checked_rate(sample_rate)
        if rate == self.sample_rate:
            return self
        rates = dict.fromkeys(self.paths, self.sample_rate)
        recorded = None if self.calibration is None else Signal(self.calibration, self.sample_rate)
        paths, added = resampled_paths(self.paths, rates, rate)
        return self.replace(
            sample_rate=rate,
            calibration=recorded and recorded.resample(rate),
            lead_in=added + round(self.lead_in * rate / self.sample_rate),
            **paths,
        )

    def __repr__(self) -> str:
        paths = ", ".join(f"{name} {path.shape[2]} taps" for name, path in self.paths.items())
        limit = "" if self.drive_limit is None else f", drive limit {self.drive_limit:g}"
        ears = f", ears {list(self.ears)}" if self.ears else ""
        return f"Plant({self.layout} at {self.sample_rate} Hz, {paths}{limit}{ears})"


def _ears(values: ArrayLike | None, microphones: int) -> tuple[int, ...]:
    given = [] if values is None else np.ravel(np.asarray(values, object)).tolist()
    ears = sorted({limits.whole_number(m, "an ear, counted from 0,", 0, microphones - 1) for m in given})
    if len(ears) == microphones:
        raise InputError("every microphone is named as an ear; at least one must stay, for the controller")
    if len(ears) < len(given):
        raise InputError("an ear is named twice; list each one's microphone number once")
    return tuple(ears)


def _calibration(values: ArrayLike | Signal, microphones: int, ears: tuple[int, ...], rate: int) -> Array:
    if not ears:
        raise InputError("a calibration recording is for predicting ears, and this plant names none")
    if isinstance(values, Signal):
        if values.sample_rate != rate:
            raise InputError(
                f"the calibration is at {values.sample_rate} Hz and the plant at {rate} Hz; "
                f"use .resample({rate})"
            )
        values = values.samples
    samples = real_array(values, "the calibration recording", np.float32)
    if samples.ndim != 2 or len(samples) != microphones or samples.shape[1] < rate:
        raise InputError(
            f"the calibration recording is {samples.shape}; it must be (microphones, time), with all "
            f"{microphones} microphones, the ears too, and last at least a second"
        )
    limits.at_most(samples.size, limits.MOST_COEFFICIENTS, "samples in the calibration recording")
    return frozen(samples)


def _path(values: ArrayLike, name: str) -> Array:
    path = real_array(values, f"the {name} path", np.float64)
    if path.ndim == 1 or (path.ndim == 2 and 1 in path.shape):
        path = path.reshape(1, 1, -1)
    if path.ndim != 3 or max(path.shape[:2]) > limits.MOST_CHANNELS:
        raise InputError(
            f"the {name} path is {path.shape}; give (taps,) or {_AXES[name]}, "
            f"with at most {limits.MOST_CHANNELS} channels each way"
        )
    limits.at_most(path.shape[2], limits.MOST_PATH_TAPS, f"taps in the {name} path")
    limits.at_most(path.size, limits.MOST_COEFFICIENTS, f"taps over all {name} paths")
    return frozen(path)
