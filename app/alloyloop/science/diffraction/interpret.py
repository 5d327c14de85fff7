"""Which of the fitted peaks is the film's first, and how far its width can be trusted.

The shares and widths here were chosen on five wafers of Ren 2018 and on simulated patterns.
"""

import math
from typing import NamedTuple

import numpy as np

from alloyloop.science.diffraction import attribution
from alloyloop.science.diffraction.decompose import (
    MAX_LINE_FWHM,
    MAX_SHARP_FWHM,
    MIN_BRAGG_SHARE,
    MIN_TAIL_SHARE,
    Decomposition,
    is_shoulder,
    stands_clear,
)
from alloyloop.science.diffraction.model import Peak

MAX_HALO_FWHM = 1.6  # 1/Å; anything wider is a bend in the background
MIN_OUTSIDE_SHARE = 0.2  # of the halo's height: a metal's strongest line lies inside the window
MIN_CONTRAST = 0.02  # of the pattern's median; detectors and slits leave ripples almost as high
# What a true Voigt peak's width loses by being fitted as a sum; more if humps can take its feet.
SHAPE_UNCERTAINTY, SHAPE_UNCERTAINTY_AMONG_HUMPS = 0.02, 0.04
DOUBT_UNCERTAINTY = 0.1  # of the width, for each doubt about the fit. A judgement, not a fit.
OUTSIDE_WINDOW = "The width is that of a sharp peak outside the window."


class Choice(NamedTuple):
    """The peak to report, or the reason why there is none."""

    peak: Peak | None
    reason: str | None = None
    spots: tuple[Peak, ...] = ()  # left out as reflections of one stray crystal


def first_peak(parts: Decomposition, tube: bool) -> Choice:
    """A Bragg peak outranks the halo that it stands on. `tube` says that the source was one."""
    (low, high), data = parts.guess.window, parts.data
    sds = dict(zip(parts.solution.peaks, parts.solution.uncertainties, strict=True))
    # A hump is as high as the part of it that was scanned.
    humps = [hump._replace(height=hump.at(parts.guess.q).max()) for hump in parts.humps]
    min_height = max([MIN_CONTRAST * data.level, *(0.03 * hump.height for hump in humps)])
    lines = [
        line
        for line in parts.lines
        if line.at(data.pattern.q).max() > max(min_height, _min_height(line, sds[line], parts))
        and not parts.is_foreign(line)
        and stands_clear(line, data, MIN_TAIL_SHARE)
    ]
    halo = parts.broad
    humps += [line for line in lines if line.fwhm > MAX_LINE_FWHM and not low <= line.q <= high]
    no_halo = _why_no_halo(parts, humps, max(min_height, 3 * sds[halo].height))
    if no_halo:
        under = np.interp([line.q for line in lines], data.pattern.q, data.pattern.intensity)
        lines = [p for p, y in zip(lines, under, strict=True) if p.height > 2 * MIN_CONTRAST * y]
    spots = () if tube or no_halo else tuple(p for p in lines if _is_spot(p, parts))
    lines = [line for line in lines if line not in spots]
    inside = [line for line in lines if low <= line.q <= high]
    tallest = max(peak.height for peak in [halo, *inside])

    bragg = [line for line in inside if line.height > MIN_BRAGG_SHARE * tallest]
    if not no_halo:
        bragg = [line for line in bragg if not (is_shoulder(line, halo) or _is_beside(line, halo))]
    if not bragg:
        largest = max(peak.height for peak in [halo, *(humps if no_halo else [])])
        sharp = [line for line in lines if line.fwhm < MAX_SHARP_FWHM and line not in inside]
        bragg = [line for line in sharp if line.height > MIN_OUTSIDE_SHARE * largest]
    if bragg:
        if reason := attribution.why_not_the_films(bragg, parts):
            return Choice(None, reason)
        return Choice(min(bragg, key=lambda line: line.q))
    reason = attribution.why_no_halo_of_the_film(parts, found=not no_halo) or no_halo
    return Choice(None, reason) if reason else Choice(halo, spots=spots)


def _min_height(line: Peak, sd: Peak, parts: Decomposition) -> float:
    """Two lines that share out one sharp peak have uncertain heights, but the peak is sure."""
    if line.fwhm > MAX_SHARP_FWHM:
        return 2 * sd.height
    return min(
        2 * sd.height, 5 * float(np.interp(line.q, parts.guess.q, parts.solution.model.sigma))
    )


def _is_beside(line: Peak, halo: Peak) -> bool:
    """Whether this is a second, smaller broad peak, such as a hump in the background."""
    apart = abs(line.q - halo.q) > halo.fwhm / 2
    return apart and line.fwhm > MAX_LINE_FWHM and line.area < halo.area


def _is_spot(line: Peak, parts: Decomposition) -> bool:
    """Whether this is one crystal's spot on an area detector, from the wafer's edge or its holder.

    A spot is a few points wide and holds next to nothing, whereas grains that grow in a glass
    are small and give wide peaks.
    """
    step, halo = np.median(np.diff(parts.data.pattern.q)), parts.broad
    return bool(line.fwhm < min(5 * step, 0.03) and line.area < 0.02 * halo.area)


def _why_no_halo(parts: Decomposition, humps: list[Peak], min_height: float) -> str | None:
    (low, high), halo, data, q = parts.guess.window, parts.broad, parts.data, parts.guess.q
    where = f"between {low:g} and {high:g} 1/Å"
    under = np.interp(halo.q, q, parts.guess.intensity)
    min_height = max(min_height, 1.25 * MIN_CONTRAST * under)
    absent = halo.height < min_height or not parts.broad_peak_is_significant()
    # A halo may be far lower than a glass slide's hump, unless it is wide enough to be its tail.
    share = 0.15 if halo.fwhm < 1.1 else 0.8
    dwarfed = any(halo.height < (share if h.q < halo.q else 0.8) * h.height for h in humps)
    at_edge = not low < halo.q < high
    if absent or dwarfed or at_edge:
        others = [peak for peak in parts.guess.found if peak.height > 0.2 * data.level]
        top = max((peak for peak in others if peak.fwhm > MAX_SHARP_FWHM), default=None)
        if top and low - 0.35 < top.q < high + 0.35 and not low + 0.1 < top.q < high - 0.1:
            return (
                f"The highest peak lies near {top.q:.2f} 1/Å, at or beyond the end of the window "
                f"({low:g} to {high:g}). If it is the film's, refit with a window from "
                f"{max(top.q - 0.4, 0.1):.1f} to {top.q + 0.4:.1f}."
            )
    near = [line for line in data.substrate_lines if low - 0.2 < line.q < high + 0.2]
    buried = halo.height < 0.05 * data.tail(q[np.abs(q - halo.q) < halo.fwhm / 2]).max(initial=0)
    if near and (absent or buried or not stands_clear(halo, data, 3)):
        return (
            f"No peak of the film stands clear of the substrate's line: {near[0]}. Scan with the "
            "sample tilted by a degree or two, or at grazing incidence, so that the line goes away."
        )
    if absent:
        return f"No peak stands out from the background {where}. This may be a bare substrate."
    if dwarfed:
        return (
            f"There is little {where} beside the humps that substrates give. Subtract a blank, "
            "or change the window if one of the humps is the film's."
        )
    if at_edge or halo.fwhm > MAX_HALO_FWHM:
        return f"No peak has its centre {where}. Change the window if the film's lies outside."
    # With no foot in the scan, a halo that is no maximum could be the brow of the background.
    ends, fitted = np.abs(q[[0, -1]] - halo.q), parts.guess.intensity - parts.residuals
    no_fall = fitted[[0, -1]] > np.interp(halo.q, q, fitted)
    if np.any(ends < np.where(no_fall, 1, 0.5) * halo.fwhm):
        return "The scan ends before the peak has fallen to half its height. Scan a wider range."
    return None


def uncertainty_and_doubts(parts: Decomposition, choice: Choice) -> tuple[float, tuple[str, ...]]:
    """One standard deviation of the width, in 1/Å, and what a reader should know of the fit."""
    peak, solution, data, halo = choice.peak, parts.solution, parts.data, parts.broad
    assert peak
    q, (low, high) = data.pattern.q, parts.guess.window
    near = np.abs(parts.guess.q - peak.q) < 1.5 * peak.fwhm
    residuals, noise = parts.residuals[near], parts.guess.sigma[near]
    tallest = max(p.height for p in [halo, *parts.lines])
    shoulders = [
        line
        for line in parts.lines
        if peak is not line and peak == halo and line not in choice.spots
        if line.height > MIN_BRAGG_SHARE * halo.height and not parts.is_foreign(line)
        if line.fwhm < MAX_LINE_FWHM
    ]
    faults = {
        "The fit did not converge.": not solution.converged,
        "The fitted curve does not follow the peak's shape.": (
            residuals @ residuals > 2 * noise @ noise + len(residuals) * (0.05 * tallest) ** 2
        ),
        "The scan barely reaches the foot of the peak.": (
            min(peak.q - q[0], q[-1] - peak.q) < 0.8 * peak.fwhm
        ),
        "Fewer than four points lie across the peak.": (
            np.count_nonzero(np.abs(q - peak.q) < peak.fwhm / 2) < 4
        ),
        f"A small peak at {_positions(shoulders)} 1/Å was not counted. It may be crystalline.": (
            bool(shoulders)
        ),
        "The other layers may have changed the halo's width.": (
            peak == halo and attribution.may_distort_halo(parts)
        ),
    }
    share = SHAPE_UNCERTAINTY_AMONG_HUMPS if parts.humps else SHAPE_UNCERTAINTY
    posterior = solution.uncertainties[solution.peaks.index(peak)].fwhm
    doubted = DOUBT_UNCERTAINTY * math.sqrt(sum(faults.values()))
    sd = math.hypot(posterior, share * peak.fwhm, doubted * peak.fwhm)
    names = [
        f"{line}, which covers {line.q - line.core:.2f} to {line.q + line.core:.2f} 1/Å"
        for line in data.substrate_lines
        if q[0] < line.q < q[-1]
    ] + [str(found) for line in parts.lines if (found := data.reflection_at(line))]
    remarks = {
        f"The width is uncertain by {sd / peak.fwhm:.0%}.": sd > max(0.2 * peak.fwhm, 0.05),
        f"The width is that of a sharp peak on a taller halo, {halo.fwhm:.2f} 1/Å wide.": (
            peak != halo and halo.height >= tallest and halo.fwhm > 0.3
        ),
        OUTSIDE_WINDOW: not low <= peak.q <= high,
        f"Left out as the substrate's: {'; '.join(dict.fromkeys(names[:3]))}.": bool(names),
        f"Left out as another layer's: {attribution.named(parts)}.": bool(parts.layer_peaks),
        f"Left out as a stray crystal's spot: {_positions(choice.spots)} 1/Å.": bool(choice.spots),
        f"One-point spikes were left out ({data.spikes}).": data.spikes > 0,
    }
    return sd, tuple(words for words, holds in (faults | remarks).items() if holds)


def _positions(peaks: list[Peak] | tuple[Peak, ...]) -> str:
    return ", ".join(f"{q:.2f}" for q in sorted(peak.q for peak in peaks))
