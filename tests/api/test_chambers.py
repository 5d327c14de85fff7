from tests.examples import TILT, chamber, run, wds

NIOBIUM = {"target": "Nb", "power_w": {"min": 5, "max": 100}}


def flagged(lab):
    return [sample["name"] for sample in lab.get("/samples", flagged=True)["items"]]


def test_runs_keep_the_target_of_their_day(lab):
    lab.post("/chambers", chamber())
    lab.post("/samples", run(1, wds(Ti=50, Sb=50), name="before", deposited_at="2026-02-01"))
    lab.post("/samples", run(1, wds(Nb=50, Sb=50), name="after", deposited_at="2026-04-01"))
    lab.post("/samples", run(1, wds(Ti=50, Sb=50), name="undated"))
    assert flagged(lab) == ["after"]

    gun = lab.post("/guns/1/targets", NIOBIUM | {"mounted_at": "2026-03-01"})["guns"][0]
    lab.post("/samples", run(1, wds(Nb=50, Sb=50), name="undated, entered since"))
    assert (gun["target"]["at_percent"], flagged(lab)) == ({"Nb": 100}, [])

    lab.post(f"/targets/{gun['target']['id']}/archive")
    assert flagged(lab) == ["undated, entered since", "after"]


def test_a_target_change_needs_the_new_safe_range(lab):
    lab.post("/chambers", chamber())
    assert lab.refused("/guns/1/targets", {"target": "Sb"})[0] == "power_w"


def test_renaming_a_gun_keeps_its_runs(lab):
    lab.post("/chambers", chamber())
    lab.post("/samples", run(1))
    edit = chamber("Ti", "Fe", "Sb", "Ta90W10") | {"version": 1}
    edit["guns"][0]["name"] = "North"
    assert len(lab.call("PUT", "/chambers/1", edit)["guns"]) == 4
    assert list(lab.get("/samples/1")["deposition"]["guns"]) == ["North", "G3"]
    assert lab.get("/chambers/1/history")[0]["before"]["gun 1 name"] == "G1"


def test_an_edit_begun_before_a_target_change_is_refused(lab):
    lab.post("/chambers", chamber())
    lab.post("/guns/1/targets", NIOBIUM)
    lab.call("PUT", "/chambers/1", chamber() | {"version": 1}, expect=409)


def test_impossible_hardware_is_refused(lab):
    twins, backwards = chamber(), chamber()
    twins["guns"][1]["name"] = "g1"
    backwards["guns"][2]["power_w"] = {"min": 50, "max": 5}
    assert lab.refused("/chambers", twins)[0] == "guns.1.name"
    assert lab.refused("/chambers", backwards)[0] == "guns.2.power_w.max"


def test_two_chambers_in_use_cannot_share_a_name(lab):
    first = lab.post("/chambers", chamber())
    assert "already a chamber" in str(lab.post("/chambers", chamber(name="ORION"), expect=409))
    lab.post(f"/chambers/{first['id']}/archive")
    lab.post("/chambers", chamber())
    lab.post(f"/chambers/{first['id']}/archive?undo=true", expect=409)


def test_a_retired_chamber_keeps_its_samples_and_takes_no_more(lab):
    orion = lab.post("/chambers", chamber())
    sample = lab.post("/samples", run(orion["id"]))
    spec = {"kind": "recipe", "name": "A", "chamber_id": orion["id"], "target_at_percent": "TiSb"}
    campaign = lab.post("/campaigns", spec)
    lab.post(f"/chambers/{orion['id']}/archive")
    assert (lab.get("/chambers"), len(lab.get("/chambers", retired=True))) == ([], 1)
    assert lab.get(f"/campaigns/{campaign['id']}")["status"] == "paused"
    assert "is retired" in lab.refused("/samples", run(orion["id"]))[1]
    edit = {"version": sample["version"], "deposition": sample["deposition"] | {"duration_min": 5}}
    lab.call("PATCH", f"/samples/{sample['id']}", edit)
    assert "Bring it back" in lab.html(f"/chambers/{orion['id']}")

    resume = f"/campaigns/{campaign['id']}/status", {"status": "active"}
    assert "is retired" in lab.post(*resume, expect=409)["detail"][0]["message"]
    lab.post(f"/chambers/{orion['id']}/archive?undo=true")
    assert lab.post(*resume)["status"] == "active"


def test_a_new_target_keeps_the_supplys_step(lab):
    entry = chamber()
    entry["guns"][0]["power_w"] = {"min": 5, "max": 150, "step": 5}
    gun = lab.post("/chambers", entry)["guns"][0]
    changed = lab.post(
        f"/guns/{gun['id']}/targets", {"target": "Cu", "power_w": {"min": 5, "max": 60}}
    )
    assert changed["guns"][0]["target"]["power_w"]["step"] == 5


def test_an_aim_outside_the_tilt_range_is_refused(lab):
    entry = chamber()
    entry["guns"][0]["angle"] = TILT | {"aimed": 60}
    assert lab.refused("/chambers", entry)[0] == "guns.0.angle.aimed"


def test_a_chamber_says_which_conditions_its_run_form_shows(lab):
    lab.post("/conditions", {"name": "bias_v", "unit": "V", "of": "deposition"})
    orion = lab.post("/chambers", chamber() | {"conditions": ["BIAS_V"]})
    edit = chamber() | {"version": orion["version"]}
    assert lab.call("PUT", f"/chambers/{orion['id']}", edit)["conditions"] == ["bias_v"]
    assert "asks for bias v" in lab.html(f"/chambers/{orion['id']}")
    wrong = chamber(name="B") | {"conditions": ["anneal_duration_min"]}
    assert lab.refused("/chambers", wrong)[0] == "conditions"
