"""Simulated patterns of known width, for tests, benchmarks and the demonstration lab.

They hold things that the fit has no term for: an exponential background, a second halo, and, on
request, true Voigt peaks in place of sums of a Gaussian and a Lorentzian.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from alloyloop.science.diffraction.model import Peak
from alloyloop.science.diffraction.pattern import Array, Pattern

CU_K_ALPHA = 1.5406


@dataclass(frozen=True)
class Source:
    q: Array
    background_counts: float  # in each point, near the film's peak


SYNCHROTRON = Source(np.linspace(0.8, 5.6, 900), 200_000)
LAB_SOURCE = Source(4 * np.pi / CU_K_ALPHA * np.sin(np.radians(np.arange(20, 80, 0.02) / 2)), 150)

Substrate = Literal["none", "silicon", "glass"]
_HUMPS: dict[Substrate, list[tuple[float, float, float]]] = {  # Q, FWHM, height over background
    "none": [],
    "silicon": [(1.95, 0.35, 0.06), (3.45, 0.5, 0.08)],
    "glass": [(1.68, 0.75, 1.0)],
}


def simulated_pattern(
    rng: np.random.Generator,
    peak_q: float = 2.9,
    fwhm: float = 0.65,
    *,
    contrast: float = 0.8,
    source: Source = LAB_SOURCE,
    substrate: Substrate = "silicon",
    bragg_peaks: Sequence[tuple[float, float, float]] = (),
    voigt: bool = False,
) -> Pattern:
    """Counts from a film whose peak is `contrast` times as high as the background.

    A contrast of zero gives the bare substrate. Each Bragg peak is (Q, FWHM, contrast).
    """
    q = source.q
    level = 0.6 + 0.4 * np.exp((2.8 - q) / rng.uniform(1.5, 4))
    humps = [
        (centre + rng.normal(0, 0.04), width * rng.uniform(0.8, 1.2), size * rng.uniform(0.5, 1.5))
        for centre, width, size in _HUMPS[substrate]
    ]
    second_halo = (1.72 * peak_q, 1.6 * fwhm, 0.15 * contrast)
    for centre, width, size in [(peak_q, fwhm, contrast), second_halo, *humps, *bragg_peaks]:
        share = rng.uniform(0, 0.9)
        shape = _voigt(q - centre, width, share) if voigt else Peak(1, centre, width, share).at(q)
        level += size * shape
    return Pattern(q, rng.poisson(source.background_counts * level).astype(float))


def with_substrate_line(
    rng: np.random.Generator, pattern: Pattern, line_q: float, height: float
) -> Pattern:
    """Add a single crystal's line, `height` counts high, as a filtered copper tube gives it.

    It has its Kα2, long tails, and the ghosts of Kβ and of tungsten Lα1 and Lα2.
    """
    q, fwhm = pattern.q, line_q * rng.uniform(0.0015, 0.0025)
    ghost = rng.uniform(0.001, 0.005)
    spectrum = {1.5406: 1, 1.5444: 0.5, 1.3922: ghost, 1.4764: ghost, 1.4875: ghost / 9}
    line = sum(
        Peak(share, line_q * wavelength / CU_K_ALPHA, fwhm, 0.1).at(q)
        for wavelength, share in spectrum.items()
    )
    distance = np.abs(q - 1.0008 * line_q) / line_q
    tails = 0.012 * rng.uniform(0.5, 1.5) * (1 + distance / rng.uniform(0.02, 0.05)) ** -4
    return Pattern(q, pattern.intensity + rng.poisson(height * (line + tails)))


def with_layer(
    rng: np.random.Generator, pattern: Pattern, line_q: float, thickness_nm: float, height: float
) -> Pattern:
    """Add the peak of a flat crystalline layer, `height` counts high, with its fringes."""
    shape = np.sinc((pattern.q - line_q) * 10 * thickness_nm / (2 * np.pi)) ** 2
    return Pattern(pattern.q, pattern.intensity + rng.poisson(height * shape))


def _voigt(offset: Array, fwhm: float, lorentzian_share: float) -> Array:
    """Of unit height. The widths combine by Olivero and Longbothum's formula, good to 0.02%."""
    from scipy.special import voigt_profile

    lorentzian = lorentzian_share * fwhm
    gaussian = np.sqrt((fwhm - 0.5346 * lorentzian) ** 2 - 0.2166 * lorentzian**2)
    widths = gaussian / np.sqrt(8 * np.log(2)), lorentzian / 2
    return voigt_profile(offset, *widths) / voigt_profile(0, *widths)
