"""Writes about a sample's history, from a page and over REST, on simulated input."""

import io

import numpy as np
from PIL import Image

from benchmarks.whole import labs
from benchmarks.whole.days_work import GUNS
from benchmarks.whole.stopwatch import Stopwatch


def definitions(watch: Stopwatch, rng: np.random.Generator) -> None:
    bias = {"name": "bias_v", "unit": "V", "of": "deposition"}
    new = {"conditions": watch.both("/conditions", bias)}
    new["properties"] = watch.both("/properties", {"name": "grain", "unit": "nm"})
    for path, defined in new.items():
        here = f"/{path}/{defined['id']}"
        watch.form(here, {"version": 1, "name": f"{defined['name']}_2"})
        watch.rest(here, {"version": 2, "name": defined["name"]}, "PATCH")
        watch.both(f"{here}/archive")
    watch.form("/time-zone", {"time_zone": "Europe/Paris"})
    watch.rest("/time-zone", {"time_zone": "UTC"}, "PUT")


def steps(watch: Stopwatch, rng: np.random.Generator) -> None:
    stack = labs.in_a_stack(labs.a_run(rng, 0, "Timed stack"))
    here = f"/samples/{watch.rest('/samples', stack, note='(a stack)')['id']}"
    watch.form("/samples/stack", {"stack": "Ta(3)/*CoFeB(1)/MgO(2)"})
    treatment = f"/treatments/{watch.both(f'{here}/treatments', labs.an_anneal(300))['id']}"
    watch.form(f"{treatment}?version=1", labs.an_anneal(350))
    watch.rest(f"{treatment}?version=2", labs.an_anneal(400), "PUT")
    watch.send("GET", f"{treatment}/edit")
    watch.both(f"{treatment}/archive")
    cut = {"samples": [{"name": f"Timed piece {at}"} for at in range(10)]}
    watch.both(f"{here}/pieces", cut, note="(10 pieces)")
    series = [{"row": True, "value": 300 + 50 * at} for at in range(10)]
    varied = {"varied": "anneal_temperature_c", "samples": series}
    watch.form(f"{here}/series", varied, note="(10 pieces)")
    watch.send("GET", f"{here}/piece-labels")
    watch.both(f"{here}/confirm")

    pixels = rng.integers(0, 256, (1000, 1500), np.uint8)
    Image.fromarray(pixels).save(picture := io.BytesIO(), "PNG")
    files = {"file": ("sem.png", picture.getvalue())}
    watch.form(f"{here}/attachments", files=files)
    watch.both(f"/attachments/{watch.rest(f'{here}/attachments', files=files)['id']}/archive")

    wafer = next(one for one in watch.server.get("/wafers") if one["spots"] == len(labs.GRID_MM))
    here = f"/samples/{wafer['id']}"
    watch.both(f"{here}/treatments", labs.an_anneal(300), note="(441 spots)")
    piece = {"name": "Timed corner", "x_mm": 20, "y_mm": 20}
    watch.both(f"{here}/pieces", {"samples": [piece]}, note="(from a wafer)")


def recordings(watch: Stopwatch, rng: np.random.Generator) -> None:
    def an_hour(day: int) -> dict[str, tuple[str, bytes]]:
        stamps = np.datetime64(f"2026-03-{day}T09:00:00") + np.arange(3600)
        rows = (f"{at},1,{60 + rng.normal(0, 0.1):.2f},{90 + day}" for at in stamps)
        return {"file": (f"{day}.csv", "\n".join(["Time,Shutter,P1,P3", *rows]).encode())}

    guns = {name: {"power": name.replace("G", "P")} for name in GUNS}
    columns = {"time": "Time", "substrate_shutter": "Shutter", "guns": guns}
    watch.rest("/chambers/1/recording-columns", columns, "PUT")
    watch.form("/recordings", files=an_hour(14), note="(an hour)")
    here = f"/recordings/{watch.rest('/recordings', files=an_hour(15), note='(an hour)')['id']}"
    watch.send("GET", here)
    watch.send("GET", f"{here}/columns?chamber_id=1")
    watch.form(f"{here}/columns?chamber_id=1", columns)
    watch.rest(f"{here}/run")
    watch.form(f"/recordings/{watch.server.post('/recordings', files=an_hour(16))['id']}")
    watch.both(f"{here}/archive")


def refits(watch: Stopwatch, rng: np.random.Generator) -> None:
    job = watch.rest("/diffraction/refits")
    watch.until_idle()
    watch.send("GET", f"/diffraction/refits/{job['id']}")
    watch.rest(f"/diffraction/refits/{job['id']}/save")
    watch.until_idle()
    here = watch.form("/diffraction/refits").headers["hx-redirect"]
    watch.until_idle()
    watch.form(f"{here}/save")


PARTS = [definitions, steps, recordings, refits]
