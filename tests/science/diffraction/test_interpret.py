import csv
import re
import zipfile

import numpy as np
import pytest

from alloyloop.formats.xrd import read_scan
from alloyloop.science.diffraction.fit import fit_pattern
from alloyloop.science.diffraction.pattern import Pattern
from alloyloop.science.diffraction.simulate import (
    CU_K_ALPHA,
    LAB_SOURCE,
    SYNCHROTRON,
    Source,
    simulated_pattern,
)
from tests.needs import shared_data


@pytest.fixture
def rng():
    return np.random.default_rng(11)


@pytest.mark.parametrize("hump", [(2.25, 0.3, 0.25), (2.3, 0.4, 0.3), (2.2, 0.28, 0.2)])
def test_a_lower_hump_beside_the_halo_is_not_reported(rng, hump):
    fit = fit_pattern(simulated_pattern(rng, 2.9, 0.65, source=SYNCHROTRON, bragg_peaks=[hump]))
    assert fit.peak_q == pytest.approx(2.9, abs=0.03) and fit.fwhm > 0.57


def test_a_halo_with_a_pointed_top_is_one_peak(rng):
    top = [(2.85, 0.19, 0.07)]
    fit = fit_pattern(simulated_pattern(rng, 2.85, 0.7, source=SYNCHROTRON, bragg_peaks=top))
    assert fit.fwhm == pytest.approx(0.68, rel=0.1)


def test_one_crystals_spot_is_left_out_unless_a_tube_made_the_scan(rng):
    pattern = simulated_pattern(
        rng, 2.8, 0.7, source=SYNCHROTRON, bragg_peaks=[(2.58, 0.018, 0.25)]
    )
    fit = fit_pattern(pattern)
    assert fit.fwhm == pytest.approx(0.7, rel=0.05) and "2.58" in fit.doubts[0]
    assert fit_pattern(pattern, wavelength=CU_K_ALPHA).fwhm < 0.03


def test_a_short_scan_gives_no_glass_until_it_is_counted_for_as_long_as_it_says(rng):
    short = fit_pattern(simulated_pattern(rng, source=Source(LAB_SOURCE.q, 12)))
    assert short.hidden_peak > 0.25
    times = int(re.search(r"Count for longer: about (\d+) times", short.inconclusive)[1])
    source = Source(LAB_SOURCE.q, 12 * times)
    longer = [fit_pattern(simulated_pattern(rng, source=source)) for _ in range(30)]
    assert sum(fit.inconclusive is None for fit in longer) >= 24


def test_no_peak_well_above_the_stated_size_passes_as_glass(rng):
    stated = fit_pattern(simulated_pattern(rng)).hidden_peak
    assert 0.08 < stated < 0.15
    for where in rng.uniform(2.4, 3.2, 20):
        fit = fit_pattern(simulated_pattern(rng, bragg_peaks=[(where, 0.05, 0.8 * 2 * stated)]))
        assert fit.fwhm < 0.16 or fit.inconclusive


@pytest.mark.parametrize("window", [(2.15, 3.31), (2.6, 3.1), (2.4, 2.95), (1.7, 3.0)])
@pytest.mark.parametrize("where", [2.3, 3.6, 4.0])
def test_no_window_hides_a_bragg_peak(rng, window, where):
    fit = fit_pattern(simulated_pattern(rng, 2.8, 0.7, bragg_peaks=[(where, 0.06, 0.5)]), window)
    assert fit.peak_q == pytest.approx(where, abs=0.02)


@pytest.mark.parametrize("where", [2.08, 3.4])
def test_a_peak_just_outside_the_window_is_no_bare_substrate(rng, where):
    assert fit_pattern(simulated_pattern(rng, where, 0.05, contrast=3)).fwhm < 0.06
    halo = simulated_pattern(rng, where, 0.6, substrate="none")
    window = re.search(r"window from (\S+) to (\S+)\.$", fit_pattern(halo).reason).groups()
    assert fit_pattern(halo, tuple(map(float, window))).fwhm == pytest.approx(0.6, rel=0.1)


def test_a_doubt_about_the_fit_widens_its_uncertainty(rng):
    pattern = simulated_pattern(rng, 2.8, 0.7, source=SYNCHROTRON, substrate="none")
    whole, cut = fit_pattern(pattern), fit_pattern(pattern.between(1, 3.3))
    assert "foot" in cut.doubts[0]
    assert cut.fwhm_uncertainty > 0.1 * cut.fwhm > whole.fwhm_uncertainty


def test_a_real_empty_instrument_has_no_peak_in_any_window():
    path = shared_data("instrument-files/xrd/Mg2SiO4_ambient_bkg.xy")
    pattern = read_scan(path.name, path.read_bytes()).pattern()
    windows = [(low, low + span) for low in np.arange(0.6, 4, 0.3) for span in (0.8, 1.15, 1.3, 2)]
    assert [window for window in windows if fit_pattern(pattern, window).fwhm] == []


def test_a_real_wafer_with_a_hump_in_its_background():
    folder = shared_data("glass/hard-wafer")
    with (folder / "published.csv").open() as table:
        halos = [row for row in csv.DictReader(table) if float(row["fwhm"]) > 0.62][::2]
    with zipfile.ZipFile(folder / "patterns.zip") as archive:
        files = [archive.open(f"wafer_{int(row['spot']):04d}_1D.csv") for row in halos]
        fits = [fit_pattern(Pattern(*np.loadtxt(file, delimiter=",").T)) for file in files]
    published = np.array([float(row["peak_q"]) for row in halos])
    assert np.mean(np.abs([fit.peak_q or 0 for fit in fits] - published) < 0.25) > 0.95
    assert np.mean([(fit.fwhm or 0) >= 0.57 for fit in fits]) > 0.9


def test_most_peaks_an_eighth_as_high_as_the_halo_stop_a_glass_label(rng):
    peaks = zip(rng.uniform(2.4, 3.2, 100), rng.uniform(0.03, 0.1, 100), strict=True)
    patterns = [simulated_pattern(rng, 2.8, 0.68, bragg_peaks=[(*peak, 0.1)]) for peak in peaks]
    fits = [fit_pattern(pattern, wavelength=CU_K_ALPHA) for pattern in patterns]
    assert sum(fit.fwhm > 0.57 and not fit.inconclusive for fit in fits) < 22
