import numpy as np
import pytest

from alloyloop.science.composition import parse_formula
from alloyloop.science.glass import drivers, priors, validation
from alloyloop.science.glass.alloys import Alloys
from alloyloop.science.glass.evidence import Evidence
from alloyloop.science.glass.features import FEATURE_GROUPS, tree_features


def alloys(formulas):
    return Alloys.of([parse_formula(formula) for formula in formulas.split()])


@pytest.mark.parametrize("prior", priors.PRIORS)
def test_solid_solutions_are_near_zero_and_narrow_halos_are_amorphous(prior):
    model = priors.load("sputtering", prior)
    solutions = alloys("WTa FeNi CuNi AgAu TiZr NbMoTaW CoCrFeMnNi Ni80Cr20 W CuPd CuAu FePd")
    # Before any wafer, the width model gives any alloy a few percent, and every glass is amorphous.
    assert model.predict(solutions).amorphous.max() < (0.06 if prior == "default" else 0.09)
    narrow = model.predict(alloys("Co20Fe60B20 Ni60Nb40 Si"))
    assert narrow.likelihood.max() < 0.5 < 0.9 < narrow.amorphous.min()


def test_a_solvent_keeps_its_crystals_until_it_holds_enough_solute():
    model = priors.load("sputtering")
    assert model.predict(alloys("Ag70Mg30 Ti47Zr47Co6 Ti47Zr47Ni6")).amorphous.max() < 0.15
    assert model.predict(alloys("Ti35Zr35Co30 Al85Ni10Y5 Fe80B20")).amorphous.min() > 0.8


def test_the_chance_holds_on_a_ternary_that_it_has_not_seen(wafers):
    unseen = wafers["CoTiZr"]
    chance = priors.load("sputtering", "handbook").likelihood(unseen.alloys, "amorphous")
    assert validation.score(chance, unseen.amorphous == 1).log_loss < 0.35


def test_the_chance_is_calibrated_on_systems_left_out(handbook):
    found = validation.cross_validate(validation.default_films, handbook["sputtering"])
    assert found.log_loss < 0.39
    for band in found.calibration:
        assert band.observed == pytest.approx(band.predicted, abs=0.08)


@pytest.mark.parametrize(
    ("formula", "fwhm", "amorphous"), [("W50Ta50", 0.42, True), ("Ni60Nb40", 0.2, False)]
)
def test_one_film_overturns_the_expectation(formula, fwhm, amorphous):
    film = alloys(formula)
    found = priors.load("sputtering").learn(Evidence.of_widths(film, [fwhm])).predict(film)
    assert (found.amorphous[0] > 0.5) == amorphous
    assert found.likelihood[0] < 0.05


def test_a_width_that_could_be_either_says_nothing_about_being_amorphous():
    found = Evidence.of_widths(alloys("W W W"), [0.33, 0.33, 0.1], fwhm_error=[0.1, None, 0.1])
    assert found.amorphous == pytest.approx([np.nan, 1, 0], nan_ok=True)


def test_drivers_name_the_cause():
    model, film = priors.load("sputtering"), alloys("W50Ta50")
    assert len(FEATURE_GROUPS) == len(tree_features(film))
    first = drivers.drivers(model, film)[0]
    assert (first.name, first.glass) == (drivers.RULES, 0)
    assert first.amorphous < -3
    first = drivers.drivers(model.learn(Evidence.of_widths(film, [0.7])), film)[0]
    assert first.name == drivers.MEASURED
    assert min(first.glass, first.amorphous) > 3


def test_drivers_add_up_to_the_difference_between_two_alloys():
    model, pair = priors.load("melt-spinning"), alloys("Cu50Zr50 Cu50Ag50")
    one, other = (sum(d.glass for d in drivers.drivers(model, pair[at : at + 1])) for at in (0, 1))
    chance = model.likelihood(pair)
    assert other - one == pytest.approx(np.diff(np.log(chance / (1 - chance)))[0], abs=0.02)
