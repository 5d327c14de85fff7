from playwright.sync_api import expect

from tests import wafer_files
from tests.browser.steps import press
from tests.needs import shared_data


def chosen(name, content):
    return {"name": name, "mimeType": "application/octet-stream", "buffer": content}


def test_from_a_zip_to_a_relabelled_spot(page, server):
    wafer = wafer_files.logged_wafer(server)
    page.goto(f"{server.url}/samples/{wafer['id']}")
    page.get_by_role("button", name="Add a whole wafer").click()
    packed = wafer_files.zipped(wafer_files.scans())
    page.get_by_label("Pattern files").set_input_files(chosen("w7.zip", packed))
    page.get_by_label("Position table").set_input_files(chosen("xy.csv", wafer_files.positions()))
    page.get_by_role("button", name="Upload and fit").click()
    expect(page.locator("[name=axis] + .problem")).to_contain_text("Choose the axis")
    page.locator("[name=axis]").select_option("q")
    page.get_by_role("button", name="Upload and fit").click()
    expect(page.get_by_text("25 spots: 10 glass")).to_be_visible(timeout=60_000)

    page.get_by_label("Map, or a few").set_input_files(
        chosen("wds.csv", wafer_files.probe(flip=-1))
    )
    page.locator("[name=unit]").select_option("at_percent")
    page.get_by_role("button", name="Add the compositions").click()
    page.get_by_role("button", name="Turn the compositions alone").click()
    expect(page.get_by_text("disagree with where")).to_be_hidden()
    expect(page.get_by_text("16 compositions modelled from 9")).to_be_visible()

    page.get_by_role("figure", name="Wafer map").locator(".point").last.click(force=True)
    expect(page.get_by_role("figure", name="Diffraction pattern")).to_contain_text("First peak")
    page.get_by_role("button", name="Refit or relabel").click()
    page.get_by_text("Refit", exact=True).click()
    page.get_by_label("To, 1/Å").first.fill("3,1")
    page.get_by_role("button", name="Fit again").click()
    expect(page.locator("#history summary")).to_contain_text("2 changes")  # a turn, a refit

    page.locator("li", has_text="FWHM").get_by_role("button", name="Correct").click()
    page.locator("[name=label]").select_option("crystalline")
    page.get_by_label("Reason").fill("Spots on the detector")
    page.get_by_role("button", name="Save the correction").click()
    expect(page.locator("#pattern")).to_contain_text("Labelled crystalline: Spots on the detector")
    expect(page.get_by_label("To, 1/Å").first).to_have_value("3.1")


def test_a_real_wafer_reaches_the_glass_map(page):
    table = shared_data("glass/wafers/CoVZr-9.csv")
    page.goto("/wafers")
    page.get_by_label("Wafer name").fill("CoVZr-9")
    press(page, "Start the wafer")
    page.get_by_label("Pattern files").set_input_files(shared_data("glass/patterns/CoVZr-9.zip"))
    page.get_by_label("Position table").set_input_files(table)
    page.locator("[name=axis]").select_option("q")
    press(page, "Upload and fit")
    expect(page.get_by_text("434 patterns fitted")).to_be_visible(timeout=120_000)

    page.get_by_label("Map, or a few").set_input_files(table)
    page.locator("[name=unit]").select_option("at_percent")
    press(page, "Add the compositions")
    press(page, "Glass prediction")
    expect(page.locator(".scatterlayer .point")).to_have_count(1326 + 434)
