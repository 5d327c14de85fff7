"""A search takes its conditions as the lab means them, and says only what is so."""

import re

import pytest

from tests import examples
from tests.learning.search.searches import film, findings, picks, spec, start
from tests.learning.search.test_conditions import ANNEAL, LOWEST, add, grown


def timed_films(lab):
    """Their resistivity follows the thickness, which follows the duration."""
    steps = [{"thickness_nm": nm, "duration_min": nm / 2} for nm in (5, 10, 20, 40) * 3]
    add(lab, [grown("Ti50Fe50", 50 + 400 / one["thickness_nm"], **one) for one in steps])
    return {"elements": "Ti Fe", "objectives": LOWEST}


def test_a_search_over_thickness_does_not_hold_the_duration(lab):
    searched = [{"name": "thickness_nm", "min": 5, "max": 40, "step": 5}]
    campaign = start(lab, conditions=searched, **timed_films(lab))
    assert findings(lab, campaign)["held"] == {}
    asked = {"compositions": ["Ti50Fe50"], "conditions": {"thickness_nm": 40}}
    predicted = lab.post(f"/campaigns/{campaign}/predict", asked)["properties"][0]["resistivity"]
    assert 55 < predicted["low"] < 60 < predicted["high"] < 65


def test_a_searched_duration_reaches_the_recipe_and_the_run_form(lab):
    chamber = lab.post("/chambers", examples.chamber())["id"]
    searched = [{"name": "duration_min", "choices": [7]}]
    pick = picks(lab, start(lab, conditions=searched, **timed_films(lab)))[0]
    assert pick["conditions"] == {"duration_min": 7}
    assert "7&nbsp;min" in lab.html(f"/make?recommendation_id={pick['id']}")
    recipe = lab.post("/make", {"chamber_id": chamber, "recommendation_id": pick["id"]})
    assert recipe["conditions"]["duration_min"] == 7
    form = lab.html(f"/samples/new?recommendation_id={recipe['id']}")
    assert re.search(r'duration_min"[^>]* value="7"', form)


def test_the_letter_case_of_a_value_makes_no_other_choice(lab):
    grown_on = {"Si": 100, "SI": 100, "MgO": 200}
    add(
        lab,
        [
            grown(f"Ta{100 - zr}Zr{zr}", resistivity + zr / 10, substrate=substrate)
            for zr in (20, 40, 60)
            for substrate, resistivity in grown_on.items()
        ],
    )
    searched = [{"name": "substrate", "choices": ["si", "mgo"]}]
    campaign = start(lab, objectives=LOWEST, conditions=searched)
    found = findings(lab, campaign)
    assert found["conditions"][0]["choices"] == ["si", "mgo"]
    assert any(point["on_front"] for point in found["points"])
    asked = {"compositions": ["Ta50Zr50"], "conditions": {"substrate": "MgO"}}
    predicted = lab.post(f"/campaigns/{campaign}/predict", asked)["properties"][0]["resistivity"]
    assert predicted["value"] == pytest.approx(205, abs=5)


@pytest.mark.sqlite_only
def test_ranges_and_limits_that_cannot_be_meant_are_refused(lab):
    both = [{"name": name, "choices": [5, 9]} for name in ("thickness_nm", "duration_min")]
    for field, changes in {
        "conditions": {"conditions": both},
        "conditions.0.step": {"conditions": [ANNEAL | {"step": 600}]},
        "combinations.0.min": {"combinations": [{"elements": ["Ta"], "min": 120}]},
        "combinations.0.over": {"combinations": [{"elements": ["Ta"], "over": ["Ta"], "min": 2}]},
    }.items():
        assert lab.refused("/campaigns", spec(**changes))[0] == field


@pytest.mark.sqlite_only
def test_typed_values_are_never_joined_into_one_number(lab):
    def searching(typed):
        return spec(conditions=[{"name": "temperature_c", "choices": typed}])

    for typed in "300 400 500", "300,400,500", "300,400", "300, 400,500", "5,10", "2,4,6":
        field, message = lab.refused("/campaigns", searching(typed))
        assert (field, "semicolon" in message) == ("conditions.0.choices", True)
    meant = {"300, 400": [300, 400], "2,5": [2.5], "0,25": [0.25], "1,25; -3": [1.25, -3]}
    for typed, values in meant.items():
        assert (
            lab.post("/campaigns", searching(typed))["spec"]["conditions"][0]["choices"] == values
        )


def test_a_fixed_alloy_is_offered_a_piece_of_its_own_film(lab):
    others = [grown(f"Ta{100 - zr}Zr{zr}", 100 + zr, temperature_c=25) for zr in (10, 20, 30, 80)]
    add(lab, [grown("Ta51Zr49", 140, temperature_c=400), *others])
    fixed = {"candidates": ["TaZr"], "step_at_percent": None}
    campaign = start(lab, objectives=LOWEST, conditions=[ANNEAL], **fixed)
    for pick in picks(lab, campaign):
        assert pick["conditions"]["temperature_c"] == 400
        assert pick["prediction"]["on_hand"]["sample_id"] == 1
        assert pick["reason"].startswith("There is no best result yet")
    assert "likely better" not in lab.html(f"/campaigns/{campaign}").split("<alloy-plot")[0]


def test_a_fixed_alloys_film_is_offered_before_it_has_a_result(lab):
    others = [grown(f"Ta{100 - zr}Zr{zr}", 100 + zr, temperature_c=25) for zr in (10, 20, 30, 80)]
    add(lab, [film("Ta51Zr49", deposition={"temperature_c": 400}), *others])
    fixed = {"candidates": ["TaZr"], "step_at_percent": None}
    campaign = start(lab, objectives=LOWEST, conditions=[ANNEAL], **fixed)
    assert {pick["prediction"]["on_hand"]["sample_id"] for pick in picks(lab, campaign)} == {1}


def test_one_annealed_piece_does_not_make_an_anneal_usual(lab):
    add(lab, [grown(f"Ta{100 - zr}Zr{zr}", 100 + zr, duration_min=zr) for zr in range(10, 90, 10)])
    piece = {"name": "piece", "treatments": [{"conditions": {"anneal_temperature_c": 600}}]}
    piece["measurements"] = [{"kind": "property", "name": "resistivity", "value": 90}]
    lab.post("/samples/1/pieces", {"samples": [piece]})
    campaign = start(lab, objectives=LOWEST)
    assert findings(lab, campaign)["held"] == {"duration_min": 40}
