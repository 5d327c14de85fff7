"""Any filtered list of samples as a table that imports back."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Literal, cast

from pydantic_core import from_json
from sqlalchemy import (
    JSON,
    BindParameter,
    Executable,
    Row,
    Text,
    bindparam,
    case,
    or_,
    select,
    type_coerce,
)
from sqlalchemy.orm import Session

from alloyloop.formats.samples import export
from alloyloop.formats.samples.bodies import (
    Draft,
    GunHardware,
    LayerBody,
    MeasurementBody,
    SampleBody,
    TreatmentBody,
)
from alloyloop.formats.writing import as_csv, as_xlsx
from alloyloop.lab import time_zone
from alloyloop.lab.imports import collector, mappings
from alloyloop.lab.samples import finding
from alloyloop.lab.storage import lab_settings
from alloyloop.lab.storage.database import chunks
from alloyloop.lab.tables.chambers import Chamber, Gun
from alloyloop.lab.tables.samples import Measurement, Sample, SetAside, code
from alloyloop.lab.tables.steps import Layer, Treatment
from alloyloop.lab.wafers import modelling
from alloyloop.science.composition import formula

Kind = Literal["csv", "xlsx"]

MEDIA_TYPES = {
    "csv": "text/csv; charset=utf-8",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}
_IDS: BindParameter[Sequence[int]] = bindparam("ids", expanding=True)
_USUAL = select(
    *(Sample.id, Sample.wafer_id, Sample.name, Sample.process, Sample.x_mm, Sample.y_mm),
    *(Sample.step, Sample.at_percent.cast(Text), Sample.label),
).where(Sample.id.in_(_IDS))
# A recommendation is left out, since its id would mean another pick in another lab.
_FIELDS = ("nominal_at_percent", "notes", "tags", "failed", "excluded")
#: What most samples have none of, for those that have some.
_SELDOM = select(
    *(Sample.id, Sample.entry_flags, Sample.cut_from_id, Sample.cut_at_step),
    *(getattr(Sample, name) for name in _FIELDS),
).where(
    Sample.id.in_(_IDS),
    or_(
        *(Sample.entry_flags.is_not(None), Sample.cut_from_id.is_not(None)),
        *(Sample.nominal_at_percent.is_not(None), Sample.notes != ""),
        *(Sample.tags.cast(Text) != "[]", Sample.failed, Sample.excluded),
    ),
)


def file_name(db: Session, kind: Kind) -> str:
    return f"{'simulated-' * lab_settings.is_practice(db)}samples.{kind}"


@collector.paused()
def file(db: Session, wanted: finding.SampleFilter, kind: Kind) -> bytes:
    rows = export.table(
        _Source(db).samples(_ids(db, wanted)), mappings.known(db), mappings.BUILT_IN
    )
    return as_csv(rows) if kind == "csv" else as_xlsx(rows)


def _ids(db: Session, wanted: finding.SampleFilter) -> list[int]:
    """The list's samples, each after those that it comes from and before its spots."""
    parents, spots = {}, defaultdict(list)
    children = select(Sample.id, Sample.wafer_id, Sample.cut_from_id, Sample.state)
    children = children.where(Sample.root_id.is_not(None)).order_by(Sample.id)
    for at, wafer_id, cut_from_id, state in db.connection().execute(children).all():
        parents[at] = wafer_id or cut_from_id or 0
        if wafer_id and state == "live" and not wanted.spots:
            spots[wafer_id].append(at)
    ids: dict[int, None] = {}
    for at in db.scalars(finding.matching(db, wanted).with_only_columns(Sample.id)):
        line = [at]
        while line[0] in parents:
            line.insert(0, parents[line[0]])
        ids |= dict.fromkeys([*line, *spots.get(at, ())])
    return list(ids)


class _Source:
    """Reads plain rows, since a large lab has too many samples to build each as an object."""

    def __init__(self, db: Session) -> None:
        self._connection = db.connection()
        self._chambers = {chamber.id: chamber for chamber in db.scalars(select(Chamber))}
        self._guns = {(at, gun.name): gun for at, one in self._chambers.items() for gun in one.guns}
        targets = (target for gun in self._guns.values() for target in gun.targets)
        self._materials = {target: formula(target.at_percent, 4) for target in targets}
        self._names: dict[int, tuple[str, str | None]] = {}
        self._set_aside = defaultdict(list)
        for sample_id, reason in db.execute(select(SetAside.sample_id, SetAside.reason)):
            self._set_aside[sample_id].append(reason)

    def samples(self, ids: Sequence[int]) -> Iterator[export.Exported]:
        for some in chunks(ids):
            yield from self._samples(some)

    def _samples(self, ids: Sequence[int]) -> list[export.Exported]:
        rows = {row[0]: row[1:] for row in self._rows(_USUAL, ids)}
        seldom = {row.id: row for row in self._rows(_SELDOM, ids)}
        with_steps = [at for at, row in rows.items() if not row[0]]  # spots have none
        layers, treatments = self._layers(with_steps), self._treatments(with_steps)
        measured, exported = self._measurements(ids), []
        for at in ids:
            wafer_id, name, process, x, y, step, film, label = rows[at]
            body: SampleBody = {"name": name, "process": process, "x_mm": x, "y_mm": y}
            body["measurements"] = measured[at]
            for measurement in () if step else measured[at]:
                del measurement["step"]
            draft = Draft(0, body, code(at), treatments=treatments.get(at))
            self._names[at], reasons = (name, draft.code), self._set_aside.get(at, [])
            if wafer_id:
                draft.wafer, draft.wafer_code = self._names[wafer_id]
            if more := seldom.get(at):
                body |= cast(SampleBody, {f: x for f in _FIELDS if (x := getattr(more, f))})
                reasons = [*(more.entry_flags or ()), *reasons]
                if more.cut_from_id:
                    draft.cut_from, draft.cut_from_code = self._names[more.cut_from_id]
                    body["cut_at_step"] = more.cut_at_step
            if (own := layers.get(at)) and len(own) == 1 and "name" not in own[0]:
                del own[0]["role"]
                body["deposition"] = own[0]
            elif own:
                body["layers"] = own
            alloy = film and formula(from_json(film), 2)
            exported.append(export.Exported(draft, alloy, " ".join(reasons), label))
        return exported

    def _rows(self, query: Executable, ids: Sequence[int]) -> Sequence[Row]:
        return self._connection.execute(query, {"ids": ids}).all()

    def _layers(self, ids: Sequence[int]) -> dict[int, list[LayerBody]]:
        columns = (column for column in Layer.__table__.c if column.name != "guns")
        found = select(*columns, type_coerce(Layer.guns, JSON).label("guns"), Sample.created_at)
        found = found.join_from(Layer, Sample).where(Layer.sample_id.in_(_IDS))
        layers = defaultdict(list)
        for row in self._rows(found.order_by(Layer.sample_id, Layer.position), ids):
            layer: LayerBody = {"role": row.role, "conditions": row.conditions, "guns": row.guns}
            if row.name:
                layer["name"] = row.name
            if row.nominal_at_percent:
                layer["nominal_at_percent"] = row.nominal_at_percent
            if row.deposited_at:
                layer["deposited_at"] = _local(row.deposited_at)
            if row.chamber_id:
                layer["chamber"] = self._chambers[row.chamber_id].name
                layer["hardware"] = {
                    n: self._hardware(self._guns[row.chamber_id, n], row) for n in row.guns
                }
            layers[row.sample_id].append(layer)
        return layers

    def _treatments(self, ids: Sequence[int]) -> dict[int, dict[int, TreatmentBody]]:
        found = select(Treatment.__table__).where(Treatment.sample_id.in_(_IDS))
        treatments: dict[int, dict[int, TreatmentBody]] = defaultdict(dict)
        for row in self._rows(found.filter_by(state="live"), ids):
            own: TreatmentBody = {"name": row.name, "conditions": row.conditions, "note": row.note}
            if row.treated_at:
                own["treated_at"] = _local(row.treated_at)
            treatments[row.sample_id][row.step] = own
        return treatments

    def _measurements(self, ids: Sequence[int]) -> dict[int, list[MeasurementBody]]:
        """A width or a property in the lab's own unit, and any other result as it was entered.

        Compositions that are modelled from a wafer's spots are left out, and will be again.
        """
        m = Measurement
        is_converted = m.kind.in_(["diffraction", "property"])
        told = case((is_converted, m.result), else_=m.entry).cast(Text)
        occasion = m.measured_at, m.note, m.conditions.cast(Text), m.confirmed
        found = select(m.sample_id, m.kind, m.name, told, m.step, *occasion)
        found = found.where(m.sample_id.in_(_IDS))
        found = found.where(m.state == "live", m.created_by != modelling.AUTHOR)
        rows, measured = self._rows(found.order_by(m.sample_id, m.id), ids), defaultdict(list)
        for at, kind, name, text, step, date, note, conditions, confirmed in rows:
            body = from_json(text)
            body["kind"], body["step"] = kind, step
            if kind == "property":
                body["name"] = name
            if date or note or conditions != "{}" or confirmed:
                body |= {"measured_at": date and _local(date), "note": note}
                body |= {"conditions": from_json(conditions), "confirmed": confirmed or None}
            measured[at].append(body)
        return measured

    def _hardware(self, gun: Gun, layer: Row) -> GunHardware:
        named = (one for one in gun.targets if one.id == layer.guns[gun.name].get("target_id"))
        target = next(named, None) or gun.target_for(layer.deposited_at, layer.created_at)
        supply = None if gun.supply == "dc" else gun.supply
        return GunHardware(self._materials[target], supply, gun.angle.unit if gun.angle else None)


def _local(moment: datetime) -> str:
    return time_zone.local(moment).isoformat()
