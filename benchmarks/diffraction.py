"""Peak fits: agreement with Ren 2018, error on known widths, and speed beside curve_fit."""

import csv
import itertools
import time
import zipfile
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from unittest.mock import patch

import numpy as np
from scipy.optimize import curve_fit

from alloyloop.formats.xrd import read_scan
from alloyloop.science.diffraction.fit import Curves, Fit, fit_pattern
from alloyloop.science.diffraction.label import GLASS_FWHM, Thresholds, label
from alloyloop.science.diffraction.layers import Material, Stack
from alloyloop.science.diffraction.model import Peak, PeakModel, Solution, solve
from alloyloop.science.diffraction.neighbours import check_neighbours
from alloyloop.science.diffraction.pattern import Pattern
from alloyloop.science.diffraction.simulate import (
    CU_K_ALPHA,
    LAB_SOURCE,
    SYNCHROTRON,
    Source,
    simulated_pattern,
    with_layer,
    with_substrate_line,
)
from alloyloop.science.wafer.spread import fit_spread
from tests.needs import SHARED

DATA = SHARED / "data"
OUT = Path(__file__).parent / "out" / "diffraction.txt"


def real_wafers() -> dict[str, tuple[Path, Path]]:
    usual = sorted((DATA / "glass/patterns").glob("*.zip"))
    hard = DATA / "glass/hard-wafer"
    wafers = {path.stem: (path, DATA / "glass/wafers" / f"{path.stem}.csv") for path in usual}
    return wafers | {"with a hump": (hard / "patterns.zip", hard / "published.csv")}


def real_wafer(path: Path, table: Path) -> list[tuple[Pattern, list[float]]]:
    """Each pattern with its published x, y, position and width."""
    with table.open() as rows:
        published = {
            int(row["spot"]): [float(row[name]) for name in ("x_mm", "y_mm", "peak_q", "fwhm")]
            for row in csv.DictReader(rows)
        }
    with zipfile.ZipFile(path) as archive:
        return [
            (read_scan(name, archive.read(name)).pattern("q"), published[spot])
            for name in archive.namelist()
            if (spot := int(name.split("_")[-2])) in published
        ]


def verdict(fit: Fit) -> str:
    if not fit.fwhm:
        return "no width"
    return label(fit.fwhm, Thresholds(), conclusive=not fit.inconclusive) or "no label"


def agreement(name: str, fits: list[Fit], published: np.ndarray) -> str:
    peak_q, fwhm = published[:, 2:].T
    ours = np.array([verdict(fit) for fit in fits])
    theirs = np.array([label(width, Thresholds()) for width in fwhm])
    agrees = (ours == "glass") == (theirs == "glass")
    elsewhere = np.abs([fit.peak_q or 0 for fit in fits] - peak_q)[fwhm >= 0.5] > 0.25
    return (
        f"{name:12} {len(fits):5} patterns  glass or not {agrees.mean():.1%}  "
        f"clear cases {agrees[np.abs(fwhm - GLASS_FWHM) > 0.05].mean():.1%}  "
        f"all three labels {np.mean(ours == theirs):.1%}  "
        f"another peak for {elsewhere.sum()} of {len(elsewhere)} halos  "
        f"median difference {np.median(np.abs([fit.fwhm or 0 for fit in fits] - fwhm)):.3f} 1/Å"
    )


def with_curve_fit(curves: Curves) -> None:
    """One fit to the raw points, given the peaks, substrate and start that Alloyloop found."""
    problem = curves.solution.model
    q, y = curves.data.q, curves.data.intensity / np.abs(curves.data.intensity).max()
    # The two highest terms of the background are all but pinned by priors, which the peer lacks.
    basis = np.array([np.interp(q, problem.q, term) for term in problem.background_basis[:-2]])
    _, _, low, high = np.array(problem.priors[:-2]).T
    start = np.clip(curves.solution.start[:-2], low, high)
    sigma = np.interp(q, problem.q, problem.sigma)
    with suppress(RuntimeError):  # out of steps; its time still counts
        curve_fit(
            lambda q, *p: model(q, basis, p), q, y, start, sigma, bounds=(low, high), max_nfev=100
        )


def model(q: np.ndarray, basis: np.ndarray, parameters: tuple[float, ...]) -> np.ndarray:
    peaks = np.reshape(parameters[: -len(basis)], (-1, 4)).T[:, :, None]
    return Peak(*peaks).at(q).sum(axis=0) + parameters[-len(basis) :] @ basis


def solve_with_curve_fit(
    problem: PeakModel, start: np.ndarray, tolerance: float = 1e-3
) -> Solution:
    """The same bins, priors, bounds and tolerance. The priors go in as further data."""
    mean, sd, low, high = np.array(problem.priors).T
    best = np.clip(start, low, high)
    with suppress(RuntimeError):
        best, _ = curve_fit(
            lambda _, *p: np.append(model(problem.q, problem.background_basis, p), p),
            None,
            np.append(problem.intensity, mean),
            best,
            np.append(problem.sigma, sd),
            bounds=(low, high),
            ftol=tolerance,
            x_scale="jac",
            max_nfev=60,
        )
    with patch("alloyloop.science.diffraction.model.MAX_ITERATIONS", 0):
        return solve(problem, best)


def ms_each(work: Callable, items: list) -> float:
    began = time.process_time()
    for item in items:
        work(item)
    return (time.process_time() - began) / len(items) * 1e3


def real_patterns():
    times = []
    for name, files in real_wafers().items():
        patterns, rows = zip(*real_wafer(*files), strict=True)
        published, fits = np.array(rows), [fit_pattern(pattern) for pattern in patterns]
        yield agreement(name, fits, published)
        spots = check_neighbours(
            published[:, :2],
            fits,
            lambda i, shared, patterns=patterns: fit_pattern(patterns[i], blank=shared.as_blank()),
        )
        yield agreement("  as a wafer", [spot.fit for spot in spots], published)
        ours = ms_each(fit_pattern, patterns[::8])
        with patch("alloyloop.science.diffraction.decompose.solve", solve_with_curve_fit):
            same = ms_each(fit_pattern, patterns[::8])
        times.append((ours, same, ms_each(with_curve_fit, [fit.curves for fit in fits[::8]])))
        yield speed(*times[-1])
    yield speed(*np.mean(times, axis=0))


def speed(ours: float, same: float, once: float) -> str:
    return (
        f"{'':10} {ours:.1f} ms a pattern; same method on curve_fit {same:.0f} ms "
        f"({same / ours:.1f}x); one curve_fit from our start {once:.0f} ms ({once / ours:.1f}x)"
    )


def simulated_patterns():
    rng = np.random.default_rng(2018)
    sources = {"lab": (LAB_SOURCE, 0.8), "synchrotron": (SYNCHROTRON, 0.3)}
    everything = []
    for voigt, name, substrate in itertools.product(
        (False, True), sources, ("none", "silicon", "glass")
    ):
        source, contrast = sources[name]
        options = {"source": source, "substrate": substrate, "voigt": voigt}
        rows = []
        for width in rng.uniform(0.3, 0.9, 100):
            peak_q = rng.uniform(2.4, 3.1)
            fit = fit_pattern(simulated_pattern(rng, peak_q, width, contrast=contrast, **options))
            error = abs((fit.fwhm or 0) - width)
            rows.append((error / width, error < 1.645 * (fit.fwhm_uncertainty or 0)))
        everything += rows
        bare = [fit_pattern(simulated_pattern(rng, contrast=0, **options)) for _ in range(50)]
        yield (
            f"{'Voigt' if voigt else 'sum':6}{name:12}{substrate:8} {errors(rows)}  "
            f"bare substrates given a width {sum(fit.fwhm is not None for fit in bare)}/50"
        )
    yield f"{'all simulated':26} {errors(everything)}"


def simulated_labels():
    """Lab scans of a halo 0.68 1/Å wide, with weak Bragg peaks or on single crystals."""
    rng = np.random.default_rng(2019)

    def film(share: float, contrast: float = 0.8, on_top: bool = False, **options) -> Pattern:
        where, fwhm, centre = rng.uniform(2.4, 3.2), rng.uniform(0.03, 0.1), rng.uniform(2.5, 3.05)
        bragg = [(centre * rng.normal(1, 0.01) if on_top else where, fwhm, 0.8 * share)]
        return simulated_pattern(rng, centre, 0.68, contrast=contrast, bragg_peaks=bragg, **options)

    def on_crystal(share: float, contrast: float = 0.8, on_top: bool = False) -> Pattern:
        line_q = rng.choice([2.004, 2.902, 2.984, 3.218])  # Si, sapphire, MgO and SrTiO3
        pattern = film(share, contrast, on_top, substrate="none")
        return with_substrate_line(rng, pattern, line_q, 10 ** rng.uniform(4, 6))

    cases = {
        "glass": lambda: film(0),
        "glass, a tenth of the counts": lambda: film(0, source=Source(LAB_SOURCE.q, 15)),
        "Bragg peak 1/8 of the halo": lambda: film(1 / 8),
        "Bragg peak 1/4 of the halo": lambda: film(1 / 4),
        "glass on a crystal": lambda: on_crystal(0),
        "Bragg peak on a crystal": lambda: on_crystal(3),
        "the same, at the halo's top": lambda: on_crystal(3, on_top=True),
        "bare crystal": lambda: on_crystal(0, contrast=0),
    }
    for name, make in cases.items():
        found = Counter(verdict(fit_pattern(make(), wavelength=CU_K_ALPHA)) for _ in range(200))
        yield f"{name:30} {dict(found.most_common())}"
    films = {
        "glass": (0, 0.8),
        "crystals in a halo": (1, 0.8),
        "crystalline": (3, 0),
        "none": (0, 0),
    }
    for name, (share, contrast) in films.items():
        scans = (on_seed(rng, film(share, contrast, on_top=True)) for _ in range(200))
        fits = (fit_pattern(scan, wavelength=CU_K_ALPHA, stack=stack) for scan, stack in scans)
        yield f"on a seed: {name:19} {dict(Counter(map(verdict, fits)).most_common())}"


def on_seed(rng: np.random.Generator, pattern: Pattern) -> tuple[Pattern, Stack]:
    """The seed is a little strained, and not quite as thick as the record says."""
    symbol, line_q = [("Pt", 2.776), ("Ta", 2.37), ("Ru", 2.935), ("W", 2.81)][rng.integers(4)]
    nm, height = 2 * 10 ** rng.uniform(0, 1), 120 * 10 ** rng.uniform(-0.7, 1)
    scan = with_layer(
        rng, pattern, line_q * rng.normal(1, 0.005), nm * rng.uniform(0.8, 1.1), height
    )
    film = Material("film", {"Co": 50, "Zr": 50}, 200)
    return scan, Stack(film, [Material(symbol, {symbol: 100}, nm)])


def noise_limit(scans: int = 4000):
    """How many peaks 1/8 as high as the halo an ideal search misses, at 3% false alarms.

    It knows the noise and the substrate. It must find the halo's four parameters and a parabola
    under it, which are projected out at their true values, or else it is told those too.
    """
    rng = np.random.default_rng(2020)
    q = LAB_SOURCE.q[(LAB_SOURCE.q > 1.45) & (LAB_SOURCE.q < 4.2)]
    halo, parabola = Peak(120, 2.8, 0.68, 0.45), np.vander(q, 3).T
    sd = np.sqrt(150 + halo.at(q))
    unknown = PeakModel(q, sd, sd, parabola, []).evaluate(np.array([*halo, 0, 0, 0]))[1] / sd
    basis = np.linalg.qr(unknown.T)[0]
    places = itertools.product(np.arange(2.15, 3.3, 0.008), (0.03, 0.05, 0.1))
    told = np.array([Peak(1, *place, 0.45).at(q) for place in places]) / sd
    peaks = rng.uniform((2.4, 0.03, 0), (3.2, 0.1, 0.9), (scans, 3))
    signal = np.array([Peak(15, *peak).at(q) for peak in peaks]) / sd
    noise = rng.standard_normal(signal.shape)
    for name, shapes in {"is told": told, "must fit": told - told @ basis @ basis.T}.items():
        filters = (shapes / np.linalg.norm(shapes, axis=1, keepdims=True)).T
        threshold = np.quantile((noise @ filters).max(axis=1), 0.97)
        missed = np.mean(((noise + signal) @ filters).max(axis=1) < threshold)
        yield f"an ideal search that {name} the halo misses {200 * missed:.0f} of 200"


def errors(rows: list[tuple[float, bool]]) -> str:
    error, covered = np.transpose(rows)
    return f"median error {np.median(error):.1%}  90% interval holds {covered.mean():.0%}"


def nine_spots():
    for path in sorted((DATA / "wafer-maps").glob("*.csv")):
        rows = np.loadtxt(path, delimiter=",", skiprows=1)
        places = itertools.product((-24, 0, 24), repeat=2)
        nine = [np.hypot(*(rows[:, :2] - place).T).argmin() for place in places]
        films = [dict(zip(("Co", "V", "Zr"), row[2:], strict=True)) for row in rows[nine]]
        rest = np.delete(rows, nine, axis=0)
        miss = np.abs(fit_spread(rows[nine, :2], films).at_percent(rest[:, :2]) - rest[:, 2:])
        yield f"{path.stem}, nine spots: mean {miss.mean():.2f}, worst {miss.max():.1f} at.%"


if __name__ == "__main__":
    OUT.parent.mkdir(exist_ok=True)
    with OUT.open("w", encoding="utf-8") as out:
        for line in itertools.chain(
            real_patterns(), simulated_patterns(), simulated_labels(), noise_limit(), nine_spots()
        ):
            print(line, flush=True)
            print(line, file=out)
