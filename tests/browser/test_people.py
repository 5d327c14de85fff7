from playwright.sync_api import expect

from tests import chromium
from tests.browser.steps import PASSWORD, press
from tests.running import eventually


def test_links_can_be_asked_for_again_and_the_zone_comes_from_the_admin(browser, server):
    server.post("/people", {"name": "Student"})
    with chromium.tab(browser, server, timezone_id="America/Denver") as page:
        page.goto("/people")
        student, shown, links = page.locator("#person-1"), page.locator("#secret input"), [""]
        for _ in range(2):
            press(student, "New password link")
            expect(shown).not_to_have_value(links[-1])
            links.append(shown.input_value())
        assert [server.http.get(link).status_code for link in links[1:]] == [404, 200]
        with chromium.tab(browser, server, None) as theirs:
            theirs.goto(links[-1])
            theirs.get_by_label("Password").fill(PASSWORD)
            press(theirs, "Save and sign in")
            expect(theirs.get_by_role("heading", name="The lab today")).to_be_visible()

        page.get_by_label("Their name").fill("student")
        press(page, "Add")
        expect(page.get_by_text("Someone already has this name.")).to_be_visible()
        expect(shown).to_have_count(0)  # the old link is no answer to this

        student.get_by_label("Can sign in").uncheck()
        expect(student.get_by_role("button")).to_be_disabled()
        server.post("/people/1/link", expect=409)

        assert eventually(lambda: server.get("/time-zone")["time_zone"]) == "America/Denver"
        page.goto("/status")
        page.get_by_label("The lab's time zone").fill("Europe/Oslo")
        press(page, "Change the zone")
        expect(page.get_by_text("shown in Europe/Oslo")).to_be_visible()
