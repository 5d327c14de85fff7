import pytest

from alloyloop.demo.chamber import deposit
from alloyloop.lab.tables.campaigns import Recommendation
from alloyloop.learning.deposition import logbook
from tests import examples
from tests.learning.deposition.labs import picks, recipe_spec
from tests.science.deposition.berg import BergChamber

NITROGEN = {"gas_flows": {"n2_flow_sccm": {"max": 30}}}


def coater(lab, **more):
    guns = [
        {"name": e, "target": e, "power_w": {"min": 20, "max": 400}} for e in ("Ti", "Al", "Zr")
    ]
    return lab.post("/chambers", {"name": "Coater", "guns": guns} | more)


def as_sample(chamber, run):
    deposition = {
        "chamber_id": chamber["id"],
        "guns": {
            name: {"power_w": setting.power_w, "voltage_v": run.voltage_v[name]}
            for name, setting in run.settings.items()
        },
        "duration_min": run.duration_min,
        "conditions": {"n2_flow_sccm": run.flows_sccm.get("N", 0), "ar_flow_sccm": 20},
    }
    thickness = {"kind": "property", "name": "thickness", "value": run.thickness_nm}
    total = sum(run.film.values())
    film = examples.wds(**{e: 100 * share / total for e, share in run.film.items()})
    return {
        "name": f"R{run.sample_id}",
        "deposition": deposition,
        "measurements": [film, thickness],
    }


def test_a_nitride_from_its_first_recipe_to_on_target(lab):
    chamber, simulator = coater(lab, **NITROGEN), BergChamber(1)
    assert "n2_flow_sccm" in chamber["conditions"]
    campaign = lab.post("/campaigns", recipe_spec(chamber, "Ti25Al25N50", thickness_nm=100))
    for _ in range(3):
        [pick] = picks(lab, campaign)
        power_w = {name: setting["power_w"] for name, setting in pick["guns"].items()}
        run = simulator.deposit(power_w, {"N": pick["conditions"]["n2_flow_sccm"]})
        lab.post("/samples", as_sample(chamber, run) | {"recommendation_id": pick["id"]})
    [pick] = picks(lab, campaign)
    assert {"n2_flow_sccm", "ar_flow_sccm", "duration_min"} <= pick["conditions"].keys()
    assert "On target." in lab.html(f"/campaigns/{campaign['id']}")
    for page in ("/", f"/recommendations/{pick['id']}/run-sheet"):
        assert "N₂" in lab.html(page)
    asked = {
        "guns": pick["guns"],
        "conditions": {"n2_flow_sccm": pick["conditions"]["n2_flow_sccm"]},
    }
    reply = lab.post(f"/chambers/{chamber['id']}/predict", asked)
    assert reply["at_percent"]["N"]["value"] == pytest.approx(50, abs=3)
    assert reply["chance_poisoned"] > 0.8


def test_a_flow_that_is_asked_for_is_held_and_kept_in_range(lab):
    chamber = coater(lab, **NITROGEN)
    spec = recipe_spec(chamber, "TiAl", conditions={"n2_flow_sccm": 12})
    [pick] = picks(lab, lab.post("/campaigns", spec))
    assert (pick["conditions"]["n2_flow_sccm"], pick["prediction"]["reachable"]) == (12, True)
    assert "N" in pick["prediction"]["at_percent"]
    refusal = lab.refused("/campaigns", spec | {"conditions": {"n2_flow_sccm": 90}})
    assert refusal[0] == "conditions.n2_flow_sccm"


def timed_layers(lab, chamber, rates):
    layers = [
        {"role": "film" if gun == "G2" else "other", "chamber_id": chamber["id"]}
        | {"guns": {gun: {"power_w": 50}}, "thickness_nm": 2 * rate, "duration_min": 2}
        for gun, rate in rates.items()
    ]
    lab.post("/samples/batch", {"samples": [{"name": n, "layers": layers} for n in "ABC"]})
    lab.work()


def test_a_stack_gets_each_layers_settings_and_time_on_one_sheet(lab):
    chamber = lab.post("/chambers", examples.chamber("Ta", "Co20Fe60B20", "Pt"))
    timed_layers(lab, chamber, {"G1": 2, "G2": 1.5})
    stack = "Ta(3)/Co20Fe60B20(1)/MgO(2)/Ta(2)"
    assert "4. Ta, 2 nm" in lab.html(f"/make?at_percent={stack}")
    recipe = lab.post("/make", {"chamber_id": chamber["id"], "stack": stack})
    seed, film, oxide, cap = recipe["prediction"]["layers"]
    assert [list(layer["guns"]) for layer in (seed, film, oxide, cap)] == [
        ["G1"],
        ["G2"],
        [],
        ["G1"],
    ]
    assert (film["role"], film["guns"]) == ("film", recipe["guns"])
    nm = seed["conditions"]["duration_min"] * 2 * seed["guns"]["G1"]["power_w"] / 50
    assert nm == pytest.approx(3, rel=0.15)
    sheet = lab.html(f"/recommendations/{recipe['id']}/run-sheet")
    assert (sheet.count("Duration <strong"), sheet.count("No gun in this chamber")) == (3, 1)

    change = {"target": "W", "power_w": {"min": 5, "max": 150}}
    lab.post(f"/guns/{chamber['guns'][0]['id']}/targets", change)
    assert lab.get(f"/recommendations/{recipe['id']}")["status"] == "superseded"


def test_a_layer_with_no_shares_is_made_from_the_target_of_its_elements(lab):
    chamber = lab.post("/chambers", examples.chamber("Ta", "Co20Fe60B20", "Pt"))
    lab.work()
    for stack in "Ta(3)/CoFeB(1)/AlOx(2)", "*Ta(3)/CoFeB(1)/AlOx(2)":
        recipe = lab.post("/make", {"chamber_id": chamber["id"], "stack": stack})
        _, magnet, cap = recipe["prediction"]["layers"]
        assert (list(magnet["guns"]), magnet["reachable"]) == (["G2"], True)
        assert "are not given" in cap["notes"][0]
    field, message = lab.refused("/make", {"chamber_id": chamber["id"], "stack": "Ta(3)/TaPt(5)"})
    assert (field, "“TaPt” does not say" in message) == ("stack", True)


def test_a_recipes_own_thickness_teaches_nothing(lab):
    chamber = lab.post("/chambers", examples.chamber("Ta", "Co20Fe60B20", "Pt"))
    timed_layers(lab, chamber, {"G1": 2, "G2": 1.5})
    pick = lab.post("/make", {"chamber_id": chamber["id"], "at_percent": "Ta", "thickness_nm": 5})
    run = {"chamber_id": chamber["id"], "guns": pick["guns"], "conditions": pick["conditions"]}
    lab.post("/samples", {"name": "D", "recommendation_id": pick["id"], "deposition": run})
    with lab.database.reading() as db:
        *earlier, last = logbook.read(db, chamber["id"]).runs
    assert (len(earlier), last.thickness_nm) == (6, None)


def test_a_gun_that_is_set_by_current(lab):
    entry = examples.chamber("Ti", "Al")
    entry["guns"][1] |= {"supply": "pulsed_dc", "current_a": {"min": 0.05, "max": 0.35}}
    chamber = lab.post("/chambers", entry)
    guns = {"G1": {"power_w": 80}, "G2": {"current_a": 0.2}}
    run = {"name": "A", "deposition": {"chamber_id": chamber["id"], "guns": guns}}
    sample = lab.post("/samples", run | {"measurements": [examples.wds(Ti=50, Al=50)]})
    assert (sample["deposition"]["guns"], sample["flags"]) == (guns, None)
    campaign = lab.post(
        "/campaigns", recipe_spec(chamber, "TiAl", holds={"G2": {"current_a": 0.2}})
    )
    [pick] = picks(lab, campaign)
    assert "power_w" not in pick["guns"]["G2"]
    assert pick["guns"]["G1"]["power_w"] == pytest.approx(80, rel=0.15)
    for page in ("/", f"/campaigns/{campaign['id']}", f"/recommendations/{pick['id']}/run-sheet"):
        assert "0.2 A" in lab.html(page)
    guns["G1"] = {"current_a": 0.2}
    assert lab.refused("/samples", run)[0] == "deposition.guns.G1.power_w"


def test_the_practice_chamber_grows_a_stack_with_a_nitride_and_anneals_it(lab):
    chamber = coater(lab, **NITROGEN)
    lab.work()
    entry = {"stack": "Ti(3)/Ti25Al25N50(50)/MgO(2)", "conditions": {"anneal_temperature_c": 500}}
    recipe = lab.post("/make", entry | {"chamber_id": chamber["id"]})
    with lab.database.writing("tester") as db:
        film = deposit(db, db.get(Recommendation, recipe["id"]))
        assert [layer.role for layer in film.layers] == ["seed", "film", "cap"]
        assert film.film["N"] == pytest.approx(50, abs=3)
        assert film.conditions["anneal_temperature_c"] == 500
