"""Recordings that filters are to be fitted to."""

from antinoise.acoustics.arrays import Array, fit_length
from antinoise.acoustics.plant import Plant
from antinoise.acoustics.signal import Signal
from antinoise.design.fitting.convolution import convolve
from antinoise.errors import InputError

UNHEARD = "none of the noise reaches an error microphone; check the primary path or the recordings"
_MOST_PRIMARY_TAPS = 2**15  # over all references


def check_references(plant: Plant) -> None:
    if not plant.references:
        raise InputError(
            "this plant has no references, so it has no feedforward filters to design or choose from; "
            "Auto, FxNLMS and Fixed give it feedback control"
        )


def heard_at_ears(plant: Plant, disturbance: Signal) -> Signal:
    """Lined up with the paths, and only the ears' channels if it holds all those of a plant with ears."""
    whole = plant.ears and disturbance.channels == plant.microphones
    return plant.lined_up(disturbance.pick(*plant.ears) if whole else disturbance)


def as_recorded(plant: Plant, noise: Signal) -> Signal:
    """What the primary path makes of `noise`, as a recording would hold it: with no lead-in."""
    assert plant.primary is not None
    padded = fit_length(noise.samples, noise.length + plant.lead_in) if plant.lead_in else noise.samples
    return Signal(convolve(plant.primary, padded)[:, plant.lead_in :], noise.sample_rate)


def check_recording(
    plant: Plant, noise: Signal, disturbance: Signal | None, taps: int, fitted: int | None = None
) -> int:
    """Refuse a recording that does not fit the plant, or cannot support a fit. Returns its usable length.

    `fitted` is how many of the references get a filter, if not all do.
    """
    check_references(plant)
    for name, signal, count in (
        ("noise", noise, plant.references),
        ("disturbance", disturbance, plant.microphones),
    ):
        if signal is None:
            continue
        if (signal.sample_rate, signal.channels) != (plant.sample_rate, count):
            raise InputError(
                f"the {name} has {signal.channels} channel(s) at {signal.sample_rate} Hz, and the plant "
                f"takes {count} at {plant.sample_rate} Hz; use Signal.pick and Signal.resample"
            )
        if not signal.samples.any():
            raise InputError(f"the {name} is silent; use a recording with sound in it")
    if disturbance is None and plant.primary is None:
        raise InputError(
            "this plant has no primary path; give the noise at the reference microphone and, "
            "with --disturbance, what the error microphone heard meanwhile"
        )
    if plant.primary is not None and abs(plant.primary).max() > 1e9 * abs(plant.secondary).max():
        raise InputError("the primary path is over 180 dB louder than the secondary; check their units")
    length = min(noise.length, (disturbance or noise).length)
    if length < 4 * (needed := taps * (fitted or plant.references)):
        raise InputError(
            f"{length:,} samples are too short to fit {needed:,} taps; "
            "use a recording with four times as many samples as taps, or fewer taps"
        )
    return length


def without_offset(samples: Array) -> Array:
    """A recorder's DC offset is not sound, and no speaker can cancel it."""
    return samples - samples.mean(1, keepdims=True)


def primary_taps(reference: Array, wanted: int) -> int:
    """As many of the `wanted` taps as a primary path identified from `reference` can have."""
    return min(wanted, reference.shape[1] // (4 * len(reference)), _MOST_PRIMARY_TAPS // len(reference))
