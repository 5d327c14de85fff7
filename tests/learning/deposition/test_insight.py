import re

import pytest

from alloyloop.learning.deposition import insight_job, planning
from alloyloop.learning.deposition.recipe_campaign import RecipeSpec
from tests import examples
from tests.learning.deposition.labs import chamber_with_history, deposited, dialled, recipe_spec


@pytest.fixture(autouse=True)
def one_split(monkeypatch):
    monkeypatch.setattr(insight_job, "SPLITS", range(1))


def test_insight_is_worked_out_once_and_kept_until_it_is_replaced(lab):
    chamber = chamber_with_history(lab, runs=9)
    path = f"/chambers/{chamber['id']}/insight"
    job = lab.post(path)
    lab.work()
    result = lab.get(f"/jobs/{job['id']}")["result"]
    assert result["held_out"]["error_at_percent"] < 2
    assert len(result["curves"]["models"]) == 10
    assert lab.post(path)["id"] == job["id"]

    lab.post("/samples", deposited(lab, chamber["id"], dialled(50, 50, 50)))
    assert "The runs have changed" in lab.html(path)
    assert lab.post(path)["id"] != job["id"]
    shown = lab.html(path)
    assert "<progress" in shown
    assert "How fast each model learns" in shown


def test_an_empty_chamber_says_what_to_do(lab):
    chamber = lab.post("/chambers", examples.chamber())
    path = f"/chambers/{chamber['id']}/insight"
    job = lab.post(path)
    lab.work()
    assert lab.get(f"/jobs/{job['id']}")["status"] == "done"
    assert "There is little to show" in lab.html(path)


def test_a_run_that_is_set_aside_spoils_no_error_and_no_other_model(lab):
    chamber = chamber_with_history(lab, runs=9)
    slip = deposited(lab, chamber["id"], dialled(100, 50, 30), 99)
    slip["deposition"]["guns"]["G1"]["power_w"] = 10
    slip_id = lab.post("/samples", slip)["id"]
    path = f"/chambers/{chamber['id']}/insight"
    job = lab.post(path)
    lab.work()
    checked = lab.get(f"/jobs/{job['id']}")["result"]["held_out"]
    assert checked["error_at_percent"] < 2 and len(checked["checks"]) == 9
    assert "That leaves out 1 run" in lab.html(path)
    assert re.search(r"off by [01]\.\d at.%, apart from", lab.html("/"))
    with lab.database.reading() as db:
        spec = RecipeSpec.model_validate(recipe_spec(chamber, model="gaussian_process"))
        assert slip_id not in {run.sample_id for run in planning.knowledge(db, spec).log.runs}
