"""Adding, editing and archiving samples."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain

from sqlalchemy import bindparam, func, select, update
from sqlalchemy.orm import Session
from sqlalchemy.orm.attributes import set_committed_value

from alloyloop.errors import BadInput, within
from alloyloop.lab import summary
from alloyloop.lab.campaigns import recommendations
from alloyloop.lab.measurements.kind import Measured
from alloyloop.lab.samples import checking, states
from alloyloop.lab.samples.entries import SampleEdit, SampleIn
from alloyloop.lab.samples.lineage import Context, LayerRecord, Lineage, TreatmentRecord
from alloyloop.lab.storage import history, revisions
from alloyloop.lab.storage.bulk import columns_of, insert_columns
from alloyloop.lab.storage.database import author
from alloyloop.lab.tables.base import Json, RowState, get
from alloyloop.lab.tables.bookkeeping import Change
from alloyloop.lab.tables.campaigns import Campaign
from alloyloop.lab.tables.chambers import Chamber
from alloyloop.lab.tables.samples import Measurement, Sample
from alloyloop.lab.tables.steps import Layer, Treatment
from alloyloop.lab.wafers import modelling

_OWN_FIELDS = [f for f in SampleEdit.model_fields if f not in ("version", "deposition", "layers")]
_HIGHEST_ID = select(func.max(Sample.id))
_IDS_ABOVE = select(Sample.id).where(Sample.id > bindparam("id")).order_by(Sample.id)


def add(db: Session, entry: SampleIn) -> Sample:
    context = Context(db)
    [sample_id] = store(context, [checking.check(context, entry)])
    sample = get(db, Sample, sample_id)
    for empty in "attachments", "set_aside":  # which saves its reply two queries
        set_committed_value(sample, empty, [])
    return sample


def add_many(db: Session, entries: Sequence[SampleIn]) -> list[int]:
    context, checked = Context(db), []
    for at, entry in enumerate(entries):
        with within(f"samples.{at}"):
            checked.append(checking.check(context, entry))
    return store(context, checked)


def store(
    context: Context,
    checked: Sequence[Lineage],
    import_id: int | None = None,
    state: RowState = "live",
    remodel: bool = True,
) -> list[int]:
    """Insert checked samples, whose parents are stored already, and give each its `id`.

    Staged ones touch no keys: whoever shows them does that. A caller that is about to remodel the
    wafer itself can turn `remodel` off.
    """
    db = context.db
    common = {"created_by": author(db), "import_id": import_id, "state": state}
    for one in checked:
        states.summarise(context, one)
        _link_to_parent(one)
    connection = db.connection()
    # Writes take turns, so the ids above the highest are these. RETURNING goes row by row.
    highest = connection.scalar(_HIGHEST_ID) or 0
    columns = columns_of([one.sample for one in checked]) | summary.sample_columns(checked)
    insert_columns(connection, Sample, columns, common)
    ids = list(connection.scalars(_IDS_ABOVE, {"id": highest}).all())
    for at, one in zip(ids, checked, strict=True):
        one.id = at
    insert_parts(db, Layer, checked, [one.layers for one in checked], {})
    insert_parts(db, Treatment, checked, [one.treatments for one in checked], common)
    insert_parts(db, Measurement, checked, [one.measurements for one in checked], common)
    summary.store_earlier_states(db, checked)
    if state == "live":
        revisions.touch(db, *summary.keys_of(checked))
        recommendations.settle(db, {one.sample.recommendation_id for one in checked})
        if any(one.sample.cut_from_id and one.measurements for one in checked):
            summary.refresh_parents(db, Sample.id > highest)
        if remodel:
            modelling.remodel_around(db, [one.id for one in checked if one.id and one.is_spot])
    return ids


def insert_parts(
    db: Session,
    table: type[Layer | Treatment | Measurement],
    owners: Sequence[Lineage],
    parts: Sequence[Sequence[LayerRecord | TreatmentRecord | Measured]],
    shared: Mapping[str, object],
) -> None:
    """Insert each owner's parts. They count as entered with their owner, unless `shared` says."""
    of_each = [owner for owner, own in zip(owners, parts, strict=True) for _ in own]
    columns = columns_of(list(chain.from_iterable(parts)))
    columns["sample_id"] = [owner.id for owner in of_each]
    if table is not Layer and "created_at" not in shared:
        columns["created_at"] = [owner.sample.created_at for owner in of_each]
    insert_columns(db.connection(), table, columns, shared)


def edit(db: Session, sample_id: int, entry: SampleEdit) -> Sample:
    sample, context = get(db, Sample, sample_id), Context(db, editing=True)
    history.check_version(db, sample, entry.version)
    summary.refresh(db, [sample.id], touch_all=True)  # for the keys that it is about to leave
    assign(context, sample, entry)
    return changed(db, sample)


def assign(context: Context, sample: Sample, entry: SampleEdit) -> None:
    """The edit itself, with its history. The caller works the sample's states out again."""
    db, layers = context.db, context.lineage(sample.id).layers
    before = _described(sample, layers)
    if entry.campaign_id:
        get(db, Campaign, entry.campaign_id, "campaign_id")
    for field in entry.model_fields_set.intersection(_OWN_FIELDS):
        setattr(sample, field, getattr(entry, field))
    if sample.parent_id:
        checking.check_no_layers(entry, bool(sample.wafer_id))
        checking.check_shares_process(sample.process, before["process"], bool(sample.wafer_id))
    elif entry.model_fields_set & {"deposition", "layers"}:
        sample.nominal_at_percent = checking.nominal_of(entry) or sample.nominal_at_percent
        layers = _edited_layers(context, layers, entry)
        sample.layers = [db.merge(Layer(sample_id=sample.id, **vars(one))) for one in layers]
    checking.check_sputtered(layers, sample.process)
    if sample.process != before["process"]:
        db.execute(update(Sample).filter_by(root_id=sample.id).values(process=sample.process))
    after = _described(sample, layers)
    fields = dict.fromkeys(before | after)
    history.note(db, sample, fields | before, fields | after)


def archive(db: Session, sample_id: int, archived: bool) -> Sample:
    sample = get(db, Sample, sample_id)
    history.set_archived(db, sample, archived)
    for layer in () if archived else sample.layers:
        if layer.chamber_id:  # undoing its import may have archived its chamber
            history.set_archived(db, db.get_one(Chamber, layer.chamber_id), False)
    return changed(db, sample)


def changes(db: Session, sample: Sample) -> list[Change]:
    treatments = db.scalars(select(Treatment).filter_by(sample_id=sample.id))
    return history.of(db, [sample, *treatments, *sample.measurements, *sample.attachments])


def changed(db: Session, sample: Sample) -> Sample:
    """Bring all that depends on a sample's own fields and steps in line with them."""
    summary.refresh(db, [sample.id], touch_all=True)
    modelling.remodel_around(db, [sample.id])
    recommendations.settle(db, {sample.recommendation_id})
    return sample


def _link_to_parent(lineage: Lineage) -> None:
    sample = lineage.sample
    if parent := lineage.parent:
        assert parent.id, "store a parent before its spots and pieces"
        sample.root_id = lineage.root.id
        setattr(sample, "wafer_id" if lineage.is_spot else "cut_from_id", parent.id)


def _edited_layers(
    context: Context, old: Sequence[LayerRecord], entry: SampleEdit
) -> list[LayerRecord]:
    new = checking.layers_of(context, entry)
    if old and not entry.layers and (entry.deposition or "layers" not in entry.model_fields_set):
        if old[1:] and not new:
            raise BadInput("This is one layer of a stack. Edit its layers.", "deposition")
        new = [
            replace(new[0], position=one.position, name=one.name) if one.role == "film" else one
            for one in old
            if new
        ]
    # A layer that is as it was stays confirmed.
    same = {one.position: one for one in old}
    return [
        was if (was := same.get(one.position)) and replace(was, confirmed=False) == one else one
        for one in new
    ]


def _described(sample: Sample, layers: Sequence[LayerRecord]) -> Json:
    """Everything that an edit can change, by names that read well in the history."""
    fields = {field: getattr(sample, field) for field in _OWN_FIELDS}
    for layer in layers:
        own = {name: getattr(layer, name) for name in ("chamber_id", "deposited_at")}
        own |= {"guns": layer.guns or None} | layer.conditions
        if layers[1:]:
            own |= {name: getattr(layer, name) for name in ("role", "name", "nominal_at_percent")}
            own = {f"layer {layer.position + 1} {name}": value for name, value in own.items()}
        fields |= {f"run {name}" if name in fields else name: value for name, value in own.items()}
    return fields
