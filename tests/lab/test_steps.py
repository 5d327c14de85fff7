"""Layers, treatments, pieces and the states that they give."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from alloyloop.errors import BadInput
from alloyloop.science.stack import parse_stack, stack_text

GUNS = [
    {"name": f"G{at}", "target": target, "supply": "dc", "power_w": {"min": 5, "max": 150}}
    for at, target in enumerate(["Ta", "Zr", "W"], 1)
]
RUN = {"chamber_id": 1, "guns": {"G1": {"power_w": 60}, "G2": {"power_w": 45}}}


def reading(**at_percent):
    return {"kind": "composition", "technique": "WDS", "at_percent": at_percent}


def value(name, number, **more):
    return {"kind": "property", "name": name, "value": number, **more}


def width(fwhm, **more):
    return {"kind": "diffraction", "fwhm": fwhm, **more}


def anneal(celsius, **more):
    return {"name": "anneal", "conditions": {"anneal_temperature_c": celsius}, **more}


@pytest.fixture
def film(lab):
    """A measured Ta-Zr glass, grown at 25 °C."""
    lab.post("/chambers", {"name": "Orion", "guns": GUNS})
    results = [reading(Ta=60, Zr=40), width(0.68), value("shc", -900), value("thickness", 20)]
    entry = {"name": "F", "deposition": RUN | {"temperature_c": 25}, "measurements": results}
    return f"/samples/{lab.post('/samples', entry)['id']}"


def test_composition_and_thickness_carry_through_an_anneal_and_results_do_not(lab, film):
    lab.post(f"{film}/treatments", anneal(600))
    now = lab.get(film)
    assert now["at_percent"] == pytest.approx({"Ta": 60, "Zr": 40})
    assert (now["fwhm"], now["label"], now["properties"]) == (None, None, {})
    assert now["conditions"] == {
        "temperature_c": 25,
        "thickness_nm": 20,
        "treatments": "anneal",
        "anneal_temperature_c": 600,
    }
    lab.post(f"{film}/measurements", width(0.05))
    assert [state["label"] for state in lab.get(film)["states"]] == ["glass", "crystalline"]


def test_a_result_can_be_entered_late_for_an_earlier_state(lab, film):
    lab.post(f"{film}/treatments", anneal(600, treated_at="2026-03-10"))
    lab.post(f"{film}/measurements", value("resistivity", 190, step=0))
    lab.post(f"{film}/measurements", value("sha", -0.1, measured_at="2026-03-08"))
    lab.post(f"{film}/measurements", value("resistivity", 120, measured_at="2026-03-10"))
    before, after = (state["properties"] for state in lab.get(film)["states"])
    assert (before["resistivity"]["value"], before["sha"]["value"]) == (190, -0.1)
    assert after["resistivity"]["value"] == 120 and "sha" not in after
    assert lab.refused(f"{film}/measurements", value("shc", 1, step=2))[0] == "step"


def test_the_hottest_anneal_is_the_condition(lab, film):
    for celsius, minutes in (800, 5), (400, 60):
        conditions = {"anneal_temperature_c": celsius, "anneal_duration_min": minutes}
        lab.post(f"{film}/treatments", {"conditions": conditions})
    conditions = lab.get(film)["conditions"]
    assert (conditions["anneal_temperature_c"], conditions["anneal_duration_min"]) == (800, 5)


def test_pieces_start_with_their_parents_history_and_follow_its_corrections(lab, film):
    series = [
        {"name": f"F-{c}", "treatments": [anneal(c)], "measurements": [value("shc", -c)]}
        for c in (400, 600)
    ]
    cool, hot = lab.post(f"{film}/pieces", {"samples": series})["samples"]
    assert (hot["parent_id"], hot["properties"]["shc"]["value"]) == (1, -600)
    assert hot["conditions"]["temperature_c"] == 25
    lab.post(f"{film}/treatments", anneal(900))  # after the cut
    [small] = lab.post(f"/samples/{cool['id']}/pieces", {"samples": [{"name": "bit"}]})["samples"]
    lab.call("PUT", "/measurements/1?version=1", reading(Ta=50, Zr=50))
    small = lab.get(f"/samples/{small['id']}")
    assert small["at_percent"] == pytest.approx({"Ta": 50, "Zr": 50})
    assert small["conditions"]["anneal_temperature_c"] == 400
    assert [one["sample_id"] for one in small["treatments"]] == [cool["id"]]
    assert small["layers"][0]["guns"] == RUN["guns"]
    assert lab.get(film)["piece_ids"] == [cool["id"], hot["id"]]
    assert lab.get("/samples", parent_id=1)["total"] == 2
    assert lab.get("/samples", chamber_id=1)["total"] == 4


def test_a_parent_id_alone_makes_a_piece_and_no_wafer(lab, film):
    piece = lab.post("/samples", {"name": "half", "parent_id": 1})
    assert piece["at_percent"] == pytest.approx({"Ta": 60, "Zr": 40})
    assert piece["cut_at_step"] == 0
    spot = lab.post("/samples", {"name": "spot", "parent_id": 1, "x_mm": 1, "y_mm": 1})
    assert (spot["at_percent"], spot["cut_at_step"]) == (None, None)


def test_a_child_with_a_reading_of_its_own_is_a_piece_too(lab):
    lab.post("/samples", {"name": "run"})
    child = {"name": "half", "parent_id": 1}
    read = lab.post("/samples", child | {"measurements": [reading(Ta=58, Zr=42)]})
    aimed = lab.post("/samples", child | {"nominal_at_percent": "Ta60Zr40"})
    assert lab.get("/samples/1")["piece_ids"] == [read["id"], aimed["id"]]
    assert lab.get("/samples/1")["at_percent"] == pytest.approx({"Ta": 58, "Zr": 42})
    assert lab.post(f"/samples/{read['id']}/treatments", anneal(400))["step"] == 1


def test_a_child_that_is_meant_to_be_another_alloy_is_a_spot_and_so_are_later_ones(lab, film):
    child = {"name": "spot", "parent_id": 1}
    for own in {"nominal_at_percent": "Ta20Zr80"}, {"measurements": [reading(Ta=20, Zr=80)]}:
        spot = lab.post("/samples", child | own)
        assert (spot["cut_at_step"], spot["at_percent"]) == (None, {"Ta": 20, "Zr": 80})


def test_a_wafer_is_annealed_whole_and_cut_at_a_spot(lab):
    lab.post("/samples", {"name": "W"})
    for x in -20, 20:
        results = [reading(Cu=50 + x, Zr=50 - x), width(0.7)]
        spot = {"name": f"W {x}", "parent_id": 1, "x_mm": x, "y_mm": 0, "measurements": results}
        lab.post("/samples", spot)
    lab.post("/samples/1/treatments", anneal(500))
    lab.post("/samples/3/measurements", width(0.05))
    assert [state["label"] for state in lab.get("/samples/3")["states"]] == ["glass", "crystalline"]
    assert "with its wafer" in lab.refused("/samples/3/treatments", anneal(1))[1]
    assert lab.refused("/samples/1/pieces", {"samples": [{"name": "p"}]})[0] == "samples.0.x_mm"
    placed = {"samples": [{"name": "p", "x_mm": 18, "y_mm": 1}]}
    [piece] = lab.post("/samples/1/pieces", placed)["samples"]
    assert piece["at_percent"] == pytest.approx({"Cu": 70, "Zr": 30})
    assert piece["conditions"]["anneal_temperature_c"] == 500


def test_a_treatment_can_be_corrected_and_removed_while_nothing_follows_it(lab, film):
    lab.post(f"{film}/treatments", anneal(60))
    lab.call("PUT", "/treatments/1?version=1", anneal(600))
    assert lab.get(film)["conditions"]["anneal_temperature_c"] == 600
    assert lab.get(f"{film}/history")[0]["before"] == {"conditions": {"anneal_temperature_c": 60}}
    scan = lab.post(f"{film}/measurements", width(0.05))
    lab.post("/treatments/1/archive", expect=409)
    lab.post(f"/measurements/{scan['id']}/archive")
    lab.post("/treatments/1/archive")
    assert (lab.get(film)["label"], len(lab.get(film)["states"])) == ("glass", 1)
    lab.refused(f"/measurements/{scan['id']}/archive?undo=true")
    lab.post("/treatments/1/archive?undo=true")
    assert lab.get(film)["step"] == 1


def test_other_layers_elements_are_expected_and_are_not_the_films(lab):
    lab.post("/chambers", {"name": "Orion", "guns": GUNS})
    layers = [
        {"role": "film", **RUN, "conditions": {"ar_flow_sccm": 20}},
        {"nominal_at_percent": "Co20Fe60B20", "thickness_nm": 1},
        {"role": "cap", "nominal_at_percent": "MgO", "thickness_nm": 2},
    ]
    seen = reading(Ta=36, Zr=24, Co=4, Fe=12, B=4, Mg=10, O=10)
    stack = lab.post("/samples", {"name": "D", "layers": layers, "measurements": [seen]})
    assert stack["at_percent"] == pytest.approx({"Ta": 60, "Zr": 40})
    assert (stack["flags"], stack["unintended"]) == (None, None)
    assert stack["conditions"] == {"ar_flow_sccm": 20, "stack": "*/Co20Fe60B20(1)/Mg50O50(2)"}

    edit = {"version": 1, "deposition": stack["deposition"] | {"pressure_mtorr": 3}}
    edited = lab.call("PATCH", "/samples/1", edit)
    assert [layer["role"] for layer in edited["layers"]] == ["film", "other", "cap"]
    assert lab.get("/samples/1/history")[0]["after"] == {"layer 1 pressure_mtorr": 3}


def test_a_typed_stack_needs_its_film_marked(lab):
    typed = "Ta(3)/CoFeB(1)/MgO(20 Å)/Ta(2)"
    assert lab.refused("/samples", {"name": "D", "layers": typed})[0] == "layers"
    stack = lab.post("/samples", {"name": "D", "layers": typed.replace("Co", "*Co")})
    assert [(one["role"], one["name"], one["thickness_nm"]) for one in stack["layers"]] == [
        ("seed", "Ta", 3),
        ("film", "CoFeB", 1),
        ("other", "MgO", 2),
        ("cap", "Ta", 2),
    ]
    assert stack["at_percent"] is None
    assert "Layer 2" in lab.refused("/samples", {"name": "D", "layers": "Ta(3)/Xx(1)"})[1]


def test_a_layer_that_names_only_its_elements_gets_no_shares(lab):
    entry = {"name": "D", "layers": "Ta(3)/CoFeB(1)/MgO(2)/AlOx(2)"}
    entry |= {"nominal_at_percent": "Co20Fe60B20"}
    read = reading(Ta=30, Co=8, Fe=24, B=8, Mg=5, Al=10, O=15)
    stack = lab.post("/samples", entry | {"measurements": [read]})
    shares = [layer["nominal_at_percent"] for layer in stack["layers"]]
    assert shares == [{"Ta": 100}, {"Co": 20, "Fe": 60, "B": 20}, {"Mg": 50, "O": 50}, None]
    assert stack["film"] == pytest.approx({"Co": 20, "Fe": 60, "B": 20})
    assert stack["conditions"]["stack"] == "Ta(3)/*/MgO(2)/AlOx(2)"
    other = {"name": "E", "layers": "Ta(3)/*CoFeB(1)", "nominal_at_percent": "W"}
    assert lab.refused("/samples", other)[0] == "layers.1.name"


@pytest.mark.parametrize("name", ["NiFe", "Ta-N", "TaOx", "SiOxNy", "TiO2-x", "Fe1-xCox", "AlOₓ"])
def test_these_layers_have_elements_but_no_shares(name):
    [layer] = parse_stack(f"{name}(2)")
    assert (layer.at_percent, layer.thickness_nm) == (None, 2)


@pytest.mark.parametrize(
    ("treated_at", "measured_at", "step"),
    [
        ("2026-03-10", "2026-03-10T09:00", 1),
        ("2026-03-10", "2026-03-09T23:30", 0),
        ("2026-03-10T15:00", "2026-03-10", 1),
        ("2026-03-10T00:30", "2026-03-09", 0),
        ("2026-03-10T12:00", "2026-03-10T09:00", 0),
    ],
)
def test_a_result_goes_before_a_treatment_only_if_the_dates_show_it(
    lab, film, treated_at, measured_at, step
):
    lab.post(f"{film}/treatments", anneal(600, treated_at=treated_at))
    result = lab.post(f"{film}/measurements", value("sha", 0.1, measured_at=measured_at))
    assert result["step"] == step


@given(
    st.lists(
        st.tuples(
            st.sampled_from(["Ta", "NiO", "Co20Fe60B20", "(Fe50Co50)80B20"]),
            st.none() | st.integers(1, 5000).map(lambda n: n / 10),
        ),
        min_size=1,
        max_size=12,
    )
)
def test_a_stack_reads_back_as_it_was_written(layers):
    assert [(one.name, one.thickness_nm) for one in parse_stack(stack_text(layers))] == layers


@pytest.mark.parametrize("substrate", ["Si/SiO2", "MgO(001)", "Si (100)", "sub."])
def test_a_substrate_is_not_taken_for_a_layer(substrate):
    with pytest.raises(BadInput, match="looks like the substrate"):
        parse_stack(f"{substrate}/Ta(3)")
    assert parse_stack(stack_text([("MgO", 100), ("Ta", 3)]))[0].thickness_nm == 100


def test_a_multilayer_repeats():
    assert [one.name for one in parse_stack("Ta/[Co(0,4)/Pt(0.7)]×2")] == ["Ta", *["Co", "Pt"] * 2]


@pytest.mark.parametrize(
    ("read", "flows", "film", "unintended", "contaminated"),
    [
        ({"W": 88, "O": 12}, {}, {"W": 100}, {"O": 12}, True),
        ({"W": 84, "O": 16}, {}, {"W": 100}, {"O": 16}, True),
        ({"W": 97, "O": 2, "C": 1}, {}, {"W": 100}, {"O": 2, "C": 1}, False),
        ({"W": 70, "Si": 10, "O": 20}, {}, {"W": 100}, None, False),
        ({"W": 60, "N": 40}, {"n2_flow_sccm": 5}, {"W": 60, "N": 40}, None, False),
    ],
)
def test_unintended_gases_stand_beside_the_alloy(lab, read, flows, film, unintended, contaminated):
    entry = {"name": "W", "nominal_at_percent": "W", "deposition": {"conditions": flows}}
    sample = lab.post("/samples", entry | {"measurements": [reading(**read)]})
    assert sample["film"] == pytest.approx(film)
    assert sample["unintended"] == (unintended and pytest.approx(unintended))
    assert sample["contaminated"] == contaminated


@pytest.mark.parametrize("text", ["Ta 3/Ta60Zr40 1.5/Pt", "Ta3/Ta60 Zr40 15 Å/Pt100"])
def test_a_thickness_needs_no_brackets(text):
    assert [layer.thickness_nm for layer in parse_stack(text)] == [3, 1.5, None]
    assert parse_stack("Ta 60 Zr 40")[0].at_percent == {"Ta": 60, "Zr": 40}
