"""The priors on each peak and on the background, and the fit's starting point.

Their values were chosen on the wafers CoVZr-9 and CoTiZr-6 of Ren 2018 and on simulated patterns.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.polynomial import legendre

from alloyloop.science.diffraction.model import Peak, PeakModel, Prior
from alloyloop.science.diffraction.pattern import Array, Window
from alloyloop.science.diffraction.substrates import Hump

HALO_FWHM = Prior(0.6, 2, 0.125, 2)
FILM_SHAPE = Prior(0.4, 0.3, 0, 1)
TAIL_CORRECTION = Prior(0, 1)  # see `SubstrateLine.corrections`
HUMP_SHAPE = Prior(0.1, 0.2, 0, 1)

# The background's terms of degree 2 to 5, against its slope: what is always allowed, and the
# factors for steep air scatter, since exp(-kx) bends in proportion to k, k², k³ and k⁴.
CURVATURE_SD = np.array([0.15, 0.01, 1e-4, 1e-4])
STEEP_CURVATURE_SD = np.array([0.8, 0.3, 0.1, 0.02])
DEGREE = 1 + len(CURVATURE_SD)


@dataclass(frozen=True)
class InitialGuess:
    """A binned pattern, and what shows in it before any substrate is assumed."""

    q: Array
    intensity: Array
    sigma: Array
    window: Window
    tallest: float
    broad: Peak
    lines: list[Peak]
    line_fwhm: float  # of the film's tallest line in the window, or zero
    found: list[Peak]


def background_basis(q: Array, span: Array, tail_terms: Array) -> Array:
    """Legendre polynomials over the range of `span`, and then the tails', as (terms, points)."""
    x = (2 * q - span[0] - span[-1]) / (span[-1] - span[0])
    return np.vstack([legendre.legvander(x, DEGREE).T, tail_terms])


def build_model(
    guess: InitialGuess, humps: Sequence[Hump], tail_terms: Array
) -> tuple[PeakModel, Array]:
    """The model and its starting point. Its peaks are the broad one, the lines and the humps."""
    q, tallest, (low, high) = guess.q, guess.tallest, guess.window
    # A window over a hump's place is the operator saying that the film's peak lies there.
    humps = [hump for hump in humps if not low < hump.q.mean < high]
    peaks = [guess.broad, *guess.lines, *(_hump_start(hump, guess) for hump in humps)]

    basis = background_basis(q, q, tail_terms)
    shapes = np.vstack([*(peak._replace(height=1).at(q) for peak in peaks), basis[:2]])
    weighted = shapes / guess.sigma**2
    ridge = np.diag([(0.01 / np.median(guess.sigma)) ** 2] * len(peaks) + [0, 0])
    *heights, level, slope = np.linalg.solve(
        weighted @ shapes.T + ridge, weighted @ guess.intensity
    )
    peaks = [p._replace(height=max(h, 0.05 * tallest)) for p, h in zip(peaks, heights, strict=True)]

    # The halo must not share one peak with a line, which would then come out too narrow.
    halo_fwhm = HALO_FWHM._replace(low=max(HALO_FWHM.low, 2.5 * guess.line_fwhm))
    priors = [
        Prior(0, 10 * tallest, 0),
        Prior(guess.broad.q, 1, low, high),
        halo_fwhm,
        FILM_SHAPE,
    ]
    for line in guess.lines:
        priors += [
            Prior(0, 10 * line.height, 0),
            Prior(line.q, line.fwhm, line.q - line.fwhm, line.q + line.fwhm),
            Prior(line.fwhm, 1, 0.001, 2.5 * line.fwhm),
            FILM_SHAPE,
        ]
    for hump, peak in zip(humps, peaks[1 + len(guess.lines) :], strict=True):
        height = Prior(0, max(hump.height_sd * tallest, peak.height - tallest / 2), 0)
        priors += [height, hump.q, hump.fwhm, HUMP_SHAPE]

    size = abs(slope) + 0.1 * abs(level) + np.median(guess.sigma)
    k = min(abs(slope) / max(abs(level), tallest), 1)
    curvature_sd = np.maximum(CURVATURE_SD, STEEP_CURVATURE_SD * k ** np.arange(1, DEGREE))
    priors += [Prior(term, 100 * (size + tallest)) for term in (level, slope)]
    priors += [Prior(0, size * sd) for sd in curvature_sd]
    priors += [TAIL_CORRECTION] * len(tail_terms)
    start = np.concatenate([np.ravel(peaks), [level, slope], np.zeros(len(basis) - 2)])
    return PeakModel(q, guess.intensity, guess.sigma, basis, priors), start


def _hump_start(hump: Hump, guess: InitialGuess) -> Peak:
    seen = [peak for peak in guess.found if hump.explains(peak) and peak.fwhm > hump.fwhm.low]
    usual = Peak(0, hump.q.mean, hump.fwhm.mean, HUMP_SHAPE.mean)
    return max(seen, default=usual)
