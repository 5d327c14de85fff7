import pytest

from alloyloop.lab.tables.base import now
from alloyloop.lab.tables.chambers import Gun
from alloyloop.lab.tables.samples import Sample
from alloyloop.science.composition import formula
from tests.examples import chamber, run

pytestmark = pytest.mark.sqlite_only


@pytest.fixture(autouse=True)
def in_auckland(lab):
    lab.call("PUT", "/time-zone", {"time_zone": "Pacific/Auckland"})
    lab.post("/chambers", chamber())


@pytest.mark.parametrize(
    ("typed", "stored", "shown"),
    [
        ("2026-01-15", "2026-01-14T23:00:00Z", "2026-01-15 12:00"),
        ("2026-07-15", "2026-07-15T00:00:00Z", "2026-07-15 12:00"),
        ("2026-01-15T08:30", "2026-01-14T19:30:00Z", "2026-01-15 08:30"),
        ("2026-01-15T08:30+01:00", "2026-01-15T07:30:00Z", "2026-01-15 20:30"),
    ],
)
def test_times_are_read_shown_and_searched_in_the_labs_zone(lab, typed, stored, shown):
    assert lab.post("/samples", run(1, deposited_at=typed))["deposition"]["deposited_at"] == stored
    assert f">{shown}</time>" in lab.html("/samples/1")
    assert f'value="{shown.replace(" ", "T")}"' in lab.html("/samples/1/edit")
    assert lab.get("/samples", since=shown[:10], until=shown[:10])["total"] == 1


def test_a_sheets_times_are_the_labs(lab):
    table = b"name,date,G1 power (W)\nS-1,2026-01-15 08:30,75\n"
    lab.post("/imports", files={"file": ("log.csv", table)}, data={"chamber": "Orion"})
    assert lab.get("/samples/1")["deposition"]["deposited_at"] == "2026-01-14T19:30:00Z"


def test_a_browser_sets_the_zone_only_once_and_an_admin_can_change_it(lab):
    for path, zone in ("/time-zone?unless_set=true", "Pacific/Auckland"), ("/time-zone", "UTC"):
        lab.submit(path, {"time_zone": "UTC"})
        assert lab.get("/time-zone") == {"time_zone": zone}
    for name in "Mars/Olympus", "Europe", "../x", "", "a\0":
        lab.call("PUT", "/time-zone", {"time_zone": name}, expect=422)
    lab.call("PUT", "/time-zone", {"time_zone": "UTC"}, expect=403, headers=lab.token("operator"))


def mount(lab, at, **options):
    ta = {"target": "Ta", "power_w": {"min": 5, "max": 150}, "mounted_at": at}
    return lab.post("/guns/1/targets", ta | options.pop("answer", {}), **options)


def sputtered(lab, sample_id):
    with lab.database.reading() as db:
        layer = db.get(Sample, sample_id).deposition
        return formula(db.get(Gun, 1).target_for(layer.deposited_at, now()).at_percent)


@pytest.mark.parametrize("change", ["2026-01-15T00:30", "2026-01-15", "2026-01-15T23:30"])
@pytest.mark.parametrize(("side", "target"), [("before", "Ti"), ("after", "Ta")])
@pytest.mark.parametrize("logged_first", ["run", "change"])
def test_a_bare_date_on_the_day_of_a_target_change_is_asked_about(
    lab, change, side, target, logged_first
):
    dated = run(1, deposited_at="2026-01-15")
    if logged_first == "run":
        lab.post("/samples", dated)
        asked = mount(lab, change, expect=409)
        mount(lab, change, answer={"target_change": side})
    else:
        mount(lab, change)
        asked = lab.post("/samples", dated, expect=409)
        dated["deposition"]["target_change"] = side
        lab.post("/samples", dated)
    assert list(asked["detail"][0]["answers"]) == ["before", "after"]
    assert sputtered(lab, 1) == target
    assert ">2026-01-15 " in lab.html("/samples/1")


def test_other_days_other_guns_and_runs_with_a_time_are_not_asked_about(lab):
    mount(lab, "2026-01-15T00:30")
    lab.post("/samples", run(1, deposited_at="2026-01-14"))
    lab.post("/samples", run(1, deposited_at="2026-01-15T00:31"))
    lab.post("/samples", run(1, deposited_at="2026-01-15", G2=20))
    assert [sputtered(lab, 1), sputtered(lab, 2)] == ["Ti", "Ta"]


@pytest.mark.parametrize("clock", ["", " 09:30"])
def test_a_page_shows_a_treatments_time_only_if_one_was_given(lab, clock):
    lab.post("/samples", {"name": "S-1", "treatments": [{"treated_at": f"2026-03-02{clock}"}]})
    assert f">2026-03-02{clock or '<'}" in lab.html("/samples/1")
