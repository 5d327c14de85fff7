"""Writing a plan's rows hidden and in chunks, so that the write lock is never held for long."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import timedelta

from sqlalchemy import ColumnElement, delete, select
from sqlalchemy.orm import Session

from alloyloop.lab.imports.families import in_batches
from alloyloop.lab.imports.planning import Report
from alloyloop.lab.imports.plans import ImportChanges, ImportPlan, PlannedSample, Upload
from alloyloop.lab.samples import samples
from alloyloop.lab.samples.lineage import Context
from alloyloop.lab.storage import files
from alloyloop.lab.storage.database import Database, author
from alloyloop.lab.tables.base import now
from alloyloop.lab.tables.chambers import Chamber, Gun, Target
from alloyloop.lab.tables.imports import Import
from alloyloop.lab.tables.samples import EarlierState, Measurement, Sample
from alloyloop.lab.tables.steps import Layer, Treatment

_BATCH = 2000
_ABANDONED_AFTER = timedelta(hours=1)
# SQLite has no queue for its lock. Another process tries every 0.1 s, and must find it free.
_WRITES_FOR_S, _RESTS_FOR_S = 0.8, 0.11


@contextmanager
def staged(
    database: Database, by: str, upload: Upload, planned: ImportPlan, report: Report
) -> Iterator[int]:
    """Gives the hidden import's id. Its rows are erased unless the block shows them."""
    with database.writing(by) as db:
        _discard(db, Import.created_at < now() - _ABANDONED_AFTER)  # what a crash left
        stored = _begin(db, upload, planned)
    try:
        changing = [one for one in planned.samples if not one.found or one.extension]
        rested_at = time.monotonic()
        for done, some in in_batches(changing, _BATCH):
            report(0.6 + 0.35 * done, f"Storing {len(planned.samples):,} samples")
            with database.writing(by) as db:
                _write(db, stored, some)
            if time.monotonic() - rested_at > _WRITES_FOR_S:
                time.sleep(_RESTS_FOR_S)
                rested_at = time.monotonic()
        yield stored.id
    finally:
        with database.housekeeping() as db:
            _discard(db, Import.id == stored.id)


def _begin(db: Session, upload: Upload, planned: ImportPlan) -> Import:
    chamber_ids, target_ids = {}, {}
    for set_up, rehearsed in planned.set_ups:
        chamber = set_up.build(db)
        chamber.state, chamber_ids[rehearsed.id] = "staged", chamber.id
        for old, new in zip(_targets(rehearsed), _targets(chamber), strict=True):
            target_ids[old.id] = new.id
            new.created_at = old.created_at  # undated runs take the targets known at their entry
    if any(old != new for ids in (chamber_ids, target_ids) for old, new in ids.items()):
        _renumber(planned, chamber_ids, target_ids)
    stored = Import(
        file=files.store(db, upload.name, upload.content),
        options=planned.options.model_dump(exclude_defaults=True),
        counts=planned.counts.model_dump(),
        changes=ImportChanges(chambers=list(chamber_ids.values())).model_dump(),
        state="staged",
        created_by=author(db),
    )
    db.add(stored)
    return stored


def _targets(chamber: Chamber) -> list[Target]:
    return [target for gun in chamber.guns for target in gun.targets]


def _renumber(planned: ImportPlan, chamber_ids: dict[int, int], target_ids: dict[int, int]) -> None:
    """Point the runs at the new chambers, where these did not get their rehearsals' ids."""
    for layer in (layer for lineage in planned.new for layer in lineage.layers):
        if layer.chamber_id in chamber_ids:
            layer.chamber_id = chamber_ids[layer.chamber_id]
            for name, setting in layer.guns.items():  # runs share their settings
                if setting.target_id:
                    layer.guns[name] = replace(setting, target_id=target_ids[setting.target_id])
    for edit in (edit for extension in planned.extensions.values() for edit in extension.edits):
        if edit.is_of_guns and isinstance(edit.after, int):
            ids = {"chamber_id": chamber_ids, "target_id": target_ids}.get(edit.path[-1], {})
            edit.after = ids.get(edit.after, edit.after)


def _write(db: Session, stored: Import, some: Sequence[PlannedSample]) -> None:
    new, extended, extensions, entered_at = [], [], [], now()
    file_id = stored.file_id
    for one in some:
        assert one.lineage
        for measurement in (one.extension or one.lineage).measurements:
            measurement.file_id = file_id
        if one.extension:
            extended.append(one.lineage)
            extensions.append(one.extension)
        else:
            one.lineage.sample.created_at = entered_at
            new.append(one.lineage)
    samples.store(Context(db), new, stored.id, "staged")
    hidden = {"created_by": author(db), "created_at": entered_at}
    hidden |= {"import_id": stored.id, "state": "staged"}
    samples.insert_parts(db, Treatment, extended, [one.treatments for one in extensions], hidden)
    samples.insert_parts(db, Measurement, extended, [x.measurements for x in extensions], hidden)


def _discard(db: Session, which: ColumnElement[bool]) -> None:
    """Erase imports that were never shown."""
    for stored in db.scalars(select(Import).where(which, Import.state == "staged")).all():
        own = select(Sample.id).filter_by(import_id=stored.id)
        chamber_ids = ImportChanges.model_validate(stored.changes).chambers
        guns = select(Gun.id).where(Gun.chamber_id.in_(chamber_ids))
        for statement in (
            delete(Measurement).filter_by(import_id=stored.id),
            delete(Layer).where(Layer.sample_id.in_(own)),
            delete(Treatment).filter_by(import_id=stored.id),
            delete(EarlierState).where(EarlierState.sample_id.in_(own)),
            delete(Sample).filter_by(import_id=stored.id),
            delete(Target).where(Target.gun_id.in_(guns)),
            delete(Gun).where(Gun.chamber_id.in_(chamber_ids)),
            delete(Chamber).where(Chamber.id.in_(chamber_ids)),
            delete(Import).filter_by(id=stored.id),
        ):
            db.connection().execute(statement)
