"""Storing a plan: its rows are written hidden, and then shown all at once."""

from typing import NamedTuple

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from alloyloop.errors import BadInput, Conflict, Refusal
from alloyloop.formats.samples.options import Options
from alloyloop.lab import summary
from alloyloop.lab.campaigns import recommendations
from alloyloop.lab.definitions import conditions, properties
from alloyloop.lab.imports import basis, collector, edits, mappings, staging, undoing
from alloyloop.lab.imports.planning import Report, plan
from alloyloop.lab.imports.plans import ImportChanges, ImportPlan, Upload
from alloyloop.lab.storage import files, revisions
from alloyloop.lab.storage.database import Database
from alloyloop.lab.tables.chambers import Chamber
from alloyloop.lab.tables.imports import Arrival, Import
from alloyloop.lab.tables.samples import Measurement, Sample
from alloyloop.lab.tables.steps import Treatment
from alloyloop.lab.wafers.modelling import remodel_around

_TRIES = 3


class Blocked(BadInput):
    """The table has errors or open questions."""

    def __init__(self, planned: ImportPlan) -> None:
        first, counts = planned.problems.in_order()[0], planned.problems.counts
        more = counts.get("error", 0) + counts.get("question", 0) - 1
        rest = f" The preview shows {more} more." if more else ""
        super().__init__(f"{first}{rest}", first.option or "file")


class Outcome(NamedTuple):
    plan: ImportPlan
    stored: Import | None  # None if the plan's problems stopped it


@collector.paused()  # until the plan has been freed, too
def run(
    database: Database, by: str, upload: Upload, options: Options, report: Report = lambda *_: None
) -> Import:
    """Store all of a table or none of it. A repeat adds nothing, and gives the first import."""
    planned, stored = attempt(database, by, upload, options, report)
    if stored is None:
        raise Blocked(planned)
    return stored


@collector.paused()
def attempt(
    database: Database, by: str, upload: Upload, options: Options, report: Report
) -> Outcome:
    for _ in range(_TRIES):
        planned = basis.LAST_PREVIEW.take(database, upload, options)
        planned = planned or plan(database, upload, options, report)
        planned.parsed.require_samples()
        try:
            if not planned.problems.blocking and (
                stored := _store(database, by, upload, planned, report)
            ):
                return Outcome(planned, stored)
        except Refusal:  # as when another import has just set up the same chamber
            if basis.holds(database, planned):
                raise
        if planned.problems.blocking and (planned.basis is None or basis.holds(database, planned)):
            return Outcome(planned, None)
    raise Conflict("This table's samples kept changing meanwhile. Nothing was stored: try again.")


def _store(
    database: Database, by: str, upload: Upload, planned: ImportPlan, report: Report
) -> Import | None:
    """None if the record has changed under the plan."""
    if planned.earlier_import_id and not planned.changes_anything:
        with database.writing(by) as db:
            earlier = db.get_one(Import, planned.earlier_import_id)
            if earlier.state == "live":
                _finish(db, earlier, files.store(db, upload.name, upload.content).id, planned)
                return earlier
    with (
        staging.staged(database, by, upload, planned, report) as import_id,
        database.writing(by) as db,
    ):
        is_current = basis.of(db, planned) == planned.basis
        return _show(db, db.get_one(Import, import_id), planned) if is_current else None


def _show(db: Session, stored: Import, planned: ImportPlan) -> Import:
    changes = ImportChanges.model_validate(stored.changes)
    new, extensions = planned.new, planned.extensions
    for entry in planned.definitions:
        if isinstance(entry, conditions.ConditionIn):
            conditions.define(db, entry)
        else:
            properties.define(db, entry)
    for table in (Sample, Treatment, Measurement):
        db.connection().execute(update(table).filter_by(import_id=stored.id).values(state="live"))
    for chamber_id in changes.chambers:
        db.get_one(Chamber, chamber_id).state = "live"
    changes.replaced = [old for one in extensions.values() for old in one.replaces]
    changes.edits = [edit for one in extensions.values() for edit in one.edits]
    with undoing.noting_history(db, changes):
        undoing.set_archived(db, changes.replaced, True)
        edits.apply(db, changes.edits)
    changes.keys = sorted(summary.keys_of(new))
    revisions.touch(db, *changes.keys)
    picks = select(Sample.recommendation_id).filter_by(import_id=stored.id).distinct()
    recommendations.settle(db, db.scalars(picks).all())
    summary.refresh(db, extensions)
    summary.refresh_parents(db, Sample.import_id == stored.id)
    wafers = {one.parent.id for one in new if one.parent and one.is_spot and one.parent.id}
    remodel_around(db, [*wafers, *extensions])
    changes.defined = [entry.name for entry in planned.definitions]
    changes.overlaps = sorted(planned.overlaps) if planned.changes_anything else []
    stored.state, stored.changes = "live", changes.model_dump(mode="json")
    _finish(db, stored, stored.file_id, planned)
    return stored


def _finish(db: Session, stored: Import, file_id: int, planned: ImportPlan) -> None:
    if planned.options.remember and planned.options.mapping:
        mappings.save(db, stored.file.name, planned.parsed.sheet.headings, planned.options.mapping)
    waiting = update(Arrival).filter_by(file_id=file_id, status="waiting")
    db.execute(waiting.values(status="attached", import_id=stored.id, message="Imported."))
