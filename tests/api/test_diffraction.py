import io

import numpy as np
import pytest
from sqlalchemy import select

from alloyloop.lab.measurements import kinds, measurements
from alloyloop.lab.storage import revisions
from alloyloop.lab.tables.samples import Measurement, Sample
from alloyloop.science.diffraction.simulate import LAB_SOURCE, Source, simulated_pattern
from tests.wafer_files import pattern, zipped

Q = {"axis": "q"}
BY_TEM = {"label": "glass", "label_reason": "TEM"}


def short_scan():
    made = simulated_pattern(np.random.default_rng(0), 2.8, 0.7, source=Source(LAB_SOURCE.q, 10))
    np.savetxt(text := io.BytesIO(), np.column_stack([made.q, made.intensity]))
    return text.getvalue()


def sent(content, name="film.xy", **more):
    return {"file": (name, content), **more}


@pytest.fixture
def sample(lab):
    return f"/samples/{lab.post('/samples', {'name': 'S-1'})['id']}"


def test_a_fit_stores_nothing_and_says_why_there_is_no_peak(lab):
    fit = lab.post(
        "/diffraction/fit", files=sent(pattern()), data=Q, headers=lab.token("viewer", "v")
    )
    assert (fit["label"], fit["fwhm"]) == ("glass", pytest.approx(0.7, rel=0.03))
    bare = lab.post("/diffraction/fit", files=sent(pattern(contrast=0)), data=Q)
    assert (bare["fwhm"], bare["peak_q"], bare["label"]) == (None, None, None)
    assert bare["reason"]
    lab.call("GET", "/files/1", expect=404)


def test_an_instrument_is_asked_about_once(lab, sample):
    files, path = sent(pattern(wavelength=1.79)), f"{sample}/patterns"
    assert lab.refused(path, files=files, data={"instrument": "D8"})[0] == "axis"
    answers = {"instrument": "D8", "axis": "two_theta"}
    assert lab.refused(path, files=files, data=answers)[0] == "wavelength"
    lab.post(path, files=files, data=answers | {"wavelength": "1,79"})
    again = lab.post(path, files=sent(pattern(0.3, wavelength=1.79)), data={"instrument": "d8"})
    assert again["result"]["fwhm"] == pytest.approx(0.3, rel=0.03)
    assert lab.refused(path, files=files, data={"instrument": "another"})[0] == "axis"
    lab.http.delete("/api/v1/diffraction/instruments?name=D8")
    assert lab.get("/diffraction/instruments") == []


def test_a_refit_keeps_the_file_the_history_and_a_label_given_by_hand(lab, sample):
    content = pattern(0.45, 1.9, substrate="none")
    added = lab.post(f"{sample}/patterns", files=sent(content), data=Q)
    here = f"/measurements/{added['id']}"
    assert lab.refused(f"{here}/label", {"version": 1, "label": "glass"})[0] == "label_reason"
    lab.post(f"{here}/label", {"version": 1, "label": "glass", "label_reason": "TEM"})
    window = {"window_from": 1.6, "window_to": 2.2}
    lab.post(f"{here}/refit", data=window | {"version": 1}, expect=409)
    lab.post(f"{here}/refit", data=window | {"version": 2})
    now = lab.get(sample)
    assert (now["fwhm"], now["label"]) == (pytest.approx(0.45, rel=0.05), "glass")
    assert lab.get(f"{here}/pattern")["fwhm"] == pytest.approx(now["fwhm"], abs=1e-4)
    assert lab.http.get(f"/api/v1/files/{added['file_id']}").content == content
    assert len(lab.get(f"{sample}/history")) == 2
    lab.post(f"{here}/label", {"version": 3})
    assert lab.get(sample)["label"] == "marginal"


def test_a_blank_stays_until_it_is_dropped(lab, sample):
    blank = ("blank.xy", pattern(contrast=0, substrate="glass"))
    added = lab.post(
        f"{sample}/patterns", files=sent(pattern(substrate="glass"), blank=blank), data=Q
    )
    assert added["result"]["fwhm"] == pytest.approx(0.7, rel=0.04)
    refit = f"/measurements/{added['id']}/refit"
    assert "blank_file_id" in lab.post(refit, data={"version": 1, "window_to": 3.2})["entry"]["fit"]
    dropped = lab.post(refit, data={"version": 2, "without_blank": True})
    assert "blank_file_id" not in dropped["entry"]["fit"]


def test_a_pattern_with_no_peak_or_sent_twice_hides_nothing(lab, sample):
    for content in (pattern(), pattern(), pattern(contrast=0)):
        lab.post(f"{sample}/patterns", files=sent(content), data=Q)
    stored = lab.get(sample)
    assert (stored["label"], len(stored["measurements"])) == ("glass", 2)
    assert "No peak" in lab.html(sample)


def test_a_typed_width_in_degrees_is_never_taken_for_q(lab, sample):
    path, width = f"{sample}/measurements", {"kind": "diffraction", "fwhm": 0.6}
    peak = {"two_theta_deg": 42, "wavelength": 1.5406}
    assert lab.refused(path, width | {"fwhm_unit": "degrees"})[0].endswith("two_theta_deg")
    assert lab.refused(path, width | peak)[0].endswith("fwhm_unit")
    lab.post(path, width | peak | {"fwhm_unit": "degrees"})
    assert lab.get(sample)["label"] == "crystalline"


def test_a_width_of_zero_is_a_failed_fit_and_no_crystal(lab, sample):
    lab.post(f"{sample}/measurements", {"kind": "diffraction", "fwhm": 0})
    stored = lab.get(sample)
    assert (stored["fwhm"], stored["label"]) == (None, None)
    assert "failed fit" in stored["flags"][0]


def test_new_thresholds_relabel_and_retrain(lab):
    widths = [0.1, 0.16, 0.5, 0.57]
    batch = [{"name": f"{w}", "measurements": [{"kind": "diffraction", "fwhm": w}]} for w in widths]
    ids = [one["id"] for one in lab.post("/samples/batch", {"samples": batch})["samples"]]

    def revision():
        with lab.database.reading() as db:
            return revisions.latest(db, [revisions.glass_key("sputtering")])

    before = revision()
    lab.call("PUT", "/diffraction/thresholds", {"glass_fwhm": 0.5, "crystalline_fwhm": 0.2})
    labels = [lab.get(f"/samples/{at}")["label"] for at in ids]
    assert labels == ["crystalline", "crystalline", "glass", "glass"]
    assert revision() > before
    crossed = {"glass_fwhm": 0.1, "crystalline_fwhm": 0.2}
    lab.call("PUT", "/diffraction/thresholds", crossed, expect=422)


@pytest.mark.parametrize("width", [5, 2, 0.01])
def test_a_glass_threshold_that_no_film_or_every_film_meets_is_refused(lab, width):
    body = {"glass_fwhm": width, "crystalline_fwhm": 0.01}
    lab.call("PUT", "/diffraction/thresholds", body, expect=422)


def test_a_short_scan_gives_no_glass_label_but_may_give_a_marginal_one(lab, sample):
    content = short_scan()
    fit = lab.post("/diffraction/fit", files=sent(content), data=Q)
    assert fit["label"] is None and fit["hidden_peak"] > 0.25
    assert "Count for longer" in fit["reason"]
    lab.post(f"{sample}/patterns", files=sent(content), data=Q)
    assert (lab.get(sample)["label"], lab.get(sample)["fwhm"]) == (None, None)
    assert "Count for longer" in lab.html(sample)
    lab.call("PUT", "/diffraction/thresholds", {"glass_fwhm": 1.1, "crystalline_fwhm": 0.16})
    assert lab.get(sample)["label"] == "marginal"


def test_the_runs_substrate_is_used(lab):
    content = pattern(bragg_peaks=[(3.315, 0.028, 200)])
    for substrate, expected in [("LaAlO3", "glass"), ("glass", "crystalline")]:
        layer = {"role": "film", "conditions": {"substrate": substrate}}
        made = lab.post("/samples", {"name": substrate, "layers": [layer]})
        lab.post(f"/samples/{made['id']}/patterns", files=sent(content), data=Q)
        assert lab.get(f"/samples/{made['id']}")["label"] == expected


def test_a_seeds_peak_is_not_taken_for_the_films(lab):
    content = pattern(bragg_peaks=[(2.37, 0.07, 1)])
    for stack, expected in [("Ta(8)/*CuZr(200)", "glass"), ("Ru(8)/*CuZr(200)", "crystalline")]:
        here = f"/samples/{lab.post('/samples', {'name': stack, 'layers': stack})['id']}"
        [cut] = lab.post(f"{here}/pieces", {"samples": [{"name": f"{stack} a"}]})["samples"]
        piece = f"/samples/{cut['id']}"
        for path in (here, piece):
            added = lab.post(f"{path}/patterns", files=sent(content), data=Q)
            assert lab.get(path)["label"] == expected
    # A refit follows the layers as they are now, and an unchanged one makes no history.
    lab.call("PATCH", here, {"version": lab.get(here)["version"], "layers": "Ta(8)/*CuZr(200)"})
    for version in (1, 2, 2):
        lab.post(f"/measurements/{added['id']}/refit", data={"version": version})
    assert lab.get(piece)["label"] == "glass"
    assert "Ta seed at 2.37" in lab.html(f"/measurements/{added['id']}/pattern")


def test_a_fit_that_is_sent_in_cannot_name_an_unreal_layer(lab, sample):
    stack = {"film": {"name": "film", "at_percent": {"Xx": 100}}, "others": []}
    entry = {"kind": "diffraction", "fit": {"axis": "q", "window": [2, 3], "stack": stack}}
    assert "element symbols" in lab.refused(f"{sample}/measurements", entry)[1]


def test_a_wafers_patterns_are_fitted_with_its_layers(lab):
    wafer = lab.post("/wafers", {"name": "W", "layers": "Ta(8)/*CuZr(200)"})["id"]
    scan = b"# x_mm: 3\n# y_mm: 0\n" + pattern(bragg_peaks=[(2.37, 0.07, 1)])
    lab.post(f"/wafers/{wafer}/patterns", files=sent(scan), data=Q)
    lab.work()
    assert [spot["label"] for spot in lab.get(f"/wafers/{wafer}")["spots"]] == ["glass"]


def test_an_override_outlives_later_scans_and_widths_but_not_an_anneal(lab, sample):
    first = lab.post(f"{sample}/patterns", files=sent(pattern(0.4)), data=Q)
    lab.post(f"/measurements/{first['id']}/label", {"version": 1, **BY_TEM})
    lab.post(f"{sample}/patterns", files=sent(pattern(0.4), "renamed.xy"), data=Q)
    lab.post(f"{sample}/patterns", files=sent(pattern(0.45)), data=Q)
    typed = lab.post(f"{sample}/measurements", {"kind": "diffraction", "fwhm": 0.3})
    now = lab.get(sample)
    assert (now["label"], now["fwhm"], len(now["measurements"])) == ("glass", 0.3, 3)
    [state] = lab.get(f"{sample}/labels")
    assert state["width_measurement_id"] == typed["id"]
    assert state["override_measurement_id"] == first["id"]
    assert "the label, given by hand: glass" in lab.html(sample)
    assert "shown below" in lab.html(f"/measurements/{typed['id']}/pattern")

    lab.post(f"{sample}/treatments", {"name": "anneal"})
    lab.post(f"{sample}/measurements", {"kind": "diffraction", "fwhm": 0.05})
    assert [one["label"] for one in lab.get(f"{sample}/labels")] == ["glass", "crystalline"]
    lab.post(f"/measurements/{typed['id']}/label", {"version": 1})
    assert [one["label"] for one in lab.get(f"{sample}/labels")] == ["marginal", "crystalline"]


def test_of_dated_widths_the_last_measured_counts(lab, sample):
    for fwhm, day in [(0.7, "2026-03-02"), (0.3, "2026-03-01")]:
        lab.post(
            f"{sample}/measurements", {"kind": "diffraction", "fwhm": fwhm, "measured_at": day}
        )
    assert lab.get(sample)["label"] == "glass"


def test_a_scan_on_a_hot_stage_does_not_describe_the_cool_film(lab, sample):
    for fwhm, kelvin in [(0.7, 295), (0.05, 800)]:
        width = {"kind": "diffraction", "fwhm": fwhm}
        lab.post(
            f"{sample}/measurements", width | {"conditions": {"measurement_temperature_k": kelvin}}
        )
    assert lab.get(sample)["label"] == "glass"


def test_a_refit_corrects_the_remembered_wavelength(lab, sample):
    def remembered():
        return lab.get("/diffraction/instruments")[0]["wavelength"]

    wrong = {"instrument": "D8", "axis": "two_theta", "wavelength": 1.5406}
    first, second = (
        lab.post(f"{sample}/patterns", files=sent(pattern(w, wavelength=1.79)), data=wrong)["id"]
        for w in (0.5, 0.6)
    )
    fixed = lab.post(f"/measurements/{first}/refit", data={"version": 1, "wavelength": 1.79})
    assert (fixed["result"]["fwhm"], remembered()) == (pytest.approx(0.5, rel=0.04), 1.79)
    # The page sends back the values that it showed, which must not undo the correction.
    lab.post(f"/measurements/{second}/refit", data=wrong | {"version": 1, "window_to": 3.4})
    assert remembered() == 1.79
    saved(lab, previewed(lab, instrument="d8"))
    assert lab.get(sample)["fwhm"] == pytest.approx(0.6, rel=0.04)


def finished(lab, job):
    lab.work()
    return lab.get(f"/jobs/{job['id']}")


def previewed(lab, **options):
    return finished(lab, lab.post("/diffraction/refits", options))


def saved(lab, preview):
    return finished(lab, lab.post(f"/diffraction/refits/{preview['id']}/save"))


def fitted_wrongly(lab, sample, **label):
    """As an earlier version might have left it: a glass with a crystal's width."""
    added = lab.post(f"{sample}/patterns", files=sent(pattern()), data=Q)
    with lab.database.writing("test") as db:
        entry = kinds.entry_of(db.get(Measurement, added["id"]), fwhm=0.005, **label)
        measurements.edit(db, added["id"], None, entry)
    return added


def test_a_refit_of_all_first_shows_the_labels_that_would_change(lab, sample):
    fitted_wrongly(lab, sample)
    by_hand = f"/samples/{lab.post('/samples', {'name': 'S-2'})['id']}"
    fitted_wrongly(lab, by_hand, label="marginal", label_reason="TEM")
    assert "earlier version of the fit" in lab.html(sample)

    preview = previewed(lab)
    [change] = preview["result"]["changes"]
    assert (change["name"], change["label_before"], change["label_after"]) == (
        "S-1",
        "crystalline",
        "glass",
    )
    assert lab.get(sample)["label"] == "crystalline"
    assert "1 label would change" in lab.html(f"/diffraction/refits/{preview['id']}")

    assert saved(lab, preview)["result"] == preview["result"] | {"saved": True}
    assert [lab.get(one)["label"] for one in (sample, by_hand)] == ["glass", "marginal"]
    assert lab.get(by_hand)["fwhm"] == pytest.approx(0.7, rel=0.04)
    assert lab.get(f"{sample}/history")[0]["before"]["entry"]["fwhm"] == 0.005
    history = lab.get(f"{sample}/history")
    assert saved(lab, previewed(lab))["result"]["label_changes"] == 0
    assert lab.get(f"{sample}/history") == history


def test_a_preview_is_not_saved_once_its_patterns_have_changed(lab, sample):
    added = fitted_wrongly(lab, sample)
    preview = previewed(lab)
    lab.post(f"/measurements/{added['id']}/label", {"version": 2, **BY_TEM})
    lab.post(f"/diffraction/refits/{preview['id']}/save", expect=409)


@pytest.mark.parametrize(
    "conditions",
    [
        {"conditions": '{"measurement_temperature_k": 77}'},
        {"conditions.measurement_temperature_k": "77"},
    ],
)
def test_a_pattern_takes_a_state_a_date_a_note_and_conditions(lab, sample, conditions):
    lab.post(f"{sample}/treatments", {"name": "anneal"})
    details = {"step": 0, "measured_at": "2026-03-01T09:00Z", "note": "edge"} | conditions
    added = lab.post(f"{sample}/patterns", files=sent(pattern()), data=Q | details)
    refitted = lab.post(f"/measurements/{added['id']}/refit", data={"version": 1, "window_to": 3.4})
    saved(lab, previewed(lab))
    for one in (added, refitted, lab.get(sample)["measurements"][0]):
        assert (one["step"], one["note"], one["measured_at"][:10]) == (0, "edge", "2026-03-01")
        assert one["conditions"] == {"measurement_temperature_k": 77}
    assert (lab.get(sample)["label"], lab.get(f"{sample}/labels")[0]["label"]) == (None, "glass")


def test_a_spot_that_its_neighbours_contradict_counts_for_less_after_a_refit_too(lab):
    wafer = lab.post("/samples", {"name": "W"})["id"]
    scans = {f"w_{at}.xy": pattern(0.4 if at == 4 else 0.7) for at in range(9)}
    table = "spot,x_mm,y_mm\n" + "".join(f"{at},{at % 3 * 3},{at // 3 * 3}\n" for at in range(9))
    files = sent(zipped(scans), "w.zip", positions=("xy.csv", table.encode()))
    finished(lab, lab.post(f"/wafers/{wafer}/patterns", files=files, data=Q))

    def doubtful():
        with lab.database.reading() as db:
            return db.scalars(select(Sample.name).where(Sample.fwhm_error > 0.2)).all()

    assert doubtful() == ["W (3, 3)"]
    assert saved(lab, previewed(lab))["result"]["refitted"] == 9
    assert doubtful() == ["W (3, 3)"]
