"""The meanings to offer for a column, so that nobody has to learn how headings are written."""

import re
from difflib import SequenceMatcher
from typing import NamedTuple

from alloyloop.formats.samples.columns import Column, name_and_unit, recognise
from alloyloop.formats.samples.pipeline import ParsedTable
from alloyloop.formats.samples.units import alike, folded, spelled
from alloyloop.formats.samples.vocabulary import CONDITION_HEADINGS, ROLES, WITH_SUBJECT

_MAX_LIKELY = 8
_SIMILAR = 0.72  # of two names, by difflib's ratio: "presure" and "pressure" have 0.93
# What a short heading usually stands for in a film lab, as the start of a meaning's heading.
_SPELLED_OUT = {"temperature": "substrate ", "duration": "deposition ", "date": "deposition "}
_SYMBOLS = {
    "p": ("pressure", "power"),
    "pr": ("pressure",),
    "t": ("temperature", "thickness", "duration", "anneal temperature", "measurement temperature"),
    "d": ("thickness",),
    "i": ("current",),
    "v": ("voltage",),
    "u": ("voltage",),
    "r": ("resistivity",),
    "rho": ("resistivity",),
    "ρ": ("resistivity",),
    "ar": ("Ar flow", "pressure"),
    "n": ("N2 flow",),
    "o": ("O2 flow",),
    "time": ("duration", "anneal duration", "time of day"),
}


class Meaning(NamedTuple):
    heading: str  # what to map the column to
    label: str


#: Meanings that take a name and perhaps a unit, in place of `{name}` and `{unit}`.
TEMPLATES = (
    Meaning("property: {name} [{unit}]", "A new property"),
    Meaning("deposition condition: {name} [{unit}]", "A new condition of the deposition"),
    Meaning("treatment condition: {name} [{unit}]", "A new condition of a treatment"),
    Meaning("measurement condition: {name} [{unit}]", "A new condition of the measurement"),
    Meaning("{name} (at%)", "An element, measured in at.%"),
    Meaning("{name} (wt%)", "An element, measured in wt.%"),
    Meaning("{name} nominal (at%)", "An element, as intended in at.%"),
    Meaning("gun: {name} power [W]", "A gun's power in W"),
)


def filled_in(template: str, name: str, unit: str) -> str:
    return re.sub("{name}|{unit}", lambda blank: name if blank[0] == "{name}" else unit, template)


def every(parsed: ParsedTable) -> dict[Column, str]:
    """Each meaning that needs no name, with its heading."""
    known, seen = parsed.known, parsed.sheet.columns
    guns = sorted(known.guns | {c.of for c in seen if c.role == "power_w" and c.of})
    columns = [
        Column(name, gun, unit)
        for name, role in ROLES.items()
        if name not in WITH_SUBJECT
        for gun in (guns if role.part == "gun" else [""])
        for unit in role.units or [""]
    ]
    columns += [
        Column(role, name, unit, defined.of or "")
        for role in ("condition", "property", "field")
        for name, defined in known.defined(role).items()
        for unit in (
            alike(defined.heading_unit)
            if role == "condition" or name == "thickness"
            else [defined.heading_unit]
        )
    ]
    headings = {column: column.heading(known) for column in columns}
    return {
        column: _SPELLED_OUT.get(text.split(" (")[0], "") + text
        for column, text in headings.items()
    }


def likely(parsed: ParsedTable, at: int, meanings: dict[Column, str]) -> list[str]:
    """The headings that a column most probably stands for, best first."""
    heading = parsed.sheet.headings[at][:100]
    name, unit = name_and_unit(heading)
    words = [folded(word) for word in re.split(r"[\W_]+", name) if word]
    stands_for = [start for word in words for start in _SYMBOLS.get(word, ())]
    own_unit = unit or name  # a heading may be only a unit, as "Minutes" is

    def score(column: Column) -> float:
        plain = meanings[column].partition(" (")[0]
        others = CONDITION_HEADINGS.get(column.of, ("", ROLES[column.role].also))[1].split()
        similarity = max(
            SequenceMatcher(None, folded(name), other).ratio() for other in (folded(plain), *others)
        )
        has_unit = bool(column.unit and spelled(own_unit, (column.unit,)))
        is_usual = column.unit == _usual_unit(parsed, column)
        if not (has_unit or (is_usual and not unit)):
            return 0
        is_symbol = any(plain.endswith(start) for start in stands_for)
        return (
            is_symbol
            + has_unit * (column.part != "sample") * 0.7
            + (similarity if similarity >= _SIMILAR else 0)
        )

    scores = {column: score(column) for column in meanings}
    best = sorted(filter(scores.__getitem__, scores), key=scores.__getitem__, reverse=True)
    offered = [meanings[column] for column in best[:_MAX_LIKELY]]
    as_written = recognise(heading, parsed.known)
    if as_written.role == "amount":
        offered += [filled_in(one.heading, as_written.of, "") for one in TEMPLATES[4:7]]
    return offered + [filled_in(one.heading, name, unit) for one in TEMPLATES[:4]]


def _usual_unit(parsed: ParsedTable, column: Column) -> str:
    if column.part in ("property", "condition"):
        return parsed.known.defined(column.role)[column.of].heading_unit
    return next(iter(ROLES[column.role].units), "")
