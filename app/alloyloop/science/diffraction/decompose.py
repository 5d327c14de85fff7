"""Split a pattern into background, substrate humps, one broad peak and any number of sharp ones."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.polynomial import legendre

from alloyloop.science.diffraction.detect import Detection, detect_peaks, matched_filter
from alloyloop.science.diffraction.layers import belongs_to, fringes
from alloyloop.science.diffraction.model import Peak, Solution, solve
from alloyloop.science.diffraction.pattern import Array, Pattern, Window
from alloyloop.science.diffraction.prepare import Prepared
from alloyloop.science.diffraction.priors import (
    FILM_SHAPE,
    InitialGuess,
    background_basis,
    build_model,
)
from alloyloop.science.diffraction.substrates import SILICON, Hump

# Chosen on the wafers CoVZr-9 and CoTiZr-6 of Ren 2018 and on simulated patterns.
BIN_WIDTH = 0.02  # 1/Å; finer around sharp peaks
MAX_LINE_FWHM = 0.25  # 1/Å
MAX_SHARP_FWHM = 0.12  # 1/Å; no halo, hump or error of shape is narrower
MAX_LINES = 16
SHAPE_ERROR = 0.002  # of the peak's height
TAIL_ERROR = 0.1  # of the tail of a substrate's line
FRINGE_ERROR = 0.2  # of the highest that a layer's fringes can be
MIN_TAIL_SHARE = 0.6  # a peak that is lower, against such a tail, may be an error in the tail
MIN_BRAGG_SHARE = 0.08  # of the tallest peak's height
WEAK_LINE_FWHMS = (0.03, 0.05, 0.1)  # 1/Å; what is sought in the residuals
MIN_CHI_SQUARE_GAIN = 17  # for such a line on a halo. With no halo it is 25, or five sigma.


@dataclass(frozen=True)
class Decomposition:
    data: Prepared
    guess: InitialGuess
    substrate: Sequence[Hump]
    solution: Solution  # its peaks are the broad one, then the lines, then the humps

    @property
    def broad(self) -> Peak:
        return self.solution.peaks[0]

    @property
    def lines(self) -> list[Peak]:
        return self.solution.peaks[1 : 1 + len(self.guess.lines)]

    @property
    def humps(self) -> list[Peak]:
        return self.solution.peaks[1 + len(self.guess.lines) :]

    @cached_property
    def layer_peaks(self) -> list[Peak]:
        """The lines that lie on the reflections of other layers."""
        return [line for line in self.lines if self.data.layer_at(line)]

    def is_foreign(self, line: Peak) -> bool:
        """Whether a line is the substrate's or another layer's, or a fringe beside a layer's."""
        return self.data.is_foreign(line) or belongs_to(self.layer_peaks, line)

    def background(self, q: Array) -> Array:
        basis = background_basis(q, self.guess.q, self.data.tail_terms(q))
        return self.solution.parameters[-len(basis) :] @ basis

    @property
    def residuals(self) -> Array:
        """Data less model, in each bin."""
        return self.solution.residual * self.solution.model.sigma

    @property
    def chi_square(self) -> float:
        return float(np.sum((self.residuals / self.guess.sigma) ** 2))

    @cached_property
    def weak_lines(self) -> dict[float, tuple[Array, Array, Array]]:
        """For each of WEAK_LINE_FWHMS, the residuals' `matched_filter` over the window.

        The halo and the background have taken up part of any such peak. Correcting the heights
        and their standard deviations for that makes their ratio the score test for one more peak.
        """
        q, (low, high) = self.data.pattern.q, self.guess.window
        fitted = self.background(q) + sum(peak.at(q) for peak in self.solution.peaks)
        residuals = Pattern(q, self.data.pattern.intensity - fitted)
        filtered = {}
        for fwhm in WEAK_LINE_FWHMS:
            at, height, sd = matched_filter(residuals, self.data.variance, fwhm)
            inside = (at >= low) & (at <= high)
            at, height, sd = at[inside], height[inside], sd[inside]
            # With less noise than this, every peak that counts shows without the correction.
            if 10 * sd.max(initial=0) > MIN_BRAGG_SHARE * self.broad.height:
                left = np.maximum(1 - self.solution.absorbed(at, fwhm), 0.4)
                height, sd = height / left, sd / np.sqrt(left)
            filtered[fwhm] = at, height, np.hypot(sd, TAIL_ERROR * self.data.tail(at))
        return filtered

    def broad_peak_is_significant(self) -> bool:
        """False if noise on a parabola, or a smooth background alone, would look the same."""
        model, broad, noise = self.solution.model, self.broad, self.guess.sigma
        x = np.interp(model.q, model.q[[0, -1]], [-1, 1])
        smooth, _ = np.linalg.qr(legendre.legvander(x, 4) / noise[:, None])

        def unexplained(terms: int, y: Array) -> float:
            return float(np.sum((y / noise) ** 2) - np.sum((y / noise @ smooth)[:terms] ** 2))

        halo = broad.at(model.q)
        gain = unexplained(5, model.intensity) - self.chi_square
        # A lone peak rises half its height above the chord between its half-height points.
        across = broad.q + broad.fwhm * np.array([-0.5, 0, 0.5])
        fitted = model.intensity - self.residuals - sum(p.at(model.q) for p in self.layer_peaks)
        arch = np.interp(across, model.q, fitted) @ [-0.5, 1, -0.5]
        return (
            unexplained(3, halo) > 5**2
            and gain > 0.1 * unexplained(5, halo)
            and arch > 0.05 * broad.height
        )


def is_shoulder(line: Peak, halo: Peak) -> bool:
    """Whether a peak beside or on a halo is too low, for its width, to be a Bragg peak.

    No halo is exactly a pseudo-Voigt, and the fit mends the difference with a low, wide peak. One
    that is a fifth as wide as the halo must reach 8% of its height, and one half as wide, 50%.
    """
    return line.height < min(2 * (line.fwhm / halo.fwhm) ** 2, 1) * halo.height


def decompose(
    data: Prepared, window: Window, substrates: Sequence[Sequence[Hump]]
) -> Decomposition:
    """Fit a model for each kind of substrate, and keep that of highest marginal likelihood.

    `window` bounds the broad peak's centre, in 1/Å. A line that turns out to be part of a wider
    peak is then dropped, and a sharp peak in the residuals is added if it lowers χ² by enough.
    """
    parts = _best(data, _initial_guess(data, window), substrates)
    fitted = zip(parts.guess.lines, parts.lines, strict=True)
    lines = [start for start, line in fitted if not _is_redundant(line, parts)]
    if lines != parts.guess.lines:
        parts = _best(data, replace(parts.guess, lines=lines), substrates)
    if weak := _line_in_residuals(parts):
        lines = [*parts.guess.lines, weak]
        q, intensity, sigma = _binned(data, lines, parts.guess.tallest)
        guess = replace(parts.guess, q=q, intensity=intensity, sigma=sigma)
        without = _best(data, guess, [parts.substrate])
        with_line = _best(data, replace(guess, lines=lines), [parts.substrate])
        gain = (without.chi_square - with_line.chi_square) / max(1, with_line.chi_square / len(q))
        line = with_line.lines[-1]
        needed = MIN_CHI_SQUARE_GAIN if parts.broad_peak_is_significant() else 25
        is_bragg = 0.012 < line.fwhm < 0.2 and not is_shoulder(line, with_line.broad)
        if gain > needed and (is_bragg or data.layer_at(line)):
            return with_line
    return parts


def _is_redundant(line: Peak, parts: Decomposition) -> bool:
    """Whether a line grew wide and only shares out the halo or one of the substrate's humps."""
    halo = parts.broad
    if parts.data.layer_at(line):
        return False
    if abs(line.q - halo.q) < halo.fwhm / 2:
        # Beside a layer's peak, the halo's top is easily taken for a line.
        is_top = bool(parts.data.layers) and line.fwhm > MAX_LINE_FWHM
        return is_top or (line.fwhm > MAX_SHARP_FWHM and is_shoulder(line, halo))
    on_hump = any(abs(line.q - hump.q) < (line.fwhm + hump.fwhm) / 2 for hump in parts.humps)
    return on_hump and line.fwhm > MAX_LINE_FWHM and line.q < halo.q and line.area < halo.area


def _best(
    data: Prepared, guess: InitialGuess, substrates: Sequence[Sequence[Hump]]
) -> Decomposition:
    # A first pass with wide error bars, in which the priors keep each peak in its own place.
    models = [build_model(guess, humps, data.tail_terms(guess.q)) for humps in substrates]
    highest = max(start[: -len(model.background_basis) : 4].max() for model, start in models)
    wide = np.hypot(guess.sigma, 0.03 * max(guess.tallest, highest / 3))
    fits = {
        kind: solve(replace(model, sigma=wide), start, tolerance=0.03)
        for kind, (model, start) in enumerate(models)
    }
    # Low humps do not show within such error bars, so the first kind, which has them, stays in.
    most_likely = max(fit.log_marginal_likelihood for fit in fits.values())
    fits = {
        kind: _reweighted(fit, guess.sigma)
        for kind, fit in fits.items()
        if fit.log_marginal_likelihood > most_likely - 10 or kind == 0
    }
    error_ratio = min(fit.error_ratio for fit in fits.values())
    if error_ratio > 1.3:
        # No model follows the data to within their noise. A fit that tried would bend the
        # background to mend the peak's shape, so the error bars are widened.
        limit = max(1, 0.08 * guess.tallest / np.median(guess.sigma))
        sigma = guess.sigma * min(1.3 * (error_ratio / 1.3) ** 1.5, limit)
        fits = {
            kind: _reweighted(fit, sigma)
            for kind, fit in fits.items()
            if fit.error_ratio < 1.5 * error_ratio
        }
    kind = max(fits, key=lambda kind: fits[kind].log_marginal_likelihood)
    return Decomposition(data, guess, substrates[kind], fits[kind])


def _reweighted(fit: Solution, sigma: Array) -> Solution:
    return replace(solve(replace(fit.model, sigma=sigma), fit.parameters), start=fit.start)


def _initial_guess(data: Prepared, window: Window) -> InitialGuess:
    low, high = window
    found = detect_peaks(data.pattern, data.variance, min_significance=3)
    if data.substrate_lines:
        found = [one for one in found if stands_clear(one.peak, data, MIN_TAIL_SHARE)]
    inside = [one for one in found if low <= one.peak.q <= high and not data.is_foreign(one.peak)]
    noise = float(np.sqrt(np.median(data.variance)))
    tallest = max((one.peak.height for one in inside if one.significance > 5), default=noise)
    wide = [one.peak for one in inside if one.peak.fwhm > MAX_LINE_FWHM]
    broad = max(wide, default=Peak(0.1 * tallest, (low + high) / 2, 0.6, FILM_SHAPE.mean))
    lines = _lines(data, found, tallest, window)
    binned = _binned(data, lines, tallest)
    own = [line for line in lines if low <= line.q <= high and not data.layer_at(line)]
    line_fwhm = max(own).fwhm if own else 0
    peaks = [one.peak for one in found]
    return InitialGuess(*binned, window, tallest, broad, lines, line_fwhm, peaks)


def stands_clear(peak: Peak, data: Prepared, share: float) -> bool:
    """Whether a peak is higher than this share of the substrate's tails, on one flank at least."""
    return peak.height > share * data.tail(peak.q + peak.fwhm * np.array([-0.5, 0.5])).min()


def _line_in_residuals(parts: Decomposition) -> Peak | None:
    """A weak Bragg peak that shows only once the halo under it is gone."""
    (low, high), tallest = parts.guess.window, parts.guess.tallest
    if any(
        low <= line.q <= high and line.height > 0.2 * tallest and line.fwhm < MAX_LINE_FWHM
        for line in parts.lines
        if not parts.is_foreign(line)
    ):
        return None
    found = []
    for fwhm, (q, height, sd) in parts.weak_lines.items():
        significance = np.where(height > 0.6 * MIN_BRAGG_SHARE * parts.broad.height, height / sd, 0)
        # A layer's peak is never fitted exactly, so the gain in χ² is no check beside one.
        if significance.max(initial=0) > (MIN_CHI_SQUARE_GAIN**0.5 if parts.layer_peaks else 3.4):
            best = significance.argmax()
            found.append(Detection(Peak(height[best], q[best], fwhm, 0.4), significance[best]))
    return max(found, key=lambda one: one.significance).peak if found else None


def _lines(data: Prepared, found: list[Detection], tallest: float, window: Window) -> list[Peak]:
    """The peaks that need a term of their own: sharp ones, and any beyond the window's end."""
    lines: list[Peak] = []
    for peak, significance in sorted(found, key=lambda one: -one.significance):
        max_fwhm = MAX_LINE_FWHM if peak.q < window[1] + 0.3 else 2 * MAX_LINE_FWHM
        if (
            significance > 5
            and (peak.fwhm < max_fwhm or data.layer_at(peak))
            and peak.height > 0.04 * tallest
            and not (peak.height < tallest and any(hump.explains(peak) for hump in SILICON))
            and all(abs(peak.q - line.q) > min(peak.fwhm, line.fwhm) / 2 for line in lines)
        ):
            lines.append(peak)
    return lines[:MAX_LINES]


def _binned(data: Prepared, lines: list[Peak], tallest: float) -> tuple[Array, Array, Array]:
    """Mean Q, mean intensity and its standard deviation, in bins too narrow to widen any peak."""
    q = data.pattern.q
    sharp = [line for line in lines if line.fwhm < 8 * BIN_WIDTH]
    fine = [line.q + line.fwhm * np.linspace(-2, 2, 41) for line in sharp]
    edges = np.concatenate([np.arange(q[0], q[-1], min(BIN_WIDTH, np.ptp(q) / 60)), *fine])
    starts = np.unique(np.searchsorted(q, edges[edges <= q[-1]]))
    points = np.diff(starts, append=len(q))
    columns = np.array([q, data.pattern.intensity, data.variance])
    x, y, variance = np.add.reduceat(columns, starts, 1) / points
    # Peaks follow no formula exactly, least of all lines, which may tower over the film's peak.
    shape_error = SHAPE_ERROR * tallest + sum(0.03 * line.at(x) for line in lines)
    shape_error += FRINGE_ERROR * fringes([line for line in lines if data.layer_at(line)], x)
    return x, y, np.sqrt(variance / points + (shape_error + TAIL_ERROR * data.tail(x)) ** 2)
