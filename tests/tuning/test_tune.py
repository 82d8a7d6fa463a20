"""`an.tune` on generated earbuds, judged from the coefficients alone."""

import numpy as np
import pytest
from scipy import signal
from tuning import judge

import antinoise as an

FAMILY = an.synthetic_earbuds(4, seed=5)
WEARERS, HANDLED = list(FAMILY.wearers.values()), list(FAMILY.handled.values())
ONE = WEARERS[0]


def tuned(feedforward, feedback, wearers=WEARERS, *noises, **options):
    return an.tune(wearers, noises, feedforward_sections=feedforward, feedback_sections=feedback, **options)


@pytest.fixture(scope="module")
def result():
    chip = {"chip_rate": 192_000, "number_format": "q24", "latency_ms": 0.013}
    return tuned(2, 2, also_stable=HANDLED, passive_loss=FAMILY.passive_loss, hear_through_sections=3, **chip)


@pytest.mark.xfail(strict=True, reason="with the allowance for strangers, four sections give 19.2 dB")
def test_four_sections_cancel_20_db(result):
    assert result.mean_reduction_db > 20


def test_a_loose_fit_that_was_not_measured_keeps_the_limits(result):
    assert result.held_out.sensitivity_db.max() < 6 and result.held_out.boost_db.max() < 6


def test_the_rounded_tuning_is_safe_and_gives_what_is_reported(result):
    tuning = result.tuning
    judge.assert_safe(tuning, WEARERS, HANDLED)
    assert all(np.array_equal(sos * 2**24, np.round(sos * 2**24)) for sos in tuning.filters.values())
    assert result.fitted.reduction_db == pytest.approx(judge.reductions_db(tuning, WEARERS), abs=0.1)
    assert all(found.headroom_db > 0 and found.noise_dbfs < -90 for found in result.arithmetic.values())


def test_wearers_who_were_left_out_get_less_and_foretell_strangers(result):
    strangers = list(an.synthetic_earbuds(12, seed=6).wearers.values())
    left_out = result.held_out.reduction_db.mean()
    assert left_out < result.mean_reduction_db - 0.1
    assert judge.reductions_db(result.tuning, strangers).mean() > left_out - 2


def test_a_wearer_who_is_left_out_has_no_part_in_the_fit():
    """Its primary path is faint in the treble, so a fit that knew of it would keep the anti-noise down."""
    first, second = list(WEARERS)[:2]
    odd = second.replace(primary=np.convolve(second.primary.ravel(), np.hanning(26) / 12.5))
    found = an.tune([first, odd], feedforward_sections=2, feedback_sections=0)
    assert found.fitted.boost_db[1] < 6 < found.held_out.boost_db[1] and "miss a limit" in found.verdict


def test_a_section_more_is_never_worse(result):
    table = result.by_sections_db
    assert min(np.diff(table, axis=0).min(), np.diff(table, axis=1).min()) >= 0
    smaller = tuned(1, 1, also_stable=HANDLED, chip_rate=192_000, number_format="q24", latency_ms=0.013)
    assert (smaller.mean_reduction_db, result.mean_reduction_db) == pytest.approx((table[1, 1], table[2, 2]))


def test_hear_through_undoes_the_passive_loss(result):
    tuning, passive = result.tuning, judge.primaries(WEARERS)
    heard = passive - judge.speakers(WEARERS, tuning) * judge.response(tuning.hear_through_sos, tuning)
    open_ear = judge.levels_db(np.ones_like(heard))  # the model's is as loud as the reference
    before, change = (np.median(judge.levels_db(ear) - open_ear, axis=0)[7:27] for ear in (passive, heard))
    assert abs(change).max() < 2.5 and before.min() < -20
    assert result.hear_through_error_db == pytest.approx(abs(change).max(), abs=0.5)


def test_music_is_kept_and_feedback_has_no_great_gain_at_0_hz():
    found = tuned(0, 2, music_sections=4)
    assert abs(judge.response(found.tuning.feedback_sos, found.tuning)[0]) < 10 ** (50 / 20)
    assert found.music_error_db == pytest.approx(judge.music_error_db(found.tuning, WEARERS), abs=0.05)
    assert found.music_error_db < 1
    assert judge.music_error_db(an.Tuning([], found.tuning.feedback_sos, 48_000), WEARERS) > 10


def test_stricter_limits_are_kept():
    limits = an.Limits(sensitivity_db=3, gain_margin_db=15, phase_margin_deg=60, boost_db=2, rumble_gain_db=0)
    found = tuned(1, 1, ONE, also_stable=HANDLED, limits=limits)
    judge.assert_safe(found.tuning, [ONE], HANDLED, sensitivity=3, gain=15, phase=60, boost=2, rumble=0)
    assert found.mean_reduction_db > 3


def test_a_plant_that_need_only_stay_stable_does():
    louder = ONE.replace(secondary=4 * ONE.secondary)
    with pytest.raises(AssertionError):
        judge.assert_safe(tuned(0, 1, ONE).tuning, [ONE], [louder])
    judge.assert_safe(tuned(0, 1, ONE, also_stable=louder).tuning, [ONE], [louder])


def test_feedforward_does_not_howl_through_the_feedback_path():
    leaky = ONE.replace(feedback=-3 * ONE.secondary)
    tuning = tuned(1, 0, leaky).tuning
    loop = judge.speakers([leaky], tuning, "feedback")[0] * judge.response(tuning.feedforward_sos, tuning)
    assert abs(1 + loop).min() > 0.5
    assert abs(np.unwrap(np.angle(1 + 1.99 * loop))[-1]) < np.pi


def test_recordings_and_ranges_move_the_aim():
    whine = signal.sosfilt(
        signal.butter(4, [1500, 1700], "band", fs=16_000, output="sos"),
        np.random.default_rng(0).normal(size=32_000),
    )
    usual, recorded, ranged = (
        judge.band_reductions_db(found.tuning, [ONE])[0, 19]  # 1.6 kHz
        for found in (
            tuned(0, 1, ONE),
            tuned(0, 1, ONE, an.Signal(whine, 16_000)),
            tuned(0, 1, ONE, range_hz=(1500, 1700)),
        )
    )
    assert min(recorded, ranged) > usual + 5


def test_presets_help_the_loose_wearer_and_are_safe_on_everyone(tmp_path):
    found = tuned(2, 0, also_stable=HANDLED, presets=2, number_format="q27")
    an.save_tuning(tmp_path / "tuning.npz", found.tuning)
    tuning = an.load_tuning(tmp_path / "tuning.npz")
    for preset in tuning.presets:
        judge.assert_safe(preset, WEARERS, HANDLED)
    own = [judge.reductions_db(tuning.for_plant(plant), [plant])[0] for plant in WEARERS]
    assert found.presets.fitted.reduction_db == pytest.approx(own, abs=0.1)
    assert own[-1] > found.fitted.reduction_db[-1] + 2
    *sealed, loose = (tuning.rule.pick(plant) for plant in an.synthetic_earbuds(5, seed=1).wearers.values())
    assert loose == found.presets.picks[-1] and loose not in sealed


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"limits": an.Limits(boost_db=0)}, "a boost of 0 dB, on wearer 1"),
        ({"limits": an.Limits(offset_dbfs=-250), "number_format": "cmsis-q31"}, "an offset of -250 dBFS"),
        ({"also_stable": {"case": ONE.replace(secondary=-30 * ONE.secondary)}}, "on case"),
        ({"number_format": "q15", "chip_rate": 384_000}, "q15 is too coarse .* use q21"),
        ({"number_format": "q31"}, "cmsis-q31"),
        ({"also_stable": ONE.resample(16_000)}, "at one rate"),
        ({"also_stable": an.Plant(None, np.ones((2, 2, 4)), 48_000)}, "one ear"),
        ({"feedback_sections": 0}, "at least one"),
        ({"feedback_sections": 13}, "from 0 to 12"),
        ({"range_hz": (900, 100)}, "must rise"),
        ({"latency_ms": np.nan}, "latency"),
        ({"presets": 2}, "from 1 to 1"),
        ({"wearers": []}, "at least one plant"),
        ({"wearers": ONE.replace(primary=None), "feedforward_sections": 1}, "no primary path"),
        ({"noises": [an.Signal(np.zeros(9000), 48_000)]}, "silent"),
    ],
)
def test_refusals(options, words):
    with pytest.raises(an.InputError, match=words):
        an.tune(**{"wearers": ONE, "feedforward_sections": 0, "feedback_sections": 1} | options)
