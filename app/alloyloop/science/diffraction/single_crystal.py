"""Take a single-crystal substrate's lines off a pattern, with their tails and their ghosts.

Such a line can be a thousand times as high as a film's halo. Its tails reach across the halo, and
the tube's other wavelengths, Kβ and the L lines of tungsten from the filament, repeat it as ghosts.
The widths and ratios here were chosen on a measured Si (400) line and on simulated patterns.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
import periodictable
from numpy.typing import NDArray

from alloyloop.science.diffraction.pattern import MIN_POINTS, Array, Pattern
from alloyloop.science.diffraction.substrates import Reflection, Reflections

MIN_HEIGHT = 8  # times the pattern's median; a lower line is fitted like any other peak
MAX_FWHM_NAMED = 0.04  # 1/Å, on a reflection of the run's substrate
MAX_FWHM_USUAL = 0.02  # on a reflection of one of the usual substrates
MAX_FWHM_ELSEWHERE = 0.008  # by Scherrer's equation, a crystal 80 nm thick and free of strain
MAX_LINES = 6
TAIL_DECAYS = np.array([0.012, 0.028, 0.06])  # 1/Å, of the exponentials that make up a tail
TAIL_REACH = 0.4  # 1/Å; the tails' first estimate uses the data this far to each side
RIPPLE = 1e-4  # of the line's height, from just below Kβ to as far above the line
TUNGSTEN_L = (1.4764, 1.4875, 1.2819, 1.2459)  # Å: Lα1, Lα2, Lβ1 and Lβ2,15, from XrayDB
ANODES = ("Cu", "Co", "Cr", "Fe", "Mo", "Ag")


@dataclass(frozen=True)
class SubstrateLine:
    q: float
    height: float
    reflection: Reflection | None
    core: float  # the data within this distance of the line are not used
    ghosts: Array  # their positions, that of Kβ first
    ghost_core: float
    tail_heights: Array  # of each of `tail_shapes`, in the pattern's unit

    def tail_shapes(self, q: Array) -> Array:
        """A Lorentzian's wing and three exponentials, each 1 across the core: (4, points)."""
        distance = np.maximum(np.abs(q - self.q), self.core)
        exponentials = np.exp((self.core - distance) / TAIL_DECAYS[:, None])
        return np.vstack([(self.core / distance) ** 2, exponentials])

    def corrections(self, q: Array) -> Array:
        """Terms for the main fit, each of about the size that it may have: (6, points).

        Four correct the tail, and two are steps in the tube's continuous spectrum. The anode
        absorbs what is shorter than about its own Kβ, so both start at that ghost. One is level,
        and one dies away as a filter makes it.
        """
        beyond = q - self.ghosts[:1].min(initial=self.q)
        level = 2 * RIPPLE * self.height * ((beyond > 0) & (q < self.q))
        dying = level * np.exp(-np.abs(beyond) / (0.02 * self.q))
        return np.vstack([0.2 * self.tail_heights.sum() * self.tail_shapes(q), level, dying])

    def tail(self, q: Array) -> Array:
        return self.tail_heights @ self.tail_shapes(q)

    def envelope(self, q: Array) -> Array:
        """The tail, and the size of the ripples in the tube's spectrum that no shape follows."""
        return self.tail(q) + RIPPLE * self.height * (np.abs(q / self.q - 1) < 0.12)

    def covers(self, q: Array) -> NDArray[np.bool_]:
        on_ghost = (np.abs(q - self.ghosts[:, None]) < self.ghost_core).any(axis=0)
        return on_ghost | (np.abs(q - self.q) < self.core)

    def __str__(self) -> str:
        return str(self.reflection or f"a single crystal at {self.q:.3f} 1/Å")


def anode_of(wavelength: float | None) -> periodictable.core.Element | None:
    """The tube's anode, if the wavelength in Å is the Kα of one."""
    anodes = map(periodictable.elements.symbol, ANODES)
    return next(
        (a for a in anodes if math.isclose(wavelength or 0, a.K_alpha or 1, rel_tol=0.003)), None
    )


def _ghost_ratios(wavelength: float | None) -> Array:
    """Radiation of wavelength λ' repeats a line at Q λ' / λ. An unknown source is taken for Cu."""
    anode = anode_of(wavelength) if wavelength else periodictable.Cu
    return np.array([anode.K_beta1, *TUNGSTEN_L]) / anode.K_alpha if anode else np.empty(0)


def substrate_lines(
    pattern: Pattern, reflections: Reflections, wavelength: float | None
) -> list[SubstrateLine]:
    """The lines that tower over the pattern, and are too sharp or too well placed for a film's."""
    q, y = pattern.q, pattern.intensity
    level = max(np.median(np.abs(y)), np.percentile(np.abs(y), 90) / 4, 1e-7 * np.abs(y).max())
    left = np.where(y > MIN_HEIGHT * level, y, 0)
    lines: list[SubstrateLine] = []
    for _ in range(MAX_LINES):
        top = int(left.argmax())
        if not left[top] > 0:
            break
        left[np.abs(q - q[top]) < 0.06] = 0
        below = np.flatnonzero(y[:top] < y[top] / 2)
        if not len(below) or y[top - 1 : top + 2].sum() < 1.05 * y[top]:
            continue  # the scan starts on it, or it is a spike
        # Kα2 widens the line's upper side, so the width is twice that of its lower half.
        flank = slice(below[-1], below[-1] + 2)
        fwhm = 2 * float(q[top] - np.interp(y[top] / 2, y[flank], q[flank]))
        ratios = _ghost_ratios(wavelength)
        sources = [one for one in lines if np.any(np.abs(q[top] - one.ghosts) < 0.008)]
        if reflection := None if sources else reflections.at(q[top]):
            is_substrate = fwhm < (MAX_FWHM_NAMED if reflections.named else MAX_FWHM_USUAL)
        elif sources:
            # Only an unfiltered ghost is strong enough to have tails of its own.
            is_substrate = fwhm < sources[0].ghost_core and y[top] > 0.02 * sources[0].height
            ratios = np.empty(0)
        elif lines:
            is_substrate = fwhm < MAX_FWHM_ELSEWHERE and _is_another_order(q[top], lines[0].q)
        else:
            towers = y[top] > 5 * MIN_HEIGHT * level
            is_substrate = fwhm < MAX_FWHM_ELSEWHERE and towers and not reflections.named
        if is_substrate:
            core = max(0.02, 3 * fwhm)
            peak = pattern.between(q[top] - core, q[top] + core)
            centre = float(np.average(peak.q, weights=np.maximum(peak.intensity, 0)))
            ghost_core = float(np.clip(2.5 * fwhm, 0.012, 0.03))
            ghosts, no_tail = centre * ratios, np.zeros(1 + len(TAIL_DECAYS))
            line = SubstrateLine(centre, y[top], reflection, core, ghosts, ghost_core, no_tail)
            lines.append(_with_tails(line, without_lines(pattern, lines)[0], level))
    return lines


def _is_another_order(q: float, first: float) -> bool:
    """Whether two lines are different orders of reflection from one set of planes."""
    return any(abs(q - first * n / m) < 0.015 for n in range(1, 5) for m in range(1, 5))


def _with_tails(line: SubstrateLine, pattern: Pattern, level: float) -> SubstrateLine:
    """Fit the tail's shapes, on a parabola, to both flanks by non-negative least squares.

    Points far above the fit are the film's peaks, and lose weight in each further round. The core
    then grows to take in all of the tail that is over three times as high as the rest.
    """
    from scipy.optimize import nnls

    flanks = pattern.where(~line.covers(pattern.q) & (np.abs(pattern.q - line.q) < TAIL_REACH))
    if len(flanks.q) < MIN_POINTS:
        return line
    offset, y, shapes = flanks.q - line.q, flanks.intensity, line.tail_shapes(flanks.q)
    parabola = offset ** np.arange(3)[:, None]
    basis = np.vstack([shapes, parabola, -parabola]).T
    floor = max(np.median(np.abs(y)), level)
    weight = 1 / (np.abs(y) + floor)
    for _ in range(6):
        coefficients, _ = nnls(basis * weight[:, None], y * weight, maxiter=1000)
        fitted = basis @ coefficients
        excess = (y - fitted) / (np.abs(fitted) + floor)
        scatter = 4 * np.median(np.abs(excess)) + 0.02
        weight = 1 / (np.abs(fitted) + floor) / (1 + (np.maximum(excess, 0) / scatter) ** 2)
    heights = coefficients[: len(shapes)]
    core = float(np.abs(offset[heights @ shapes > 3 * floor]).max(initial=line.core))
    at_core = line.tail_shapes(np.array([line.q + core]))[:, 0]
    return replace(line, core=core, tail_heights=heights * at_core)


def without_lines(
    pattern: Pattern, lines: list[SubstrateLine]
) -> tuple[Pattern, NDArray[np.bool_]]:
    """The pattern less the tails, with gaps at the cores and the ghosts; and which points stay."""
    q, y, keep = pattern.q, pattern.intensity, np.ones(len(pattern.q), dtype=bool)
    for line in lines:
        y, keep = y - line.tail(q), keep & ~line.covers(q)
    return Pattern(q, y).where(keep), keep
