import csv

import numpy as np
from playwright.sync_api import expect

from tests.glass_lab import film

SPOTS = 1700  # more than a map's page holds


def saved(page, plot, button):
    with page.expect_download() as download:
        plot.get_by_role("button", name=button).click()
    return download.value.path().read_text(encoding="utf-8-sig")


def test_a_crowded_map_stays_visible_fills_a_phone_and_saves_every_point(server, page):
    films = 100 * np.random.default_rng(0).dirichlet([3, 3, 3], SPOTS)
    alloys = [dict(zip(["Ni", "Nb", "Zr"], row, strict=True)) for row in films.tolist()]
    samples = [film(alloy, f"Simulated {at}", fwhm=0.6) for at, alloy in enumerate(alloys)]
    server.post("/samples/batch", {"samples": samples})
    server.post("/glass/predict?wait=60", {"compositions": []})
    page.set_viewport_size({"width": 800, "height": 375})
    page.goto("/glass/map?elements=Ni-Nb-Zr&layer=fwhm")
    plot = page.locator("alloy-plot")
    expect(plot.locator(".btitle")).to_have_text("Nb at.%")
    page.set_viewport_size({"width": 375, "height": 800})  # the phone is turned upright
    expect(plot.locator(".btitle")).to_have_text("Nb")
    expect(plot.locator(".legendtext")).to_have_text("Measured: glass (some)")
    surface, spots = plot.locator(".scatterlayer .trace").all()
    assert surface.bounding_box()["width"] > 0.7 * plot.bounding_box()["width"]
    assert spots.locator(".point").count() < 150

    rows = list(csv.DictReader(saved(page, plot, "Save data").splitlines()))
    assert list(rows[0]) == ["Series", "Ni at.%", "Nb at.%", "Zr at.%", "FWHM, 1/Å", "Label"]
    measured = [row for row in rows if row["Series"] == "Measured: glass"]
    assert (len(measured), len(rows)) == (SPOTS, SPOTS + 1326)
    assert {row["FWHM, 1/Å"] for row in measured} == {"0.6"}
    image = saved(page, plot, "Save SVG")
    assert image.startswith("<svg")
    assert "Ni at.%" in image and ">Zr<" in image  # on a phone, only the top corner has the unit
