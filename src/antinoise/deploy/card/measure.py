"""A plant, measured through the sound card that will run its controller."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from antinoise import limits
from antinoise.acoustics.arrays import Array, fit_length, numbers_only
from antinoise.acoustics.plant import Plant
from antinoise.acoustics.signal import Signal
from antinoise.deploy.card.sound_card import SoundCard
from antinoise.deploy.card.sweep import play_and_record, sweep
from antinoise.deploy.deployed import DRIVE_LIMIT, checked_drive_limit
from antinoise.design.fitting import timing
from antinoise.design.fitting.convolution import convolve
from antinoise.design.identification.identify import Identification, identify
from antinoise.errors import InputError, about

_SETTLING_S = 0.25  # of silence, while the stream starts
_TAIL_S = 0.75  # of silence after a sweep, for the latency and the echoes
_RESPONSE_S = 0.256  # the most that is kept after the sound arrives: a live loop pays for every tap
_ATTEMPTS = 3  # at sweeps with no dropout
_LONGEST_S = 120
_LEAST_PRIMARY_FIT_DB = 1.0
_UNHARMED_FIT_DB = 30.0  # a sweep that fits this well lost little in a dropout


@dataclass(frozen=True)
class Measurement:
    """A measured plant, and how far to trust it.

    Attributes:
        identifications: Each fit, by a title such as ``secondary path from speaker 0``.
        warnings: What went wrong, or was left out of the plant.
    """

    plant: Plant
    identifications: dict[str, Identification]
    warnings: tuple[str, ...]


def measure(
    card: SoundCard,
    sample_rate: int | None = None,
    *,
    taps: int | None = None,
    level: float = 0.1,
    sweep_s: float = 3.0,
    noise_s: float = 5.0,
    drive_limit: float = DRIVE_LIMIT,
    ears: Sequence[int] = (),
    before_noise: Callable[[], object] = lambda: None,
) -> Measurement:
    """Sweep each speaker for the secondary and feedback paths, then record the noise for the primary.

    A card with no references gives a plant for feedback control, which needs only the sweeps.

    Args:
        sample_rate: By default 16 kHz, or the card's own rate if it cannot run at that.
        taps: The length of each path. By default, the latency and as much as the response needs.
        level: The sweep's peak, where full scale is 1.
        noise_s: How long the noise is recorded. With 0, the plant has no primary path.
        drive_limit: Stored in the plant.
        ears: Which of the card's error microphones, counted from 0, are there only to measure. The noise is
            then also stored, as the calibration that they are predicted from.
        before_noise: Called between the two steps: the time to turn the noise on.
    """
    _check_settings(card, level, sweep_s, noise_s, drive_limit)
    rate = card.likely_rate() if sample_rate is None else limits.checked_rate(sample_rate)
    Plant(secondary=np.ones((len(card.microphones), 1, 1)), sample_rate=rate, ears=ears)  # refuses bad ears
    if ears and noise_s < 1:
        raise InputError("ears are predicted from the noise, so record at least a second of it")
    noise_s *= bool(card.references or ears)
    settling, length, count = round(_SETTLING_S * rate), round(sweep_s * rate), len(card.speakers)
    if taps is not None and limits.checked_taps(taps) > min(length, noise_s * rate or length) / 2:
        raise InputError(f"{taps:,} taps need a sweep and a noise of {2 * taps / rate:.1f} s; use fewer taps")
    span = length + max(round(_TAIL_S * rate), taps or 0)
    recorded = len(card.inputs) * max(count * span, noise_s * rate)
    limits.at_most(max(recorded, count * count * span), limits.MOST_SAMPLES, "samples to play or record")
    card.check(rate)
    one = fit_length(sweep(length, rate, level), span)
    played = np.pad(np.kron(np.eye(count, dtype=np.float32), one), [(0, 0), (settling, 0)])
    for _ in range(_ATTEMPTS):
        heard, dropouts = play_and_record(card, rate, played)
        if not dropouts:
            break

    fits = _Fits(card, rate, taps)
    primary = calibration = None
    if noise_s:
        before_noise()
        silence = np.zeros((count, settling + round(noise_s * rate)), np.float32)
        noise = numbers_only(play_and_record(card, rate, silence)[0])[:, settling:]
        primary = fits.primary(noise) if card.references else None
        calibration = noise[len(card.references) :] if ears else None
    references, errors = np.split(numbers_only(heard), [len(card.references)])
    feedback = fits.from_speakers("feedback", one, references[:, settling:])
    if primary is not None and not feedback.any():  # the references then tell what noise the sweeps had
        errors = errors - convolve(primary, references - references.mean(1, keepdims=True))
    secondary = fits.from_speakers("secondary", one, errors[:, settling:], dropouts)
    _check_heard(card, secondary)
    leak = feedback if feedback.any() else None
    plant = Plant(primary, secondary, rate, leak, drive_limit, len(card.references), ears, calibration)
    return Measurement(plant, fits.found, tuple(fits.warnings))


class _Fits:
    """Identifies paths, and keeps what is worth telling of each."""

    def __init__(self, card: SoundCard, sample_rate: int, taps: int | None) -> None:
        self._card, self._rate, self._taps = card, sample_rate, taps
        self.found: dict[str, Identification] = {}
        self.warnings: list[str] = []

    def from_speakers(self, name: str, played: Array, heard: Array, dropouts: int = 0) -> Array:
        """The path, (microphones, speakers, taps), with zeros where a microphone does not hear a speaker."""
        paths = []
        for speaker, take in zip(
            self._card.speakers, np.split(heard, len(self._card.speakers), 1), strict=True
        ):
            hears = np.array([np.ptp(row) > 0 and timing.lag(played, row) is not None for row in take])
            path = np.zeros((len(take), 1, 1))
            if hears.any():
                title = f"{name} path from output {speaker}"
                result = self._identify(played[None], take[hears])
                self._check(title, result, dropouts, essential=name == "secondary")
                path = np.zeros((len(take), *result.path.shape[1:]))
                path[hears] = result.path
            paths.append(path)
        return np.hstack([fit_length(path, max(p.shape[2] for p in paths)) for path in paths])

    def primary(self, heard: Array) -> Array | None:
        references, errors = np.split(heard - heard.mean(1, keepdims=True), [len(self._card.references)])
        reason = "a reference microphone was silent"
        if np.ptp(references, axis=1).all():
            result = self._identify(references, errors)
            faults = [diagnosis.message for diagnosis in result.diagnoses if diagnosis.fatal]
            if result.fit_db.max() < _LEAST_PRIMARY_FIT_DB and not _has(result, "early"):
                faults = ["the reference and error microphones heard no noise in common"]
            if not faults:
                self._check("primary path", result, 0, essential=False)
                return result.path
            reason = "the error microphones heard the noise first" if _has(result, "early") else faults[0]
        self.warnings.append(f"the plant has no primary path, since {reason}; auto and fxnlms need none")
        return None

    def _identify(self, played: Array, heard: Array) -> Identification:
        return identify(
            Signal(played, self._rate), Signal(heard, self._rate), self._taps, longest_s=_RESPONSE_S
        )

    def _check(self, title: str, result: Identification, dropouts: int, essential: bool) -> None:
        if dropouts:
            message = f"{title}: the sound card dropped out {dropouts} time(s); use a larger block size"
            if result.fit_db.max() < _UNHARMED_FIT_DB:
                raise InputError(message)
            self.warnings.append(message)
        if essential:
            with about(title):
                result.check_usable()
        self.found[title] = result
        self.warnings += [f"{title}: {diagnosis.message}" for diagnosis in result.diagnoses]


def _has(result: Identification, kind: str) -> bool:
    return any(diagnosis.kind == kind for diagnosis in result.diagnoses)


def _check_settings(card: SoundCard, level: float, sweep_s: float, noise_s: float, limit: float) -> None:
    if not (card.microphones and card.speakers) or card.tachometer is not None:
        raise InputError("a measurement needs an error microphone and a speaker, and takes no tachometer")
    if not 0 < level <= checked_drive_limit(limit):
        raise InputError(f"the level must be above 0 and within the drive limit of {limit:g}, not {level}")
    if not 0.5 <= sweep_s <= _LONGEST_S or not (noise_s == 0 or 0.5 <= noise_s <= _LONGEST_S):
        raise InputError(f"the sweep and the noise must each last from 0.5 to {_LONGEST_S} s")


def _check_heard(card: SoundCard, secondary: Array) -> None:
    remedy = "check the wiring, the volume and the channel map, or raise the level"
    for k, speaker in enumerate(card.speakers):
        if not secondary[:, k].any():
            raise InputError(f"no error microphone hears the speaker on output {speaker}; {remedy}")
    for m, microphone in enumerate(card.microphones):
        if not secondary[m].any():
            raise InputError(f"the error microphone on input {microphone} hears no speaker; {remedy}")
