"""The acoustic paths of a rig."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from antinoise import limits
from antinoise.acoustics.arrays import Array, frozen, real_array
from antinoise.acoustics.resampling import resampled_paths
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
        references: How many there are. Needed only for several, when no path shows it.

    A one-channel path may be given as (taps,).
    """

    primary: Array | None
    secondary: Array
    sample_rate: int
    feedback: Array | None
    drive_limit: float | None
    references: int

    def __init__(
        self,
        primary: ArrayLike | None = None,
        secondary: ArrayLike | None = None,
        sample_rate: float | None = None,
        feedback: ArrayLike | None = None,
        drive_limit: float | None = None,
        references: int | None = None,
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
        references = limits.whole_number(references, "the number of references", 1, limits.MOST_CHANNELS)
        expected = {"primary": (len(s), references), "feedback": (references, s.shape[1])}
        for name, path in (("primary", p), ("feedback", f)):
            if path is not None and path.shape[:2] != expected[name]:
                raise InputError(
                    f"the {name} path is {path.shape}, but with a secondary path of {s.shape} its "
                    f"{_AXES[name]} must start with {expected[name]}"
                )
        if drive_limit is not None and not float(drive_limit) > 0:
            raise InputError(f"the drive limit must be above zero, not {drive_limit}")
        vars(self).update(
            primary=p,
            secondary=s,
            sample_rate=limits.checked_rate(sample_rate),
            feedback=f,
            drive_limit=None if drive_limit in (None, np.inf) else float(drive_limit),
            references=references,
        )

    @property
    def microphones(self) -> int:
        return self.secondary.shape[0]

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

    def check_model(self, model: "Plant") -> None:
        """Refuse a model of this plant that has other channels, or another rate."""
        if (model.layout, model.sample_rate) != (self.layout, self.sample_rate):
            raise InputError(
                f"the model is {model.layout} at {model.sample_rate} Hz and the plant {self.layout} at "
                f"{self.sample_rate} Hz; import both with the same channels and rate"
            )

    def replace(self, **changes: Any) -> "Plant":
        """A copy with some of the constructor's arguments changed."""
        return Plant(**vars(self) | changes)

    def with_latency(self, latency_ms: float) -> "Plant":
        """The plant with electronic latency, rounded to samples, added behind the controller's output."""
        if not 0 <= latency_ms <= 1000:
            raise InputError(f"the latency must be from 0 to 1,000 ms, not {latency_ms}")
        delay = [(0, 0), (0, 0), (round(latency_ms * self.sample_rate / 1000), 0)]
        return self.replace(**{n: np.pad(path, delay) for n, path in self.paths.items() if n != "primary"})

    def resample(self, sample_rate: float) -> "Plant":
        """The plant at another rate, with the same gains and relative delays.

        With a primary path, all paths may get the same short lead-in; without one, no delay is added.
        """
        rate = limits.checked_rate(sample_rate)
        if rate == self.sample_rate:
            return self
        rates = dict.fromkeys(self.paths, self.sample_rate)
        return self.replace(sample_rate=rate, **resampled_paths(self.paths, rates, rate))

    def __repr__(self) -> str:
        paths = ", ".join(f"{name} {path.shape[2]} taps" for name, path in self.paths.items())
        limit = "" if self.drive_limit is None else f", drive limit {self.drive_limit:g}"
        return f"Plant({self.layout} at {self.sample_rate} Hz, {paths}{limit})"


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
