"""Searches over composition and process together."""

import csv
import io

import numpy as np
import pytest

from alloyloop.demo import steps
from alloyloop.lab.tables.campaigns import Recommendation
from alloyloop.learning.search.dimensions import MAX_HELD
from tests import examples
from tests.learning.search.searches import film, findings, picks, start, value

LOWEST = [{"property": "resistivity", "goal": "min"}]
ANNEAL = {"name": "anneal_temperature_c", "min": 300, "max": 800, "step": 25}


def grown(formula, resistivity, **conditions):
    return film(formula, value("resistivity", resistivity), deposition={"conditions": conditions})


def add(lab, samples):
    lab.post("/samples/batch", {"samples": samples})


def test_a_condition_that_is_not_searched_is_modelled_named_and_held(lab):
    celsius = [25, 200, 25, 400, 600, 25] * 4
    add(
        lab,
        [
            grown(f"Ta{95 - 3 * i}Zr{5 + 3 * i}", 200 - t / 5, temperature_c=t)
            for i, t in enumerate(celsius)
        ],
    )
    campaign = start(lab, objectives=LOWEST)
    found = findings(lab, campaign)
    [objective] = found["objectives"]
    assert objective["held_out"]["skill"] > 0.9 and objective["explained_by"]["temperature_c"] > 0.7
    assert found["held"] == picks(lab, campaign)[0]["conditions"] == {"temperature_c": 25}
    asked = {"compositions": ["Ta50Zr50"]}
    for given, expected in ({}, 195), ({"temperature_c": 400}, 120):
        reply = lab.post(f"/campaigns/{campaign}/predict", asked | {"conditions": given})
        assert reply["properties"][0]["resistivity"]["value"] == pytest.approx(expected, abs=5)
    unknown = asked | {"conditions": {"pressure_mtorr": 3}}
    assert lab.refused(f"/campaigns/{campaign}/predict", unknown)[0] == "conditions.pressure_mtorr"
    curve = lab.post(f"/campaigns/{campaign}/map", {"along": "temperature_c"})
    assert [curve["conditions"][at]["temperature_c"] for at in (0, -1)] == [25, 600]
    page = lab.html(f"/campaigns/{campaign}")
    assert "Substrate temperature</strong> explains" in page and "predictions assume" in page
    assert "/make?sample_id=" in page
    assert "resistivity against Substrate temperature" in lab.html(f"/campaigns/{campaign}/maps")


def with_logged_conditions(lab, count):
    """Thirty films with a peak at Ta50Zr50, and conditions of which only the first matters."""
    names, rng = [f"dial_{at}" for at in range(count)], np.random.default_rng(0)
    for name in names:
        lab.post("/conditions", {"name": name, "of": "deposition", "unit": ""})
    samples = []
    for zr in range(5, 95, 3):
        dials = dict(zip(names, rng.uniform(size=count).tolist(), strict=True))
        resistivity = 100 + 80 * np.exp(-(((zr - 50) / 15) ** 2)) + 60 * dials["dial_0"]
        samples.append(grown(f"Ta{100 - zr}Zr{zr}", resistivity, **dials))
    add(lab, samples)
    return start(lab, objectives=LOWEST)


def test_conditions_with_no_effect_do_not_hide_the_composition_or_the_one_that_matters(lab):
    campaign = with_logged_conditions(lab, 20)
    [objective] = findings(lab, campaign)["objectives"]
    assert list(objective["explained_by"]) == ["dial_0"]
    asked = {"compositions": ["Ta90Zr10", "Ta50Zr50"], "conditions": {"dial_0": 0.5}}
    predicted = lab.post(f"/campaigns/{campaign}/predict", asked)["properties"]
    assert [one["resistivity"]["value"] for one in predicted] == pytest.approx([130, 210], abs=6)


def test_conditions_past_the_most_that_a_model_takes_are_named(lab):
    campaign = with_logged_conditions(lab, MAX_HELD + 1)
    [name] = findings(lab, campaign)["not_modelled"]
    assert f"vary least: {name.replace('_', ' ')}." in lab.html(f"/campaigns/{campaign}")


def test_an_anneal_is_searched_on_pieces_of_a_film_that_the_lab_has(lab):
    parent = lab.post("/samples", film("Cu50Zr50", examples.wds(Cu=51, Zr=49)))["id"]
    lab.post("/conditions", {"name": "gas", "of": "treatment", "choices": ["vacuum", "Ar"]})
    fixed = {"elements": "Cu Zr", "step_at_percent": None, "candidates": ["Cu50Zr50"]}
    campaign = start(lab, **fixed, objectives=LOWEST, conditions=[ANNEAL, {"name": "GAS"}])
    tried = []
    for _ in range(4):
        for pick in picks(lab, campaign):
            assert pick["prediction"]["on_hand"]["sample_id"] == parent
            piece = lab.post(f"/recommendations/{pick['id']}/piece")
            assert piece["parent_id"] == parent
            celsius, gas = pick["conditions"]["anneal_temperature_c"], pick["conditions"]["gas"]
            result = 50 + ((celsius - 475) / 30) ** 2 + 30 * (gas == "Ar")
            lab.post(f"/recommendations/{pick['id']}/results", {"values": {"resistivity": result}})
            tried.append((celsius, gas))
    assert len(set(tried)) == 12 and (475, "vacuum") in tried
    assert lab.http.post(f"/api/v1/recommendations/{pick['id']}/piece").status_code == 409
    [best] = [point for point in findings(lab, campaign)["points"] if point["on_front"]]
    assert best["conditions"] == {"anneal_temperature_c": 475, "gas": "vacuum"}
    page = lab.html(f"/campaigns/{campaign}")
    assert "treat a piece of" in page and "Composition by round" not in page
    assert "against gas" in lab.html(
        f"/campaigns/{campaign}/maps?conditions.anneal_temperature_c=500"
    )


def test_results_posted_for_a_pick_are_of_a_film_made_as_picked(lab):
    searched = [ANNEAL, {"name": "thickness_nm", "choices": [2, 5]}]
    searched.append({"name": "measurement_temperature_k", "choices": [10]})
    campaign = start(lab, elements="W", objectives=LOWEST, conditions=searched)
    job, other, _ = picks(lab, campaign) and lab.post(f"/campaigns/{campaign}/batch")["jobs"]
    lab.post(f"/recommendations/{job['recommendation_id']}/results", {"values": {"resistivity": 9}})
    assert findings(lab, campaign)["points"][0]["conditions"] == job["conditions"]
    lab.post("/samples", {"name": "not annealed", "recommendation_id": other["recommendation_id"]})
    path = f"/api/v1/recommendations/{other['recommendation_id']}/results"
    assert "has none logged" in lab.http.post(path, json={"values": {"resistivity": 9}}).text


def import_job_table(lab, campaign):
    """Take the picks, add a result to each row of their table, and import it."""
    jobs = picks(lab, campaign) and lab.post(f"/campaigns/{campaign}/batch")["jobs"]
    table = lab.http.get(f"/api/v1/campaigns/{campaign}/batch.csv").content.decode("utf-8-sig")
    header, *rows = table.splitlines()
    lines = [f"{header},resistivity (µΩ cm)", *(f"{row},{90 + n}" for n, row in enumerate(rows))]
    file = {"file": ("jobs.csv", "\n".join(lines))}
    stored = lab.post("/imports", files=file)
    assert lab.post("/imports/preview", files=file)["counts"]["unchanged_samples"] == len(jobs)
    found = lab.get("/samples", import_id=stored["id"])["items"]
    by_pick = {sample["recommendation_id"]: sample for sample in found}
    return [(job, by_pick[job["recommendation_id"]]) for job in jobs]


@pytest.mark.parametrize("source", ["measured", "computed"])
def test_a_job_table_with_conditions_comes_back_as_an_import(lab, source):
    lab.post("/conditions", {"name": "gas", "of": "treatment", "choices": ["vacuum", "Ar"]})
    lab.post("/conditions", {"name": "power", "of": "deposition", "unit": "W"})
    chosen = {"temperature_c": [25, 300], "thickness_nm": [2, 5], "pressure_mtorr": [3, 9]}
    chosen |= {"power": [0, 20], "substrate": ["Si", "MgO"], "measurement_temperature_k": [10]}
    searched = [ANNEAL, {"name": "gas"}, *({"name": n, "choices": c} for n, c in chosen.items())]
    campaign = start(lab, elements="W", objectives=LOWEST, conditions=searched, source=source)
    made = import_job_table(lab, campaign)
    points = findings(lab, campaign)["points"]
    assert [point["conditions"] for point in points] == [job["conditions"] for job, _ in made]
    assert [sample["properties"]["resistivity"]["value"] for _, sample in made] == [90, 91, 92]
    assert not lab.get(f"/campaigns/{campaign}/batch", incomplete=True)["jobs"]


def test_an_imported_job_has_the_stack_and_treatments_of_its_pick(lab):
    history = {"layers": "*Ta60Zr40(5)/CoFeB(1)/AlOx(2)"}
    history["treatments"] = [{"name": "etch"}, {"conditions": {"anneal_temperature_c": 300}}]
    first = lab.post("/samples", film("Ta60Zr40", value("resistivity", 200), **history))
    for job, sample in import_job_table(lab, start(lab, objectives=LOWEST, conditions=[ANNEAL])):
        assert sample["conditions"] == first["conditions"] | job["conditions"]
        assert (sample["step"], "resistivity" in sample["properties"]) == (2, True)


def test_listed_conditions_come_back_as_given_and_survive_the_form(lab):
    listed = [
        {
            "at_percent": {"Ta": ta, "Zr": 100 - ta},
            "conditions": {"temperature_c": t, "substrate": s},
        }
        for ta, t, s in [(60, 25.5, "Si"), (60, 400, "Si"), (40, 400, "MgO")]
    ]
    campaign = start(lab, step_at_percent=None, candidates=listed, objectives=LOWEST)
    add(lab, [grown("Ta60Zr40", 100, temperature_c=400, substrate="Si")])
    left = [{key: pick[key] for key in listed[0]} for pick in picks(lab, campaign)]
    assert len(left) == 2 and listed[0] in left and listed[2] in left
    typed = (
        lab.html(f"/campaigns/{campaign}/edit").split("<textarea")[1].split(">")[1].split("<")[0]
    )
    form = {"kind": "property", "name": "Again", "elements.": "Ta Zr", "candidates": typed}
    form |= {"objectives[0].property": "resistivity", "objectives[0].goal": "min"}
    path = lab.submit("/campaigns", form).headers["HX-Redirect"]
    assert lab.get(path)["spec"]["candidates"] == listed


def test_each_state_and_measurement_temperature_is_a_result_of_its_own(lab):
    cold, warm = (
        value("resistivity", r, conditions={"measurement_temperature_k": k})
        for k, r in [(10, 5), (300, 50)]
    )
    sample = lab.post("/samples", film("Ta", cold, warm, value("thickness", 20)))["id"]
    lab.post(f"/samples/{sample}/treatments", {"conditions": {"anneal_temperature_c": 400}})
    lab.post(f"/samples/{sample}/measurements", value("resistivity", 30))
    both = [*LOWEST, {"property": "thickness", "goal": "max"}]
    points = findings(lab, start(lab, objectives=both))["points"]
    assert sorted((p["step"], *p["values"]) for p in points) == [
        (0, 5, 20),
        (0, 50, 20),
        (1, 30, None),
    ]


def test_calculations_guide_a_measured_campaign_at_their_usual_settings(lab):
    computed = [
        film(f"Ta{100 - zr}Zr{zr}", value("resistivity", 9 + abs(zr - 70)), process="computed")
        for zr in range(0, 101, 10)
    ]
    hot = value("resistivity", 1, conditions={"measurement_temperature_k": 900})
    add(lab, [*computed, film("Ta90Zr10", hot, process="computed")])
    campaign = start(lab, objectives=LOWEST)
    first = picks(lab, campaign)[0]
    assert (first["prediction"]["role"], first["at_percent"]["Zr"]) == ("calculated", 70)
    add(lab, [grown(f"Ta{100 - zr}Zr{zr}", 100 + 3 * abs(zr - 70)) for zr in (0, 20, 40, 100)])
    pairs = findings(lab, campaign)["objectives"][0]["calculations"]
    assert pairs["count"] == 11 and pairs["correlation"] > 0.7
    assert picks(lab, campaign)[0]["at_percent"]["Zr"] == 70
    assert "Measured against calculated" in lab.html(f"/campaigns/{campaign}")


def test_the_export_sets_each_result_beside_its_prediction(lab):
    add(lab, [grown(f"Ta{100 - zr}Zr{zr}", 100 + zr, temperature_c=25) for zr in (20, 50, 90)])
    campaign = start(lab, objectives=[*LOWEST, {"property": "sha", "goal": "max_abs"}])
    pick = picks(lab, campaign)[0]
    results = {"values": {"resistivity": 99, "sha": -0.1}}
    author = lab.post(f"/recommendations/{pick['id']}/results", results)["created_by"]
    text = lab.http.get(f"/api/v1/campaigns/{campaign}/results.csv").content.decode("utf-8-sig")
    *before, made = csv.DictReader(io.StringIO(text))
    assert [row["round"] for row in [*before, made]] == ["0", "0", "0", "1"]
    predicted = pick["prediction"]["properties"]["resistivity"]["value"]
    assert float(made["predicted resistivity [µΩ cm]"]) == predicted
    assert (made["sha"], made["temperature_c [°C]"], made["on front"]) == ("-0.1", "25.0", "True")
    assert int(made["model version"]) > 0 and made["values entered by"] == author


def test_the_practice_labs_anneal_search_closes_in_on_its_value(lab):
    with lab.database.writing("Simulator") as db:
        steps.fill(db)
    for _ in range(2):
        for pick in picks(lab, 1):
            assert pick["prediction"]["on_hand"]["cut_a_piece"]
            with lab.database.writing("Simulator") as db:
                steps.simulate(db, db.get(Recommendation, pick["id"]))
    [best] = [point for point in findings(lab, 1)["points"] if point["on_front"]]
    assert best["values"][0] == pytest.approx(110, abs=16)


def test_a_pick_for_a_stack_is_logged_as_that_stack_and_offered_no_bare_film(lab):
    annealed = {"treatments": [{"conditions": {"anneal_temperature_c": 300}}]}
    add(lab, [film("W", value("resistivity", 200), layers="*W(3)/MgO(2)", **annealed), film("W")])
    campaign = start(lab, elements="W", objectives=LOWEST, conditions=[ANNEAL])
    pick = picks(lab, campaign)[0]
    assert pick["prediction"]["on_hand"] is None
    made = lab.post(f"/recommendations/{pick['id']}/results", {"values": {"resistivity": 9}})
    assert [layer["role"] for layer in made["layers"]] == ["film", "cap"]
    assert findings(lab, campaign)["points"][-1]["conditions"].keys() == {"anneal_temperature_c"}
