import re

from tests import examples


def value_of(page, name):
    return re.search(rf'name="{re.escape(name)}" value="([^"]*)"', page)[1]


def test_a_power_is_not_carried_over_to_another_target(lab):
    chamber = lab.post("/chambers", examples.chamber())
    guns = lab.post("/samples", examples.run(chamber["id"]))["deposition"]["guns"]
    changed, kept = chamber["guns"][::2]
    lab.post(f"/guns/{changed['id']}/targets", {"target": "Bi", "power_w": {"min": 5, "max": 25}})
    page = lab.html("/samples/new")
    assert value_of(page, f"deposition.guns.{changed['name']}.power_w") == ""
    power_w = value_of(page, f"deposition.guns.{kept['name']}.power_w")
    assert float(power_w) == guns[kept["name"]]["power_w"]


def test_a_recipe_for_a_target_that_has_gone_is_not_filled_in(lab):
    chamber = lab.post("/chambers", examples.chamber())
    spec = {"kind": "recipe", "name": "Half", "chamber_id": 1, "target_at_percent": "TiSb"}
    lab.post("/campaigns", spec)
    lab.work()
    form = "/samples/new?recommendation_id=1"
    assert float(value_of(lab.html(form), "deposition.guns.G1.power_w")) > 0
    bismuth = {"target": "Bi", "power_w": {"min": 5, "max": 25}}
    lab.post(f"/guns/{chamber['guns'][0]['id']}/targets", bismuth)
    assert value_of(lab.html(form), "deposition.guns.G1.power_w") == ""
    assert "which now holds Bi" in lab.html(form)


def test_a_result_starts_with_the_tags_that_its_campaign_learns_from(lab):
    spec = {"kind": "property", "name": "Annealed", "elements": "Ta Zr", "source": "computed"}
    spec["objectives"] = [{"property": "shc", "goal": "max"}]
    lab.post("/campaigns", spec | {"learn_from": {"with_tags": ["bcc"]}})
    lab.work()
    form = re.search(r'href="([^"]*)">Log the result', lab.html("/campaigns/1"))[1]
    assert value_of(lab.html(form.replace("&amp;", "&")), "tags") == "bcc"


def test_a_melt_spun_pick_is_offered_no_sputter_recipe(lab):
    spec = {"kind": "glass", "name": "Ribbons", "elements": "Cu Zr", "process": "melt-spinning"}
    lab.post("/campaigns", spec)
    lab.work()
    for path in ("/", "/campaigns/1"):
        assert "Make this" not in lab.html(path)
        assert 'process=melt-spinning">Log the ribbon' in lab.html(path)


def test_a_spot_says_when_its_wafer_keeps_it_from_the_models(lab):
    wafer = lab.post("/samples", {"name": "W"})
    spot = lab.post("/samples", {"name": "spot", "parent_id": wafer["id"], "x_mm": 1, "y_mm": 1})
    assert "no model learns" not in lab.html(f"/samples/{spot['id']}")
    lab.post(f"/samples/{wafer['id']}/archive")
    assert "is archived, so no model learns" in lab.html(f"/samples/{spot['id']}")
