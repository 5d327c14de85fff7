"""Between the lab's films and conditions, and the rows of numbers that the search works on."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from statistics import median_low
from typing import Self

import numpy as np
from pydantic import BaseModel, Field

from alloyloop.errors import BadInput, within
from alloyloop.lab.definitions import conditions
from alloyloop.lab.definitions.conditions import folded
from alloyloop.lab.tables.definitions import Condition
from alloyloop.lab.tables.values import Conditions, ConditionValue
from alloyloop.learning.search.spec import (
    MAX_CONDITIONS,
    Candidate,
    PropertySpec,
    SearchedCondition,
)
from alloyloop.science.composition import Composition
from alloyloop.science.rows import film_of, normalised_rows, rows_of
from alloyloop.science.search.grid import Grid
from alloyloop.science.search.space import Axis, Candidates, Space

MAX_LEVELS = 10_000  # of one condition
MAX_HELD = 40  # conditions that are modelled but not searched
MAX_OTHER_CHOICES = 10  # of one condition, beside those searched; rarer ones count as one
#: At a gun's rate, each sets the other. So one cannot be held while the other is searched.
_FOLLOWS = {"thickness_nm": "duration_min", "duration_min": "thickness_nm"}


class Dimension(BaseModel):
    """A condition that the models tell apart."""

    name: str
    choices: list[ConditionValue] | None = Field(description="None for a number.")
    levels: list[ConditionValue] = Field(
        description="The choices on offer, or a number's two ends."
    )
    searched: bool
    held_at: ConditionValue | None = Field(
        None, description="Where the models predict if it is not searched. None is “not set”."
    )

    def number(self, value: ConditionValue | None) -> float:
        if value is None:
            return math.nan
        if self.choices is None:
            return float(value)
        if value in self.choices:
            return self.choices.index(value)
        return next((at for at, one in enumerate(self.choices) if folded(one) == folded(value)), -1)

    def value(self, number: float) -> ConditionValue:
        return number if self.choices is None else self.choices[int(number)]


class Dimensions(BaseModel):
    """The columns of a point: the elements, then the conditions."""

    elements: list[str]
    conditions: list[Dimension] = Field(default_factory=list)
    held: Conditions = Field(
        default_factory=dict, description="What all predictions assume, whether or not it varies."
    )
    not_modelled: list[str] = Field(
        default_factory=list, description="Conditions that vary, past the most that a model takes."
    )

    @classmethod
    def of(cls, spec: PropertySpec, seen: Sequence[Conditions], own: Sequence[int] = ()) -> Self:
        """`seen` holds each result's conditions, oldest first. All that vary are modelled.

        If `own` gives the places of some in `seen`, the held values are chosen from those alone.
        """
        seen = _as_modelled(spec, seen)
        counts: dict[str, Counter[ConditionValue]] = {}
        for one in seen:
            for name, value in one.items():
                counts.setdefault(name, Counter())[value] += 1
        searched = [_searched(spec, c, counts.pop(c.name, Counter())) for c in _listed_first(spec)]
        alike = [seen[at] for at in own] or seen
        complete = [one for one in alike if all(d.name in one for d in searched)]
        held = usual(complete or alike, counts)
        agreeing = {
            name: count[held[name]] if name in held else len(seen) - count.total()
            for name, count in counts.items()
        }
        varying = sorted((n for n in counts if agreeing[n] < len(seen)), key=agreeing.__getitem__)
        others = [_held(name, held.get(name), counts[name]) for name in varying[:MAX_HELD]]
        return cls(
            elements=spec.elements,
            conditions=searched + others,
            held=held,
            not_modelled=varying[MAX_HELD:],
        )

    def points_of(self, films: Sequence[Composition], settings: Sequence[Conditions]) -> np.ndarray:
        columns = [[d.number(one.get(d.name)) for one in settings] for d in self.conditions]
        return np.column_stack([rows_of(films, self.elements), *columns])

    def film(self, point: np.ndarray) -> Composition:
        return film_of(point[: len(self.elements)], self.elements)

    def searched(self, point: np.ndarray) -> Conditions:
        numbers = zip(self.conditions, point[len(self.elements) :].tolist(), strict=True)
        return {d.name: d.value(number) for d, number in numbers if d.searched}

    def space(self, spec: PropertySpec) -> Space:
        wanted = {one.name: one for one in spec.conditions}
        listed = [d for d in self.conditions if d.searched and _listing(spec, wanted[d.name])]
        axes = [
            Axis(
                _levels(wanted[d.name], d)
                if d.searched
                else np.array([d.number(d.held_at)], float),
                d.choices is not None,
                d.searched,
            )
            for d in self.conditions[len(listed) :]
        ]
        if not spec.candidates:
            return Space(Grid(spec.limits(), spec.step_at_percent or 1), axes)
        kept = [
            c
            for c in spec.candidates
            if all(_allows(wanted[d.name], c.conditions[d.name]) for d in listed)
        ]
        rows = self.points_of([c.at_percent for c in kept], [c.conditions for c in kept])
        shares, settings = np.hsplit(
            rows[:, : len(self.elements) + len(listed)], [len(self.elements)]
        )
        # A measured list sums to 100 only roughly, and is kept so that its rows can be recognised.
        in_percent = abs(shares.sum(axis=1, keepdims=True) - 100) <= 5
        rows = np.c_[np.where(in_percent, shares, normalised_rows(shares)), settings]
        return Space(Candidates(spec.limits(), rows, [d.choices is not None for d in listed]), axes)


def _as_modelled(spec: PropertySpec, seen: Sequence[Conditions]) -> list[Conditions]:
    """With one spelling for each word, and without what only follows a searched condition."""
    named = {one.name for one in spec.conditions}
    following = {_FOLLOWS[name] for name in named & _FOLLOWS.keys()} - named
    own = [(one.name, choice) for one in spec.conditions for choice in one.choices or ()]
    own += [pair for candidate in spec.candidates or () for pair in candidate.conditions.items()]
    spellings = {(name, folded(value)): value for name, value in own}
    return [
        {
            name: spellings.setdefault((name, folded(value)), value)
            for name, value in one.items()
            if name not in following
        }
        for one in seen
    ]


def usual(seen: Sequence[Conditions], names: Iterable[str]) -> Conditions:
    """A combination that the lab has used: the commonest value of each condition in turn, among
    the results that share those before it. Ties go to the latest, or to the middle number.

    The condition that most results agree on goes first, so that two films which happen to share
    a duration do not decide the rest.
    """
    agreeing = {n: max(Counter(one.get(n) for one in seen).values(), default=0) for n in names}
    found: Conditions = {}
    for name in sorted(agreeing, key=agreeing.__getitem__, reverse=True):
        counts = Counter(one.get(name) for one in reversed(seen))
        most = max(counts.values())
        tied = [value for value, count in counts.items() if count == most]
        numbers = [value for value in tied if isinstance(value, float)]
        value = median_low(numbers) if numbers else tied[0]
        seen = [one for one in seen if one.get(name) == value]
        if value is not None:
            found[name] = value
    return {name: found[name] for name in agreeing if name in found}


def check_conditions(known: Mapping[str, Condition], spec: PropertySpec) -> None:
    """Put the spec's conditions into the lab's own spellings, and complete them."""
    for at, candidate in enumerate(spec.candidates or []):
        with within(f"candidates.{at}"):
            candidate.conditions = conditions.checked(known, candidate.conditions, None)
            if (
                spec.candidates
                and candidate.conditions.keys() != spec.candidates[0].conditions.keys()
            ):
                raise BadInput("Give the same conditions for every candidate.", "conditions")
    named: set[str] = set()
    for at, wanted in enumerate(spec.conditions):
        with within(f"conditions.{at}"):
            defined = conditions.named(known, wanted.name)
            if defined.name in named:
                raise BadInput(f"{defined.label} is given twice.", "name")
            wanted.name = defined.name
            named.add(defined.name)
            _check_levels(defined, wanted, bool(_listing(spec, wanted)))
    listed = spec.candidates[0].conditions if spec.candidates else {}
    if _FOLLOWS.keys() <= named - listed.keys():
        message = "Search the thickness or the duration, not both, since each sets the other."
        raise BadInput(message, "conditions")
    spec.conditions += [SearchedCondition(name=name) for name in listed if name not in named]
    if len(spec.conditions) > MAX_CONDITIONS:
        raise BadInput(f"A search takes up to {MAX_CONDITIONS} conditions.", "conditions")


def _check_levels(defined: Condition, wanted: SearchedCondition, listed: bool) -> None:
    ends = {"min": wanted.min, "max": wanted.max}
    if any(given is not None for given in [*ends.values(), wanted.step]):
        if wanted.choices or defined.type != "number":
            raise BadInput(f"Give {defined.label} choices alone, with no range or step.", "choices")
    elif not listed and not wanted.choices:
        options: list[ConditionValue] = (
            [False, True] if defined.type == "yes_no" else [*(defined.choices or ())]
        )
        wanted.choices = options or None
    if wanted.choices:
        values = (conditions.value_of(defined, choice, "choices") for choice in wanted.choices)
        wanted.choices = list({folded(value): value for value in values}.values())
    elif not listed:
        if defined.type != "number":
            raise BadInput(f"List the values of {defined.label} to choose from.", "choices")
        for field, end in ends.items():
            if end is None:
                raise BadInput(f"Give {defined.label} a range and a step, or choices.", field)
            conditions.value_of(defined, end, field)
        if (span := (wanted.max or 0) - (wanted.min or 0)) > MAX_LEVELS * (wanted.step or 0):
            raise BadInput(f"Give a step of at least {span / MAX_LEVELS:g}.", "step")
        if 0 < span * (1 + 1e-9) < (wanted.step or 0):
            raise BadInput(f"Give a step of at most {span:g}, which is the whole range.", "step")


def _listing(spec: PropertySpec, wanted: SearchedCondition) -> Sequence[Candidate]:
    """The candidates, if they give this condition's values."""
    return (
        spec.candidates if spec.candidates and wanted.name in spec.candidates[0].conditions else ()
    )


def _listed_first(spec: PropertySpec) -> list[SearchedCondition]:
    return sorted(spec.conditions, key=lambda wanted: not _listing(spec, wanted))


def _searched(
    spec: PropertySpec, wanted: SearchedCondition, seen: Counter[ConditionValue]
) -> Dimension:
    listed = [candidate.conditions[wanted.name] for candidate in _listing(spec, wanted)]
    own = list(dict.fromkeys(wanted.choices or listed or [wanted.min or 0.0, wanted.max or 0.0]))
    choices = _choices([*own, *listed], seen)
    levels = own if choices else [min(own), max(own)]
    return Dimension(name=wanted.name, choices=choices, levels=levels, searched=True)


def _held(name: str, at: ConditionValue | None, seen: Counter[ConditionValue]) -> Dimension:
    choices = _choices([] if at is None else [at], seen)
    levels = choices or [min(seen), max(seen)]
    return Dimension(name=name, choices=choices, levels=levels, searched=False, held_at=at)


def _choices(
    own: Sequence[ConditionValue], seen: Counter[ConditionValue]
) -> list[ConditionValue] | None:
    values = list(
        dict.fromkeys([*own, *(value for value, _ in seen.most_common(MAX_OTHER_CHOICES))])
    )
    return values if any(isinstance(value, str | bool) for value in values) else None


def _levels(wanted: SearchedCondition, dimension: Dimension) -> np.ndarray:
    if wanted.choices:
        return np.sort([float(dimension.number(choice)) for choice in wanted.choices])
    low, step = wanted.min or 0, wanted.step or 1
    count = math.floor(((wanted.max or 0) - low) / step + 1e-9) + 1
    return np.array([round(float(f"{low + at * step:.12g}"), 15) for at in range(count)])


def _allows(wanted: SearchedCondition, value: ConditionValue) -> bool:
    if wanted.choices:
        return value in wanted.choices
    return isinstance(value, str) or wanted.holds(value)
