"""What a feedback loop could add on some plants: a small tuning, made only for its figure."""

from collections.abc import Sequence
from typing import NamedTuple

from threadpoolctl import threadpool_limits

from antinoise.acoustics.signal import Signal
from antinoise.design.tuning.aim import take_aim
from antinoise.design.tuning.chip.formats import named_format
from antinoise.design.tuning.ears import Plants, measure_ears, named_plants
from antinoise.design.tuning.limits import Limits
from antinoise.design.tuning.search.cancelling import Cancelling
from antinoise.design.tuning.search.problem import Chip
from antinoise.design.tuning.search.sizes import search

_SECTIONS = 3
_WORTHWHILE_DB = 1.0


class FeedbackOutlook(NamedTuple):
    reduction_db: float  # the mean over the plants, from one filter
    aim: str

    @property
    def verdict(self) -> str:
        if self.reduction_db < _WORTHWHILE_DB:
            return "Feedback from the error microphone, through a few biquads, would add less than 1 dB."
        return (
            f"Feedback from the error microphone could add {self.reduction_db:.1f} dB on {self.aim}, with "
            f"{_SECTIONS} biquads and safe margins on every plant given; `antinoise tune` designs it."
        )


@threadpool_limits.wrap(1)
def check_feedback(plants: Plants, noises: Sequence[Signal] = ()) -> FeedbackOutlook:
    """For one-channel plants at one rate. The loop divides whatever feedforward leaves, so the two add."""
    named = named_plants(plants, "plant")
    chip = Chip(max((plant.sample_rate for plant in named.values()), default=0), named_format("float"))
    ears = measure_ears(named, {}, chip.sample_rate, 0)
    aim = take_aim(ears, None, noises)
    return FeedbackOutlook(
        search(Cancelling(ears, aim, chip, Limits()), (0, _SECTIONS), 0).largest.score_db, str(aim)
    )
