import csv
import io

import pytest

from tests.learning.search.searches import film, findings, picks, value
from tests.running import ROOT


def spin_hall(lab):
    campaign = lab.post("/campaigns", lab.get("/spin-hall/template"))["id"]
    picks(lab, campaign)
    return campaign


def test_the_angle_is_derived_in_any_units_with_its_sign(lab):
    shc = value("shc", -77_500, unit="(ħ/e)/(Ω m)", uncertainty=7750)
    sample = lab.post("/samples", film("Ta60Zr40", shc, value("shc_no_vertex", -1400)))
    assert "sha" not in sample["properties"]
    lab.post(f"/samples/{sample['id']}/measurements", value("resistivity", 0.016, unit="mΩ cm"))
    held = lab.get(f"/samples/{sample['id']}")["properties"]
    assert held["shc"]["value"] == -1550 and held["conductivity"]["value"] == 62_500
    assert held["sha"] == pytest.approx({"value": -0.0248, "uncertainty": 0.00248, "derived": True})
    assert "-0.0248" in lab.html(f"/samples/{sample['id']}")


def test_an_entered_angle_stands_and_nothing_is_divided_by_zero(lab):
    entered = film("Ta", value("shc", 10), value("conductivity", 100), value("sha", 0.3))
    assert lab.post("/samples", entered)["properties"]["sha"]["value"] == 0.3
    superconducting = film("Nb", value("shc", 10), value("resistivity", 0))
    assert lab.post("/samples", superconducting)["properties"].keys() == {"shc", "resistivity"}


def test_a_cluster_takes_a_batch_and_posts_results_as_they_come(lab):
    campaign = spin_hall(lab)
    jobs = lab.post(f"/campaigns/{campaign}/batch")["jobs"]
    assert len(jobs) == 10 and jobs[0]["bcc_lattice_angstrom"] == pytest.approx(3.41, abs=0.005)
    assert not {job["formula"] for job in jobs} & {
        job["formula"]
        for job in picks(lab, campaign) and lab.post(f"/campaigns/{campaign}/batch")["jobs"]
    }
    for number, job in enumerate(jobs, 1):
        path = f"/recommendations/{job['recommendation_id']}/results"
        lab.post(path, {"values": {"shc": -100 * number}})
        rest = {"values": {"shc": -100 * number, "conductivity": {"value": 5, "unit": "MS/m"}}}
        sample = lab.post(path, rest)
    assert sample["process"] == "computed" and len(sample["measurements"]) == 2
    assert len(lab.get(f"/campaigns/{campaign}/batch")["jobs"]) == 10
    found = findings(lab, campaign)
    assert [one["best_by_round"] for one in found["objectives"]] == [{"1": -1000}, {"1": -0.02}]
    assert [p["sample_id"] for p in found["points"] if p["on_front"]] == [sample["id"]]
    assert "bcc" in picks(lab, campaign)[0]["prediction"]["cautions"][0]


def test_a_refused_result_stores_nothing(lab):
    path = f"/recommendations/{picks(lab, spin_hall(lab))[0]['id']}/results"
    doubtful = {"values": {"conductivity": 6e4, "shc": {"value": 1, "unit": "S/cm"}}}
    assert lab.refused(path, doubtful)[0] == "values.shc.unit"
    assert lab.refused(path, {"values": {"shk": 1}})[0] == "values.shk"
    assert lab.get("/samples")["total"] == 0


def test_the_job_table_comes_back_as_an_import(lab):
    campaign = spin_hall(lab)
    lab.post(f"/campaigns/{campaign}/batch")
    table = lab.http.get(f"/api/v1/campaigns/{campaign}/batch.csv").content.decode("utf-8-sig")
    header, *rows = csv.reader(io.StringIO(table))
    lines = [[*header, "shc [(hbar/e) S/cm]"], *([*row, "-700"] for row in rows)]
    file = {"file": ("jobs.csv", "\n".join(map(",".join, lines)))}
    first = lab.post("/imports/preview", files=file)["samples"][0]
    assert (first["process"], first["recommendation_id"]) == ("computed", int(rows[0][0]))
    assert first["nominal_at_percent"] == dict.fromkeys(["Ta", "Nb", "Hf", "Zr", "Ti"], 20)


def test_a_binary_series_is_split_even_if_its_two_calculations_are_separate_samples(lab):
    samples = [film("Ta95Zr5", value("shc", 1), value("conductivity", 1))]
    for zr, conductivity in (1, 1e6), (5, 3e5), (10, 1.5e5), (40, 6e4):
        total = value("shc", 1630 + 270 + 0.004 * conductivity), value("conductivity", conductivity)
        for measurements in total, [value("shc_no_vertex", 1630)]:
            samples.append(film(f"Ta{100 - zr}Zr{zr}", *measurements, process="computed"))
    lab.post("/samples/batch", {"samples": samples})
    series = lab.get("/spin-hall/series", elements="Ta-Zr")
    [end] = series["dilute_ends"]
    assert (end["host"], end["at_percent"]) == ("Ta", [1, 5, 10])
    assert (end["side_jump"], end["skewness"]) == pytest.approx((270, 0.004))
    assert [alloy["skew"] for alloy in series["alloys"]] == pytest.approx([4000, 1200, 600, None])
    page = lab.html("/spin-hall")
    assert "Extrinsic SHC in the dilute limit" in page and "split the Zr-rich end" in page
    assert "No Fe-Co sample" in lab.html("/spin-hall?elements=Fe+Co")


def test_the_guides_cluster_script_runs(server, monkeypatch):
    guide = (ROOT / "docs/guide/properties.md").read_text(encoding="utf-8")
    monkeypatch.setenv("ALLOYLOOP_URL", server.url)
    monkeypatch.setenv("ALLOYLOOP_TOKEN", server.token(name="cluster")["Authorization"].split()[1])
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    script = guide.split("```python")[1].split("```")[0]
    exec(script, {"calculate": lambda film, lattice: (-775, 16)})
    angles = [one["properties"]["sha"]["value"] for one in server.get("/samples")["items"]]
    assert angles == pytest.approx([-0.0248] * 10)
