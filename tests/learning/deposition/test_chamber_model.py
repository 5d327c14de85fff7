import pytest

from alloyloop.learning.deposition import logbook
from tests import examples
from tests.learning.deposition.labs import chamber_with_history, deposited, dialled, predicted

USUAL = dialled(100, 50, 20)


def runs_of(lab, chamber):
    with lab.database.reading() as db:
        return logbook.read(db, chamber["id"]).runs


def test_a_viewer_gets_the_film_with_intervals(lab):
    chamber = chamber_with_history(lab)
    lab.work()
    guns = {name.lower(): setting for name, setting in USUAL.items()}
    path = f"/chambers/{chamber['id']}/predict"
    reply = lab.post(path, {"guns": guns}, headers=lab.token("viewer", "guest"))
    film = deposited(lab, chamber["id"], USUAL, 99)["measurements"][0]["at_percent"]
    assert reply["current"]
    for element, estimate in reply["at_percent"].items():
        assert estimate["low"] < film[element] < estimate["high"] < estimate["low"] + 10
    assert "of the last 2 runs" in lab.get(f"/chambers/{chamber['id']}/model")["scores"]["accuracy"]


def test_bad_settings_are_refused_and_absurd_ones_answered_with_a_note(lab):
    chamber = chamber_with_history(lab)
    path = f"/chambers/{chamber['id']}/predict"
    assert lab.refused(path, {"guns": {"G9": {"power_w": 5}}})[0] == "guns.G9"
    assert lab.refused(path, {"guns": dialled(0)})[0] == "guns"
    reply = predicted(
        lab, chamber, {"G1": {"power_w": 1e9, "angle": -1e30}, "G2": {"power_w": 1e-9}}
    )
    assert "outside its target's safe range" in reply["notes"][0]
    assert sum(estimate["value"] for estimate in reply["at_percent"].values()) == pytest.approx(100)


def test_only_measured_films_of_good_runs_teach_it(lab):
    chamber = chamber_with_history(lab)
    before = predicted(lab, chamber, USUAL)["at_percent"]
    wrong = examples.wds(Ti=90, Fe=5, Sb=5)
    for extra in [
        {"measurements": [], "nominal_at_percent": "Ti90Fe5Sb5"},
        {"measurements": [wrong | {"technique": "model"}]},
        {"measurements": [wrong], "failed": True},
        {"measurements": [wrong], "excluded": True},
    ]:
        lab.post("/samples", deposited(lab, chamber["id"], USUAL) | extra)
    assert predicted(lab, chamber, USUAL)["at_percent"] == before


def test_a_model_of_the_old_target_is_never_used(lab):
    chamber = chamber_with_history(lab)
    lab.work()
    change = {"target": "Cu", "power_w": {"min": 5, "max": 60}}
    lab.post(f"/guns/{chamber['guns'][1]['id']}/targets", change)
    stale = lab.post(f"/chambers/{chamber['id']}/predict", {"guns": USUAL})
    assert (stale["current"], stale["at_percent"]) == (False, None)
    lab.post("/make", {"chamber_id": chamber["id"], "at_percent": "TiCu"}, expect=409)
    assert list(predicted(lab, chamber, USUAL)["at_percent"]) == ["Ti", "Cu", "Sb"]
    assert runs_of(lab, chamber)[0].targets["G2"].at_percent == {"Fe": 100}


def test_a_wild_run_is_flagged_on_its_page(lab):
    chamber = chamber_with_history(lab)
    wild = deposited(lab, chamber["id"], dialled(100, 12, 20), 50)
    wild["deposition"]["guns"] = USUAL
    sample = lab.post("/samples", wild)
    lab.work()
    assert "G2 gave about" in lab.html(f"/samples/{sample['id']}")
    assert "set this run aside" not in lab.html(f"/samples/{sample['id'] - 1}")


def test_thickness_and_quartz_rates_reach_the_model(lab):
    chamber = lab.post("/chambers", examples.chamber())
    thickness = {"kind": "property", "name": "thickness", "value": 90}
    timed = examples.run(chamber["id"], thickness, G1=100)
    timed["deposition"]["duration_min"] = 30
    monitored = examples.run(chamber["id"], G2=50)
    monitored["deposition"]["guns"]["G2"]["rate_nm_min"] = 2.5
    lab.post("/samples/batch", {"samples": [timed, monitored]})
    assert runs_of(lab, chamber)[1].quartz_nm_per_min == {"G2": 2.5}
    growth = predicted(lab, chamber, dialled(100))["growth_nm_min"]
    assert growth["value"] == pytest.approx(3, rel=0.05)


@pytest.mark.parametrize(
    ("substrate", "corrected", "distrusted"),
    [
        ("Si(100)", None, {"Si"}),
        ("fused quartz", False, {"Si"}),
        ("Si(100)", True, set()),
        ("MgO", None, set()),
        ("Kapton, 25 µm", None, set()),
    ],
)
def test_a_substrate_that_shares_an_element_with_a_gun(lab, substrate, corrected, distrusted):
    chamber = lab.post("/chambers", examples.chamber("Ti", "Fe", "Si"))
    run = examples.run(
        chamber["id"], examples.wds(Ti=40, Si=60) | {"thin_film_corrected": corrected}
    )
    run["deposition"]["substrate"] = substrate
    lab.post("/samples", run)
    assert runs_of(lab, chamber)[0].substrate == distrusted


def test_a_wild_run_changes_nothing_until_it_is_confirmed(lab):
    chamber = chamber_with_history(lab)
    before = predicted(lab, chamber, USUAL)["at_percent"]["Fe"]["value"]
    wild = deposited(lab, chamber["id"], dialled(100, 12, 20), 50)
    wild["deposition"]["guns"] = USUAL
    sample = lab.post("/samples", wild)
    assert predicted(lab, chamber, USUAL)["at_percent"]["Fe"]["value"] == pytest.approx(
        before, abs=0.2
    )
    lab.post(f"/samples/{sample['id']}/confirm")
    lab.work()
    assert lab.get(f"/samples/{sample['id']}")["flags"] is None
    assert lab.get(f"/chambers/{chamber['id']}/model")["scores"]["wild_runs"] == []


def test_a_filled_down_reading_is_set_aside(lab):
    chamber = lab.post("/chambers", examples.chamber())
    first = deposited(lab, chamber["id"], USUAL)
    lab.post("/samples", first)
    alone = predicted(lab, chamber, dialled(40, 120, 20))["at_percent"]
    copies = [
        deposited(lab, chamber["id"], dialled(20 + 4 * i, 140 - 4 * i, 20), i)
        | {"measurements": first["measurements"]}
        for i in range(1, 30)
    ]
    lab.post("/samples/batch", {"samples": copies})
    assert predicted(lab, chamber, dialled(40, 120, 20))["at_percent"] == alone
    assert "30 runs at different powers" in lab.get("/samples/2")["flags"][0]


def test_an_impossible_thickness_gives_no_rate(lab):
    chamber = chamber_with_history(lab)
    run = examples.run(chamber["id"], G1=100)
    run["deposition"] |= {"duration_min": 1e9, "thickness_nm": 1e-9}
    lab.post("/samples", run)
    assert predicted(lab, chamber, USUAL)["growth_nm_min"] is None
    tiny = {"at_percent": "TiFe", "thickness_nm": 5e-324}
    assert lab.refused(f"/chambers/{chamber['id']}/recipe", tiny)[0] == "thickness_nm"


def test_thin_films_that_read_low_teach_it(lab):
    chamber = lab.post("/chambers", examples.chamber("Ta", "Zr"))

    def log(**reading):
        return lab.post(
            "/samples", examples.run(chamber["id"], examples.wds(**reading), G1=60, G2=60)
        )

    for total in (0.38, 0.41, 0.4, 0.43):
        log(Ta=79 * total, Zr=21 * total + 0.1)
    missing, mistyped = log(Ta=31.6), log(Ta=3.16, Zr=8.4)
    film = predicted(lab, chamber, dialled(60, 60))["at_percent"]
    assert film["Ta"]["value"] == pytest.approx(79, abs=1.5)
    assert "since it lacks Zr" in " ".join(missing["flags"])
    assert "films like it about 41%" in lab.get(f"/samples/{mistyped['id']}")["flags"][-1]


def test_an_untreated_pieces_reading_teaches_its_parents_run(lab):
    chamber = lab.post("/chambers", examples.chamber("Ta", "Zr"))
    parent = lab.post("/samples", examples.run(chamber["id"], G1=60, G2=60))
    [piece] = lab.post(f"/samples/{parent['id']}/pieces", {"samples": [{"name": "a"}]})["samples"]
    lab.work()
    lab.post(f"/samples/{piece['id']}/measurements", examples.wds(Ta=79, Zr=21))
    assert predicted(lab, chamber, dialled(60, 60))["at_percent"]["Ta"]["value"] > 75


def test_a_flow_outside_the_chambers_range_is_flagged_and_a_far_one_is_set_aside(lab):
    ranges = {"gas_flows": {"n2_flow_sccm": {"min": 1, "max": 20}}}
    chamber = lab.post("/chambers", examples.chamber() | ranges)["id"]
    ids = {}
    for sccm in 0, 20, 22, 200:
        run = examples.run(chamber, name=f"{sccm} sccm")
        run["deposition"]["conditions"] = {"n2_flow_sccm": sccm}
        sample = lab.post("/samples", run)
        flag = f"N₂ flowed at {sccm} sccm, outside the chamber's range of 1 to 20 sccm."
        assert sample["flags"] == ([flag] if sccm > 20 else None)
        ids[sccm] = sample["id"]

    def set_aside():
        with lab.database.reading() as db:
            return [run.sample_id for run in logbook.read(db, chamber).set_aside]

    assert set_aside() == [ids[200]]
    lab.post(f"/samples/{ids[200]}/confirm")
    assert not set_aside() and not lab.get(f"/samples/{ids[200]}")["flags"]


def test_a_pressure_in_the_wrong_unit_is_flagged_and_set_aside(lab):
    run = examples.run(lab.post("/chambers", examples.chamber())["id"])
    run["deposition"]["pressure_mtorr"] = 3000
    assert lab.post("/samples", run)["flags"][0].startswith("3000 mTorr is far above")
    with lab.database.reading() as db:
        assert not logbook.read(db, 1).runs
