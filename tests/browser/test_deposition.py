from playwright.sync_api import expect

from tests import examples
from tests.learning.deposition.labs import chamber_with_history, deposited, dialled


def test_from_a_target_to_a_recipe_and_the_reasons_to_trust_it(page, server):
    server.post("/chambers", examples.chamber("Co", "Zr", name="Kepler"))
    chamber = chamber_with_history(server, runs=6)
    page.goto(f"{server.url}/campaigns/new/recipe")
    page.get_by_label("Campaign name").fill("Heusler")
    page.get_by_label("Target film").fill("TiFeSb")
    page.get_by_label("Chamber", exact=False).select_option(label="Orion")
    page.get_by_text("Hold or cap a gun").click()
    held = page.get_by_role("group", name="Gun G3").get_by_label("Hold at, W")
    held.fill("900")
    page.get_by_role("button", name="Start the campaign").click()
    expect(page.locator(".problem")).to_contain_text("between 5 and 150 W")
    held.fill("20")
    page.get_by_role("button", name="Start the campaign").click()
    expect(page.locator(".dials li").nth(2)).to_contain_text("20 W")

    campaign_id = server.get("/campaigns")[0]["id"]
    run = deposited(server, chamber["id"], dialled(60, 60, 20), 9, campaign_id=campaign_id)
    server.post("/samples", run)
    expect(page.get_by_text("Not on target yet.")).to_be_visible()
    expect(page.locator("alloy-plot .point")).to_have_count(2)

    page.get_by_role("link", name="See how far to trust it").click()
    expect(page.locator("#held_out")).to_contain_text("mean error over 7 runs")
    iron = page.locator("#film tr", has_text="Fe").locator("strong")
    before = iron.inner_text()
    page.get_by_role("group", name="Gun G2").get_by_label("Power, W").fill("120")
    expect(iron).not_to_have_text(before)
    assert float(iron.inner_text()) > float(before) + 10
    page.get_by_role("checkbox", name="G2").uncheck()
    expect(iron).to_have_count(0)
