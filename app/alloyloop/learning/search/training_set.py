"""The states of samples that bear on a search, wherever in the lab they came from."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field

import numpy as np
from sqlalchemy import Row, Select, func, select
from sqlalchemy.orm import Session, aliased

from alloyloop.lab.measurements.property_values import DERIVED_FROM
from alloyloop.lab.samples import films
from alloyloop.lab.samples.usable import STATES
from alloyloop.lab.storage.database import once_per_snapshot
from alloyloop.lab.tables.campaigns import Recommendation
from alloyloop.lab.tables.samples import Measurement, Sample
from alloyloop.lab.tables.steps import Layer
from alloyloop.lab.tables.values import Conditions, PropertyValue
from alloyloop.learning.search.dimensions import Dimensions
from alloyloop.learning.search.spec import SampleFilter, Source
from alloyloop.science.composition import Composition
from alloyloop.science.rows import normalised_rows
from alloyloop.science.search.outliers import outliers
from alloyloop.science.search.results import Results

# How much of other elements a film may hold: any film, and one that was meant to have none.
TRACE_AT_PERCENT = 0.5
DRIFT_AT_PERCENT = 5


@dataclass(slots=True)
class Observation:
    """A state's values under one set of measurement conditions."""

    state: Row
    film: Composition
    unintended: Composition  # O, N and C that are not among the campaign's elements
    conditions: Conditions  # the state's and the measurement's
    values: list[PropertyValue | None]

    @property
    def contaminated(self) -> bool:
        return films.is_contaminated(self.unintended)


@dataclass
class Found:
    """What `read` found, oldest first."""

    observations: list[Observation] = field(default_factory=list)
    calculated: list[Observation] = field(default_factory=list)  # for a measured search
    left_out: Counter[str] = field(default_factory=Counter)  # by cause


def states() -> Select:
    """Usable states, with what `why_not` needs and the pick that each follows."""
    own, pick = STATES.c, aliased(Recommendation)
    return (
        select(STATES, Layer.chamber_id, Sample.tags.label("root_tags"))
        .add_columns(func.coalesce(pick.origin_id, pick.id).label("pick_id"))
        .select_from(STATES)
        .outerjoin(Sample, Sample.id == own.root_id)
        .outerjoin(Layer, (Layer.sample_id == own.root_id) & (Layer.role == "film"))
        .outerjoin(pick, pick.id == own.recommendation_id)
    )


@once_per_snapshot
def _states_with(db: Session, names: frozenset[str]) -> list[Row]:
    entered = [*names, *(DERIVED_FROM[name] for name in names if name in DERIVED_FROM)]
    with_them = select(Measurement.sample_id).where(Measurement.name.in_(entered))
    query = states().where(STATES.c.sample_id.in_(with_them))
    found = db.execute(query.order_by(STATES.c.sample_id, STATES.c.step))
    return [state for state in found if not names.isdisjoint(state.properties)]


def read(
    db: Session,
    elements: Sequence[str],
    names: Sequence[str],
    source: Source,
    like: SampleFilter,
    gases: Set[str] = frozenset(),
) -> Found:
    """The states with any of these properties. A film may hold any amount of the `gases`."""
    found, own = Found(), set(elements)
    for state in _states_with(db, frozenset(names)):
        film = films.without(films.among(state, own) or {}, gases)
        reason = why_not(state, film, own.union(gases), source, like)
        if reason == "computed":
            found.calculated += _observations(state, film, own, names)
        elif reason:
            found.left_out[reason] += 1
        else:
            found.observations += _observations(state, film, own, names)
    return found


def foreign_at_percent(film: Mapping[str, float], elements: Iterable[str]) -> float:
    return 100 * sum(film[e] for e in film.keys() - elements) / sum(film.values())


def why_not(
    state: Row, film: Composition, elements: set[str], source: Source, like: SampleFilter
) -> str | None:
    if not film:
        return "with an implausible composition" if state.at_percent else "without a composition"
    if foreign := foreign_at_percent(film, elements):
        meant = state.nominal_at_percent and foreign_at_percent(state.nominal_at_percent, elements)
        if meant or foreign > (TRACE_AT_PERCENT if meant is None else DRIFT_AT_PERCENT):
            return "with other elements"
    tags = {tag.casefold() for tag in [*state.tags, *state.root_tags]}
    if any(tag.casefold() in tags for tag in like.without_tags):
        return "unlike in tags or conditions"
    if (state.process == "computed") != (source == "computed"):
        return "computed" if source == "measured" else "measured"
    substrate = state.conditions.get("substrate", "")
    alike = (
        all(tag.casefold() in tags for tag in like.with_tags)
        and like.process in (None, state.process)
        and like.chamber_id in (None, state.chamber_id)
        and (not like.substrate or like.substrate.casefold() == substrate.casefold())
        and like.temperature_c.holds(state.conditions.get("temperature_c"))
        and like.pressure_mtorr.holds(state.conditions.get("pressure_mtorr"))
    )
    return None if alike else "unlike in tags or conditions"


def results_of(observations: Sequence[Observation], dimensions: Dimensions, count: int) -> Results:
    """The numbers, with a column for each of `count` properties."""
    points = dimensions.points_of(
        [o.film for o in observations], [o.conditions for o in observations]
    )
    shares = points[:, : len(dimensions.elements)]
    shares[:] = normalised_rows(shares)
    held = [value for one in observations for value in one.values]
    values = np.array([one.number if one else np.nan for one in held]).reshape(-1, count)
    stated = np.array([(one and one.uncertainty) or 0.0 for one in held]).reshape(values.shape)
    # A flagged analysis may put the film in the wrong place, where its value is as good as
    # another film's.
    flagged = [o.state.film_flagged and o.state.film_grade != "nominal" for o in observations]
    for column, uncertainties in zip(values.T, stated.T, strict=True):
        if len(known := column[~np.isnan(column)]):
            spread = np.subtract(*np.percentile(known, [75, 25]))
            uncertainties[flagged] = np.maximum(uncertainties[flagged], spread)
    return Results(points, values, stated)


def set_outliers_aside(
    observations: list[Observation], dimensions: Dimensions, names: Sequence[str]
) -> dict[int, str]:
    """Take implausible values out of the list, and say why by sample. What was derived from such
    a value goes with it."""
    results, reasons = results_of(observations, dimensions, len(names)), dict[int, str]()
    for at, name in enumerate(names):
        confirmed = np.array([bool((v := o.values[at]) and v.confirmed) for o in observations])
        values = results.values[:, at]
        for row, usual in outliers(
            results.points, len(dimensions.elements), values, confirmed
        ).items():
            one, factor = observations[row], abs(values[row]) / usual
            times = float(f"{max(factor, 1 / factor):.1g}")
            reasons.setdefault(
                one.state.sample_id,
                f"Its {name} of {values[row]:g} is about {times:,g} times "
                f"{'larger' if factor > 1 else 'smaller'} than that of the most similar samples, "
                f"{usual:.3g}. Property campaigns leave it out until it is confirmed or corrected.",
            )
            is_source = name in (*DERIVED_FROM.values(), *DERIVED_FROM)
            one.values = [
                None if other == name or (is_source and value and value.derived) else value
                for other, value in zip(names, one.values, strict=True)
            ]
    observations[:] = [one for one in observations if any(one.values)]
    return reasons


def at_the_usual_settings(
    observations: list[Observation], names: Sequence[str] | None = None
) -> list[Observation]:
    """For each property, its values at its commonest settings of these conditions, or of all.
    This is for uses that model no conditions, since values at other settings are not repeats."""
    keys = [
        frozenset((n, x) for n, x in one.conditions.items() if names is None or n in names)
        for one in observations
    ]
    for at in range(len(observations[0].values) if observations else 0):
        counts = Counter(key for key, one in zip(keys, observations, strict=True) if one.values[at])
        usual = max(counts, key=counts.__getitem__, default=None)
        for key, one in zip(keys, observations, strict=True):
            one.values[at] = one.values[at] if key == usual else None
    return [one for one in observations if any(one.values)]


def _observations(
    state: Row, film: Composition, elements: set[str], names: Sequence[str]
) -> Iterator[Observation]:
    """One for each set of measurement conditions. A value that states only some of a set, or none,
    joins it: a hardness goes with the resistivity at 10 K and with that at 300 K."""
    unintended = {e: x for e, x in (state.unintended or {}).items() if e not in elements}
    own = state.conditions
    if "thickness" in names:  # the result cannot also be its own cause
        own = {name: value for name, value in own.items() if name != "thickness_nm"}
    by_name = [
        {frozenset((v.conditions or {}).items()): v for v in held.under_each_condition()}
        if (held := state.properties.get(name))
        else {}
        for name in names
    ]
    keys = list(dict.fromkeys(key for values in by_name for key in values))
    for key in keys:
        wider = [other for other in keys if key < other]
        # It needs no row of its own if each of its values has joined a wider set.
        if all(any(other not in values for other in wider) for values in by_name if key in values):
            continue
        joined = [
            values[max(fitting, key=len)] if (fitting := [k for k in values if k <= key]) else None
            for values in by_name
        ]
        yield Observation(state, film, unintended, own | dict(sorted(key)), joined)
