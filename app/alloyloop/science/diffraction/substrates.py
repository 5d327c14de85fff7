"""What substrates add to a film's pattern. Positions and widths are in 1/Å."""

import math
import re
from typing import NamedTuple

from alloyloop.science.diffraction.model import Peak, Prior


class Hump(NamedTuple):
    q: Prior
    fwhm: Prior
    height_sd: float  # as a share of the film's peak

    def explains(self, peak: Peak) -> bool:
        return self.q.low < peak.q < self.q.high and peak.fwhm > 0.1


SILICON = (  # diffuse scattering, around (111) and between (220) and (311)
    Hump(Prior(2.0, 0.15, 1.4, 2.2), Prior(0.5, 0.2, 0.2, 1.1), 1.0),
    Hump(Prior(3.48, 0.1, 3.3, 3.7), Prior(0.35, 0.05, 0.2, 0.9), 0.2),
)
GLASS = (Hump(Prior(1.65, 0.15, 1.3, 1.95), Prior(0.75, 0.2, 0.4, 1.4), 3.0),)  # and silica
SUBSTRATES = (SILICON, GLASS, ())


class Reflection(NamedTuple):
    crystal: str
    indices: str
    q: float

    def __str__(self) -> str:
        return f"{self.crystal} ({self.indices})"


def cubic(crystal: str, a: float, indices: str) -> list[Reflection]:
    """Q = 2π √(h² + k² + l²) / a, for a lattice parameter in Å."""
    return [
        Reflection(crystal, hkl, 2 * math.pi * math.hypot(*map(int, hkl)) / a)
        for hkl in indices.split()
    ]


def hexagonal(crystal: str, a: float, c: float, indices: str) -> list[Reflection]:
    """Q = 2π √(4 (h² + hk + k²) / 3a² + l² / c²). The third index of four is left out."""
    reflections = []
    for hkl in indices.split():
        h, k, last = int(hkl[0]), int(hkl[1]), int(hkl[2:])
        square = 4 * (h * h + h * k + k * k) / (3 * a * a) + (last / c) ** 2
        reflections.append(Reflection(crystal, hkl, 2 * math.pi * math.sqrt(square)))
    return reflections


# Each crystal under the names that people write, with the reflections of the cuts that are sold.
# Lattice parameters in Å are from xrayutilities' materials, but for LaAlO3 (MULTEM's crystals) and
# LSAT (J. Mater. Res. 18, 1698 (2003)). That of YSZ is nominal, since it varies with the yttria.
_CRYSTALS = {
    r"si|silicon|soi": cubic("Si", 5.431, "111 200 220 311 222 400"),
    r"sapphire|al2o3": hexagonal("sapphire", 4.760, 12.993, "006 0012 110 220 012 024 300"),
    r"mgo": cubic("MgO", 4.212, "111 200 220 222"),
    r"srtio3|sto|strontium titanate": cubic("SrTiO3", 3.905, "100 110 111 200 220 300"),
    r"laalo3|lao": cubic("LaAlO3", 3.790, "100 110 111 200 300"),
    r"lsat": cubic("LSAT", 3.868, "100 110 111 200 300"),
    r"ysz": cubic("YSZ", 5.14, "111 200 220 222 400"),
    r"gaas": cubic("GaAs", 5.653, "111 200 220 222 400"),
    r"gan": hexagonal("GaN", 3.189, 5.186, "002 004 100 110"),
    r"ge|germanium": cubic("Ge", 5.658, "111 220 400"),
}
_AMORPHOUS = r"glass|fused (silica|quartz)|kapton|polyimide"
# With every crystal in the list, a film's own line would too often lie on one of them by chance.
_USUAL = re.compile(r"Si \(|sapphire \(00|MgO \(200|SrTiO3 \(.00")


class Reflections(NamedTuple):
    """The single-crystal lines that a pattern may hold."""

    lines: list[Reflection]
    named: bool  # whether they are those of the run's substrate, and not just the usual ones

    def at(self, q: float) -> Reflection | None:
        """The tolerance allows for a sample that sits too high: 0.015 1/Å is 0.2° with Cu Kα."""
        tolerance = 0.025 if self.named else 0.015
        return next((line for line in self.lines if abs(line.q - q) < tolerance), None)


def reflections_of(substrate: str | None) -> Reflections:
    """From a substrate's name as an operator types it, such as "c-plane sapphire" or "Si/SiO2"."""

    def mentions(names: str) -> bool:
        return bool(re.search(rf"(?<![a-z])({names})(?![a-z])", (substrate or "").casefold()))

    lines = [line for names, crystal in _CRYSTALS.items() if mentions(names) for line in crystal]
    if lines or mentions(_AMORPHOUS):
        return Reflections(lines, named=True)
    return _UNNAMED


_UNNAMED = Reflections(
    [line for crystal in _CRYSTALS.values() for line in crystal if _USUAL.match(str(line))], False
)
