from playwright.sync_api import expect

from tests import examples
from tests.browser.steps import card, follow, press, row_of, type_points


def start(server, **spec):
    chamber = server.post("/chambers", examples.chamber("Co", "V", "Zr"))
    started = server.post("/campaigns", {"elements": "Co V Zr", "chamber_id": chamber["id"]} | spec)
    return server.get(f"/campaigns/{started['id']}/recommendations", wait=60)["items"][0]


def as_typed(at_percent):
    return " ".join(f"{share:g}" for share in at_percent.values())


def test_a_glass_pick_becomes_a_film_that_waits_for_its_measurements(page, server):
    pick = start(server, kind="glass", name="Glasses")
    page.goto("/")
    press(page, "Make this")
    power_w = page.locator(".dials .big").first.inner_text().removesuffix(" W")
    press(page, "Log this run")
    expect(page.get_by_text("For Glasses, aiming at")).to_be_visible()
    expect(page.get_by_label("Power, W").first).to_have_value(power_w)
    press(page, "Save the run")
    expect(page.get_by_text("Still needs composition, XRD")).to_be_visible()

    follow(page, "Alloyloop")
    expect(card(page, "Waiting to be measured")).to_contain_text("Needs composition, XRD")
    follow(card(page, "Waiting to be measured"), "Run 1")
    type_points(page, as_typed(pick["at_percent"]))
    press(page, "Add the composition")
    expect(page.get_by_text("Still needs XRD")).to_be_visible()
    page.get_by_text("Peak width").click()
    page.get_by_label("FWHM").fill("0,71")
    page.locator("[name=fwhm_unit]").select_option("1/Å")
    press(page, "Add the width")
    expect(row_of(card(page, "Picked by Glasses"), "90%")).to_contain_text("0.71 1/Å")
    expect(card(page, "The recipe's prediction")).to_contain_text("Measured")
    expect(page.get_by_text("Still needs")).to_have_count(0)

    follow(card(page, "Picked by"), "Glasses")
    expect(page.get_by_text("1 measured, of which 1 amorphous and 1 glass")).to_be_visible()


def test_a_property_pick_is_learned_at_the_composition_that_it_really_has(page, server):
    for cobalt in (10, 30, 50, 70):
        for vanadium in (5, 15, 25):
            film = {"Co": cobalt, "V": vanadium, "Zr": 100 - cobalt - vanadium}
            value = {"kind": "property", "name": "resistivity", "value": 100 + cobalt + vanadium}
            server.post("/samples", {"name": "Old", "measurements": [examples.wds(**film), value]})
    highest = [{"property": "resistivity", "goal": "max"}]
    pick = start(server, kind="property", name="Resistors", objectives=highest)
    page.goto("/campaigns/1")
    press(page, "Make this")
    press(page, "Log this run")
    page.get_by_label("resistivity, µΩ cm").fill("900")
    made = {element: 100 / len(pick["at_percent"]) for element in pick["at_percent"]}
    type_points(page, as_typed(made))
    press(page, "Save the run")
    expect(row_of(card(page, "Picked by Resistors"), "resistivity")).to_contain_text("900 outside")

    follow(page, "Resistors")
    best = row_of(card(page, "Best so far"), "900")
    expect(best).to_contain_text("".join(f"{e}{round(x, 1):g}" for e, x in made.items()))


def test_a_point_clicked_on_a_map_becomes_a_measured_film(page, server):
    server.post("/chambers", examples.chamber("Co", "V", "Zr"))
    page.goto("/glass/map?elements=Co-V-Zr")
    page.locator(".scatterlayer .point").nth(700).click(force=True)
    expect(page.get_by_role("heading", name="Make Co")).to_be_visible()
    press(page, "Log this run")
    type_points(page, "20 30 50")
    press(page, "Save the run")
    expect(row_of(card(page, "The recipe's prediction"), "Zr")).to_contain_text("50.0")


def test_picks_are_taken_and_dismissed_and_a_campaign_is_paused_and_finished(page, server):
    start(server, kind="glass", name="Glasses")
    page.goto("/campaigns/1")
    press(page, "Take")
    expect(card(page, "Taken")).to_contain_text("Taken by admin")
    expect(page.locator(".freshness")).to_contain_text("up to date")
    page.get_by_text("Dismiss", exact=True).first.click()
    page.get_by_label("Why not this one?").first.fill("No time")
    page.keyboard.press("Enter")
    expect(card(page, "Taken and dismissed")).to_contain_text("No time")

    for button, state in (("Pause", "paused"), ("Resume", "Glasses"), ("Finish", "finished")):
        press(page, button)
        expect(page.get_by_role("heading", level=1)).to_contain_text(state)
    follow(page, "Campaigns")
    expect(page.get_by_text("No campaign is running")).to_be_visible()
