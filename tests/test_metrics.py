import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from antinoise.acoustics import metrics, spectra
from antinoise.simulation.result import Result
from antinoise.simulation.run import Run

RATE = 8_000

# IEC 61672-1, at the exact frequencies of the 34 bands from 10 Hz to 20 kHz.
A_WEIGHTS_DB = """
    -70.4 -63.4 -56.7 -50.5 -44.7 -39.4 -34.6 -30.2 -26.2 -22.5 -19.1 -16.1 -13.4 -10.9 -8.6 -6.6 -4.8
    -3.2 -1.9 -0.8 0.0 0.6 1.0 1.2 1.3 1.2 1.0 0.5 -0.1 -1.1 -2.5 -4.3 -6.6 -9.3
"""
# IEC 61260-1, one decade: nominal and exact mid-band frequencies, and the edges to three figures.
NOMINAL_HZ = [100, 125, 160, 200, 250, 315, 400, 500, 630, 800]
EXACT_HZ = [100.00, 125.89, 158.49, 199.53, 251.19, 316.23, 398.11, 501.19, 630.96, 794.33]
EDGES_HZ = [89.1, 112, 141, 178, 224, 282, 355, 447, 562, 708, 891]


def tone(hz, seconds=2):
    return np.sqrt(2) * np.sin(2 * np.pi * hz * np.arange(round(seconds * RATE)) / RATE)


def result_of(off, on, **options):
    off, on = np.atleast_2d(off).astype(np.float32), np.atleast_2d(on).astype(np.float32)
    return Result(Run(off, off - on, on, RATE), "test", **options)


def test_a_weighting_agrees_with_iec_61672():
    weights = spectra.a_weighting_db(10 ** (np.arange(10, 44) / 10))
    np.testing.assert_allclose(weights, np.array(A_WEIGHTS_DB.split(), float), atol=0.0505)


@pytest.mark.parametrize(("first", "scale"), [(7, 1), (17, 10)])
def test_third_octaves_agree_with_iec_61260(first, scale):
    bands = spectra.third_octaves(48_000)
    assert (bands.nominal_hz[0], bands.nominal_hz[-1], len(bands.nominal_hz)) == (20, 20_000, 31)
    assert (bands.nominal_hz[first : first + 10] / scale).tolist() == NOMINAL_HZ
    assert (bands.centres_hz[first : first + 10] / scale).round(2).tolist() == EXACT_HZ
    assert [float(f"{hz / scale:.3g}") for hz in bands.edges_hz[first : first + 11]] == EDGES_HZ


@pytest.mark.parametrize("hz", [100, 1000, 2512])
def test_a_tone_lands_in_its_band_with_its_weight(hz):
    found = spectra.spectra_by_second(tone(hz), RATE)
    band = np.abs(spectra.third_octaves(RATE).centres_hz - hz).argmin()
    np.testing.assert_allclose(found.third_octave[:, band], 1, atol=0.01)
    np.testing.assert_allclose(10 * np.log10(found.a_weighted), spectra.a_weighting_db(hz), atol=0.05)


@given(st.integers(1_000, 48_000), st.floats(0.3, 3), st.floats(-100, 100), st.integers(1, 3))
def test_white_noise_has_its_density_at_any_rate_and_level(rate, seconds, level_db, channels):
    rms = 10 ** (level_db / 20)
    noise = rms * np.random.default_rng(0).standard_normal((channels, round(seconds * rate)), np.float32)
    widths = np.diff(spectra.fine_edges_hz(rate))
    for density in (spectra.spectra_by_second(noise, rate).density, spectra.spectrogram(noise, rate)):
        assert (density @ widths).mean() == pytest.approx(channels * rms**2, rel=0.25)


@given(st.lists(st.sampled_from([0.0, 20.0, np.nan]), max_size=30))
def test_time_to_reach_agrees_with_a_plain_loop(values):
    heard = [(index, value) for index, value in enumerate(values) if value == value]
    hold, expected = min(5, len(heard)), None
    for start in range(len(heard) - hold + 1 if heard else 0):
        if all(value >= 10 for _, value in heard[start : start + hold]):
            expected = pytest.approx((heard[start][0] + 1) * 0.1)
            break
    assert metrics.time_to_reach(np.array(values), 10, 0.1) == expected


def test_a_louder_band_is_marked_though_the_total_falls():
    result = result_of(tone(100) + 0.01 * tone(2000), 0.01 * tone(100) + 0.1 * tone(2000))
    assert result.mean_reduction_db == pytest.approx(20, abs=0.1)
    assert result.a_weighted_reduction_db == pytest.approx(-0.3, abs=0.1)
    assert spectra.third_octaves(RATE).nominal_hz[result.audibly_louder_bands].tolist() == [2000]
    assert 2000 in result.louder_bands_hz
    assert 100 not in result.louder_bands_hz


def test_a_louder_band_that_stays_faint_is_not_called_audible():
    result = result_of(tone(1000) + 1e-5 * tone(3000), 0.1 * tone(1000) + 1e-3 * tone(3000))
    assert 3150 in result.louder_bands_hz
    assert not result.audibly_louder_bands.any()


def test_times_to_10_db_and_to_recover():
    off = tone(500, seconds=6)
    reduction_db = np.repeat([0, 30, 30, 0, 15, 29], RATE)
    result = result_of(off, off * 10 ** (-reduction_db / 20), changes_s=(3.0,))
    assert result.time_to_10_db_s == 1.1
    assert vars(result.recoveries[0]) == pytest.approx(
        {"change_s": 3, "before_db": 30, "after_db": 29, "to_10_db_s": 1.1, "to_earlier_level_s": 2.1}
    )


def test_each_microphone_has_its_own_reduction():
    off = np.array([tone(300), tone(300), np.zeros(2 * RATE)])
    found = result_of(off, off * [[0.1], [0.01], [1]]).as_dict()["microphone_reduction_db"]
    assert found == [pytest.approx(20), pytest.approx(40), None]
