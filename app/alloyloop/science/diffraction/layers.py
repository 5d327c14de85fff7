"""What a stack's other layers, such as a seed or a cap, add to the film's pattern.

Positions and widths are in 1/Å. The margins here are judgements, checked on simulated stacks.
"""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import periodictable

from alloyloop.science.composition import Composition
from alloyloop.science.deposition.physics import GASES, molar_volume_cm3
from alloyloop.science.diffraction.model import Peak
from alloyloop.science.diffraction.pattern import Array
from alloyloop.science.diffraction.substrates import Reflection, cubic, hexagonal

SCHERRER = 0.886 * 2 * math.pi / 10  # the FWHM of a perfect crystal 1 nm thick
WIDTH_MARGINS = (0.7, 1.6)  # for a thickness that is only intended, and for strain
FWHM_CAPS = (0.35, 0.5)  # a wider peak is a halo: of a thick layer, and of a very thin one
STRAIN, ALLOY_ERROR = 0.02, 0.04  # how far a reflection may move, as a share of its position
MIN_AT_PERCENT = 5  # less of an element does not change a layer's structure
_CUBIC_ANGSTROMS = 1.6605  # for each atom, at 1 cm³/mol

# By their elements in alphabetical order. Lattice parameters in Å are from xrayutilities.
_COMPOUNDS = {
    "Mg O": cubic("MgO", 4.212, "111 200"),
    "N Ti": cubic("TiN", 4.235, "111 200"),
    "Ga N": hexagonal("GaN", 3.189, 5.186, "100 002 101 102 110"),
}
_AMORPHOUS = {"Al O", "B", "C", "Ge", "N Si", "O Si", "O Ta", "Si"}  # as they are sputtered
# Thin Ta and W often grow in these phases. That of Ta is tetragonal, with c = 5.31 Å.
_BETA_PHASES = {
    "Ta": [Reflection("β-Ta", "002", 4 * math.pi / 5.31)],
    "W": cubic("β-W", 5.05, "200 210 211"),
}


@dataclass(frozen=True)
class Material:
    """All the layers of one material in a stack. What is not known is empty, or None."""

    name: str
    at_percent: Composition
    thickness_nm: float | None = None


@dataclass(frozen=True)
class Stack:
    film: Material
    others: list[Material]


class OtherLayer(NamedTuple):
    name: str
    reflections: list[Reflection] | None  # None if its structure is not known
    tolerance: float  # of their positions, as a share
    sharpest: float  # by Scherrer's equation; zero if its thickness is not known
    scattering: float  # as a share of the film's; zero if either thickness is not known

    def can_be_as_sharp_as(self, peak: Peak) -> bool:
        return WIDTH_MARGINS[0] * self.sharpest < peak.fwhm

    def explains(self, peak: Peak) -> bool:
        """Whether a peak lies on one of its reflections, and has a width that it can give."""
        margin = self.tolerance * peak.q + peak.fwhm / 10
        on_one = any(abs(peak.q - line.q) < margin for line in self.reflections or ())
        widest = min(max(2 * self.sharpest, FWHM_CAPS[0]), FWHM_CAPS[1])
        return on_one and self.can_be_as_sharp_as(peak) and peak.fwhm < widest

    def sets_width_of(self, peak: Peak) -> bool:
        """Whether the peak is just as wide as this thickness makes it, which is no coincidence."""
        return peak.fwhm < WIDTH_MARGINS[1] * self.sharpest


def other_layers(stack: Stack | None, substrate: str | None) -> list[OtherLayer]:
    """A metal in the substrate's name, as in `Pt/Ti/SiO2/Si` or `Cu foil`, is a layer too."""
    film = stack.film if stack else None
    found = [_layer(material, film) for material in (stack.others if stack else ())]
    for symbol in dict.fromkeys(re.findall(r"\b[A-Z][a-z]?\b(?!:|[- ]doped)", substrate or "")):
        if _of_element(symbol):
            found.append(_layer(Material(f"{symbol} of the substrate", {symbol: 100}, None), film))
    return found


def fringes(peaks: Sequence[Peak], q: Array) -> Array:
    """How high the thickness fringes beside a flat layer's peaks can be.

    The first is 4.7% as high as its peak and 1.6 widths away, and they fall as the square of the
    distance. Three times that allows for strain, which makes those on one side higher.
    """
    each = (p.height * 0.4 / np.maximum(np.abs(q - p.q) / p.fwhm, 1.6) ** 2 for p in peaks)
    return sum(each, np.zeros_like(q))


def belongs_to(peaks: Sequence[Peak], line: Peak) -> bool:
    """Whether a line may be a fringe beside one of a layer's peaks, or an error in its shape."""
    if any(abs(line.q - p.q) < 0.7 * p.fwhm < 1.2 * line.fwhm and line < p for p in peaks):
        return True
    return bool(peaks) and line.height < fringes(peaks, np.array([line.q]))[0]


def _layer(material: Material, film: Material | None) -> OtherLayer:
    total, thickness_nm = sum(material.at_percent.values()), material.thickness_nm
    main = sorted(e for e, x in material.at_percent.items() if 100 * x >= MIN_AT_PERCENT * total)
    key, tolerance = " ".join(main), STRAIN
    if key in _AMORPHOUS:
        reflections: list[Reflection] | None = []
    elif len(main) > 1 and GASES.isdisjoint(main):
        # The atoms' volume fixes the strongest lines, to within 3% whether it is fcc, hcp or bcc.
        volume = _CUBIC_ANGSTROMS * molar_volume_cm3(material.at_percent)
        reflections, tolerance = cubic(material.name, math.cbrt(3.84 * volume), "111"), ALLOY_ERROR
    else:
        reflections = _COMPOUNDS.get(key) or _of_element(key)
    share = 0.0
    if thickness_nm and film and film.thickness_nm:
        share = thickness_nm / film.thickness_nm
        if material.at_percent and film.at_percent:
            share *= _scattering(material.at_percent) / _scattering(film.at_percent)
    sharpest = SCHERRER / thickness_nm if thickness_nm else 0
    return OtherLayer(material.name, reflections, tolerance, sharpest, share)


def _of_element(symbol: str) -> list[Reflection] | None:
    element = getattr(periodictable.elements, symbol, None)
    match None if symbol in GASES else getattr(element, "crystal_structure", None):
        case {"symmetry": "fcc", "a": a}:
            return cubic(symbol, a, "111 200")
        case {"symmetry": "BCC", "a": a}:
            return cubic(symbol, a, "110 200") + _BETA_PHASES.get(symbol, [])
        case {"symmetry": "hcp", "a": a, "c/a": ratio}:
            return hexagonal(symbol, a, ratio * a, "100 002 101 102 110")
    return None


def _scattering(at_percent: Composition) -> float:
    """Of X-rays, for each unit of thickness: Z² over the atoms' volume."""
    electrons = sum(periodictable.elements.symbol(e).number * x for e, x in at_percent.items())
    return (electrons / sum(at_percent.values())) ** 2 / molar_volume_cm3(at_percent)
