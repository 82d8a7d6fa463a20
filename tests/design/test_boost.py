"""No band gets much louder on any plant, and `design` says what the worst is."""

import re

import numpy as np
import pytest
from design.direct import through
from design.rigs import RATE, band_noise, recording, room
from scipy.signal import welch

import antinoise as an
from antinoise.acoustics.spectra import third_octaves


def wearers(seed, layout=(1, 1, 1)):
    """Alike in the bass, and ever less so above it."""
    rng, base = np.random.default_rng(seed), room(*layout, lead=0, seed=seed)

    def worn(path):
        return path + 0.4 * np.diff(path * rng.standard_normal(path.shape), prepend=0)

    return [base.replace(primary=worn(base.primary), secondary=worn(base.secondary)) for _ in range(4)]


def simulated(plants, filters, noise):
    """Each plant's reduction, and the largest rise of any audible third octave."""
    edges, rate = third_octaves(noise.sample_rate).edges_hz, noise.sample_rate
    reductions, rises = [], []
    for plant in plants:
        d = through(plant.primary, noise.samples)
        hz, power = welch(
            np.array([d, d - through(plant.secondary, through(filters, noise.samples))]),
            rate,
            nperseg=rate // 4,
        )
        off, on = power.sum(1) @ ((hz >= edges[:-1, None]) & (hz < edges[1:, None])).T
        reductions.append(10 * np.log10(power[0].sum() / power[1].sum()))
        rises.append(10 * np.log10(on / np.maximum(off, 1e-7 * off.sum())).max())
    return np.array(reductions), max(rises)


@pytest.mark.parametrize(("seed", "layout"), [(0, (1, 1, 1)), (4, (1, 1, 1)), (2, (1, 2, 2)), (3, (2, 2, 1))])
def test_a_fitted_filter_keeps_the_limit_on_every_plant_and_on_other_noise(seed, layout):
    plants, noise = wearers(seed, layout), band_noise(80, 600, channels=layout[0])
    free, limited = (
        an.fit_bank(plants, noise, 64, **more).filters[0] for more in ({"most_boost_db": np.inf}, {})
    )
    (before, rise), (after, limited_rise) = (simulated(plants, w, noise) for w in (free, limited))
    assert rise > 4 and limited_rise < 3.3 and after.mean() > 0.6 * before.mean()
    white = an.Signal(np.random.default_rng(9).standard_normal((layout[0], 8 * RATE)), RATE)
    assert simulated(plants, limited, white)[1] < 3.5


def test_the_limit_and_the_drive_limit_hold_together():
    plants, noise = wearers(0), band_noise(80, 600)
    peak = np.abs(through(an.fit_bank(plants, noise, 64).filters[0], noise.samples)).max()
    filters = an.fit_bank(
        [p.replace(drive_limit=0.8 * peak) for p in plants], noise, 64, most_boost_db=1
    ).filters[0]
    assert np.abs(through(filters, noise.samples)).max() <= 0.8 * peak
    assert simulated(plants, filters, noise)[1] < 1.3


def test_measured_wearers(data):
    files = sorted((data / "plants/headphone").glob("wearer*_16k.npz"))
    plants, noise = [an.load_plant(file) for file in files], recording(data, "city_traffic.ogg", 0, 5)
    reductions, rise = simulated(plants, an.fit_bank(plants, noise).filters[0], noise)
    assert rise < 3.3 and reductions.mean() > 9


def test_the_command_prints_the_mean_the_worst_plant_and_the_worst_band(cli):
    plants, noise, job = wearers(0), band_noise(80, 600), ["design", "--taps", 64, "--out", "bank.npz"]
    an.save_audio("noise.wav", noise)
    for index, plant in enumerate(plants):
        an.save_plant(f"w{index}.npz", plant)
        job += ["--plant", f"w{index}.npz"]
    for more in ([], ["--max-boost", "inf"]):
        said = cli(*job, "noise.wav", *more).stdout
        row = re.search(r"Filter 0 +(\S+) dB +(\S+) dB, w(\d).npz +(\S+) dB louder at", said)
        reductions, rise = simulated(plants, an.load_bank("bank.npz").filters[0], noise)
        expected = [reductions.mean(), reductions.min(), reductions.argmin(), rise]
        assert list(map(float, row.groups())) == pytest.approx(expected, abs=0.3) and said.count(".wav") == 2
    limited, free = (
        float(re.search(r"(\S+) dB louder", cli(*job, *more).stdout)[1]) for more in ([], ["--max-boost", 99])
    )
    assert limited <= 3 < free
    assert "at least 0.1 dB" in cli(*job, "--max-boost", 0, check=False).stderr


def test_no_band_filter_boosts_noise_outside_its_band_and_its_selector_still_fits(tmp_path):
    plant = an.load_plant("paper")
    an.save_bank(tmp_path / "bank.npz", an.band_bank(plant))
    bank, hz = an.load_bank(tmp_path / "bank.npz"), np.fft.rfftfreq(2**16, 1 / 16_000)
    p, s = (np.fft.rfft(path.ravel(), 2**16) for path in (plant.primary, plant.secondary))
    edges = np.searchsorted(hz, an.spectra.third_octaves(16_000).edges_hz[:-1])

    def loudest_db(filters):
        on, off = (np.add.reduceat(abs(h) ** 2, edges, -1) for h in (p - s * np.fft.rfft(filters, 2**16), p))
        return 10 * np.log10((on / np.maximum(off, 1e-7 * off.sum())).max())

    assert loudest_db(bank.filters) < 3.1 < 10 < loudest_db(bank.unlimited)
    assert an.Hybrid(plant, bank=bank).selector_name != "spectral"
