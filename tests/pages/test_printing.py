import html
import re

import segno

from tests import examples


def qr_codes(page):
    return [html.unescape(uri) for uri in re.findall(r'src="(data:image/svg[^"]+)"', page)]


def qr_of(url):
    return segno.make_qr(url, error="m", mask=2).svg_data_uri(light="white")


def test_labels_follow_the_filter_and_open_their_samples(lab):
    for name in ("<b>one", "two"):
        lab.post("/samples", {"name": name})
    page = lab.html("/labels?q=AL-000001")
    assert qr_codes(page) == [qr_of("http://testserver/samples/1")]
    assert "&lt;b&gt;one" in page
    assert len(qr_codes(lab.html("/labels"))) == 2


def test_a_run_sheet_has_the_recipe_and_the_chambers_own_steps(lab):
    steps = "Ignite at 20 mTorr\nPre-sputter for 5 min"
    lab.post("/chambers", examples.chamber() | {"run_steps": steps})
    target = {"Ti": 50, "Sb": 50}
    lab.post(
        "/campaigns",
        {"kind": "recipe", "name": "TiSb", "chamber_id": 1, "target_at_percent": target},
    )
    lab.work()
    pick = lab.get("/campaigns/1/recommendations")["items"][0]
    assert f"/recommendations/{pick['id']}/run-sheet" in lab.html("/campaigns/1")
    page = lab.html(f"/recommendations/{pick['id']}/run-sheet")
    assert all(f"<li>{step}</li>" in page for step in steps.splitlines())
    powers = [f"{setting['power_w']:g}" for setting in pick["guns"].values()]
    assert re.findall(r'class="big">([\d.]+) W', page) == powers
    assert qr_codes(page) == [
        qr_of(f"http://testserver/samples/new?recommendation_id={pick['id']}")
    ]
    lab.post("/guns/1/targets", {"target": "Bi", "power_w": {"min": 5, "max": 20}})
    assert lab.http.get(f"/recommendations/{pick['id']}/run-sheet").status_code == 409
