import numpy as np
import pytest

from alloyloop.formats.xrd import read_scan
from alloyloop.science.diffraction.fit import fit_pattern
from alloyloop.science.diffraction.model import Peak
from alloyloop.science.diffraction.pattern import Pattern
from alloyloop.science.diffraction.simulate import (
    CU_K_ALPHA,
    simulated_pattern,
    with_substrate_line,
)
from alloyloop.science.diffraction.substrates import reflections_of
from tests.needs import shared_data

LINES = {"sapphire": 2.902, "MgO": 2.984, "Si (111)": 2.004, "SrTiO3": 3.218, "unlisted": 2.5}
CRYSTALS = pytest.mark.parametrize("line_q", LINES.values(), ids=LINES)


def on_crystal(line_q, **film):
    rng = np.random.default_rng(3)
    pattern = simulated_pattern(rng, 2.75, 0.68, substrate="none", **film)
    return with_substrate_line(rng, pattern, line_q, 2e5)


@CRYSTALS
@pytest.mark.parametrize("wavelength", [CU_K_ALPHA, None])
def test_a_glass_on_a_single_crystal_keeps_its_width(line_q, wavelength):
    fit = fit_pattern(on_crystal(line_q), wavelength=wavelength)
    assert fit.fwhm == pytest.approx(0.68, rel=0.1)
    assert "substrate" in fit.doubts[-1]


@CRYSTALS
@pytest.mark.parametrize("contrast", [0, 0.8])
def test_a_crystalline_film_there_is_still_crystalline(line_q, contrast):
    fit = fit_pattern(on_crystal(line_q, contrast=contrast, bragg_peaks=[(2.69, 0.05, 1.5)]))
    assert (fit.peak_q, fit.fwhm) == pytest.approx((2.69, 0.05), abs=0.015)


@CRYSTALS
def test_a_bare_crystal_has_no_width(line_q):
    fit = fit_pattern(on_crystal(line_q, contrast=0))
    assert fit.fwhm is None and "substrate" in fit.reason


def test_the_runs_substrate_says_whose_a_sharp_line_is():
    pattern = on_crystal(LINES["sapphire"])
    assert fit_pattern(pattern, substrate="c-plane Al2O3").fwhm > 0.6
    assert fit_pattern(pattern, substrate="glass slide").fwhm < 0.02


def test_a_line_widened_by_coarse_optics_needs_the_substrates_name():
    rng = np.random.default_rng(4)
    pattern = simulated_pattern(rng, 2.75, 0.68, bragg_peaks=[(3.315, 0.028, 200)])
    assert fit_pattern(pattern).fwhm < 0.04
    assert fit_pattern(pattern, substrate="LaAlO3 (001)").fwhm == pytest.approx(0.68, rel=0.1)


@pytest.mark.parametrize(("wavelength", "k_beta"), [(1.78897, 1.62079), (1.5406, 1.39222)])
@pytest.mark.parametrize("share", [0.002, 0.2], ids=["filtered", "unfiltered"])
def test_ghosts_lie_where_the_anode_puts_them(wavelength, k_beta, share):
    rng = np.random.default_rng(5)
    film = simulated_pattern(rng, 2.75, 0.68, substrate="none")
    ghosts = {wavelength: 1, k_beta: share, 1.4764: 0.002}
    lines = sum(
        Peak(2e5 * h, 2.984 * w / wavelength, 0.006, 0.1).at(film.q) for w, h in ghosts.items()
    )
    fit = fit_pattern(Pattern(film.q, film.intensity + rng.poisson(lines)), wavelength=wavelength)
    assert fit.fwhm == pytest.approx(0.68, rel=0.1)


@pytest.mark.parametrize(
    ("name", "crystals"),
    [
        ("Si(100)/SiO2", {"Si"}),
        ("c-Sapphire", {"sapphire"}),
        ("Nb:STO", {"SrTiO3"}),
        ("fused silica", set()),
        ("wafer 12", {"Si", "sapphire", "MgO", "SrTiO3"}),
    ],
)
def test_substrates_are_known_by_the_names_that_people_type(name, crystals):
    assert {line.crystal for line in reflections_of(name).lines} == crystals


@pytest.mark.parametrize("name", ["c-sapphire", "mgo", "si-111"])
def test_a_glass_beside_a_measured_line_profile(name):
    path = shared_data(f"../cases/patterns/glass-on-{name}.xy")
    fit = fit_pattern(read_scan(path.name, path.read_bytes()).pattern(), wavelength=CU_K_ALPHA)
    assert fit.fwhm == pytest.approx(0.65, abs=0.03)
    assert fit.inconclusive is None


def test_a_line_on_the_halos_top_could_hide_the_films_crystals():
    rng = np.random.default_rng(6)
    film = simulated_pattern(rng, 2.98, 0.68, substrate="none", bragg_peaks=[(2.98, 0.05, 2)])
    fit = fit_pattern(with_substrate_line(rng, film, LINES["MgO"], 3e5))
    assert "covers the halo's top" in fit.inconclusive and "tilted" in fit.inconclusive
    assert fit_pattern(on_crystal(LINES["MgO"])).inconclusive is None


def test_a_strong_peak_clear_of_the_line_is_never_missed():
    rng = np.random.default_rng(7)
    for where in rng.uniform(2.4, 2.8, 40):
        film = simulated_pattern(rng, 2.9, 0.68, substrate="none", bragg_peaks=[(where, 0.04, 2.4)])
        fit = fit_pattern(
            with_substrate_line(rng, film, LINES["SrTiO3"], 10 ** rng.uniform(4, 5.6))
        )
        assert fit.fwhm < 0.16


def test_a_template_of_gan_is_a_substrate():
    assert fit_pattern(on_crystal(2.423), substrate="GaN on sapphire").fwhm > 0.6
