import pytest

from tests import examples, wafer_files
from tests.needs import shared_data
from tests.wafer_files import film_at, logged_wafer, probe, scans, width_at, zipped

WDS = {"technique": "WDS", "unit": "at_percent"}


@pytest.fixture
def wafer(lab):
    return logged_wafer(lab)["id"]


def upload(files=None):
    packed = ("w7.zip", zipped(files or scans()))
    return {"file": packed, "positions": ("places.csv", wafer_files.positions())}


def fit(lab, wafer, files=None, **options):
    job = lab.post(
        f"/wafers/{wafer}/patterns", files=files or upload(), data={"axis": "q"} | options
    )
    lab.work()
    job = lab.get(f"/jobs/{job['id']}")
    assert job["status"] == "done", job["message"]
    return job["result"]


def measure(lab, wafer, content, **options):
    files = {"file": ("probe.csv", content)}
    return lab.post(f"/wafers/{wafer}/compositions", files=files, data=WDS | options)


def assert_true_to_life(lab, wafer):
    spots = lab.get(f"/wafers/{wafer}")["spots"]
    assert len(spots) == 25
    for spot in spots:
        assert spot["fwhm"] == pytest.approx(width_at(spot["x_mm"]), rel=0.08)
        assert spot["at_percent"] == pytest.approx(film_at(spot["x_mm"], spot["y_mm"]), abs=0.1)
    return spots


def test_patterns_and_nine_spots_make_a_map_and_one_run(lab, wafer):
    assert fit(lab, wafer)["fitted"] == 25
    assert measure(lab, wafer, probe())["correction"] is None
    sources = [spot["composition_source"] for spot in assert_true_to_life(lab, wafer)]
    assert (sources.count("WDS"), sources.count("model")) == (9, 16)
    [row] = lab.get("/samples")["items"]
    assert row["at_percent"] == pytest.approx(film_at(0, 0), abs=0.1)
    [listed] = lab.get("/wafers")
    assert (listed["spots"], listed["glasses"]) == (25, 10)
    for page in ("", "/plan", *(f"/{wafer}?show={show}&spot=3" for show in ("", "label", "Zr"))):
        lab.html(f"/wafers{page}")


def test_bad_files_are_reported_and_the_rest_fitted(lab, wafer):
    files = scans() | {"w7_001.xy": b"not a scan", "w7_099.xy": b"", "__MACOSX/._w7_002.xy": b"\0"}
    result = fit(lab, wafer, upload(files))
    assert result["fitted"] == 24
    assert [problem["file"] for problem in result["problems"]] == ["w7_001.xy", "w7_099.xy"]
    assert "w7_001.xy: This file has no columns" in lab.html(f"/wafers/{wafer}")


def test_what_every_file_lacks_is_asked_at_once(lab, wafer):
    assert lab.refused(f"/wafers/{wafer}/patterns", files=upload())[0] == "axis"
    files = {"file": ("probe.csv", probe())}
    assert lab.refused(f"/wafers/{wafer}/compositions", files=files)[0] == "unit"
    assert lab.get("/jobs") == []


def test_loose_files_sent_again_replace_their_earlier_readings(lab, wafer):
    loose = [("file", one) for one in scans().items()]
    loose.append(("positions", ("places.csv", wafer_files.positions())))
    measure(lab, wafer, probe())
    fit(lab, wafer, loose, rotation_deg=45)
    fit(lab, wafer, loose)
    fit(lab, wafer, loose)
    for spot in assert_true_to_life(lab, wafer)[:3]:
        kept = lab.get(f"/samples/{spot['id']}")["measurements"]
        assert [one["state"] for one in kept if one["kind"] == "diffraction"].count("live") == 1


def test_a_mirrored_map_is_noticed_and_put_right(lab, wafer):
    fit(lab, wafer)
    correction = measure(lab, wafer, probe(flip=-1))["correction"]
    assert correction == {"rotation_deg": 0, "mirrored": True}
    assert "disagree with where the guns sit" in lab.html(f"/wafers/{wafer}")
    turned = lab.post(f"/wafers/{wafer}/turn", correction | {"layer": "composition"})
    assert turned["correction"] is None
    assert_true_to_life(lab, wafer)


def test_positions_from_a_corner_give_no_centre_until_they_are_shifted(lab, wafer):
    corner = {"centre_x_mm": -38, "centre_y_mm": -38}
    measure(lab, wafer, probe(), **corner)
    assert lab.get(f"/samples/{wafer}")["at_percent"] is None
    lab.post(f"/wafers/{wafer}/turn", {"layer": "all", "centre_x_mm": 38, "centre_y_mm": 38})
    assert lab.get(f"/samples/{wafer}")["at_percent"] == pytest.approx(film_at(0, 0), abs=0.1)


def test_removing_a_map_takes_its_model_with_it(lab, wafer):
    fit(lab, wafer)
    measure(lab, wafer, probe([(1, 1), (15, 1), (1, -15), (-15, 5)]))
    left = lab.post(f"/wafers/{wafer}/clear?layer=composition")["spots"]
    assert [spot["at_percent"] for spot in left] == [None] * 25
    assert lab.get(f"/samples/{wafer}")["at_percent"] is None


def test_spots_measured_by_hand_calibrate_the_rest(lab, wafer):
    fit(lab, wafer)
    for spot in lab.get(f"/wafers/{wafer}")["spots"]:
        if (place := (spot["x_mm"], spot["y_mm"])) in wafer_files.NINE:
            lab.post(f"/samples/{spot['id']}/measurements", examples.wds(**film_at(*place)))
    assert_true_to_life(lab, wafer)


def test_a_plan_learns_the_chambers_spread(lab):
    wafer = logged_wafer(lab, placed=False)
    wanted = {"chamber_id": wafer["deposition"]["chamber_id"], "at_percent": "CoVZr"}
    assert "positions" in lab.refused("/wafers/plan", wanted)[1]
    measure(lab, wafer["id"], probe())
    plan = lab.post("/wafers/plan", wanted)
    assert plan["wafers_learned_from"] == 1
    for point in plan["points"]:
        assert point["at_percent"] == pytest.approx(film_at(point["x_mm"], point["y_mm"]), abs=0.3)
    assert "No gun" in lab.refused("/wafers/plan", wanted | {"at_percent": "CoFe"})[1]


def test_a_real_wafer_with_a_real_map(lab, wafer):
    names = {"file": "glass/patterns/CoVZr-9.zip", "positions": "glass/wafers/CoVZr-9.csv"}
    result = fit(
        lab, wafer, {k: (name, shared_data(name).read_bytes()) for k, name in names.items()}
    )
    assert (result["fitted"], len(result["problems"])) == (434, 7)  # the authors left 7 out
    table = shared_data(names["positions"]).read_bytes()
    spots = measure(lab, wafer, table, technique="model")["spots"]
    assert len(spots) == 434
    assert all(spot["label"] and spot["composition_source"] == "model" for spot in spots)


def test_a_map_saved_again_with_a_correction_replaces_its_readings(lab, wafer):
    for cobalt in (80, 40):
        measure(lab, wafer, f"x (mm),y (mm),Co,Zr\n0,0,{cobalt},60\n9,0,50,50\n".encode())
    spots = lab.get(f"/wafers/{wafer}")["spots"]
    assert [spot["at_percent"]["Co"] for spot in spots] == [40, 50]
    assert len(lab.get(f"/samples/{spots[0]['id']}")["measurements"]) == 1
