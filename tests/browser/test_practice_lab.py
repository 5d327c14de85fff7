import re

import pytest
from playwright.sync_api import expect

from tests import chromium
from tests.browser.steps import card, follow, press, row_of
from tests.running import RunningLab

WALL = {"width": 1920, "height": 1080}


@pytest.fixture(scope="module")
def practice_lab(tmp_path_factory):
    folder = tmp_path_factory.mktemp("practice")
    with RunningLab(f"sqlite:///{folder}/demo/lab.sqlite3", folder, "--demo") as server:
        yield server


@pytest.fixture
def page(browser, practice_lab):
    with chromium.tab(browser, practice_lab, role=None) as tab:
        tab.goto(practice_lab.greeting.split()[-1])
        yield tab


def test_each_campaign_steps_forward_while_the_wall_keeps_up(page):
    wall = page.context.new_page()
    wall.set_viewport_size(WALL)
    wall.goto("/")
    press(wall, "Wall view")
    expect(card(wall, "Waiting to be measured")).to_contain_text("Simulator, 5 days")
    expect(card(wall, "Co-V-Zr glasses")).to_contain_text("113 measured, of which")

    follow(page, "Equiatomic refractory alloy")
    press(page, "Simulate it")
    expect(page.get_by_text("On target.")).to_be_visible()

    follow(page, "Campaigns")
    follow(page, "Co-V-Zr glasses")
    for step in ("Make this", "Log this run", "Simulate it"):
        press(page, step)
    expect(row_of(card(page, "Picked by Co-V-Zr"), "Glass")).to_contain_text("yes")

    follow(page, "Campaigns")
    follow(page, "Simulated spin Hall search")
    press(page, "Simulate the round")
    expect(page.locator(".freshness")).to_contain_text("Learned from 30 samples")
    press(page.locator(".picks > li").filter(has_not_text="Hf").first, "Make this")
    expect(page.get_by_text("Computed for bcc")).to_be_visible()
    press(page, "Log this run")
    press(page, "Simulate it")
    expect(row_of(card(page, "Picked by Simulated"), "|sha|")).not_to_contain_text("–")

    expect(card(wall, "Equiatomic refractory alloy")).to_contain_text("On target")
    expect(card(wall, "Co-V-Zr glasses")).to_contain_text("114 measured, of which")
    assert wall.evaluate("document.documentElement.scrollHeight") <= WALL["height"]


def test_a_search_stays_in_the_address(page):
    follow(page, "Samples")
    page.get_by_text("Filter and sort").click()
    page.get_by_label("Holds the elements").fill("Ta Zr")
    page.get_by_label("From at.%").fill("90")
    press(page, "Apply")
    expect(page.locator("label .problem")).to_contain_text("element")
    page.get_by_label("Share of the element").fill("Zr")
    page.get_by_label("Sort by").select_option("element")
    press(page, "Apply")
    expect(page).to_have_url(
        re.compile(r"\?elements=Ta(\+|%20)Zr&element=Zr&at_percent_min=90&sort=")
    )
    page.reload()
    expect(page.locator("tbody a")).to_have_text(["Ta1 Zr99", "Ta3 Zr97", "Ta6 Zr94", "Ta10 Zr90"])

    page.get_by_text("Filter and sort").click()
    follow(page, "Clear")
    page.get_by_role("searchbox").fill("al-000014")
    page.keyboard.press("Enter")
    follow(page, "S-014")
    expect(page.get_by_text("The gun model has set this run aside.")).to_be_visible()
