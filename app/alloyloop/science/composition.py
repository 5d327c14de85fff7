"""Compositions: mappings from element symbols to amounts, in at.% unless a name says otherwise."""

import math
import re
import unicodedata
from collections.abc import Iterable, Mapping

from alloyloop.errors import BadInput
from alloyloop.science import trade_names
from alloyloop.science.elements import ATOMIC_MASS, symbol

Composition = dict[str, float]

LONGEST_FORMULA = 200
_TOKEN = re.compile(r"(?P<name>[A-Z][a-z]?|[()\[\]])\s*[:=]?\s*(?P<amount>\d*[.,]?\d+)?|[,;]")
_FILLER = re.compile(r"\s*(?:at\.?\s*)?%|(?<=[A-Za-z])-(?=[A-Z])")
# The x of AlOx, TiO2-x or Fe1-xCox. No symbol ends in these letters, but for Dy.
_UNSTATED = re.compile(r"(?<=[A-Za-z])_?(?:[\d.]+[-−–+±])?(?:[xzδ]|(?<!D)y)(?![a-z])")


def normalised(amounts: Mapping[str, float]) -> Composition:
    """The elements that are present, scaled to sum to 100."""
    total = sum(amounts.values())
    if total <= 0:
        raise BadInput("A composition needs at least one element above zero.")
    return {element: 100 * (amount / total) for element, amount in amounts.items() if amount > 0}


def from_wt_percent(wt_percent: Mapping[str, float]) -> Composition:
    return normalised({e: weight / ATOMIC_MASS[e] for e, weight in wt_percent.items()})


def worst_difference(a: Mapping[str, float], b: Mapping[str, float]) -> float:
    """The largest gap in any one element."""
    return max(_gaps(a, b))


def mean_difference(a: Mapping[str, float], b: Mapping[str, float]) -> float:
    """The mean gap over the elements that either side holds: Johnson 2024's error."""
    gaps = _gaps(a, b)
    return sum(gaps) / len(gaps)


def _gaps(a: Mapping[str, float], b: Mapping[str, float]) -> list[float]:
    return [abs(a.get(e, 0) - b.get(e, 0)) for e in a.keys() | b.keys()]


def formula(at_percent: Mapping[str, float], decimals: int = 1) -> str:
    """`Ta60 Zr40`, or the bare symbol of a pure element. `parse_formula` reads it back."""
    present = {element: share for element, share in at_percent.items() if share > 0}
    if len(present) == 1:
        return next(iter(present))
    spec = f"#.{decimals}f"  # always with a point, so that only decimals are stripped
    return " ".join([e + format(x, spec).rstrip("0").rstrip(".") for e, x in present.items()])


def parse_formula(text: str) -> Composition:
    """Read `TiFeSb`, `Ta60Zr40`, `Ti 50, Sb 50`, `(Ti,V,Ta)FeSb` or `(Fe50Co50)80B20`.

    The elements in a bracket share the amount that follows it, as metallurgists write it.
    Amounts count atoms, so what may be a trade name, such as Ti6Al4V, is refused.
    """
    plain = _plain(text)
    if as_trade_name := trade_names.percentages(plain):
        raise BadInput(_doubt_about(text.strip(), as_trade_name))
    if has_unstated_amounts(text) and elements_in(text):
        raise BadInput(f"“{text[:30]}” leaves an amount open. Give each amount as a number.")
    amounts = _amounts(plain)
    if len(amounts) == 1 and sum(amounts.values()) > 2 and not _is_whole(amounts.values()):
        [element] = amounts
        raise BadInput(
            f"“{text.strip()[:30]}” has one element, and its amount is not 100. Write {element} "
            "for the pure element, or give every element with its amount."
        )
    return normalised(amounts)


def elements_in(text: str) -> set[str]:
    """Of any formula, even `AlOx` or `Ti-6Al-4V`, whose shares are open. Other words give none."""
    try:
        plain = _plain(text)
        if trade_names.percentages(plain):
            return set(map(symbol, re.findall("[A-Z][a-z]?", plain)))
        return set(_amounts(_UNSTATED.sub("", plain) if has_unstated_amounts(text) else plain))
    except BadInput:
        return set()


def has_unstated_amounts(text: str) -> bool:
    """True of `AlOx`, but not of `Py`, which is permalloy and not some phosphorus."""
    plain = _plain(text)
    return bool(_UNSTATED.search(plain)) and sum(map(str.isupper, plain)) > 1


def _plain(text: str) -> str:
    if len(text) > LONGEST_FORMULA:
        raise BadInput(f"A formula can have at most {LONGEST_FORMULA} characters.")
    return _FILLER.sub(" ", unicodedata.normalize("NFKC", text))


def _doubt_about(text: str, percentages: Composition) -> str:
    shares = {symbol(element): share for element, share in percentages.items()}
    doubt = (
        f"“{text[:30]}” may be a trade name, and those are usually by weight. For wt.%, write "
        f"{formula(from_wt_percent(shares), 2)}. For at.%, write {formula(shares, 2)}."
    )
    if re.search("[-–]", text):
        return doubt
    counted = re.sub(r"([A-Z][a-z]?)(?![a-z]|\s*[\d.,])", r"\g<1>1", _plain(text).strip())
    return f"{doubt} If its numbers count atoms, write {counted}."


def _amounts(plain: str) -> Composition:
    if stray := "".join(_TOKEN.sub("", plain).split()):
        raise BadInput(
            f"Cannot read “{stray[:20]}” in this formula. Write it like TiFeSb or Ta60Zr40."
        )
    groups: list[Composition] = [{}]
    listed = [False]  # for each open bracket: does it list its elements with commas?
    doubtful = False
    for token in _TOKEN.finditer(plain):
        name, amount = token["name"], float((token["amount"] or "1").replace(",", "."))
        if name is None:
            listed[-1] = True
        elif name in "([":
            if token["amount"]:
                raise BadInput("An amount goes after its element, as in (Fe50Co50)80B20.")
            groups.append({})
            listed.append(False)
        elif name in ")]":
            if len(groups) == 1:
                raise BadInput("A bracket is closed that was never opened.")
            inner = groups.pop()
            doubtful |= not (listed.pop() or _is_whole(inner.values()))
            for element, share in normalised(inner).items():
                groups[-1][element] = groups[-1].get(element, 0) + amount * share / 100
        else:
            groups[-1][name] = groups[-1].get(symbol(name), 0) + amount
    if len(groups) > 1:
        raise BadInput("A bracket is opened and never closed.")
    if doubtful and not _is_whole(groups[0].values()):
        raise BadInput(
            "It is unclear whether the bracket shares its amount or multiplies it. "
            "Use commas to share a site, as in (Ti,V)FeSb, or give each element's amount."
        )
    return groups[0]


def _is_whole(amounts: Iterable[float]) -> bool:
    total = sum(amounts)
    return math.isclose(total, 1, rel_tol=0.02) or math.isclose(total, 100, rel_tol=0.02)
