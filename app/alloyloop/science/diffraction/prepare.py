"""From a pattern as it was measured to the points that are fitted."""

from dataclasses import dataclass

import numpy as np

from alloyloop.science.diffraction.layers import OtherLayer
from alloyloop.science.diffraction.model import Peak
from alloyloop.science.diffraction.pattern import (
    MIN_POINTS,
    Array,
    Pattern,
    noise_variance,
    spikes,
    without_edges,
)
from alloyloop.science.diffraction.single_crystal import (
    MAX_FWHM_USUAL,
    SubstrateLine,
    substrate_lines,
    without_lines,
)
from alloyloop.science.diffraction.substrates import Reflection, Reflections


@dataclass(frozen=True)
class Prepared:
    """A pattern less its blank and its substrate's lines, scaled to a highest point of one."""

    pattern: Pattern
    variance: Array
    unit: float  # the measured intensity that is now 1
    level: float  # the median intensity before the blank was taken off
    spikes: int
    reflections: Reflections
    substrate_lines: list[SubstrateLine]
    layers: list[OtherLayer]

    def is_foreign(self, peak: Peak) -> bool:
        """Whether a peak is the substrate's or another layer's."""
        return bool(self.reflection_at(peak) or self.layer_at(peak))

    def layer_at(self, peak: Peak) -> OtherLayer | None:
        return next((layer for layer in self.layers if layer.explains(peak)), None)

    def reflection_at(self, peak: Peak) -> Reflection | None:
        """The substrate's reflection that a fitted peak is, if it is sharper than films' peaks.

        Silicon gives weak ones. An unnamed crystal of another kind must show itself by a high one.
        """
        found = self.reflections.at(peak.q) if peak.fwhm <= MAX_FWHM_USUAL else None
        likely = self.reflections.named or peak.height > self.level
        return found if found and (likely or found.crystal == "Si") else None

    def tail(self, q: Array) -> Array:
        """How much the substrate's lines add at most. What was taken off errs by a share of it."""
        envelopes = (line.envelope(q) for line in self.substrate_lines)
        return sum(envelopes, np.zeros_like(q)) / self.unit

    def tail_terms(self, q: Array) -> Array:
        """The shapes by which the fit may correct the tails, as (terms, points)."""
        terms = [line.corrections(q) for line in self.substrate_lines]
        return np.vstack([np.empty((0, len(q))), *terms]) / self.unit


def has_signal(pattern: Pattern) -> bool:
    size = np.abs(pattern.intensity).max()
    return bool(1e-30 < size < 1e30 and np.ptp(pattern.intensity) > 1e-9 * size)


def prepare(
    whole: Pattern,
    data: Pattern,
    blank: Pattern | None,
    reflections: Reflections,
    wavelength: float | None,
    layers: list[OtherLayer],
) -> Prepared | None:
    """`data` is the part to fit. A line anywhere in the `whole` pattern can put a ghost in it.

    None if the substrate's lines leave too few points.
    """
    if has_signal(trimmed := without_edges(data)):
        data = trimmed
    variance = noise_variance(data)
    spiked = spikes(data, variance)
    data, variance = data.where(~spiked), variance[~spiked]
    level = float(np.median(data.intensity))
    lines = substrate_lines(whole, reflections, wavelength)
    data, kept = without_lines(data, lines)
    if len(data.q) < MIN_POINTS:
        return None
    variance = variance[kept]
    if blank is not None:
        blank_variance = noise_variance(blank)
        blank, kept = without_lines(blank, substrate_lines(blank, reflections, wavelength))
        data, variance = _subtract_blank(blank, blank_variance[kept], data, variance)
    unit = float(np.abs(data.intensity).max()) or 1.0
    scaled = Pattern(data.q, data.intensity / unit)
    return Prepared(
        scaled,
        variance / unit**2,
        unit,
        level / unit,
        int(spiked.sum()),
        reflections,
        lines,
        layers,
    )


def _subtract_blank(
    blank: Pattern, blank_variance: Array, data: Pattern, variance: Array
) -> tuple[Pattern, Array]:
    """Take off as much of the blank as the pattern holds all over, judged in 20 stretches."""
    under = np.interp(data.q, blank.q, blank.intensity)
    stretches = [np.array_split(y, 20) for y in (data.intensity, under)]
    ratios = [a.sum() / b.sum() for a, b in zip(*stretches, strict=True) if b.sum() > 0]
    scale = max(min(ratios, default=0), 0)
    added = scale**2 * np.interp(data.q, blank.q, blank_variance)
    sharing = np.median(np.diff(blank.q)) / np.median(np.diff(data.q))
    return Pattern(data.q, data.intensity - scale * under), variance + added * max(sharing, 1)
