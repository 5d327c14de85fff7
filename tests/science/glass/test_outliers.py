import pytest

from alloyloop.science.glass import priors
from alloyloop.science.glass.evidence import Evidence
from alloyloop.science.glass.outliers import outliers
from tests.science.glass.test_amorphous import alloys
from tests.science.glass.test_cells import films


def found(evidence):
    return outliers(evidence, priors.load("sputtering"))


@pytest.mark.parametrize(
    ("copper", "fwhm", "expected"),
    [
        ([45, 50, 55], [0.6, 0.062, 0.64], {1: "about 0.62"}),
        ([90, 92, 94, 96], [0.1, 0.1, 0.1, 1.2], {3: "about 0.1"}),
        ([10, 14, 18, 22], [0.06, 0.06, 0.6, 0.6], {}),  # the edge of a glassy region
        ([5, 45, 50], [0.06, 0.6, 0.6], {}),  # too far away to say, and as expected
        ([4, 6, 8], [0.02, 0.02, 0.12], {}),  # all crystalline
        ([50], [0.06], {0: "slip for 0.6"}),
        ([50, 50], [0.6, 0.06], {1: "slip for 0.6"}),
        ([99], [0.6], {0: "slip for 0.06"}),
        ([50], [1.3], {0: "degrees"}),
        ([50], [0.14], {}),  # no decimal point explains it
        ([50, 52], [0.06, 0.07], {}),  # a second film agrees
        ([48, 65], [0.06, 0.07], {}),  # the prior is wrong about this system
    ],
)
def test_which_widths_are_set_aside(copper, fwhm, expected):
    reasons = found(films(copper, fwhm))
    assert reasons.keys() == expected.keys()
    assert all(words in reasons[row] for row, words in expected.items())


def test_a_lone_width_is_believed_if_it_was_fitted():
    assert not found(films([50], [0.06], fwhm_error=0.002))


def test_each_systems_lone_width_is_judged_by_itself():
    evidence = Evidence.of_widths(alloys("CuZr NiNb WTa"), [0.06, 0.45, 0.5])
    assert found(evidence).keys() == {0, 2}


def test_no_public_spot_is_an_outlier(wafers):
    assert not found(Evidence.joined(*wafers.values()))
