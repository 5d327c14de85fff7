import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest

from alloyloop.jobs import runner
from alloyloop.science.elements import SYMBOLS
from alloyloop.science.glass.validation import score
from tests import examples
from tests.glass_lab import add_wafer, film, handbook_file, install_short_handbook

ODD = "Ni50Nb30Al20"


def likelihood(lab, alloy=ODD, **options):
    lab.work()
    reply = lab.post("/glass/predict", {"compositions": [alloy], **options})
    assert reply["current"]
    return reply["likelihood"][0]


def finished(lab, path, body):
    job_id = lab.post(path, body)["id"]
    lab.work()
    return lab.get(f"/jobs/{job_id}")


def picks(lab, campaign_id):
    lab.work()
    return lab.get(f"/campaigns/{campaign_id}/recommendations")["items"]


def test_the_prior_answers_a_viewer_before_any_training(lab):
    body = {"compositions": [{"Co": 55, "V": 10, "Zr": 35}, "KCs"]}
    reply = lab.post("/glass/predict", body, headers=lab.token("viewer", "guest"))
    assert reply["likelihood"][1] < 0.1 < 0.9 < reply["likelihood"][0]
    assert reply["far_from_known"] == [False, True]
    both = lab.post("/glass/predict", {"compositions": ["Co20Fe60B20", "W50Ta50"]})
    assert max(both["amorphous"][1], both["likelihood"][0]) < 0.15 < 0.9 < both["amorphous"][0]
    assert reply["fwhm"][0]["low"] < reply["fwhm"][0]["value"] < reply["fwhm"][0]["high"]
    assert lab.post("/glass/predict", body | {"process": "melt-spinning"})["fwhm"] is None
    assert lab.post("/glass/predict", {"compositions": []})["likelihood"] == []
    everything = {"compositions": [dict.fromkeys(SYMBOLS, 1)]}
    assert lab.refused("/glass/predict", everything)[0] == "compositions.0"


def test_the_model_follows_the_record(lab):
    before, ribbon = likelihood(lab), likelihood(lab, process="melt-spinning")
    sample = lab.post("/samples", film(ODD, fwhm=0.8))
    assert before < 0.3 < 0.8 < likelihood(lab)
    assert likelihood(lab, process="melt-spinning") == ribbon
    assert lab.get("/glass/alloy", alloy=ODD)["alloy"]["nearest"][0]["sample_id"] == sample["id"]
    lab.post(f"/samples/{sample['id']}/archive")
    assert likelihood(lab) == before


@pytest.mark.parametrize("change", [{"excluded": True}, {"failed": True}, {"process": "computed"}])
def test_what_is_not_a_result_is_not_learned(lab, change):
    before = likelihood(lab)
    lab.post("/samples", film(ODD, fwhm=0.8) | change)
    lab.post("/samples", film(None, fwhm=0.8))
    assert likelihood(lab) == before


def test_an_overriding_label_beats_its_width(lab):
    before = likelihood(lab)
    lab.post("/samples", film(ODD, fwhm=0.8, label="crystalline", label_reason="two peaks"))
    assert likelihood(lab) < before


def test_a_wafer_teaches_the_handbook_prior_but_not_the_one_that_saw_it(lab):
    asked = "Co50Ti25Zr25"
    before = {prior: likelihood(lab, asked, prior=prior) for prior in ("default", "handbook")}
    wafer_id, _ = add_wafer(lab, "CoVZr-*", every=3)
    assert likelihood(lab, asked) == pytest.approx(before["default"], abs=1e-4)
    assert likelihood(lab, asked, prior="handbook") > before["handbook"] + 0.1
    campaign_id = lab.post("/campaigns", {"kind": "glass", "name": "V", "elements": "Co V"})["id"]
    lab.work()
    page = lab.html(f"/campaigns/{campaign_id}")
    assert "Learned from" not in page
    assert "The lab holds 430 samples from public wafers" in page
    lab.post(f"/samples/{wafer_id}/archive")
    assert likelihood(lab, asked, prior="handbook") == before["handbook"]


def test_maps_of_each_generation_and_of_a_slice(lab):
    sample = lab.post("/samples", film(ODD, fwhm=0.8))
    install_short_handbook(lab)
    lab.work()

    def at_the_film(generation):
        found = lab.get("/glass/map", elements="Ni-Nb-Al", generation=generation)["map"]
        assert [spot["sample_id"] for spot in found["spots"]] == [sample["id"]]
        return found["layers"]["likelihood"][found["points"].index([50, 30, 20])]

    assert at_the_film("previous") == at_the_film("shipped") < at_the_film("current")
    assert at_the_film("current") == pytest.approx(likelihood(lab), abs=1e-3)
    assert at_the_film("paper-first") < at_the_film("paper-latest")
    cut = lab.get("/glass/map", elements="Ni Nb Zr Al", fixed_at_percent=20, wait=1)["map"]
    assert cut["spots"][0]["point"] == [62.5, 37.5, 0]


@pytest.mark.parametrize(
    ("query", "field"),
    [
        ({"elements": "Co-Zr"}, "elements"),
        ({"elements": "Co-Co-Zr"}, "elements"),
        ({"elements": "Co-V-Zr-Al", "fixed_at_percent": 100}, "fixed_at_percent"),
        ({"elements": "Co-V-Zr", "step_at_percent": 3}, "step_at_percent"),
    ],
)
def test_a_bad_map_is_refused_by_field_and_its_page_keeps_what_was_typed(lab, query, field):
    problem = lab.call("GET", "/glass/map", params=query, expect=422)["detail"][0]
    assert problem["field"] == field
    page = lab.http.get("/glass/map", params=query).text
    assert problem["message"] in page
    assert f'value="{query["elements"]}"' in page


def test_a_screen_ranks_exports_and_is_reused_until_the_record_changes(lab):
    asked = {"elements": ["Co", "Ni", "Zr", "Cu", "Mg"]}
    assert "handbook" in lab.post("/glass/screens", asked, expect=409)["detail"][0]["message"]
    asked["without_handbook"] = True
    job = finished(lab, "/glass/screens", asked)
    best = job["result"]["ternaries"][0]
    assert (job["result"]["alloys"], best["elements"]) == (11_760, ["Co", "Ni", "Zr"])
    table = lab.http.get(f"/api/v1/glass/screens/{job['id']}/export").text.splitlines()
    assert (len(table), table[1].split(",")[0]) == (11, "Co-Ni-Zr")
    assert lab.post("/glass/screens", asked)["id"] == job["id"]
    lab.post("/samples", film("Co40Ni22Zr38", label="glass") | {"process": "melt-spinning"})
    again = finished(lab, "/glass/screens", asked)["result"]["ternaries"][0]
    assert again["new_area"] < best["new_area"]


def test_a_screen_stops_when_cancelled_and_a_vast_one_is_refused(lab):
    job_id, reports = lab.post("/glass/screens", {"without_handbook": True})["id"], []

    def cancel_once_under_way():
        if len(reports) == 3:
            lab.post(f"/jobs/{job_id}/cancel")
        reports.append(1)

    runner.run(lab.database, job_id, cancel_once_under_way)
    assert lab.get(f"/jobs/{job_id}")["status"] == "cancelled"
    assert len(reports) < 2024
    vast = {
        "elements": "Li Be B C Na Mg Al Si K Ca Sc Ti V Cr Mn Fe Co Ni Cu Zn Ga Ge Y Zr Nb Mo Ru"
    }
    assert lab.refused("/glass/screens", vast | {"step_at_percent": 0.5})[0] == "step_at_percent"


def test_validation_scores_each_wafer_as_it_was_predicted_at_the_time(lab):
    assert "No sample" in finished(lab, "/glass/validations", {})["message"]
    install_short_handbook(lab)
    add_wafer(lab, "CoVZr-*", every=10)
    lab.work()
    wafer_id, spots = add_wafer(lab, "CoTiZr-*", every=10)
    body = {"compositions": spots.alloys.compositions(), "prior": "handbook"}
    then = lab.post("/glass/predict", body)["likelihood"]
    result = finished(lab, "/glass/validations", {})["result"]
    [ours] = [s for s in result["unseen"] if (s["wafer_id"], s["model"]) == (wafer_id, "default")]
    assert result["prior"] == "handbook"
    assert ours["log_loss"] == pytest.approx(score(np.array(then), spots.glass).log_loss, abs=1e-3)
    first, _, third = (s for s in result["grouped"] if s["model"] == "default")
    assert third["log_loss"] < first["log_loss"]
    assert {s["model"] for s in result["grouped"]} == {"default", "paper"}


@pytest.fixture
def mirror(lab, monkeypatch):
    """A loopback server that the lab downloads from. It serves whatever is put in the list."""
    served = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200 if served else 404)
            self.end_headers()
            self.wfile.write(served[-1] if served else b"")

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        lab.settings.handbook_url = f"http://127.0.0.1:{server.server_port}/handbook.txt"
        yield served
        server.shutdown()


def test_only_the_pinned_file_is_installed_by_download_and_only_by_an_admin(lab, mirror):
    def refusal():
        return lab.post("/glass/handbook/download", expect=409)["detail"][0]["message"]

    assert "404" in refusal()
    mirror.append(handbook_file().read_bytes() + b"Cu50Zr50 CR sputtering\n")
    assert "checksum" in refusal()
    mirror.append(handbook_file().read_bytes())
    lab.post("/glass/handbook/download", expect=403, headers=lab.token("operator", "instrument"))
    assert lab.refused("/glass/handbook", files={"file": ("x.txt", b"a,b\n1,2")})[0] == "file"
    assert lab.get("/glass/handbook") == {"installed": False}
    lab.post("/glass/handbook/download")
    assert lab.get("/glass/handbook")["compositions"] == {"sputtering": 393, "melt-spinning": 5313}


def test_a_campaign_picks_before_any_data_and_moves_away_from_a_failure(lab):
    spec = {"kind": "glass", "name": "Ni-Nb-Zr", "elements": ["Ni", "Nb", "Zr"], "batch_size": 4}
    campaign_id = lab.post("/campaigns", spec)["id"]
    first, second, *_ = before = picks(lab, campaign_id)
    assert len(before) == 4
    lab.post(f"/recommendations/{second['id']}/take")
    lab.post("/samples", film(first["at_percent"], fwhm=0.1))
    after = [pick["at_percent"] for pick in picks(lab, campaign_id)]
    assert len(after) == 4
    assert first["at_percent"] not in after
    assert second["at_percent"] not in after
    assert "1 measured, of which 0 amorphous and 0 glass" in lab.html(f"/campaigns/{campaign_id}")


def test_a_wafer_campaign_picks_ternaries_and_drops_a_dismissed_one(lab):
    spec = {"kind": "glass", "name": "Next wafer", "elements": "Co Ni Nb Zr Cu Ti Al B Fe"}
    assert lab.refused("/campaigns", spec)[0] == "elements"
    campaign_id = lab.post("/campaigns", spec | {"pick": "wafers"})["id"]
    first = picks(lab, campaign_id)[0]
    lab.post(f"/recommendations/{first['id']}/dismiss", {"reason": "no such target"})
    systems = [set(pick["at_percent"]) for pick in picks(lab, campaign_id)]
    assert [len(system) for system in systems] == [3] * 5
    assert set(first["at_percent"]) not in systems
    assert "Centre the wafer on" in lab.html(f"/campaigns/{campaign_id}")


def test_a_wafer_shows_its_spots_results_beside_its_pick(lab):
    spec = {"kind": "glass", "name": "Next wafer", "elements": "Ni Nb Zr", "pick": "wafers"}
    [pick] = picks(lab, lab.post("/campaigns", spec)["id"])
    wafer_id = lab.post("/samples", {"name": "W1", "recommendation_id": pick["id"]})["id"]
    for at, (formula, fwhm) in enumerate([("Ni60Zr40", 0.6), ("Ni60Nb40", 0.45), ("NbZr", 0.1)]):
        place = {"parent_id": wafer_id, "x_mm": at, "y_mm": 0}
        lab.post("/samples", film(formula, formula, fwhm=fwhm) | place)
    page = lab.html(f"/samples/{wafer_id}")
    assert 0 < page.find("2 of 3 spots") < page.find("1 of 3 spots")


def test_a_campaign_keeps_to_the_targets_in_its_chamber(lab):
    chamber_id = lab.post("/chambers", examples.chamber("Ni", "Zr", "Ta"))["id"]
    spec = {"kind": "glass", "name": "Here", "chamber_id": chamber_id}
    assert lab.refused("/campaigns", spec | {"elements": "Co Fe Zr"})[0] == "chamber_id"
    campaign_id = lab.post("/campaigns", spec | {"elements": "Co Ni Zr"})["id"]
    assert [set(pick["at_percent"]) for pick in picks(lab, campaign_id)] == [{"Ni", "Zr"}] * 5
    page = lab.html(f"/campaigns/{campaign_id}")
    assert "limited to alloys of Co, Ni, Zr, in steps of 2 at.%" in page
    assert "no target of Co" in page
    assert "<alloy-plot" not in page  # a click on its map would offer cobalt


def test_campaigns_screens_and_validation_can_look_for_amorphous_films(lab):
    asked = {"elements": "Ni Nb Ta", "outcome": "amorphous"}
    campaign_id = lab.post("/campaigns", asked | {"kind": "glass", "name": "Barriers"})["id"]
    expected = picks(lab, campaign_id)[0]["prediction"]
    assert expected["likelihood"] < 0.5 < expected["amorphous"]
    job = finished(lab, "/glass/screens", asked | {"without_handbook": True})
    [found] = job["result"]["ternaries"]
    assert found["best_likelihood"] < 0.5 < min(found["best_amorphous"], found["even_odds_area"])
    assert "likely new amorphous alloys" in lab.html(f"/glass/screens/{job['id']}")
    for formula, fwhm in [("Ni60Nb40", 0.45), ("Nb50Ta50", 0.05), ("Ni50Ta50", 0.42)]:
        lab.post("/samples", film(formula, formula, fwhm=fwhm))
    scores = finished(lab, "/glass/validations", {"outcome": "amorphous"})["result"]["grouped"]
    assert (scores[0]["glass_share"], scores[0]["accuracy"]) == (pytest.approx(2 / 3), 1)


def test_a_new_threshold_changes_the_likelihood(lab):
    before = likelihood(lab)
    lab.call("PUT", "/diffraction/thresholds", {"glass_fwhm": 0.3, "crystalline_fwhm": 0.16})
    assert before < 0.3 < 0.7 < likelihood(lab)
