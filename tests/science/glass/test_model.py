from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from alloyloop.science.composition import parse_formula
from alloyloop.science.glass import paper, priors, validation
from alloyloop.science.glass.alloys import Alloys
from alloyloop.science.glass.evidence import NO_EVIDENCE, Evidence
from alloyloop.science.glass.validation import cross_validate, prequential, score, system_folds

HANDBOOK_ONLY = priors.load("sputtering", "handbook")


def alloys(*formulas):
    return Alloys.of([parse_formula(formula) for formula in formulas])


@pytest.mark.parametrize(("unseen", "limit"), [("CoVZr", 0.5), ("CoTiZr", 0.25), ("FeTiNb", 0.1)])
def test_a_ternary_is_predicted_from_the_other_two(wafers, unseen, limit):
    others = Evidence.joined(*(spots for name, spots in wafers.items() if name != unseen))
    spots = wafers[unseen]
    prediction = HANDBOOK_ONLY.learn(others).predict(spots.alloys)
    _, low, high = prediction.fwhm.T
    assert score(prediction.likelihood, spots.glass).log_loss < limit
    assert np.mean((low <= spots.fwhm) & (spots.fwhm <= high)) > 0.85


def test_melt_spun_systems_are_predicted_unseen(handbook):
    assert (
        cross_validate(validation.default_ribbons, handbook["melt-spinning"]).auc > 0.87
    )  # in ten folds


def test_the_shipped_priors_are_what_the_code_fits(handbook, wafers):
    spots = Evidence.joined(*wafers.values())
    rebuilt = priors.untrained(priors.Literature.fit(handbook), "sputtering").learn(spots)
    for outcome in ("glass", "amorphous"):
        shipped = priors.load("sputtering").likelihood(spots.alloys, outcome)
        assert np.abs(rebuilt.likelihood(spots.alloys, outcome) - shipped).mean() < 0.01
    assert priors.FILE.stat().st_size < 3e6


def test_the_priors_own_wafers_are_not_counted_again(wafers):
    model, spots = priors.load("sputtering"), wafers["CoVZr"]
    assert model.learn(spots) is model
    assert model.learn(replace(spots, fwhm=spots.fwhm + 0.01)) is model  # fitted anew
    assert model.learn(spots[:1]) is model
    assert model.learn(replace(spots, fwhm=spots.fwhm + 0.01)[:1]) is not model  # a new film
    assert HANDBOOK_ONLY.learn(spots) is not HANDBOOK_ONLY


def test_a_wafer_entered_twice_teaches_no_more(wafers):
    spots, asked = wafers["CoVZr"], wafers["CoTiZr"].alloys
    once = HANDBOOK_ONLY.learn(spots).likelihood(asked)
    twice = HANDBOOK_ONLY.learn(Evidence.joined(spots, spots)).likelihood(asked)
    assert twice == pytest.approx(once, abs=0.01)


def test_learning_in_two_steps_is_like_learning_at_once(wafers):
    first, second, asked = wafers["CoVZr"], wafers["FeTiNb"], wafers["CoTiZr"].alloys
    at_once = HANDBOOK_ONLY.learn(Evidence.joined(first, second)).likelihood(asked)
    in_steps = HANDBOOK_ONLY.learn(first).learn(second).likelihood(asked)
    assert in_steps == pytest.approx(at_once, abs=0.05)


def test_one_unexpected_width_is_learned():
    film, model = alloys("Ni50Nb30Al20"), priors.load("sputtering")
    after = model.learn(Evidence.of_widths(film, [0.85])).predict(film)
    assert model.likelihood(film) < 0.3 < 0.9 < after.likelihood
    assert 0.7 < after.fwhm[0, 0] < 0.85  # most of the way, from about 0.4


def test_outliers_do_not_mislead(wafers):
    spots = wafers["CoVZr"]
    outliers = np.where(np.arange(len(spots)) % 20, spots.fwhm, np.resize([8.6, 1.4, 0.05], 1288))
    clean = HANDBOOK_ONLY.learn(spots).likelihood(spots.alloys)
    spoiled = HANDBOOK_ONLY.learn(Evidence.of_widths(spots.alloys, outliers)).likelihood(
        spots.alloys
    )
    assert np.abs(spoiled - clean).mean() < 0.02


def test_a_width_counts_for_less_the_larger_its_error():
    film, model = alloys("Ni50Nb30Al20"), priors.load("sputtering")
    widths = [
        model.learn(Evidence.of_widths(film, [0.8], fwhm_error=error)).predict(film).fwhm[0, 0]
        for error in (0, 0.02, 0.1, 0.5)
    ]
    assert widths == sorted(widths, reverse=True)
    assert widths[0] - widths[1] < 0.02
    assert widths[3] == pytest.approx(model.predict(film).fwhm[0, 0], abs=0.03)


@pytest.mark.parametrize("process", ["sputtering", "melt-spinning"])
@pytest.mark.parametrize(("formula", "glass"), [("Co60Zr40", False), ("Cu50Ta50", True)])
def test_a_label_moves_the_likelihood_its_way(process, formula, glass):
    model, alloy = priors.load(process, "handbook"), alloys(formula)
    change = model.learn(Evidence.of_labels(alloy, [glass])).likelihood(alloy) - model.likelihood(
        alloy
    )
    assert (change if glass else -change) > 0.1


@given(
    st.lists(
        st.tuples(
            st.sampled_from(["Co60Zr40", "Co60Zr40O0.001", "Zr", "He", "KCs", "LiBCsKFeZrNiBa"]),
            st.just(np.nan) | st.floats(1e-6, 20),
            st.booleans(),
        ),
        min_size=1,
        max_size=12,
    ),
    st.sampled_from(["sputtering", "melt-spinning"]),
    st.sampled_from(priors.PRIORS),
)
def test_any_results_can_be_learned_even_if_they_contradict(results, process, prior):
    formulas, fwhm, glass = zip(*results, strict=True)
    evidence = replace(Evidence.of_widths(alloys(*formulas), fwhm), glass=np.array(glass))
    found = priors.load(process, prior).learn(evidence).predict(evidence.alloys)
    assert (np.diff([0 * found.likelihood, found.likelihood, found.amorphous], axis=0) >= 0).all()
    assert (found.amorphous <= 1).all()


def test_labels_alone_map_a_wafer(wafers):
    spots = wafers["CoVZr"]
    model = HANDBOOK_ONLY.learn(Evidence.of_labels(spots.alloys, spots.glass))
    assert score(model.likelihood(spots.alloys), spots.glass).accuracy > 0.88


def test_the_likelihood_follows_the_labs_threshold():
    film = alloys("Ni60Nb40")
    median = priors.load("sputtering").predict(film).fwhm[0, 0]
    assert priors.load("sputtering", glass_fwhm=median).likelihood(film) == pytest.approx(0.5)


def test_melt_spinning_knows_what_nobody_would_try():
    model = priors.load("melt-spinning")
    assert model.likelihood(alloys("Fe80B20", "Cu50Zr50", "Pd40Ni40P20")).min() > 0.9
    assert model.likelihood(alloys("Zr", "Ca56Fe32Ta12", "TaNbHfZrTi", "Mo50W50")).max() < 0.1


def test_far_from_known_until_measured():
    model, asked = priors.load("sputtering"), alloys("Cu50Zr50", "KCs", "Zr40Cu40Xe20")
    assert model.far_from_known(asked).tolist() == [False, True, True]
    assert not model.learn(Evidence.of_widths(asked, [0.6] * 3)).far_from_known(asked).any()


def test_a_stored_posterior_predicts_the_same(wafers):
    model, asked = HANDBOOK_ONLY.learn(wafers["CoVZr"]), wafers["CoTiZr"].alloys
    loaded = replace(model, posteriors=priors.unpacked(priors.packed(model, "b"), "b"))
    assert (loaded.likelihood(asked) == model.likelihood(asked)).all()
    assert model.likelihood(asked[:3]) == pytest.approx(model.likelihood(asked)[:3], abs=1e-3)


def test_the_stored_forest_is_scikit_learns(handbook):
    films = handbook["sputtering"]
    inputs, asked = paper.attributes(films.alloys), paper.attributes(alloys("CoVZr", "Fe80B20"))
    expected = paper.random_forest(20).fit(inputs, films.glass).predict_proba(asked)[:, 1]
    assert paper.glass_share(paper.fit_forest(inputs, films.glass, 20), asked) == pytest.approx(
        expected
    )


def test_the_papers_second_generation_beats_its_first(handbook, wafers):
    melt_spun, spots = paper.fit_melt_spun(handbook["melt-spinning"], 30), wafers["CoTiZr"]
    first, second = (
        score(model.likelihood(spots.alloys, "sputtering"), spots.glass).log_loss
        for lab in (NO_EVIDENCE, wafers["CoVZr"])
        for model in [paper.generation(melt_spun, handbook["sputtering"], lab)]
    )
    assert second < 0.6 < 1 < first
    assert len(paper.thinned(Evidence.joined(*wafers.values()))) == 3 * 70


def test_a_ternary_is_withheld_with_its_edges():
    masks = system_folds(alloys("CoVZr", "CoZr", "CoTiZr", "Co33V33Zr33O1", "Co49Zr50B1"), folds=10)
    assert {tuple(np.flatnonzero(mask)) for mask in masks} == {(0, 1, 3), (1, 2), (1, 4)}


def test_scores_of_a_small_case_and_of_one_class():
    found = score(np.array([0.9, 0.8, 0.4, 0]), np.array([True, False, True, False]))
    assert (found.auc, found.accuracy) == (0.75, 0.5)
    assert found.log_loss == pytest.approx(-np.log([0.9, 0.2, 0.4, 0.998]).mean())
    assert score(np.array([0.5]), np.array([True])).auc is None


def test_a_wafer_is_scored_by_what_came_before_it(wafers):
    spots = Evidence.joined(wafers["CoVZr"], wafers["CoTiZr"])
    batches = np.split(np.arange(len(spots)), [len(wafers["CoVZr"])])
    learn = validation.from_prior(HANDBOOK_ONLY)
    first, second = (validation.predicted(learn, spots, split) for split in prequential(batches))
    assert np.array_equal(first, HANDBOOK_ONLY.likelihood(wafers["CoVZr"].alloys))
    assert score(second, wafers["CoTiZr"].glass).log_loss < 0.35
