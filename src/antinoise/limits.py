"""The largest jobs that are accepted. Each is checked before anything is allocated for it."""

from numbers import Real

from antinoise.errors import InputError

LOWEST_RATE = 100
HIGHEST_RATE = 768_000
MOST_CHANNELS = 64
MOST_FILTER_TAPS = 65_536
MOST_PATH_TAPS = 1_048_576
MOST_FILTERS = 1_024
MOST_COEFFICIENTS = 2**27  # in one path, one bank, or a controller's filtered-reference lines
MOST_SAMPLES = 2**30  # over all channels: 18 hours of one channel at 16 kHz


def whole_number(value: object, what: str, least: int, most: int) -> int:
    """Return `value` as an int, or refuse it if it is not a whole number within the limits."""
    if isinstance(value, bool) or not isinstance(value, Real) or not least <= float(value) <= most:
        raise InputError(f"{what} must be a whole number from {least:,} to {most:,}, not {value}")
    if abs(float(value) - round(float(value))) > 1e-6:
        raise InputError(f"{what} must be a whole number, not {value}")
    return round(float(value))


def checked_rate(sample_rate: object) -> int:
    return whole_number(sample_rate, "the sample rate in Hz", LOWEST_RATE, HIGHEST_RATE)


def checked_taps(taps: object) -> int:
    return whole_number(taps, "the number of taps", 1, MOST_FILTER_TAPS)


def at_most(count: float, most: int, what: str) -> None:
    if count > most:
        raise InputError(f"{what}: {count:,.0f} is past the limit of {most:,}")
