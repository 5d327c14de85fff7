"""No slip, impurity or old limit steers a campaign, and no entry lands on the wrong pick."""

import pytest

from tests import examples
from tests.learning.search.searches import add_ramp, film, findings, picks, spec, start, value

ANGLE = [{"property": "sha", "goal": "max_abs"}]


def offered(lab, campaign):
    return [(one["at_percent"], one["prediction"]) for one in picks(lab, campaign)]


def best(lab, campaign):
    return [point["values"][0] for point in findings(lab, campaign)["points"] if point["on_front"]]


@pytest.mark.parametrize("slipped", [145_000, 0.145])
def test_a_slip_is_set_aside_until_one_click_confirms_it(lab, slipped):
    add_ramp(lab, 0, 10, 30, 60, 80)
    campaign = start(lab, step_at_percent=1)
    without = offered(lab, campaign)
    sample = lab.post("/samples", film("Ta55Zr45", value("thickness", slipped)))["id"]
    assert offered(lab, campaign) == without and best(lab, campaign) == [180]
    assert f"thickness of {slipped:g} is about" in lab.get(f"/samples/{sample}")["flags"][0]
    lab.post(f"/samples/{sample}/confirm")
    assert slipped in [point["values"][0] for point in findings(lab, campaign)["points"]]
    assert not lab.get(f"/samples/{sample}")["flags"]


def test_vanishing_numbers_break_nothing(lab):
    tiny = {"deposition": {"conditions": {"ar_flow_sccm": 5e-324}}}
    samples = [
        film(f"Ta{ta}Zr{100 - ta}", value("sha", ta, uncertainty=5e-324), **tiny)
        for ta in (1, 2, 3)
    ]
    samples.append(
        film("Ta9Zr1", value("sha", 5e-324), deposition={"conditions": {"ar_flow_sccm": 0}})
    )
    samples.append(film("Ta8Zr2", value("sha", 0), deposition={"conditions": {"ar_flow_sccm": 0}}))
    lab.post("/samples/batch", {"samples": samples})
    campaign = start(lab, objectives=[{"property": "sha", "goal": "target", "target": 5e-324}])
    assert all(p["properties"]["sha"]["high"] is not None for _, p in offered(lab, campaign))
    lab.get("/dashboard")
    lab.html(f"/campaigns/{campaign}/maps")


def test_oxygen_is_shown_and_never_credited_to_the_clean_alloy(lab):
    lab.post("/samples", film("W", value("sha", -0.49), examples.wds(W=88, O=12)))
    campaign = start(lab, elements="W Ta", objectives=ANGLE)
    picks(lab, campaign)
    page = lab.html(f"/campaigns/{campaign}")
    assert "with 12 at.% O" in page and "/make?sample_id" not in page
    lab.post("/samples", film("W", value("sha", -0.05), examples.wds(W=100)))
    assert best(lab, campaign) == [-0.05]
    assert "with 12 at.% O" in lab.html(f"/campaigns/{campaign}").split("Not counted")[2]


def test_a_lab_whose_films_mostly_hold_oxygen_still_learns_from_them(lab):
    samples = [
        film(
            f"W{w}Ta{100 - w}",
            value("sha", o / 30 + w / 1000),
            examples.wds(W=w * (1 - o / 100), Ta=(100 - w) * (1 - o / 100), O=o),
        )
        for w, o in [(20, 12), (35, 7), (50, 0), (65, 10), (80, 14), (90, 8), (10, 0)]
    ]
    lab.post("/samples/batch", {"samples": samples})
    campaign = start(lab, elements="W Ta", objectives=ANGLE)
    assert best(lab, campaign) == [0.05]
    [clean] = lab.post(f"/campaigns/{campaign}/predict", {"compositions": ["W80Ta20"]})[
        "properties"
    ]
    assert clean["sha"]["value"] < 0.2


def test_the_best_and_the_exports_keep_to_the_limits_even_while_paused(lab):
    add_ramp(lab, 10, 20, 30, 90)
    campaign = start(lab)
    richest = max(picks(lab, campaign), key=lambda pick: pick["at_percent"].get("Zr", 0))
    lab.post(f"/recommendations/{richest['id']}/take")
    picks(lab, campaign)
    version = lab.post(f"/campaigns/{campaign}/status", {"status": "paused"})["version"]
    lab.call("PUT", f"/campaigns/{campaign}?version={version}", spec(bounds={"Zr": {"max": 40}}))
    assert best(lab, campaign) == [130] and not picks(lab, campaign)
    page = lab.html(f"/campaigns/{campaign}")
    assert "Zr 0 to 40" in page and "/make?recommendation_id" not in page.split("<h2>Taken")[0]
    assert "/make?sample_id=3" in page and "/make?sample_id=4" not in page
    assert not lab.post(f"/campaigns/{campaign}/batch")["jobs"]
    assert len(lab.http.get(f"/api/v1/campaigns/{campaign}/batch.csv").text.splitlines()) == 1
    lab.post(f"/campaigns/{campaign}/status", {"status": "active"})
    assert picks(lab, campaign)
    assert "best thickness 130" in lab.html("/campaigns")


def test_a_limit_on_a_property_rules_results_out_and_gives_each_pick_its_chance(lab):
    samples = [
        film(f"Ta{100 - zr}Zr{zr}", value("thickness", 100 + zr), value("resistivity", 50 + 3 * zr))
        for zr in (0, 20, 40, 60, 80, 100)
    ]
    lab.post("/samples/batch", {"samples": samples})
    campaign = start(
        lab, step_at_percent=1, property_limits=[{"property": "resistivity", "max": 200}]
    )
    assert best(lab, campaign) == [140]
    first = picks(lab, campaign)[0]
    assert 40 < first["at_percent"]["Zr"] < 56
    assert first["prediction"]["properties"]["resistivity"]["chance_within_limit"] > 0.3
    assert "likely within its limit" in lab.html(f"/campaigns/{campaign}")


def test_a_bounds_row_is_never_dropped(lab):
    form = {"kind": "property", "name": "Bounded", "elements.": "Fe Co"}
    form |= {"objectives[0].property": "sha", "objectives[0].goal": "max"}
    form |= {"bounds[0].element": "Fe", "bounds[0].max": "40", "bounds[1].min": "20"}
    assert "names no element" in lab.submit("/campaigns", form).text
    assert "two rows" in lab.submit("/campaigns", form | {"bounds[1].element": "fe"}).text


def test_batch_keeps_a_pick_until_it_has_every_value_and_asks_about_a_second_one(lab):
    campaign = start(lab, objectives=[*ANGLE, {"property": "thickness", "goal": "max"}])
    pick = picks(lab, campaign)[0]["id"]
    lab.post(f"/recommendations/{pick}/take")
    path, cell = f"/campaigns/{campaign}/results", f"picks.{pick}.cells.c0"
    lab.submit(path, {"columns[0].name": "sha", cell: "-0.15"})
    page = lab.html(f"/campaigns/{campaign}/batch")
    assert "has -0.15" in page and 'aria-label="sha of' in page
    again = {"columns[0].name": "sha", cell: "-0.09"}
    [question] = lab.submit(path, again).json()["detail"]
    assert question["field"] == "earlier_values" and "correction or a repeat" in question["message"]
    lab.submit(path, again | {"earlier_values": "replace"})
    [job] = lab.get(f"/campaigns/{campaign}/batch", incomplete=True)["jobs"]
    assert job["values"] == {"sha": -0.09}
    lab.post(f"/recommendations/{pick}/results", {"values": {"thickness": 5}})
    assert not lab.get(f"/campaigns/{campaign}/batch", incomplete=True)["jobs"]


def spots(lab, wafer, *entries):
    places = [
        one | {"parent_id": wafer, "x_mm": 10 * at, "y_mm": 0} for at, one in enumerate(entries)
    ]
    lab.post("/samples/batch", {"samples": places})


def test_a_pick_of_a_spot_is_answered_on_that_spot(lab):
    spots(lab, lab.post("/samples", {"name": "W-1"})["id"], film("Ta3Zr"), film("TaZr"))
    campaign = start(lab, step_at_percent=None, candidates=["Ta3Zr", "TaZr"])
    pick = picks(lab, campaign)[0]
    spot = lab.post(f"/recommendations/{pick['id']}/results", {"values": {"thickness": 77}})
    assert spot["id"] == pick["prediction"]["on_hand"]["sample_id"]
    assert spot["at_percent"] == pick["at_percent"] and len(picks(lab, campaign)) == 1


def test_a_pick_made_as_a_wafer_shows_the_result_of_its_nearest_spot(lab):
    add_ramp(lab, 0, 20, 40)
    campaign = start(lab, bounds={"Zr": {"min": 70, "max": 70}})
    wafer = lab.post(
        "/samples", {"name": "W-1", "recommendation_id": picks(lab, campaign)[0]["id"]}
    )
    spots(
        lab,
        wafer["id"],
        film("Ta32Zr68", value("thickness", 171.5)),
        film("TaZr", value("thickness", 9)),
    )
    assert "171.5" in lab.html(f"/samples/{wafer['id']}").split("Picked by")[1]
    assert not lab.get(f"/campaigns/{campaign}/batch", incomplete=True)["jobs"]


def test_a_dismissal_does_not_overwrite_a_colleagues_take(lab):
    pick = picks(lab, start(lab))[0]["id"]
    lab.http.post(f"/api/v1/recommendations/{pick}/take", headers=lab.token(name="bench"))
    refused = lab.http.post(f"/api/v1/recommendations/{pick}/dismiss", json={"reason": "No"})
    assert refused.status_code == 409 and "bench" in refused.text
    assert lab.get(f"/recommendations/{pick}")["status"] == "taken"
