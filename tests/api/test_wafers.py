import io

import pytest
import xlsxwriter
from sqlalchemy import delete, func, select

from alloyloop.lab.tables.samples import Sample, StoredFile
from alloyloop.lab.tables.wafers import Wafer
from tests import examples, wafer_files
from tests.needs import SHARED, require, shared_data
from tests.wafer_files import (
    NINE,
    PONI,
    film_at,
    frame,
    logged_wafer,
    probe,
    scans,
    width_at,
    zipped,
)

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


def measure(lab, wafer, content, name="probe.csv", **options):
    files = {"file": (name, content)}
    return lab.post(f"/wafers/{wafer}/compositions", files=files, data=WDS | options)


def assert_true_to_life(lab, wafer, **which):
    spots = lab.get(f"/wafers/{wafer}", **which)["spots"]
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
    fit(lab, wafer, loose, rotation_deg=0)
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


def test_a_real_wafer_with_its_beamlines_table(lab):
    table = "instrument-files/composition/beamline_master_CoVZr-9.csv"
    names = {"file": "glass/patterns/CoVZr-9.zip", "positions": table}
    wafer = lab.post("/wafers", {"name": "CoVZr-9"})["id"]
    result = fit(
        lab, wafer, {k: (name, shared_data(name).read_bytes()) for k, name in names.items()}
    )
    assert (result["fitted"], len(result["problems"])) == (434, 7)  # the authors left 7 out
    seen = measure(
        lab, wafer, shared_data("glass/wafers/CoVZr-9.csv").read_bytes(), technique="model"
    )
    assert seen["fluorescence"] == {
        "elements": ["Co", "V"],
        "against_guns": False,
        "correction": None,
    }
    spots = seen["spots"]
    assert len(spots) == 434
    assert all(spot["label"] and spot["composition_source"] == "model" for spot in spots)


def test_a_map_saved_again_with_a_correction_replaces_its_readings(lab, wafer):
    for cobalt in (80, 40):
        measure(lab, wafer, f"x (mm),y (mm),Co,Zr\n0,0,{cobalt},60\n9,0,50,50\n".encode())
    spots = lab.get(f"/wafers/{wafer}")["spots"]
    assert [spot["at_percent"]["Co"] for spot in spots] == [40, 50]
    assert len(lab.get(f"/samples/{spots[0]['id']}")["measurements"]) == 1


def by_place(lab, wafer, **which):
    return {(s["x_mm"], s["y_mm"]): s for s in lab.get(f"/wafers/{wafer}", **which)["spots"]}


@pytest.mark.parametrize("orientation_kept", [True, False])
def test_a_turned_wafer_stays_turned_when_its_files_come_again(lab, wafer, orientation_kept):
    """A wafer from before orientations were kept has only its spots to go by."""
    fit(lab, wafer, rotation_deg=270, mirrored=True)
    measure(lab, wafer, probe(), rotation_deg=90)
    lab.post(f"/wafers/{wafer}/turn", {"layer": "diffraction", "mirrored": True})
    lab.post(f"/wafers/{wafer}/turn", {"layer": "all", "rotation_deg": 270})
    before = [spot["id"] for spot in assert_true_to_life(lab, wafer)]
    if not orientation_kept:
        with lab.database.writing("test") as db:
            db.execute(delete(Wafer))
    fit(lab, wafer, window_from=2.2)
    measure(lab, wafer, probe())
    assert [spot["id"] for spot in assert_true_to_life(lab, wafer)] == before


def test_returning_to_an_earlier_setting_takes_effect(lab, wafer):
    for rotation_deg in (0, 90, 0):
        measure(lab, wafer, probe(), rotation_deg=rotation_deg)
    assert by_place(lab, wafer)[20, 0]["at_percent"] == pytest.approx(film_at(20, 0), abs=0.01)


def test_a_started_wafer_is_listed(lab):
    started = lab.post("/wafers", {"name": "W8"})
    assert [(row["id"], row["spots"]) for row in lab.get("/wafers")] == [(started["id"], 0)]


def test_a_corrected_map_under_a_new_name_is_not_averaged(lab, wafer):
    def send(name, first, second, **options):
        table = (
            f"x_mm,y_mm,Co,Zr\n0,0,{first},{100 - first}\n9,0,{second},{100 - second}\n18,0,9,91"
        )
        notes = measure(lab, wafer, table.encode(), name, **options)["notes"]
        return by_place(lab, wafer)[0, 0]["at_percent"]["Co"], notes[:1]

    send("a.csv", 80, 50)
    files = {"file": ("b.csv", b"x_mm,y_mm,Co,Zr\n0,0,40,60")}
    asked = lab.http.post(
        f"/api/v1/wafers/{wafer}/compositions", files=files, data=WDS | {"earlier_values": "ask"}
    )
    assert (asked.status_code, "correction or a repeat" in asked.text) == (409, True)
    assert send("b.csv", 40, 50) == (
        40,
        ["The earlier reading was replaced at 3 spots. The history keeps it."],
    )
    assert send("c.csv", 42, 51, earlier_values="keep") == (
        41,
        ["The new reading is a repeat of an earlier one at 3 spots."],
    )
    assert send("d.csv", 30, 52)[0] == 30


def test_a_spot_with_two_elements_swapped_is_set_aside(lab, wafer):
    fit(lab, wafer)
    measure(lab, wafer, probe(NINE[:-1]))
    without = by_place(lab, wafer)
    true = film_at(20, 20)
    swapped = true | {"Co": true["Zr"], "Zr": true["Co"]}
    slip = without[20, 20]["id"]
    reading = lab.post(f"/samples/{slip}/measurements", examples.wds(**swapped))

    assert by_place(lab, wafer) == without
    assert "Co and Zr may be swapped" in lab.get(f"/wafers/{wafer}")["set_aside"][str(slip)]
    assert "x 20, y 20 mm reads" in lab.html(f"/wafers/{wafer}")
    lab.post(f"/samples/{wafer}/measurements", {"kind": "property", "name": "sha", "value": 0.1})
    assert [row["id"] for row in lab.get("/samples", flagged=True)["items"]] == [wafer]

    lab.post(f"/samples/{wafer}/confirm")
    assert by_place(lab, wafer)[20, 20]["at_percent"] == pytest.approx(swapped)
    assert lab.get("/samples", flagged=True)["items"] == []

    lab.call("PUT", f"/measurements/{reading['id']}?version=2", examples.wds(**true))
    assert_true_to_life(lab, wafer)


def test_a_correction_to_a_modelled_composition_holds(lab, wafer):
    fit(lab, wafer)
    measure(lab, wafer, probe())
    spot = by_place(lab, wafer)[10, 10]["id"]
    [modelled] = [
        m for m in lab.get(f"/samples/{spot}")["measurements"] if m["kind"] == "composition"
    ]
    film = {"Co": 50, "V": 30, "Zr": 20}
    entry = {"kind": "composition", "technique": "model", "at_percent": film}
    lab.call("PUT", f"/measurements/{modelled['id']}?version=1", entry)
    measure(lab, wafer, probe(NINE[:-1]))
    assert by_place(lab, wafer)[10, 10]["at_percent"] == film


def test_each_state_of_a_wafer_has_its_own_maps(lab, wafer):
    fit(lab, wafer)
    lab.post(
        f"/samples/{wafer}/treatments",
        {"name": "anneal", "conditions": {"anneal_temperature_c": 600}},
    )
    fit(lab, wafer, upload({name: wafer_files.pattern(0.1) for name in scans()}))
    measure(lab, wafer, probe(), step=0)
    fit(lab, wafer)  # a refit, which stays in the state that its files are of

    assert_true_to_life(lab, wafer, step=0)
    annealed = by_place(lab, wafer)
    assert {spot["label"] for spot in annealed.values()} == {"crystalline"}
    assert annealed[10, 0]["at_percent"] == pytest.approx(film_at(10, 0), abs=0.1)
    assert "10 glass" in lab.html(f"/wafers/{wafer}?step=0&spot={annealed[0, 0]['id']}")
    lab.post(f"/wafers/{wafer}/clear?layer=diffraction")
    assert {spot["label"] for spot in by_place(lab, wafer).values()} == {None}
    assert_true_to_life(lab, wafer, step=0)
    assert lab.refused(f"/wafers/{wafer}/patterns", files=upload(), data={"step": 2})[0] == "step"


def test_a_property_gets_a_map_for_each_condition(lab, wafer):
    for spot in measure(lab, wafer, probe())["spots"]:
        for kelvin in (10, 300):
            value = {"name": "resistivity", "value": kelvin + 100 + spot["x_mm"]}
            conditions = {"conditions": {"measurement_temperature_k": kelvin}}
            lab.post(
                f"/samples/{spot['id']}/measurements", {"kind": "property"} | value | conditions
            )
    assert "resistivity" in by_place(lab, wafer)[20, 0]["properties"]
    page = lab.html(f"/wafers/{wafer}?show=property:resistivity at 10 K")
    assert ("resistivity at 300 K" in page, page.count("µΩ cm: 130")) == (True, 6)


def test_an_unmeasured_wafer_is_modelled_from_its_run(lab, wafer):
    chamber = lab.get(f"/samples/{wafer}")["deposition"]["chamber_id"]
    measure(lab, wafer, probe())
    run = examples.run(chamber, name="W8", G1=50, G2=50, G3=50)
    second = lab.post("/samples", run)["id"]
    fit(lab, second)
    seen = lab.get(f"/wafers/{second}")
    assert (seen["current"], seen["calibrated_on"], seen["forecast"]["wafers_learned_from"]) == (
        False,
        0,
        1,
    )
    for spot in seen["spots"]:
        assert spot["composition_source"] == "model"
        assert spot["at_percent"] == pytest.approx(film_at(spot["x_mm"], spot["y_mm"]), abs=5)
    assert "modelled from the run's gun settings" in lab.html(f"/wafers/{second}")
    assert (
        lab.get(f"/samples/{second}")["at_percent"] is None
    )  # or the gun model would teach itself
    lab.work()
    assert (lab.work(), lab.get(f"/wafers/{second}")["current"]) == ([], True)

    measure(lab, second, probe([(20, 20)]))
    assert by_place(lab, second)[0, 0]["at_percent"] == pytest.approx(film_at(0, 0), abs=0.5)
    assert measure(lab, second, probe())["forecast"] is None


def test_no_model_learns_from_the_forecast_of_an_untrained_gun_model(lab, wafer):
    def grades():
        with lab.database.reading() as db:
            return set(db.scalars(select(Sample.film_grade).filter_by(wafer_id=wafer)))

    fit(lab, wafer)
    assert grades() == {None}
    assert "too uncertain for any model" in lab.html(f"/wafers/{wafer}")
    assert lab.get("/samples", flagged=True, spots=True)["items"] == []
    measure(lab, wafer, probe([(0, 0)]))
    assert grades() == {"measured", "modelled"}


def test_a_wafer_that_its_run_cannot_model_says_why(lab):
    wafer = logged_wafer(lab, placed=False)["id"]
    fit(lab, wafer)
    assert "Enter the guns" in lab.get(f"/wafers/{wafer}")["forecast"]["reason"]
    assert {spot["at_percent"] for spot in by_place(lab, wafer).values()} == {None}


def test_spots_posted_one_by_one_to_a_large_wafer_are_left_to_the_worker(lab, wafer):
    measure(lab, wafer, probe([(x, y) for x in range(-20, 21, 5) for y in range(-20, 21, 5)]))
    spot = lab.post("/samples", {"name": "edge", "parent_id": wafer, "x_mm": 22, "y_mm": 3})
    assert (spot["at_percent"], lab.get(f"/wafers/{wafer}")["current"]) == (None, False)
    lab.work()
    assert lab.get(f"/wafers/{wafer}")["current"]
    assert by_place(lab, wafer)[22, 3]["at_percent"] == pytest.approx(film_at(22, 3), abs=0.1)


def test_fluorescence_in_the_position_table_proposes_the_orientation(lab, wafer):
    rows = ["scan#,plate_x,plate_y,i0,Co_alpha1,V_alpha1"]
    for scan, (x, y) in enumerate(wafer_files.GRID, 1):
        film = film_at(x, y)
        rows.append(f"{scan:.2E},{y},{-x},3.7E+06,{100 * film['Co']:.0f},{40 * film['V']:.0f}")
    packed = zipped(scans() | {"master.csv": "\n".join(rows)})
    assert fit(lab, wafer, {"file": ("w7.zip", packed)})["problems"] == []
    correction = lab.get(f"/wafers/{wafer}")["fluorescence"]["correction"]
    assert correction == {"rotation_deg": 90, "mirrored": False}
    assert "turned 90° anticlockwise" in lab.html(f"/wafers/{wafer}")
    turned = lab.post(f"/wafers/{wafer}/turn", correction | {"layer": "diffraction"})
    assert turned["fluorescence"]["correction"] is None
    measure(lab, wafer, probe())
    assert_true_to_life(lab, wafer)


def test_scans_with_their_own_positions_need_no_table(lab, wafer):
    assert (
        lab.refused(
            f"/wafers/{wafer}/patterns", files={"file": upload()["file"]}, data={"axis": "q"}
        )[0]
        == "positions"
    )
    files = {"file": ("map.zip", shared_data("instrument-files/maps/rigaku-map.zip").read_bytes())}
    assert fit(lab, wafer, files)["fitted"] == 9
    assert {(0, 0), (20, -20), (-10, 10)} < by_place(lab, wafer).keys()


def test_one_file_of_many_scans_fills_a_wafer_or_gives_one_to_a_sample(lab, wafer):
    files = {"file": ("map.csv", wafer_files.wide_table())}
    assert fit(lab, wafer, files)["fitted"] == 25
    spot = by_place(lab, wafer)[20, 0]
    assert spot["fwhm"] == pytest.approx(width_at(20), rel=0.08)
    assert "Diffraction pattern and fit" in lab.html(f"/wafers/{wafer}?spot={spot['id']}")

    film = lab.post("/samples", {"name": "S1"})["id"]
    assert lab.refused(f"/samples/{film}/patterns", files=files)[0] == "scan"
    added = lab.post(f"/samples/{film}/patterns", files=files, data={"scan": 5})
    assert added["result"]["fwhm"] == pytest.approx(width_at(20), rel=0.08)
    assert [one["name"] for one in lab.get(f"/samples/{film}")["attachments"]] == ["map.csv"]


def test_a_wafer_of_frames_keeps_their_patterns_and_its_calibration(lab, wafer):
    pytest.importorskip("pyFAI")
    frames = {f"w7_{n}.tif": frame(width_at(x)) for n, (x, _) in enumerate(wafer_files.GRID, 1)}
    files = upload(frames | {"w7_99.tif": b"II*\0"})
    assert lab.refused(f"/wafers/{wafer}/patterns", files=files)[0] == "poni"
    result = fit(lab, wafer, files | {"poni": ("BL.poni", PONI)}, instrument="BL 1-5")
    assert (result["fitted"], [one["file"] for one in result["problems"]]) == (25, ["w7_99.tif"])
    measure(lab, wafer, probe())
    assert_true_to_life(lab, wafer)
    with lab.database.reading() as db:
        stored = db.scalar(select(func.sum(func.length(StoredFile.content))))
    assert stored < sum(map(len, frames.values())) / 10

    one = {"file": ("film.tif", frame(0.7))}
    assert (
        lab.post("/diffraction/fit", files=one, data={"instrument": "bl 1-5"})["label"] == "glass"
    )
    assert "BL 1-5" in lab.html("/diffraction")


@pytest.mark.parametrize(
    ("name", "remembered"),
    [("d-spacing", {"axis": "q"}), ("cobalt-anode", {"axis": "two_theta", "wavelength": 1.5406})],
)
def test_a_header_beats_the_remembered_instrument(lab, name, remembered):
    path = SHARED / "cases" / "patterns" / f"{name}.xy"
    require(path.exists(), "needs the shared cases")
    lab.call("PUT", "/diffraction/instruments", {"name": "D8"} | remembered)
    files = {"file": (path.name, path.read_bytes())}
    fitted = lab.post("/diffraction/fit", files=files, data={"instrument": "D8"})
    assert (fitted["label"], fitted["fwhm"]) == ("glass", pytest.approx(0.65, abs=0.03))


@pytest.mark.sqlite_only
@pytest.mark.parametrize("imported", [False, True])
def test_an_imported_map_is_turned_like_the_wafer_if_its_sender_says_so(lab, wafer, imported):
    if imported:
        lab.post("/imports", files={"file": ("a.csv", probe())}, data=WDS | {"sample": "W7"})
    else:
        measure(lab, wafer, probe())
    cut = {"samples": [{"name": "edge", "x_mm": 20, "y_mm": 0}]}
    [piece] = lab.post(f"/samples/{wafer}/pieces", cut)["samples"]
    lab.post(f"/wafers/{wafer}/turn", {"layer": "all", "rotation_deg": 90})
    assert lab.get(f"/samples/{piece['id']}")["y_mm"] == 20

    files = {"file": ("b.csv", b"x_mm,y_mm,thickness (nm)\n20,0,80\n0,20,60\n5,0,70")}
    field, message = lab.refused("/imports", files=files, data={"sample": "W7"})
    assert (field, "turned by 90°" in message) == ("turn_positions", True)
    lab.post("/imports", files=files, data={"sample": "W7", "turn_positions": True})
    spots = by_place(lab, wafer)
    assert spots[0, 20]["properties"]["thickness"]["value"] == 80
    assert spots[0, 20]["at_percent"] == pytest.approx(film_at(20, 0), abs=0.01)
    assert lab.get(f"/samples/{spots[0, 5]['id']}")["name"] == "W7 (0, 5)"


@pytest.mark.sqlite_only
@pytest.mark.parametrize(("like", "place"), [("composition", (0, 20)), ("diffraction", (-20, 0))])
def test_an_import_can_follow_either_of_two_maps_that_were_turned_differently(
    lab, wafer, like, place
):
    fit(lab, wafer)
    measure(lab, wafer, probe())
    for layer, degrees in ("composition", 90), ("diffraction", 180):
        lab.post(f"/wafers/{wafer}/turn", {"layer": layer, "rotation_deg": degrees})
    files = {"file": ("b.csv", b"x_mm,y_mm,thickness (nm)\n20,0,80\n0,20,60")}
    for unclear in {}, {"turn_positions": True}:
        message = lab.refused("/imports", files=files, data={"sample": "W7"} | unclear)[1]
        assert "by 90°" in message and "by 180°" in message
    lab.post("/imports", files=files, data={"sample": "W7", "turn_positions": like})
    assert by_place(lab, wafer)[place]["properties"]["thickness"]["value"] == 80


@pytest.mark.sqlite_only
def test_the_question_about_a_maps_hidden_rows_can_be_answered(lab, wafer):
    with xlsxwriter.Workbook(file := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        for at, row in enumerate([["x_mm", "y_mm", "Co", "Zr"], [0, 0, 50, 50], [9, 0, 60, 40]]):
            sheet.write_row(at, 0, row)
        sheet.set_row(2, options={"hidden": True})
    sent = {"files": {"file": ("map.xlsx", file.getvalue())}, "data": WDS}
    assert lab.refused(f"/wafers/{wafer}/compositions", **sent)[0] == "hidden"
    measure(lab, wafer, file.getvalue(), "map.xlsx", hidden="skip")
    assert list(by_place(lab, wafer)) == [(0, 0)]
