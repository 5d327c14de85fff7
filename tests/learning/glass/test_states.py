"""Which of a sample's states the glass model learns from."""

import pytest

from tests.glass_lab import film

ALLOY = "Cu50Zr50"


def chances(lab, alloy=ALLOY):
    lab.work()
    reply = lab.post("/glass/predict", {"compositions": [alloy]})
    return reply["amorphous"] + reply["likelihood"]


def grown_at(temperature_c, fwhm, alloy=ALLOY, **conditions):
    layer = {"role": "film", "conditions": {"temperature_c": temperature_c, **conditions}}
    return film(alloy, f"{temperature_c} {fwhm}", fwhm=fwhm) | {"layers": [layer]}


def anneal(lab, sample_id, temperature_c, fwhm):
    treatment = {"name": "anneal", "conditions": {"anneal_temperature_c": temperature_c}}
    lab.post(f"/samples/{sample_id}/treatments", treatment)
    lab.post(f"/samples/{sample_id}/measurements", {"kind": "diffraction", "fwhm": fwhm})


def test_heat_is_no_evidence_against_a_glass_and_the_page_says_how_much_it_took(lab):
    cool = lab.post("/samples", grown_at(25, 0.68))["id"]
    before = chances(lab)
    assert min(before) > 0.9
    hot = [lab.post("/samples", grown_at(degrees, 0.05))["id"] for degrees in (600, 500)]
    for temperature_c, fwhm in [(200, 0.66), (350, 0.5), (450, 0.05), (700, 0.04)]:
        anneal(lab, cool, temperature_c, fwhm)
    assert chances(lab) == before
    deposited, annealed = lab.get("/glass/alloy", alloy="Cu52Zr48")["alloy"]["stability"]
    assert deposited == {
        "heating": "deposition",
        "hottest_amorphous": {"sample_id": cool, "temperature_c": 25},
        "coolest_crystalline": {"sample_id": hot[1], "temperature_c": 500},
    }
    assert annealed["coolest_crystalline"]["temperature_c"] == 450
    assert "Amorphous up to 350 °C" in lab.html(f"/glass?alloy={ALLOY}")
    assert lab.get("/glass/alloy", alloy="Cu60Zr40")["alloy"]["stability"] == []


def test_a_lab_with_only_hot_crystalline_films_keeps_the_prior(lab):
    before = chances(lab)
    lab.post("/samples", grown_at(500, 0.05))
    assert chances(lab) == before
    assert "Crystalline from 500 °C" in lab.html(f"/glass?alloy={ALLOY}")


def test_a_film_that_is_amorphous_despite_heat_would_be_so_without(lab):
    before = chances(lab, "W50Ta50")
    lab.post("/samples", grown_at(300, 0.4, "W50Ta50"))
    amorphous, glass = chances(lab, "W50Ta50")
    assert before[0] < 0.05 < 0.5 < amorphous
    assert glass == before[1]


def test_oxygen_and_nitrogen_are_not_credited_to_the_clean_alloy(lab):
    before = chances(lab, "W50Ta50")
    oxidised = film("W50Ta50", fwhm=0.7)
    reading = {
        "kind": "composition",
        "technique": "WDS",
        "at_percent": {"W": 44, "Ta": 44, "O": 12},
    }
    oxidised["measurements"].append(reading)
    lab.post("/samples", oxidised)
    lab.post("/samples", grown_at(25, 0.7, "W50Ta50", n2_flow_sccm=5))
    assert chances(lab, "W50Ta50") == before


def test_a_misplaced_decimal_point_is_set_aside_until_it_is_confirmed(lab):
    for alloy in ("Cu46Zr54", "Cu54Zr46"):
        lab.post("/samples", film(alloy, alloy, fwhm=0.66))
    before = chances(lab)
    odd = lab.post("/samples", film(ALLOY, fwhm=0.066))["id"]
    assert chances(lab) == before
    assert "0.066 1/Å is far from" in lab.get(f"/samples/{odd}")["flags"][0]
    lab.post(f"/samples/{odd}/confirm")
    assert chances(lab)[0] < before[0]
    assert lab.get("/glass/alloy", alloy=ALLOY)["alloy"]["nearest"][0]["sample_id"] == odd
    assert not lab.get(f"/samples/{odd}")["flags"]


@pytest.mark.parametrize("settled_by", ["confirming", "a second film"])
def test_a_lone_odd_width_is_set_aside_until_something_backs_it(lab, settled_by):
    before = chances(lab)
    odd = lab.post("/samples", film(ALLOY, fwhm=0.066))["id"]
    assert chances(lab) == before
    assert "0.066 1/Å may be a slip for 0.66" in lab.get(f"/samples/{odd}")["flags"][0]
    if settled_by == "confirming":
        lab.post(f"/samples/{odd}/confirm")
    else:
        lab.post("/samples", film("Cu54Zr46", "second", fwhm=0.08))
    assert chances(lab)[0] < 0.5
    assert not lab.get(f"/samples/{odd}")["flags"]


@pytest.mark.parametrize("process", ["sputtering", "melt-spinning"])
def test_a_narrow_halo_is_amorphous_but_no_glass_unless_someone_saw_peaks(lab, process):
    def after(alloy, **label):
        lab.post("/samples", film(alloy, alloy, fwhm=0.42, **label) | {"process": process})
        lab.work()
        return lab.get("/glass/alloy", alloy=alloy, process=process)["alloy"]

    halo = after("Cu50Ta50")
    assert halo["values"]["likelihood"] < 0.5 < halo["values"]["amorphous"]
    assert (halo["nearest"][0]["amorphous"], halo["nearest"][0]["glass"]) == (True, False)
    peaks = after("Mo75Ge25", label="crystalline", label_reason="Bragg peaks on the halo")
    assert peaks["values"]["amorphous"] < 0.5


def test_a_width_with_a_large_error_counts_for_less(lab):
    before = chances(lab, "Ni60Nb40")[1]
    vague = lab.post("/samples", film("Ni60Nb40", "vague", fwhm=0.7, fwhm_error=0.3))["id"]
    assert before < chances(lab, "Ni60Nb40")[1] < 0.25
    lab.post(f"/samples/{vague}/archive")
    lab.post("/samples", film("Ni60Nb40", "precise", fwhm=0.7, fwhm_error=0.01))
    assert chances(lab, "Ni60Nb40")[1] > 0.8
