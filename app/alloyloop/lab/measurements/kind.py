"""What a kind of measurement has to provide. The kinds are listed in `measurements.kinds`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Generic, Literal, TypeVar, cast

from pydantic import BaseModel, Field
from sqlalchemy.orm import Session

from alloyloop.lab.definitions import conditions
from alloyloop.lab.definitions.conditions import ConditionsIn
from alloyloop.lab.fields import Entry, Line, Moment, Step
from alloyloop.lab.tables.base import Json
from alloyloop.lab.tables.definitions import ConditionOf
from alloyloop.lab.tables.samples import Grade
from alloyloop.lab.tables.values import Conditions, ConditionValue, PropertyValue
from alloyloop.science.composition import Composition

EarlierValues = Literal["replace", "keep", "ask"]


class MeasurementEntry(Entry):
    """What every kind takes. In an edit, a step, date, note or conditions left out are kept."""

    kind: str
    step: Step | None = Field(
        None,
        description="How many treatments the film had had; 0 is as deposited. By default, those "
        "dated up to `measured_at`, or else all of them.",
    )
    measured_at: Moment | None = None
    note: Line = ""
    conditions: ConditionsIn = Field(default_factory=dict)
    confirmed: bool = Field(False, description="It is right however odd it looks. Do not flag it.")
    earlier_values: EarlierValues | None = Field(
        None,
        description="For earlier values of the same quantity, state and conditions. `replace` "
        "archives them, `keep` averages with them as repeats, and `ask` gives 409. The default is "
        "`replace` on a computed sample and `keep` on any other.",
    )


E = TypeVar("E", bound=MeasurementEntry)
R = TypeVar("R", bound=BaseModel)
T = TypeVar("T")


class Lookups:
    """Reads the lab's definitions and settings once for a whole batch of entries."""

    def __init__(self, db: Session, editing: bool = False) -> None:
        self.db = db
        self.editing = editing  # an edit may keep a property or a condition that is now archived
        self._read: dict[object, object] = {}

    def once(self, read: Callable[[Session], T]) -> T:
        if read not in self._read:
            self._read[read] = read(self.db)
        return cast(T, self._read[read])

    def conditions(self, given: Mapping[str, ConditionValue], of: ConditionOf) -> Conditions:
        if not given:
            return {}
        return conditions.checked(self.once(conditions.by_name), given, of, self.editing)


@dataclass(slots=True)
class Measured(Generic[R]):
    """A measurement's own columns, whether or not it is stored yet."""

    kind: str
    name: str  # the technique, or the property
    entry: Json  # the kind's own fields as they were entered, in the units of the entry
    result: R  # what it comes to in the lab's units
    step: int = 0  # the state that it belongs to
    measured_at: datetime | None = None
    note: str = ""
    conditions: Conditions = field(default_factory=dict)
    confirmed: bool = False
    file_id: int | None = None

    @property
    def quantity(self) -> str:
        """What a message calls it."""
        if self.kind == "property":
            return self.name
        return self.kind if self.name == "other" else f"{self.name} {self.kind}"

    def columns(self) -> Json:
        columns = {name: getattr(self, name) for name in self.__slots__}
        return columns | {"result": self.result.model_dump()}


@dataclass(slots=True)
class Summary:
    """One state of a sample: what its measurements come to, and the conditions that led to it."""

    step: int = 0  # how many treatments it has had
    conditions: Conditions = field(default_factory=dict)
    at_percent: Composition | None = None  # the best reading, less other layers; or else nominal
    composition_source: str | None = None  # a technique, or "nominal"
    film: Composition | None = None  # the alloy that models learn from: `samples.films`
    film_grade: Grade | None = None
    film_flagged: bool = False  # the reading is implausible, or contradicts the run
    unintended: Composition | None = None  # O, N and C, in at.% of the reading
    contaminated: bool = False  # too much of those for its results to be the clean alloy's
    fwhm: float | None = None
    fwhm_error: float | None = None
    label: str | None = None
    properties: dict[str, PropertyValue] = field(default_factory=dict)
    confirmed: list[str] | None = None  # the kinds whose measurements someone has vouched for


@dataclass(frozen=True)
class MeasurementKind(Generic[E, R]):
    """Its form and its line on a page are the macros of `templates/measurements/<kind>.html`."""

    entry: type[E]
    result: type[R]
    evaluate: Callable[[Lookups, E], tuple[str, R]]  # gives the name and the result
    flags: Callable[[Measured[R]], list[str]]  # why one is implausible in itself
    # Fills in its part of a state's summary, from one measurement or more, oldest first.
    summarise: Callable[[Lookups, Sequence[Measured[R]], Summary], None]
    # A result in a few words, if repeats are averaged: a second one may then be a correction.
    averaged_as: Callable[[R], str] | None = None
    # Whether two repeats are so far apart that one of them must be a slip.
    contradicts: Callable[[Measured[R], Measured[R]], bool] | None = None
