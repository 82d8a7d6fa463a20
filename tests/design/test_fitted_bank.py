import numpy as np
import pytest
from design.direct import reduction_db, through
from design.rigs import RATE, band_noise, measured, recording, room
from scipy.signal import lfilter, welch

import antinoise as an
from antinoise.design.filters.fitted_bank import fit_bank
from antinoise.design.fitting.fit import fit_filter

BANDS = [(80, 200), (400, 600), (1500, 1800)]


def sfanc_db(plant, bank, noise, **world):
    controller = an.SFANC(world.pop("model", plant), taps=bank.taps, bank=bank)
    return an.simulate(noise, plant, controller, **world).reduction_db()[1:].mean()


def filter_db(plant, filters, noise):
    return reduction_db(noise.samples, through(plant.primary, noise.samples), plant.secondary, filters, 500)


@pytest.mark.parametrize("most_boost_db", [np.inf, 3])
@pytest.mark.parametrize("layout", [(1, 1, 1), (2, 2, 2)])
def test_each_kind_of_noise_gets_its_own_filter(layout, most_boost_db):
    plant = room(*layout, lead=-2)
    bank = fit_bank(
        plant, [band_noise(*band, channels=layout[0]) for band in BANDS], 32, most_boost_db=most_boost_db
    )
    bands, chosen = an.band_bank(plant, 32, most_boost_db=most_boost_db), set()
    for band in BANDS:
        fresh = band_noise(*band, channels=layout[0], seed=1)
        assert sfanc_db(plant, bank, fresh) > sfanc_db(plant, bands, fresh)
        chosen.add(an.SpectralSelector(plant, bank)(fresh.samples))
    assert len(chosen - {0}) == 3


@pytest.mark.parametrize("name", ["duct", "room"])
def test_a_fitted_bank_beats_the_bands_on_noise_that_it_has_not_heard(data, name):
    plant, names = measured(data, name), ["city_traffic.ogg", "computer_fan.wav", "washing_machine.wav"]
    fitted = fit_bank(plant, [recording(data, name, 0, 5) for name in names], 512)
    fresh = [recording(data, name, 5, 9) for name in names]
    ours, bands = ([sfanc_db(plant, bank, x) for x in fresh] for bank in (fitted, an.band_bank(plant, 512)))
    assert np.mean(ours) > np.mean(bands) + 0.5


def test_a_fitted_bank_is_crossfaded():
    plant, noises = room(lead=-2), [band_noise(*band) for band in BANDS]
    bank, medley = fit_bank(plant, noises, 32), an.Signal(np.hstack([n.samples for n in noises]), RATE)
    default, faded, instant = (
        an.simulate(medley, plant, an.SFANC(plant, taps=32, bank=bank, fade_s=fade_s)).drive
        for fade_s in (None, 0.02, 0)
    )
    assert np.array_equal(default, faded) and not np.array_equal(default, instant)


def test_recordings_alone_give_a_bank_and_its_selector():
    plant, noises = room(lead=-2), [band_noise(*band) for band in BANDS]
    model = plant.replace(primary=None)
    heard = [an.Signal(through(plant.primary, noise.samples), RATE) for noise in noises]
    learned, known = fit_bank(model, noises, 32, disturbances=heard), fit_bank(plant, noises, 32)
    for band in BANDS:
        fresh = band_noise(*band, seed=1)
        assert sfanc_db(plant, learned, fresh, model=model) > sfanc_db(plant, known, fresh) - 1


def test_a_quiet_octave_is_not_made_into_hiss():
    plant = an.Plant(lfilter([0.01], [1, -1.8, 0.81], np.eye(80)[0]), np.eye(5)[4], RATE)
    x = lfilter([1], [1, -0.9], np.random.default_rng(0).standard_normal((1, 4 * RATE)))
    d = through(plant.primary, x)

    def louder_db(filters):
        hz, (off, on) = welch(np.vstack([d, d - through(plant.secondary, through(filters, x))]), RATE)
        return 10 * np.log10(on[(hz > 707) & (hz < 1414)].sum() / off[(hz > 707) & (hz < 1414)].sum())

    assert louder_db(fit_filter(x, d, plant.secondary, 32)) > 6
    assert louder_db(fit_bank(plant, an.Signal(x, RATE), 32).filters[0]) < 3


def test_a_range_gets_more_of_the_reduction():
    plant, noise, inside = room(lead=-2), band_noise(50, 3000), band_noise(300, 400, seed=1)
    whole, ranged = (fit_bank(plant, noise, 32, range_hz=hz).filters[0] for hz in (None, (200, 500)))
    assert filter_db(plant, ranged, inside) > filter_db(plant, whole, inside) + 2


def test_filters_keep_to_the_drive_limit_without_giving_up():
    plant, noise = room(), band_noise(100, 1500)
    limit = np.abs(through(fit_bank(plant, noise, 64).filters[0], noise.samples)).max() / 2
    filters = fit_bank(plant.replace(drive_limit=limit), noise, 64).filters[0]
    assert 0.85 * limit < np.abs(through(filters, noise.samples)).max() <= limit
    assert filter_db(plant, filters, noise) > 3


@pytest.mark.parametrize("design", [an.band_bank, lambda p, taps: fit_bank(p, band_noise(100, 900), taps)])
def test_a_bank_for_several_plants_serves_the_worst_of_them_better(design):
    first, noise = room(), band_noise(100, 900, seed=1)
    second = first.replace(primary=100 * first.primary, secondary=180 * first.secondary)

    def worst_db(plants):
        return min(filter_db(plant, design(plants, 64).filters[0], noise) for plant in (first, second))

    assert worst_db([first, second]) > max(worst_db(first), worst_db(second)) + 0.3
    with pytest.raises(an.InputError, match="must be alike"):
        design([first, room(1, 2, 2)], 64)


def test_pauses_and_short_recordings_do_no_harm():
    plant, noise = room(), band_noise(100, 900)
    paused = an.Signal(np.hstack([noise.samples, 0 * noise.samples]), RATE)
    banks = [fit_bank(plant, x, 64) for x in (noise, paused, band_noise(100, 900, 0.3))]
    scores = [filter_db(plant, bank.filters[0], noise) for bank in banks]
    assert np.ptp(scores) < 1


def test_the_command_designs_bands_or_fits_recordings(cli):
    an.save_plant("rig.npz", room())
    an.save_audio("noise.wav", band_noise(100, 900))
    job = "design", "--plant", "rig.npz", "--taps", 32, "--out", "bank.npz"
    cli(*job, "--range", 100, 900)
    np.testing.assert_array_equal(
        an.load_bank("bank.npz").filters,
        an.band_bank(room(), 32, range_hz=(100, 900)).filters,
    )
    cli(*job, "--method", "fxlms")
    np.testing.assert_array_equal(an.load_bank("bank.npz").filters, an.fxlms_bank(room(), 32).filters)
    assert "noise.wav" in cli(*job, "noise.wav", "--filters", 2).stdout
    assert len(an.load_bank("bank.npz")) == 2
    assert "need recordings" in cli(*job, "--drive-limit", 1, check=False).stderr
    assert "also an input" in cli(*job[:-1], "rig.npz", check=False).stderr
