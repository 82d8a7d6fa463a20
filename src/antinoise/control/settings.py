"""The settings of `Auto` and of the limiter."""

import math
from dataclasses import dataclass, fields

from antinoise.errors import InputError

_LONGEST_WINDOW_S = 4


@dataclass(frozen=True)
class Settings:
    """In seconds, hertz and decibels of power. The manual's page on `Auto` has the equations."""

    # The limiter
    fast_s: float = 0.004  # its short average of power, and the unit of its other short times
    slow_s: float = 0.2  # and its long one
    fade_in_s: float = 0.016  # after one that was not a strike
    start_s: float = 0.1  # the fade at the start
    longest_recovery_s: float = 30.0  # after many strikes
    release_db_per_s: float = 12.0  # how fast a peak is forgotten
    double_talk_db_per_s: float = 3.0  # and double-talk
    echo_db: float = -10.0  # of the speaker's energy, that may still be to come when it listens
    headroom_db: float = 3.5  # of the anti-noise over the confirmed disturbance
    weakest_db: float = -24.0  # the speaker counts as at least this loud everywhere, against its mean
    growth_db: float = 10.0  # a drive this far over its own long average counts as loud as the noise
    foretold_db: float = -13.0  # of the disturbance that the references foretell, counted as anti-noise
    crest_db: float = 6.0  # of a few samples over the short average
    slack_db: float = 4.0  # of the disturbance over what the reference explains
    surge_db: float = 7.0  # of the error's short average over the level with control off
    swell_db: float = 2.0  # of its long average
    strike_db: float = -5.2  # a duck that brings this much quiet is a strike

    # What the co-processor hears
    hop_s: float = 0.032
    window_s: float = 0.16
    lead_s: float = 0.008  # estimated paths may start this early, which keeps their corrections smooth
    spare_delay_s: float = 0.008  # room in the model for a speaker that turns out to be later
    least_band_hz: float = 25.0
    band_share: float = 0.12  # a band's width over its frequency
    spectrum_s: float = 0.3  # the memory of the reference's spectrum, for each reference

    # The path estimator
    primary_decay_db: float = 26.0  # of the corrections, over the length of the path
    secondary_decay_db: float = 9.0
    primary_doubt_db: float = 3.0  # the variance of the primary path, over its mean power gain
    drift_db_per_s: float = -35.0  # that a second adds
    evidence_s: float = 0.1  # the short memory of which copy predicts better; the long one is 8 times that
    significance: float = 4.0  # in standard errors
    least_probe_db: float = -20.0  # of the probe's sound over the noise that is left
    most_probe_db: float = -6.0
    quiet_probe_db: float = -18.0

    # The supervisor
    held_back_db: float = -6.0  # the limiter's look-ahead gain, for a hop, that makes it stop and learn
    unsure_db: float = -6.0  # the doubt that does
    sure_db: float = -13.0  # the doubt at which learning is over
    sure_enough_db: float = -8.0  # the same, once it has gone on for the longest time
    least_learning_s: float = 0.128  # unless the model predicts the probe's sound closely
    most_learning_s: float = 0.384
    missing_db: float = -17.0  # a speaker this far under its model counts as missing

    # The refiner
    band_weight: float = 0.35  # of the mean of the bands' decibels, against those of the total
    enough_db: float = 30.0  # a band gets no extra weight for being reduced further
    most_boost_db: float = 20.0  # of the weight of a band that is louder than with control off
    drive_headroom_db: float = 7.0  # of the drive limit over the drive's RMS
    most_nominal_db: float = 14.0  # of the anti-noise over the disturbance, were the path as it was given
    loop_penalty_db: float = -1.25  # on the drive, for feedback that is not yet taken out
    narrow_hz: float = 25.0  # FxNLMS runs between hops while the noise is this narrow, and keeps moving
    carry_s: float = 0.5  # how long what it learns is kept
    residual_s: float = 1.0  # the memory of the spectrum that feedback control predicts from

    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            if not math.isfinite(value) or ("_db" not in field.name and value <= 0):
                raise InputError(f"the setting {field.name} cannot be {value}")
        if not max(2 * self.hop_s, 4 / self.least_band_hz) <= self.window_s <= _LONGEST_WINDOW_S:
            raise InputError(
                f"window_s must be at least two hops and 4 / least_band_hz, and at most {_LONGEST_WINDOW_S} s"
            )

    def memory(self, seconds: float) -> float:
        """What is left after a hop, of an average over so long."""
        return math.exp(-self.hop_s / seconds)


def power_ratio(db: float) -> float:
    return 10 ** (db / 10)
