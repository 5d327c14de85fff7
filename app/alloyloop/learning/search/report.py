"""A property campaign's part of its report."""

from collections.abc import Iterator, Mapping

import numpy as np
from sqlalchemy.orm import Session

from alloyloop.lab.definitions import conditions, properties
from alloyloop.lab.tables.campaigns import Campaign
from alloyloop.lab.tables.chambers import Chamber
from alloyloop.learning.reports.parts import (
    MAX_BEST,
    Comparison,
    FollowedPick,
    Method,
    Quantity,
    ReportPart,
    Result,
)
from alloyloop.learning.search.campaign_data import UNINTENDED, CampaignData
from alloyloop.learning.search.predictions import PropertyPrediction
from alloyloop.learning.search.spec import Interval, ObjectiveIn, PropertySpec, SampleFilter
from alloyloop.science.rows import film_of

_SPIN_HALL_PAPER = (
    "Bayesian optimization with active learning of Ta-Nb-Hf-Zr-Ti system for spin transport "
    "properties"
)
_MODEL = (
    "Each property is modelled by a Gaussian process with a rational quadratic kernel and a linear "
    "trend, on a robust scale, as a function of the composition and of any conditions that vary."
)
_METHODS = {
    "default": Method(
        "Bayesian optimiser",
        f"{_MODEL} The first picks spread over the space. Each later one has the highest expected "
        "hypervolume improvement, which for one objective is expected improvement, weighted by "
        "its chance of meeting any limits on a property. The loop follows the study cited below.",
        [_SPIN_HALL_PAPER],
    ),
    "paper": Method(
        "upper-confidence-bound optimiser",
        "It follows the study cited below. "
        "Ten compositions are drawn at random. Each objective then gets a Gaussian process with a "
        "spectral delta kernel, and their upper confidence bounds are summed with weights. Half of "
        "a round is picked at β = 0.01, and half at β = 100. The predictions listed come from "
        f"another model. {_MODEL}",
        [_SPIN_HALL_PAPER],
    ),
}


def report(db: Session, campaign: Campaign, spec: PropertySpec) -> ReportPart:
    """Its results are those that it learns from."""
    data, units = CampaignData.read(db, campaign, spec), properties.units(db)
    goals = {one.property: one.goal for one in spec.objectives}
    quantities = [
        Quantity(name, units[name], "objective" if goal else "other", goal == "max_abs")
        for name in dict.fromkeys(spec.properties)
        for goal in [goals.get(name)]
    ]
    results = list(_results(data, quantities))
    best, best_means = _best(data)
    sought = " and ".join(_goal(one, units[one.property]) for one in spec.objectives)
    notes = [f"Results {why}, which are not listed: {n:,}." for why, n in data.left_out.items()]
    if spec.source == "computed":
        phase = spec.phase or "an assumed structure"
        notes.append(f"The values are computed for {phase}, which a sputtered film may not have.")
    return ReportPart(
        aim=f"Find {sought} in {'-'.join(spec.elements)}, from {spec.source} values.",
        limits=[*_space(db, spec, units), *_samples(db, spec.learn_from)],
        quantities=quantities,
        measurement_kind="property",
        results=results,
        best=[results[row] for row in best],
        best_means=best_means,
        method=_METHODS[spec.strategy],
        notes=notes,
    )


def _results(data: CampaignData, quantities: list[Quantity]) -> Iterator[Result]:
    elements, front = data.spec.elements, set(data.front.tolist())
    columns = [data.spec.properties.index(one.name) for one in quantities]
    predictions = {
        at: PropertyPrediction.model_validate(p.prediction) for at, p in data.picks.items()
    }
    shares = data.results.points[:, : len(elements)].tolist()
    rounds, eligible = data.rounds.tolist(), data.eligible.tolist()
    for at, one in enumerate(data.observations):
        state, values = one.state, []
        expected = predictions.get(state.pick_id)
        for quantity, column in zip(quantities, columns, strict=True):
            value, held = Comparison(), one.values[column]
            if held:
                value.found, value.uncertainty = held.number, held.uncertainty
            said = expected.properties.get(quantity.name) if expected else None
            if said and said.magnitude == quantity.magnitude:  # they differ if the goal was edited
                value.predicted, value.low, value.high = said.value, said.low, said.high
            values.append(value)
        settings = {name: x for name, x in one.conditions.items() if name != UNINTENDED}
        yield Result(
            *(state.sample_id, state.step, rounds[at], film_of(shares[at], elements)),
            *(one.unintended, settings, values, FollowedPick.of(data.picks.get(state.pick_id))),
            remark="" if eligible[at] or one.contaminated else "not known to be within the limits",
            details={
                "within limits": eligible[at],
                "on front": at in front,
                "role": expected.role if expected else None,
            },
        )


def _best(data: CampaignData) -> tuple[list[int], str]:
    """Rows, best first in the first objective, and how they were chosen."""
    several = len(data.spec.objectives) > 1
    rows = data.front if several else np.flatnonzero(data.eligible & data.results.complete)
    merit = data.search.objectives[0].merit(data.results.values[rows, 0])
    ranked = rows[np.argsort(-merit, kind="stable")]
    if not several:
        return ranked[:MAX_BEST].tolist(), "These are the best results within the limits."
    said = "No result within the limits beats one of these in every objective."
    if len(ranked) > MAX_BEST:
        said += f" They are spread along a front of {len(ranked)} such results."
        ranked = ranked[np.linspace(0, len(ranked) - 1, MAX_BEST).round().astype(int)]
    return ranked.tolist(), said


def _goal(wanted: ObjectiveIn, unit: str) -> str:
    if wanted.goal == "target":
        return f"a {wanted.property} of {wanted.target:g} {unit}".strip()
    words = {"max": "the highest {}", "min": "the lowest {}", "max_abs": "the largest |{}|"}
    return words[wanted.goal].format(wanted.property)


def _space(db: Session, spec: PropertySpec, units: Mapping[str, str]) -> Iterator[str]:
    among = f"in steps of {spec.step_at_percent or 1:g} at.%"
    if spec.candidates:
        among = f"from a list of {len(spec.candidates):,}"
    yield f"Compositions are picked {among}. Picks per round: {spec.batch_size}."
    defined = conditions.by_name(db)
    for one in spec.conditions:
        known = defined[one.name.casefold()]
        values = _between(one, known.unit) or "as the candidates have it"
        if one.choices:
            values = " or ".join(map(known.in_words, one.choices))
        yield f"{known.label} is {values}{f', in steps of {one.step:g}' if one.step else ''}."
    for element, bounds in spec.bounds.items():
        yield f"{element} is {_between(bounds, 'at.%')}."
    for mix in spec.combinations:
        over = f" over {' + '.join(mix.over)}" if mix.over else ""
        yield f"{' + '.join(mix.elements)}{over} is {_between(mix, '' if over else 'at.%')}."
    for limit in spec.property_limits:
        yield f"The {limit.property} is {_between(limit, units[limit.property])}."
    if share := spec.smallest_share_at_percent:
        yield f"Any element that is present makes up at least {share:g} at.%."
    if count := _between(Interval(min=spec.fewest_elements, max=spec.most_elements), "elements"):
        yield f"A film has {count}."
    if spec.chamber_id:
        yield f"Only films that {db.get_one(Chamber, spec.chamber_id).name} can make are picked."
    if spec.least_glass_percent:
        yield f"A pick is at least {spec.least_glass_percent:g}% likely to be a glass."


def _samples(db: Session, like: SampleFilter) -> Iterator[str]:
    chamber = db.get(Chamber, like.chamber_id) if like.chamber_id else None
    wanted = {
        "tagged": " and ".join(like.with_tags),
        "not tagged": " or ".join(like.without_tags),
        "made by": like.process,
        "made in": chamber.name if chamber else None,
        "on": like.substrate,
        "with a substrate temperature of": _between(like.temperature_c, "°C"),
        "with a pressure of": _between(like.pressure_mtorr, "mTorr"),
    }
    if said := [f"{words} {value}" for words, value in wanted.items() if value]:
        yield f"It learns only from samples {', '.join(said)}."


def _between(interval: Interval, unit: str) -> str:
    """Empty if it has no ends."""
    low, high = interval.min, interval.max
    if low is None:
        return "" if high is None else f"at most {high:g} {unit}".strip()
    return (f"at least {low:g} {unit}" if high is None else f"{low:g} to {high:g} {unit}").strip()
