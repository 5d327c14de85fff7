"""What the reader is told of the lab."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, NamedTuple

from pydantic import BaseModel

from alloyloop.formats.samples.units import NON_UNITS, folded
from alloyloop.formats.samples.vocabulary import CONDITION_HEADINGS, ValueType

Stage = Literal["deposition", "treatment", "measurement"]


class Quantity(NamedTuple):
    """A property, a condition or a field."""

    unit: str = ""
    choices: tuple[str, ...] = ()
    of: Stage | None = None  # None for a property
    type: ValueType = "number"
    former_names: tuple[str, ...] = ()

    @property
    def heading_unit(self) -> str:
        return NON_UNITS.get(self.type, self.unit)


def field_heading(kind: str, name: str) -> str:
    return f"{kind}: {name}"


class SavedMapping(BaseModel):
    id: int
    name: str
    headings: list[str]
    mapping: dict[str, str]


@dataclass(frozen=True)
class Known:
    """What the lab already calls things."""

    properties: Mapping[str, Quantity] = field(default_factory=dict)
    conditions: Mapping[str, Quantity] = field(default_factory=dict)
    guns: frozenset[str] = frozenset()
    samples: frozenset[str] = frozenset()  # their names, case-folded
    mappings: Sequence[SavedMapping] = ()  # newest last
    # Of the kinds of measurement that have no roles of their own, by `field_heading`.
    fields: Mapping[str, Quantity] = field(default_factory=dict)

    def defined(self, role: str) -> Mapping[str, Quantity]:
        if role == "field":
            return self.fields
        return self.conditions if role == "condition" else self.properties

    def plus(self, new: "Known") -> "Known":
        return replace(
            self,
            properties={**self.properties, **new.properties},
            conditions={**self.conditions, **new.conditions},
        )

    def plain_name(self, condition: str) -> str:
        """`bias` for `bias_v`, since a heading gives the unit in brackets."""
        if condition in CONDITION_HEADINGS:
            return CONDITION_HEADINGS[condition][0]
        stem, _, last = condition.rpartition("_")
        unit = self.conditions.get(condition, Quantity()).unit
        is_unit = stem and unit and folded(last) in (folded(unit), folded(unit).removeprefix("deg"))
        return stem.replace("_", " ") if is_unit else condition

    @cached_property
    def conditions_by_heading(self) -> Mapping[str, list[str]]:
        """By the folded heading without its unit. The lab's own names come first."""
        names = defaultdict(list)
        for name in sorted(self.conditions, key=CONDITION_HEADINGS.__contains__):
            others = CONDITION_HEADINGS.get(name, ("", ""))[1].split()
            own = (name, self.plain_name(name), *self.conditions[name].former_names)
            # "thickness (nm)" is the measured property, and not the layer's intended thickness.
            for heading in {*map(folded, own), *others} - {"thicknessnm"}:
                names[heading].append(name)
        return dict(names)
