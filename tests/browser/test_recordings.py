from playwright.sync_api import expect

from tests.api.test_recordings import FIRST, OPEN, chamber, recording
from tests.browser.steps import follow, press
from tests.running import stop


def test_a_chambers_columns_are_mapped_once_and_its_next_run_takes_one_click(
    page, server, tmp_path
):
    chamber(server, "Ta")
    content = recording((30, FIRST), (120, OPEN | FIRST), (5, {}))
    page.goto("/recordings")
    upload = {"name": "first.csv", "mimeType": "text/csv", "buffer": content}
    page.get_by_label("The recording").set_input_files(upload)
    press(page, "Read it")
    press(page, "Say which column is which")
    for name, heading in ("time", "Time"), ("substrate_shutter", "Main shutter"):
        page.locator(f"select[name={name}]").select_option(heading)
    page.get_by_label("G1 power").select_option("P1")
    press(page, "Save, and read the recording")
    expect(page.get_by_role("list", name="Layers")).to_contain_text("60.5 W")
    page.get_by_label("Name of the new sample").fill("Ta-1")
    press(page, "Log this run")
    expect(page.get_by_role("heading", name="Ta-1")).to_be_visible()
    expect(
        page.get_by_role("figure", name="Power, W over time").locator(".js-line").first
    ).to_be_attached()
    sample = server.get("/samples/1")
    assert (sample["name"], sample["deposition"]["duration_min"]) == ("Ta-1", 2)

    (folder := tmp_path / "chamber").mkdir()
    (folder / "second.csv").write_bytes(content.replace(b".03.2026", b".04.2026"))
    server.environment |= {"HOME": str(tmp_path), "USERPROFILE": str(tmp_path)}
    server.environment["ALLOYLOOP_TOKEN"] = server.token()["Authorization"].split()[1]
    watcher = server.spawn("watch", str(folder), "--url", server.url, "--settle", "0")
    try:
        page.goto("/")
        follow(page, "1 recorded run")
    finally:
        stop(watcher)
    press(page, "Log this run")
    expect(page.get_by_role("heading", name="Ta-2")).to_be_visible()
    assert server.get("/dashboard")["recording_count"] == 0
