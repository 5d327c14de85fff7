"""A batch of picks out to a cluster or a bench, and its results back."""

from typing import Annotated

import numpy as np
from pydantic import BaseModel, BeforeValidator, Field
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from alloyloop.errors import BadInput, Conflict, within
from alloyloop.formats.samples.export import condition_heading
from alloyloop.formats.samples.vocabulary import LATTICE_HEADING
from alloyloop.formats.writing import Cell
from alloyloop.lab.campaigns import recommendations
from alloyloop.lab.definitions import conditions, properties
from alloyloop.lab.definitions.conditions import ConditionsIn
from alloyloop.lab.fields import Entry, Name, Prose
from alloyloop.lab.imports import mappings
from alloyloop.lab.measurements import measurements, property_values
from alloyloop.lab.measurements.kind import EarlierValues
from alloyloop.lab.measurements.property_values import PropertyValueIn, ValueIn
from alloyloop.lab.samples import pieces, samples
from alloyloop.lab.samples.entries import PieceIn, SampleEdit, SampleIn, Tags
from alloyloop.lab.samples.repeating import treatments_to_log
from alloyloop.lab.samples.usable import IN_USE
from alloyloop.lab.storage import history
from alloyloop.lab.tables.base import get
from alloyloop.lab.tables.campaigns import Campaign, Recommendation
from alloyloop.lab.tables.samples import Sample, code
from alloyloop.lab.tables.values import Conditions
from alloyloop.learning.search.dimensions import Dimensions
from alloyloop.learning.search.predictions import PropertyPrediction
from alloyloop.learning.search.stored import property_campaign, spec_of
from alloyloop.learning.search.training_set import foreign_at_percent
from alloyloop.science.composition import Composition, formula, worst_difference
from alloyloop.science.spin_hall import bcc_lattice_angstrom
from alloyloop.validation import validate


class BatchJob(BaseModel):
    recommendation_id: int
    formula: str
    at_percent: Composition
    conditions: Conditions
    bcc_lattice_angstrom: float | None = Field(description="From the mean atomic volume.")
    sample_id: int | None = Field(None, description="Its sample, if that still lacks a value.")
    values: dict[str, float] = Field(default_factory=dict, description="Those that it has so far.")
    within_limits: bool = Field(True, description="False if an edit has since ruled it out.")

    @classmethod
    def of(cls, pick: Recommendation, sample: Sample | None = None) -> "BatchJob":
        lattice, has = bcc_lattice_angstrom(pick.at_percent), sample.properties if sample else {}
        return cls(
            recommendation_id=pick.id,
            formula=formula(pick.at_percent, 3),
            at_percent=pick.at_percent,
            conditions=pick.conditions,
            bcc_lattice_angstrom=lattice and round(lattice, 4),
            sample_id=sample.id if sample else None,
            values={name: one.value for name, one in has.items() if isinstance(one.value, float)},
        )


def _bare_value(given: object) -> object:
    return given if isinstance(given, dict | ValueIn) else {"value": given}


class ResultsIn(Entry):
    values: dict[
        Name,
        Annotated[ValueIn, BeforeValidator(_bare_value, json_schema_input_type=ValueIn | float)],
    ] = Field(default_factory=dict, max_length=50)
    conditions: ConditionsIn = Field(
        default_factory=dict, description="Of the measurement, such as a code and its settings."
    )
    earlier_values: EarlierValues | None = Field(None, description="As for a measurement.")
    failed: bool = False
    notes: Prose = Field("", description="For a new sample.")
    tags: Tags = Field(default_factory=list, description="For a new sample.")


def take_all(db: Session, campaign: Campaign, limit: int | None = None) -> list[BatchJob]:
    proposed = _checked(
        campaign, list(map(BatchJob.of, recommendations.of(db, campaign.id, "proposed")))
    )
    ids = [job.recommendation_id for job in proposed if job.within_limits][:limit]
    return [BatchJob.of(recommendations.take(db, pick_id)) for pick_id in ids]


def waiting(db: Session, campaign: Campaign, started_too: bool = False) -> list[BatchJob]:
    """The taken picks, oldest first, and if asked those whose sample still lacks a value."""
    jobs = {pick.id: BatchJob.of(pick) for pick in recommendations.of(db, campaign.id, "taken")}
    if started_too:
        wanted = {
            one["property"]
            for key in ("objectives", "property_limits")
            for one in campaign.spec.get(key, ())
        }
        pick_id = func.coalesce(Recommendation.origin_id, Recommendation.id)
        made = (
            select(pick_id, Sample.id, Sample.properties)
            .join(Recommendation, Recommendation.id == Sample.recommendation_id)
            .where(recommendations.made_for([campaign.id]), IN_USE)
            .where((Sample.process == "computed") == (campaign.spec["source"] == "computed"))
            .order_by(Sample.id)
        )
        rows = db.execute(made).all()
        answered = {pick for pick, _, has in rows if wanted <= has.keys()}
        for pick, sample_id in {pick: at for pick, at, _ in rows if pick not in answered}.items():
            own = get(db, Recommendation, pick)
            sample = result_sample(db, own, get(db, Sample, sample_id))
            if own.campaign_id == campaign.id and not any(
                wanted <= state.properties.keys() for state in sample.states
            ):
                jobs[pick] = BatchJob.of(own, sample)
    return _checked(campaign, [jobs[pick] for pick in sorted(jobs)])


def table(db: Session, campaign: Campaign) -> list[list[Cell]]:
    """The jobs within today's limits. With a column added for each property, it can be imported
    as the results."""
    jobs, elements = (
        [job for job in waiting(db, campaign) if job.within_limits],
        campaign.spec["elements"],
    )
    known = mappings.known(db)
    settings = list(dict.fromkeys(name for job in jobs for name in job.conditions))
    header: list[Cell] = ["recommendation_id", "name", "process"]
    header += [f"nominal {element} (at%)" for element in elements]
    header += [condition_heading(name, known) for name in settings]
    rows = [[*header, LATTICE_HEADING]]
    for job in jobs:
        # An import takes rows with one name for one sample, and these may share their formula.
        name = f"{job.formula}, pick {job.recommendation_id}" if settings else job.formula
        row: list[Cell] = [job.recommendation_id, name, _process(campaign)]
        row += [job.at_percent.get(element, 0) for element in elements]
        rows.append([*row, *map(job.conditions.get, settings), job.bcc_lattice_angstrom])
    return rows


def result_sample(db: Session, pick: Recommendation, sample: Sample) -> Sample:
    """The sample that answers a pick. Of a wafer, that is the spot nearest in composition, among
    those with a predicted property if any has one."""
    spots = db.execute(
        select(Sample.id, Sample.film, Sample.properties).where(
            Sample.wafer_id == sample.id, IN_USE, Sample.film.is_not(None)
        )
    ).all()
    wanted = {one["property"] for one in get(db, Campaign, pick.campaign_id).spec["objectives"]}
    spots = [spot for spot in spots if not wanted.isdisjoint(spot.properties)] or spots
    if not spots:
        return sample
    nearest = min(spots, key=lambda spot: worst_difference(spot.film, pick.at_percent))
    return get(db, Sample, nearest.id)


def record(db: Session, pick_id: int, entry: ResultsIn) -> Sample:
    """Put results on the sample that follows a pick, which is made as picked if there is none.

    A value that the sample already has is passed over, so a script can simply post again.
    """
    if not entry.values and not entry.failed:
        raise BadInput("Give at least one value, or say that it failed.", "values")
    pick, defined = get(db, Recommendation, pick_id), conditions.by_name(db)
    process = _process(property_campaign(db, pick.campaign_id))
    steps = conditions.split(defined, pick.conditions)
    if sample := _sample_of(db, pick, process, entry.failed):
        tags = recommendations.with_required_tags(db, pick, sample.tags)
        if (tags, entry.failed) != (sample.tags, sample.failed):
            edit = SampleEdit(version=sample.version, tags=tags, failed=entry.failed)
            samples.edit(db, sample.id, edit)
        sample = result_sample(db, pick, sample)
        if entry.values and steps.treatment and not sample.step:
            raise Conflict(
                f"This pick calls for a treatment, and {code(sample.id)} has none logged. Log it "
                "on the sample's page first, or enter the values there if the film is untreated."
            )
    else:
        own = {"name": formula(pick.at_percent), "process": process, "recommendation_id": pick.id}
        planned = PropertyPrediction.model_validate(pick.prediction)
        treatments = treatments_to_log(defined, planned.treatments, pick.conditions)
        layers = [
            dict(layer, conditions=steps.deposition) if layer.role == "film" else dict(layer)
            for layer in planned.layers
        ]
        if not layers and steps.deposition:
            layers = [{"role": "film", "conditions": steps.deposition}]
        made = {"layers": layers or None, "treatments": treatments}
        given = entry.model_dump(include={"failed", "notes", "tags"})
        sample = samples.add(db, validate(SampleIn, own | made | given))
    known = properties.by_name(db)
    under = steps.measurement | conditions.checked(defined, entry.conditions, "measurement")
    live = (m for m in sample.measurements if m.state == "live" and m.step == sample.step)
    has = [(m.name, m.result) for m in live if m.conditions == under]
    for name, reading in entry.values.items():
        with within(f"values.{name}"):
            own_name = properties.named(known, name, "").name
            result = property_values.result_of(reading, known[own_name.casefold()]).model_dump()
        if (own_name, result) not in has:
            how = {"conditions": under, "earlier_values": entry.earlier_values}
            value = validate(PropertyValueIn, dict(reading, kind="property", name=name) | how)
            measurements.add(db, sample.id, value)
    db.expire(sample)
    return sample


def cut_piece(db: Session, pick_id: int) -> Sample:
    """Log a piece of the film that the pick offers, with the pick's treatment."""
    pick = get(db, Recommendation, pick_id)
    property_campaign(db, pick.campaign_id)
    planned = PropertyPrediction.model_validate(pick.prediction)
    if not (offer := planned.on_hand) or not offer.cut_a_piece:
        raise Conflict("The lab has no untreated film like this pick. It needs a run.")
    parent = get(db, Sample, offer.sample_id)
    if parent.step or parent.state != "live" or parent.failed:
        raise Conflict(f"{code(parent.id)} has since been treated, archived or marked as failed.")
    recommendations.take(db, pick.id)  # refused if it is made already, or a colleague has it
    treatments = treatments_to_log(conditions.by_name(db), planned.treatments, pick.conditions)
    name = f"{parent.name[:170]}, pick {pick.id}"
    piece = PieceIn(name=name, recommendation_id=pick.id, treatments=treatments)
    return pieces.cut(db, parent.id, [piece])[0]


def _checked(campaign: Campaign, jobs: list[BatchJob]) -> list[BatchJob]:
    """Mark the jobs that today's limits rule out."""
    if jobs:
        spec = spec_of(campaign)
        dimensions = Dimensions.of(spec, [])
        own = [job for job in jobs if not foreign_at_percent(job.at_percent, spec.elements)]
        points = dimensions.points_of(
            [job.at_percent for job in own], [job.conditions for job in own]
        )
        inside = {
            own[at].recommendation_id
            for at in np.flatnonzero(
                dimensions.space(spec).contains(points, 0.5 if spec.candidates else 1e-6)
            )
        }
        for job in jobs:
            job.within_limits = job.recommendation_id in inside
    return jobs


def _sample_of(db: Session, pick: Recommendation, process: str, failed: bool) -> Sample | None:
    """A failed attempt stays a sample of its own, and a calculation is never a film's. A pick of a
    wafer's spot is answered on that spot."""
    made = db.scalars(recommendations.following(pick.id).filter_by(process=process)).all()
    offer = PropertyPrediction.model_validate(pick.prediction).on_hand
    if offer and not (made or failed or offer.cut_a_piece):
        spot = get(db, Sample, offer.sample_id)
        if spot.state == "live" and not spot.failed:
            if not spot.recommendation_id:
                history.edit(
                    db, spot, None, recommendation_id=pick.id, campaign_id=pick.campaign_id
                )
                recommendations.settle(db, [pick.id])
            return spot
    if failed and made and not made[0].properties.keys() - {"thickness"}:
        return made[0]  # it was waiting for this news
    return next((sample for sample in made if sample.failed == failed), None)


def _process(campaign: Campaign) -> str:
    if campaign.spec["source"] == "computed":
        return "computed"
    return campaign.spec["learn_from"]["process"] or "sputtering"
