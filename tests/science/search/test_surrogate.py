import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize
from sklearn.base import clone
from sklearn.model_selection import cross_val_score

from alloyloop.science.practice_transport import simulate
from alloyloop.science.search.checks import held_out, outlook
from alloyloop.science.search.encoding import Encoding
from alloyloop.science.search.estimator import PropertyRegressor
from alloyloop.science.search.outliers import outliers
from alloyloop.science.search.results import Objective
from alloyloop.science.search.surrogate import MAX_POINTS, Surrogate
from alloyloop.science.search.warping import OutputWarping
from alloyloop.science.storage import from_arrays, to_arrays
from tests.running import ROOT

MAX = Objective("max")


def truth(at_percent):
    return 10 + np.sin(at_percent[:, 0] / 20) + at_percent[:, 1] / 50


def films(count, noise=0.0, seed=0):
    rng = np.random.default_rng(seed)
    at_percent = 100 * rng.dirichlet([1, 1, 1], count)
    return at_percent, truth(at_percent) + rng.normal(0, noise, count)


def fit(at_percent, values, uncertainties=0, objective=MAX):
    stated = np.broadcast_to(uncertainties, values.shape)
    encoding = Encoding.fit(["Ta", "Nb", "Zr"], np.zeros(3, bool), 100 * np.eye(3), at_percent)
    return Surrogate.fit(encoding, at_percent, values, stated, objective, np.random.default_rng(0))


def error(surrogate):
    at_percent, values = films(300, seed=1)
    return np.median(abs(surrogate.predict(at_percent)[:, 0] - values))


def test_intervals_cover_nine_new_results_in_ten():
    at_percent, values = films(1000, noise=0.1, seed=1)
    _, low, high = fit(*films(120, noise=0.1)).predict(at_percent).T
    assert 0.85 < ((low < values) & (values < high)).mean() < 0.95


def test_the_kernel_is_fitted_with_the_true_gradient(monkeypatch):
    minimize, gaps = optimize.minimize, []

    def checked(cost, start, **options):
        gaps.append(optimize.check_grad(lambda x: cost(x)[0], lambda x: cost(x)[1], start + 0.3))
        return minimize(cost, start, **options)

    monkeypatch.setattr(optimize, "minimize", checked)
    fit(*films(20, noise=0.1))
    assert gaps[0] < 1e-2


def test_one_extreme_value_does_not_flatten_the_rest():
    at_percent, values = films(60)
    values[at_percent[:, 0].argmax()] = 1e6
    assert error(fit(at_percent, values)) < 0.1


def test_a_value_stated_to_be_uncertain_counts_for_less():
    at_percent, values = films(30)
    values[:8] += 1.5
    stated = np.r_[np.full(8, 1.5), np.zeros(22)]
    assert error(fit(at_percent, values, stated)) < error(fit(at_percent, values)) / 3


def test_many_results_are_stored_compactly_and_load_unchanged():
    surrogate = fit(*films(3000, noise=0.1))
    assert len(surrogate.points) <= MAX_POINTS
    assert error(surrogate) < 0.01
    loaded = from_arrays(Surrogate, to_arrays(surrogate, "model"), "model")
    at_percent = films(5, seed=2)[0]
    assert loaded.predict(at_percent) == pytest.approx(surrogate.predict(at_percent))
    assert loaded.value_of(loaded.mean(at_percent)) == pytest.approx(
        surrogate.predict(at_percent)[:, 0]
    )


@given(st.lists(st.integers(-(10**6), 10**6), min_size=1, max_size=30), st.booleans())
def test_the_scale_keeps_order_and_can_be_undone(whole, has_target):
    values = np.unique(whole) / 7
    scale = OutputWarping.fit(values, Objective("target", 3) if has_target else MAX)
    assert (np.diff(scale.score(values)) > 0).all()
    assert scale.value(scale.score(2 * values)) == pytest.approx(2 * values, abs=1e-4)
    if has_target:
        assert scale.score(3 + values) == pytest.approx(-scale.score(3 - values), abs=1e-6)


def test_held_out_tells_a_trend_from_noise_even_if_the_noise_is_entered_twice():
    at_percent, values = films(50, noise=0.05)
    check = held_out(fit(at_percent, values))
    assert check.r2 > 0.9 and check.coverage > 0.8
    assert np.sort(check.observed) == pytest.approx(np.sort(values))
    noise = np.random.default_rng(3).normal(size=50)
    assert held_out(fit(np.tile(at_percent, (2, 1)), np.tile(noise, 2))).r2 < 0.2


@pytest.mark.parametrize(
    ("gain", "r2", "results", "start"),
    [
        (0.0, 0.9, 8, "Keep going"),
        (0.0, 0.0, 40, "Too uncertain"),
        (0.1, 0.9, 40, "Another round"),
        (0.001, 0.9, 40, "More rounds look unlikely"),
    ],
)
def test_only_a_skilful_model_with_enough_results_may_say_stop(gain, r2, results, start):
    verdict = outlook(gain, r2, results, dimensions=5)
    assert verdict.statement.startswith(start)
    assert verdict.worthwhile == (not start.startswith("More"))


def test_the_estimator_works_with_scikit_learn():
    at_percent, values = films(60, noise=0.05)
    assert cross_val_score(PropertyRegressor(), at_percent, values, cv=3).min() > 0.9
    model = clone(PropertyRegressor(random_state=3)).fit(at_percent, values)
    new, truly = films(300, noise=0.05, seed=1)
    mean, std = model.predict(new, return_std=True)
    assert 0.8 < (abs(truly - mean) < 1.645 * std).mean() < 0.99


def test_the_documented_notebook_example_runs():
    page, names = (ROOT / "docs/methods/properties.md").read_text(encoding="utf-8"), {}
    exec(page.split("```python")[1].split("```")[0], names)
    assert names["scores"].mean() > 0.8


def test_a_dilute_range_is_modelled_as_well_as_a_wide_one():
    rng = np.random.default_rng(0)
    additions = rng.uniform(0, [0.5, 2], (240, 2))
    steels, strength = np.c_[100 - additions.sum(axis=1), additions], np.sin(additions @ [6, 1])
    model = PropertyRegressor(["Fe", "C", "Cr"]).fit(steels[:40], strength[:40])
    assert model.score(steels[40:], strength[40:]) > 0.9


def slips(at_percent, values, confirmed=False):
    flags = np.broadcast_to(confirmed, values.shape)
    return set(outliers(at_percent, at_percent.shape[1], values, flags))


@given(st.integers(3, 40), st.sampled_from([1e-3, 1e3, 1e-50]), st.integers(0, 99))
def test_a_value_a_thousand_times_off_is_found_unless_it_is_confirmed(count, factor, seed):
    at_percent, values = films(count, noise=0.5, seed=seed)
    values[0] *= factor
    assert slips(at_percent, values) == {0}
    assert not slips(at_percent, values, confirmed=True)


@given(st.integers(0, 99))
def test_dilute_alloys_and_properties_that_span_decades_keep_their_extremes(seed):
    rng = np.random.default_rng(seed)
    dilute = [[99, 0, 0, 1, 0], [1, 0, 0, 0, 99], [98, 2, 0, 0, 0]]
    at_percent = np.r_[100 * rng.dirichlet([1] * 5, 20), dilute]
    transport = simulate(at_percent)
    assert not slips(at_percent, transport.shc) | slips(at_percent, transport.conductivity)
    binary = np.c_[np.linspace(0, 100, 12), np.linspace(100, 0, 12)]
    assert not slips(binary, 10 ** (binary[:, 0] / 10 + rng.normal(0, 0.1, 12)))


def test_untreated_films_do_not_pass_for_films_annealed_in_the_middle_of_the_range():
    at_percent, values = films(26, noise=0.02)
    rng = np.random.default_rng(0)
    untreated = np.c_[at_percent, np.full(26, np.nan)]
    searched = np.c_[at_percent, np.linspace(200, 600, 26)]
    encoding = Encoding.fit(["Ta", "Nb", "Zr"], np.zeros(4, bool), searched, untreated)
    surrogate = Surrogate.fit(encoding, untreated, values, 0 * values, MAX, rng)
    points = np.c_[np.tile(at_percent[0], (3, 1)), [np.nan, 400, 600]]
    as_made, middle, end = np.diff(surrogate.predict(points)[:, 1:]).ravel()
    assert middle > 0.8 * end > 5 * as_made


def test_valence_counts_three_electrons_for_aluminium():
    points = 100 * np.eye(3)
    encoding = Encoding.fit(["Al", "Ti", "Ni"], np.zeros(3, bool), points, points)
    assert encoding.descriptor_mean[2] == pytest.approx((3 + 4 + 10) / 3)
