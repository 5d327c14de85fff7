"""What a property campaign wants."""

import math
import re
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_serializer, model_validator
from typing_extensions import TypedDict

from alloyloop.errors import BadInput
from alloyloop.lab.campaigns.campaigns import Spec
from alloyloop.lab.definitions.conditions import REACTIVE_FLOWS, ConditionsIn, ValueIn
from alloyloop.lab.fields import (
    Alloy,
    Amount,
    Element,
    Elements,
    Entry,
    Id,
    Name,
    Number,
    Positive,
)
from alloyloop.lab.samples.entries import Tags
from alloyloop.lab.tables.values import Conditions
from alloyloop.science.composition import Composition
from alloyloop.science.glass.evidence import Process
from alloyloop.science.search.limits import Limits, Ratio
from alloyloop.science.search.results import Constraint, Goal, Objective

MAX_ELEMENTS = 12
MAX_CONDITIONS = 10
MAX_CANDIDATES = 20_000

Share = Annotated[Amount, Field(le=100)]
Source = Literal["measured", "computed"]

SPIN_HALL = {
    "kind": "property",
    "name": "Spin Hall effect in Ta-Nb-Hf-Zr-Ti",
    "elements": ["Ta", "Nb", "Hf", "Zr", "Ti"],
    "step_at_percent": 1,
    "batch_size": 10,
    "objectives": [{"property": "shc", "goal": "max_abs"}, {"property": "sha", "goal": "max_abs"}],
    "source": "computed",
    "phase": "bcc",
}


class ObjectiveIn(Entry):
    property: Name
    goal: Goal
    target: Number | None = Field(None, description="The value to hit, in the property's unit.")

    @model_validator(mode="after")
    def _target_goes_with_its_goal(self) -> Self:
        if self.goal == "target" and self.target is None:
            raise BadInput("Give the value to hit.", "target")
        if self.goal != "target" and self.target is not None:
            raise BadInput("Only the goal of hitting a value takes a target.", "target")
        return self

    def objective(self) -> Objective:
        return Objective(self.goal, self.target or 0.0)


class Interval(Entry):
    min: Number | None = None
    max: Number | None = None

    @model_validator(mode="after")
    def _is_in_order(self) -> Self:
        if self.min is not None and self.max is not None and self.min > self.max:
            raise BadInput(f"The least, {self.min:g}, is above the most, {self.max:g}.", "min")
        return self

    def holds(self, value: float | None) -> bool:
        """A value that was not logged is not known to be in range."""
        if value is None:
            return self.min is None and self.max is None
        return (self.min is None or self.min <= value) and (self.max is None or value <= self.max)


class Bounds(Interval):
    min: Share = 0
    max: Share = 100


class _Limit(Interval):
    @model_validator(mode="after")
    def _has_an_end(self) -> Self:
        if self.min is None and self.max is None:
            raise BadInput("Give the least value, the most, or both.", "max")
        return self


class PropertyLimit(_Limit):
    """A property must stay within these values, in its own unit."""

    property: Name

    def constraint(self) -> Constraint:
        low, high = self.min, self.max
        return Constraint(-math.inf if low is None else low, math.inf if high is None else high)


class Combination(_Limit):
    """The sum of `elements` in at.% or, with `over`, its ratio to the sum of those."""

    elements: Elements = Field(min_length=1)
    over: Elements = Field(default_factory=list)
    min: Amount | None = None
    max: Amount | None = None

    @model_validator(mode="after")
    def _can_be_met(self) -> Self:
        if not self.over and (self.min or 0) > 100:
            raise BadInput("A sum is in at.%, so it cannot be over 100.", "min")
        if set(self.over) == set(self.elements):
            raise BadInput("A sum divided by itself is always 1.", "over")
        return self

    def ratio(self, every_element: list[str]) -> Ratio:
        low, high = (end and end / (1 if self.over else 100) for end in (self.min, self.max))
        return Ratio(self.elements, self.over or every_element, low, high)


def _listed(given: object) -> object:
    """A form's one field. Commas part it only if no semicolon does, since 2,5 may be a number.

    `300 400` and `300,400` may be one number too.
    """
    if not isinstance(given, str):
        return given
    if re.fullmatch(r"[-\d\s.,]+", given) and re.search(r"\d\s+-?\d|[1-9]\d*,\d\d|,\d+,", given):
        raise BadInput("Put a semicolon between the values, as in 300; 400; 450.5.")
    return [item for item in re.split(";" if ";" in given else r",(?!\d)", given) if item.strip()]


class SearchedCondition(Interval):
    """Give `min`, `max` and `step`, or `choices`. A single choice holds the condition fixed.

    The name alone takes all of a choice's options, or the values that the candidates have.
    """

    name: Name
    step: Positive | None = None
    choices: Annotated[list[ValueIn], BeforeValidator(_listed)] | None = Field(
        None, min_length=1, max_length=100
    )


class WithConditions(TypedDict):
    at_percent: Composition
    conditions: Conditions


class Candidate(Entry):
    """One with no conditions is written, and comes back, as its composition alone."""

    at_percent: Alloy
    conditions: ConditionsIn = Field(default_factory=dict)

    @model_serializer
    def _as_written(self) -> Composition | WithConditions:
        if not self.conditions:
            return self.at_percent
        return WithConditions(at_percent=self.at_percent, conditions=self.conditions)


def _as_candidate(given: object) -> object:
    in_full = isinstance(given, dict) and ("at_percent" in given or "conditions" in given)
    return given if in_full else {"at_percent": given}


CandidateIn = Annotated[
    Candidate, BeforeValidator(_as_candidate, json_schema_input_type=Candidate | Composition | str)
]


class SampleFilter(Entry):
    """Which samples are alike enough to learn from. A spot has its wafer's tags and run."""

    with_tags: Tags = Field(default_factory=list, description="It has all of these.")
    without_tags: Tags = Field(default_factory=list, description="It has none of these.")
    process: Process | None = None
    chamber_id: Id | None = None
    substrate: Name | None = None
    temperature_c: Interval = Interval()
    pressure_mtorr: Interval = Interval()


class PropertySpec(Spec):
    kind: Literal["property"]
    elements: Elements
    objectives: list[ObjectiveIn] = Field(min_length=1, max_length=3)
    conditions: list[SearchedCondition] = Field(default_factory=list, max_length=MAX_CONDITIONS)
    step_at_percent: Positive | None = Field(None, description="1 unless there are candidates.")
    candidates: list[CandidateIn] | None = Field(
        None, min_length=1, max_length=MAX_CANDIDATES, fail_fast=True
    )
    bounds: dict[Element, Bounds] = Field(default_factory=dict, max_length=MAX_ELEMENTS)
    combinations: list[Combination] = Field(default_factory=list, max_length=10)
    property_limits: list[PropertyLimit] = Field(default_factory=list, max_length=5)
    smallest_share_at_percent: Share = Field(0, description="Of any element that is present.")
    fewest_elements: int | None = Field(None, ge=1, le=MAX_ELEMENTS)
    most_elements: int | None = Field(None, ge=1, le=MAX_ELEMENTS)
    batch_size: int = Field(5, ge=1, le=50)
    strategy: Literal["default", "paper"] = "default"
    source: Source = "measured"
    phase: Name | None = Field(None, description="The structure that the calculations assume.")
    learn_from: SampleFilter = SampleFilter()
    chamber_id: Id | None = Field(None, description="Pick only films that this chamber can make.")
    least_glass_percent: Share | None = Field(
        None, description="Pick only films with at least this chance of being a glass."
    )

    @model_validator(mode="before")
    @classmethod
    def _bounds_name_each_element_once(cls, given: object) -> object:
        bounds = given.get("bounds") if isinstance(given, dict) else None
        if isinstance(bounds, dict) and len({e.strip().casefold() for e in bounds}) < len(bounds):
            raise BadInput("An element has two sets of bounds.", "bounds")
        return given

    @model_validator(mode="after")
    def _is_a_search(self) -> Self:
        listed = self.candidates or []
        has_conditions = bool(self.conditions or (listed and listed[0].conditions))
        if not 2 - has_conditions <= len(set(self.elements)) == len(self.elements) <= MAX_ELEMENTS:
            raise BadInput(
                f"Give 2 to {MAX_ELEMENTS} elements, each once. One is enough if conditions vary.",
                "elements",
            )
        if listed and self.step_at_percent:
            raise BadInput("Give a step or candidates, not both.", "step_at_percent")
        for field, named in {
            "bounds": set(self.bounds),
            "candidates": {e for one in listed for e, share in one.at_percent.items() if share},
            "combinations": {e for one in self.combinations for e in one.elements + one.over},
        }.items():
            if strangers := sorted(named - set(self.elements)):
                raise BadInput(f"{strangers[0]} is not one of the campaign's elements.", field)
        if (self.fewest_elements or 1) > min(
            self.most_elements or MAX_ELEMENTS, len(self.elements)
        ):
            raise BadInput("That is more elements than a film may have.", "fewest_elements")
        if self.strategy == "paper" and (has_conditions or self.property_limits):
            raise BadInput(
                "The paper's strategy knows no conditions and no limits on a property.", "strategy"
            )
        if self.source == "computed" and self.learn_from.process:
            raise BadInput("Computed values come from no process.", "learn_from.process")
        return self

    @property
    def properties(self) -> list[str]:
        """Those of the objectives, then those of the limits. One may be in both."""
        return [one.property for one in self.objectives] + [
            limit.property for limit in self.property_limits
        ]

    @property
    def gases(self) -> set[str]:
        """N or O, if its flow is searched in place of its share."""
        named = {one.name for one in self.conditions}
        named.update(*(one.conditions for one in (self.candidates or [])[:1]))
        return {gas for name, gas in REACTIVE_FLOWS.items() if name in named} - set(self.elements)

    def limits(self) -> Limits:
        return Limits(
            self.elements,
            {element: (within.min, within.max) for element, within in self.bounds.items()},
            self.smallest_share_at_percent,
            self.most_elements,
            self.fewest_elements or 1,
            [combination.ratio(self.elements) for combination in self.combinations],
        )
