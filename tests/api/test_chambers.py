from tests.examples import chamber, run, wds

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
