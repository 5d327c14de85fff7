"""A job table that comes back after its picks were logged some other way."""

import pytest

from tests import examples
from tests.learning.search.searches import film, picks, start

ANNEAL = {"name": "anneal_temperature_c", "choices": [500]}
HEATED = {"name": "temperature_c", "choices": [300]}


def job(lab, **spec):
    """A pick's id, and its job table with a result."""
    lowest = [{"property": "resistivity", "goal": "min"}]
    campaign = start(lab, objectives=lowest, batch_size=1, **spec)
    [pick] = picks(lab, campaign)
    lab.post(f"/campaigns/{campaign}/batch")
    table = lab.http.get(f"/api/v1/campaigns/{campaign}/batch.csv").content.decode("utf-8-sig")
    header, row = table.splitlines()
    return pick["id"], f"{header},resistivity (µΩ cm)\n{row},90"


def sent(table):
    return {"files": {"file": ("jobs.csv", table)}}


def resistivities(lab):
    return {
        one["name"]: one["properties"].get("resistivity", {}).get("value")
        for one in lab.get("/samples")["items"]
    }


def test_a_row_goes_to_the_run_that_was_logged_for_its_pick(lab):
    pick, table = job(lab, conditions=[HEATED])
    lab.post("/samples", {"name": "S-1", "recommendation_id": pick, "failed": True})
    lab.post("/imports/preview", **sent(table))  # its plan is kept, and must not be used
    run = {"name": "S-2", "recommendation_id": pick, "deposition": {"temperature_c": 310}}
    logged = lab.post("/samples", run)
    lab.post("/imports", **sent(table))
    assert resistivities(lab) == {"S-1": None, "S-2": 90}
    assert lab.get(f"/samples/{logged['id']}")["conditions"] == {"temperature_c": 310}
    again = lab.post("/imports/preview", **sent(table))
    assert again["counts"]["unchanged_samples"] == 1
    assert "logged for their picks: S-2" in str(again["problems"])


def test_a_row_goes_to_the_piece_that_was_cut_for_its_pick(lab):
    lab.post("/samples", film("Ta50Zr50", deposition={"temperature_c": 300}))
    fixed = {"candidates": ["Ta50Zr50"], "step_at_percent": None}
    pick, table = job(lab, conditions=[HEATED, ANNEAL], **fixed)
    piece = lab.post(f"/recommendations/{pick}/piece")
    lab.post("/imports", **sent(table))
    assert resistivities(lab) == {"Ta50Zr50": None, piece["name"]: 90}
    assert lab.get(f"/samples/{piece['id']}")["step"] == 1


def test_a_result_that_was_posted_is_not_counted_twice(lab):
    pick, table = job(lab, conditions=[HEATED, ANNEAL])
    lab.post(f"/recommendations/{pick}/results", {"values": {"resistivity": 90}})
    assert lab.post("/imports/preview", **sent(table))["counts"]["unchanged_samples"] == 1


def test_a_row_with_a_name_of_its_own_is_another_film(lab):
    pick, _ = job(lab)
    lab.post("/samples", {"name": "S-1", "recommendation_id": pick})
    lab.post("/imports", **sent(f"recommendation_id,name,resistivity (µΩ cm)\n{pick},S-2,90"))
    assert resistivities(lab) == {"S-1": None, "S-2": 90}


@pytest.mark.parametrize("cause", ["has none logged", "logged as S-0 and S-1", "the wafer S-0"])
def test_a_row_that_has_no_one_state_to_go_to_is_refused(lab, cause):
    pick, table = job(lab, conditions=[ANNEAL])
    for at in range(1 + ("S-1" in cause)):
        logged = lab.post("/samples", {"name": f"S-{at}", "recommendation_id": pick})
    if "wafer" in cause:
        spot = {"name": "spot", "parent_id": logged["id"], "x_mm": 0, "y_mm": 0}
        lab.post("/samples", spot | {"measurements": [examples.wds(Ta=50, Zr=50)]})
    assert cause in lab.refused("/imports", **sent(table))[1]


def test_a_row_for_a_wafers_spot_makes_no_second_sample(lab):
    wafer = lab.post("/samples", {"name": "W-1"})["id"]
    spot = lab.post("/samples", film("Ta50Zr50", parent_id=wafer, x_mm=0, y_mm=0))
    _, table = job(lab, candidates=["Ta50Zr50"], step_at_percent=None)
    assert f"the wafer spot {spot['code']}" in lab.refused("/imports", **sent(table))[1]
