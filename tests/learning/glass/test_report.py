from tests.glass_lab import film
from tests.learning.glass.test_states import anneal, grown_at


def test_a_report_is_the_same_whether_or_not_the_model_is_current(lab):
    lab.post("/campaigns", {"kind": "glass", "name": "Cu-Zr", "elements": ["Cu", "Zr"]})
    lab.work()
    widths = {"Cu50Zr50": 0.6, "Cu52Zr48": 0.62, "Cu54Zr46": 0.061, "Cu56Zr44": 0.6, "CoV": 0.1}
    for alloy, fwhm in widths.items():
        lab.post("/samples", film(alloy, alloy, fwhm=fwhm))
    lab.post("/samples", grown_at(500, 0.05))
    anneal(lab, 1, 400, 0.05)

    def listed():
        rounds = lab.get("/campaigns/1/report")["rounds"]
        return [(one["sample_id"], one["remark"]) for own in rounds for one in own["results"]]

    lagging = listed()
    lab.work()
    assert listed() == lagging
    assert [at for at, _ in lagging] == [1, 2, 3, 4, 6]
    assert [at for at, remark in lagging if remark] == [3]
