import re

from playwright.sync_api import expect

from benchmarks.imports import simulated_log
from tests.formats.samples.test_pipeline import LOG
from tests.needs import shared_data

SOURCE = "A log, a table of results or a microprobe export"


def test_the_real_log_from_its_preview_to_its_undo(page, server):
    page.goto("/imports")
    page.get_by_label(SOURCE).set_input_files(shared_data(LOG))
    expect(page.get_by_text("1 question before anything is stored")).to_be_visible()
    page.get_by_label("Amounts are in").select_option("at.%")
    expect(page.get_by_text("Ready: 68 new samples and 68 measurements")).to_be_visible()
    expect(page.get_by_text("will be flagged")).to_have_count(2)
    expect(page.get_by_role("row", name="Sb Sb 7 to 57 W 6 to 20 mm")).to_be_visible()
    assert server.get("/samples")["total"] == 0

    page.get_by_role("button", name="Import", exact=True).dblclick()
    page.get_by_role("link", name="2 flagged samples").click()
    with page.expect_download() as download:
        page.get_by_role("button", name="Export CSV").click()
    assert len(download.value.path().read_text("utf-8-sig").splitlines()) == 3

    page.goto("/imports/1")
    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Undo the import").click()
    expect(page.get_by_text("This import was undone")).to_be_visible()
    assert server.get("/samples")["total"] == 0


def test_pasted_cells_with_a_corrected_mapping_and_then_a_long_log(page, server):
    page.goto("/imports")
    page.get_by_label("Or paste cells").fill("Probe\tDicke\n007\t80,5\n008\tdünn")
    page.get_by_label("Or paste cells").blur()
    for heading, meaning in (("Probe", "name"), ("Dicke", "thickness (nm)")):
        page.get_by_label(f"Read {heading} as").fill(meaning)
        page.keyboard.press("Tab")
        expect(page.get_by_role("cell", name=meaning, exact=True).first).to_be_visible()
    expect(page.get_by_role("row", name="error 3 Dicke “dünn” is not a number.")).to_be_visible()
    page.get_by_label("Or paste cells").fill("Probe\tDicke\n007\t80,5\n008\t5")
    page.get_by_label("Or paste cells").blur()
    page.get_by_role("button", name="Import", exact=True).click()  # the corrections still hold
    expect(page.get_by_text("Added 2 new samples")).to_be_visible()
    assert server.get("/samples/1")["name"] == "007"

    page.goto("/imports")
    log = {"name": "long.csv", "mimeType": "text/csv", "buffer": simulated_log(2500)}
    page.get_by_label(SOURCE).set_input_files(log)
    with page.expect_response(re.compile("/imports/jobs/1$")):
        page.get_by_role("button", name="Import", exact=True).click()
    expect(page.get_by_text("Added 2,500 new samples")).to_be_visible()
