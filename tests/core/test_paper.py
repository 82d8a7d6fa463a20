"""Against the authors' released files."""

import json

import numpy as np
import pytest
from scipy.io import loadmat

import antinoise as an

MIXED, CASCADE = "Mix_Aircraft_Traffic.wav", "Connect_Aircraft_Traffic.wav"


@pytest.fixture
def plant(data):
    primary, secondary = (loadmat(data / "paper" / f"{name}_path.mat") for name in ("Primary", "Secondary"))
    return an.Plant(primary["Pz1"], secondary["S"], 16_000)


def recording(data, name):
    return an.load_audio(data / "paper" / name).pick(0).resample(16_000)


@pytest.mark.parametrize("name", [MIXED, CASCADE])
def test_hybrid_and_auto_beat_the_paper(data, plant, name):
    hybrid, noise = an.Hybrid(plant), recording(data, name)
    assert "cnn" in hybrid.selector_name
    assert an.simulate(noise, plant, hybrid).mean_reduction_db > 30
    assert an.simulate(noise, plant, an.Auto(plant)).mean_reduction_db > 40


@pytest.mark.parametrize(
    ("name", "tolerance_db"), [(CASCADE, 0.3), (MIXED, 2), ("Traffic.wav", 2), ("Aircraft.wav", 2)]
)
def test_with_their_bank_and_choices_hybrid_gives_their_figures(data, plant, name, tolerance_db):
    theirs = json.loads((data / "paper/released_hybrid.json").read_text())[name]
    bank = an.Bank(loadmat(data / "paper/Pretrained_Control_filters.mat")["Wc_v"], 16_000)
    choices = iter(theirs["selected_filter"])
    run = an.simulate(
        recording(data, name), plant, an.Hybrid(plant, bank=bank, selector=lambda frame: next(choices))
    )
    np.testing.assert_allclose(run.reduction_db(), theirs["reduction_db"], atol=tolerance_db)
