import numpy as np
import pytest
from deploy.air import (
    RATE,
    SPEAKER,
    Air,
    AirCard,
    Through,
    hiss,
    misalignment_db,
    path,
    rig,
    tone,
    with_card,
)

import antinoise as an
from antinoise.deploy.card.measure import measure

QUICK = {"sweep_s": 1, "noise_s": 1}


def switched_on(air, noise):
    return {"before_noise": lambda: setattr(air, "noise", noise)}


def test_all_three_paths_with_the_cards_latency_sign_and_gain():
    rng = np.random.default_rng(0)

    def paths(outputs, inputs, delay):
        return np.pad(0.3 * rng.standard_normal((outputs, inputs, 20)), [(0, 0), (0, 0), (delay, 0)])

    truth = an.Plant(paths(3, 2, 90), paths(3, 2, 7), RATE, paths(2, 2, 30))
    truth = truth.replace(secondary=truth.secondary * [[[1], [0]], [[1], [1]], [[1], [1]]])
    air = Air(truth, floor=1e-4)
    card = AirCard(references=[3, 0], microphones=[1, 5, 2], speakers=[2, 0], air=air, block_size=444)
    result = measure(card, **QUICK, **switched_on(air, hiss()))
    assert not result.warnings and result.plant.drive_limit == 0.5 and not result.plant.secondary[0, 1].any()
    for name, expected in with_card(truth, 444).paths.items():
        assert misalignment_db(result.plant.paths[name], expected) < -35, name
    played = air.tracks()[2]
    assert np.abs(played).max() <= 0.1001 and not played.all(0).any() and not played[:, -RATE:].any()


def test_noise_that_cannot_be_turned_off():
    plant = measure(AirCard(air=Air(rig(100), hiss())), **QUICK).plant
    assert plant.feedback is None and misalignment_db(plant.secondary, path(64, *SPEAKER)) < -35


def test_a_long_response_gets_the_taps_that_it_needs():
    echoing = np.r_[SPEAKER, 0.02 * np.random.default_rng(0).standard_normal(1400)]
    result = measure(AirCard(air=Air(rig(100).replace(secondary=echoing))), sweep_s=1, noise_s=0)
    assert not result.warnings and misalignment_db(result.plant.secondary, path(64, *echoing)) < -35


def test_a_tone_gives_a_primary_path_that_is_right_at_that_tone():
    air = Air(rig(100))
    result = measure(AirCard(air=air), **QUICK, **switched_on(air, tone()))
    assert "little more than a tone" in " ".join(result.warnings)
    found, expected = (np.fft.rfft(p.primary[0, 0], RATE)[310] for p in (result.plant, rig(100)))
    assert found == pytest.approx(expected, rel=0.05)


def test_without_noise_the_plant_has_no_primary_path_and_says_so():
    result = measure(AirCard(air=Air(rig(100))), **QUICK)
    assert result.plant.primary is None and "no noise in common" in result.warnings[0]


def test_an_error_microphone_that_hears_the_noise_first():
    late = Through(path(40, 1.0)[None, None])

    def delay_reference(number, heard):
        heard[:, 0] = late(heard[:, :1].T)[0]

    air = Air(rig(10))
    result = measure(AirCard(air=air, meddle=delay_reference), **QUICK, **switched_on(air, hiss()))
    assert result.plant.primary is None and "heard the noise first" in result.warnings[0]


def test_faults_of_the_rig_are_named():
    def mute(number, heard):
        heard[:, 1] = 0

    def clip(number, heard):
        heard.clip(-0.04, 0.04, out=heard)

    with pytest.raises(an.InputError, match="no error microphone hears the speaker on output 0"):
        measure(AirCard(air=Air(rig(100)), meddle=mute), sweep_s=1, noise_s=0)
    assert "clips" in measure(AirCard(air=Air(rig(100)), meddle=clip), sweep_s=1, noise_s=0).warnings[0]


def test_a_sweep_that_lost_a_block_is_played_again():
    result = measure(AirCard(air=Air(rig(100)), dropped=(150,)), sweep_s=1, noise_s=0)
    assert misalignment_db(result.plant.secondary, path(64, *SPEAKER)) < -35


def test_a_card_that_keeps_dropping_out_is_refused():
    with pytest.raises(an.InputError, match="larger block size"):
        measure(AirCard(air=Air(rig(100)), dropped=range(0, 10**6, 40)), sweep_s=1, noise_s=0)


@pytest.mark.parametrize(
    "setting",
    [
        {"level": 0.6},
        {"level": np.nan},
        {"sweep_s": 1e9},
        {"noise_s": -1},
        {"taps": 60_000},
        {"drive_limit": 2},
    ],
)
def test_bad_settings_are_refused_before_any_sound(setting):
    air = Air(rig(100))
    with pytest.raises(an.InputError):
        measure(AirCard(air=air), **setting)
    assert air.samples == 0
