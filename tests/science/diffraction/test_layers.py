import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from alloyloop.science.composition import parse_formula
from alloyloop.science.diffraction.fit import fit_pattern
from alloyloop.science.diffraction.layers import Material, Stack, other_layers
from alloyloop.science.diffraction.simulate import CU_K_ALPHA, simulated_pattern, with_layer
from alloyloop.science.elements import SYMBOLS

FILM = Material("film", {"Cu": 50, "Zr": 50}, 200)


def fitted(name, nm, line_q=None, film=FILM, substrate=None, **simulated):
    rng = np.random.default_rng(1)
    pattern = simulated_pattern(rng, 2.6, 0.68, **simulated)
    if line_q:
        pattern = with_layer(rng, pattern, line_q, nm or 10, 250)
    stack = name and Stack(film, [Material(name, parse_formula(name), nm)])
    return fit_pattern(pattern, wavelength=CU_K_ALPHA, stack=stack, substrate=substrate)


@pytest.mark.parametrize(
    ("name", "nm", "line_q"),
    [
        ("Pt", 5, 2.776),
        ("Pt", None, 2.776),
        ("Ta", 10, 2.37),
        ("Ru", 4, 2.935),
        ("MgO", 10, 2.984),
        ("Ni80Fe20", 8, 3.07),
    ],
)
def test_a_glass_with_a_crystalline_layer_is_a_glass(name, nm, line_q):
    assert fitted(None, nm, line_q).fwhm < 0.2
    fit = fitted(name, nm, line_q)
    assert fit.fwhm == pytest.approx(0.68, rel=0.1) and fit.inconclusive is None
    assert f"another layer's: {name} at" in fit.doubts[-1]


def test_a_metal_in_the_substrates_name_is_a_layer():
    assert fitted(None, None, 2.776, substrate="Pt/Ti/SiO2/Si").fwhm > 0.6
    assert other_layers(None, "Pt-coated Si")
    assert not other_layers(None, "Si/SiO2, c-Al2O3, Nb:STO, Nb-doped, N-type")


@pytest.mark.parametrize("contrast", [0, 0.8])
@pytest.mark.parametrize("where", [2.55, 2.776], ids=["elsewhere", "too sharp for the layer"])
def test_the_films_own_crystals_still_count(where, contrast):
    fit = fitted("Pt", 4, 2.776, contrast=contrast, bragg_peaks=[(where, 0.03, 2)])
    assert fit.peak_q == pytest.approx(where, abs=0.01) and fit.fwhm < 0.1


def test_a_pattern_with_nothing_but_the_layers_peak_has_no_width():
    fit = fitted("Pt", 5, 2.776, contrast=0)
    assert fit.fwhm is None and "Pt" in fit.reason


def test_a_peak_that_could_be_either_gives_no_label():
    assert "another layer or from crystals" in fitted("MgO", None, 2.584).inconclusive
    unknown = fitted("NiO", 10, 3.01)
    assert unknown.fwhm is None and "NiO, whose peaks are not known" in unknown.reason
    assert fitted("SiO2", 10, 3.01).fwhm < 0.1


def test_a_halo_is_not_credited_to_a_film_that_its_other_layers_outshine():
    thin = fitted("Ta", 5, film=Material("film", {"Co": 20, "Fe": 60, "B": 20}, 1))
    assert thin.fwhm is None and "the halo may be theirs" in thin.reason
    assert "may have changed" in fitted("Ta", 15).doubts[0]
    assert fitted("Ta", 2).doubts == ()


@given(
    st.dictionaries(st.sampled_from(SYMBOLS), st.floats(0.1, 100), max_size=4),
    st.none() | st.floats(0.1, 1e4),
)
def test_any_material_makes_a_layer(at_percent, nm):
    [layer] = other_layers(Stack(FILM, [Material("x", at_percent, nm)]), None)
    assert layer.scattering >= 0 and (layer.sharpest > 0) == bool(nm)
    assert all(0.5 < line.q < 7 for line in layer.reflections or ())
