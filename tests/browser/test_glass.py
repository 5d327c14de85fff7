from playwright.sync_api import expect

from tests.glass_lab import add_wafer, film, short_handbook


def test_from_one_alloy_to_a_screen_a_campaign_and_validation(server, page):
    page.goto("/glass")
    page.get_by_label("Alloy").fill("Ni50Xx50")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("not an element")
    page.get_by_label("Alloy").fill("Co55V10Zr35")
    page.keyboard.press("Enter")
    expect(page.locator("#likelihood")).to_contain_text("99%")
    expect(page.locator("#amorphous")).to_contain_text("99%")

    page.get_by_role("button", name="Open its map").click()
    expect(page.locator(".scatterlayer .point")).to_have_count(2 * 1326)
    server.post("/samples", film("Co40V30Zr30", fwhm=0.7))
    expect(page.locator(".scatterlayer .point")).to_have_count(2 * 1327)
    page.get_by_label("Compare with").select_option("paper-first")
    page.get_by_role("button", name="Draw the map").click()
    handbook = {"name": "short.txt", "mimeType": "text/plain", "buffer": short_handbook()}
    page.get_by_label("landolt-combined.txt").set_input_files(handbook)
    page.get_by_role("button", name="Install from the file").click()
    expect(page.locator("alloy-plot .ternary")).to_have_count(3)

    page.get_by_role("link", name="Screening").click()
    page.get_by_label("Elements").fill("Co Ni Zr Cu Mg")
    page.get_by_role("button", name="Start the screen").click()
    with page.expect_download() as export:
        page.get_by_role("button", name="Export as CSV").click()
    assert "Co-Ni-Zr" in export.value.path().read_text(encoding="utf-8-sig")
    page.get_by_role("link", name="Co-Ni-Zr").click()

    page.get_by_role("button", name="Start a glass campaign here").click()
    page.get_by_label("Campaign name").fill("Co-Ni-Zr glasses")
    page.get_by_role("button", name="Start the campaign").click()
    expect(page.get_by_text("Its chance of being a glass")).to_have_count(5)

    add_wafer(server, "CoTiZr-4", every=10)
    page.goto("/glass/validation")
    page.get_by_role("button", name="Run the test").click()
    expect(page.get_by_role("region", name="Scores on each wafer")).to_contain_text("Ti-Co-Zr")
    expect(page.get_by_role("figure", name="ROC curves")).to_be_visible()
