from playwright.sync_api import expect

from benchmarks.imports import simulated_log
from tests.formats.samples.test_pipeline import LOG
from tests.formats.samples.test_shorthand import with_hidden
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
    flagged = download.value.path().read_text("utf-8-sig")
    assert ("NSJ111calib" in flagged, "Nb_calibrant" in flagged) == (True, False)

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
        with page.expect_response("**/imports/preview"):
            page.get_by_label(f"Read {heading} as").select_option(meaning)
    expect(page.get_by_text("Row 3, column “Dicke”: “dünn” is not a number.")).to_be_visible()
    page.get_by_label("Or paste cells").fill("Probe\tDicke\n007\t80,5\n008\t5")
    page.get_by_label("Or paste cells").blur()
    page.get_by_role("button", name="Import", exact=True).click()  # the corrections still hold
    expect(page.get_by_text("Stored 2 new samples")).to_be_visible()
    assert server.get("/samples/1")["name"] == "007"

    page.goto("/imports")
    log = {"name": "long.csv", "mimeType": "text/csv", "buffer": simulated_log(2500)}
    page.get_by_label(SOURCE).set_input_files(log)
    page.get_by_role("button", name="Import", exact=True).click()
    expect(page.get_by_text("Stored 2,500 new samples")).to_be_visible()


def test_ctrl_enter_previews_a_paste_and_a_column_becomes_a_condition(page, server):
    page.goto("/imports")
    page.get_by_label("Or paste cells").fill("name\tNb (W)\tUb\nA\t35\t-50")
    page.keyboard.press("Control+Enter")
    page.get_by_label("Read Ub as").select_option(label="A new condition of the deposition")
    expect(page.get_by_text("Ready: 1 new sample")).to_be_visible()
    assert page.url.endswith("/imports")
    page.get_by_label("Unit of Ub").fill("V")
    page.route("**/imports/preview", lambda route: route.fulfill(status=204), times=1)
    page.get_by_role("button", name="Import", exact=True).click()  # before its preview has come
    expect(page.get_by_text("Something has changed since the preview")).to_be_visible()
    page.get_by_label("Name for Ub").fill("bias")
    with page.expect_response("**/imports/preview"):
        page.keyboard.press("Enter")
    expect(page.get_by_role("cell", name="bias -50")).to_be_visible()
    page.get_by_role("button", name="Import", exact=True).click()
    expect(page.get_by_text("Stored 1 new sample")).to_be_visible()
    assert server.get("/samples/1")["deposition"]["conditions"] == {"bias": -50}


def test_a_mended_file_is_read_again_when_it_is_chosen_again(page, server, tmp_path):
    page.goto("/imports")
    for cell, verdict in (("thin", "1 problem to fix"), ("80", "Ready: 1 new sample")):
        (file := tmp_path / "log.csv").write_text(f"name,thickness (nm)\nA,{cell}\nA,81")
        page.get_by_label(SOURCE).set_input_files(file)
        expect(page.get_by_text(verdict)).to_be_visible()
    file.unlink()  # what was previewed is what is stored
    page.get_by_role("button", name="Import", exact=True).click()
    expect(page.get_by_text("Stored 1 new sample and 2 measurements")).to_be_visible()


def test_hidden_rows_are_asked_about(page, server):
    book = {"name": "log.xlsx", "mimeType": "application/zip", "buffer": with_hidden(rows=[2])}
    page.goto("/imports")
    page.get_by_label(SOURCE).set_input_files(book)
    expect(page.get_by_text("The sheet hides row 3.")).to_be_visible()
    page.get_by_label("Hidden rows and columns").select_option("Skip them")
    expect(page.get_by_text("Ready: 2 new samples")).to_be_visible()
