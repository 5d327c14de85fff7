"""Walks docs/tutorial.md with the numbers that it prints.

With ALLOYLOOP_TEST_PICTURES set, this also remakes its pictures and the README's.
"""

import io
import os
import re

import pytest
from PIL import Image
from playwright.sync_api import expect

from alloyloop.lab.tables.values import GunSetting
from alloyloop.learning.deposition import logbook
from alloyloop.science.deposition import practice
from tests import chromium
from tests.browser.steps import create_the_admin, follow, press, type_points
from tests.running import ROOT, RunningLab

TUTORIAL = (ROOT / "docs/tutorial.md").read_text(encoding="utf-8")
REMAKES_PICTURES = bool(os.environ.get("ALLOYLOOP_TEST_PICTURES"))


def table_rows(first_cell):
    lines = re.findall(rf"^\| ({first_cell} \|.*) \|$", TUTORIAL, re.MULTILINE)
    return [line.split(" | ") for line in lines]


def picture(page, name, down_to):
    """The page from its top to the foot of an element, in few colours to keep the file small."""
    if REMAKES_PICTURES:
        page.mouse.move(0, 0)
        box = down_to.bounding_box()
        clip = page.viewport_size | {"x": 0, "y": 0, "height": box["y"] + box["height"] + 12}
        shot = Image.open(io.BytesIO(page.screenshot(clip=clip, full_page=True)))
        shot.quantize(256, Image.Quantize.FASTOCTREE).save(ROOT / "docs" / name, optimize=True)


def set_up_the_chamber(page):
    follow(page, "Chambers")
    press(page, "Set up a chamber")
    page.get_by_label("Chamber name").fill("Orion")
    press(page, "Add a gun")
    for at, (_, *cells) in enumerate(table_rows(r"G\d")):
        for label, cell in zip(("Target", "Lowest safe W", "Highest safe W"), cells, strict=True):
            page.get_by_label(label, exact=True).nth(at).fill(cell)
    press(page, "Save the chamber")


def log_the_run(page, server, name, *cells):
    powers_w, reading = dict(zip(("G1", "G2", "G3"), cells[:3], strict=True)), cells[3:]
    with server.database.reading() as db:
        guns = logbook.guns_in(db, 1)
    dialled = {gun: GunSetting(power_w=power_w) for gun, power_w in powers_w.items()}
    simulated = practice.true_film(guns, logbook.settings_of(dialled))
    assert dict(zip(("Ta", "Zr", "Ti"), map(float, reading), strict=True)) == pytest.approx(
        simulated, abs=1.5
    )

    press(page, "Log this run")
    expect(page.get_by_label("Sample name")).to_have_value(name)
    for gun, power_w in powers_w.items():
        page.locator(f"[name='deposition.guns.{gun}.power_w']").fill(power_w)
    type_points(page, " ".join(reading))
    press(page, "Save the run")
    expect(page.get_by_role("heading", level=1)).to_contain_text("First film")
    expect(page.locator(".freshness")).to_contain_text(f"Learned from {name[-1]} ")


def test_from_an_empty_lab_to_a_film_on_target_and_a_first_search(browser, server):
    with chromium.tab(browser, server, None, viewport={"width": 1000, "height": 900}) as page:
        create_the_admin(page, server)
        set_up_the_chamber(page)

        press(page, "Find a recipe")
        page.get_by_label("Campaign name").fill("First film")
        page.get_by_label("Target film").fill("Ta50 Zr30 Ti20")
        press(page, "Start the campaign")
        expect(page.locator(".dials li")).to_have_count(3)
        picture(page, "pictures/first-recipe.png", page.locator(".recipe"))

        first, second = table_rows(r"Run \d")
        log_the_run(page, server, *first)
        expect(page.get_by_text("Not on target yet.")).to_be_visible()
        ta_w, _, ti_w = (int(w.split()[0]) for w in page.locator(".dials .big").all_inner_texts())
        assert ta_w < int(first[1]) and ti_w > int(first[3])
        log_the_run(page, server, *second)
        expect(page.get_by_text("On target.")).to_be_visible()
        picture(page, "pictures/on-target.png", page.locator(".recipe"))

        page.get_by_text("More", exact=True).click()
        follow(page, "Import")
        page.get_by_label("Or paste cells").fill(re.search(r"```csv\n([^`]*)", TUTORIAL)[1])
        page.get_by_label("Or paste cells").blur()
        press(page, "Import")
        expect(page.get_by_text("Stored 8 new samples")).to_be_visible()

        follow(page, "Campaigns")
        page.get_by_role("link", name="Optimise a property").click()
        expect(page.get_by_role("heading", level=1)).to_have_text("Optimise a property")
        page.get_by_label("Campaign name").fill("High resistivity")
        page.get_by_role("textbox", name="Elements Two").fill("Ta Zr Ti")
        page.get_by_label("Objective 1").select_option("resistivity")
        page.get_by_label("Goal 1").select_option("max")
        page.get_by_label("Picks per round").fill("3")
        press(page, "Start the campaign")
        expect(page.locator(".picks > li")).to_have_count(3)
        expect(page.locator(".freshness")).to_contain_text("Learned from 8 samples")
        picture(page, "pictures/first-search.png", page.locator(".picks"))

        press(page, "Make this")
        press(page, "Log this run")
        expect(page.get_by_label("resistivity, µΩ cm")).to_be_visible()


if REMAKES_PICTURES:

    def test_the_readme_pictures_the_practice_lab(browser, tmp_path):
        with (
            RunningLab(f"sqlite:///{tmp_path}/demo/lab.sqlite3", tmp_path, "--demo") as server,
            chromium.tab(browser, server, None) as page,
        ):
            page.goto(server.greeting.split()[-1])
            expect(page.get_by_text("113 measured, of which")).to_be_visible()
            expect(page.get_by_text("retraining")).to_have_count(0)
            picture(page, "screenshot.png", page.locator(".campaigns"))
