"""The examples that docs/architecture.md gives of new kinds, built in a copy of the source."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.running import ROOT

IN_A_LAB = """
import pathlib
from tests.running import Lab

lab = Lab("sqlite:///lab.sqlite3", pathlib.Path()).__enter__()
"""
USE_REFLECTIVITY = """
lab.post("/samples", {"name": "S"})
assert "Fringe period" in lab.html("/samples/1")
lab.submit("/samples/1/measurements", {"kind": "reflectivity", "period_q": "0.01"})
assert "62.83 nm thick" in lab.html("/samples/1") and lab.html("/measurements/1/edit")
assert round(lab.get("/samples/1")["properties"]["thickness"]["value"]) == 63
assert "ReflectivityIn" in lab.get("/openapi.json")["components"]["schemas"]
assert lab.http.get("/api/v1/samples/export?format=eln").is_success

again = {"kind": "reflectivity", "period_q": 0.02, "fitted_range_q": [0.05, 0.3], "note": "Again"}
lab.post("/samples/1/measurements", again)
entries = lambda lab: [(m["entry"], m["note"]) for m in lab.get("/samples/1")["measurements"]]
before = entries(lab)
for kind in "csv", "xlsx":
    export = {"file": (f"a.{kind}", lab.http.get(f"/api/v1/samples/export?format={kind}").content)}
    with Lab(f"sqlite:///{kind}.sqlite3", pathlib.Path()) as empty:
        assert "reflectivity" in empty.submit("/imports/preview", files=export).text
        for one in empty, lab:
            one.post("/imports", files=export)
            assert entries(one) == before, entries(one)
typed = {"file": ("b.csv", b"name;Reflectivity: period_q\\nS;0,04\\n")}
lab.post("/imports", files=typed, data={"changed_values": "add"})
assert entries(lab)[2:] == [({"kind": "reflectivity", "period_q": 0.04}, "")]
"""
SERIES_FORM = """
{% import "fields.html" as field %}
{{ field.text("host", "Host", spec and spec.host) }}
{{ field.text("added", "Added element", spec and spec.added) }}
"""
USE_SERIES = """
assert "Make a series" in lab.html("/campaigns") and "Host" in lab.html("/campaigns/new/series")
spec = {"kind": "series", "name": "TaZr", "host": "Ta", "added": "Zr"}
assert lab.refused("/campaigns", spec | {"added": "Ta"})[0] == "added"
lab.submit("/campaigns", spec)
lab.work()
assert lab.html("/campaigns/1").count("Make this") == 3 and "3 to go" in lab.html("/")
first = lab.get("/campaigns/1/recommendations")["items"][0]
lab.post("/samples", {"name": "S", "recommendation_id": first["id"]})
lab.work()
assert "2 to go" in lab.html("/campaigns/1") and "Picked by" in lab.html("/samples/1")
assert 'value="Zr"' in lab.html("/campaigns/1/edit")
assert "from Ta to Zr" in lab.html("/campaigns/1/report")
"""


@pytest.fixture
def source(tmp_path):
    for folder in "app", "migrations", "static", "templates":
        shutil.copytree(ROOT / folder, tmp_path / folder)
    return tmp_path


def add_to_kinds(listing: Path, name, module):
    """The one line in `KINDS`, and its import."""
    imported = f"import alloyloop.{module} as new\n\nKINDS:"
    code = listing.read_text(encoding="utf-8").replace("\nKINDS:", f"\n{imported}")
    code = code.replace(".KIND,\n}", f'.KIND,\n    "{name}": new.KIND,\n}}')
    listing.write_text(code, encoding="utf-8")


def run_in(source, script):
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(source / "app"), str(ROOT)])}
    command = [sys.executable, "-c", IN_A_LAB + script]
    done = subprocess.run(command, cwd=source, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]


def test_a_measurement_kind_takes_a_module_a_template_and_a_line(source):
    page = (ROOT / "docs/architecture.md").read_text(encoding="utf-8")
    for path, code in re.findall(r"`([\w/]+\.(?:py|html))`:\n\n```\w+\n(.*?)```", page, re.DOTALL):
        (source / path).write_text(code, encoding="utf-8")
    listing = source / "app/alloyloop/lab/measurements/kinds.py"
    add_to_kinds(listing, "reflectivity", "lab.measurements.reflectivity")
    run_in(source, USE_REFLECTIVITY)


def test_a_campaign_kind_takes_a_module_a_template_and_a_line(source):
    learning, templates = source / "app/alloyloop/learning", source / "templates/kinds/series"
    shutil.copy(Path(__file__).with_name("binary_series.py"), learning)
    templates.mkdir()
    (templates / "form.html").write_text(SERIES_FORM, encoding="utf-8")
    add_to_kinds(learning / "campaigns.py", "series", "learning.binary_series")
    run_in(source, USE_SERIES)
