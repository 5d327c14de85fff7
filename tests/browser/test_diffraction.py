from playwright.sync_api import expect

from tests.browser.steps import follow, press
from tests.browser.test_wafer import chosen
from tests.wafer_files import pattern


def add_pattern(page, content):
    form = page.locator("details", has=page.get_by_label("Pattern file"))
    if not form.get_by_label("Pattern file").is_visible():
        form.locator("summary").first.click()
    form.get_by_label("Pattern file").set_input_files(chosen("film.xy", content))
    form.get_by_role("combobox", name="Instrument").fill("D8")
    press(page, "Fit and add")


def test_a_wrong_wavelength_is_corrected_for_all_of_an_instruments_patterns(page, server):
    d8 = {"name": "D8", "axis": "two_theta", "wavelength": 1.5406}
    server.call("PUT", "/diffraction/instruments", d8)
    first, second = (server.post("/samples", {"name": name})["id"] for name in ("S-1", "S-2"))
    for sample in (second, first):
        page.goto(f"/samples/{sample}")
        add_pattern(page, pattern(0.53, 2.5, wavelength=1.79, substrate="none"))
        expect(page.locator("#pattern")).to_contain_text("could have hidden a Bragg peak up to 8%")

    card = page.locator("#pattern")
    card.get_by_text("Refit", exact=True).click()
    card.get_by_label("Wavelength").fill("1.79")
    press(page, "Fit again")
    expect(card.locator(".pill", has_text="marginal")).to_be_visible()
    card.get_by_text("Override the label").click()
    card.locator("[name=label]").select_option("glass")
    card.get_by_label("Reason").fill("TEM")
    press(page, "Save the label")
    expect(card).to_contain_text("Labelled glass: TEM")
    add_pattern(page, pattern(0.45, 2.6, wavelength=1.79))
    expect(card).to_contain_text("the label, given by hand: glass")

    page.goto("/diffraction")
    press(page, "Refit its patterns")
    expect(page.get_by_role("heading", name="1 label would change")).to_be_visible()
    press(page, "Save the new fits")
    expect(page.get_by_role("heading", name="3 patterns refitted")).to_be_visible()
    follow(page, "S-2")
    expect(card.locator(".pill", has_text="marginal")).to_be_visible()
