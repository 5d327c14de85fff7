import math
from dataclasses import replace

import pytest
from sqlalchemy import update

from alloyloop.jobs import worker
from alloyloop.lab.campaigns.recommendations import Proposal
from alloyloop.lab.tables.campaigns import Recommendation
from alloyloop.learning import campaigns, training
from alloyloop.learning.engine import versions
from alloyloop.learning.engine.learner import NoScores, Trained
from tests.examples import chamber, run, wds
from tests.faults.instrument import RECIPE

OURS = ["chamber:1", "campaign:1"]


@pytest.fixture(autouse=True)
def two_chambers(lab):
    for name in ("Orion", "Other"):
        lab.post("/chambers", chamber(name=name))
    lab.post("/campaigns", RECIPE)
    lab.work()


def train_recipes_with(monkeypatch, train):
    monkeypatch.setitem(campaigns.KINDS, "recipe", replace(campaigns.KINDS["recipe"], train=train))


def test_each_write_retrains_just_the_models_that_it_bears_on(lab):
    for write, retrained in [
        (lambda: lab.post("/samples", run(1)), OURS),
        (lambda: lab.post("/samples/1/measurements", wds(Ti=40, Sb=60)), OURS),
        (lambda: lab.call("PUT", "/measurements/1?version=1", wds(Ti=45, Sb=55)), OURS),
        (lambda: lab.post("/samples", {"name": "bought in"}), []),
        (lambda: lab.post("/properties", {"name": "hardness"}), []),
        (lambda: lab.post("/chambers/2/breaks", {}), ["chamber:2"]),
        (
            lambda: lab.call(
                "PATCH", "/samples/1", {"version": 1, "deposition": run(2)["deposition"]}
            ),
            ["chamber:1", "chamber:2", "campaign:1"],
        ),
        (lambda: lab.post("/samples/1/archive"), ["chamber:2"]),
    ]:
        write()
        assert lab.work() == retrained


def test_a_burst_is_one_training(lab):
    for ti in range(40, 50):
        lab.post("/samples", run(1, wds(Ti=ti, Sb=100 - ti)))
    assert not lab.get("/campaigns/1/recommendations", wait=0.05)["current"]
    assert (lab.work(), lab.work()) == (OURS, [])
    assert lab.get("/campaigns/1/recommendations")["current"]


def test_an_entry_made_during_a_training_is_not_missed(lab, monkeypatch):
    def interrupted(*_):
        lab.post("/samples", run(1))
        return Trained(0)

    lab.post("/samples", run(1))
    with monkeypatch.context() as patched:
        train_recipes_with(patched, interrupted)
        lab.work()
    assert lab.work() == OURS


def test_a_model_that_raises_leaves_the_last_picks_up_and_marked_old(lab, monkeypatch):
    picks = lab.get("/campaigns/1/recommendations")["items"]
    lab.post("/samples", run(1, wds(Ti=40, Sb=60)))
    with monkeypatch.context() as patched:
        train_recipes_with(patched, lambda *_: 1 / 0)
        assert (lab.work(), lab.work()) == (OURS, [])
    failed = lab.get("/campaigns/1/recommendations", wait=60)
    assert (failed["status"], failed["items"]) == ("failed", picks)
    assert "from before the latest entries" in lab.html("/campaigns/1")
    status = lab.html("/status")
    assert "failed to work this out" in status and "division by zero" not in status

    monkeypatch.setattr(training, "RETRY_AFTER", training.RETRY_AFTER * 0)
    lab.work()
    assert lab.get("/campaigns/1/recommendations")["error"] is None


def test_an_older_model_never_replaces_a_newer_one(lab):
    picks = lab.get("/campaigns/1/recommendations")
    with lab.database.writing("slow worker") as db:
        learner = training.learners(db)[-1]
        earlier = versions.latest(db, learner.key).revision - 1
        versions.store(db, earlier, [versions.Training(learner, Trained(0), 1)])
    assert lab.get("/campaigns/1/recommendations") == picks


def test_a_pick_is_taken_by_one_person_and_done_once_it_is_logged(lab):
    pick = f"/recommendations/{lab.get('/campaigns/1/recommendations')['items'][0]['id']}"
    taken = lab.post(f"{pick}/take")
    lab.post(f"{pick}/take", headers=lab.token(name="another"), expect=409)
    assert lab.get("/dashboard")["campaigns"][0]["taken_by"] == ["tester"]
    sample = lab.post("/samples", run(1) | {"recommendation_id": taken["id"]})
    assert (sample["campaign_id"], lab.get(pick)["status"]) == (1, "done")
    lab.post("/samples/1/archive")
    assert lab.get(pick)["status"] == "superseded"


def test_a_paused_campaign_is_left_alone_until_it_is_resumed(lab):
    lab.post("/campaigns/1/status", {"status": "paused"})
    lab.post("/samples", run(1))
    assert lab.work() == ["chamber:1"]
    assert lab.get("/campaigns/1/recommendations", wait=60)["status"] == "paused"
    lab.post("/campaigns/1/status", {"status": "active"})
    assert lab.work() == ["campaign:1"]


def order_of_training(lab, monkeypatch, meanwhile=lambda: None):
    order = []

    def train(_, campaign, __):
        order.append(campaign.id)
        meanwhile()
        return Trained(0)

    with monkeypatch.context() as patched:
        train_recipes_with(patched, train)
        lab.work()
    return order


def test_the_campaign_just_acted_on_goes_first_and_none_starves(lab, monkeypatch):
    for _ in range(4):
        lab.post("/campaigns", RECIPE)
    order_of_training(lab, monkeypatch)

    def log_a_run_for_campaign_4():
        lab.post("/samples", run(1) | {"campaign_id": 4})

    log_a_run_for_campaign_4()
    monkeypatch.setattr(training, "_STORE_EVERY_S", 0)
    rounds = [order_of_training(lab, monkeypatch, log_a_run_for_campaign_4) for _ in range(4)]
    assert [order[0] for order in rounds] == [4] * 4
    assert {campaign for order in rounds for campaign in order} == {1, 2, 3, 4, 5}


@pytest.mark.parametrize(("quiet_s", "count"), [(-60, 4), (60, 2)])
def test_an_old_snapshot_is_left_sooner_once_a_burst_is_over(lab, monkeypatch, quiet_s, count):
    for name in "BCD":
        lab.post("/campaigns", RECIPE | {"name": name})
    lab.post("/samples", run(1))
    trained = []

    def train(_, campaign, __):
        trained.append(campaign.id)
        lab.post("/chambers/1/breaks", {})
        return Trained(0)

    train_recipes_with(monkeypatch, train)
    monkeypatch.setattr(training, "_STORE_EVERY_S", 0)
    training.retrain(lab.database, training.Group(True, ("chamber:1",)), quiet_s=lambda: quiet_s)
    assert len(trained) == count


def test_a_slow_campaign_does_not_hold_up_another_chambers_recipe(lab):
    lab.post("/campaigns", RECIPE | {"chamber_id": 2})
    lab.post("/samples", run(1))
    with lab.database.reading() as db:
        groups = {model.learner.key: training.group_of(model) for model in training.lagging(db)}
    assert groups["chamber:1"] == groups["campaign:1"] != groups["campaign:2"]
    assert groups["campaign:2"].urgent and worker.QUEUES["urgent"] > 1


def test_a_pick_that_is_not_a_number_fails_its_own_campaign_alone(lab, monkeypatch):
    lab.post("/campaigns", RECIPE)
    lab.post("/samples", run(1))

    def train(_, campaign, __):
        return Trained(
            0, proposals=[Proposal({"Ti": math.nan}, "", NoScores())] * (campaign.id - 1)
        )

    train_recipes_with(monkeypatch, train)
    lab.work()
    models = [one["model"] for one in lab.get("/dashboard")["campaigns"]]
    assert [model["status"] for model in models] == ["failed", "current"]
    assert "not a number" in models[0]["error"]


def test_a_null_pick_that_an_earlier_version_stored_does_not_break_the_dashboard(lab):
    with lab.database.writing("tests") as db:
        db.execute(update(Recommendation).values(at_percent={"Ti": math.nan}, guns=None))
    assert lab.get("/dashboard")["campaigns"][0]["next_pick"] is None
    assert "TiSb" in lab.html("/")


def test_a_colleagues_take_cannot_be_dismissed(lab):
    pick = f"/recommendations/{lab.get('/campaigns/1/recommendations')['items'][0]['id']}"
    lab.post(f"{pick}/take")
    lab.post(f"{pick}/dismiss", {"reason": "no"}, headers=lab.token(name="another"), expect=409)
    assert lab.post(f"{pick}/dismiss", {"reason": "no"})["status"] == "dismissed"


def test_a_paused_campaign_offers_no_picks_from_before_an_edit(lab):
    version = lab.post("/campaigns/1/status", {"status": "paused"})["version"]
    for edit, count in ({"name": "renamed"}, 1), ({"target_at_percent": "TiFe"}, 0):
        version = lab.call("PUT", f"/campaigns/1?version={version}", RECIPE | edit)["version"]
        assert len(lab.get("/campaigns/1/recommendations")["items"][:1]) == count
        assert lab.work() == ["campaign:1"] * (not count)
        assert len(lab.get("/campaigns/1/recommendations")["items"][:1]) == count
    lab.post("/campaigns/1/status", {"status": "active"})
    lab.work()
    assert lab.get("/campaigns/1/recommendations")["items"]


def test_picks_for_a_spec_that_was_edited_during_the_training_are_dropped(lab, monkeypatch):
    real = campaigns.KINDS["recipe"].train

    def edited_meanwhile(*arguments):
        version = lab.post("/campaigns/1/status", {"status": "paused"})["version"]
        lab.call("PUT", f"/campaigns/1?version={version}", RECIPE | {"target_at_percent": "TiFe"})
        return real(*arguments)

    lab.post("/samples", run(1))
    train_recipes_with(monkeypatch, edited_meanwhile)
    lab.work()
    reply = lab.get("/campaigns/1/recommendations")
    assert not reply["items"] and not reply["current"]
