"""Twelve measured ears, and the same earbud blocked and open."""

import pytest
from tuning import judge

import antinoise as an
from antinoise.design.tuning.aim import take_aim
from antinoise.design.tuning.chip.formats import named_format
from antinoise.design.tuning.ears import measure_ears, named_plants
from antinoise.design.tuning.rule import group_wearers
from antinoise.design.tuning.search.cancelling import Cancelling
from antinoise.design.tuning.search.problem import Chip
from antinoise.design.tuning.search.sizes import search

LOOSE = 9


@pytest.fixture(scope="module")
def ears(data):
    folder = data / "plants/earbuds"
    return [
        [an.load_plant(file) for file in sorted(folder.glob(f"{kind}*.npz"))]
        for kind in ("wearer", "handled")
    ]


def test_seven_sections_cancel_27_db_keep_music_and_simulate_as_predicted(ears):
    wearers, handled = ears
    result = an.tune(wearers, also_stable=handled, music_sections=7, chip_rate=384_000, number_format="q27")
    judge.assert_safe(result.tuning, wearers, handled)
    each = judge.reductions_db(result.tuning, wearers)
    assert each.mean() > 27 and each.min() > 11.5 and result.held_out.reduction_db.mean() > 27
    assert judge.music_error_db(result.tuning, wearers) < 1
    simulated = [judge.simulated_db(result.tuning, wearer)[4:18].mean() for wearer in wearers]
    assert abs(simulated - result.fitted.reduction_db).max() < 0.5


@pytest.fixture(scope="module")
def loose_presets(ears):
    """Of three presets only the loose wearer's is searched for, to be quick. By the numbers of sections."""
    wearers, handled = ears
    rule, groups = group_wearers(wearers, 3)
    paths = measure_ears(named_plants(wearers, "wearer"), named_plants(handled, "plant"), 384_000, 0)
    chip, fitted = Chip(384_000, named_format("q27")), groups == rule.pick(wearers[LOOSE])
    return search(Cancelling(paths, take_aim(paths, None), chip, an.Limits(), fitted), (4, 3), 0).best


SHORT = pytest.mark.xfail(strict=True, reason="with the allowance for strangers, six sections give 23.5 dB")


@pytest.mark.parametrize("sections", [(4, 3), pytest.param((3, 3), marks=SHORT)])
def test_of_three_presets_the_loose_wearer_s_gives_24_db(ears, loose_presets, sections):
    wearers, handled = ears
    preset = an.Tuning(*loose_presets[sections].filters, 384_000, "q27")
    judge.assert_safe(preset, wearers, handled)
    assert judge.reductions_db(preset, wearers)[LOOSE] > 24
