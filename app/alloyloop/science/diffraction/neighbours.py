"""Check each spot of a wafer against its neighbours, which share its background.

Composition changes slowly across a wafer, and so does the width, except at a phase boundary. There
the neighbours differ among themselves, so they contradict no one. The margins were chosen on five
wafers of Ren 2018.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from alloyloop.science.diffraction.fit import Curves, Fit
from alloyloop.science.diffraction.label import Thresholds
from alloyloop.science.diffraction.pattern import Array, Pattern

NEIGHBOURS, MIN_NEIGHBOURS = 8, 4
MAX_DISTANCE_MM = 10
WIDTH_MARGIN = 0.15  # as a share of the width, beyond the range that the neighbours span
POSITION_MARGIN = 0.15  # 1/Å, likewise
BACKGROUND_POINTS = 70


class SharedBackground(NamedTuple):
    """The neighbours' background and substrate humps, at even steps in Q and at any scale."""

    q_from: float
    q_to: float
    intensity: list[float]

    def as_blank(self) -> Pattern:
        from scipy.interpolate import CubicSpline

        knots = np.linspace(self.q_from, self.q_to, len(self.intensity))
        q = np.linspace(self.q_from, self.q_to, 600)
        return Pattern(q, CubicSpline(knots, self.intensity)(q))


class Checked(NamedTuple):
    fit: Fit
    background: SharedBackground | None = None  # set if the spot was refitted on it


def check_neighbours(
    positions_mm: Array, fits: Sequence[Fit], refit: Callable[[int, SharedBackground], Fit]
) -> list[Checked]:
    """Refit each spot that its neighbours contradict on their background, or else mark it.

    `positions_mm` is (spots, 2), and `refit` fits the spot of that index again. A spot is
    contradicted if its width or position lies outside the range of its eight nearest neighbours',
    by a margin and by twice its own uncertainty. One that still is after the refit keeps its first
    width, with its distance from their median added to its uncertainty in quadrature.
    """
    from scipy.spatial import KDTree

    checked = [Checked(fit) for fit in fits]
    if len(fits) <= MIN_NEIGHBOURS:
        return checked
    tree = KDTree(positions_mm)
    _, nearest = tree.query(positions_mm, NEIGHBOURS + 1, distance_upper_bound=MAX_DISTANCE_MM)
    for spot, fit in enumerate(fits):
        others = [fits[i] for i in nearest[spot] if i != spot and i < len(fits) and fits[i].fwhm]
        if len(others) < MIN_NEIGHBOURS or _agrees(fit, others):
            continue
        background = _shared_background([other.curves for other in others if other.curves])
        # Another background cannot explain a Bragg peak away.
        if background and not 0 < (fit.fwhm or 0) < Thresholds.crystalline_fwhm:
            again = refit(spot, background)
            if _agrees(again, others) and _height(again) > 0.3 * min(map(_height, others)):
                checked[spot] = Checked(again, background)
                continue
        if fit.fwhm:
            typical = float(np.median([other.fwhm or 0 for other in others]))
            doubt = (
                f"Its neighbours on the wafer disagree: their widths are near {typical:.2f} 1/Å."
            )
            sd = math.hypot(fit.fwhm_uncertainty or 0, fit.fwhm - typical)
            checked[spot] = Checked(replace(fit, fwhm_uncertainty=sd, doubts=(*fit.doubts, doubt)))
    return checked


def refitted(fit: Fit) -> Fit:
    doubt = "Fitted alone it disagreed with its neighbours, so it was fitted on their background."
    return replace(fit, doubts=(*fit.doubts, doubt))


def _agrees(fit: Fit, others: list[Fit]) -> bool:
    """All crystalline widths count as one, since grain size and texture vary from spot to spot."""
    if not (fit.fwhm and fit.peak_q):
        return False
    sharp = Thresholds.crystalline_fwhm
    fwhm, widths = max(fit.fwhm, sharp), [max(other.fwhm or 0, sharp) for other in others]
    margin = max(WIDTH_MARGIN * fwhm, 2 * (fit.fwhm_uncertainty or 0))
    if not min(widths) - margin < fwhm < max(widths) + margin:
        return False
    if min(fwhm, *widths) == sharp:
        return True
    positions = [other.peak_q or 0 for other in others]
    return min(positions) - POSITION_MARGIN < fit.peak_q < max(positions) + POSITION_MARGIN


def _height(fit: Fit) -> float:
    """Of the reported peak. One far below its neighbours' is from a scan that missed the film."""
    return fit.curves.film[0].height if fit.curves else 0


def _shared_background(curves: list[Curves]) -> SharedBackground | None:
    """The median of the neighbours' backgrounds, each scaled to a mean of one."""
    q_from, q_to = max(c.data.q[0] for c in curves), min(c.data.q[-1] for c in curves)
    q = np.linspace(q_from, q_to, BACKGROUND_POINTS)
    each = np.array(
        [
            np.interp(q, c.data.q, c.background)
            + sum(hump.at(q) for hump in c.substrate if hump.fwhm > 0.1)
            for c in curves
        ]
    )
    if q_to - q_from < 0.5 or each.min() <= 0:  # as when a background was taken off already
        return None
    median = np.median(each / each.mean(axis=1, keepdims=True), axis=0)
    return SharedBackground(float(q_from), float(q_to), median.round(5).tolist())
