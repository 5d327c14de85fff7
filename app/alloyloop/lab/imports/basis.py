"""The parts of the record that a plan rests on. If they change, the table is planned again."""

import threading
from collections.abc import Hashable

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from alloyloop.formats.samples.options import Options
from alloyloop.lab.imports.plans import ImportPlan, Upload
from alloyloop.lab.storage.database import Database, chunks
from alloyloop.lab.tables.bookkeeping import LabSetting
from alloyloop.lab.tables.chambers import Chamber, Gun, Target
from alloyloop.lab.tables.definitions import Condition, Property
from alloyloop.lab.tables.samples import Measurement, Sample
from alloyloop.lab.tables.steps import Treatment

_KEPT_FOR_S = 600


def of(db: Session, planned: ImportPlan) -> object:
    """Equal for two snapshots of the record if the plan would be the same on both."""
    names = planned.names
    shown = select(Sample.id, Sample.name).where(
        Sample.wafer_id.is_(None), Sample.state != "staged"
    )
    namesakes = [
        at for at, name in db.connection().execute(shown).all() if name.casefold() in names
    ]
    found = sorted({*namesakes, *(one.found.id for one in planned.samples if one.found)})
    about_them = (
        (Sample, Sample.id),
        (Sample, Sample.wafer_id),
        (Measurement, Measurement.sample_id),
        (Treatment, Treatment.sample_id),
    )
    chambers = select(Chamber.id).where(Chamber.state != "staged")
    guns = select(Gun.id).where(Gun.chamber_id.in_(chambers))
    selections = [
        *((table, key.in_(ids)) for table, key in about_them for ids in chunks(found)),
        *((table, table.id > 0) for table in (Chamber, Property, Condition)),
        (Target, Target.gun_id.in_(guns)),
    ]
    if planned.parsed.sheet.has("recommendation_id"):
        selections.append((Sample, Sample.recommendation_id.is_not(None)))
    tallies = [
        db.execute(
            select(table.state, func.count(), func.sum(table.id), func.sum(table.version))
            .where(condition, table.state != "staged")
            .group_by(table.state)
            .order_by(table.state)
        ).all()
        for table, condition in selections
    ]
    settings = db.execute(select(LabSetting.name, LabSetting.value).order_by(LabSetting.id)).all()
    return sorted(namesakes), tallies, settings


def holds(database: Database, planned: ImportPlan) -> bool:
    with database.reading() as db:
        return of(db, planned) == planned.basis


class _LastPreview:
    """The plan that this process last showed, so that importing it does not make it again."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._kept: dict[Hashable, ImportPlan] = {}
        self._timer: threading.Timer | None = None

    def keep(self, database: Database, upload: Upload, planned: ImportPlan) -> None:
        with self._lock:
            if self._timer:
                self._timer.cancel()
            self._kept = {_key(database, upload, planned.options): planned}
            self._timer = threading.Timer(_KEPT_FOR_S, self._kept.clear)  # a plan can be large
            self._timer.daemon = True
            self._timer.start()

    def has(self, database: Database, upload: Upload, options: Options) -> bool:
        return _key(database, upload, options) in self._kept

    def take(self, database: Database, upload: Upload, options: Options) -> ImportPlan | None:
        """Storing a plan uses it up."""
        planned = self._kept.pop(_key(database, upload, options), None)
        if not (planned and holds(database, planned)):
            return None
        planned.options = options
        return planned


def _key(database: Database, upload: Upload, options: Options) -> Hashable:
    return database, upload.name, upload.sha256, options.model_dump_json(exclude={"remember"})


LAST_PREVIEW = _LastPreview()
