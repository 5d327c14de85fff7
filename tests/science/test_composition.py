import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from alloyloop.errors import BadInput
from alloyloop.science.composition import (
    elements_in,
    formula,
    from_wt_percent,
    normalised,
    parse_formula,
)
from alloyloop.science.elements import SYMBOLS


@pytest.mark.parametrize(
    ("text", "amounts"),
    [
        ("TiFeSb", {"Ti": 1, "Fe": 1, "Sb": 1}),
        ("Ti-Fe-Sb", {"Ti": 1, "Fe": 1, "Sb": 1}),
        ("(Ti,V,Ta)FeSb", {"Ti": 1, "V": 1, "Ta": 1, "Fe": 3, "Sb": 3}),
        ("Ta60Zr40", {"Ta": 60, "Zr": 40}),
        ("Ta₆₀Zr₄₀", {"Ta": 60, "Zr": 40}),
        ("Ta0,6 Zr0,4", {"Ta": 60, "Zr": 40}),
        ("Ta: 60 at.%, Zr: 40 at.%", {"Ta": 60, "Zr": 40}),
        ("(Fe50Co50)80B20", {"Fe": 40, "Co": 40, "B": 20}),
        ("(FeCo)80B20", {"Fe": 40, "Co": 40, "B": 20}),
    ],
)
def test_formulas_as_people_write_them(text, amounts):
    assert parse_formula(text) == pytest.approx(normalised(amounts))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Xx50Ti50", "not an element"),
        ("tifesb", "Cannot read"),
        ("Ti-5", "Cannot read"),
        ("Fe 50 wt%", "Cannot read"),
        ("(TiV", "never closed"),
        ("Ca(OH)2", "unclear"),
        ("AlOx", "leaves an amount open"),
        ("Ti64", "one element"),
        ("Py", "not an element"),
        ("", "at least one element"),
    ],
)
def test_bad_formulas_name_the_cause(text, cause):
    with pytest.raises(BadInput, match=cause):
        parse_formula(text)


@given(st.dictionaries(st.sampled_from(SYMBOLS), st.floats(1, 100), min_size=1, max_size=8))
def test_a_written_formula_reads_back(amounts):
    film = normalised(amounts)
    assert parse_formula(formula(film, 4)) == pytest.approx(film, abs=1e-3)


def test_nitinol_by_weight_is_equiatomic():
    assert from_wt_percent({"Ni": 55.08, "Ti": 44.92})["Ni"] == pytest.approx(50, abs=0.01)


@pytest.mark.parametrize(
    "name",
    [
        *("Ti6Al4V", "Ti-6Al-4V", "Ti 6Al 4V", "TiAl6V4", "Ti6Al7Nb", "Ti3Al2.5V", "Ti15Mo"),
        *("Zr2.5Nb", "Al0.5Cu", "Al1Si", "AlSi10Mg", "NiV7", "WTi10", "Ti-48Al-2Cr-2Nb", "Ni-3Al"),
    ],
)
def test_a_trade_name_is_refused_with_formulas_that_can_be_typed_in_its_place(name):
    with pytest.raises(BadInput, match="trade name") as refusal:
        parse_formula(name)
    offered = re.findall(r"write (.*?)\.(?: |$)", str(refusal.value))
    assert len(offered) == (2 if "-" in name else 3)
    assert all(parse_formula(one).keys() <= elements_in(name) for one in offered)


def test_the_formula_offered_for_a_name_by_weight_is_in_atoms():
    with pytest.raises(BadInput, match=r"Ti86.2 Al10.2 V3.6\. .*Ti90 Al6 V4\. .*Ti6Al4V1\."):
        parse_formula("Ti6Al4V")


@pytest.mark.parametrize(
    "text",
    [
        *(
            "TiN",
            "Al2O3",
            "TiFeSb",
            "Co2MnGa",
            "Ni3Al",
            "Nb3Sn",
            "Fe3Si",
            "Cu5Zr",
            "TiAl3",
            "MoSi2",
        ),
        *("Nd2Fe14B", "Fe16N2", "Ti3SiC2", "ThMn12", "TiCo2Sn", "TiNi1.05Sn", "Fe0.5Co0.5Si"),
        *("Al0.5CoCrFeNi", "AlCoCrFeNi2.1", "Ta99W", "CuZr99", "DyFe2", "Ta100", "Ti 99.99", "N2"),
    ],
)
def test_a_plain_formula_is_no_trade_name(text):
    atoms = {e: float(n or 1) for e, n in re.findall(r"([A-Z][a-z]?) ?([\d.]*)", text)}
    assert parse_formula(text) == pytest.approx(normalised(atoms))
