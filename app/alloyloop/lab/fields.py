"""The kinds of value that entries are made of, checked the same way for pages, REST and files."""

import re
from collections.abc import Callable
from datetime import datetime, timedelta
from typing import Annotated

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
    WrapValidator,
)

from alloyloop.errors import BadInput
from alloyloop.formats.numbers import decimal_mark, number
from alloyloop.lab import time_zone
from alloyloop.lab.tables.base import LARGEST_ID, now
from alloyloop.science.composition import Composition, parse_formula
from alloyloop.science.elements import ATOMIC_MASS, symbol


class Entry(BaseModel):
    """An unknown field is refused, so that a misspelt one is not silently lost."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, str_strip_whitespace=True)


def _typed_number(value: object) -> object:
    if type(value) is float:
        return value
    if isinstance(value, bool):
        raise BadInput("This must be a number.")
    if isinstance(value, str):
        return number(value, decimal_mark([value], "" if "," in value else "."))
    return value


def _not_vanishing(value: float) -> float:
    if value < 1e-9:  # dividing by it would overflow
        raise BadInput(f"{value:g} is too small to be real.")
    return value


def _moment(given: object, parse: Callable[[object], datetime]) -> datetime:
    """In UTC. Without an offset it is the lab's time, and a bare date is the lab's noon."""
    if isinstance(given, int | float) or (isinstance(given, str) and "-" not in given):
        raise BadInput("Write the date as 2027-01-31, or with a time as 2027-01-31T14:30+01:00.")
    moment = parse(given)
    if not 1971 <= moment.year <= 2200:
        raise BadInput("The year must be between 1971 and 2200.")
    is_bare_date = re.fullmatch(r"\d{4}-\d\d-\d\d", str(given))
    utc = time_zone.noon(moment.date()) if is_bare_date else time_zone.in_utc(moment)
    if utc > now() + timedelta(days=1):  # a day allows for any time zone
        raise BadInput(f"{moment:%Y-%m-%d} is in the future. Check the date.")
    return utc


def _from_formula(value: object) -> object:
    return parse_formula(value) if isinstance(value, str) else value


def comma_separated(given: object) -> object:
    """A list, as a form's one field gives it."""
    return [item for item in given.split(",") if item.strip()] if isinstance(given, str) else given


def _symbols(given: object) -> list[str]:
    """`Ti Fe`, `ti,fe`, `Ti-Fe` and `TiFe` all name the same two elements."""
    text = " ".join(map(str, given)) if isinstance(given, list) else str(given)
    return re.findall(
        r"[^\s,;-]+", re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", " ", text)
    )


def _by_element(amounts: dict[str, float]) -> Composition:
    is_spelt = amounts.keys() <= ATOMIC_MASS.keys()
    proper = amounts if is_spelt else {symbol(element): x for element, x in amounts.items()}
    if len(proper) < len(amounts):
        raise BadInput("An element is given twice.")
    if not proper or max(proper.values()) <= 1e-9:
        raise BadInput("A composition needs at least one element above zero.")
    return proper


_NO_NUL = r"^[^\x00]*$"  # PostgreSQL cannot store it
_TYPED = BeforeValidator(_typed_number)

Id = Annotated[int, Field(ge=1, le=LARGEST_ID)]
Step = Annotated[int, Field(ge=0, le=10_000)]  # a count of treatments
Number = Annotated[float, Field(ge=-1e30, le=1e30), _TYPED]
Amount = Annotated[float, Field(ge=0, le=1e9), _TYPED]
Positive = Annotated[float, Field(gt=0, le=1e9), _TYPED, AfterValidator(_not_vanishing)]
Moment = Annotated[datetime, WrapValidator(_moment)]

Name = Annotated[str, StringConstraints(min_length=1, max_length=200, pattern=_NO_NUL)]
Line = Annotated[str, StringConstraints(max_length=500, pattern=_NO_NUL)]
Prose = Annotated[str, StringConstraints(max_length=20_000, pattern=_NO_NUL)]

Element = Annotated[str, AfterValidator(symbol)]
Elements = Annotated[list[Element], Field(max_length=118), BeforeValidator(_symbols)]
Amounts = Annotated[dict[str, Amount], Field(max_length=118), AfterValidator(_by_element)]
Alloy = Annotated[
    Amounts, BeforeValidator(_from_formula, json_schema_input_type=dict[str, float] | str)
]
