"""Frequency responses in files: joining magnitude with phase, and real parts with imaginary ones."""

import re

import numpy as np

from antinoise.acoustics.arrays import Array, real_array
from antinoise.errors import InputError

FREQUENCY_NAME = re.compile(r"^\W*(?:freq(?!.*resp)|f(?:$|[\W_]+k?hz|\W+rad)|k?hz\W*$|omega)", re.I)


def _named(words: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![a-z])(?:{words})(?![a-z])", re.I)


_DECIBELS, _DEGREES, _RADIANS = (
    _named(r"db\w{0,3}|spl"),
    _named(r"deg(?:rees?)?|grad|°"),
    _named("rad(?:ians?)?"),
)
_REAL, _IMAGINARY = _named("re|real"), _named("im|imag|imaginary")
_PHASE = _named(r"phase|ph|phi|angle|arg|deg(?:rees?)?|rad(?:ians?)?")
_MAGNITUDE = _named(r"mag(?:nitude)?|spectrum|frequency response")
_IN_DECIBELS = _named(
    r"(?<!\d)(?<!\d )(?:db(?:fs|v|u)?|decibels?)(?!(?: SPL)?\W*\d)"
)  # not of a level in a title
_ASIDE = _named(r"coh(?:erence)?|delay|snr")
NO_PHASE = "a magnitude alone has lost its phase, and with it the delay; export the phase too, or the taps"


def frequencies(values: Array, name: str, earlier: Array | None = None) -> Array:
    """In Hz. `earlier` is another column of frequencies in the same table."""
    unit = 1000 if "khz" in name.lower() else 0.5 / np.pi if re.search("rad|omega", name, re.I) else 1
    hz = unit * real_array(values, "the frequency column", np.float64).ravel()
    if (np.diff(hz) <= 0).any():
        raise InputError(
            f"the frequencies do not rise after {hz[np.argmax(np.diff(hz) <= 0)]:g} Hz; sort them"
        )
    if earlier is not None and not np.array_equal(hz, earlier):
        raise InputError("it holds two different columns of frequencies; keep one response to a file")
    return hz


def responses(arrays: dict[str, Array]) -> dict[str, Array]:
    """The complex responses that these arrays make, each under the name of its magnitude or real part."""
    found = {name: array for name, array in arrays.items() if array.dtype.kind == "c"}
    names = [name for name in arrays if name not in found and not _ASIDE.search(name)]
    reals, imaginaries, phases = (
        [n for n in names if kind.search(n)] for kind in (_REAL, _IMAGINARY, _PHASE)
    )
    reals = [name for name in reals if not _DECIBELS.search(name)]  # as in `dB re 1 Pa`
    magnitudes = [name for name in names if name not in (*reals, *imaginaries, *phases)]
    if len(magnitudes) > len(phases):
        magnitudes = list(filter(is_part, magnitudes))
    if len(reals) == len(imaginaries):
        found |= {a: arrays[a] + 1j * arrays[b] for a, b in zip(reals, imaginaries, strict=True)}
    if len(magnitudes) == len(phases):
        for a, b in zip(magnitudes, phases, strict=True):
            found[a] = _linear(arrays[a], a) * np.exp(1j * _radians(arrays[b], b))
    if found:
        return found
    if len(names) > 1 and (phases or imaginaries or not any(map(_DECIBELS.search, names))):
        raise InputError(
            "it is a frequency response whose columns do not pair up; name them `Magnitude (dB)` and "
            "`Phase (degrees)`, or `Real` and `Imaginary`"
        )
    raise InputError(f"it is a frequency response, and {NO_PHASE}")


def is_part(name: str) -> bool:
    """Whether the name is that of half a complex response."""
    return any(kind.search(name) for kind in (_REAL, _IMAGINARY, _PHASE, _MAGNITUDE, _DECIBELS))


def part_fault(name: str, values: Array) -> str:
    """Why values under this heading or title, with no frequencies beside them, are no series in time."""
    if _IN_DECIBELS.search(name):
        return f"`{name[:80]}` says that these are decibels, which have lost their sign; export linear values"
    if _MAGNITUDE.search(name) and values.dtype.kind != "c" and (values >= 0).all():
        return f"`{name[:40]}`: {NO_PHASE}"
    if re.fullmatch(r"(?:phase|imag(?:inary)?)(?: part)? ?(?:[(\[]\w+[)\]])?", name, re.I):
        return f"`{name[:40]}` is half of a frequency response; add a column of frequencies, headed `Hz`"
    return ""


def like_decibels(values: Array) -> bool:
    """Linear values of a path swing about zero, or die away. Decibels keep to one side, and far from it."""
    return bool(abs(np.median(values)) >= 6 and abs(np.sign(values).mean()) > 0.7)


def _linear(magnitude: Array, name: str) -> Array:
    magnitude = real_array(magnitude, f"`{name}`", np.float64)
    if _DECIBELS.search(name) or (magnitude < 0).any():
        return 10 ** (np.minimum(magnitude, 400) / 20)
    if like_decibels(magnitude) and "lin" not in name.lower():
        raise InputError(f"`{name}` could be in decibels or linear; add `(dB)` or `(linear)` to its name")
    return magnitude


def _radians(phase: Array, name: str) -> Array:
    phase = real_array(phase, f"`{name}`", np.float64)
    if _RADIANS.search(name) or (not _DEGREES.search(name) and np.abs(phase).max() < 3.15):
        return phase
    if _DEGREES.search(name) or (np.abs(phase).max() <= 360 and np.abs(np.diff(phase.ravel())).max() > 180):
        return np.radians(phase)
    raise InputError(f"`{name}` could be in degrees or radians; add `(degrees)` or `(radians)` to its name")
