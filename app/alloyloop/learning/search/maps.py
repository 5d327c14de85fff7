"""Slices of a search's space: a binary line, a ternary, or a line along one condition."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from pydantic import Field

from alloyloop.errors import BadInput
from alloyloop.lab.definitions import conditions
from alloyloop.lab.definitions.conditions import ConditionsIn
from alloyloop.lab.fields import Alloy, Elements, Entry, Name
from alloyloop.lab.tables.definitions import Condition
from alloyloop.lab.tables.values import Conditions, ConditionValue
from alloyloop.learning.search.findings import Findings, Point
from alloyloop.learning.search.training_set import TRACE_AT_PERCENT, foreign_at_percent
from alloyloop.science.composition import Composition
from alloyloop.science.rows import film_of, normalised_rows, rows_of
from alloyloop.science.search.grid import Grid
from alloyloop.science.search.limits import Limits
from alloyloop.science.search.optimiser import REPEATS_AT_PERCENT

_STEP_AT_PERCENT = {2: 1, 3: 2}
_ALONG_A_CONDITION = 61  # points
_NEAR = 0.05  # of a condition's range, for a result to be shown on a slice


class SliceIn(Entry):
    elements: Elements = Field(
        default_factory=list, description="Two or three. By default, the best result's main three."
    )
    through: Alloy | None = Field(
        None,
        description="The other elements keep their shares in this alloy; by default, none. With "
        "`along`, it is the whole film; by default, the best result's.",
    )
    along: Name | None = Field(None, description="A condition to vary, in place of elements.")
    conditions: ConditionsIn = Field(
        default_factory=dict, description="By default as held, or else as in the best result."
    )


@dataclass(frozen=True)
class Slice:
    """Films with their settings, and the results that lie on the slice."""

    films: list[Composition]
    settings: list[Conditions]
    points: list[Point]


@dataclass(frozen=True)
class CompositionSlice(Slice):
    """`shares` and `point_shares` are those of `elements` among themselves."""

    elements: list[str]
    held: Composition
    shares: np.ndarray
    point_shares: np.ndarray


def settings_for(
    findings: Findings, known: Mapping[str, Condition], given: Conditions
) -> Conditions:
    """The modelled conditions at which to predict: as given, or else held, or the best result's."""
    given = conditions.checked(known, given, None, archived_too=True)
    modelled = {dimension.name: dimension for dimension in findings.conditions}
    for name, value in given.items():
        if name not in modelled and value != findings.held.get(name):
            raise BadInput(
                f"The results do not vary in {name}, so the model cannot tell its effect.",
                f"conditions.{name}",
            )
        if name in modelled and modelled[name].choices and modelled[name].number(value) < 0:
            raise BadInput(f"The model knows no {name} of “{value}”.", f"conditions.{name}")
    best = _best(findings)
    defaults = {
        name: best.conditions.get(name, one.levels[len(one.levels) // 2]) if best else one.levels[0]
        for name, one in modelled.items()
        if one.searched
    }
    return {n: v for n, v in (defaults | findings.held | given).items() if n in modelled}


def across_elements(findings: Findings, wanted: SliceIn, settings: Conditions) -> CompositionSlice:
    known, elements = findings.elements, wanted.elements or _main_elements(findings)
    if len(elements) not in _STEP_AT_PERCENT or len(set(elements) & set(known)) < len(elements):
        raise BadInput(f"Choose two or three different ones of {', '.join(known)}.", "elements")
    free = [known.index(element) for element in elements]
    held = _row(findings, wanted.through) if wanted.through else np.zeros(len(known))
    held[free] = 0
    if held.sum() > 90:
        raise BadInput(f"That alloy leaves no room for {', '.join(elements)}.", "through")
    shares = np.vstack(list(Grid(Limits(elements), _STEP_AT_PERCENT[len(elements)]).listed()))
    shares = shares[np.argsort(shares[:, 1], kind="stable")]
    at_percent = np.tile(held, (len(shares), 1))
    at_percent[:, free] = shares * (1 - held.sum() / 100)
    leeway = TRACE_AT_PERCENT + held / 10  # for a result to be shown on the slice
    points = [
        point
        for point in _made_so(findings, settings)
        if np.delete(abs(point.at_percent - held) <= leeway, free).all()
    ]
    near = np.reshape([point.at_percent for point in points], (-1, len(known)))[:, free]
    films = [film_of(row, known) for row in at_percent]
    return CompositionSlice(
        films,
        [settings] * len(films),
        points,
        elements,
        film_of(held, known),
        shares,
        normalised_rows(near),
    )


def along_condition(
    findings: Findings, name: str, through: Composition | None, settings: Conditions
) -> Slice:
    modelled = {dimension.name.casefold(): dimension for dimension in findings.conditions}
    if not (dimension := modelled.get(name.casefold())):
        names = ", ".join(one.name for one in findings.conditions)
        raise BadInput(f"Choose one of {names}." if names else "No condition varies.", "along")
    best = _best(findings)
    if not through and not best:
        raise BadInput("Say which alloy to predict for.", "through")
    row = _row(findings, through) if through else np.array(best and best.at_percent)
    values: list[ConditionValue] = (
        dimension.choices
        or np.unique(
            np.linspace(float(dimension.levels[0]), float(dimension.levels[-1]), _ALONG_A_CONDITION)
        ).tolist()
    )
    points = [
        point
        for point in _made_so(findings, settings, but=dimension.name)
        if dimension.name in point.conditions
        and abs(point.at_percent - row).max() <= REPEATS_AT_PERCENT
    ]
    along = [settings | {dimension.name: value} for value in values]
    return Slice([film_of(row, findings.elements)] * len(values), along, points)


def _made_so(findings: Findings, settings: Conditions, but: str = "") -> list[Point]:
    points = findings.points
    for one in findings.conditions:
        if one.name != but:
            leeway = 0 if one.choices else _NEAR * (float(one.levels[-1]) - float(one.levels[0]))
            own = [one.number(point.conditions.get(one.name)) for point in points]
            near = np.isclose(own, one.number(settings.get(one.name)), atol=leeway, equal_nan=True)
            points = [point for point, is_near in zip(points, near, strict=True) if is_near]
    return points


def _row(findings: Findings, film: Composition) -> np.ndarray:
    if foreign_at_percent(film, findings.elements):
        raise BadInput(f"This search knows only {', '.join(findings.elements)}.", "through")
    return normalised_rows(rows_of([film], findings.elements))[0]


def _best(findings: Findings) -> Point | None:
    """The latest on the front, or else the latest."""
    return max(reversed(findings.points), key=lambda point: point.on_front, default=None)


def _main_elements(findings: Findings) -> list[str]:
    front = [point.at_percent for point in findings.points if point.on_front]
    richness = np.reshape(front, (-1, len(findings.elements))).sum(axis=0)
    return [findings.elements[i] for i in np.argsort(-richness, kind="stable")[:3]]
