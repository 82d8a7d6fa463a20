import json

import numpy as np
import pytest
from matplotlib.figure import Figure

import antinoise as an
from antinoise.report import figures, notebook, wording
from antinoise.simulation.comparison import compare

RATE = 2_000
PLANT = an.Plant([0, 0, 0, 0, 0.8, 0.3], [0, 0, 1, 0.2], RATE)
NOISE = an.Signal(0.1 * np.random.default_rng(0).standard_normal(3 * RATE), RATE)


class Gain:
    def __init__(self, gain):
        self.gain = gain

    def step(self, x, e):
        return self.gain * x


@pytest.fixture(scope="module")
def default():
    return compare(NOISE, PLANT, taps=16, microphone_noise_db=-30)


def test_the_default_is_fair(default):
    assert list(default.results) == [
        "auto",
        "hybrid",
        "sfanc",
        "fixed",
        "fxnlms",
        "fxnlms_tuned",
        "best_fixed",
    ]
    assert "tuned" in default["fxnlms_tuned"].label
    means = {name: result.mean_reduction_db for name, result in default.results.items()}
    assert means["fxnlms_tuned"] > means["fxnlms"] + 3
    assert means["best_fixed"] >= means["fixed"]
    assert default.best not in ("fxnlms_tuned", "best_fixed")


def test_a_comparison_gives_what_simulate_gives(default):
    run = an.simulate(NOISE, PLANT, an.Hybrid(PLANT, taps=16), microphone_noise_db=-30)
    np.testing.assert_array_equal(default["hybrid"].run.error, run.error)


def test_the_bound_is_the_direct_least_squares_fit_of_each_second():
    rng = np.random.default_rng(1)
    plant = an.Plant(rng.standard_normal(12), [0, 0, 1, 0.5], RATE)
    comparison = compare(NOISE, plant, ["fixed"], taps=8, baselines=False)
    filtered = np.convolve(NOISE.samples[0], plant.secondary[0, 0])[: NOISE.length]
    delayed = np.array([np.pad(filtered, (lag, 0))[: NOISE.length] for lag in range(8)]).T
    seconds = zip(np.split(delayed, 3), np.split(comparison["fixed"].run.disturbance[0], 3), strict=True)
    direct = [10 * np.log10(d @ d / np.linalg.lstsq(r, d)[1][0]) for r, d in seconds]
    np.testing.assert_allclose(comparison.bound.reduction_db, direct, atol=0.02)


def test_the_bound_follows_a_change_of_plant():
    comparison = compare(NOISE, PLANT, ["fixed"], taps=16, changes={1: PLANT.replace(secondary=[0, 0, -1])})
    assert comparison["fixed"].reduction_db[2] < 0
    assert comparison.bound.reduction_db[2] > 40


def test_a_clip_too_short_to_fit_has_no_bound():
    comparison = compare(an.Signal(NOISE.samples[:, :300], RATE), PLANT, ["fixed"], taps=256)
    assert comparison.as_dict()["bound"]["reduction_db"] == [None]


def test_own_controllers_run_beside_ours_and_the_baselines():
    plant = an.Plant([0, 1], [0, 1], RATE)
    comparison = compare(NOISE, plant, [Gain(0.9), Gain(0.5), "FIXED", an.Fixed(plant, taps=2)], taps=4)
    assert list(comparison.results) == ["Gain", "Gain 2", "fixed", "fixed 2", "fxnlms_tuned", "best_fixed"]
    assert comparison["Gain"].mean_reduction_db == pytest.approx(20, abs=0.01)
    assert comparison["Gain 2"].mean_reduction_db == pytest.approx(6.02, abs=0.01)


def test_runs_that_are_handed_over_are_not_kept():
    runs = {}
    comparison = compare(NOISE, PLANT, {"mine": "fixed"}, taps=16, baselines=False, on_run=runs.__setitem__)
    assert comparison["mine"].run is None
    assert runs["mine"].mean_reduction_db == comparison["mine"].mean_reduction_db


def test_a_drive_past_a_limit_that_the_model_lacks_is_reported():
    comparison = compare(NOISE, PLANT.replace(drive_limit=0.05), ["fixed"], model=PLANT, taps=16)
    assert "passes the plant's limit of 0.05" in " ".join(wording.warnings(comparison))


def test_a_long_log_is_summarised():
    choices = iter(range(1_000))
    plant, noise = PLANT.replace(sample_rate=100), an.Signal(np.tile(NOISE.samples, 5), 100)
    comparison = compare(noise, plant, ["sfanc"], taps=4, selector=lambda frame: next(choices) % 2)
    found = json.loads(json.dumps(comparison.as_dict(), allow_nan=False))["controllers"]["sfanc"]
    assert found["actions"] == {"switched": 299}
    assert (len(found["events"]), found["events_left_out"]) == (200, 99)


def test_a_controller_has_one_colour_in_every_figure(default):
    def colours(figure):
        legend = figure.legends[0]
        pairs = zip(legend.get_texts(), legend.legend_handles, strict=True)
        return {text.get_text(): line.get_color() for text, line in pairs}

    labels = [result.label for result in default.results.values()]
    drawn = [colours(draw(default)) for draw in (figures.reduction_over_time, figures.spectra, figures.drive)]
    assert all(len({figure[label] for figure in drawn}) == 1 for label in labels)
    assert len({drawn[0][label] for label in labels}) == len(labels)


def test_figures_plot_the_metrics():
    noise = an.Signal(np.tile(NOISE.samples, 2), RATE)
    comparison = compare(noise, PLANT, ["fxnlms"], taps=16, baselines=False)
    figure = figures.reduction_over_time(comparison)
    assert isinstance(figure, Figure)
    bound, fxnlms = (line.get_ydata() for line in figure.axes[0].lines[:2])
    np.testing.assert_array_equal(bound, comparison.bound.reduction_db)
    np.testing.assert_array_equal(fxnlms, comparison["fxnlms"].reduction_db)


def test_plants_runs_and_comparisons_show_themselves(default):
    run = default["hybrid"].run
    for html, says in (
        (notebook.plant_html(PLANT.replace(primary=None, feedback=[0, 0.1])), "1 speaker"),
        (notebook.run_html(run), run.outcome),
        (notebook.comparison_html(default), wording.headline(default)),
    ):
        assert says in html
        assert '<img src="data:image/svg+xml' in html
