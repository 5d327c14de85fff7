"""Nothing typed is lost, and what is shown is what is saved."""

import re

from playwright.sync_api import expect
from sqlalchemy import update

from alloyloop.lab.tables.people import Credential
from tests import examples
from tests.browser.steps import first_point, follow, paste, press, type_points


def shown(page):
    return page.locator("main form :is(input, select, textarea):enabled").evaluate_all(
        "all => all.map(one => [one.name, one.value, one.checked])"
    )


def power(page, gun):
    return page.get_by_role("group", name=f"Gun {gun}").get_by_label("Power, W")


def expect_draft(page, typed):
    expect(page.get_by_text("This is what you typed")).to_be_visible()
    assert shown(page) == typed


def test_a_run_survives_back_a_reload_a_chamber_tab_and_an_expired_sign_in(page, server):
    server.post("/chambers", examples.chamber("W", "Ta") | {"name": "First"})
    server.post("/chambers", examples.chamber("Ti", "Zr", "Nb", "Hf") | {"name": "Second"})
    page.goto("/samples/new")
    page.get_by_label("Sample name").fill("Mine")
    page.get_by_role("radio", name="Second").check()
    page.get_by_role("checkbox", name="G4 Hf").uncheck()
    for gun, watts in [("G1", "35"), ("G2", "44"), ("G3", "21")]:
        power(page, gun).fill(watts)
    expect(page.get_by_label("Element 1", exact=True)).to_have_value("Ti")
    page.get_by_label("Element 1", exact=True).fill("Nb")
    page.get_by_label("Element 3", exact=True).fill("Ti")
    type_points(page, "21 44 35\n")
    paste(page.locator(":focus"), "Ti\tZr\tNb\n35\t44\t21")
    expect(page.get_by_label("Nb, point 2")).to_have_value("21")
    typed = shown(page)

    page.get_by_role("radio", name="First").check()
    page.get_by_role("radio", name="Second").check()
    assert shown(page) == typed
    follow(page, "Samples")
    page.go_back()
    expect_draft(page, typed)

    with server.database.writing("tests") as db:
        db.execute(update(Credential).filter_by(kind="session").values(secret_sha256="gone"))
    press(page, "Save the run")
    follow(page, "Sign in again")
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()
    cookie = {"name": "alloyloop", "value": server.session(), "url": server.url}
    page.context.add_cookies([cookie])
    page.goto("/samples/new")
    page.reload()
    expect_draft(page, typed)
    press(page, "Save the run")
    expect(page).to_have_url(re.compile("/samples/1$"))

    sample = server.get("/samples/1")
    assert (sample["name"], list(sample["deposition"]["guns"])) == ("Mine", ["G1", "G2", "G3"])
    assert sample["at_percent"] == {"Ti": 35, "Zr": 44, "Nb": 21}
    page.go_back()
    expect(first_point(page)).to_have_value("")
    expect(page.locator(".draft")).to_have_count(0)


def test_an_edit_after_a_lost_reply_stores_no_second_sample(page, server):
    def lose_the_reply(route):
        route.fetch()
        route.abort("connectionreset")

    page.goto("/samples/new")
    page.route("**/samples", lose_the_reply, times=1)
    press(page, "Save the sample")
    expect(page.get_by_role("alert")).to_contain_text("did not answer")
    page.reload()
    expect(page.get_by_text("You sent this, and no answer came")).to_be_visible()
    page.get_by_label("Sample name").fill("Second thoughts")
    press(page, "Save the sample")
    follow(page, "Open what was saved, to correct it")
    expect(page).to_have_url(re.compile("/samples/1$"))
    assert server.get("/samples")["total"] == 1


def test_other_buttons_keep_a_draft_and_one_that_no_longer_fits_is_listed(page, server):
    value = {"kind": "property", "name": "shc", "value": -1500}
    server.post("/samples", {"name": "S", "measurements": [value]})
    page.goto("/samples/1")
    page.locator("summary", has_text=re.compile("^Property")).click()
    page.get_by_label("Value", exact=True).fill("-900")
    press(page, "Mark as failed")
    press(page, "It did not fail")
    expect(page.get_by_role("button", name="Mark as failed")).to_be_visible()
    expect(page.get_by_label("Value", exact=True)).to_have_value("-900")
    press(page, "Add the value")
    press(page, "A correction: replace the old value")
    expect(page.locator("li.archived")).to_contain_text("-1500")
    assert server.get("/samples/1")["properties"]["shc"]["value"] == -900

    page.goto("/samples/1/edit")
    page.get_by_label("Notes").fill("mine")
    server.call("PATCH", "/samples/1", {"version": 3, "name": "Theirs"})
    page.reload()
    expect(page.locator(".draft")).to_contain_text("Notes: mine")
    expect(page.get_by_label("Sample name")).to_have_value("Theirs")


def test_returning_to_an_earlier_setting_is_saved_again(page, server):
    server.session("operator")
    page.goto("/people")
    role = page.locator("[id^=person-]", has_text="operator (").get_by_role("combobox")
    for chosen in ("viewer", "operator", "viewer"):
        with page.expect_navigation():
            role.select_option(chosen)
        assert {one["name"]: one["role"] for one in server.get("/people")}["operator"] == chosen


def test_a_stack_is_typed_kept_as_a_draft_saved_and_edited(page, server):
    server.post("/chambers", examples.chamber("W", "Ta"))
    page.goto("/samples/new")
    page.get_by_role("checkbox", name="G2 Ta").uncheck()
    power(page, "G1").fill("60")
    page.get_by_text("Other layers").click()
    page.get_by_label("Type the stack").fill("Cr(1)/W(3)/CoFeB(1)/MgO(2)/Ta(2)")
    page.keyboard.press("Enter")
    rows = page.locator(".layer")
    expect(rows.nth(1).get_by_label("Its role")).to_have_value("film")
    rows.first.get_by_role("button", name="Remove").click()
    rows.last.get_by_text("How this layer was deposited").click()
    rows.last.get_by_label("Chamber").select_option("1")
    power(rows.last, "G2").fill("40")
    typed = shown(page)
    page.reload()
    expect_draft(page, typed)
    press(page, "Save the run")
    expect(page.locator(".stack .film")).to_contain_text("60 W")

    saved = server.get("/samples/1")
    assert saved["conditions"]["stack"] == "*/CoFeB(1)/MgO(2)/Ta(2)"
    assert [list(layer["guns"]) for layer in saved["layers"]] == [["G1"], [], [], ["G2"]]
    press(page, "Edit")
    press(page, "Save the changes")
    expect(page).to_have_url(re.compile("/samples/1$"))
    assert server.get("/samples/1") == saved


def test_forms_that_fetch_more_of_themselves_come_back_whole(page, server):
    server.post("/chambers", examples.chamber("W", "Ta") | {"name": "First"})
    server.post("/chambers", examples.chamber("Ti", "Zr", "Nb") | {"name": "Second"})
    page.goto("/campaigns/new/recipe?chamber_id=1")
    page.locator("[name=chamber_id]").select_option("2")
    page.get_by_text("Hold or cap a gun").click()
    page.get_by_role("group", name="Gun G3").get_by_label("Hold at").fill("30")
    typed = shown(page)
    page.reload()
    expect_draft(page, typed)

    page.goto("/imports")
    page.get_by_label("Or paste cells").fill("name\tTi\tZr\nA\t40\t60")
    page.keyboard.press("Tab")
    page.get_by_label("Amounts are in").select_option("wt.%")
    expect(page.locator("#go")).to_be_visible()
    typed = shown(page)
    page.reload()
    expect_draft(page, typed)
