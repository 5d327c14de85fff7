"""Which gun settings make this composition?"""

from dataclasses import dataclass, replace
from typing import Annotated, Literal

from pydantic import Field
from sqlalchemy import select
from sqlalchemy.orm import Session

from alloyloop.errors import BadInput, within
from alloyloop.lab.campaigns.recipes import LayerPlan, LayerRecipe, RecipePrediction
from alloyloop.lab.campaigns.recommendations import Proposal
from alloyloop.lab.chambers.depositions import IS_RUN
from alloyloop.lab.definitions import conditions
from alloyloop.lab.definitions.conditions import REACTIVE_FLOWS, ConditionsIn
from alloyloop.lab.fields import Alloy, Id, Positive
from alloyloop.lab.samples import films
from alloyloop.lab.samples.step_entries import MAX_TREATMENTS, TreatmentIn
from alloyloop.lab.samples.usable import USABLE
from alloyloop.lab.tables.base import get
from alloyloop.lab.tables.campaigns import Campaign, Recommendation
from alloyloop.lab.tables.chambers import Chamber
from alloyloop.lab.tables.samples import Sample
from alloyloop.lab.tables.steps import Layer
from alloyloop.lab.tables.values import Conditions
from alloyloop.learning.deposition import logbook, planning, run_report
from alloyloop.learning.deposition.chamber_model import Knowledge
from alloyloop.learning.engine.campaign_kind import CampaignKind
from alloyloop.learning.engine.learner import Trained
from alloyloop.learning.reports.parts import MAX_BEST, Comparison, Quantity, ReportPart
from alloyloop.science.composition import (
    Composition,
    elements_in,
    formula,
    mean_difference,
    normalised,
    worst_difference,
)
from alloyloop.science.deposition.chamber import REACTIVE_GASES, Hold, Run
from alloyloop.science.deposition.recipe import Goal, check_elements, recipes
from alloyloop.science.stack import MAX_LAYERS, target_named

MAX_DISTINCT_LAYERS = 20
Thickness = Annotated[Positive, Field(ge=0.01)]


class RecipeSpec(planning.ChamberSpec):
    kind: Literal["recipe"]
    target_at_percent: Alloy
    tolerance_at_percent: Annotated[Positive, Field(le=100)] = 3
    thickness_nm: Thickness | None = Field(None, description="Give a deposition time for this.")
    conditions: ConditionsIn = Field(
        default_factory=dict, description="Of any step. Each recipe keeps them, gas flows included."
    )
    treatments: list[TreatmentIn] = Field(default_factory=list, max_length=MAX_TREATMENTS)
    layers: list[LayerPlan] = Field(
        default_factory=list,
        max_length=MAX_LAYERS,
        description="For a stack, from the substrate up. The one `film` is the target.",
    )
    origin_id: Id | None = Field(None, description="The property or glass pick that this is for.")

    @property
    def target(self) -> Composition:
        return normalised(self.target_at_percent)

    @property
    def may_be_reactive(self) -> bool:
        wanted = [self.target, *(layer.nominal_at_percent or {} for layer in self.layers)]
        in_film = any(gas in film for film in wanted for gas in REACTIVE_GASES)
        return in_film or bool(logbook.flows_of(self.conditions))


@dataclass(frozen=True)
class Attempt:
    """How far one of a campaign's runs landed from its target."""

    sample_id: int
    name: str
    worst_at_percent: float
    mean_at_percent: float
    contamination: str  # such as "16 at.% O", where that is high; or else empty


def attempts(db: Session, campaign: Campaign, spec: RecipeSpec) -> list[Attempt]:
    """Oldest first. A gas that the campaign holds flowing, but does not aim for, is left out."""
    rows = db.execute(
        select(Sample.id, Sample.name, Sample.film, Sample.unintended, Sample.contaminated)
        .join(Layer, IS_RUN)
        .where(Sample.campaign_id == campaign.id, USABLE, Sample.film_grade.in_(films.MEASURED))
        .order_by(Layer.deposited_at.asc().nulls_first(), Sample.id)
    )
    target = spec.target
    held_gases = logbook.flows_of(spec.conditions).keys() - target.keys()
    return [
        Attempt(
            *(row.id, row.name, worst_difference(film, target), mean_difference(film, target)),
            " and ".join(f"{x:.0f} at.% {e}" for e, x in row.unintended.items() if x >= 0.5)
            if row.contaminated
            else "",
        )
        for row in rows
        for film in [films.without(row.film, held_gases)]
    ]


def proposals(
    known: Knowledge, spec: RecipeSpec, under_way: list[Run]
) -> list[Proposal[RecipePrediction]]:
    holds = spec.holds_on(known.log.guns)
    picks = _for_film(known, spec, holds, under_way)
    others = _other_layers(known, spec)
    for pick in picks:
        prediction = pick.prediction
        prediction.notes += spec.lapsed_holds(known.log.guns)
        prediction.treatments = spec.treatments
        for plan, other in zip(spec.layers, others, strict=True):
            layer = pick if plan.role == "film" else other
            prediction.layers.append(_layer_recipe(plan, layer))
            prediction.targets |= layer.prediction.targets if layer else {}
            prediction.angle_units |= layer.prediction.angle_units if layer else {}
    return [replace(pick, origin_id=spec.origin_id) for pick in picks]


def _for_film(
    known: Knowledge, spec: RecipeSpec, holds: dict[str, Hold], under_way: list[Run]
) -> list[Proposal[RecipePrediction]]:
    log, held_flows = known.log, logbook.flows_of(spec.conditions)
    sputtered = {element for gun in log.guns for element in gun.target.at_percent}
    reactive = bool(held_flows or spec.target.keys() & {*REACTIVE_GASES} - sputtered)
    kept = planning.usual_conditions(known, spec, reactive) | spec.conditions
    kept |= {"pressure_mtorr": spec.pressure_mtorr} if spec.pressure_mtorr else {}
    kept |= {"thickness_nm": spec.thickness_nm} if spec.thickness_nm else {}
    goal = Goal(
        *(spec.target, spec.tolerance_at_percent, holds),
        thickness_nm=conditions.number(kept, "thickness_nm"),
        pressure_mtorr=conditions.number(kept, "pressure_mtorr"),
        flow_ranges=log.flow_ranges,
        held_flows=held_flows,
        argon_sccm=conditions.number(kept, "ar_flow_sccm"),
    )
    found = recipes(known.fitted, known.experience, goal, spec.batch_size, under_way)
    return [planning.proposal(log, recipe, kept, spec.target) for recipe in found]


def _other_layers(known: Knowledge, spec: RecipeSpec) -> list[Proposal[RecipePrediction] | None]:
    """A recipe for each layer but the film. None where the chamber holds nothing of it.

    A layer that gives no shares, such as CoFeB, has those of the target of its elements.
    """
    targets = [gun.target.at_percent for gun in known.log.guns]
    sputtered = {element for target in targets for element in target}
    found: dict[object, Proposal[RecipePrediction] | None] = {}
    for layer in spec.layers:
        film = layer.nominal_at_percent or target_named(layer.name or "", targets) or {}
        key = _identity(layer)
        if (
            layer.role != "film"
            and key not in found
            and sputtered & film.keys() - {*REACTIVE_GASES}
        ):
            own = {"target_at_percent": film, "thickness_nm": layer.thickness_nm}
            alone = spec.model_copy(update=own | {"conditions": {}, "batch_size": 1})
            [found[key]] = _for_film(known, alone, {}, [])
    return [found.get(_identity(layer)) for layer in spec.layers]


def _identity(layer: LayerPlan) -> object:
    return formula(layer.nominal_at_percent or {}) or layer.name, layer.thickness_nm


def _layer_recipe(plan: LayerPlan, pick: Proposal[RecipePrediction] | None) -> LayerRecipe:
    named = plan.model_dump(exclude={"thickness_nm"})
    if pick is None:
        thickness: Conditions = {"thickness_nm": plan.thickness_nm} if plan.thickness_nm else {}
        notes = ["No gun in this chamber gives this layer."]
        if not plan.nominal_at_percent and elements_in(plan.name or ""):
            notes = ["This layer has no settings, since the amounts of its elements are not given."]
        return LayerRecipe(**named, guns={}, conditions=thickness, reachable=False, notes=notes)
    prediction = pick.prediction
    return LayerRecipe(
        **named | {"nominal_at_percent": pick.at_percent},
        guns=pick.guns or {},
        conditions=pick.conditions,
        reachable=prediction.reachable,
        notes=prediction.notes if prediction.reachable else [pick.reason, *prediction.notes],
        duration_interval_min=prediction.duration_interval_min,
    )


def _check(db: Session, spec: RecipeSpec) -> None:
    check_elements(planning.checked_guns(db, spec), spec.target)
    if spec.origin_id and get(db, Recommendation, spec.origin_id, "origin_id").guns:
        raise BadInput("That pick is already a recipe.", "origin_id")
    if spec.layers and sum(layer.role == "film" for layer in spec.layers) != 1:
        raise BadInput("Give one layer the role “film”.", "layers")
    if len(set(map(_identity, spec.layers))) > MAX_DISTINCT_LAYERS:
        raise BadInput(
            f"A recipe can have at most {MAX_DISTINCT_LAYERS} different layers.", "layers"
        )
    defined = conditions.by_name(db)
    spec.conditions = conditions.checked(defined, spec.conditions, None)
    for at, treatment in enumerate(spec.treatments):
        with within(f"treatments.{at}"):
            treatment.conditions = conditions.checked(defined, treatment.conditions, "treatment")
    for name, limits in get(db, Chamber, spec.chamber_id).gas_flows.items():
        if (flow := conditions.number(spec.conditions, name)) and flow not in limits:
            message = (
                f"This chamber's {REACTIVE_FLOWS[name]}₂ flow runs from {limits.text('sccm')}."
            )
            raise BadInput(message, f"conditions.{name}")


def _train(db: Session, campaign: Campaign, spec: RecipeSpec) -> Trained:
    known = planning.knowledge(db, spec, spec.may_be_reactive)
    tried, log = attempts(db, campaign, spec), known.log
    hits = [
        n for n, one in enumerate(tried, 1) if one.worst_at_percent <= spec.tolerance_at_percent
    ]
    # Once the target is met, repeating the recipe is the point.
    picks = proposals(
        known, spec, planning.held(db, campaign, log) + ([] if hits else [*log.awaited])
    )
    if picks and not picks[0].prediction.reachable:
        progress = picks[0].reason.removesuffix(". This is the closest film.")
    elif not tried:
        progress = "Waiting for its first measured run"
    elif len(tried) in hits:
        progress = f"On target on run {len(tried)}"
        if tried[-1].contamination:
            progress = f"Metals on target on run {len(tried)}, but with {tried[-1].contamination}"
    else:
        progress = f"{tried[-1].worst_at_percent:.1f} at.% off on run {len(tried)}"
        progress = f"On target on run {hits[-1]}, but {progress}" if hits else progress
    scores = planning.GunCampaignScores(progress=progress, model=known.fitted.kind)
    return Trained(log.measured_count, scores=scores, proposals=picks)


def _report(db: Session, campaign: Campaign, spec: RecipeSpec) -> ReportPart:
    shares, results = run_report.runs(db, campaign)
    tolerance = spec.tolerance_at_percent
    tried = {one.sample_id: one for one in attempts(db, campaign, spec)}
    for result in results:
        one = tried[result.sample_id]
        result.values += [Comparison(one.worst_at_percent), Comparison(one.mean_at_percent)]
    closest = sorted(results, key=lambda result: tried[result.sample_id].worst_at_percent)
    clean = [result for result in closest if not tried[result.sample_id].contamination]
    hits = [one for one in clean if tried[one.sample_id].worst_at_percent <= tolerance]
    thick = f", {spec.thickness_nm:g} nm thick" if spec.thickness_nm else ""
    picking = "Each recipe is chosen for a small expected squared distance from the target."
    return ReportPart(
        aim=f"Make {formula(spec.target)}{thick} in {db.get_one(Chamber, spec.chamber_id).name}, "
        f"with every element within {tolerance:g} at.%.",
        limits=[*run_report.limits(spec), *run_report.kept(db, spec.conditions)],
        quantities=[
            *shares,
            Quantity("Worst distance", "at.%", "objective"),
            Quantity("Mean distance", "at.%"),
        ],
        measurement_kind="composition",
        results=results,
        best=hits[:MAX_BEST] or clean[:1],
        best_means="These are on target, the closest first."
        if hits
        else "No clean film is on target yet. This is the closest.",
        method=run_report.method(db, campaign, picking, spec.may_be_reactive),
    )


KIND = CampaignKind(
    title="Find a recipe",
    question="Which gun settings make this composition?",
    spec=RecipeSpec,
    check=_check,
    inputs=planning.inputs,
    train=_train,
    prediction=RecipePrediction,
    scores=planning.GunCampaignScores,
    report=_report,
    urgent=True,
)
