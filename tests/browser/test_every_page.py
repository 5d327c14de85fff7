import os
import re
from pathlib import Path

import pytest

from tests import chromium, touring
from tests.needs import require
from tests.running import RunningLab, eventually

# A further page of a list, or the labels of a filtered one, has no part that the first lacks.
SAME_PAGE_AGAIN = re.compile(r"offset=|limit=|^/labels\?")
PLOTS_ARE_DRAWN = (
    "[...document.querySelectorAll('alloy-plot')].every(plot => plot.querySelector('svg'))"
)
UNFOLD = """document.querySelectorAll("main details:not(.popover)")
    .forEach(fold => Object.assign(fold, {name: "", open: true}))"""
FINDINGS = """axe.run({resultTypes: ["violations"]}).then(({violations}) => violations
    .filter(found => ["serious", "critical"].includes(found.impact))
    .map(found => `${found.id}: ${found.nodes[0].html.slice(0, 150)}`))"""

OFF_THE_SCREEN = """[
    ...(document.documentElement.scrollWidth > innerWidth ? ["the page is too wide"] : []),
    ...[...document.querySelectorAll(".popover > .card, .menu > div")]
        .filter(menu => menu.getBoundingClientRect().left < 0)
        .map(menu => `${menu.previousElementSibling.textContent} opens off the screen`),
]"""


@pytest.fixture(scope="module")
def full_lab(tmp_path_factory):
    folder = tmp_path_factory.mktemp("full")
    with RunningLab(f"sqlite:///{folder}/lab.sqlite3", folder) as server:

        def is_idle():
            status = server.get("/status")
            jobs_done = all(job["finished_at"] for job in status["jobs"])
            return jobs_done and all(model["current"] for model in status["models"])

        touring.fill(server, lambda: eventually(is_idle, 180))
        server.post("/inbox", files={"file": ("whose.xy", b"1 2")})
        yield server


def pages_of(server):
    walked = touring.walk(server, 1, skip=SAME_PAGE_AGAIN.search)
    found = [path for path, reply in walked if touring.is_page(reply)]
    return [
        *dict.fromkeys([*found, *(f"/campaigns/{one['id']}" for one in server.get("/campaigns"))])
    ]


def misfits(page):
    """What does not fit, at the present width and on a phone. The menus are opened for this."""
    viewport, found = page.viewport_size, []
    page.evaluate("document.querySelectorAll('.popover, .menu').forEach(one => one.open = true)")
    for size in viewport, chromium.PHONE:
        page.set_viewport_size(size)
        found += (f"{what} at {size['width']} px" for what in page.evaluate(OFF_THE_SCREEN))
    page.set_viewport_size(viewport)
    return found


def open_fully(page, path):
    page.goto(path)
    page.evaluate(UNFOLD)
    eventually(lambda: page.evaluate(PLOTS_ARE_DRAWN))


@pytest.mark.parametrize(
    ("scheme", "viewport"), [("light", chromium.DESKTOP), ("dark", chromium.TABLET)]
)
def test_every_page_is_accessible_and_fits_its_screen(browser, full_lab, scheme, viewport):
    axe = os.environ.get("ALLOYLOOP_TEST_AXE")
    require(axe, "needs the path of axe-core's axe.js in ALLOYLOOP_TEST_AXE")
    findings = {}
    with chromium.tab(browser, full_lab, color_scheme=scheme, viewport=viewport) as page:
        page.add_init_script(Path(axe).read_text(encoding="utf-8"))
        for path in pages_of(full_lab):
            open_fully(page, path)
            found = page.evaluate(FINDINGS) if path != "/docs" else []  # that one is Swagger's
            findings |= dict.fromkeys(found + misfits(page), path)
    assert not findings, "\n".join(f"{path}: {finding}" for finding, path in findings.items())


def test_users_text_stays_text_in_plots(browser, full_lab):
    touring.make_hostile(full_lab)
    plotted = [path for path in pages_of(full_lab) if "<alloy-plot" in full_lab.html(path)]
    assert len(plotted) >= 5
    with chromium.tab(browser, full_lab) as page:
        for path in plotted:
            open_fully(page, path)
            figures = page.locator("alloy-plot").evaluate_all(
                "all => all.map(plot => plot.getAttribute('figure'))"
            )
            assert "<img" not in "".join(figures), path
            assert page.locator(".owned, alloy-plot a").count() == 0, path
