import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from alloyloop.errors import BadInput
from alloyloop.science.glass import maps, paper, priors, theories
from alloyloop.science.glass.alloys import Alloys, distance_to, grid
from alloyloop.science.glass.descriptors import THEORY_NAMES, WARD_NAMES
from alloyloop.science.glass.table import SYMBOLS

ALLOYS = [
    {"Co": 50, "V": 20, "Zr": 30},
    {"Fe": 80, "B": 20},
    {"Zr": 41.2, "Ti": 13.8, "Cu": 12.5, "Ni": 10, "Be": 22.5},
    {"Al": 40, "O": 60},
]
FROM_MATMINER = {
    "3-norm": [0.54288, 0.80415, 0.44295, 0.65421],
    "avg_dev CovalentRadius": [20.1, 15.36, 29.212, 26.4],
    "mode MeltingT": [1768.0, 1811.0, 2128.0, 54.8],
    "range Electronegativity": [0.55, 0.21, 0.58, 1.83],
    "mean NUnfilled": [5.3, 4.2, 4.725, 3.2],
    "frac d valence electrons": [0.70149, 0.68571, 0.62687, 0.0],
    "compound possible": [0.0, 0.0, 0.0, 1.0],
    "avg ionic char": [0.013811, 0.0017543, 0.011708, 0.1361],
    "Yang omega": [0.53819, 0.47964, 0.63585, 0.16672],
    "Yang delta": [0.105, 0.12585, 0.13561, 0.39791],
    "mean simul. packing efficiency": [0.00048765, 0.021997, 0.012316, -0.031971],
    "mean abs simul. packing efficiency": [0.014693, 0.021997, 0.017729, 0.031971],
    "dist from 1 clusters |APE| < 0.010": [0.020203, 0.094281, 0.048979, 0.094281],
    "dist from 5 clusters |APE| < 0.010": [0.058159, 0.22749, 0.062306, 0.18102],
}


def compositions(most):
    amounts = st.floats(1e-3, 100)
    return st.dictionaries(st.sampled_from(SYMBOLS), amounts, min_size=1, max_size=most)


def test_attributes_agree_with_matminer():
    names = [*WARD_NAMES, *THEORY_NAMES]
    found = dict(zip(names, paper.attributes(Alloys.of(ALLOYS)).T, strict=True))
    assert len(WARD_NAMES) == 145
    for name, expected in FROM_MATMINER.items():
        assert found[name] == pytest.approx(expected, rel=1e-4), name


@given(compositions(4))
def test_attributes_do_not_depend_on_scale_order_or_company(composition):
    changed = {element: 4 * amount for element, amount in reversed(composition.items())}
    alone = paper.attributes(Alloys.of([composition]))[0]
    assert np.isfinite(alone).all()
    assert paper.attributes(Alloys.of([*ALLOYS[:2], changed]))[2] == pytest.approx(alone, abs=1e-6)


@given(compositions(30), st.sampled_from(["sputtering", "melt-spinning"]))
def test_any_alloy_gets_finite_answers(composition, process):
    found = maps.layers(priors.load(process), Alloys.of([composition]))
    assert all(np.isfinite(layer).all() for layer in found.values())
    assert 0 <= found["likelihood"][0] <= 1
    assert 0 <= found["uncertainty"][0] <= 1


def test_yang_and_zhang_tell_a_glass_from_a_solid_solution():
    cantor = dict.fromkeys(["Co", "Cr", "Fe", "Mn", "Ni"], 20)
    assert theories.yang_zhang_glass(Alloys.of([ALLOYS[2], cantor])).tolist() == [True, False]


@pytest.mark.parametrize("bad", [{"Xx": 1}, {"Fe": -1}, {"Fe": 0}, {"Fe": np.nan}, {}])
def test_bad_compositions_are_refused(bad):
    with pytest.raises(BadInput):
        Alloys.of([bad])


def test_the_papers_grids():
    assert (len(grid(3, 50)), len(grid(3, 50, interior=True))) == (1326, 1176)


def test_distance_counts_elements_outside_the_system():
    known = Alloys.of([{"Co": 50, "Zr": 46, "B": 4}])
    points = np.array([[50, 50], [10, 90]])
    assert distance_to(known, ["Co", "Zr"], points, limit=20) == pytest.approx([8, 20])
    assert distance_to(known, ["Co", "Zr"], points, limit=5) == pytest.approx([5, 5])


def test_a_slice_shows_only_the_spots_that_lie_on_it():
    view = maps.Slice(["Zr", "Cu", "Ni"], {"Al": 10})
    on, off = {"Zr": 45, "Cu": 27, "Ni": 18, "Al": 10}, {"Zr": 50, "Cu": 30, "Ni": 20}
    rows, points = view.locate(Alloys.of([off, on]))
    assert rows.tolist() == [1]
    assert view.alloys(points).compositions() == [pytest.approx(on)]
