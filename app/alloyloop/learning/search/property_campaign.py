"""Property campaigns: which compositions to make or compute next, and under which conditions."""

from collections.abc import Mapping

from sqlalchemy.orm import Session

from alloyloop.errors import BadInput
from alloyloop.lab.campaigns.recommendations import Proposal
from alloyloop.lab.definitions import conditions, properties
from alloyloop.lab.samples import repeating
from alloyloop.lab.samples.lineage import Context
from alloyloop.lab.samples.repeating import StepsToRepeat
from alloyloop.lab.storage import revisions
from alloyloop.lab.tables.base import get
from alloyloop.lab.tables.campaigns import Campaign
from alloyloop.lab.tables.chambers import Chamber
from alloyloop.lab.tables.definitions import Condition
from alloyloop.lab.tables.values import Conditions
from alloyloop.learning.deposition import makeable
from alloyloop.learning.engine.campaign_kind import CampaignKind
from alloyloop.learning.engine.learner import Trained
from alloyloop.learning.search.attempts import on_hand
from alloyloop.learning.search.campaign_data import CampaignData
from alloyloop.learning.search.dimensions import Dimensions, check_conditions
from alloyloop.learning.search.feasible import Feasible
from alloyloop.learning.search.findings import Findings, ObjectiveSummary, summarise
from alloyloop.learning.search.predictions import PropertyPrediction, PropertyScores
from alloyloop.learning.search.report import report
from alloyloop.learning.search.rounds import next_round
from alloyloop.learning.search.spec import PropertySpec
from alloyloop.learning.search.stored import SearchModel

_REASONS = {
    "spread": "There is too little to model yet, so the picks spread over the space.",
    "random": "The paper's strategy starts from ten compositions drawn at random.",
    "calculated": "There are too few measurements to model, and the calculations favour it.",
    "exploit": "It is predicted to improve on the best results so far.",
    "explore": "The model is unsure here, and it could beat the best results so far.",
}
_REASONS_WITH_NO_BEST = _REASONS | {
    "exploit": "There is no best result yet, and it is predicted to meet the limits.",
    "explore": "There is no best result yet, and the model is unsure here.",
}
_PAPERS_REASONS = _REASONS | {
    "exploit": "It has one of the highest weighted predictions (β = 0.01).",
    "explore": "The paper's model is at its least sure here (β = 100).",
}


def _check(db: Session, spec: PropertySpec) -> None:
    known = properties.by_name(db)
    for field in "objectives", "property_limits":
        named = set()
        for at, wanted in enumerate(getattr(spec, field)):
            path = f"{field}.{at}.property"
            defined = properties.named(known, wanted.property, path)
            if defined.choices:
                raise BadInput(f"{defined.name} is a choice, and a search needs a number.", path)
            if defined.name in named:
                raise BadInput(f"{defined.name} is given twice.", field)
            wanted.property = defined.name
            named.add(defined.name)
    if spec.learn_from.chamber_id:
        get(db, Chamber, spec.learn_from.chamber_id, "learn_from.chamber_id")
    check_conditions(conditions.by_name(db), spec)
    if "thickness" in spec.properties and any(c.name == "thickness_nm" for c in spec.conditions):
        raise BadInput("The thickness can be a result or a condition, but not both.", "conditions")
    Dimensions.of(spec, []).space(spec)
    makeable.check(db, spec.chamber_id, spec.elements)


def _inputs(spec: PropertySpec) -> set[str]:
    return {*map(revisions.property_key, spec.properties), *Feasible.inputs(spec)}


def _train(db: Session, campaign: Campaign, spec: PropertySpec) -> Trained:
    data = CampaignData.read(db, campaign, spec)
    batch = next_round(db, data)
    findings = summarise(data, properties.units(db), batch)
    model, defined = SearchModel.of(findings, batch.surrogates), conditions.by_name(db)
    films = [findings.film(pick.point) for pick in batch.picks]
    searched = [findings.searched(pick.point) for pick in batch.picks]
    predicted = model.predict(films, [one | findings.held for one in searched])
    settings = [one | _to_repeat(defined, spec, findings) for one in searched]
    by_step = [conditions.split(defined, one) for one in settings]
    shelf, steps = on_hand(db, data, batch.picks, by_step), _usual_steps(db, data)
    reasons = _REASONS if len(data.front) else _REASONS_WITH_NO_BEST
    reasons = _PAPERS_REASONS if spec.strategy == "paper" else reasons
    proposals = [
        Proposal(
            film,
            reasons[pick.role],
            PropertyPrediction(
                role=pick.role,
                properties=predicted[at],
                cautions=data.feasible.cautions(film),
                on_hand=shelf[at],
                **dict(repeating.for_another_film(steps, by_step[at])),
            ),
            conditions=settings[at],
        )
        for at, (pick, film) in enumerate(zip(batch.picks, films, strict=True))
    ]
    count = len({one.state.sample_id for one in data.observations})
    return Trained(count, model.state, _scores(findings), proposals, campaign.id, data.set_aside)


def _to_repeat(
    defined: Mapping[str, Condition], spec: PropertySpec, findings: Findings
) -> Conditions:
    """The held conditions that a pick carries, so that its film is the one that was predicted.

    A recipe works out its own duration, unless that explains the results. A calculation's
    settings are for its code to report.
    """
    if spec.source == "computed":
        return {}
    explaining = {name for one in findings.objectives for name in one.explained_by}
    return {
        name: value
        for name, value in conditions.enterable(defined, findings.held).items()
        if name != "duration_min" or name in explaining
    }


def _usual_steps(db: Session, data: CampaignData) -> StepsToRepeat:
    """The stack and the treatments that the predictions assume, from the latest such film."""
    held = {name: data.dimensions.held.get(name) for name in conditions.DERIVED}
    for one in reversed(data.observations if any(held.values()) else []):
        if all(one.conditions.get(name) == value for name, value in held.items()):
            return repeating.of(Context(db).lineage(one.state.sample_id), one.state.step)
    return StepsToRepeat()


def _best(objective: ObjectiveSummary) -> str:
    """To three significant figures, with 1550 left as it is and not as 1.55e+03."""
    value = float(f"{list(objective.best_by_round.values())[-1]:.3g}")
    return f"{objective.property} {value:g} {objective.unit}".strip()


def _scores(findings: Findings) -> PropertyScores:
    bests = [_best(objective) for objective in findings.objectives if objective.best_by_round]
    none = "no result within the limits yet" if findings.points else "no results yet"
    progress = f"best {', '.join(bests)}" if bests else none
    if any(point.on_front and point.contaminated for point in findings.points):
        progress += ", with unintended O, N or C"
    skills = [f"{s.held_out.skill:.2f} for {s.label}" for s in findings.objectives if s.held_out]
    scale = "1 is perfect, 0 is no better than the average"
    return PropertyScores(
        progress=progress + ("" if findings.worthwhile else "; little left to gain"),
        accuracy=f"prediction score {', '.join(skills)} ({scale})" if skills else None,
    )


KIND = CampaignKind(
    title="Optimise a property",
    question="Which composition and process give the best properties?",
    spec=PropertySpec,
    check=_check,
    inputs=_inputs,
    train=_train,
    prediction=PropertyPrediction,
    scores=PropertyScores,
    report=report,
    awaits=lambda spec: dict.fromkeys(spec.properties),
)
