"""What a column holds, told from its heading.

A user corrects a column by giving it another heading, and exports write the headings of
`Column.heading`, so this one grammar serves recognition, saved mappings and round trips.
"""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from alloyloop.formats.samples.known import Known, Quantity
from alloyloop.formats.samples.species import species
from alloyloop.formats.samples.units import NON_UNITS, UNITS, alike, folded, spelled
from alloyloop.formats.samples.vocabulary import ROLES, TECHNIQUES, WITH_SUBJECT, Part

MAX_HEADING_LENGTH = 300

_NAMES = {
    part: {
        name: role
        for role, spec in ROLES.items()
        if (spec.part == "gun") == (part == "gun") and role not in WITH_SUBJECT
        for name in (folded(spec.heading), *spec.also.split())
    }
    for part in ("gun", "plain")
}
_NOMINAL = {"nominal", "target", "intended", "aim"}
_FILLER = {"measured", "meas", "content", "conc", "concentration", "composition", "of"}
_NEVER_A_TARGET = {"H", "He", "N", "O", "F", "Ne", "P", "Ar", "Kr", "I", "Xe"}
_ERROR = r"(?:±|\+/-|[\s_](?:err|error|uncertainty|sd|std|sigma))"
_UNCERTAINTY = re.compile(rf"[\s_]*{_ERROR}$", re.I)
_ERROR_AFTER_UNIT = re.compile(rf"( ?[(\[].*[)\]])\s?({_ERROR})$", re.I)
_DECORATION = re.compile(r"^(?:film|measured)[\s_]+|[\s_]*#\s*1$")  # as in "thickness # 1"
_DERIVED = re.compile(r"(sum|total|substrate)(?![a-z])", re.I)
_NUMBERED_GUN = re.compile(r"(?:g|gun|source|cathode|magnetron|target)(?:\d{1,2})|gun[a-h]")
_WORD = re.compile(r"[^\W_]+|[%°]")
_X_RAY_LINE = re.compile(r"^(?:(?!T[cm])([A-Z][a-z])[ -]?|([A-Z])[ -])[KLM](?:[aαbβ]1?| series)?\b")
_BRACKETED = re.compile(r"(.*?[^/\s_])[\s_]*[(\[](.*)[)\]]")
_EXPLICIT = re.compile(
    r"(?:(gun|property|uncertainty)|(deposition|treatment|measurement) condition)"
    r"\s*:\s*(.+?)(?: \[([^\[]*)\])?",
    re.I | re.S,
)


@dataclass(frozen=True)
class Column:
    role: str = "unknown"  # a key of ROLES, or "ignore" for a column that is left out on purpose
    of: str = ""  # the element, oxide, gun, property, condition or field
    unit: str = ""
    hint: str = field(default="", compare=False)  # a technique, a supply or a condition's stage
    scale: Literal["", "percent", "fraction"] = field(default="", compare=False)  # of an amount

    @property
    def is_read(self) -> bool:
        return self.role in ROLES

    @property
    def part(self) -> Part | None:
        return ROLES[self.role].part if self.is_read else None

    def heading(self, *labs: Known) -> str:
        """The plainest heading that each of these labs reads back as this column."""
        if not self.is_read:
            return "ignore"
        if self.role == "field":
            return self.of
        name = "" if self.role in ("property", "condition") else ROLES[self.role].heading
        subject = labs[0].plain_name(self.of) if self.role == "condition" else self.of
        unit = f" ({self.unit})" if self.unit not in ("", *NON_UNITS.values()) else ""
        plain = f"{subject} {name}".strip() + unit
        if all(recognise(plain, known) == self for known in labs):
            return plain
        if self.part == "gun":
            return f"gun: {self.of} {name} [{self.unit}]"
        if self.part in ("property", "condition"):
            return f"{self.hint} {self.role}: {self.of} [{self.unit}]".lstrip()
        return f"{name} position" if self.role == "y_mm" else plain


UNKNOWN, IGNORED = Column(), Column("ignore")


def recognise(heading: str, known: Known) -> Column:
    text = unicodedata.normalize("NFC", heading).lstrip("# ").strip()
    if len(text) > MAX_HEADING_LENGTH:
        return UNKNOWN
    if folded(text) == "ignore" or text.startswith("summary:"):
        return IGNORED
    if text.lower() in known.fields:
        return Column("field", text.lower())
    # camelCase is split into words, and a list of allowed values in braces is dropped.
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z][a-z]{2})|\{.*", " ", unicodedata.normalize("NFKC", text))
    words = _WORD.findall(spaced)
    return (
        _explicit(text, known)
        or _amount(words)
        or _amount(_WORD.findall(_X_RAY_LINE.sub(r"\1\2 ", text)))
        or _plain(words)
        or _condition(words, known)
        or _gun(words, known)
        or _property(text, known)
        or (
            IGNORED
            if re.match(r"(sum|total)(?![a-z])", text, re.I) and _is_share(words[1:])
            else UNKNOWN
        )
    )


def name_and_unit(heading: str) -> tuple[str, str]:
    """A heading's two parts, for when it becomes a new property or condition."""
    if bracketed := _BRACKETED.fullmatch(heading[:MAX_HEADING_LENGTH]):
        return bracketed[1], bracketed[2]
    stem, _, last = heading.replace("_", " ").rpartition(" ")
    return (stem, UNITS[folded(last)]) if stem and folded(last) in UNITS else (heading, "")


def _is_share(words: list[str]) -> bool:
    return not words or "%" in UNITS.get(folded("".join(words)), "")


def _explicit(text: str, known: Known) -> Column | None:
    """`gun: North power [W]` and `property: time [s]`, for names that would be misread."""
    if not (match := _EXPLICIT.fullmatch(text)):
        return None
    role, subject, unit = (match[1] or "condition").lower(), match[3], match[4] or ""
    if role == "gun":
        gun, _, name = subject.rpartition(" ")
        column = _in_unit(_NAMES["gun"].get(name.lower()), gun, unit)
        return column if gun and column else UNKNOWN
    if match[4] is None and (bracketed := _BRACKETED.fullmatch(subject)):
        subject, unit = bracketed[1], bracketed[2]
    return _as_defined(role, subject, unit, known, (match[2] or "").lower())


def _in_unit(role: str | None, of: str, unit: str, hint: str = "") -> Column | None:
    """None unless the role can be in that unit."""
    proper = spelled(unit, ROLES[role].units) if role and unit else ""
    return Column(role, of, proper, hint) if role and proper is not None else None


def _endings(words: list[str]) -> Iterator[tuple[list[str], str]]:
    """Each way to read the last words, or none of them, as a unit."""
    yield words, ""
    for cut in range(max(1, len(words) - 4), len(words)):
        yield words[: cut - (words[cut - 1].lower() == "in")], "".join(words[cut:])


def _amount(words: list[str]) -> Column | None:
    lower = [word.lower() for word in words]
    technique = next((TECHNIQUES[word] for word in lower if word in TECHNIQUES), "")
    rest = [word for word in lower if word not in _NOMINAL | _FILLER and word not in TECHNIQUES]
    for name, others in ((rest[:1], rest[1:]), (rest[-1:], rest[:-1])):
        written = folded("".join(others))
        unit = UNITS.get(written) if others else "%"
        if name and unit in ("at%", "wt%", "%") and (found := species(name[0])):
            role = "nominal" if _NOMINAL.intersection(lower) else "amount"
            scale: Literal["", "percent", "fraction"] = (
                "fraction" if "frac" in written else "percent" if written else ""
            )
            return Column(role, found, "" if unit == "%" else unit, technique, scale)
    return None


def _plain(words: list[str]) -> Column | None:
    found = (
        _in_unit(_NAMES["plain"].get(folded("".join(name))), "", unit)
        for name, unit in _endings(words)
    )
    return next(filter(None, found), None)


def _condition(words: list[str], known: Known) -> Column | None:
    for stem, unit in _endings(words):
        key = folded("".join(stem))
        for name in known.conditions_by_heading.get(key, ()):
            defined = known.conditions[name]
            # The unit can be part of a condition's name, as in bias_v.
            is_implied = defined.type != "number" or (
                key == folded(name) != folded(known.plain_name(name))
            )
            bare = defined.heading_unit if is_implied else ""
            if (proper := spelled(unit, alike(defined.unit)) if unit else bare) is not None:
                return Column("condition", name, proper, defined.of or "")
    return None


def _gun(words: list[str], known: Known) -> Column | None:
    supply = next((word.lower() for word in words if word.upper() in ("DC", "RF")), "")
    for name, unit in _endings([word for word in words if word.lower() != supply]):
        splits = [(name[-1:], name[:-1]), (name[:1], name[1:])]
        is_power = spelled(unit, ("W", "kW"))
        for said, subject in [*splits, *([(["power"], name)] if is_power else [])]:
            role, gun = _NAMES["gun"].get("".join(said).lower()), _gun_name(subject, known)
            if role == "power_w" and gun == "W" and not unit and said != name[-1:]:
                continue  # "Power (W)" is in watts, and not of tungsten
            # A log of one gun has a plain "power", and says in "target" what was on it.
            is_of_any = folded("".join(subject)) in ("", "sputter", "sputtering", "gun", "target")
            is_named = gun or (is_of_any and role in ("power_w", "target"))
            if is_named and (column := _in_unit(role, gun, unit, supply)):
                return column
    return None


def _gun_name(words: list[str], known: Known) -> str:
    text = folded("".join(words))
    if named := [gun for gun in known.guns if text and folded(gun) == text]:
        return min(named)
    if _NUMBERED_GUN.fullmatch(text):
        return " ".join(words).title()
    if re.fullmatch("[1-9]", text):
        return f"G{text}"
    target = " ".join(word for word in words if word.lower() not in ("gun", "target"))
    if re.fullmatch(r"([A-Z][a-z]?\d*){2,}", target) and not (
        target.isupper() and target.isalpha()
    ):
        return target if all(map(species, re.findall("[A-Z][a-z]?", target))) else ""
    return "" if species(target) in _NEVER_A_TARGET else species(target)


def _property(text: str, known: Known) -> Column | None:
    """A property of the lab's, or anything else that comes with a unit."""
    text = _ERROR_AFTER_UNIT.sub(r" \2\1", text)
    splits = [(text, "")]
    if bracketed := _BRACKETED.fullmatch(text):
        splits.append((bracketed[1], bracketed[2]))
    splits += [(text[: gap.start()], text[gap.end() :]) for gap in re.finditer(r"[\s_/]+", text)]
    new = None
    for label, unit in splits:
        name = _UNCERTAINTY.sub("", label)
        role = "property" if name == label else "uncertainty"
        in_brackets = bracketed is not None and label == bracketed[1]
        if unit.islower() and not in_brackets and unit in UNITS:
            unit = UNITS[unit]  # as in coercivity_mt
        name = name if len(name) <= 3 else name.lower()
        is_unit = (in_brackets and not re.fullmatch(r"[\d.,\s]+", unit)) or folded(unit) in UNITS
        for spelling in (name, _DECORATION.sub("", name)):
            column = _as_defined(role, spelling, unit, known)
            defined = known.properties.get(column.of)
            if defined and (is_unit or not unit or column.unit == defined.unit):
                return column
        if unit and is_unit and not defined and not _DERIVED.match(name):
            # Tc (K) is a temperature, while Si(Net) is a count that belongs to an analysis.
            is_physical = "%" not in UNITS.get(folded(unit), "%")
            is_new = is_physical or not species(name)
            new = new or (_as_defined(role, name, unit, known) if is_new else None)
    return new


def _as_defined(role: str, name: str, unit: str, known: Known, stage: str = "") -> Column:
    """Spell a property or a condition, and its unit, as the lab does."""
    every = known.defined(role)
    same = (n for n, one in every.items() if folded(name) in map(folded, (n, *one.former_names)))
    name = name if name in every else next(same, name.strip())
    defined = every.get(name, Quantity())
    if defined.type != "number":
        return Column(role, name, defined.heading_unit, stage)
    usual = defined.unit
    swaps_milli_and_mega = {unit[:1], usual[:1]} == {"m", "M"} and unit[1:] == usual[1:]
    if unit and usual and folded(unit) == folded(usual) and not swaps_milli_and_mega:
        return Column(role, name, usual, stage)
    is_converted_here = role == "condition" and unit and usual
    return Column(
        role, name, (is_converted_here and spelled(unit, alike(usual))) or unit.strip(), stage
    )
