"""Annealing, etching or otherwise treating a sample, or a whole wafer."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from alloyloop.errors import Conflict
from alloyloop.lab.samples import checking, samples
from alloyloop.lab.samples.lineage import Context
from alloyloop.lab.samples.step_entries import TreatmentIn
from alloyloop.lab.storage import history
from alloyloop.lab.storage.database import author
from alloyloop.lab.tables.base import get
from alloyloop.lab.tables.samples import Measurement, Sample
from alloyloop.lab.tables.steps import Treatment


def of(db: Session, sample: Sample) -> list[Treatment]:
    """The live ones in order, starting with those that it has from its wafer or its parent."""
    if not sample.step:
        return []
    earlier = of(db, db.get_one(Sample, sample.parent_id)) if sample.parent_id else []
    own = select(Treatment).filter_by(sample_id=sample.id, state="live").order_by(Treatment.step)
    return [*earlier[: sample.cut_at_step], *db.scalars(own)]


def add(db: Session, sample_id: int, entry: TreatmentIn) -> Treatment:
    """Later measurements describe the treated film."""
    sample, context = get(db, Sample, sample_id), Context(db)
    if sample.state != "live":
        raise Conflict("That sample is archived. Restore it first.")
    record = checking.next_treatment(context, context.lineage(sample.id), entry)
    db.add(added := Treatment(sample_id=sample.id, created_by=author(db), **vars(record)))
    samples.changed(db, sample)
    return added


def edit(db: Session, treatment_id: int, version: int, entry: TreatmentIn) -> Treatment:
    treatment = get(db, Treatment, treatment_id)
    values = Context(db, editing=True).conditions(entry.conditions, "treatment")
    history.edit(db, treatment, version, **dict(entry) | {"conditions": values})
    samples.changed(db, get(db, Sample, treatment.sample_id))
    return treatment


def archive(db: Session, treatment_id: int, archived: bool) -> Treatment:
    """Take back a treatment that was logged by mistake. Nothing may depend on it."""
    treatment = get(db, Treatment, treatment_id)
    sample = get(db, Sample, treatment.sample_id)
    if archived and treatment.state == "live" and (reason := why_needed(db, sample, treatment)):
        raise Conflict(reason)
    if not archived and treatment.state == "archived" and treatment.step != sample.step + 1:
        raise Conflict(f"This was step {treatment.step}, and the sample is at step {sample.step}.")
    history.set_archived(db, treatment, archived)
    samples.changed(db, sample)
    return treatment


def why_needed(db: Session, sample: Sample, treatment: Treatment) -> str | None:
    """Why a live treatment of this sample cannot be archived, if it cannot."""
    if treatment.step != sample.step:
        return "Only a sample's last treatment can be removed. Correct this one instead."
    family = select(Sample.id).where((Sample.id == sample.id) | (Sample.wafer_id == sample.id))
    results = select(Measurement.id).filter_by(step=treatment.step, state="live")
    if db.scalar(results.where(Measurement.sample_id.in_(family)).limit(1)):
        return "Results were measured after it. Move them to an earlier step, or remove them."
    pieces = select(Sample.name).filter_by(cut_at_step=treatment.step, state="live")
    piece = db.scalar(pieces.where(Sample.cut_from_id.in_(family)).limit(1))
    return piece and f"{piece} was cut after it. Archive that piece first."
