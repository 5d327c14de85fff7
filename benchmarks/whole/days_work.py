"""Every kind of write, from a page and over REST, on simulated input."""

import io
import re
import zipfile

import numpy as np

from alloyloop.science.diffraction.simulate import simulated_pattern
from benchmarks.whole import labs
from benchmarks.whole.stopwatch import Stopwatch

PASSWORD = "a benchmark's password"
FILM = {"Co": 30, "V": 30, "Zr": 40}
GUNS = {"G1": {"power_w": 60, "angle": 30}, "G3": {"power_w": 90, "angle": 30}}
_HEADINGS = "name,Pt (at%),Ir (at%),Rh (at%),stress (MPa)"


def record(watch: Stopwatch, rng: np.random.Generator) -> None:
    spare = labs.a_chamber("Spare", labs.TARGETS[0])
    watch.form("/chambers", spare | {"name": "Second spare"})
    chamber = watch.rest("/chambers", spare)
    here, gun = f"/chambers/{chamber['id']}", chamber["guns"][0]["id"]
    watch.form(here, spare | {"version": 1})
    watch.rest(here, spare | {"version": watch.server.get(here)["version"]}, "PUT")
    changed = watch.both(f"/guns/{gun}/targets", {"target": "W", "power_w": {"min": 5, "max": 90}})
    watch.both(f"/targets/{changed['guns'][0]['target']['id']}/archive")
    watch.both(
        f"/breaks/{watch.both('/chambers/1/breaks', {'note': 'vent'})['breaks'][-1]['id']}/archive"
    )
    watch.both("/properties", {"name": "stress", "unit": "MPa"})

    typed = {
        "kind": "composition",
        "columns": {"c0": "Co", "c1": "Zr"},
        "unit": "at_percent",
        "points": {"r0": {"c0": 40, "c1": 60}, "r1": {"c0": 41, "c1": 59}},
    }
    run = {"name": "Timed", "deposition": {"chamber_id": 1, "guns": GUNS}}
    watch.form("/measurements/preview", typed)
    watch.form("/samples", run | {"measurements": [typed]})
    here = f"/samples/{watch.rest('/samples', run)['id']}"
    watch.rest(here, {"version": 1, "notes": "timed"}, "PATCH")
    watch.form(here, run | {"version": 2})
    watch.form(f"{here}/mark", {"version": 3, "failed": True})
    value = {"kind": "property", "name": "stress", "value": 1, "earlier_values": "keep"}
    measurement = f"/measurements/{watch.both(f'{here}/measurements', value)['id']}"
    watch.send("GET", f"{measurement}/edit")
    watch.form(f"{measurement}?version=1", value)
    watch.rest(f"{measurement}?version=1", value, "PUT")
    watch.both(f"{measurement}/archive")
    watch.both(f"{here}/archive")
    batch = [labs.a_run(rng, 1, f"Batch {at}") for at in range(500)]
    watch.rest("/samples/batch", {"samples": batch}, note="(500 runs)")


def campaigns(watch: Stopwatch, rng: np.random.Generator) -> None:
    spec = {"kind": "recipe", "name": "Timed", "chamber_id": 1, "target_at_percent": "CoVZr"}
    here = f"/campaigns/{watch.both('/campaigns', spec)['id']}"
    watch.form(f"{here}?version=1", spec)
    watch.rest(f"{here}?version=1", spec, "PUT")
    watch.both(f"{here}/status", {"status": "active"})
    watch.until_idle()
    pick = f"/recommendations/{watch.server.get(f'{here}/recommendations')['items'][0]['id']}"
    watch.both(f"{pick}/take")
    watch.both(f"{pick}/dismiss", {"reason": "timed"})
    watch.both(f"{pick}/release")
    watch.rest("/chambers/1/predict", {"guns": GUNS})
    watch.form("/chambers/1/what-if", {"guns": GUNS})
    watch.rest("/chambers/1/recipe", {"at_percent": FILM})
    watch.both("/make", {"chamber_id": 1, "at_percent": "CoVZr"})
    watch.until_idle()
    watch.rest("/glass/predict", {"compositions": [FILM] * 100}, note="(100 alloys)")

    here = f"/campaigns/{labs.PROPERTIES[0]}"
    watch.rest(f"{here}/predict", {"compositions": [FILM] * 100}, note="(100 alloys)")
    watch.rest(f"{here}/map", {"elements": list(FILM)})
    watch.both(f"{here}/batch")
    first, second = (
        pick["id"]
        for pick in watch.server.get(f"{here}/recommendations", status="taken")["items"][:2]
    )
    watch.rest(f"/recommendations/{first}/results", {"values": {"hardness": {"value": 5}}})
    picks = {second: {"cells": {"c0": 5}}}
    watch.form(f"{here}/results", {"columns": [{"name": "hardness"}], "picks": picks})


def diffraction(watch: Stopwatch, rng: np.random.Generator) -> None:
    def pattern() -> bytes:
        simulated = simulated_pattern(rng, 2.8, rng.uniform(0.1, 0.7))
        return _csv("Q (1/A),counts", np.column_stack([simulated.q, simulated.intensity]))

    def send(
        path: str, note: str = "", fields: dict | None = None, **files: tuple[str, bytes]
    ) -> dict:
        watch.form(path, fields, files=files, note=note)
        watch.until_idle()
        return watch.rest(path, data=fields, files=files, note=note)

    send("/diffraction/fit", file=("one.csv", pattern()))
    fitted = f"/measurements/{send('/samples/1/patterns', file=('one.csv', pattern()))['id']}"

    def as_it_is() -> dict:
        return {"version": watch.server.get("/samples/1")["measurements"][-1]["version"]}

    override = {"label": "glass", "label_reason": "TEM"}
    watch.form(f"{fitted}/refit", as_it_is())
    watch.rest(f"{fitted}/refit", data=as_it_is())
    watch.form(f"{fitted}/label", as_it_is() | override)
    watch.rest(f"{fitted}/label", as_it_is() | override)
    watch.rest(f"{fitted}/pattern", method="GET")
    watch.send("GET", f"{fitted}/pattern")
    instrument = {"name": "Beamline", "axis": "q"}
    watch.form("/diffraction/instruments", instrument)
    watch.form("/diffraction/instruments/forget?name=Beamline")
    watch.rest("/diffraction/instruments", instrument, "PUT")
    watch.rest("/diffraction/instruments?name=Beamline", method="DELETE")
    watch.form("/diffraction/thresholds", {"glass_fwhm": 0.55, "crystalline_fwhm": 0.16})
    watch.rest("/diffraction/thresholds", {"glass_fwhm": 0.57, "crystalline_fwhm": 0.16}, "PUT")

    here = watch.form("/wafers", {"name": "Timed wafer"}).headers["hx-redirect"]
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for spot in range(len(labs.GRID_MM)):
            archive.writestr(f"scan_{spot}.csv", pattern())
    places = _csv("spot,x_mm,y_mm", np.column_stack([range(len(labs.GRID_MM)), labs.GRID_MM]))
    send(
        f"{here}/patterns",
        "(441 spots)",
        file=("w.zip", packed.getvalue()),
        positions=("p.csv", places),
    )
    nine = np.array(
        [
            (x, y, 30 + x / 3, 30 + y / 3, 40 - (x + y) / 3)
            for x in (-24, 0, 24)
            for y in (-24, 0, 24)
        ]
    )
    as_wds = {"unit": "at_percent", "technique": "WDS"}
    send(
        f"{here}/compositions",
        "(441 spots)",
        as_wds,
        file=("m.csv", _csv("x_mm,y_mm,Co,V,Zr", nine)),
    )
    watch.both(f"{here}/turn", {"layer": "all", "rotation_deg": 90})
    watch.both(f"{here}/clear?layer=composition")
    watch.both("/wafers/plan", {"chamber_id": 1, "at_percent": "CoVZr"})


def files(watch: Stopwatch, rng: np.random.Generator) -> None:
    note = "(1,000 rows)"
    sent = {"file": ("a.csv", a_table(rng))}
    shown = watch.form("/imports/preview", files=sent, note=note).text
    digest = re.findall(r'name="previewed" value="(\w+)"', shown)[0]
    columns = [{"heading": heading} for heading in _HEADINGS.split(",")]
    done = watch.form("/imports", {"previewed": digest, "columns": columns}, files=sent, note=note)
    watch.form(done.headers["hx-redirect"] + "/undo", note=note)
    watch.rest("/imports/preview", files={"file": ("b.csv", a_table(rng))}, note=note)
    added = watch.rest("/imports", files={"file": ("b.csv", a_table(rng))}, note=note)
    watch.rest(f"/imports/{added['id']}/undo", note=note)
    job = watch.rest("/imports/jobs", files={"file": ("c.csv", a_table(rng))})
    watch.until_idle()
    watch.send("GET", f"/imports/jobs/{job['id']}")
    for at, send in enumerate([watch.form, watch.rest]):
        reading = {"file": (f"{at}.csv", f"Co (at%),Zr (at%)\n{40 + at},{60 - at}".encode())}
        here = f"/inbox/{watch.rest('/inbox', files=reading)['id']}"
        send(f"{here}/dismiss")
        send(f"{here}/dismiss?undo=true")
        unread = watch.server.post("/samples", {"name": f"Unread {at}"})
        send(f"{here}/attach", {"sample_id": unread["id" if at else "code"]})


def access(watch: Stopwatch, rng: np.random.Generator) -> None:
    watch.form("/people", {"name": "One"})
    here = f"/people/{watch.rest('/people', {'name': 'Two'})['id']}"
    watch.form(here, {"role": "viewer", "active": True})
    watch.rest(here, {"role": "viewer"}, "PUT")
    link = watch.both(f"{here}/link")["link"].removeprefix(watch.server.url)
    watch.both(f"/credentials/{watch.both('/tokens', {'name': 'Timed'})['id']}/revoke")
    watch.send("GET", link)
    watch.form(link, {"name": "Two", "password": PASSWORD})
    watch.form("/sign-in", {"name": "Two", "password": PASSWORD})
    token = watch.server.http.headers.pop("Authorization")
    watch.form("/account/password", {"password": PASSWORD, "new_password": PASSWORD})
    watch.form("/sign-in", {"name": "Two", "password": PASSWORD})
    watch.form(re.findall(r"/account/sessions/\d+/revoke", watch.server.html("/account"))[-1])
    watch.form("/sign-in", {"name": "Two", "password": PASSWORD})
    watch.form("/sign-out")
    watch.server.http.headers["Authorization"] = token


def jobs(watch: Stopwatch, rng: np.random.Generator) -> None:
    for path, page, body in [
        ("/chambers/1/insight", "/chambers/1/insight", None),
        ("/glass/screens", "/glass/screens", {"without_handbook": True}),
        ("/glass/validations", "/glass/validation", {"data": "sputtering"}),
        ("/backups", "/backups", None),
    ]:
        job = watch.rest(path, body)
        watch.until_idle()
        watch.form(page, body)
        watch.until_idle()
        watch.both(f"/jobs/{job['id']}/cancel")


def a_table(rng: np.random.Generator) -> bytes:
    shares = 100 * rng.dirichlet([3, 3, 3], 1000)
    rows = np.column_stack([rng.integers(10**11, 10**12, 1000), shares, rng.normal(5, 1, 1000)])
    return _csv(_HEADINGS, rows)


def _csv(headings: str, rows: np.ndarray) -> bytes:
    np.savetxt(text := io.BytesIO(), rows, "%.12g", ",", header=headings, comments="")
    return text.getvalue()


PARTS = [record, campaigns, diffraction, files, access, jobs]
