"""Trade names of alloys, such as Ti6Al4V, which look like formulas but do not count atoms.

A trade name starts with its base metal, and gives the percentage of each addition: before the
addition (Ti-6Al-4V, Ti6Al4V, Al0.5Cu) or after it (TiAl6V4, AlSi10Mg). Most are by weight.
"""

import math
import re

_BASES = frozenset("Ag Al Au Co Cu Fe Mg Mo Nb Ni Pb Pt Sn Ta Ti V W Zn Zr".split())  # noqa: SIM905
#: With one of these, a formula is that of a compound. B and Si are also added to alloys.
ANIONS = frozenset("H C N O F P S Cl Ge As Se Br Sb Te I".split())  # noqa: SIM905
_MAX_ATOMS = 5  # beside one atom of another metal in a usual compound: Ni3Al, Ni4Mo, Cu5Zr

_ELEMENT, _AMOUNT = r"[A-Z][a-z]?", r"\d*[.,]?\d+"
_HYPHENATED = re.compile(rf"{_ELEMENT}(?:[-–]{_AMOUNT}{_ELEMENT})+")
_AMOUNTS_BEFORE = re.compile(rf"{_ELEMENT}(?:{_AMOUNT}{_ELEMENT})+")
_AMOUNTS_AFTER = re.compile(rf"{_ELEMENT}(?:{_ELEMENT}{_AMOUNT})+({_ELEMENT})?")


def percentages(text: str) -> dict[str, float] | None:
    """What `text` says if it is a trade name. None if it can only be a formula.

    The base is the balance. A last element with no amount, like the Mg of AlSi10Mg, is left out.
    """
    name = "".join(text.split())
    elements = re.findall(_ELEMENT, name)
    amounts = [float(amount.replace(",", ".")) for amount in re.findall(_AMOUNT, name)]
    total, after = sum(amounts), _AMOUNTS_AFTER.fullmatch(name)
    if len(set(elements)) < len(elements) or not 0 < total < 98:  # Ta99W sums to 100 as it is
        return None
    if not _HYPHENATED.fullmatch(name):
        is_alloy = not ANIONS.intersection(elements) and "B" not in elements
        if not (is_alloy and (after or _AMOUNTS_BEFORE.fullmatch(name)) and elements[0] in _BASES):
            return None
        counts_atoms = amounts != [1] and math.isclose(total, round(total))  # as in Fe0.5Co0.5Si
        if total <= _MAX_ATOMS and (counts_atoms or (after and after[1])):  # as in TiNi1.05Sn
            return None
    return {elements[0]: 100 - total} | dict(zip(elements[1:], amounts, strict=False))
