"""What a lab does now and then, from a page and over REST, on simulated input."""

import json

import numpy as np

from benchmarks.whole import days_work, labs
from benchmarks.whole.stopwatch import Stopwatch
from tests.needs import SHARED
from tests.wafer_files import PONI

HANDBOOK = SHARED / "data" / "glass" / "handbook" / "landolt-combined.txt"


def settings(watch: Stopwatch, rng: np.random.Generator) -> None:
    detector = {"data": {"instrument": "Detector"}, "files": {"poni": ("a.poni", PONI)}}
    watch.form("/diffraction/calibrations", detector["data"], files=detector["files"])
    watch.form("/diffraction/calibrations/forget?instrument=Detector")
    watch.rest("/diffraction/calibrations", method="PUT", **detector)
    watch.rest("/diffraction/calibrations?instrument=Detector", method="DELETE")

    def saved_mapping() -> str:
        options = {"mapping": json.dumps({"stress (MPa)": "ignore"}), "remember": True}
        watch.server.post(
            "/imports", data=options, files={"file": ("m.csv", days_work.a_table(rng))}
        )
        return f"/imports/mappings/{watch.server.get('/imports/mappings')[-1]['id']}"

    watch.form(f"{saved_mapping()}/forget")
    watch.rest(saved_mapping(), method="DELETE")
    watch.form("/chambers/5/archive")
    watch.rest("/chambers/5/archive?undo=true")


def anneal_search(watch: Stopwatch, rng: np.random.Generator) -> None:
    watch.server.post("/samples", {"name": "To anneal", "nominal_at_percent": "Cu50Zr50"})
    spec = {
        "kind": "property",
        "name": "Timed anneals",
        "elements": ["Cu", "Zr"],
        "candidates": ["Cu50Zr50"],
        "objectives": [{"property": "resistivity", "goal": "min"}],
        "conditions": [{"name": "anneal_temperature_c", "min": 300, "max": 800, "step": 25}],
    }
    here = f"/campaigns/{watch.server.post('/campaigns', spec)['id']}"
    watch.until_idle()
    first, second, *_ = watch.server.get(f"{here}/recommendations")["items"]
    watch.form(f"/recommendations/{first['id']}/piece")
    watch.rest(f"/recommendations/{second['id']}/piece")


def entries(watch: Stopwatch, rng: np.random.Generator) -> None:
    watch.rest("/wafers", labs.a_run(rng, 0, "Timed bare wafer", guns=3))
    points = "\n".join(["Co\tZr", *(f"{40 + at / 100}\t{60 - at / 100}" for at in range(100))])
    watch.form("/measurements/points", {"text": points, "unit": "at_percent"}, note="(100 points)")


def handbook(watch: Stopwatch) -> None:
    """For the end of a run, since the paper's forests then retrain after every film."""
    if HANDBOOK.exists():
        files = {"file": (HANDBOOK.name, HANDBOOK.read_bytes())}
        watch.form("/glass/handbook", files=files)
        watch.rest("/glass/handbook", files=files)


PARTS = [settings, anneal_search, entries]
