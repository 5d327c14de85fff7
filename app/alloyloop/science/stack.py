"""Stacks as papers write them, from the substrate up: `Ta(3)/CoFeB(1)/MgO(2)/Ta(2)`."""

import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from alloyloop.errors import BadInput
from alloyloop.science.composition import (
    Composition,
    elements_in,
    has_unstated_amounts,
    normalised,
    parse_formula,
    worst_difference,
)
from alloyloop.science.trade_names import ANIONS

MAX_LAYERS = 200
FILM_MARK = "*"
_MAX_LENGTH = 2000
_SAME_ALLOY_AT_PERCENT = 0.5
_THICKNESS = re.compile(r"\(\s*(\d*[.,]?\d+)\s*(nm|Å|µm|μm)?\s*\)$")
# With no brackets: after a formula of one word, before a unit, or as the count of a lone element.
_BARE_THICKNESS = re.compile(
    r"(\S+(?=\s)|.*\S(?=\s+[\d.,]+\s*(?:nm|Å|µm|μm)$)|[A-Z][a-z]?(?!100$))"
    r"\s*(\d*[.,]?\d+\s*(?:nm|Å|µm|μm)?)"
)
_REPEAT = re.compile(r"\[([^\[\]]*/[^\[\]]*)\]\s*[x×]?\s*(\d{1,4})")
# A usual substrate with no thickness, or with Miller indices that would be read as one.
_SUBSTRATE = re.compile(
    r"(Si|SiO2|MgO|Al2O3|SrTiO3|GaAs|(?i:sapphire|glass|quartz|sub\w*\.?))\s*(\([01]{3,4}\))?"
)
_NM_PER_UNIT = {"Å": 0.1, "µm": 1000.0, "μm": 1000.0}


class StackLayer(NamedTuple):
    name: str  # its formula as it was written
    at_percent: Composition | None  # see `layer_shares`
    thickness_nm: float | None
    marked: bool  # as the film under study


def parse_stack(text: str) -> list[StackLayer]:
    """Thicknesses are in nm unless they say Å or µm. `[Co(0.4)/Pt(0.7)]x5` repeats its layers,
    and a star marks the film under study: `Ta(3)/*CoFeB(1)/MgO(2)`.
    """
    too_many = BadInput(f"A stack can have at most {MAX_LAYERS} layers.")

    def repeated(match: re.Match[str]) -> str:
        if not 0 < int(match[2]) <= MAX_LAYERS:
            raise too_many
        return "/".join([match[1]] * int(match[2]))

    if len(text) > _MAX_LENGTH:
        raise BadInput(f"A stack can have at most {_MAX_LENGTH:,} characters.")
    parts = _REPEAT.sub(repeated, text).split("/")
    if len(parts) > MAX_LAYERS:
        raise too_many
    if parts[1:] and _SUBSTRATE.fullmatch(first := parts[0].strip()):
        raise BadInput(
            f"“{first}” looks like the substrate. Give that as the substrate, and start the stack "
            "above it. If it is a layer, give its thickness with the unit, as in MgO(100 nm)."
        )
    return [_layer(part, number) for number, part in enumerate(parts, 1)]


def layer_shares(name: str) -> Composition | None:
    """A layer's composition, or None if its name gives only its elements.

    In a stack, `CoFeB`, `NiFe` and `AlOx` do not mean equal shares. `MgO` and `TiN` do.
    """
    elements = elements_in(name)
    is_bare = len(elements) > 1 and not re.search(r"[\d(\[]", name)
    is_bare_alloy = is_bare and (ANIONS.isdisjoint(elements) or "-" in name)
    if is_bare_alloy or (elements and has_unstated_amounts(name)):
        return None
    return parse_formula(name)


def is_layer_of(alloy: Composition, name: str | None, at_percent: Composition | None) -> bool:
    """Whether a layer has this alloy's shares or, if it gives none, its elements."""
    film = normalised(alloy)
    if at_percent:
        return worst_difference(film, normalised(at_percent)) < _SAME_ALLOY_AT_PERCENT
    return elements_in(name or "") == film.keys()


def target_named(name: str, targets: Iterable[Mapping[str, float]]) -> Composition | None:
    """The one alloy among these targets that has just the elements of a layer such as `CoFeB`."""
    elements = elements_in(name)
    fitting = [dict(target) for target in targets if target.keys() == elements]
    return fitting[0] if fitting and fitting.count(fitting[0]) == len(fitting) else None


def stack_text(layers: Iterable[tuple[str, float | None]]) -> str:
    """From each layer's name and its thickness in nm."""
    return "/".join(_written(name, nm) for name, nm in layers)


def _written(name: str, thickness_nm: float | None) -> str:
    if not thickness_nm:
        return name
    bare = f"{name}({thickness_nm:g})"
    return f"{name}({thickness_nm:g} nm)" if _SUBSTRATE.fullmatch(bare) else bare


def _layer(text: str, number: int) -> StackLayer:
    name, thickness_nm = text.replace(FILM_MARK, "").strip(), None
    if bare := _BARE_THICKNESS.fullmatch(name) if len(name) < 100 else None:
        name = f"{bare[1]}({bare[2]})"
    if given := _THICKNESS.search(name):
        thickness_nm = float(given[1].replace(",", ".")) * _NM_PER_UNIT.get(given[2], 1)
        name = name[: given.start()].strip()
    if not name or thickness_nm == 0:
        raise BadInput(f"Layer {number} is empty. Write a stack like Ta(3)/CoFeB(1)/MgO(2).")
    try:
        return StackLayer(name, layer_shares(name), thickness_nm, FILM_MARK in text)
    except BadInput as error:
        raise BadInput(f"Layer {number}, “{name[:40]}”: {error}") from error
