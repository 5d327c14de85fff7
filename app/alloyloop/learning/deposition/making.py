"""“Make this”: from a composition, a stack, a sample or another campaign's pick, to a recipe."""

from dataclasses import dataclass, field, replace
from typing import Annotated, Self

from pydantic import Field, model_validator
from sqlalchemy import select
from sqlalchemy.orm import Session

from alloyloop.errors import BadInput, Conflict, within
from alloyloop.lab.campaigns import recommendations
from alloyloop.lab.campaigns.campaigns import StatusIn, set_status
from alloyloop.lab.campaigns.recipes import LayerPlan, RecipePrediction
from alloyloop.lab.campaigns.recommendations import Proposal
from alloyloop.lab.chambers import chambers
from alloyloop.lab.definitions import conditions
from alloyloop.lab.definitions.conditions import REACTIVE_FLOWS, ConditionsIn
from alloyloop.lab.fields import Alloy, Entry, Id, Positive, Prose, Step
from alloyloop.lab.samples import repeating
from alloyloop.lab.samples.lineage import Context
from alloyloop.lab.samples.repeating import LayerToRepeat, StepsToRepeat
from alloyloop.lab.samples.step_entries import TreatmentIn, layers_from_text
from alloyloop.lab.storage import revisions
from alloyloop.lab.storage.database import author
from alloyloop.lab.tables.base import get
from alloyloop.lab.tables.campaigns import Campaign, Recommendation
from alloyloop.lab.tables.chambers import Chamber
from alloyloop.lab.tables.samples import Sample
from alloyloop.lab.tables.values import Conditions
from alloyloop.learning import campaigns
from alloyloop.learning.deposition.chamber_model import learner, stored_knowledge
from alloyloop.learning.deposition.recipe_campaign import KIND, RecipeSpec, Thickness, proposals
from alloyloop.learning.engine import versions
from alloyloop.science.composition import Composition, elements_in, formula, normalised
from alloyloop.science.deposition.chamber import REACTIVE_GASES
from alloyloop.science.stack import target_named
from alloyloop.validation import validate


class RecipeRequest(Entry):
    """Give one of `at_percent`, `stack`, `sample_id` and `recommendation_id`."""

    at_percent: Alloy | None = None
    stack: Prose | None = Field(None, description="Such as `Ta(3)/*Co20Fe60B20(1)/Ta(2)`.")
    sample_id: Id | None = Field(None, description="Make its film again, as it was made.")
    step: Step | None = Field(None, description="After this many of that sample's treatments.")
    recommendation_id: Id | None = Field(None, description="A property or glass pick.")
    tolerance_at_percent: Annotated[Positive, Field(le=100)] = 3
    thickness_nm: Thickness | None = None
    conditions: ConditionsIn = Field(default_factory=dict, description="In place of the source's.")

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        sources = self.at_percent, self.stack, self.sample_id, self.recommendation_id
        if sum(map(bool, sources)) != 1:
            raise BadInput("Give one composition, stack, sample or recommendation.", "at_percent")
        return self


class MakeRequest(RecipeRequest):
    chamber_id: Id
    keep_refining: bool = Field(False, description="Leave its recipe campaign running.")


@dataclass(frozen=True)
class Source:
    """What is to be made: a film, and all else that made the original what it was."""

    film: Composition
    conditions: Conditions = field(default_factory=dict)
    treatments: list[TreatmentIn] = field(default_factory=list)
    layers: list[LayerPlan] = field(default_factory=list)


def source_of(db: Session, request: RecipeRequest) -> Source:
    if request.sample_id:
        source = _from_sample(db, get(db, Sample, request.sample_id, "sample_id"), request.step)
    elif request.recommendation_id:
        pick = get(db, Recommendation, request.recommendation_id, "recommendation_id")
        planned = StepsToRepeat.model_validate(pick.prediction)
        stack = list(map(_plan, planned.layers))
        source = Source(normalised(pick.at_percent), pick.conditions, planned.treatments, stack)
    elif request.stack:
        with within("stack"):
            source = _from_stack(db, request.stack)
    else:
        source = Source(normalised(request.at_percent or {}))
    defined = conditions.by_name(db)
    kept = conditions.enterable(defined, source.conditions)
    asked = {n: x for n, x in request.conditions.items() if n not in conditions.DERIVED}
    kept |= conditions.checked(defined, asked, None)
    # A thickness sets the time, and a sample's time was for its own powers.
    is_a_samples = request.sample_id and "duration_min" not in asked
    if is_a_samples or request.thickness_nm or "thickness_nm" in kept:
        kept.pop("duration_min", None)
    treatments = repeating.treatments_to_log(defined, source.treatments, kept)
    return Source(source.film, kept, treatments, source.layers)


def preview(
    db: Session, chamber: Chamber, request: RecipeRequest
) -> Proposal[RecipePrediction] | None:
    """From the stored model, or None while that has not learned today's targets. Only reads."""
    spec = _spec(db, chamber, request)
    known = stored_knowledge(chamber, versions.freshness(db, learner(chamber)))
    return proposals(known, spec, [])[0] if known else None


def make(db: Session, request: MakeRequest) -> Recommendation:
    """Take the origin, and store the recipe, taken, in a recipe campaign of its own."""
    chamber = get(db, Chamber, request.chamber_id, "chamber_id")
    recipe = preview(db, chamber, request)
    if recipe is None:
        raise Conflict(f"The model of {chamber.name} is still learning its targets. Try again.")
    spec = _spec(db, chamber, request)
    if spec.origin_id:
        spec.origin_id = recommendations.take(db, spec.origin_id).id
    pick = _already_taken(db, spec, recipe)
    if pick is None:
        recipe = replace(recipe, origin_id=spec.origin_id)
        db.add(pick := recipe.as_pick(campaigns.start(db, spec).id, revisions.clock(db), rank=0))
        db.flush()
        recommendations.take(db, pick.id)
    status = StatusIn(status="active" if request.keep_refining else "finished")
    set_status(db, pick.campaign_id, status)
    return pick


def _from_sample(db: Session, sample: Sample, step: int | None) -> Source:
    step = sample.step if step is None else step
    state = next((state for state in sample.states if state.step == step), None)
    film = state and (state.film or state.at_percent)
    if not (state and film):
        raise BadInput(f"{sample.name} has no composition to make.", "sample_id")
    steps = repeating.of(Context(db).lineage(sample.id), step)
    # The recipe finds the flow that gives this gas at its own powers.
    found = {name for name, gas in REACTIVE_FLOWS.items() if gas in film}
    return Source(
        normalised(film),
        {name: value for name, value in state.conditions.items() if name not in found},
        steps.treatments,
        list(map(_plan, steps.layers)),
    )


def _plan(layer: LayerToRepeat) -> LayerPlan:
    thickness_nm = conditions.number(layer.conditions, "thickness_nm")
    return LayerPlan(**layer.model_dump(exclude={"conditions"}), thickness_nm=thickness_nm)


def _from_stack(db: Session, text: str) -> Source:
    """With no star, the film is the first alloy of metals, or else the middle layer.

    A film that gives no shares, such as CoFeB, has those of the lab's target of its elements.
    """
    layers = [
        LayerPlan.model_construct(**{name: getattr(layer, name) for name in LayerPlan.model_fields})
        for layer in layers_from_text(text)
    ]
    marked = [layer for layer in layers if layer.role == "film"]
    if not marked:
        alloys = (x for x in layers if len(elements_in(x.name or "") - {*REACTIVE_GASES}) > 1)
        marked = [next(alloys, layers[(len(layers) - 1) // 2])]
        marked[0].role = "film"
    if marked[1:]:
        raise BadInput("Mark only one layer with a star, as the film under study.")
    [film] = marked
    targets = (gun.target.at_percent for chamber in chambers.every(db) for gun in chamber.guns)
    if not (shares := film.nominal_at_percent or target_named(film.name or "", targets)):
        raise BadInput(
            f"“{film.name}” does not say how much of each element the film has. "
            "Give the amounts, as in Co20Fe60B20 or Al2O3."
        )
    thickness: Conditions = {"thickness_nm": film.thickness_nm} if film.thickness_nm else {}
    stack = _with_end_roles(layers)
    return Source(normalised(shares), thickness, layers=stack)


def _with_end_roles(layers: list[LayerPlan]) -> list[LayerPlan]:
    """The lowest is the seed and the highest the cap, unless it is the film. One is no stack."""
    if len(layers) < 2:
        return []
    first, *_, last = layers
    first.role = "film" if first.role == "film" else "seed"
    last.role = "film" if last.role == "film" else "cap"
    return layers


def _already_taken(db: Session, spec: RecipeSpec, recipe: Proposal) -> Recommendation | None:
    """Someone who left the run form and came back should get no second campaign."""
    own = select(Recommendation).filter_by(status="taken", decided_by=author(db))
    for pick in db.scalars(own.filter_by(chamber_id=spec.chamber_id)):
        if pick.guns == recipe.guns and get(db, Campaign, pick.campaign_id).spec == spec.stored():
            return pick
    return None


def _spec(db: Session, chamber: Chamber, request: RecipeRequest) -> RecipeSpec:
    source = source_of(db, request)
    kept = dict(source.conditions)
    spec = {
        "kind": "recipe",
        "name": f"Make {request.stack or formula(source.film)}"[:200],
        "chamber_id": chamber.id,
        "target_at_percent": source.film,
        "tolerance_at_percent": request.tolerance_at_percent,
        "thickness_nm": request.thickness_nm or kept.get("thickness_nm"),
        "pressure_mtorr": kept.pop("pressure_mtorr", None),
        "conditions": {name: value for name, value in kept.items() if name != "thickness_nm"},
        "treatments": source.treatments,
        "layers": source.layers,
        "origin_id": request.recommendation_id,
    }
    KIND.check(db, checked := validate(RecipeSpec, spec))
    return checked
