"""What a tuning must keep to, and how near it comes."""

from dataclasses import dataclass
from typing import NamedTuple

from antinoise.errors import InputError


@dataclass(frozen=True, kw_only=True)
class Limits:
    """These hold on every plant. The margins also hold at any lower gain, as while fading in.

    Attributes:
        boost_db: How much louder any third octave may get, on any wearer.
        rumble_gain_db: The feedforward filter's gain below 20 Hz, where wind and footsteps are.
        noise_dbfs: The A-weighted level of the arithmetic's noise, and of its limit cycles.
        offset_dbfs: The constant that the arithmetic adds to the output, with sound or in silence.
        allowance: How much room is kept for wearers who were not measured. 0 keeps none.
    """

    sensitivity_db: float = 6.0
    gain_margin_db: float = 6.0
    phase_margin_deg: float = 30.0
    boost_db: float = 6.0
    rumble_gain_db: float = 14.0
    noise_dbfs: float = -90.0
    offset_dbfs: float = -40.0
    allowance: float = 1.0

    def __post_init__(self) -> None:
        for value, what, least, most in (
            (self.sensitivity_db, "the peak sensitivity in dB", 0, 40),
            (self.gain_margin_db, "the gain margin in dB", 0.1, 60),
            (self.phase_margin_deg, "the phase margin in degrees", 1, 120),
            (self.boost_db, "the boost in dB", 0, 60),
            (self.rumble_gain_db, "the gain below 20 Hz in dB", -60, 100),
            (self.noise_dbfs, "the arithmetic's noise in dBFS", -300, 0),
            (self.offset_dbfs, "the arithmetic's offset in dBFS", -300, 0),
            (self.allowance, "the allowance", 0, 2),
        ):
            if not least <= value <= most:
                raise InputError(f"{what} must be from {least} to {most}, not {value}")


class Slack(NamedTuple):
    """How far inside a limit a design is. The tightest sorts first."""

    amount: float  # roughly as a fraction of the limit; negative if that is broken
    limit: str
    where: str

    def __str__(self) -> str:
        return f"{self.limit}, {self.where}"
