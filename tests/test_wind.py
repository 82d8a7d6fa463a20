"""Wind on the reference microphones."""

import json

import numpy as np
import pytest

import antinoise as an
from antinoise.simulation.world import World

RATE = 8000
NOISE = an.Signal(np.random.default_rng(0).normal(0, [[0.1], [0.01]], (2, 8 * RATE)), RATE)
PLANT = an.Plant(np.ones((1, 2, 1)), [0, 1], RATE)


def test_only_the_references_hear_it_each_at_its_own_level():
    calm, windy = (World(NOISE, PLANT, microphone_noise_db=-30, wind_db=level) for level in (None, 6))
    wind = windy.reference - calm.reference
    np.testing.assert_allclose(wind.std(1), [0.2, 0.02], rtol=0.02)
    assert np.array_equal(windy.disturbance, calm.disturbance) and np.array_equal(windy.extra, calm.extra)
    assert abs(np.corrcoef(wind)[0, 1]) < 0.15
    power = abs(np.fft.rfft(wind[0])) ** 2
    assert power[: 8 * 200].sum() > 0.9 * power.sum()
    gusts = wind[0].reshape(32, -1).std(1)
    assert gusts.max() > 3 * gusts.min()


def test_the_seed_sets_it():
    first, again, other = (World(NOISE, PLANT, wind_db=0, seed=seed).reference for seed in (1, 1, 2))
    assert np.array_equal(first, again) and not np.array_equal(first, other)
    with pytest.raises(an.InputError, match="wind"):
        World(NOISE, PLANT, wind_db=np.nan)


def test_a_feedforward_filter_plays_it_into_the_ear(cli):
    plant, noise = an.Plant([0, 0, 1], [0, 1], RATE), NOISE.pick(0)
    run = an.simulate(noise, plant, an.Fixed(plant, taps=8), wind_db=-20)
    assert 10 * np.log10(run.disturbance.var() / run.error.var()) == pytest.approx(20, abs=0.3)
    an.save_plant("rig.npz", plant)
    an.save_audio("noise.wav", noise)
    options = ("--plant", "rig.npz", "--controller", "fixed", "--taps", 8, "--wind", -20, "--json")
    found = json.loads(cli("simulate", "noise.wav", *options).stdout)["controllers"]["fixed"]
    assert found["mean_reduction_db"] == pytest.approx(run.mean_reduction_db, abs=0.1)
