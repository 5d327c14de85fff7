"""The conditions that the lab has defined, and values of them."""

import math
from collections.abc import Mapping
from typing import Annotated, NamedTuple, Self

from pydantic import BeforeValidator, Field, StrictBool, model_validator
from sqlalchemy.orm import Session

from alloyloop.errors import BadInput
from alloyloop.lab.definitions import lookup
from alloyloop.lab.fields import Line, Name
from alloyloop.lab.tables.definitions import Condition, ConditionOf, ConditionType
from alloyloop.lab.tables.values import Conditions, ConditionValue


class _BuiltIn(NamedTuple):
    of: ConditionOf
    title: str
    unit: str = ""
    minimum: float = -math.inf
    type: ConditionType = "number"


_ABSOLUTE_ZERO_C = -273.15
_TINY = 1e-9  # for what has to be above zero
BUILT_IN = {
    "pressure_mtorr": _BuiltIn("deposition", "Pressure", "mTorr", _TINY),
    "duration_min": _BuiltIn("deposition", "Duration", "min", _TINY),
    "temperature_c": _BuiltIn("deposition", "Substrate temperature", "°C", _ABSOLUTE_ZERO_C),
    "substrate": _BuiltIn("deposition", "Substrate", type="text"),
    "rotation": _BuiltIn("deposition", "Rotation", type="yes_no"),
    "thickness_nm": _BuiltIn("deposition", "Thickness", "nm", _TINY),
    "ar_flow_sccm": _BuiltIn("deposition", "Ar flow", "sccm", 0),
    "n2_flow_sccm": _BuiltIn("deposition", "N₂ flow", "sccm", 0),
    "o2_flow_sccm": _BuiltIn("deposition", "O₂ flow", "sccm", 0),
    "anneal_temperature_c": _BuiltIn("treatment", "Anneal temperature", "°C", _ABSOLUTE_ZERO_C),
    "anneal_duration_min": _BuiltIn("treatment", "Anneal duration", "min", 0),
    "measurement_temperature_k": _BuiltIn("measurement", "Measurement temperature", "K", 0),
}
#: The element that each reactive gas gives.
REACTIVE_FLOWS = {"n2_flow_sccm": "N", "o2_flow_sccm": "O"}
#: Conditions of a state that nobody enters. They are text, worked out from its steps.
DERIVED = {"treatments": "Treatments", "stack": "Stack"}
_ANSWERS = {"yes": True, "true": True, "1": True, "no": False, "false": False, "0": False}


def _without_blanks(given: object) -> object:
    if isinstance(given, dict):
        return {name: value for name, value in given.items() if value not in (None, "")}
    return given


ValueIn = StrictBool | Annotated[float, Field(strict=True, ge=-1e30, le=1e30)] | Line
ConditionsIn = Annotated[
    dict[Name, ValueIn], Field(max_length=100), BeforeValidator(_without_blanks)
]


class ConditionIn(lookup.DefinitionIn):
    of: ConditionOf
    type: ConditionType | None = Field(None, description="By default a number, or a choice.")
    title: Name | None = Field(None, description="What pages call it. By default, its name.")

    @model_validator(mode="after")
    def _has_a_type(self) -> Self:
        self.type = self.type or ("choice" if self.choices else "number")
        if (self.type == "choice") != bool(self.choices):
            raise BadInput("A choice needs a list of choices, and nothing else has one.", "choices")
        return self


class Split(NamedTuple):
    deposition: Conditions
    treatment: Conditions
    measurement: Conditions


def every(db: Session, of: ConditionOf | None = None) -> list[Condition]:
    """Those that are not archived."""
    return [defined for defined in lookup.every(db, Condition) if of in (None, defined.of)]


def by_name(db: Session) -> dict[str, Condition]:
    return lookup.by_name(db, Condition)


def named(known: Mapping[str, Condition], name: str, field: str = "name") -> Condition:
    return lookup.named(known, name, "condition", field)


def define(db: Session, entry: ConditionIn) -> Condition:
    check_not_derived(entry.name)
    return lookup.define(db, Condition(**dict(entry)), same_in=("unit", "choices", "of", "type"))


def check_not_derived(name: str) -> None:
    if name.casefold() in DERIVED:
        raise BadInput(
            f"“{name}” is worked out from a sample's steps. Choose another name.", "name"
        )


def define_built_in(db: Session) -> None:
    known = by_name(db)
    for name, (of, title, unit, _, type) in BUILT_IN.items():
        if name not in known:
            define(db, ConditionIn(name=name, unit=unit, of=of, type=type, title=title))


def checked(
    known: Mapping[str, Condition],
    given: Mapping[str, ConditionValue],
    of: ConditionOf | None,
    archived_too: bool = False,
) -> Conditions:
    """The values, under the lab's own spellings. With no `of`, any condition may be among them."""
    values: Conditions = {}
    for name, value in given.items():
        field = f"conditions.{name}"
        defined = named(known, name, field)
        if not archived_too:
            lookup.check_live(defined, field)
        if of and defined.of != of:
            raise BadInput(f"“{defined.name}” is a condition of a {defined.of}, not a {of}.", field)
        if defined.name in values:
            raise BadInput(f"“{defined.name}” is given twice.", field)
        values[defined.name] = value_of(defined, value, field)
    return values


def value_of(defined: Condition, value: ConditionValue, field: str) -> ConditionValue:
    if defined.type == "yes_no":
        answer = value if isinstance(value, bool) else _ANSWERS.get(lookup.as_text(value).lower())
        if answer is None:
            raise BadInput(f"{defined.label} is yes or no.", field)
        return answer
    if isinstance(value, bool):
        raise BadInput(f"{defined.label} is not a yes or no.", field)
    if defined.type == "text":
        return lookup.as_text(value)
    value = lookup.number_or_choice(defined, value, field)
    built_in = BUILT_IN.get(defined.name)
    if built_in and isinstance(value, float) and value < built_in.minimum:
        limit = "above 0" if built_in.minimum == _TINY else f"at least {built_in.minimum:g}"
        raise BadInput(f"{defined.label} must be {limit} {defined.unit}.", field)
    return value


def number(values: Mapping[str, ConditionValue], name: str) -> float | None:
    value = values.get(name)
    return None if value is None or isinstance(value, str) else float(value)


def folded(value: ConditionValue | None) -> ConditionValue | None:
    """For comparing values: the substrate “si” is “Si”."""
    return value.casefold() if isinstance(value, str) else value


def split(known: Mapping[str, Condition], values: Mapping[str, ConditionValue]) -> Split:
    """A state's or a pick's conditions that can be entered, by the step that they belong to."""
    parts = Split({}, {}, {})
    for name, value in enterable(known, values).items():
        getattr(parts, known[name.casefold()].of)[name] = value
    return parts


def enterable(known: Mapping[str, Condition], values: Mapping[str, ConditionValue]) -> Conditions:
    """Without the derived conditions and the archived ones."""
    defined = ((known.get(name.casefold()), value) for name, value in values.items())
    return {one.name: value for one, value in defined if one and one.state != "archived"}
